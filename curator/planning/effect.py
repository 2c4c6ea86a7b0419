"""What a list of tasks asks of people and does to the core: the figures, and how they are said."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Side
from curator.output.blocks import Block, Caution, Column, Headline, Sentence, Table
from curator.output.result import IF_PRESENT, json_key
from curator.planning.response import tasks_to_finish
from curator.text import amount, count, percent, singular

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
    # It leaves what is missed to later rounds.
    is_early: bool | None = field(default=None, metadata=IF_PRESENT)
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
            nouns = [work.nouns[side] for side in sides]
            expected = f"{self.expected_gain:,.0f} "
            expected += " or ".join(map(singular, nouns)) if expected == "1 " else " and ".join(nouns)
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
