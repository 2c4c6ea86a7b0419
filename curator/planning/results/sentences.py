"""A plan's figures in a curator's words."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from curator.compute.graph.minimums import Minimums
from curator.text import count, percent

Figures = Mapping[str, Any]
_CUTS = {
    "stop": "The search was stopped early.",
    "time": "The search was cut short by its time limit.",
    "death": "The search was cut short: the solver's process died, most likely out of memory.",
}


def amount(number: float) -> str:
    decimals = next((places for places in (0, 2) if round(number, places) == number), 4)
    return f"{number:,.{decimals}f}"


def summary(figures: Figures, headline: Sequence[str] = (), proof: Sequence[str] = ()) -> tuple[str, ...]:
    """An objective adds its own sentences to the first two paragraphs."""
    rest = (part(figures) for part in (workload, _fairness, _response, remarks))
    parts = [*_headline(figures), *headline], [*_proof(figures), *proof, *_stopped(figures)], *rest
    return tuple(text for part in parts if (text := " ".join(part)))


def caution(figures: Figures) -> str | None:
    """The question to lead with, when a plan counts on every answer."""
    if (
        not figures["tasks"]
        or "handed_over" in figures
        or "scenarios" not in figures
        or "response" in figures
    ):
        return None
    likely = figures["scenarios"][-1]
    expected, gain = round(likely["expected_gain"]), figures["gain"]
    loss = f": if {likely['assumed_response']:.0%} do, it gains {expected:,} in place of {gain:,}"
    return f"How many will answer? This plan counts on all of them{loss if expected < gain else ''}."


def size(figures: Figures) -> str:
    cost = "" if figures["cost"] is None else f" costing {amount(figures['cost'])}"
    return count(figures["tasks"], "tasks") + cost


def _headline(figures: Figures) -> Iterator[str]:
    nouns, minimums = figures["nouns"], Minimums(figures["min_per_user"], figures["min_per_item"])
    both = figures["gain"] == figures["gained_users"] + figures["gained_items"]
    gained = [count(figures[f"gained_{side}"], nouns[side]) for side in ("users", "items")[: 1 + both]]
    if "handed_over" in figures:
        yield f"Expired {count(figures['handed_over'], 'tasks')}. Others are asked instead: {size(figures)}."
    elif figures["tasks"]:
        before, after = percent(figures["coverage_before"]), percent(figures["coverage_after"])
        yield f"{size(figures)} would bring {' and '.join(gained)} into the core at {minimums}."
        yield f"Coverage goes from {before} to {after}."
    else:
        yield f"No tasks are planned. Coverage at {minimums} is {percent(figures['coverage_before'])}."


def _proof(figures: Figures) -> Iterator[str]:
    if "bound" not in figures or "handed_over" in figures:
        return
    bound, priced = amount(figures["bound"]), figures["cost"] is not None
    if figures["bound_on"] in ("gain", "weighted_gain"):
        gain = f"A {figures['bound_on'].replace('_', ' ')} of {amount(figures[figures['bound_on']])}"
        fair = " as fair" * ("unconstrained" in figures)
        best = f"is proven the most that this budget allows{' a plan' * bool(fair)}{fair}"
        found = f"is found; no plan{fair} within the budget can pass {bound}"
        if figures["outstanding"]:
            found = f"comes from these tasks alone. With those sent earlier, the limit is {bound}"
        yield f"{gain} {best if figures['optimal'] else found}."
    elif figures["optimal"]:
        yield f"That is proven {'the cheapest' if priced else 'the fewest'}."
    else:
        which = "With as few recruits, no plan" if figures["recruits"] else "No plan"
        yield f"{which} can do it {f'for less than {bound}' if priced else f'in fewer than {bound} tasks'}."


def _stopped(figures: Figures) -> Iterator[str]:
    if figures.get("stopped"):
        yield _CUTS[figures.get("cut_by", "stop")]
        if kept := figures.get("kept_from"):
            yield f"It found nothing better than the tasks of plan {kept}, so it keeps them."
        if other := figures.get("displaced"):
            yield f"It replaces plan {other['plan_id']}, which gained {other['gain']:,} under other options."
        yield "`curator plan resume` goes on from here."


def workload(figures: Figures) -> Iterator[str]:
    if figures["tasks"]:
        people = count(figures["people"], figures["nouns"]["users"])
        yield f"It asks {people}, none for more than {figures['heaviest_load']:,}."
    if figures["recruits"]:
        yield f"Of them {figures['recruits']:,} must still be found; their ids begin with `recruit-`."


def _fairness(figures: Figures) -> Iterator[str]:
    if other := figures.get("unconstrained"):
        yield f"With no regard for fairness, {size(other)} would gain {other['gain']:,},"
        yield f"against {figures['gain']:,} here."


def _response(figures: Figures) -> Iterator[str]:
    if response := figures.get("response"):
        dropout = f", and {response['dropout']:.0%} of people dropping out" if response["dropout"] else ""
        source = "forecast from the tasks asked so far" if response["source"] == "seen" else "assumed"
        yield f"At {response['rate']:.0%} response ({source}){dropout},"
        yield f"expect a gain of {figures['expected_gain']:,.1f};"
        yield f"one time in ten it is {figures['gain_p10']:,} or less."
    if figures["outstanding"]:
        yield f"That counts on {count(figures['outstanding'], 'tasks')} sent earlier;"
        yield "if no more answers will come, run `curator expire` and plan again."
    if again := figures.get("asking_again"):
        once = figures["over_asking"]
        paid = [
            f"{amount(way['expected_cost'])}{' answers' * (figures['cost'] is None)}" for way in (once, again)
        ]
        yield f"Over-asking takes one round and pays for about {paid[0]}."
        yield f"Asking again until every need is met pays for {paid[1]},"
        yield f"in about {count(again['tasks'], 'tasks')} over {count(again['rounds'], 'rounds')}."


def remarks(figures: Figures) -> Iterator[str]:
    yield from figures["notes"]
    excluded, nouns = figures["excluded"], figures["nouns"]
    counts = dict.fromkeys(count(excluded[side], nouns[side]) for side in ("users", "items"))
    yield f"Excluded: {' and '.join(counts)}." if any(excluded.values()) else "Nothing is excluded."
