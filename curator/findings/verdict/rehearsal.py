"""`simulate --predictions`: races among classifiers on made-up labels, to say what a real one may cost."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats
from curator.compute.sampling.design import SampleDesign
from curator.compute.sampling.looks import Look, LookRecord, due_in_race
from curator.compute.sampling.races import Classifiers, PoolDraws, round_size
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.data.predictions.measures import Measure
from curator.data.predictions.planned import imported_values
from curator.data.predictions.pools import read_pool
from curator.data.predictions.sources import named_sources
from curator.errors import InputError
from curator.findings.verdict.estimator import of_classifiers
from curator.findings.verdict.figures import Judge
from curator.output.blocks import Block, Caution, Chart, Headline, NextStep, Sentence
from curator.output.charts import line_chart
from curator.output.result import Result, figure
from curator.planning.objectives.random_test.aim import pool_chances
from curator.store.snapshot import Snapshot
from curator.text import count, percent

MOST_RUNS, FEWEST_RUNS = 40, 5
_PREDICTIONS_PLAYED = 2e7  # over all the runs, unless their number is given
_JUDGES = (1, 30)  # about how many models make up the labels of a run, at least and at most


@dataclass(frozen=True)
class PlayedRace:
    tasks: int
    labels: int
    best: int | None
    leaders: list[int]  # after each round


@dataclass(frozen=True, eq=False)
class RaceRehearsal(Result):
    """`runs` has each race's `tasks`, `labels` and `rounds`, and whether it `named` a best."""

    models: int
    items: int
    tolerance: float
    response_rate: float
    budget: int | None
    runs: pl.DataFrame = field(repr=False)

    @figure
    def tasks(self) -> dict[str, int]:
        """The median race, and those at a tenth from either end."""
        ends = np.quantile(self.runs["tasks"], [0.1, 0.5, 0.9], method="nearest").tolist()
        return dict(zip(("low", "median", "high"), ends, strict=True))

    def blocks(self) -> Iterator[Block]:
        tasks, named = self.tasks, self.runs.filter("named")
        yield Caution(
            "The labels are made up from the models' own predictions. The real cost depends on how close "
            "the best models are, which only labels can show."
        )
        if len(named) < len(self.runs):
            share = percent(len(named) / len(self.runs))
            yield Headline(
                f"Within {count(self.budget or self.items, 'tasks')}, {share} of races name a best."
            )
        else:
            yield Headline(
                f"Naming the best of {count(self.models, 'models')} is likely to take {tasks['low']:,} to "
                f"{count(tasks['high'], 'tasks')}, and typically {tasks['median']:,}."
            )
        yield Sentence(
            f"That is from {count(len(self.runs), 'races')} on {count(self.items, 'items')}, at a tolerance "
            f"of {self.tolerance:g} and {percent(self.response_rate)} response. The project is unchanged."
        )
        ended = [0, *named["tasks"].sort()], np.arange(len(named) + 1) / len(self.runs)
        about = "The share of races that have named a best."
        yield Chart("races", line_chart(about, {"races": ended}, "Tasks", "Ended", shares=True))
        yield NextStep("plan test", {"predictions": "FILE", "tolerance": self.tolerance})


