"""What the objectives that work toward a core have in common."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Ints, Mask, Side, distinct, distinct_sides
from curator.errors import InputError, NoPlanError
from curator.options import flag
from curator.output.blocks import Block, Headline, Sentence
from curator.output.result import as_json
from curator.planning import exact
from curator.planning.check import Checked, Fault, broken_rules
from curator.planning.effect import Effect
from curator.planning.objectives.base import Description, Objective
from curator.planning.outlook import effect_of, shown_bound
from curator.planning.problem import MAX_TASKS, Floor, Problem, Value
from curator.planning.reductions import certain
from curator.planning.response import SEARCH, Trial, is_time_for_spares, share_met, silent_people
from curator.text import amount, count, singular

if TYPE_CHECKING:
    import polars as pl

    from curator.planning.context import PlanContext
    from curator.planning.plan import Plan
    from curator.planning.request import Request

Clauses = tuple[Ints, list[str]]  # for each task, the number of its text
ONE_ROUND = ("budget", "later_budget", "coverage", "pin")  # options that `plan next` does not carry on
MERIT_DRAWS = 2_000
CHOOSERS = ("weights", "must_have_users", "must_have_items", "group_floor", "worst_first")


@dataclass(frozen=True, kw_only=True)
class CoreEffect(Effect):
    bound_on: Literal["gain", "weighted_gain", "tasks", "cost"]


class CoreObjective(Objective):
    keeps_order = False
    usual_reason = ""  # for a task that meets no node's need

    def grows_only(self, request: "Request", *names: str) -> Iterator[tuple[str, str]]:
        for name in sorted(request.given().keys() & {"coverage", "later_budget", *names}):
            yield f"`plan {request.objective}` has no {flag(name)} here.", "Use it with `plan grow`."

    def recruits_or_few(self, request: "Request") -> Iterator[tuple[str, str]]:
        if request.options["max_people"] and request.options["recruits"]:
            yield "--max-people chooses among the known people, and --recruits adds to them.", "Give one."

    def needs_rank(self, request: "Request") -> None:
        if request.minimums is None:
            Minimums.of(None)

    def pose(self, context: "PlanContext") -> Problem:
        """A round that finishes a promise spares the people who have been silent, and chooses its spares."""
        problem, last = context.problem, context.last
        if last is None or problem.budget is not None or problem.response is None:
            return problem
        needs = problem.answers_to_hold(self.promise(problem))
        has_spares = is_time_for_spares(needs, problem.response.overall, context.round)
        is_useless = problem.core[problem.graph.nodes("users")] & silent_people(problem.response)
        available = problem.rules.available & ~(is_useless & (not exact.is_small(problem)))
        return replace(problem, rules=replace(problem.rules, available=available), has_spares=has_spares)

    def promise(self, problem: Problem) -> Mask:
        """The nodes that a plan with no budget must bring in."""
        return problem.known

    def next_options(self, last: "Plan", answers: int) -> dict[str, Any] | str:
        return {name: value for name, value in last.options.items() if name not in ONE_ROUND}

    def likely_tasks(self, problem: Problem) -> int:
        return problem.fewest_tasks(problem.thresholds)

    def refuse_the_hopeless(self, context: "PlanContext") -> None:
        problem, minimums = context.problem, context.request.minimums
        recruits = context.request.options["recruits"]
        graph = problem.graph
        people = graph.num_users + recruits - graph.is_undirected
        items = graph.num_items - graph.is_undirected
        if minimums and (minimums.per_user > items or minimums.per_item > people):
            side: Side = "items" if minimums.per_user > items else "users"
            can_recruit = side == "users" and graph.kind == "bipartite"
            more = f", or allow --recruits {minimums.per_item - graph.num_users}" if can_recruit else ""
            partners = count(len(context.snapshot.nums[side]), context.snapshot.nouns[side])
            raise NoPlanError(
                f"No plan can reach {minimums}: there are only {partners}.",
                f"Ask for at most {min(people, items):,}{more}.",
                limit="rank",
            )
        if faults := broken_rules(problem, problem.pinned):
            hint = "Unpin them, or loosen it; `curator plan check` names them."
            raise InputError(f"Pinned tasks break the limit `{faults[0].limit}`.", hint)
        if (tasks := self.likely_tasks(problem)) > MAX_TASKS:
            hint = "Lower the rank or the goal, or give a smaller --budget."
            raise InputError(
                f"That takes about {tasks:,} tasks, and a plan holds at most {MAX_TASKS:,}.", hint
            )

    def missed_goals(self, plan: Checked) -> Iterator[Fault]:
        problem, graph, core = plan.problem, plan.problem.graph, plan.hoped_core
        for floor in () if problem.later_budget else problem.floors:
            if (short := floor.least - int(core[floor.nodes].sum())) > 0:
                message = f"outside the core, where {short:,} more of {floor.name or 'them'} must be in it"
                yield Fault(floor.limit, message, nodes=floor.nodes[~core[floor.nodes]])
        if quota := problem.quota:
            for name, lacks in zip(
                quota.names, quota.lacks(graph, plan.tasks, problem.outstanding), strict=True
            ):
                if len(items := np.flatnonzero(lacks)):
                    message = f"with fewer than {quota.least} answers from {name}"
                    yield Fault("min-per-group", message, nodes=graph.item_offset + items)

    def merit(self, plan: Checked) -> tuple[float, ...]:
        problem = plan.problem
        if problem.later_budget:  # what such a round is worth shows only in the later ones
            return ()
        value = self.value(replace(plan, posed=certain(plan.posed))) or Value()
        chances = plan.hoped_core.astype(float)
        if problem.is_uncertain:
            chances = Trial(problem, plan.tasks).run(problem.answering, MERIT_DRAWS, 0, SEARCH).chances
        if problem.maximises:
            reached = float(problem.worth @ chances)
        else:
            everyone = Floor(np.flatnonzero(problem.known), int(problem.known.sum()), "rank")
            goal = replace(problem, floors=problem.floors or (everyone,))
            reached = min(1, share_met(goal, chances, problem.known)) if problem.is_uncertain else 1
        return value.level or 0, reached, -problem.recruits, -problem.rules.cost(plan.tasks)

    def describe(self, context: "PlanContext", plan: Checked) -> Description:
        graph, gained = context.problem.graph, self.promised(context, plan)
        gain = "gain" if plan.problem.weights is None else "weighted_gain"
        bound_on = gain if context.problem.maximises else "cost" if context.request.has_prices else "tasks"
        return Description(
            as_json(effect_of(context, plan))
            | {"bound": shown_bound(context, plan.bound), "bound_on": bound_on},
            _reasons(plan, context.snapshot.nouns, self.usual_reason),
            context.request.given(),
            {side: np.flatnonzero(gained[graph.nodes(side)]) for side in distinct_sides(graph.kind)},
        )

    def promised(self, context: "PlanContext", plan: Checked) -> Mask:
        """Over the known nodes. A round that finishes a promise renews it, and adds nothing."""
        is_renewed = "handed_over" in plan.solution.figures or (context.last and not context.last.is_staged)
        if not is_renewed:
            return plan.gained[plan.problem.known]
        return np.isin(np.arange(context.problem.graph.num_nodes), context.problem.favoured)

    def blocks(self, plan: "Plan") -> Iterator[Block]:
        if plan.handed_over:
            expired = count(plan.handed_over, "tasks")
            yield Headline(f"Expired {expired}. Others are asked instead: {plan.size_in_words}.")
            yield from (*plan.load_blocks(), *plan.remarks())
            return
        yield from self.headline(plan)
        if not (plan.live or plan.details.is_early):
            yield Sentence(_proof(plan, plan.details))
        yield from plan.details.details(plan)

    def headline(self, plan: "Plan") -> Iterator[Block]:
        yield from plan.details.headline(plan, plan.stage or 1)


def _proof(plan: "Plan", effect: CoreEffect) -> str:
    bound, is_priced = amount(plan.bound), plan.cost is not None
    if effect.bound_on in ("tasks", "cost"):
        if plan.optimal:
            return f"That is proven {'the cheapest' if is_priced else 'the fewest'}."
        which = "With as few recruits, no plan" if effect.recruits else "No plan"
        return (
            f"{which} can do it {f'for less than {bound}' if is_priced else f'in fewer than {bound} tasks'}."
        )
    gain, value = (
        ("gain", plan.gain) if effect.weighted_gain is None else ("weighted gain", effect.weighted_gain)
    )
    if plan.optimal:
        fair = " a plan as fair" if effect.unconstrained else ""
        return f"A {gain} of {amount(value)} is proven the most that this budget allows{fair}."
    rival = "plan as fair" if effect.unconstrained else "plan"
    if effect.outstanding:
        alone = f"A {gain} of {amount(value)} comes from these tasks alone."
        return f"{alone} With those sent earlier, the limit is {bound}."
    if effect.response:
        return f"Even if everyone answers, no {rival} within the budget can pass a {gain} of {bound}."
    return f"A {gain} of {amount(value)} is found; no {rival} within the budget can pass {bound}."


def _reasons(plan: Checked, nouns: Mapping[Side, str], otherwise: str) -> "pl.Series":
    """Why each task is asked. A plan has few distinct reasons, so each is worded once."""
    import polars as pl  # which the solver's own process does without

    problem, tasks = plan.problem, plan.tasks
    numbers, texts = _combined(_clauses(plan, nouns) if problem.traits.counts_degrees else (), len(tasks))
    numbers[tasks.among(problem.pinned, problem.graph)] = len(texts)
    worded = [*(text or otherwise for text in texts), "pinned by the curator"]
    return pl.Series("reason", worded, pl.Categorical).gather(numbers)


def _combined(clauses: Iterable[Clauses], count: int) -> Clauses:
    numbers, texts = np.zeros(count, np.int64), [""]
    for more, more_texts in clauses:
        numbers = numbers * len(more_texts) + more
        used = distinct(numbers)
        parts = (divmod(number, len(more_texts)) for number in used.tolist())
        texts = ["; ".join(filter(None, [texts[old], more_texts[new]])) for old, new in parts]
        numbers = np.searchsorted(used, numbers)
    return numbers, texts


def _clauses(plan: Checked, plurals: Mapping[Side, str]) -> Iterator[Clauses]:
    problem, tasks, graph = plan.problem, plan.tasks, plan.problem.graph
    nouns = {side: singular(noun) for side, noun in plurals.items()}
    # A round that others will follow asks for nodes that it cannot yet bring in.
    started = ~plan.hoped_core & (problem.later_budget > 0 or problem.traits.takes_everyone)
    lacks = np.where(started, (problem.thresholds - graph.degrees).clip(0), plan.lacks)
    asked = tasks.degrees(graph) * (problem.response is not None)
    cases = np.c_[lacks, asked, np.isin(np.arange(graph.num_nodes), problem.favoured)]
    sizes = cases.max(axis=0) + 1
    kinds, numbers = np.unique(np.ravel_multi_index(cases.T, sizes), return_inverse=True)
    for side, rows in zip(SIDES, (tasks.users, tasks.items), strict=True):
        texts = [_need(nouns[side], *case) for case in np.transpose(np.unravel_index(kinds, sizes))]
        yield numbers[graph.nodes(side)][rows], texts
    if (quota := problem.quota) is not None:
        groups = quota.groups[tasks.users]
        unheard = quota.lacks(graph)[groups, tasks.items] > 0
        texts = [f"the {nouns['items']} needs answers from {name}" for name in quota.names]
        yield (groups + 1) * unheard, ["", *texts]


def _need(noun: str, lacks: int, asked: int, promised: bool) -> str:
    margin = f", asked {asked} in case some go unanswered" if asked > lacks else ""
    again = ", as the last round fell short" if promised else ""
    return f"the {noun} needs {lacks} more{margin}{again}" if lacks else ""
