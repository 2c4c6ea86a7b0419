"""What low rank implies: `worlds`, `evaluate`, `rank`, and the paper's own figures."""

import math
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict, Unpack

from annotated_types import Interval

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, command
from curator.commands.doctor import doctor
from curator.compute.worlds.settings import Settings
from curator.control import OnProgress, StopSignal
from curator.data.predictions.losses import loss_help, loss_names
from curator.deadline import Deadline
from curator.errors import InputError
from curator.files import apart_from
from curator.options import Count, Option, Positive, Seconds, Seed, with_checked_options
from curator.output.result import Result
from curator.text import quoted

if TYPE_CHECKING:
    from curator.audit.disagreement import CellRange, WorldsReport
    from curator.findings.paper.reproduction import Reproduction
    from curator.findings.rank import RankLimit
    from curator.findings.risk.evaluation import Evaluation

    NumberLoss = str
else:
    NumberLoss = Literal[tuple(loss_names("numbers"))]

FINDING, RUNNING = "Finding worlds", "Running"
WorldRank = Annotated[int, Interval(ge=1, le=200)]
AtLeastZero = Annotated[float, Interval(ge=0)]

# fmt: off
Rank = Annotated[WorldRank, Option("K", "The rank that you assume the data has.", label="Rank")]
Worlds = Annotated[int, Interval(ge=2, le=1000), Option(
    "N", "How many random worlds to find. More find more disagreement, and take longer.", label="Worlds")]
Group = Annotated[str | None, Option(
    "ATTRIBUTE", "Also give the results for each group.", label="Groups")]
Save = Annotated[Path | None, Option("FILE", "Write every world to a .npz file.")]
Cells = Annotated[Annotated[int, Interval(ge=1000, le=20_000_000)] | None, Option(
    "N", "Compare worlds on this many random cells.", RUNNING)]
Predictions = Annotated[Any, Option(
    "FILE...", "Each model's predictions: a table, FILE:COLUMN, .npy or .npz.",
    label="Models", blank="only audit the split")]


class SearchOptions(TypedDict, total=False):
    seed: Seed
    link: Annotated[Literal["identity", "logit", "log"], Option(
        "NAME", "identity, logit (bounded values) or log (counts).", FINDING, "Scale", default="identity")]
    value_range: Annotated[Any, Option(
        "LOW,HIGH", "What a value can be. Else the observed values decide.", FINDING)]
    fit_tolerance: Annotated[AtLeastZero | None, Option(
        "E", "Mean squared error allowed on observed cells. Else the fit decides.", FINDING)]
    rank_tolerance: Annotated[AtLeastZero | None, Option(
        "E", "Mean squared distance allowed from rank K. Else the fit decides.", FINDING)]
    device: Annotated[Literal["auto", "cpu", "gpu"], Option(
        "KIND", "cpu, gpu, or auto for a GPU on large problems.", RUNNING, "Device", default="auto")]
    memory: Annotated[int, Interval(ge=16, le=2**20), Option(
        "MB", "The budget for working arrays.", RUNNING, default=Settings.memory)]
    coordinator: Annotated[str | None, Option(
        "HOST:PORT", "To share a run among processes: where process 0 listens.", RUNNING)]
    processes: Annotated[Positive | None, Option("N", "How many processes share the run.", RUNNING)]
    process_id: Annotated[Count | None, Option("I", "Which of them this is, from 0.", RUNNING)]
# fmt: on


