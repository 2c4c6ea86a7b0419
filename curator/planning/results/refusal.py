"""The error that says why there is no plan, and what would give one."""

from collections.abc import Iterator

from curator.errors import NoPlanError
from curator.planning.check import Checked
from curator.planning.diagnosis import Diagnosis, Remedy
from curator.planning.reductions.quota import small_groups
from curator.planning.results.sentences import amount
from curator.planning.setup.context import PlanContext
from curator.text import count, quoted, some

GROUPS_IN_FULL = 3
_NAMES = {"include-unmoderated": "the rule against asking about rejected or unmoderated items"}
_LIFTED = {
    "budget": "raise --budget",
    "match": "drop --match",
    "forbid": "allow the pairs that are forbidden, struck or were asked before",
    "include-unmoderated": "give --include-unmoderated, and accept any rejected items",
    "must-have": "drop the must-haves",
}


def refusal(context: PlanContext, diagnosis: Diagnosis) -> NoPlanError:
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


def _small_groups(context: PlanContext) -> Iterator[str]:
    small, people = list(small_groups(context.problem)), context.snapshot.nouns["users"]
    for name, size, lacking, most in small[:GROUPS_IN_FULL]:
        yield (
            f"The group {quoted(name)} is too small: it lacks {count(lacking, 'answers')}, "
            f"and the {count(size, people)} who can be asked can give {most:,}."
        )
    if others := [name for name, *_ in small[GROUPS_IN_FULL:]]:
        yield f"Also too small: {some(others, 20)}."


def refuse_overspending(context: PlanContext, plan: Checked) -> None:
    cost, left = plan.problem.rules.cost(plan.tasks), plan.problem.campaign_left
    if left is not None and cost > left:
        spare = amount(context.prices.money(left))
        raise NoPlanError(
            f"The plan takes {amount(context.prices.money(cost))}, and the campaign has {spare} left.",
            f"Raise --total-budget, or give --budget {spare.replace(',', '')} for the best that it buys.",
            limit="total-budget",
            proven=plan.bound.cost > left and not plan.posed.max_recruits,
        )


def _advice(context: PlanContext, remedy: Remedy) -> str:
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
