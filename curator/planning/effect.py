"""What a list of tasks asks of people and does to the core: the figures, and how they are said."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Literal

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Side
from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market
from curator.output.blocks import Block, Caution, Column, Headline, Sentence, Table
from curator.output.result import IF_PRESENT, json_key
from curator.planning.check import Checked
from curator.planning.effort import Effort
from curator.planning.problem import Bound, Pairs, Response
from curator.planning.response import REPORT, Trial, tasks_to_finish
from curator.text import amount, count, percent

if TYPE_CHECKING:
    from curator.planning.context import PlanContext

ASSUMED_RATES = (0.1, 0.5, 0.8)
DRAWS, SCENARIO_DRAWS = 4_000, 400

Number = int | float


@dataclass(frozen=True, eq=False, kw_only=True)
class Workload:
    """What is known of any list of tasks. `gain` assumes that they are all answered, and no others."""

    objective: str
    rank: int | None
    min_per_user: int
    min_per_item: int
    size: int = field(metadata=json_key("tasks"))
    gain: int
    cost: Number | None
    people: int
    heaviest_load: int
    excluded: dict[Side, int]
    nouns: dict[Side, str]
    notes: tuple[str, ...]

    @property
    def minimums(self) -> Minimums:
        return Minimums(self.min_per_user, self.min_per_item)

    @property
    def size_in_words(self) -> str:
        return _priced(self.size, self.cost)

    def load_blocks(self) -> Iterator[Block]:
        if self.size:
            people = count(self.people, self.nouns["users"])
            yield Sentence(f"It asks {people}, none for more than {self.heaviest_load:,}.")

    def remarks(self) -> Iterator[Block]:
        yield from (Sentence(note, private=True) for note in self.notes)
        yield from exclusions(self.excluded, self.nouns)


@dataclass(frozen=True)
class Scenario:
    assumed_response: float
    expected_gain: float
    gain_p10: int
    draws: int | None = None  # The first format did not store it.


@dataclass(frozen=True)
class Answering:
    rate: float
    dropout: Number
    source: Literal["seen", "assumed"]


@dataclass(frozen=True)
class WayToAsk:
    tasks: int
    expected_cost: Number
    rounds: int


@dataclass(frozen=True)
class Unconstrained:
    """The plan with no regard for fairness."""

    tasks: int
    gain: int
    cost: Number | None


@dataclass(frozen=True)
class GroupEffect:
    total: int
    in_core_before: int
    in_core_after: int
    observations: int
    tasks: int
    unconstrained_in_core: int | None = field(default=None, metadata=IF_PRESENT)
    unconstrained_tasks: int | None = field(default=None, metadata=IF_PRESENT)


@dataclass(frozen=True, kw_only=True)
class Effect:
    """What the tasks do to the core. `expected_gain` also counts the `outstanding` tasks, sent earlier."""

    gained_users: int
    gained_items: int
    recruits: int
    outstanding: int
    coverage_before: float
    coverage_after: float
    connectivity: int
    scenarios: tuple[Scenario, ...]
    groups: dict[str, GroupEffect]
    is_early: bool | None = field(
        default=None, metadata=IF_PRESENT
    )  # it leaves what is missed to later rounds
    domain: int | None = field(default=None, metadata=IF_PRESENT)  # users plus items, when it was planned
    response: Answering | None = field(default=None, metadata=IF_PRESENT)
    expected_gain: float | None = field(default=None, metadata=IF_PRESENT)
    gain_p10: int | None = field(default=None, metadata=IF_PRESENT)
    draws: int | None = field(default=None, metadata=IF_PRESENT)
    over_asking: WayToAsk | None = field(default=None, metadata=IF_PRESENT)
    asking_again: WayToAsk | None = field(default=None, metadata=IF_PRESENT)
    weighted_gain: Number | None = field(default=None, metadata=IF_PRESENT)
    unconstrained: Unconstrained | None = field(default=None, metadata=IF_PRESENT)

    def headline(self, work: Workload, round: int = 1) -> Iterator[Block]:
        """Leads with the gain to expect, which is the gain of all the tasks only if all will be answered."""
        sides = SIDES if work.gain == self.gained_users + self.gained_items else SIDES[:1]
        gained = " and ".join(count(getattr(self, f"gained_{side}"), work.nouns[side]) for side in sides)
        coverage = f"from {percent(self.coverage_before)} to {percent(self.coverage_after)}"
        if not work.size:
            now = percent(self.coverage_before)
            yield Headline(f"No tasks are planned. Coverage at {work.minimums} is {now}.")
        elif self.response and self.is_early:
            yield Headline(
                f"If all are answered, {work.size_in_words} bring {gained} into the core at {work.minimums}."
            )
            more = count(tasks_to_finish(work.size, self.response.rate, round), "more tasks")
            yield Sentence(f"At {self.response_in_words}, `curator plan next` finishes it in about {more}.")
        elif self.response is None or self.expected_gain == work.gain == self.gain_p10:
            yield Headline(f"{work.size_in_words} would bring {gained} into the core at {work.minimums}.")
            yield Sentence(f"Coverage goes {coverage}.")
        else:
            expected = f"{self.expected_gain:,.0f} {' and '.join(work.nouns[side] for side in sides)}"
            yield Headline(
                f"{work.size_in_words} should bring about {expected} into the core at {work.minimums}."
            )
            is_spread = (self.gain_p10 or 0) < work.gain
            bad_case = f" One time in ten it is {self.gain_p10:,} or fewer." if is_spread else ""
            yield Sentence(
                f"That is at {self.response_in_words}.{bad_case} If "
                f"all these tasks are answered, and no others, it is {gained}, and coverage goes {coverage}."
            )

    def caution(self, work: Workload) -> Iterator[Caution]:
        """What a few missing answers would do to a plan that counts on every one."""
        if work.size and self.response is None:
            likely = self.scenarios[-1]
            is_brittle = (expected := round(likely.expected_gain)) < work.gain
            loss = f": if {likely.assumed_response:.0%} do, it gains {expected:,} in place of {work.gain:,}"
            more = count(tasks_to_finish(work.size, likely.assumed_response), "more tasks")
            loss += f", until about {more} finish it (`curator plan next`)"
            yield Caution(
                f"How many will answer? This plan counts on all of them{loss if is_brittle else ''}."
            )

    def details(self, work: Workload) -> Iterator[Block]:
        yield from work.load_blocks()
        if self.recruits:
            yield Sentence(f"Of them {self.recruits:,} must still be found; their ids begin with `recruit-`.")
        if other := self.unconstrained:
            yield Sentence(
                f"With no regard for fairness, {_priced(other.tasks, other.cost)} would gain {other.gain:,}, "
                f"against {work.gain:,} here."
            )
        if self.outstanding:
            yield Sentence(
                f"It counts on {count(self.outstanding, 'tasks')} sent earlier, for an expected gain of "
                f"{self.expected_gain:,.0f} in all. If no more answers will come, "
                "run `curator expire` and plan again."
            )
        if (once := self.over_asking) and (again := self.asking_again):
            unit = " answers" if work.cost is None else ""
            yield Sentence(
                f"Over-asking takes one round and pays for about {amount(once.expected_cost)}{unit}. "
                f"Asking again until every need is met pays for {amount(again.expected_cost)}{unit}, "
                f"in about {count(again.tasks, 'tasks')} over {count(again.rounds, 'rounds')}."
            )
        yield from work.remarks()
        yield self.group_table
        if work.size and not self.is_early:
            columns = [
                Column("assumed response", "assumed_response", "{:.0%}".format),
                Column("mean gain", "expected_gain", "{:,.1f}".format),
                Column("one time in ten", "gain_p10"),
            ]
            yield Table("If fewer answer", columns, [vars(scenario) for scenario in self.scenarios])

    @property
    def group_table(self) -> Table:
        def share(heading: str, key: str) -> Column:
            return Column(heading, lambda row: row[key] / max(1, row["total"]), percent)

        columns = [
            Column("group", "group"),
            Column("size", "total"),
            share("coverage now", "in_core_before"),
            share("after", "in_core_after"),
            Column("observations", "observations"),
            Column("tasks", "tasks"),
        ]
        if self.unconstrained:
            columns += [
                share("with no rule: after", "unconstrained_in_core"),
                Column("tasks", "unconstrained_tasks"),
            ]
        rows = [{"group": name, **vars(own)} for name, own in self.groups.items()]
        return Table("Groups", columns, rows, private=True)

    @property
    def response_in_words(self) -> str:
        assert self.response is not None
        source = "forecast from the tasks asked so far" if self.response.source == "seen" else "assumed"
        dropout = (
            f", with {self.response.dropout:.0%} of people dropping out" if self.response.dropout else ""
        )
        rate = percent(self.response.rate) if 0.99 < self.response.rate < 1 else f"{self.response.rate:.0%}"
        return f"{rate} response ({source}){dropout}"


def exclusions(excluded: dict[Side, int], nouns: dict[Side, str]) -> Iterator[Sentence]:
    if counts := dict.fromkeys(count(excluded[side], nouns[side]) for side in SIDES if excluded[side]):
        yield Sentence(f"Excluded: {' and '.join(counts)}.")


def _priced(tasks: int, cost: float | None) -> str:
    return count(tasks, "tasks") + ("" if cost is None else f" costing {amount(cost)}")


def workload_of(context: "PlanContext", plan: Checked, minimums: Minimums | None = None) -> Workload:
    loads, minimums = np.bincount(plan.tasks.users), minimums or context.request.minimums or Minimums(1, 1)
    return Workload(
        objective=context.request.objective,
        rank=minimums.per_user if minimums.per_user == minimums.per_item else None,
        min_per_user=minimums.per_user,
        min_per_item=minimums.per_item,
        size=len(plan.tasks),
        gain=int(plan.gained.sum()) if plan.problem.traits.aims_at_core else 0,
        cost=_cost(context, plan, plan.tasks),
        people=int(np.count_nonzero(loads)),
        heaviest_load=int(loads.max(initial=0)),
        excluded=dict(context.snapshot.excluded),
        nouns=dict(context.snapshot.nouns),
        notes=context.notes,
    )


def effect_of(context: "PlanContext", plan: Checked) -> Effect:
    problem, graph, free = plan.problem, plan.problem.graph, plan.solution.unconstrained
    leisure = min(1, (context.request.options["time_limit"] or math.inf) / 30)
    trial = Trial(problem, plan.tasks, plan.hoped_core, leisure)
    effect = Effect(
        gained_users=int(plan.gained[graph.nodes("users")].sum()),
        gained_items=int(plan.gained[graph.nodes("items")].sum()),
        recruits=problem.recruits,
        outstanding=len(problem.outstanding),
        coverage_before=float(problem.core[problem.known].mean()),
        coverage_after=float(plan.core[problem.known].mean()),
        connectivity=int((context.degrees(problem.recruits) + plan.tasks.degrees(graph)).min()),
        scenarios=tuple(
            Scenario(rate, *_outlook(context, trial, Response.uniform(graph, rate), SCENARIO_DRAWS))
            for rate in ASSUMED_RATES
        ),
        groups=_groups(context, plan),
        domain=graph.num_nodes,
        weighted_gain=None if problem.weights is None else round(float(problem.worth[plan.gained].sum()), 6),
        unconstrained=None
        if free is None
        else Unconstrained(len(free), int(context.problem.gained(free).sum()), _cost(context, plan, free)),
    )
    if problem.response is None and not len(problem.outstanding):
        return effect
    response, tasks = problem.answering, plan.tasks
    rate = float(response.rates(tasks).mean()) if len(tasks) else response.overall
    answering = Answering(round(rate, 4), response.dropout, "seen" if response.doubt else "assumed")
    mean, bad_case, draws = _outlook(context, trial, response, DRAWS)
    effect = replace(effect, response=answering, expected_gain=mean, gain_p10=bad_case, draws=draws)
    if problem.later_budget or not problem.has_spares:
        return replace(effect, is_early=True)
    if len(tasks) and problem.traits.counts_degrees and not response.is_certain:
        once, again = _ways_to_ask(context, plan, response)
        return replace(effect, over_asking=once, asking_again=again)
    return effect


def shown_bound(context: "PlanContext", bound: Bound) -> float:
    if not (problem := context.problem).maximises:
        return context.prices.money(bound.cost)
    worth = round(min(bound.worth, float(problem.worth[~problem.core].sum())), 6)
    return worth if worth % 1 else int(worth)


def _cost(context: "PlanContext", plan: Checked, tasks: Pairs) -> float | None:
    return context.prices.money(plan.problem.rules.cost(tasks)) if context.request.has_prices else None


def _outlook(context: "PlanContext", trial: Trial, response: Response, draws: int) -> tuple[float, int, int]:
    """The mean gain, its 10th percentile, and the number of draws behind them."""
    gains = trial.run(response, draws, context.request.options["seed"], REPORT).gains
    return round(float(gains.mean()), 2), int(np.quantile(gains, 0.1, method="lower")), len(gains)


def _ways_to_ask(context: "PlanContext", plan: Checked, response: Response) -> tuple[WayToAsk, WayToAsk]:
    """Over-asking pays for answers that prove unneeded. Asking again pays for none, and takes rounds."""
    problem, tasks, money, rng = plan.problem, plan.tasks, context.prices.money, np.random.default_rng(0)
    market = Market(problem.graph, problem.rules)
    exact = assign(market, plan.hoped_core, plan.lacks, rng, Effort(0, is_rough=True), problem.quota).tasks
    chances = response.rates(tasks) * (1 - response.dropout)
    rate = float(np.clip(chances.mean(), 1e-3, 1 - 1e-9))
    paid = round(float(chances @ problem.rules.costs(tasks)))
    rounds = max(1, math.ceil(math.log(0.1 / max(1, len(exact))) / math.log(1 - rate)))
    again = WayToAsk(round(len(exact) / rate), money(problem.rules.cost(exact)), rounds)
    return WayToAsk(len(tasks), money(paid), 1), again


def _groups(context: "PlanContext", plan: Checked) -> dict[str, GroupEffect]:
    if context.groups is None:
        return {}
    side, known, graph = context.groups.side, context.problem, plan.problem.graph

    def load(tasks: Pairs) -> Ints:
        return np.bincount(tasks.users if side == "users" else tasks.items, minlength=graph.num_nodes)

    columns = {
        "in_core_before": plan.problem.core[graph.nodes(side)],
        "in_core_after": plan.core[graph.nodes(side)],
        "observations": context.degrees(plan.problem.recruits)[graph.nodes(side)],
        "tasks": load(plan.tasks),
    }
    if (free := plan.solution.unconstrained) is not None:
        columns["unconstrained_in_core"] = known.core_with(free)[known.graph.nodes(side)]
        columns["unconstrained_tasks"] = load(free)
    return {
        name: GroupEffect(len(rows), **{key: int(values[rows].sum()) for key, values in columns.items()})
        for name, rows in context.groups.members.items()
    }
