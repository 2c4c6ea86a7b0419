"""The paper's experiment: find worlds, and measure how far they disagree on the unobserved cells."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.compute.worlds import hotspots
from curator.compute.worlds.cells import Panel
from curator.compute.worlds.curves import Distribution
from curator.compute.worlds.observations import ITEMS, USERS, ObservedCells
from curator.compute.worlds.pairs import WorldPairs
from curator.compute.worlds.ranges import Ranges
from curator.compute.worlds.run_result import Findings, Part
from curator.compute.worlds.search import Search
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, World
from curator.compute.worlds.world_factors import WorldFactors
from curator.control import OnProgress, StopSignal
from curator.errors import Stopped


@dataclass(frozen=True, eq=False)
class Splits:
    """How to split the results. An entity is *inside* when its depth is at least the rank."""

    depths: tuple[Ints, Ints]
    group_side: int = USERS
    groups: Mapping[str, Ints] = field(default_factory=dict)


def run(
    data: ObservedCells,
    settings: Settings,
    splits: Splits | None = None,
    *,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
    each_world: Callable[[World], None] | None = None,
) -> Findings:
    """Without `splits`, an entity's depth is its degree. A stop after two worlds keeps those found."""
    splits = splits or Splits((data.degrees(USERS), data.degrees(ITEMS)))
    work = Workspace(data, settings, progress, stop)
    inside = splits.depths[USERS] >= settings.rank, splits.depths[ITEMS] >= settings.rank
    cells = Panel.chosen(data, inside, settings)
    search = Search(work)
    ranges, pairs, kept = (
        Ranges(work, cells),
        WorldPairs(cells, settings, work.batch),
        WorldFactors(settings.budget),
    )
    errors: list[Errors] = []
    work.report("Finding worlds")
    try:
        for world in search.worlds():
            work.pause()
            for take in (ranges.add, pairs.add, kept.add, each_world):
                if take:
                    take(world)
            errors.append(world.errors)
            if progress and len(errors) >= 2 and (len(errors) % work.batch == 0 or len(errors) == 2):
                work.report("Finding worlds", len(errors), worlds=len(errors), **pairs.figures())
    except Stopped:
        if len(errors) < 2:
            raise

    low, high, variance = ranges.result()
    nae = ((high - low) / np.float32(work.scale.high - work.scale.low)).clip(0, 1)
    # Many cells span the whole range. Among them the hottest are those on which worlds differ most often.
    heat = nae.round(3) + variance.clip(0) * np.float32(2e-4)
    top = hotspots.most_disputed(cells, heat, data.is_symmetric)
    parts = _parts(cells, pairs, nae)
    return Findings(
        worlds=len(errors),
        stopped=len(errors) < settings.worlds,
        sampled=not cells.complete,
        scale=work.scale,
        quality=search.quality(errors),
        parts=parts,
        groups=_groups(cells, pairs, nae, splits),
        pairs=[
            Distribution.of_pairs(row[None, pairs.parts["all"]], False) for row in pairs.differences if parts
        ],
        inside=inside,
        entities=(
            hotspots.per_entity(cells, nae, USERS, data.shape[USERS]),
            hotspots.per_entity(cells, nae, ITEMS, data.shape[ITEMS]),
        ),
        disputed={
            "user": cells.users[top],
            "item": cells.items[top],
            "low": low[top],
            "high": high[top],
            "nae": nae[top],
        },
        tiles=hotspots.tiles(cells, nae, heat, splits.depths, settings.rank),
        kept=kept,
    )


def _parts(cells: Panel, pairs: WorldPairs, nae: Floats) -> dict[str, Part]:
    return {
        name: _part(cells, pairs, nae[places], pairs.parts[name])
        for name, places in cells.parts.items()
        if len(places)
    }


def _groups(cells: Panel, pairs: WorldPairs, nae: Floats, splits: Splits) -> dict[str, Part]:
    if not splits.groups:
        return {}
    side, every, panel = splits.group_side, cells.parts["all"], pairs.parts["all"]
    rows, nae, panel_rows = cells.rows(side)[every], nae[every], (pairs.users, pairs.items)[side][panel]
    found = {}
    for name, members in splits.groups.items():
        is_member = np.zeros(len(splits.depths[side]), bool)
        is_member[members] = True
        if len(own := nae[is_member[rows]]):
            found[name] = _part(cells, pairs, own, panel[is_member[panel_rows]])
    return found


def _part(cells: Panel, pairs: WorldPairs, nae: Floats, panel: Ints) -> Part:
    sampled = not cells.complete
    pairwise = (
        Distribution.of_pairs(pairs.differences[:, panel], sampled or len(panel) < len(nae))
        if len(panel)
        else None
    )
    return Part(Distribution.of_cells(nae, sampled), pairwise)