class WorldsCommands(ProjectBase):
    doctor = staticmethod(doctor)

    @with_checked_options
    def worlds(
        self,
        rank: Rank,
        *,
        worlds: Worlds = Settings.worlds,
        group: Group = None,
        cells: Cells = None,
        save: Save = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **search: Unpack[SearchOptions],
    ) -> "WorldsReport":
        """Find matrices of this rank that all fit the observations, and measure how far they disagree.

        The result replaces the stored one. A stop after two worlds keeps those found so far.
        """
        from curator.audit.disagreement import find_worlds

        settings = _settings(rank, worlds, cells=cells, **search)
        return find_worlds(self._snapshot(), settings, group, save and self._output(save), progress, stop)

    def stored_worlds(self) -> "WorldsReport | None":
        """The latest result of `worlds`, which is `stale` once the data has changed, or None."""
        from curator.audit.disagreement import WorldsReport
        from curator.store.worlds import load_run

        stored = load_run(self._database)
        return None if stored is None else WorldsReport.restored(stored)

    def worlds_cell(self, user: str, item: str) -> "CellRange":
        """The values that the stored worlds give to one cell."""
        from curator.audit.disagreement import CellRange
        from curator.store.worlds import load_cell

        return CellRange.of(str(user), str(item), load_cell(self._database, str(user), str(item)))

    # fmt: off
    @with_checked_options
    def evaluate(
        self,
        predictions: Predictions,
        test: Annotated[Any, Option("FILE", "Held-out rows: user, item, value.", label="Test set")],
        *,
        rank: Rank,
        wide: Annotated[bool, Option("", "Read predictions as a matrix, if that is not found.")] = False,
        loss: Annotated[NumberLoss, Option("NAME", f"{loss_help('numbers')}.", label="Loss")] = "squared",
        epsilon: Annotated[AtLeastZero | None, Option(
            "E", "How near the test estimate counts. Else a tenth of it.")] = None,
        worlds: Worlds = 40,
        group: Group = None,
        outside: Annotated[Path | None, Option("FILE", "Write the test rows outside the core.")] = None,
        save: Save = None,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
        **search: Unpack[SearchOptions],
    ) -> "Evaluation":
        # fmt: on
        """Set each model's test score beside the range of its true risk over possible worlds.

        `test` is a path or a frame. `predictions` are as for `verdict`, or None to audit only the split.
        The project is the training data, less any pair in `test`.
        """
        from curator.data.predictions.sources import named_sources, with_column
        from curator.findings.risk.evaluation import Evaluator, RiskRequest

        sources = named_sources(predictions, most=10)
        files = (with_column(each)[0] for each in (test, *sources.values()))
        inputs = [Path(each).expanduser() for each in files if isinstance(each, str | Path)]
        outside, save = (path and apart_from(self._output(path), inputs) for path in (outside, save))
        request = RiskRequest(_settings(rank, worlds, **search), loss, epsilon, group, wide, outside, save)
        return Evaluator(self._snapshot(), test, request, progress, stop).evaluate(sources)

    @command("rank", Stage.AUDIT)
    def rank(
        self,
        *,
        time_limit: Annotated[Seconds, Option("SECONDS", "After this long, try no higher rank.")] = 120,
        seed: Seed = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "RankLimit":
        """Find the lowest rank that the data allow, and say how to choose above it."""
        from curator.findings.rank import rank_limit

        snapshot = self._snapshot()
        return rank_limit(snapshot.graph, snapshot.values(), seed, Deadline(time_limit, progress, stop))

    @classmethod
    @with_checked_options
    def reproduce(
        cls,
        data: Annotated[
            Path, Option("FOLDER", "Holds ml-100k/, fb15k-237/ and cora/.", positional=True)
        ] = Path(),
        out: Annotated[Path, Option("FOLDER", "Where the figures go.")] = Path("reproduction"),
        *,
        worlds: Worlds = Settings.worlds,
        cora_rank: Annotated[WorldRank, Option("K", "The rank for figure 7.")] = 50,
        seed: Seed = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> "Reproduction":
        """Regenerate the paper's figures and table 2 in the folder `out`, from the files under `data`."""
        from curator.findings.paper.reproduction import PaperSettings, reproduce

        settings = PaperSettings(worlds, cora_rank, seed, progress, stop)
        return reproduce(cls, data.expanduser(), out.expanduser(), settings)


@command("worlds", Stage.AUDIT, options_of=[WorldsCommands.worlds])
def worlds(
    project: WorldsCommands,
    *,
    rank: Annotated[
        WorldRank | None,
        Option("K", "The worlds' rank. Without it the stored result is shown.", label="Rank"),
    ] = None,
    cell: Annotated[Sequence[str] | None, Option("USER ITEM", "Show only this cell's range.")] = None,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
    **options: Any,
) -> Result:
    """Show by how much matrices of rank K that all fit the observations can disagree elsewhere."""
    if rank is None and options:
        raise InputError("No rank was given, and these options need a new run.", "Give --rank.")
    report = (
        project.worlds(rank, progress=progress, stop=stop, **options) if rank else project.stored_worlds()
    )
    if report is None:
        raise InputError("No rank was given, and no possible worlds are stored.", "Give --rank.")
    return project.worlds_cell(*cell) if cell and not report.failure else report


@command("evaluate", Stage.AUDIT, options_of=[WorldsCommands.evaluate])
def evaluate(
    project: WorldsCommands,
    *,
    predictions: Predictions = None,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
    **options: Any,
) -> Result:
    """Set a model's test score beside the range of its true risk, and audit the train/test split."""
    return project.evaluate(predictions, progress=progress, stop=stop, **options)


def _settings(rank: int, worlds: int, **search: Any) -> Settings:
    """A process that shares a run joins the others here."""
    if "value_range" in search:
        search["value_range"] = _ends(search["value_range"])
    shared = [search.pop(name, None) for name in ("coordinator", "processes", "process_id")]
    settings = Settings(rank, worlds, **search)
    if shared != [None, None, None]:
        from curator.compute.worlds.jax_devices import join

        join(shared[0], shared[1], shared[2], settings.device)
    return settings


def _ends(given: Any) -> tuple[float, float]:
    with suppress(ValueError, TypeError):
        low, high = map(float, given.split(",") if isinstance(given, str) else given)
        if -math.inf < low < high < math.inf:
            return low, high
    raise InputError(f"--value-range is {quoted(given)}.", "Give two numbers, the lower first, such as 1,5.")
