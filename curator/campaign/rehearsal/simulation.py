"""`simulate`: every strategy played several times, and the figures."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import polars as pl

from curator.campaign.rehearsal.rounds import Contest, Script, typical_tasks
from curator.campaign.rehearsal.truth import Truth, ValuedPairs
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph, Side, distinct_sides
from curator.control import OnProgress, Progress
from curator.errors import InputError
from curator.output.blocks import Block, Chart, Column, Headline, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import NOT_IN_JSON, Result, json_key
from curator.planning.context import PlanContext
from curator.planning.effect import exclusions
from curator.planning.history import History
from curator.planning.objectives import objective_named
from curator.planning.pipeline import prepare
from curator.planning.problem import Pairs, Problem
from curator.planning.request import Request
from curator.store.snapshot import Snapshot
from curator.text import amount, count, percent

USUAL_RESPONSE = 0.8
MAX_TASKS = 1_000_000
Groups = Mapping[str, tuple[Side, Ints]]
Errors = tuple[ValuedPairs, ValuedPairs] | None


@dataclass(frozen=True, eq=False)
class Rehearsal(Result):
    """`runs` has a row for each strategy and run; `rounds` and `groups` are means over the runs.

    With true values, `true_error` and `test_error` are root mean squared errors, and `gap` is the first
    less the second.
    """

    min_per_user: int
    min_per_item: int
    budget: float
    response_rate: float
    dropout: float
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    notes: tuple[str, ...]
    runs: pl.DataFrame = field(repr=False)
    rounds: pl.DataFrame = field(repr=False)
    groups: pl.DataFrame = field(repr=False)
    by_strategy: dict[str, dict[str, float]] = field(init=False, repr=False, metadata=json_key("strategies"))

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "by_strategy", {row.pop("strategy"): row for row in self.strategies.to_dicts()}
        )

    @property
    def strategies(self) -> pl.DataFrame:
        """Each strategy's means, with its lowest and highest gain."""
        extremes = {"worst_gain": pl.col("gain").min(), "best_gain": pl.col("gain").max()}
        return self.runs.group_by("strategy", maintain_order=True).agg(pl.exclude("run").mean(), **extremes)

    def blocks(self) -> Iterator[Block]:
        runs = count(self.runs["run"].n_unique(), "runs")
        dropout = f", and that {percent(self.dropout)} of people never answer" if self.dropout else ""
        yield Headline(f"Played a budget of {amount(self.budget)} in {runs}. The project is unchanged.")
        yield Sentence(f"It is assumed that {percent(self.response_rate)} of tasks are answered{dropout}.")
        yield from map(Sentence, self.notes)
        yield from exclusions(self.excluded, self.nouns)
        columns = [
            Column("strategy", "strategy"),
            Column("answers", "answered", "{:,.0f}".format),
            Column("mean gain", "gain", "{:,.1f}".format),
            Column("worst gain", "worst_gain"),
            Column("coverage", "coverage", percent),
            Column("cells", "cell_coverage", percent),
        ]
        yield Table("What each strategy brings into the core", columns, self.strategies)
        lines = {
            str(name): ([0, *own["round"]], [0, *own["gain"]])
            for (name,), own in self.rounds.group_by("strategy", maintain_order=True)
        }
        yield Chart("gain", line_chart("Each strategy's mean gain.", lines, "Round", "New to the core"))
        yield self._by_group("Coverage", "coverage", percent)
        if "gap" in self.runs.columns:
            errors = [
                Column(key.replace("_", " "), key, _error) for key in ("true_error", "test_error", "gap")
            ]
            title = "Root mean squared error: true on unobserved cells, test on a held-out tenth of the data"
            yield Table(title, [columns[0], *errors], self.strategies)
            yield self._by_group("True error", "true_error", _error)
            yield self._by_group("Gap", "gap", _error)

    def _by_group(self, title: str, key: str, spell: Callable[[float], str]) -> Table:
        table = self.groups.pivot("strategy", index="group", values=key)
        columns = [Column("group", "group"), *(Column(name, name, spell) for name in table.columns[1:])]
        return Table(f"{title}, by group", columns, table)


def _error(value: float) -> str:
    return f"{value:.3f}"


def run_rehearsal(
    snapshot: Snapshot,
    request: Request,
    contest: Contest,
    script: Script,
    complete: Snapshot | None,
    progress: OnProgress | None,
) -> Rehearsal:
    """`complete` holds the true values."""
    if (budget := request.options["budget"]) is None or (minimums := request.minimums) is None:
        raise InputError("A rehearsal needs a budget.", "Give --budget, for all the rounds together.")
    if not snapshot.graph.num_observations:
        raise InputError("There are no observations to start from.", "Add some with `curator import`.")
    history = History.of(snapshot)
    if request.options["response_rate"] is None and history.seen_rate is None:
        request = request.but(response_rate=USUAL_RESPONSE)
    context = prepare(snapshot, request, history)
    problem, notes = _playable(context.problem, contest.keeps_goals)
    objective_named("grow").refuse_the_hopeless(replace(context, problem=problem))
    rank = request.options["rank"] or max(1, minimums.per_user, minimums.per_item)
    truth = None if complete is None else Truth.of(context.snapshot, complete, rank)
    response = problem.response
    runs, rounds, groups = rehearse(problem, contest, script, _groups(context), truth, progress)
    return Rehearsal(
        min_per_user=minimums.per_user,
        min_per_item=minimums.per_item,
        budget=budget,
        response_rate=round(response.overall / (1 - response.dropout), 6) if response else 1.0,
        dropout=request.options["dropout"],
        nouns=snapshot.nouns,
        excluded=context.snapshot.excluded,
        notes=(*contest.notes(problem), *context.notes, *notes),
        runs=runs,
        rounds=rounds,
        groups=groups,
    )


