"""Why there is no plan, and the smallest change to each limit that would give one."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.sample import Ints
from curator.compute.pairing.rules import NO_CAP
from curator.errors import NoPlanError
from curator.planning.check import Checked
from curator.planning.effort import Effort, clock
from curator.planning.objectives import solve
from curator.planning.problem import Blocked, Problem, Solution
from curator.planning.reductions import certain, small_groups
from curator.text import amount, count, quoted, some

if TYPE_CHECKING:  # The solver's process loads this, and never the store.
    from curator.planning.context import PlanContext

MAX_RECRUITS = 100_000
TRIAL_ROUNDS, MOST_SECONDS = 3, 20.0
GROUPS_IN_FULL = 3
_NAMES = {"include-unmoderated": "the rule against asking about rejected or unmoderated items"}
_LIFTED = {
    "budget": "raise --budget",
    "match": "drop --match",
    "forbid": "allow the pairs that are forbidden, struck or were asked before",
    "include-unmoderated": "give --include-unmoderated, and accept any rejected items",
    "must-have": "drop the must-haves",
}


@dataclass(frozen=True)
class Remedy:
    """A plan exists with `limit` at `value`, or with no value when it is lifted."""

    limit: str
    value: float | None = None


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """Each remedy works alone. Where none does, lifting all of `together` works."""

    nodes: Ints
    proven: bool
    remedies: tuple[Remedy, ...] = ()
    together: tuple[str, ...] = ()

    def also(self, remedy: Remedy) -> "Diagnosis":
        return replace(self, remedies=(*self.remedies, remedy))


@dataclass(frozen=True, eq=False)
class _Dial:
    """A limit that loosens as a step goes from 1 to `steps`. `value` is the option's value at a step."""

    limit: str
    steps: int
    turn: Callable[[Problem, int], Problem]
    value: Callable[[int], float | None] = lambda _: None


def diagnose(problem: Problem, blocked: Blocked, effort: Effort) -> Iterator[Diagnosis]:
    """The diagnosis again after each remedy, for as long as the time lasts."""
    cutoff = min(effort.cutoff, clock() + MOST_SECONDS)
    effort = replace(effort.part(1), deadline=cutoff, cutoff=cutoff, is_firm=True, is_rough=True)
    problem = replace(certain(problem), worst_first=(), weights=None)
    found = Diagnosis(blocked.nodes, blocked.proven)
    yield found
    if problem.budget is not None and (cheapest := _attempt(_unbudgeted(problem), effort)):
        cost = None if cheapest.recruits else problem.rules.cost(cheapest.tasks)
        yield (found := found.also(Remedy("budget", cost)))
    takes_people = problem.graph.kind == "bipartite" and not found.remedies
    dials = list(_limit_dials(problem))
    for remedy in _each_alone(problem, dials, effort):
        yield (found := found.also(remedy))
    if not found.remedies:
        yield (found := replace(found, together=_needed_together(problem, dials, effort)))
    for remedy in _each_alone(problem, list(_goal_dials(problem)), effort):
        yield (found := found.also(remedy))
    most = min(MAX_RECRUITS, int(problem.thresholds.sum()))
    if takes_people and (more := _attempt(replace(problem, max_recruits=most), effort)) and more.recruits:
        yield found.also(Remedy("recruits", more.recruits))


def _attempt(problem: Problem, effort: Effort) -> Solution | None:
    try:
        return None if effort.is_spent else solve(problem, effort.part(0.2, TRIAL_ROUNDS)).solution
    except Blocked:
        return None


def _unbudgeted(problem: Problem) -> Problem:
    """Under `connect` a budget binds only the quota, since the level can fall to nothing."""
    thresholds = np.zeros_like(problem.thresholds) if problem.traits.takes_everyone else problem.thresholds
    return replace(problem, budget=None, thresholds=thresholds)


