"""Auditing the data."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.audit import options
from curator.commands.base import ProjectBase
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints, SampleGraph
from curator.control import OnProgress, StopSignal
from curator.deadline import Deadline
from curator.errors import InputError
from curator.files import apart_from

if TYPE_CHECKING:
    from curator.audit.completability import Completability
    from curator.audit.result import Audit
    from curator.audit.tails import Tails
    from curator.audit.waiting import Waiting
    from curator.findings.paper.result import Reproduction
    from curator.store.snapshot import Snapshot

MAX_SEED = 2**31 - 1


class AuditVerbs(ProjectBase):
    def audit(
        self,
        rank: int | None = None,
        *,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        group: str | None = None,
        min_per_group: int | None = None,
        ranks: str | Iterable[int] | None = None,
        require_coverage: float | None = None,
        completability: bool = False,
        cells: Any = None,
        entities: str | Path | None = None,
        time_limit: float = 120,
        seed: int = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Audit":
        """What passes the core condition at a rank, or with none given a table across ranks.

        `completability` counts the free directions, and `cells`, a table or (user, item) pairs, are tested
        for being determined. `entities` names a file for the table of entities. An unmet `require_coverage`
        raises nothing: see `meets_requirement`.
        """
        from curator.audit import tables
        from curator.audit.assembling import survey

        given, deadline = (rank, min_per_user, min_per_item), Deadline(time_limit, progress, stop)
        minimums = None if given == (None, None, None) else Minimums.of(*given)
        if require_coverage is not None:
            require_coverage = options.share(require_coverage, "--require-coverage")
            minimums = Minimums.of(*given)
        snapshot = self._snapshot_with(group)
        with self._database.engine.watched(progress, stop):
            found = replace(
                survey(snapshot, minimums, group, min_per_group), required_coverage=require_coverage
            )
        if completability or cells is not None:
            found = replace(found, completability=_completability(snapshot, rank, cells, seed, deadline))
        if ranks is not None or minimums is None:
            listed = tables.round_ranks(snapshot.graph) if ranks is None else options.ranks(ranks)
            found = replace(found, ranks=tables.rank_table(snapshot.graph, listed, _fewest_tasks, deadline))
        if entities is not None:
            self._write_entities(
                found, apart_from(entities, [Path(cells)] if isinstance(cells, str | Path) else [])
            )
        return found

    def tails(self, rank: int | None = None, *, ranks: str | Iterable[int] | None = None) -> "Tails":
        """Each side's tail index, and the coverage that it predicts beside the measured."""
        from curator.audit.tables import round_ranks
        from curator.audit.tails import tails

        snapshot = self._snapshot()
        listed = round_ranks(snapshot.graph) if ranks is None else options.ranks(ranks)
        return tails(snapshot, sorted({*listed, *([] if rank is None else [Minimums.of(rank).per_user])}))

    def waiting(
        self,
        rank: int | None = None,
        *,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        coverage: float | Iterable[float] | None = None,
        runs: int = 10,
        time_limit: float = 30,
        seed: int = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Waiting":
        """The passive samples that would reach each coverage, beside the planned tasks that reach it."""
        from curator.audit.waiting import waiting

        minimums, snapshot = Minimums.of(rank, min_per_user, min_per_item), self._snapshot()
        given = coverage if isinstance(coverage, Iterable) else [] if coverage is None else [coverage]
        shares = [options.share(share, "--coverage") for share in given]
        runs, seed = (
            options.whole(runs, "--runs", 1, options.MAX_RUNS),
            options.whole(seed, "--seed", 0, MAX_SEED),
        )
        if not snapshot.graph.num_observations:
            raise InputError("There are no observations to learn popularity from.", "Import some first.")
        plan = partial(_tasks_to_reach, snapshot, minimums, seed, stop)
        return waiting(snapshot, minimums, shares, runs, seed, plan, Deadline(time_limit, progress, stop))

    @classmethod
    def reproduce(
        cls,
        data: str | Path,
        out: str | Path = "reproduction",
        *,
        worlds: int = 100,
        cora_rank: int = 50,
        seed: int = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Reproduction":
        """Regenerate the paper's figures and table 2 in the folder `out`, from the files under `data`."""
        from curator.findings.paper.reproduce import PaperSettings, reproduce

        settings = PaperSettings(worlds, Minimums.of(cora_rank).per_user, seed, progress, stop)
        return reproduce(cls, Path(data).expanduser(), Path(out).expanduser(), settings)

    def _write_entities(self, audit: "Audit", path: Path) -> None:
        from curator.audit.tables import entity_batches
        from curator.output.spreadsheet import table_ending, write_table

        table_ending(path)
        write_table(self._output(path), entity_batches(audit._snapshot, audit._minimums))


def _completability(
    snapshot: "Snapshot", rank: int | None, cells: Any, seed: int, deadline: Deadline
) -> "Completability":
    import numpy as np
    import polars as pl

    from curator.audit.completability import completability
    from curator.data.readers.pairs import read_pairs
    from curator.planning.lists import rows_of

    if rank is None:
        raise InputError("Completability is a matter of the rank, and none was given.", "Give --rank.")
    pairs = read_pairs([] if cells is None else cells, "--cells").select("user", "item")
    rows = [
        rows_of(snapshot, "users", pairs["user"].to_list(), "cells"),
        rows_of(snapshot, "items", pairs["item"].to_list(), "cells"),
    ]
    seed = options.whole(seed, "--seed", 0, MAX_SEED)
    found, statuses = completability(snapshot.graph, rank, np.array(rows, np.int64), seed, deadline.check)
    if cells is None:
        return found
    return replace(found, cells=pairs.with_columns(status=pl.Series(statuses, dtype=pl.String)))


def _fewest_tasks(graph: SampleGraph, thresholds: Ints) -> tuple[int | None, bool]:
    from curator.store.engines.streamed import StreamedGraph

    if isinstance(graph, StreamedGraph):
        from curator.store.engines.folding import around_deficits

        if (part := around_deficits(graph, thresholds)) is None:
            return None, False
        graph, thresholds = part
    from curator.planning.estimates import fewest_tasks

    return fewest_tasks(graph, thresholds)


def _tasks_to_reach(
    snapshot: "Snapshot", minimums: Minimums, seed: int, stop: StopSignal | None, target: int, seconds: float
) -> tuple[int | None, bool]:
    from curator.planning.estimates import fewest_tasks

    return fewest_tasks(snapshot.graph, minimums.thresholds(snapshot.graph), target, seconds, seed, stop)
