"""A planning problem and what a search gives back for it: frozen arrays, with no ids and no store."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from curator.compute.graph.cores import core_mask, neighbours_within
from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph
from curator.compute.pairing.rules import Pairs, Quota, Rules, no_nodes
from curator.planning.options import OBJECTIVES, Listing

MAX_TASKS = 50_000_000


@dataclass(frozen=True, eq=False)
class Floor:
    """At least `least` of these nodes must end in the core. `limit` names any option that asks for it."""

    nodes: Ints
    least: int
    limit: str
    name: str = ""


@dataclass(frozen=True, eq=False)
class Response:
    """A person drops out wholly with chance `dropout`; otherwise they answer at user rate × item rate.

    Rates that were measured may all be off together: `doubt` is their standard error, as a share of them.
    """

    user_rates: Floats
    item_rates: Floats
    dropout: float = 0.0
    doubt: float = 0.0

    @classmethod
    def uniform(cls, graph: SampleGraph, rate: float, dropout: float = 0.0) -> "Response":
        return cls(np.full(graph.num_users, rate), np.ones(graph.num_items), dropout)

    def rates(self, tasks: Pairs) -> Floats:
        return self.user_rates[tasks.users] * self.item_rates[tasks.items]

    @property
    def overall(self) -> float:
        return float(self.user_rates.mean() * self.item_rates.mean() * (1 - self.dropout))

    @property
    def is_certain(self) -> bool:
        return self.dropout == 0 and bool((self.user_rates == 1).all() and (self.item_rates == 1).all())


class Tastes(NamedTuple):
    """A pair is liked by the dot product of its user's row and its item's."""

    users: Floats
    items: Floats


@dataclass(frozen=True, eq=False)
class Problem:
    """Everything that decides which plans are allowed and which is best.

    `grow` with a budget maximises the weight new to the core, and without one meets its floors at least
    cost. `connect` brings every node to its threshold, or with a budget to the highest common degree.
    Budgets are in the units of the rules' costs.
    """

    graph: SampleGraph
    thresholds: Ints
    objective: str
    rules: Rules
    budget: int | None = None
    later_budget: int = 0
    campaign_left: int | None = None  # of the whole campaign's budget
    weights: Floats | None = None
    floors: tuple[Floor, ...] = ()
    worst_first: tuple[Floor, ...] = ()  # groups whose lowest coverage is raised before any other gain
    quota: Quota | None = None
    pinned: Pairs = field(default_factory=Pairs)
    barred: Ints = field(default_factory=no_nodes)  # items with no tasks, which `connect` may leave out
    favoured: Ints = field(default_factory=no_nodes)  # nodes that win ties
    prefer: Literal["affinity", "none"] | Tastes = "none"  # which pairs win ties
    response: Response | None = None
    assurance: float = 0.95  # the share of its full gain that `connect` should expect
    outstanding: Pairs = field(default_factory=Pairs)
    outstanding_chances: Floats = field(default_factory=lambda: np.zeros(0))
    has_spares: bool = True  # whether to ask more than is needed, where answers may not come
    max_people: int | None = None
    enlisted: Ints = field(default_factory=no_nodes)  # users who count among them, asked now or not
    max_recruits: int = 0
    recruits: int = 0  # the last user rows are people still to be found; they count in no gain
    details: Any = None  # the objective's own

    @property
    def traits(self) -> Listing:
        return OBJECTIVES[self.objective]

    @cached_property
    def core(self) -> Mask:
        return core_mask(self.graph, self.thresholds)

    @cached_property
    def known(self) -> Mask:
        """The nodes that are no recruits."""
        known = np.ones(self.graph.num_nodes, bool)
        known[self.graph.num_users - self.recruits : self.graph.num_users] = False
        return known

    @property
    def worth(self) -> Floats:
        return self.known * (1.0 if self.weights is None else self.weights)

    @cached_property
    def grain(self) -> float:
        """Every worth is a whole multiple of this."""
        return (int(np.gcd.reduce(np.rint(self.worth * 1e6).astype(np.int64))) or 10**6) / 1e6

    @property
    def maximises(self) -> bool:
        return self.traits.chooses_nodes and self.budget is not None

    @property
    def answering(self) -> Response:
        return self.response or Response.uniform(self.graph, 1.0)

    @property
    def is_uncertain(self) -> bool:
        """Whether an answer that the plan counts on may fail to come."""
        doubted = self.response is not None and not self.response.is_certain
        return doubted or bool((self.outstanding_chances < 1).any())

    def core_with(self, tasks: Pairs) -> Mask:
        """The core once these new, distinct pairs are observed. Only the nodes outside it are looked at."""
        if not len(tasks):
            return self.core
        graph, (outside, needs) = self.graph, self._outside
        first, second = tasks.ends(graph)
        with_core = self.core[first] | self.core[second]
        return core_mask(tasks[~with_core].added_to(outside), needs - tasks[with_core].degrees(graph))

    @cached_property
    def _outside(self) -> tuple[SampleGraph, Ints]:
        """The observations between nodes outside the core, and what each node needs beyond the core."""
        graph, core = self.graph, self.core
        needs = self.thresholds - neighbours_within(graph, core)
        return graph.keeping(graph.pairs_among(~core)), ~core * needs

    def gained(self, tasks: Pairs) -> Mask:
        """The known nodes that the tasks, all answered, bring into the core."""
        return self.core_with(tasks) & ~self.core & self.known

    def answers_to_hold(self, members: Mask) -> int:
        """What these nodes lack, to be in the core by leaning on it and on each other alone."""
        members = members | self.core
        return self.graph.tasks_for(
            members * (self.thresholds - neighbours_within(self.graph, members)).clip(0)
        )

    def people_with(self, tasks: Pairs) -> Ints:
        return np.union1d(self.enlisted, tasks.users)

    def fewest_tasks(self, thresholds: Ints) -> int:
        """No fewer bring every node that is not barred to these thresholds: a task serves at most two."""
        graph = self.graph
        needs = (thresholds - graph.degrees - self.outstanding.degrees(graph)).clip(0)
        needs[self.barred] = 0
        return graph.tasks_for(needs)


@dataclass(frozen=True, eq=False)
class Solution:
    """Tasks name recruits by the rows of `with_recruits`. `figures` go into the plan's JSON."""

    tasks: Pairs = field(default_factory=Pairs)
    recruits: int = 0
    figures: dict[str, Any] = field(default_factory=dict)
    details: Any = None  # the objective's own
    unconstrained: Pairs | None = None  # to set beside it: the plan with no regard for fairness
    cut_by: str | None = None  # "stop", "time" or "death" of the solver's process


