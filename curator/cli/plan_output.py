"""Plans, curves and checks as text."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.cli.output import print_table, say
from curator.shell import command_line
from curator.text import percent

if TYPE_CHECKING:
    from curator.planning.curve import Curve
    from curator.planning.plan import Plan, PlanCheck


def print_plan(plan: "Plan", project: Path | None, out: Path | None) -> None:
    figures = plan.to_dict()
    if plan.caution:
        say(f"{plan.caution} Give --response-rate, such as 0.8, for a plan with a margin.\n", "yellow")
    say(plan.summary[0], "bold")
    for sentence in plan.summary[1:]:
        say(sentence)
    _print_details(figures)
    if out is not None:
        say(f"\nWrote {out}.")
    if figures.get("live"):
        return
    if project is not None and figures["tasks"]:
        export = command_line("export", project, format="xlsx", out="tasks.xlsx")
        say(f"\nStored as plan {plan.plan_id}. Next: {export}")
    elif out is None and figures["tasks"]:
        say("\nNothing is stored. Give --out tasks.csv to keep the tasks, or `curator import` the data.")


def print_check(found: "PlanCheck", keep: bool) -> None:
    for place, sentence in enumerate(found.summary):
        say(sentence, "bold" if place < max(1, len(found.faults)) else None)
    _print_details(found.to_dict())
    if keep:
        say(
            "\nStored as the latest plan."
            if found.ok
            else "\nNot stored. Mend the list, or loosen the limit."
        )


def print_curve(curve: "Curve") -> None:
    expects = curve.points["expected_gain"].is_not_null().any()
    rows = [
        [point["rank"], f"{point['budget']:,.10g}", *_outcome(point)][: 6 + expects]
        for point in curve.points.iter_rows(named=True)
    ]
    print_table(
        ["rank", "budget", "tasks", "gain", "at most", "coverage", "expected gain"][: 6 + expects], rows, 0
    )
    say(
        "\nGain counts the users and items new to the core if every task is answered. "
        "No plan can pass `at most`."
    )
    say(f"Excluded: {curve.excluded['users']:,} users and {curve.excluded['items']:,} items.")


def _outcome(point: dict[str, Any]) -> list[object]:
    if point["tasks"] is None:
        return ["no plan", "", "", "", ""]
    expected = f"{point['expected_gain'] or 0:,.1f}"
    return [point["tasks"], point["gain"], f"{point['bound']:,.10g}", percent(point["coverage"]), expected]


def _print_details(figures: dict[str, Any]) -> None:
    if groups := figures.get("groups"):
        compared = "unconstrained" in figures
        headings = ["group", "size", "coverage now", "after", "observations", "tasks"]
        say()
        print_table(
            headings + ["unconstrained: after", "tasks"] * compared,
            (_group_row(*group) for group in groups.items()),
        )
    if figures["tasks"] and "scenarios" in figures and "handed_over" not in figures:
        say()
        rows = [
            (f"{row['assumed_response']:.0%}", f"{row['expected_gain']:,.1f}", row["gain_p10"])
            for row in figures["scenarios"]
        ]
        print_table(["assumed response", "mean gain", "10th percentile"], rows, 0)
        say(
            "\nThose rates are assumed, not measured. "
            "Few people know an obscure item, so try a small pilot round first."
        )


def _group_row(name: str, row: dict[str, int]) -> list[object]:
    def share(key: str) -> str:
        return percent(row[key] / max(1, row["total"]))

    other = (
        [share("unconstrained_in_core"), row["unconstrained_tasks"]] if "unconstrained_tasks" in row else []
    )
    return [
        name,
        row["total"],
        share("in_core_before"),
        share("in_core_after"),
        row["observations"],
        row["tasks"],
        *other,
    ]