def _each_alone(problem: Problem, dials: list[_Dial], effort: Effort) -> Iterator[Remedy]:
    for dial in dials:
        low, high = 1, dial.steps
        if high and _attempt(dial.turn(problem, high), effort):
            while low < high and not effort.is_spent:
                step = min((low + high) // 2, 4 * low)
                low, high = (low, step) if _attempt(dial.turn(problem, step), effort) else (step + 1, high)
            yield Remedy(dial.limit, dial.value(high))


def _needed_together(problem: Problem, dials: list[_Dial], effort: Effort) -> tuple[str, ...]:
    def works(lifted: list[_Dial]) -> bool:
        loose = problem
        for dial in lifted:
            loose = dial.turn(loose, dial.steps)
        return _attempt(loose, effort) is not None

    needed = list(dials)
    if problem.budget is not None:
        needed.append(_Dial("budget", 1, lambda loose, _: _unbudgeted(loose)))
    if len(needed) < 2 or not works(needed):
        return ()
    for dial in list(needed):
        fewer = [other for other in needed if other is not dial]
        needed = fewer if works(fewer) else needed
    return tuple(dial.limit for dial in needed)


def _ruled(problem: Problem, **changes: object) -> Problem:
    return replace(problem, rules=replace(problem.rules, **changes))  # type: ignore[arg-type]


def _cap_dial(problem: Problem, limit: str, name: str, partners: int) -> Iterator[_Dial]:
    caps = getattr(problem.rules, name)
    free = ~np.isin(np.arange(len(caps)), problem.barred - problem.graph.item_offset) | (name == "user_caps")
    if (lowest := int(caps[free].min(initial=NO_CAP))) < partners:
        yield _Dial(
            limit,
            partners - lowest,
            lambda loose, step: _ruled(loose, **{name: free * caps.clip(lowest + step)}),
            lambda step: lowest + step,
        )


def _limit_dials(problem: Problem) -> Iterator[_Dial]:
    graph, rules = problem.graph, problem.rules
    yield from _cap_dial(problem, "max-per-user", "user_caps", graph.num_items)
    yield from _cap_dial(problem, "max-per-item", "item_caps", graph.num_users)
    if (people := problem.max_people) is not None and people < graph.num_users:
        yield _Dial(
            "max-people",
            graph.num_users - people,
            lambda loose, step: replace(loose, max_people=people + step),
            lambda step: people + step,
        )
    if len(absent := np.flatnonzero(~rules.available)):
        # First those who need tasks themselves, then those with most left to answer.
        absent = absent[np.argsort(graph.degrees[absent], kind="stable")]
        rows = np.arange(graph.num_users)
        yield _Dial(
            "available",
            len(absent),
            lambda loose, step: _ruled(loose, available=rules.available | np.isin(rows, absent[:step])),
            float,
        )
    if len(barred := problem.barred - graph.item_offset):
        lifted = np.isin(np.arange(graph.num_items), barred) * rules.item_caps.max()
        yield _Dial(
            "include-unmoderated",
            1,
            lambda loose, _: _ruled(loose, item_caps=np.maximum(lifted, loose.rules.item_caps)),
        )
    if not rules.eligible.all():
        yield _Dial("match", 1, lambda loose, _: _ruled(loose, eligible=np.ones_like(rules.eligible)))
    if len(rules.forbidden) > len(problem.outstanding):
        yield _Dial("forbid", 1, lambda loose, _: _ruled(loose, forbidden=problem.outstanding))


def _goal_dials(problem: Problem) -> Iterator[_Dial]:
    if quota := problem.quota:
        yield _Dial(
            "min-per-group",
            quota.least,
            lambda loose, step: replace(loose, quota=replace(quota, least=quota.least - step)),
            lambda step: quota.least - step,
        )
    for limit in dict.fromkeys(floor.limit for floor in problem.floors if floor.limit):
        yield _floor_dial(problem, limit)
    if problem.traits.takes_everyone and problem.budget is None:
        top = int(problem.thresholds.max())
        yield _Dial(
            "rank",
            top - 1,
            lambda loose, step: replace(loose, thresholds=problem.thresholds.clip(max=top - step)),
            lambda step: top - step,
        )


def _floor_dial(problem: Problem, limit: str) -> _Dial:
    """Shares fall by hundredths. A must-have list is kept or dropped."""
    own = [floor for floor in problem.floors if floor.limit == limit]
    others = [floor for floor in problem.floors if floor.limit != limit]
    if limit == "must-have":
        return _Dial(limit, 1, lambda loose, _: replace(loose, floors=tuple(others)))
    top = min(-(-100 * floor.least // len(floor.nodes)) for floor in own)

    def turn(loose: Problem, step: int) -> Problem:
        lower = (replace(floor, least=-(-(top - step) * len(floor.nodes) // 100)) for floor in own)
        return replace(loose, floors=(*others, *lower))

    return _Dial(limit, top, turn, lambda step: (top - step) / 100)


def refusal(context: "PlanContext", diagnosis: Diagnosis) -> NoPlanError:
    blocked = context.entities(diagnosis.nodes)
    limits = diagnosis.together or tuple(remedy.limit for remedy in diagnosis.remedies[:1])
    named = [] if limits == ("recruits",) else [_NAMES.get(limit, f"--{limit}") for limit in limits]
    within = f" within {' and '.join(named)}" if named else ""
    opening = (
        f"No plan exists{within}."
        if diagnosis.proven
        else f"No plan was found{within}, though none is ruled out."
    )
    ways = [_advice(context, remedy) for remedy in diagnosis.remedies]
    ways += [f"loosen {' and '.join(named)} together"] if diagnosis.together else []
    which = "This" if len(ways) == 1 else "Any one of these"
    hint = f"{which} would work: {'; '.join(ways)}." if ways else "Loosen the limits, or lower the rank."
    said = [opening, *_small_groups(context)]
    if blocked:
        said.append(f"Held back: {context.named(blocked)}.")
    return NoPlanError(
        " ".join(said),
        hint if diagnosis.proven else f"{hint} A longer --time-limit may find one.",
        limit=limits[0] if limits else "",
        blocked=blocked,
        proven=diagnosis.proven,
    )


def _small_groups(context: "PlanContext") -> Iterator[str]:
    small, people = list(small_groups(context.problem)), context.snapshot.nouns["users"]
    for name, size, lacking, most in small[:GROUPS_IN_FULL]:
        yield (
            f"The group {quoted(name)} is too small: it lacks {count(lacking, 'answers')}, "
            f"and the {count(size, people)} who can be asked can give {most:,}."
        )
    if others := [name for name, *_ in small[GROUPS_IN_FULL:]]:
        yield f"Also too small: {some(others, 20)}."


def refuse_overspending(context: "PlanContext", plan: Checked) -> None:
    cost, left = plan.problem.rules.cost(plan.tasks), plan.problem.campaign_left
    if left is not None and cost > left:
        spare = amount(context.prices.money(left))
        raise NoPlanError(
            f"The plan takes {amount(context.prices.money(cost))}, and the campaign has {spare} left.",
            f"Raise --total-budget, or give --budget {spare.replace(',', '')} for the best that it buys.",
            limit="total-budget",
            proven=plan.bound.cost > left and not plan.posed.max_recruits,
        )


def _advice(context: "PlanContext", remedy: Remedy) -> str:
    limit, value, people = remedy.limit, remedy.value, context.snapshot.nouns["users"]
    if value is None:
        return _LIFTED[limit]
    if limit == "available":
        return f"make {value:,.0f} more of the {people} available"
    if limit == "max-per-user" and context.request.options["total_per_user"] is not None:
        return f"leave each of the {people} room for {value:,.0f} more (--max-per-user, --total-per-user)"
    if limit == "recruits":
        return f"find {count(value, 'new ' + people)} (--recruits {value:.0f})"
    if limit == "rank" and context.request.options["rank"] is None:
        return f"ask for no minimum above {value:.0f}"
    return f"--{limit} {amount(context.prices.money(value) if limit == 'budget' else value).replace(',', '')}"
