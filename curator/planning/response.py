"""Missing answers: how many tasks to ask so that enough are answered, and what a plan then gains."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from curator.compute.graph.cores import neighbours_within
from curator.compute.graph.sample import Floats, Ints, Mask, SampleGraph
from curator.compute.pairing.market import Market
from curator.planning.problem import Pairs, Problem, Response
from curator.planning.response_kernels import Stakes, list_links, play

MIN_ASKED, HOPELESS = 20, 0.05
FITTING_STEPS, CLEARLY = 200, 2.5  # the second is a difference of log-likelihoods
SILENT = 0.4  # of the usual rate
SPARES_BY_ROUND, FEW_TASKS = 5, 60
RATE_STEPS = 50
TIERS = 4
NEGLIGIBLE = 2e-4
WORK_PER_DRAW = 50_000  # a plan with more links than this gets fewer draws
MIN_DRAWS, MIN_DRAWS_IF_HUGE, HUGE = 10, 2, 10_000_000
NEVER_FALLS = 2**31 - 1
_NORMAL_SLICES = np.array(
    [-1.755, -1.045, -0.677, -0.386, -0.126, 0.126, 0.386, 0.677, 1.045, 1.755]
)  # tenths' means
SEARCH, REPORT = range(2)  # streams of draws: what is reported was never seen by the search


def forecast(graph: SampleGraph, asked: Pairs, answered: Mask, dropout: float = 0) -> Response | None:
    """The response to expect, from every task asked. None if too few were, or if all were answered."""
    if len(asked) < MIN_ASKED or answered.all():
        return None
    rate = max(HOPELESS, float(answered.mean()))
    users = _own_rates(asked.users, answered, graph.num_users, rate)
    # What the people's rates already explain is not held against an item too.
    fair_share = answered + rate - users[asked.users]
    items = _own_rates(asked.items, fair_share, graph.num_items, rate).clip(HOPELESS, 1)
    users = users * items.max() / rate / (1 - dropout)  # The rate seen already holds those who dropped out.
    doubt = math.sqrt((1 - rate) / (rate * len(asked)))
    return Response(users.clip(max=1), items / items.max(), dropout, doubt)


def _own_rates(rows: Ints, answered: Floats | Mask, count: int, overall: float) -> Floats:
    """Each one's record, drawn toward the overall rate as far as chance explains the differences."""
    asked, answers = np.bincount(rows, minlength=count), np.bincount(rows, answered, count)
    spread = ((answers - overall * asked) ** 2).sum() / max(1e-9, overall * (1 - overall)) - asked.sum()
    spread -= 2 * np.sqrt(2 * (asked**2).sum())  # two standard errors, so that luck brands nobody
    likeness = np.clip(spread / max(1, (asked * (asked - 1)).sum()), 1e-6, 1 / 3)
    prior = 1 / likeness - 1
    return (answers + prior * overall) / (asked + prior)


def absences(asked: Pairs, answered: Mask, num_users: int) -> tuple[float, Floats] | None:
    """The rate of those who answer at all, and each person's chance of never doing so.

    None unless people who never answer explain the silence clearly better than luck does.
    """
    tasks, answers = (
        np.bincount(asked.users, minlength=num_users),
        np.bincount(asked.users, answered, num_users),
    )
    if not 0 < (total := answers.sum()) < len(asked):
        return None
    share, overall = 0.2, total / len(asked)
    rate = overall
    for _ in range(FITTING_STEPS):
        silence = (1 - share) * (1 - rate) ** tasks
        absent = (answers == 0) * share / (share + silence)
        share, rate = absent[tasks > 0].mean(), min(0.999, total / ((1 - absent) @ tasks))
        if share == 0:
            return None

    def likelihood(share: float, rate: float) -> float:
        present = np.log1p(-share) + answers * np.log(rate) + (tasks - answers) * np.log1p(-rate)
        return float(np.where(answers > 0, present, np.logaddexp(present, np.log(share))).sum())

    return (float(rate), absent) if likelihood(share, rate) - likelihood(1e-12, overall) > CLEARLY else None


def silent_people(response: Response | None) -> Mask | bool:
    """Those whose record says that asking them again is of little use."""
    return (
        response is not None
        and response.doubt > 0
        and response.user_rates < SILENT * response.user_rates.mean()
    )


