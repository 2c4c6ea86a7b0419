"""A planned test, drawn and judged again and again against a known truth, with no project file between."""

from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.compute.graph.sample import SampleGraph
from curator.compute.sampling.chances import draw_chances, wanted_shape
from curator.compute.sampling.drawing import draw
from curator.compute.sampling.limits import UNLIMITED, DrawLimits, DrawSide
from curator.compute.sampling.response import presence, response_chances
from curator.data.predictions.cells import cells_of, keys_of
from curator.data.predictions.frames import CandidateCells
from curator.data.predictions.measures import measure_named
from curator.data.predictions.planned import PlannedTest
from curator.data.predictions.values import PlainGuess, ValueRange
from curator.findings.risk.parts import Parts
from curator.findings.verdict.estimating import Estimator, pairs_of
from curator.findings.verdict.figures import Judging
from curator.findings.verdict.part_estimates import ScoredCells


@dataclass
class Campaign:
    """`rates` is each person's chance of answering a task, if they are among the `present` share who come at
    all.

    `candidates` is the share of the frame that a first phase takes. `groups` maps names to users' rows.
    """

    tasks: int
    per_user: int = UNLIMITED
    per_item: int = UNLIMITED
    rates: np.ndarray | float = 1.0
    present: float = 1.0
    candidates: float = 1.0
    is_aimed: bool = True
    looks: int = 1
    groups: dict = field(default_factory=dict)


class Repeater:
    def __init__(self, truth, seen, models, campaign, loss="squared"):
        self.campaign, self.names, self.shape = campaign, list(models), truth.shape
        self.measure = measure_named(loss, ValueRange.of(truth.ravel()), None, "bipartite")
        graph, keys = SampleGraph("bipartite", *truth.shape, *np.nonzero(seen)), keys_of(*np.nonzero(~seen))
        outputs = self.measure.outputs(np.array([model[~seen] for model in models.values()]))
        self.frame = ScoredCells(keys, outputs, PlainGuess.of(graph, truth[seen]).at(keys))
        self.values = truth[~seen]
        self.parts = Parts((seen.sum(axis=1) >= 5, seen.sum(axis=0) >= 5), campaign.groups, (0,))
        members = self.parts.members(cells_of(keys))
        risks = members @ self.measure.of(self.values, outputs).T / members.sum(axis=1).clip(1)[:, None]
        pairs = pairs_of(len(models))
        self.truths = np.column_stack([risks, *(risks[:, a] - risks[:, b] for a, b in pairs)])
        self.judging = Judging(
            self.names, self.names, np.zeros(len(pairs), bool), self.measure, 0.95, campaign.looks
        )
        self.classes = np.zeros(len(truth), np.int64)
        for number, members in enumerate(campaign.groups.values()):
            self.classes[members] = number
        self.prepared = self.prepare(np.arange(len(keys)))

    def verdicts(self, random):
        """One draw's figures at each look: a list of parts, with all cells first."""
        campaign = self.campaign
        if campaign.candidates < 1:
            self.prepared = self.prepare(
                np.flatnonzero(random.random(len(self.values)) < campaign.candidates)
            )
        pool, limits, chances, loads, estimator = self.prepared
        places = draw(chances, limits, random)
        asked, people = self.frame[pool[places]], limits.users.rows[places]
        columns = {
            "user_num": people,
            "probability": campaign.candidates * chances[places],
            "load": loads[people],
        }
        tasks = pl.DataFrame(columns).with_columns(candidate_probability=float(campaign.candidates))
        rounds, listed = np.zeros(len(places), np.int64), CandidateCells.listing(np.sort(asked.keys))
        planned = PlannedTest(1, [], [listed], [], tasks, asked.keys, self.values[pool[places]], rounds, 0, 0)
        rates = campaign.rates * (random.random(self.shape[0]) < campaign.present)
        will_answer, arrival = random.random(len(places)) < rates[people], random.permutation(len(places))
        for look in range(1, campaign.looks + 1):
            answered = will_answer & (arrival < len(places) * look / campaign.looks)
            response, _ = response_chances(answered, rounds, {}, {"group": self.classes[people]})
            design = planned.design(answered, response, presence(answered, response, people))
            as_asked = planned.design(answered, np.ones(len(places)))
            found = estimator.estimate(asked, np.where(answered, planned.values, np.nan), design, as_asked)
            yield [self.judging.figures(part) for part in found]

    def repeat(self, draws, seed=0):
        """A row for each draw, look, part and quantity, with its truth."""
        random, rows = np.random.default_rng(seed), []
        for number in range(draws):
            for look, parts in enumerate(self.verdicts(random), 1):
                for (part, _), figures, truths in zip(self.parts.names, parts, self.truths, strict=True):
                    for place, own in enumerate([*figures["models"].values(), *figures["pairs"]]):
                        estimate = own.get("estimate", own.get("difference"))
                        figured = [own[key] for key in ("low", "high", "standard_error", "lowest", "highest")]
                        rows.append(
                            (
                                number,
                                look,
                                part,
                                place,
                                figures["answers"],
                                truths[place],
                                estimate,
                                *figured,
                                own.get("settled"),
                            )
                        )
        numbers = ("truth", "estimate", "low", "high", "error", "lowest", "highest")
        schema = {"draw": int, "look": int, "part": str, "quantity": int, "answers": int}
        table = pl.DataFrame(rows, schema | dict.fromkeys(numbers, float) | {"settled": bool}, orient="row")
        return table.with_columns(
            is_pair=pl.col("quantity") >= len(self.names),
            covers=pl.col("truth").is_between("low", "high"),
            width=pl.col("high") - pl.col("low"),
        )

    def prepare(self, pool):
        campaign, cells = self.campaign, self.frame[pool]
        users, items = (
            DrawSide(rows, np.full(size, cap), np.full(size, price))
            for rows, size, cap, price in zip(
                cells_of(cells.keys), self.shape, (campaign.per_user, campaign.per_item), (1, 0), strict=True
            )
        )
        limits, stands_for = DrawLimits(users, items), np.full(len(pool), 1 / campaign.candidates)
        aim = self.measure.disagreement(cells.outputs) * campaign.is_aimed
        chances = draw_chances(wanted_shape(aim, stands_for, limits.costs), limits, campaign.tasks)
        estimator = Estimator(self.measure, self.parts, np.ones(len(self.names), bool), cells, stands_for)
        return pool, limits, chances, users.loads(chances), estimator