@dataclass(frozen=True)
class Value:
    """How good a plan is, the weightiest part first. A part that the objective does not pursue is None."""

    level: float | None = None  # a connectivity, the worst-off group's coverage, or directions removed
    worth: float | None = None  # new to the core
    recruits: int | None = None
    cost: int | None = None


@dataclass(frozen=True)
class Bound:
    """What no plan can beat. A part holds among plans that match the solution in the parts before it.

    `Bound()` proves nothing.
    """

    level: float = math.inf
    worth: float = math.inf
    recruits: int = 0
    cost: float = 0

    def gaps(self, value: Value) -> list[float]:
        """How far the value falls short in each part that it has."""
        gaps = [] if value.level is None else [self.level - value.level]
        if value.worth is not None:
            # Weights have six decimals, so a smaller gap comes from adding floats.
            noise = 4e-7 + 1e-14 * value.worth
            gaps.append(0 if abs(self.worth - value.worth) < noise else self.worth - value.worth)
        gaps += [] if value.recruits is None else [value.recruits - self.recruits]
        return gaps + ([] if value.cost is None else [value.cost - self.cost])


class Solved(NamedTuple):
    solution: Solution
    bound: Bound = Bound()


class Blocked(Exception):
    """No plan was found. `nodes` could not be served, and `proven` says that no plan exists."""

    def __init__(self, nodes: Ints, proven: bool) -> None:
        super().__init__(nodes, proven)
        self.nodes, self.proven = nodes, proven
