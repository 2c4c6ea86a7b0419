"""A drawn test in a curator's words."""

from collections.abc import Iterator

from curator.compute.sampling import FEWEST_ANSWERS
from curator.planning.effect import remarks, size, workload
from curator.planning.objectives.base import Figures
from curator.text import count, percent, some


def paragraphs(figures: Figures) -> list[str]:
    parts = (_candidates,) if figures["candidates_file"] else (_headline, _margin, _groups, workload)
    return [text for part in (*parts, _frame, remarks) if (text := " ".join(part(figures)))]


def _candidates(figures: Figures) -> Iterator[str]:
    cells = count(figures["frame"]["candidates"] or figures["frame"]["cells"], "candidates")
    yield f"Wrote {cells} to {figures['candidates_file']}, and drew no tasks yet."
    yield "Add each model's `prediction` to a copy, and give those to `curator plan test --predictions`."


def _headline(figures: Figures) -> Iterator[str]:
    models, what = figures["models"], f"{size(figures)}, drawn at random"
    if len(models) > 1:
        names = f"{', '.join(models[:-1])} and {models[-1]}"
        yield f"{what}, most where {names} disagree, will test which is better."
    else:
        yield f"{what}, will show the true {figures['measure']} of {models[0] if models else 'any model'}."
    if figures["round"] > 1:
        answers = count(figures["earlier_answers"], "answers")
        yield f"It is round {figures['round']} of a test that has {answers}."
    if figures["leaves_earlier_test"]:
        yield "It begins a new test: once it has answers, `verdict` leaves out those of the earlier one."
    if figures["is_capped"]:
        yield "The limits allow no more tasks, so part of the budget is left."


def _margin(figures: Figures) -> Iterator[str]:
    if figures["expected_answers"] + figures["earlier_answers"] < FEWEST_ANSWERS:
        yield f"That is too few for an interval, which needs {FEWEST_ANSWERS} answers."
    elif figures["margin"] is not None:
        what = {0: "a plain model's", 1: "its", 2: "the difference in"}.get(
            len(figures["models"]), "each difference in"
        )
        yield f"With {count(figures['expected_answers'], 'answers')}, expect {what} {figures['measure']}"
        yield f"to within ±{figures['margin']:.2g} (95% interval)."
        if figures["margin_from"] == "pilot":
            yield "That rests on the answers so far."
        else:
            yield "That is a guess from the training data; a small first round gives a better one."
    if figures["looks"]:
        yield f"The verdict will allow for {count(figures['looks'], 'looks')} at the answers, and no more."


def _groups(figures: Figures) -> Iterator[str]:
    groups = figures["group_margins"]
    if thin := [name for name, own in groups.items() if own["tasks"] < FEWEST_ANSWERS]:
        yield f"Too few tasks for a verdict of their own: {some(thin)}. See --min-per-group."
    if margins := {name: own["margin"] for name, own in groups.items() if own["margin"] and name not in thin}:
        widest = max(margins, key=margins.__getitem__)
        tasks = count(groups[widest]["tasks"], "tasks")
        yield f"The group known least will be {widest}: ±{margins[widest]:.2g}, from {tasks}."


def _frame(figures: Figures) -> Iterator[str]:
    frame, has_lists = figures["frame"], figures["top"] and figures["models"]
    yield f"The test speaks for {'about ' * bool(frame['candidates'])}{count(frame['cells'], 'cells')}."
    why = f"in no model's top {figures['top']}" if has_lists else "not predicted" if figures["models"] else ""
    causes = (
        f"observed already, outside the limits or {why}" if why else "observed already or outside the limits"
    )
    yield f"The other {percent(frame['outside_share'])} of the domain is {causes}."
