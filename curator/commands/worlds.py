"""Possible worlds, and a model's risk over them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.commands.base import ProjectBase
from curator.compute.graph.sample import SIDES
from curator.compute.worlds.settings import Settings
from curator.control import OnProgress, StopSignal
from curator.errors import StoreError
from curator.files import apart_from

if TYPE_CHECKING:
    from curator.audit.disagreement import CellRange, WorldsReport
    from curator.compute.worlds.doctor import DeviceCheck
    from curator.findings.risk import Evaluation


class WorldsVerbs(ProjectBase):
    def worlds(
        self,
        rank: int,
        *,
        worlds: int = 100,
        seed: int = 0,
        group: str | None = None,
        link: str = "identity",
        value_range: tuple[float, float] | None = None,
        fit_tolerance: float | None = None,
        rank_tolerance: float | None = None,
        device: str = "auto",
        memory: int = 1024,
        cells: int | None = None,
        save: str | Path | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "WorldsReport":
        """Find matrices of this rank that all fit the observations, and measure how far they disagree.

        The result replaces the stored one. A stop after two worlds keeps those found so far.
        """
        settings = Settings(
            rank, worlds, seed, link, value_range, fit_tolerance, rank_tolerance, device, memory, cells
        )
        from curator.audit import disagreement_figures as report
        from curator.audit.disagreement import report_of
        from curator.audit.disagreement_inputs import Valued, depths_by_side, values_to_fit
        from curator.audit.groups import grouping
        from curator.compute.worlds.experiment import Splits, run, saving
        from curator.store.worlds import save_run

        snapshot = self._snapshot()
        valued = Valued.of(snapshot.graph, values_to_fit(snapshot))
        splits = Splits(depths_by_side(valued.graph, link))
        if group is not None:
            groups = grouping(snapshot, group)
            splits = Splits(splits.depths, SIDES.index(groups.side), groups.members)
        path = None if save is None else self._output(save)
        with saving(path, snapshot.ids("users"), snapshot.ids("items"), worlds) as write:
            found = run(valued.observations, settings, splits, progress=progress, stop=stop, each_world=write)
        figures = report.figures(found, settings, snapshot, valued, group)
        try:
            save_run(snapshot, figures, found)
        except StoreError as error:
            figures["notes"].append(f"This result could not be stored. {error.message}")
        return report_of(figures, report.tables(found, snapshot), snapshot.revision != self.revision)

    def stored_worlds(self) -> "WorldsReport | None":
        """The latest result of `worlds`, which is `stale` once the data has changed, or None."""
        from curator.audit.disagreement import report_of
        from curator.store.worlds import load_run

        stored = load_run(self._database)
        return None if stored is None else report_of(stored.result, stored.tables, stored.stale)

    def worlds_cell(self, user: str, item: str) -> "CellRange":
        """The values that the stored worlds give to one cell."""
        from curator.audit.disagreement import range_of
        from curator.store.worlds import load_cell

        return range_of(str(user), str(item), load_cell(self._database, str(user), str(item)))

    def evaluate(
        self,
        predictions: Any,
        test: Any,
        *,
        rank: int,
        wide: bool = False,
        loss: str = "squared",
        epsilon: float | None = None,
        worlds: int = 40,
        seed: int = 0,
        group: str | None = None,
        link: str = "identity",
        value_range: tuple[float, float] | None = None,
        fit_tolerance: float | None = None,
        rank_tolerance: float | None = None,
        device: str = "auto",
        memory: int = 1024,
        outside: str | Path | None = None,
        save: str | Path | None = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Evaluation":
        """Set each model's test score beside the range of its true risk over possible worlds.

        `test` is a path or a frame. `predictions` are as for `verdict`, or None to audit only the split.
        The project is the training data, less any pair in `test`.
        """
        settings = Settings(
            rank, worlds, seed, link, value_range, fit_tolerance, rank_tolerance, device, memory
        )
        from curator.data.predictions.reading import named_sources
        from curator.findings.risk.evaluate import Evaluator, RiskRequest
        from curator.output.spreadsheet import write_table

        sources = named_sources(predictions)
        inputs = [
            Path(each).expanduser() for each in (test, *sources.values()) if isinstance(each, str | Path)
        ]
        outside, save = (path and apart_from(self._output(path), inputs) for path in (outside, save))
        request = RiskRequest(settings, loss, epsilon, group, wide, Path(save) if save else None)
        evaluator = Evaluator(self._snapshot(), test, request, progress, stop)
        found = evaluator.split_only()
        if outside:
            write_table(outside, found.split.outside_rows)
        return evaluator.with_models(found, sources) if sources else found

    @staticmethod
    def doctor() -> "DeviceCheck":
        """The versions of Curator and its libraries, and the devices that `worlds` can use."""
        from curator.compute.worlds.doctor import diagnose

        return diagnose()
