"""A planned test, drawn and judged again and again against a known truth, with no project file between."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.compute.graph.sample import SampleGraph
from curator.compute.sampling.design import DrawnTasks, response_chances
from curator.compute.sampling.draws import UNLIMITED, DrawLimits, DrawSide, draw, draw_chances, wanted_shape
from curator.compute.sampling.estimates import HeavyTail
from curator.compute.sampling.looks import Look, LookRecord, due_by
from curator.compute.sampling.races import pairs_of
from curator.data.predictions.cells import cells_of, keys_of
from curator.data.predictions.measures import measure_named
from curator.data.predictions.values import PlainGuess, ValueRange
from curator.findings.risk.parts import Parts
from curator.findings.verdict.estimator import Estimator, ScoredCells
from curator.findings.verdict.figures import Judge

_NUMBERS = ("low", "high", "standard_error", "lowest", "highest", "settling_low", "settling_high")


@dataclass
class Campaign:
    """Each round has so many `tasks`, and is looked at so many times as its answers come.

    `rates` is each person's chance of answering a task, if they are among the `present` share who come at
    all. `item_rates(random, items)` scales it for each item. `candidates` is the share of the frame that a
    first phase takes. `groups` maps names to users' rows.

    Without `has_parts` only the whole is judged, and with no range for the missing answers, which is quicker.
    """

    tasks: int
    rounds: int = 1
    looks: int = 1
    promised: int | None = None
    per_user: int = UNLIMITED
    per_item: int = UNLIMITED
    total_per_user: int = UNLIMITED
    rates: np.ndarray | float = 1.0
    present: float = 1.0
    item_rates: object = None
    candidates: float = 1.0
    is_aimed: bool = True
    groups: dict = field(default_factory=dict)
    has_parts: bool = True


class Repeater:
    def __init__(self, truth, seen, models, campaign, loss="squared"):
        self.campaign, self.names, self.shape = campaign, list(models), truth.shape
        self.measure = measure_named(loss, ValueRange.of(truth[seen]), None, "bipartite")
        graph, keys = SampleGraph("bipartite", *truth.shape, *np.nonzero(seen)), keys_of(*np.nonzero(~seen))
        outputs = self.measure.outputs(np.array([model[~seen] for model in models.values()]))
        self.frame = ScoredCells(keys, outputs, PlainGuess.of(graph, truth[seen]).at(keys))
        self.values, self.tail = truth[~seen], HeavyTail.of(truth[seen])
        self.users, self.items = cells_of(keys)
        self.parts = Parts((seen.sum(axis=1) >= 5, seen.sum(axis=0) >= 5), campaign.groups, (0,))
        members = self.parts.members(cells_of(keys))
        risks = members @ self.measure.of(self.values, outputs).T / members.sum(axis=1).clip(1)[:, None]
        self.truths = np.column_stack([risks, *(risks[:, a] - risks[:, b] for a, b in pairs_of(len(models)))])
        self.classes = np.zeros(len(truth), np.int64)
        for number, members in enumerate(campaign.groups.values()):
            self.classes[members] = number
        self.pool = np.arange(len(keys))
        self.first_round, self.estimator = self._chances(self.pool, 0), self._estimator(self.pool)

    def samples(self, random):
        """At each look of one test: the asked cells, their tasks, which are answered, and the look."""
        campaign, pool, rounds = self.campaign, self.pool, []
        if campaign.candidates < 1:
            pool = np.flatnonzero(random.random(len(pool)) < campaign.candidates)
            self.first_round, self.estimator = self._chances(pool, 0), self._estimator(pool)
        rates = campaign.rates * (random.random(self.shape[0]) < campaign.present)
        by_item = (
            campaign.item_rates(random, self.shape[1]) if campaign.item_rates else np.ones(self.shape[1])
        )
        cells, answered, askable = np.zeros(0, np.int64), np.zeros(0, bool), []
        for number in range(campaign.rounds):
            given = np.bincount(self.users[cells], minlength=self.shape[0])
            askable.append(given < campaign.total_per_user)
            open_cells = np.setdiff1d(pool[askable[-1][self.users[pool]]], cells, assume_unique=True)
            limits, chances = self._chances(open_cells, given) if number else self.first_round
            places = draw(chances, limits, random)
            loads = limits.users.loads(chances)[limits.users.rows[places]]
            rounds.append([np.full(len(places), number), campaign.candidates * chances[places], loads])
            cells, new = np.r_[cells, open_cells[places]], open_cells[places]
            numbers, probabilities, loads = map(np.concatenate, zip(*rounds, strict=True))
            lost = (~np.array(askable))[:, self.users[pool]].sum(axis=1) / campaign.candidates
            people, first = self.users[cells], np.full(len(cells), campaign.candidates)
            covers = np.array(askable)[:, people]
            tasks = DrawnTasks(people, self.items[cells], numbers, probabilities, first, loads, covers, lost)
            will_answer = random.random(len(new)) < rates[self.users[new]] * by_item[self.items[new]]
            arrival, before = random.permutation(len(new)), answered
            for look in range(1, campaign.looks + 1):
                answered = np.r_[before, will_answer & (arrival < len(new) * look / campaign.looks)]
                yield (
                    cells,
                    tasks,
                    answered,
                    Look(int(answered.sum()), due_by(number + 1, look / campaign.looks)),
                )

    def designs(self, tasks, answered):
        suspected = {"group": self.classes[tasks.people]}
        response, _ = response_chances(answered, tasks.rounds, tasks.items, {}, suspected)
        return tasks.design(answered, response), tasks.as_asked(answered)

    def judge(self, history, first_looks):
        models = np.arange(len(self.names))
        return Judge(self.names, self.names, models, models < 0, self.measure, 0.95, history, first_looks)

    def verdicts(self, random):
        """One test's figures at each look: a list of parts, with all cells first."""
        history = LookRecord((), self.campaign.promised)
        for cells, tasks, answered, look in self.samples(random):
            history = history.then(Look(look.answers, look.due, 0 if history.looks else len(self.names)))
            truths = np.where(answered, self.values[cells], np.nan)
            kept = answered | self.campaign.has_parts
            designs = (design[kept] for design in self.designs(tasks, answered))
            found = self.estimator.estimate(self.frame[cells[kept]], truths[kept], *designs)
            judge = self.judge(history, np.zeros(len(self.names), np.int64))
            yield [judge.figures(part) for part in found]

    def repeat(self, draws, seed=0):
        """A row for each draw, look, part and quantity, with its truth."""
        random, rows = np.random.default_rng(seed), []
        for number in range(draws):
            for look, parts in enumerate(self.verdicts(random), 1):
                for figures, (part, _), truths in zip(parts, self.parts.names, self.truths, strict=False):
                    for place, own in enumerate([*figures["models"].values(), *figures["pairs"]]):
                        where = number, look, part, place, figures["answers"]
                        estimate = own.get("estimate", own.get("difference"))
                        rows.append(
                            (*where, truths[place], estimate, *map(own.get, _NUMBERS), own.get("settled"))
                        )
        schema = {"draw": int, "look": int, "part": str, "quantity": int, "answers": int}
        schema |= dict.fromkeys(("truth", "estimate", *_NUMBERS), float) | {"settled": bool}
        return pl.DataFrame(rows, schema, orient="row").with_columns(
            is_pair=pl.col("quantity") >= len(self.names),
            covers=pl.col("truth").is_between("low", "high"),
            width=pl.col("high") - pl.col("low"),
        )

    def _chances(self, pool, given):
        campaign = self.campaign
        caps = np.minimum(campaign.per_user, campaign.total_per_user - given) * np.ones(
            self.shape[0], np.int64
        )
        limits = DrawLimits(
            DrawSide(self.users[pool], caps, np.ones(self.shape[0], np.int64)),
            DrawSide(
                self.items[pool], np.full(self.shape[1], campaign.per_item), np.zeros(self.shape[1], np.int64)
            ),
        )
        aim = self.measure.disagreement(self.frame.outputs[:, pool]) * campaign.is_aimed
        shape = wanted_shape(aim, np.full(len(pool), 1 / campaign.candidates), limits.costs)
        return limits, draw_chances(shape, limits, campaign.tasks)

    def _estimator(self, pool):
        models, stands_for = len(self.names), np.full(len(pool), 1 / self.campaign.candidates)
        factors = None if self.campaign.has_parts else np.ones((1, models))
        trusted = np.ones(models, bool)
        return Estimator(self.measure, self.parts, trusted, self.frame[pool], stands_for, factors, self.tail)
