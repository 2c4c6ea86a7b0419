"""Whether the observations pin a matrix of the assumed rank down, which the core condition cannot promise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from scipy.special import betaincinv

from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph
from curator.compute.rigidity import cells as cell_tests
from curator.compute.rigidity.cells import DETERMINED, UNKNOWN, Judge
from curator.compute.rigidity.exact import ExactDraw, with_generic_points
from curator.compute.rigidity.freedom import Freedom, degrees_of_freedom, freedom
from curator.output.blocks import Block, Caution, Column, Headline, Sentence, Table
from curator.output.result import IF_PRESENT, NOT_IN_JSON, Result
from curator.text import count, percent

SAMPLED_CELLS = 200_000
MAX_COUNTED_CELLS = 2_000_000
STATUSES = ("free", "determined", "unknown", "observed")


@dataclass(frozen=True, eq=False)
class Completability(Result):
    """For generic, noise-free data of this rank. A count or share that could not be settled is None.

    `determined_share` is of the unobserved cells. Its bounds are equal when every cell was tested, and
    otherwise a 95% interval, widened by the cells whose test did not converge.
    """

    rank: int = field(metadata=NOT_IN_JSON)
    degrees_of_freedom: int
    free_directions: int | None
    free_directions_bounds: tuple[int, int]
    determined_share: float | None
    determined_share_bounds: tuple[float, float]
    cells: pl.DataFrame | None = field(default=None, repr=False, metadata=IF_PRESENT)

    def blocks(self) -> Iterator[Block]:
        (least, most), (low, high) = self.free_directions_bounds, self.determined_share_bounds
        left = f"{least:,}" if least == most else f"between {least:,} and {most:,}"
        yield Headline(
            f"A matrix of rank {self.rank} has {self.degrees_of_freedom:,} degrees of freedom here, "
            f"and the observations leave {left} free."
        )
        if least != most:
            yield Caution("The count was not finished: the core is too large, or needs a longer time limit.")
        elif least:
            yield Sentence(f"A task removes at most one, so pinning it down takes {count(least, 'tasks')}.")
        if self.determined_share is None:
            share = f"Between {percent(low)} and {percent(high)}"
        else:
            interval = "" if low == high else f" (95% interval {percent(low)} to {percent(high)})"
            share = percent(self.determined_share) + interval
        yield Sentence(
            f"{share} of the unobserved cells are determined. That means finitely many completions, for "
            "generic data without noise. It does not mean unique."
        )
        if self.cells is not None:
            columns = [
                Column("User", "user", side="users"),
                Column("Item", "item", is_text=True, side="items"),
                Column("Status", "status", is_text=True),
            ]
            yield Table("Cells", columns, self.cells, 30, "--json lists them all.")


def completability(
    graph: SampleGraph, rank: int, cells: Ints, seed: int = 0, check: Callable[[str], None] = lambda _: None
) -> tuple[Completability, list[str]]:
    """The figures, and the status of each of `cells`, which holds user rows above item rows."""

    def test(trial: ExactDraw) -> tuple[Completability, list[str]]:
        found = freedom(graph, rank, trial)
        verdicts = cell_tests.judge(graph, found, trial)
        share, share_bounds = _determined_share(graph, found, verdicts, trial)
        result = Completability(
            rank,
            degrees_of_freedom(graph.num_users, graph.num_items, rank, graph.is_undirected),
            found.count,
            (found.least, found.most),
            share,
            share_bounds,
        )
        statuses = np.where(_are_observed(graph, cells), -1, verdicts(_as_nodes(graph, cells)))
        return result, [STATUSES[status] for status in statuses]

    return with_generic_points(test, seed, check)


def _as_nodes(graph: SampleGraph, cells: Ints) -> Ints:
    return cells + np.array([[0], [graph.item_offset]])


def _are_observed(graph: SampleGraph, cells: Ints) -> Mask:
    users, items = (np.sort(cells, axis=0) if graph.is_undirected else cells).astype(np.int64)
    observed = np.r_[graph.keys(), np.iinfo(np.int64).max]
    return observed[np.searchsorted(observed, users << 32 | items)] == users << 32 | items


def _num_cells(graph: SampleGraph, users: int, items: int) -> int:
    return users * (users - 1) // 2 if graph.is_undirected else users * items


def _determined_share(
    graph: SampleGraph, found: Freedom, verdicts: Judge, trial: ExactDraw
) -> tuple[float | None, tuple[float, float]]:
    """Only cells between candidates can be determined, so only those are tested."""
    if not found.most:
        return 1.0, (1.0, 1.0)
    candidates = cell_tests.candidates(graph, found)
    users, items = (np.flatnonzero(candidates[graph.nodes(side)]) for side in SIDES)
    unobserved = _num_cells(graph, graph.num_users, graph.num_items) - graph.num_observations
    observed = int(graph.pairs_among(candidates).sum())
    doubtful = _num_cells(graph, len(users), len(items)) - observed
    if not doubtful:
        share = 0.0 if unobserved else 1.0
        return share, (share, share)
    every_cell = len(users) * len(items) <= MAX_COUNTED_CELLS
    if every_cell:
        cells = np.stack([np.repeat(users, len(items)), np.tile(items, len(users))])
    else:
        cells = np.stack([trial.rng.choice(rows, SAMPLED_CELLS) for rows in (users, items)])
    if graph.is_undirected:
        cells = cells[:, cells[0] < cells[1]]
    judged = verdicts(_as_nodes(graph, cells[:, ~_are_observed(graph, cells)]))
    tested, sure, unknown = len(judged), int((judged == DETERMINED).sum()), int((judged == UNKNOWN).sum())
    low, high = (
        (sure / tested, (sure + unknown) / tested) if every_cell else _interval(sure, sure + unknown, tested)
    )
    scale = doubtful / unobserved
    is_settled = tested and unknown <= tested / 1000
    return (scale * sure / tested if is_settled else None), (scale * low, scale * high)


def _interval(least: int, most: int, draws: int) -> tuple[float, float]:
    """Clopper and Pearson's, at 95%."""
    low = betaincinv(least, draws - least + 1, 0.025) if least else 0.0
    high = betaincinv(most + 1, draws - most, 0.975) if most < draws else 1.0
    return float(low), float(high)
