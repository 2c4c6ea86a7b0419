"""Auditing the data: `audit`, `tails` and `waiting`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from annotated_types import Interval

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, Takes, command
from curator.control import OnProgress, StopSignal
from curator.deadline import Deadline
from curator.errors import InputError
from curator.files import apart_from
from curator.options import Count, MinPerItem, MinPerUser, Option, Rank, RankNumber, Seconds, Seed, Share

if TYPE_CHECKING:
    from curator.audit.arrivals import Waiting
    from curator.audit.completability import Completability
    from curator.audit.result import Audit
    from curator.audit.tails import Tails
    from curator.compute.graph.minimums import Minimums
    from curator.compute.graph.sample import Ints, SampleGraph
    from curator.store.snapshot import Snapshot


# fmt: off
Ranks = Annotated[Sequence[RankNumber] | None, Option(
    "K,...", "Tabulate these ranks, as in 5,10,20.", label="Ranks", blank="round ones")]
Group = Annotated[str | None, Option(
    "ATTRIBUTE", "Show each group: a name, race,gender to cross two, or age:18,35 for bins.", label="Groups")]
MinPerGroup = Annotated[Count | None, Option(
    "N", "Count the items with fewer answers from a group of people.", None, "Answers per group", "1")]
RequiredCoverage = Annotated[Share | None, Option(
    "SHARE", "Exit 1 unless this share of users plus items passes.")]
Cells = Annotated[Any, Option(
    "FILE", "Test whether these (user, item) cells are determined.", label="Cells to test")]
EntitiesFile = Annotated[Path | None, Option(
    "FILE", "Write each entity's degree, core number and shortfall.")]
Coverages = Annotated[Sequence[Share] | None, Option(
    "SHARE", "A coverage to reach.", label="Coverage", blank="several", repeats=True)]
Runs = Annotated[int, Interval(ge=1, le=1000), Option(
    "N", "Simulations, as far as time allows.", label="Simulations")]
TimeLimit = Annotated[Seconds, Option(
    "SECONDS", "After this long, give what is known so far.", label="Seconds at most")]
# fmt: on


class AuditCommands(ProjectBase):
    @command("audit", Stage.AUDIT, Takes.LARGE_SOURCE)
    def audit(
        self,
        rank: Rank = None,
        *,
        min_per_user: MinPerUser = None,
        min_per_item: MinPerItem = None,
        group: Group = None,
        min_per_group: MinPerGroup = None,
        ranks: Ranks = None,
        require_coverage: RequiredCoverage = None,
        completability: Annotated[bool, Option("", "Count the free directions that are left.")] = False,
        cells: Cells = None,
        entities: EntitiesFile = None,
        time_limit: TimeLimit = 120,
        seed: Seed = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Audit":
        """Show who and what cannot be validated at a rank, or without one, across ranks.

        `cells` is a table or (user, item) pairs. An unmet `require_coverage` raises nothing: see
        `meets_requirement`.
        """
        from curator.audit import tables
        from curator.audit.result import survey
        from curator.compute.graph.minimums import Minimums

        given, deadline = (rank, min_per_user, min_per_item), Deadline(time_limit, progress, stop)
        across_ranks = given == (None, None, None) and require_coverage is None
        minimums = None if across_ranks else Minimums.of(*given)
        snapshot = self._snapshot()
        with self._database.engine.watched(progress, stop):
            found = survey(snapshot, minimums, group, min_per_group)
        if completability or cells is not None:
            found = replace(found, completability=_completability(snapshot, rank, cells, seed, deadline))
        if ranks or across_ranks:
            listed = sorted(set(ranks or tables.round_ranks(snapshot.graph)))
            found = replace(found, ranks=tables.rank_table(snapshot.graph, listed, _fewest_tasks, deadline))
        if entities is not None:
            read = [Path(cells)] if isinstance(cells, str | Path) else []
            self._write_entities(found, apart_from(entities, read))
        return replace(found, required_coverage=require_coverage, _entities_file=entities)

    @command("tails", Stage.AUDIT)
    def tails(self, rank: Rank = None, *, ranks: Ranks = None) -> "Tails":
        """Estimate each side's tail index, and set the coverage that it predicts beside the measured."""
        from curator.audit.tables import round_ranks
        from curator.audit.tails import tails

        snapshot = self._snapshot()
        return tails(snapshot, sorted({*(ranks or round_ranks(snapshot.graph)), *([rank] if rank else [])}))

    @command("waiting", Stage.AUDIT)
    def waiting(
        self,
        rank: Rank = None,
        *,
        min_per_user: MinPerUser = None,
        min_per_item: MinPerItem = None,
        coverage: Coverages = None,
        runs: Runs = 10,
        time_limit: TimeLimit = 30,
        seed: Seed = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Waiting":
        """Compare the passive samples that would reach a coverage with the planned tasks that reach it."""
        from curator.audit.arrivals import waiting
        from curator.compute.graph.minimums import Minimums

        minimums, snapshot = Minimums.of(rank, min_per_user, min_per_item), self._snapshot()
        if not snapshot.graph.num_observations:
            raise InputError("There are no observations to learn popularity from.", "Import some first.")
        plan = partial(_tasks_to_reach, snapshot, minimums, seed, stop)
        deadline = Deadline(time_limit, progress, stop)
        return waiting(snapshot, minimums, list(coverage or ()), runs, seed, plan, deadline)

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
    from curator.data.readers.lists import read_pairs
    from curator.planning.lists import rows_of

    if rank is None:
        raise InputError("Completability is a matter of the rank, and none was given.", "Give --rank.")
    pairs = read_pairs([] if cells is None else cells, "--cells").select("user", "item")
    rows = [
        rows_of(snapshot, "users", pairs["user"].to_list(), "cells"),
        rows_of(snapshot, "items", pairs["item"].to_list(), "cells"),
    ]
    found, statuses = completability(snapshot.graph, rank, np.array(rows, np.int64), seed, deadline.check)
    if cells is None:
        return found
    return replace(found, cells=pairs.with_columns(status=pl.Series(statuses, dtype=pl.String)))


def _fewest_tasks(graph: "SampleGraph", thresholds: "Ints") -> tuple[int | None, bool]:
    from curator.store.engines.streamed import StreamedGraph

    if isinstance(graph, StreamedGraph):
        from curator.store.engines.streamed import around_deficits

        if (part := around_deficits(graph, thresholds)) is None:
            return None, False
        graph, thresholds = part
    from curator.planning.estimates import fewest_tasks

    return fewest_tasks(graph, thresholds)


def _tasks_to_reach(
    snapshot: "Snapshot",
    minimums: "Minimums",
    seed: int,
    stop: StopSignal | None,
    target: int,
    seconds: float,
) -> tuple[int | None, bool]:
    from curator.planning.estimates import fewest_tasks

    return fewest_tasks(snapshot.graph, minimums.thresholds(snapshot.graph), target, seconds, seed, stop)
