"""What the objectives that work toward a core have in common."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Side, distinct_sides
from curator.errors import InputError, NoPlanError
from curator.planning import effect as sentences
from curator.planning.check import Checked, Fault, broken_rules
from curator.planning.effect import effect_figures, proof_figures, reasons
from curator.planning.objectives.base import Description, Figures, Objective
from curator.planning.options import flag
from curator.planning.problem import MAX_TASKS, Floor, Problem, Value
from curator.planning.reductions import certain
from curator.planning.response import SEARCH, Trial, share_met
from curator.text import count

if TYPE_CHECKING:
    from curator.planning.context import PlanContext
    from curator.planning.request import Request

MERIT_DRAWS = 2_000
CHOOSERS = ("weights", "must_have_users", "must_have_items", "group_floor", "worst_first")


class CoreObjective(Objective):
    keeps_order = False
    usual_reason = ""  # for a task that meets no node's need

    def grows_only(self, request: "Request", *names: str) -> Iterator[tuple[str, str]]:
        for name in sorted(request.given().keys() & {"coverage", "later_budget", *names}):
            yield f"`plan {request.objective}` has no {flag(name)} here.", "Use it with `plan grow`."

    def needs_rank(self, request: "Request") -> None:
        if request.minimums is None:
            Minimums.of(None)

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
            more = f", or allow --recruits {minimums.per_item - graph.num_users}"
            more *= side == "users" and graph.kind == "bipartite"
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
        graph, gained = context.problem.graph, plan.gained[plan.problem.known]
        return Description(
            effect_figures(context, plan) | proof_figures(context, plan),
            reasons(plan, context.snapshot.nouns, self.usual_reason),
            context.request.given(),
            {side: np.flatnonzero(gained[graph.nodes(side)]) for side in distinct_sides(graph.kind)},
        )

    def sentences(self, figures: Figures) -> tuple[str, ...]:
        return sentences.summary(figures, *self.own_sentences(figures))

    def own_sentences(self, figures: Figures) -> tuple[list[str], list[str]]:
        """What it adds to the headline, and to what is proven."""
        return [], []
