"""The paper's experiment: find worlds, and measure how far they disagree on the unobserved cells."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from curator.compute.graph.sample import Floats, Ints, Mask
from curator.compute.worlds.search import Quality, Search
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.statistics import (
    Distribution,
    Panel,
    Ranges,
    WorldPairs,
    most_disputed,
    per_entity,
    tiles,
)
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import ITEMS, USERS, Errors, ObservedCells, WorkingScale, World
from curator.control import OnProgress, StopSignal
from curator.errors import InputError, Stopped
from curator.files import written_whole

MOST_KEPT_BYTES = 128 << 20

MOST_BYTES = 16 << 30


@dataclass(frozen=True, eq=False)
class Splits:
    """How to split the results. An entity is *inside* when its depth is at least the rank."""

    depths: tuple[Ints, Ints]
    group_side: int = USERS
    groups: Mapping[str, Ints] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """Some of the unobserved cells: their worst-case NAE, and their NAE between pairs of worlds."""

    worst: Distribution
    pairwise: Distribution | None


class WorldFactors:
    """Worlds share factors, so each side has `versions`, and a world uses version `picks[side][world]`.

    Once the room is full, later worlds are left out.
    """

    def __init__(self, budget: int) -> None:
        self._room = min(budget // 4, MOST_KEPT_BYTES)
        self.versions: tuple[list[Floats], list[Floats]] = ([], [])
        self.picks: tuple[list[int], list[int]] = ([], [])

    def add(self, world: World) -> None:
        if self._room <= 0 and len(self.picks[USERS]) >= 2:
            return
        for side in (USERS, ITEMS):
            versions, factor = self.versions[side], world.factors[side]
            pick = next((place for place, known in enumerate(versions) if known is factor), len(versions))
            if pick == len(versions):
                versions.append(factor)
                self._room -= factor.nbytes
            self.picks[side].append(pick)


@dataclass(frozen=True, eq=False)
class Findings:
    """`disputed` has the columns user, item, low, high and nae; `tiles` has row, column, cells, nae, in_core,
    user and item. `entities[side]` is each entity's mean worst-case NAE over its unobserved cells.
    """

    worlds: int
    stopped: bool
    sampled: bool
    scale: WorkingScale
    quality: Quality
    parts: dict[str, Part]
    groups: dict[str, Part]
    pairs: list[Distribution]
    inside: tuple[Mask, Mask]
    entities: tuple[Floats, Floats]
    disputed: dict[str, np.ndarray]
    tiles: dict[str, np.ndarray]
    kept: WorldFactors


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
    top = most_disputed(cells, heat, data.is_symmetric)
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
            per_entity(cells, nae, USERS, data.shape[USERS]),
            per_entity(cells, nae, ITEMS, data.shape[ITEMS]),
        ),
        disputed={
            "user": cells.users[top],
            "item": cells.items[top],
            "low": low[top],
            "high": high[top],
            "nae": nae[top],
        },
        tiles=tiles(cells, nae, heat, splits.depths, settings.rank),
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


@contextmanager
def saving(
    path: Path | None, users: Collection[str], items: Collection[str], worlds: int
) -> Iterator[Callable[[World], None] | None]:
    """Yield a function that takes each world. The file appears at the end, with all that it was given."""
    if path is None:
        yield None
        return
    world_bytes = 4 * len(users) * len(items)
    if worlds * world_bytes > MOST_BYTES:
        raise InputError(
            f"Saving {worlds:,} worlds of {len(users):,} by {len(items):,} would take "
            f"{worlds * world_bytes / 2**30:,.0f} GB, and the limit is {MOST_BYTES >> 30} GB.",
            "Ask for fewer --worlds, or leave out --save.",
        )
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Give --save a file name, such as worlds.npz.")
    with written_whole(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as cells:
        yield lambda world: cells.writelines(strip.data for strip in world.strips())
        # The header needs the number of worlds, which a stop can lower.
        shape = cells.tell() // world_bytes, len(users), len(items)
        cells.seek(0)
        with draft.open("wb") as file:
            np.savez(file, users=np.array(list(users), str), items=np.array(list(items), str))
        with (
            zipfile.ZipFile(draft, "a") as archive,
            archive.open("worlds.npy", "w", force_zip64=True) as entry,
        ):
            np.lib.format.write_array_header_1_0(
                entry, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
            shutil.copyfileobj(cells, entry, 1 << 22)