def rehearse_race(
    snapshot: Snapshot, options: dict[str, Any], progress: OnProgress | None, stop: StopSignal | None
) -> RaceRehearsal:
    pool = read_pool(named_sources(options["predictions"]), snapshot)
    measure = pool and pool.measure(None, imported_values(snapshot), None)
    if not pool or not measure or measure.loss.judges != "classes" or len(pool.names) < 2:
        raise InputError(
            "Only a race of two or more classifiers on a pool of items can be rehearsed: the cost of any "
            "other depends on how noisy the answers are.",
            "For cells, `plan test --margin` forecasts from the training data. Else ask a first round, "
            "after which `verdict` says how many more answers are needed.",
        )
    if isinstance(response := options["response_rate"] or 1.0, str):
        raise InputError("A race is rehearsed at one --response-rate.", "Give a number, such as 0.8.")
    is_unlabelled = snapshot.graph.degrees[snapshot.graph.nodes("items")][pool.rows] == 0
    if not is_unlabelled.any():
        raise InputError("Every item of the pool has a label.", "Add items with `curator attributes`.")
    classes = pool.outputs if is_unlabelled.all() else pool.outputs[:, is_unlabelled]
    runs = options["runs"] or int(np.clip(_PREDICTIONS_PLAYED / classes.size, FEWEST_RUNS, MOST_RUNS))
    tolerance, budget = options["tolerance"] or 0.0, options["budget"] and int(options["budget"])
    random, rows = np.random.default_rng(options["seed"]), []
    for run, judges in enumerate(np.geomspace(*_JUDGES, runs)):
        raise_if_stopped(stop)
        if progress:
            progress(Progress(f"Race {run + 1} of {runs}", run, runs))
        race = play(
            classes, made_up_labels(classes, judges, random), measure, tolerance, random, response, budget
        )
        rows.append((race.tasks, race.labels, len(race.leaders), race.best is not None))
    played = pl.DataFrame(rows, ["tasks", "labels", "rounds", "named"], orient="row")
    return RaceRehearsal(len(classes), classes.shape[1], tolerance, response, budget, played)


def made_up_labels(classes: Floats, judges: float, random: np.random.Generator) -> Floats:
    """Each item gets the class that some model gives it. The fewer `judges`, the further one model leads."""
    say = random.dirichlet(np.full(len(classes), judges / len(classes)))
    return classes[random.choice(len(classes), classes.shape[1], p=say), np.arange(classes.shape[1])]


def play(
    classes: Floats,
    labels: Floats,
    measure: Measure,
    tolerance: float,
    random: np.random.Generator,
    response: float = 1.0,
    budget: float | None = None,
    aim: Callable[..., Floats] = pool_chances,
) -> PlayedRace:
    """Through the planner's aim and the verdict's rule. Tasks with no answer expire before the next round."""
    models, items = classes.shape
    names, numbers, everything = list(map(str, range(models))), np.arange(models), np.ones(items, bool)
    labelled_in, chances, shares = np.full(items, -1), [], list[float]()
    record, draws, leaders, spent, best = LookRecord(()), None, list[int](), 0, None
    left = math.inf if budget is None else budget
    while best is None and spent < left and (is_free := labelled_in < 0).any():
        tasks = min(round_size(items - is_free.sum()), is_free.sum(), left - spent)
        heard: np.ndarray | None = labels[draws.places] if draws else None
        chances.append(aim(classes, measure, draws, heard, tolerance, is_free, tasks))
        order = random.permutation(np.flatnonzero(is_free))
        ends = np.cumsum(chances[-1][order])
        asked = order[np.searchsorted(ends, np.arange(random.random(), ends[-1]))]
        answered, spent = random.random(len(asked)) < response, spent + len(asked)
        labelled_in[asked[answered]] = len(shares)
        shares.append(answered.mean())
        if not len(places := np.flatnonzero(labelled_in >= 0)):
            continue
        draws = PoolDraws(
            np.array(chances), np.array(shares), np.ones(len(shares)), places, labelled_in[places]
        )
        design = SampleDesign.simple(places, places, draws.labelled(places))
        runners = Classifiers(classes, draws.labelled())
        found = of_classifiers(runners, places, labels[places], (design, design), everything, numbers >= 0)
        record = record.then(Look(len(places), due_in_race(len(places)), 0 if record.looks else models))
        judge = Judge(names, names, numbers, numbers < 0, measure, 0.95, record, 0 * numbers, tolerance)
        figures = judge.figures(found, room=items)
        leaders.append(int(figures["contenders"][0]))
        best = figures["best"]
    return PlayedRace(spent, int((labelled_in >= 0).sum()), None if best is None else int(best), leaders)