def asks_for_one(rate: float, risk: float = 0.01) -> float:
    """The tasks that bring an answer, but for that risk."""
    return max(1.0, math.log(risk) / math.log(1 - min(rate, 0.99)))


def _with_spares(needs: float, rate: float) -> float:
    """The tasks that meet all these needs at once, at both their ends, 19 times in 20."""
    return needs * asks_for_one(rate, 0.05 / max(1, 2 * needs))


def is_time_for_spares(needs: float, rate: float, round: int) -> bool:
    """Spares are wasted on needs that another round would mend, so they wait until the needs are few."""
    return round >= SPARES_BY_ROUND or _with_spares(needs, rate) <= FEW_TASKS


def tasks_to_finish(tasks: int, rate: float, round: int = 1) -> int:
    """About how many more `plan next` will ask for, after a round that has no spares."""
    needs, more = tasks * (1 - rate), 0.0
    while not is_time_for_spares(needs, rate, round := round + 1):
        needs, more = needs * (1 - rate), more + needs
    return max(1, int(float(f"{more + _with_spares(needs, rate):.2g}")))


class Margins:
    """A node's rate is its own times that of the partners it is likely to get."""

    def __init__(self, problem: Problem, response: Response) -> None:
        self.problem, self.response, graph = problem, response, problem.graph
        users, items = response.user_rates, response.item_rates
        self.askable = users[problem.rules.user_capacity > 0] if problem.rules.user_capacity.any() else users
        as_user = users * _upper_mean(items)
        as_item = items * _upper_mean(self.askable) * (1 - response.dropout)
        rates = (as_user + as_item) / 2 if graph.is_undirected else np.r_[as_user, as_item]
        self.rates = np.clip(
            np.floor(rates * RATE_STEPS + 1e-9) / RATE_STEPS, rates.clip(0.002, 1 / RATE_STEPS), 1
        )
        self.rates = self.rates.round(3)

    @cached_property
    def market(self) -> Market:
        """Of equally priced partners, those who answer best come first."""
        rules, response = self.problem.rules, self.response
        user_tiers = _tiers(response.user_rates, self.askable)
        item_tiers = _tiers(response.item_rates, response.item_rates)
        scale = 1 + 8 * int(user_tiers.max() + item_tiers.max())
        user_costs, item_costs = scale * rules.user_costs + user_tiers, scale * rules.item_costs + item_tiers
        return Market(self.problem.graph, replace(rules, user_costs=user_costs, item_costs=item_costs))

    def asks(self, nodes: Ints, lacks: Ints, room: Ints | int, confidence: float) -> Ints:
        """The fewest asks that meet each lack with this chance; where room runs out, as many as there is."""
        keys, place = np.unique(
            np.rint(self.rates[nodes] * 1000).astype(np.int64) << 32 | lacks, return_inverse=True
        )
        rates, needed = (keys >> 32) / 1000, keys & 0xFFFFFFFF
        low, high = needed, np.ceil(2 * (needed + 12) / rates).astype(np.int64)
        while (low < high).any():
            middle = (low + high) // 2
            enough = _at_least(needed, middle, rates) >= confidence
            low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
        return np.maximum(lacks, np.minimum(low[place], room))

    def topped_up(self, nodes: Ints, lacks: Ints, asks: Ints, room: Ints, spare: int) -> Ints:
        """Give spare asks to the nodes whose chance they raise most."""
        asks, rates = asks.copy(), self.rates[nodes]
        while spare > 0:
            raised = (_at_least(lacks, asks + 1, rates) - _at_least(lacks, asks, rates)) * (asks < room)
            takers = np.argsort(-raised, kind="stable")[: min(spare, 1 + len(nodes) // 8)]
            takers = takers[raised[takers] > NEGLIGIBLE]
            if not len(takers):
                break
            asks[takers] += 1
            spare -= len(takers)
        return asks


def _at_least(answers: Ints, asks: Ints, rates: Floats) -> Floats:
    from scipy.special import bdtrc  # slow to load

    return np.where(answers > 0, bdtrc(np.minimum(answers - 1, asks), asks, rates), 1.0)


def _upper_mean(rates: Floats) -> float:
    return float(rates[rates >= np.median(rates)].mean())


def _tiers(rates: Floats, among: Floats) -> Ints:
    """0 for the better half, so that no one person gets all the work, and then by fifths below it."""
    return (
        np.ceil(5 * (1 - rates / np.maximum(np.median(among), 1e-9)) - 0.25).clip(0, TIERS).astype(np.int64)
    )


@dataclass(frozen=True, eq=False)
class Draws:
    gains: Floats
    worths: Floats
    chances: Floats  # of each node's being in the core afterwards


class Trial:
    """Outstanding tasks take part, each at its own chance."""

    def __init__(
        self, problem: Problem, tasks: Pairs, core_after: Mask | None = None, leisure: float = 1
    ) -> None:
        """`core_after` is the core with every task answered, the outstanding ones too, if it is at hand."""
        self.problem, self.tasks, self.leisure = problem, tasks, leisure
        asked = tasks + problem.outstanding if len(problem.outstanding) else tasks
        self.after = problem.core_with(asked) if core_after is None else core_after
        self.nodes = np.flatnonzero(self.after & ~problem.core)
        self.order = _counted_by_person(problem.graph, asked, self.after)
        self.stakes = _stakes(problem, asked[self.order], self.nodes)

    def run(self, response: Response, draws: int, seed: int, stream: int) -> Draws:
        stakes, problem = self.stakes, self.problem
        work = len(stakes.neighbours) + len(stakes.spare)
        fewest = MIN_DRAWS if work < HUGE * self.leisure else MIN_DRAWS_IF_HUGE
        draws = min(draws, max(fewest, int(WORK_PER_DRAW * self.leisure * draws / work)))
        late = problem.outstanding_chances / (1 - response.dropout)
        rates = np.concatenate([response.rates(self.tasks), late], dtype=np.float32)[self.order]
        seed = int(np.random.SeedSequence([seed, stream]).generate_state(1)[0])
        scales = 1 + response.doubt * _NORMAL_SLICES if response.doubt and draws > MIN_DRAWS else np.ones(1)
        batches = [
            play(stakes, rates * np.float32(scale), float(response.dropout), len(share), seed + number)
            for number, (scale, share) in enumerate(
                zip(scales, np.array_split(np.arange(draws), len(scales)), strict=True)
            )
        ]
        lost, lost_worth = (np.concatenate([batch[part] for batch in batches]) for part in range(2))
        falls = sum(batch[2] for batch in batches)
        chances = self.after.astype(float)
        chances[self.nodes] -= falls / draws
        return Draws(
            problem.known[self.nodes].sum() - lost, problem.worth[self.nodes].sum() - lost_worth, chances
        )


def share_met(problem: Problem, chances: Floats, reachable: Mask) -> float:
    """Of what the worst floor lacks, the share that is expected."""
    shares = []
    for floor in problem.floors:
        held = problem.core[floor.nodes].sum()
        wanted = min(floor.least - held, problem.assurance * (reachable[floor.nodes].sum() - held))
        shares += [(chances[floor.nodes].sum() - held) / wanted] if wanted > 0 else []
    return float(min(shares, default=1))


def _counted_by_person(graph: SampleGraph, asked: Pairs, members: Mask) -> Ints | slice:
    """The tasks between members, with each person's together."""
    counted = members[asked.users] & members[graph.nodes("items")][asked.items]
    if counted.all() and (asked.users[1:] >= asked.users[:-1]).all():
        return slice(None)
    return np.flatnonzero(counted)[np.argsort(asked.users[counted], kind="stable")]


def _stakes(problem: Problem, asked: Pairs, nodes: Ints) -> Stakes:
    graph, core = problem.graph, len(nodes)
    place = np.full(graph.num_nodes, core, np.int32)
    place[nodes] = np.arange(core)
    user_place, item_place = place[graph.nodes("users")], place[graph.nodes("items")]
    one, two = user_place[graph.users], item_place[graph.items]
    inner = (one != core) & (two != core)
    observed, ends = (one[inner], two[inner]), (user_place[asked.users], item_place[asked.items])
    links = np.sum([np.bincount(end, minlength=core + 1) for end in (*observed, *ends)], axis=0)[:core]
    base = (neighbours_within(graph, problem.core) - problem.thresholds)[nodes]
    spare = np.r_[base + links, NEVER_FALLS].astype(np.int32)
    worth = np.where(problem.known, problem.worth, -1.0)[nodes]
    return Stakes(base, spare, *list_links(observed, ends, links), *ends, asked.users, worth)