def _playable(problem: Problem, keeps_goals: bool) -> tuple[Problem, list[str]]:
    if min(typical_tasks(problem), problem.graph.num_users * problem.graph.num_items) > MAX_TASKS:
        raise InputError(f"A rehearsal plays at most {MAX_TASKS:,} tasks.", "Lower --budget.")
    notes = (
        ["Pins and recruits are left out of a rehearsal."] if problem.pinned or problem.max_recruits else []
    )
    if not keeps_goals and (problem.floors or problem.worst_first or problem.quota):
        problem = replace(problem, floors=(), worst_first=(), quota=None)
        notes.append("Floors, must-haves and quotas are left out of a rehearsal in rounds.")
    if problem.max_people is not None:
        notes.append("Only the planned strategy keeps to --max-people.")
    return replace(problem, pinned=Pairs(), max_recruits=0), notes


def _groups(context: PlanContext) -> Groups:
    """The curator's, or else each side by whether it starts in the core."""
    if context.groups:
        return {
            name: (context.groups.side, rows) for name, rows in context.groups.members.items() if len(rows)
        }
    graph, groups = context.problem.graph, {}
    for side in distinct_sides(graph.kind):
        inside = context.problem.core[graph.nodes(side)]
        for where, members in (("inside", inside), ("outside", ~inside)):
            if members.any():
                groups[f"{context.snapshot.nouns[side]} {where} at first"] = side, np.flatnonzero(members)
    return groups


def rehearse(
    problem: Problem,
    contest: Contest,
    script: Script,
    groups: Groups,
    truth: Truth | None,
    progress: OnProgress | None,
) -> tuple[pl.DataFrame, pl.DataFrame, pl.DataFrame]:
    """The figures by run, and their means by round and by group."""
    graph, by_run, by_round, by_group = problem.graph, [], [], []
    for run in range(1, script.runs + 1):
        answers: dict[str, Pairs] = {}
        last = {}
        for name, round, asked, answered in contest(problem, script, run):
            answers[name], gain = answered, int(problem.gained(answered).sum())
            last[name] = {"asked": len(asked), "answered": len(answered), "gain": gain}
            by_round.append({"strategy": name, "round": round} | last[name])
            if progress:
                stage = f"Run {run} of {script.runs}, {name}"
                progress(Progress(stage, len(by_round), script.runs * contest.steps))
        errors = truth.squared_errors(answers, np.random.default_rng([script.seed, run, 1])) if truth else {}
        for name, answered in answers.items():
            scene = graph, problem.core_with(answered), errors.get(name)
            by_run.append({"strategy": name, "run": run, **last[name], **_overall_figures(*scene)})
            by_group += [{"strategy": name} | row for row in _group_figures(*scene, groups)]
    runs = pl.DataFrame(by_run, infer_schema_length=None)
    return runs, _means(by_round, "strategy", "round"), _means(by_group, "strategy", "group", "total")


def _means(rows: list[dict], *keys: str) -> pl.DataFrame:
    return pl.DataFrame(rows, infer_schema_length=None).group_by(keys, maintain_order=True).mean()


def _overall_figures(graph: SampleGraph, core: Mask, errors: Errors) -> dict[str, float | None]:
    users, items = (float(core[graph.nodes(side)].mean()) for side in SIDES)
    shares = {"coverage": float(core.mean()), "cell_coverage": users * items}
    return shares | _error_figures(errors, "users", np.ones(graph.num_users, bool))


def _group_figures(
    graph: SampleGraph, core: Mask, errors: Errors, groups: Groups
) -> Iterator[dict[str, object]]:
    for name, (side, rows) in groups.items():
        inside = core[graph.nodes(side)]
        members = np.zeros(len(inside), bool)
        members[rows] = True
        figures = {"group": name, "total": len(rows), "coverage": float(inside[rows].mean())}
        yield figures | _error_figures(errors, side, members)


def _error_figures(errors: Errors, side: Side, members: Mask) -> dict[str, float | None]:
    """Root mean squared errors. A group can have no cell in the test set, and then it has no test error."""
    if errors is None:
        return {}
    own = (cells.values[members[getattr(cells.pairs, side)]] for cells in errors)
    true, test = (float(np.sqrt(squares.mean())) if len(squares) else None for squares in own)
    return {
        "true_error": true,
        "test_error": test,
        "gap": None if true is None or test is None else true - test,
    }
