"""A plan as the Plan screen shows it: its headline, its meters and its tables."""

from collections.abc import Callable, Mapping
from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any

from curator.text import count, percent, singular

from ..text import Part, figure, named
from ..widgets.canvas import Meter
from ..widgets.cells import Bar, Column, FrameRows, Made, number

if TYPE_CHECKING:
    from curator.browse.lists import Task
    from curator.browse.view import View
    from curator.compute.graph.sample import Side
    from curator.planning.curve import Curve
    from curator.planning.plan import Plan

Figures = Mapping[str, Any]
PICKS = {"strike": ("✕ struck", "error"), "pin_task": ("★ pinned", "success")}
COMPARED = {
    "objective": "objective",
    "rank": "rank",
    "tasks": "tasks",
    "cost": "cost",
    "gain": "gain if all answer",
    "expected_gain": "expected gain",
    "gain_p10": "one time in ten",
    "bound": "bound",
    "optimal": "proven best",
    "coverage_after": "coverage after",
    "margin": "margin",
    "people": "people asked",
    "heaviest_load": "heaviest load",
}


def headline(figures: Figures, view: "View") -> list[Part]:
    stopped = (" Stopped early: R searches on." if figures["stopped"] else "", "muted")
    if not figures["tasks"]:
        return [(f"Plan {figures['plan_id']} has no tasks.", "bold"), stopped]
    if figures["objective"] == "test":
        return _test_headline(figures)
    if figures["objective"] == "settle":
        asked = (
            f"{count(figures['tasks'], 'tasks')} about {count(figures['items_asked'], view.nouns['items'])}"
        )
        then = "Export it, collect the labels on screen 6, and plan again."
        return [(f"Plan {figures['plan_id']}: {asked} in doubt.\n", "bold"), (then, "muted")]
    gained = " and ".join(
        count(figures[f"gained_{side}"], view.nouns[side]) for side in view.sides if figures[f"gained_{side}"]
    )
    parts: list[Part] = [
        (f"Plan {figures['plan_id']}: {count(figures['tasks'], 'tasks')} bring in ", "bold"),
        (gained or "nothing new", "success bold"),
        (".", "bold"),
        stopped,
        "\n",
    ]
    likely = figures["scenarios"][-1]
    if figures.get("expected_gain") is not None:
        rate, mean, bad = figures["response"]["rate"], figures["expected_gain"], figures["gain_p10"]
        return [
            *parts,
            (f"At {rate:.0%} response expect {mean:,.0f}, and one time in ten {bad:,} or fewer.", "muted"),
        ]
    is_brittle = likely["expected_gain"] < figures["gain"] / 2
    question = (
        f"How many will answer? If {likely['assumed_response']:.0%}, it gains {likely['expected_gain']:,.0f}."
    )
    return [(f"{question} Set a response rate.\n", "warning" if is_brittle else "muted"), *parts[:-1]]


def _test_headline(figures: Figures) -> list[Part]:
    near = "" if figures["margin"] is None else f", for {figures['measure']} to ±{figures['margin']:.2g}"
    return [
        (f"Plan {figures['plan_id']}: a random test of {count(figures['tasks'], 'tasks')}{near}.\n", "bold"),
        ("Export it, collect the answers on screen 6, and judge the models on screen 9.", "muted"),
    ]


def proof_meter(name: str, value: float, bound: float, proven: bool) -> Meter:
    """How near the plan is to its bound, from whichever side."""
    nearness = min(value, bound) / max(value, bound) if max(value, bound) else 1
    limit = f"of at most {figure(bound)}" if bound >= value else f"of at least {figure(bound)}"
    label = f"{name.replace('_', ' ')}, {'proven best' if proven else limit}"
    return Meter(label, nearness, role="success", figure=figure(value))


def meters(figures: Figures) -> list[Meter]:
    if figures["objective"] == "test":
        return [Meter("of the domain spoken for", 1 - figures["frame"]["outside_share"])]
    if figures["objective"] == "settle":
        return [Meter("of the labels are sure enough", 1 - figures["in_doubt"] / figures["items"])]
    before, after, name = figures["coverage_before"], figures["coverage_after"], figures["bound_on"]
    rank = (
        f"rank {figures['rank']}"
        if figures["rank"]
        else f"{figures['min_per_user']} and {figures['min_per_item']}"
    )
    return [
        Meter(f"coverage at {rank}", before, reach=after),
        proof_meter(name, figures[name], figures["bound"], figures["optimal"]),
    ]


def task_columns(view: "View", picks: Mapping[tuple[str, str], tuple[str, str]]) -> list[Column]:
    def state(task: "Task") -> Part:
        return (
            PICKS[picks[task.user, task.item][0]]
            if (task.user, task.item) in picks
            else (task.state, "muted")
        )

    def who(side: "Side", cell: Callable[["Task"], str]) -> Column:
        title = singular(view.nouns[side])[:12]
        return Column(title, cell, max(len(title), min(view.id_length[side], 20)), grow=3 * view.titled[side])

    return [
        Column("task", lambda task: (task.task_id, "muted"), 13, needs=125),
        who("users", lambda task: named(task.user, task.user_label)),
        who("items", lambda task: named(task.item, task.item_label)),
        Column("why", attrgetter("reason"), 12, grow=3),
        Column("state", state, 8),
    ]


def groups(plan: "Plan") -> Made:
    if plan.objective == "test":
        margins = [{"group": name, **own} for name, own in plan.to_dict()["group_margins"].items()]
        figures = [number(name, itemgetter(name), 8) for name in ("tasks", "margin")]
        return "How near each will be known", [Column("group", itemgetter("group"), 20), *figures], margins
    rows = sorted(plan.groups.to_dicts(), key=lambda row: row["in_core_before"] / row["total"])

    def share(title: str, name: str, needs: int = 0) -> Column:
        return Column(
            title, lambda row: percent(row[name] / row["total"]), max(6, len(title)), right=True, needs=needs
        )

    columns = [
        Column("group", itemgetter("group"), 10, grow=2),
        number("size", itemgetter("total"), 6),
        share("before", "in_core_before"),
        Column(
            "",
            lambda row: Bar(row["in_core_before"] / row["total"], row["in_core_after"] / row["total"]),
            8,
            grow=3,
        ),
        share("after", "in_core_after"),
        *(
            [share("with no rule", "unconstrained_in_core")]
            if rows and "unconstrained_in_core" in rows[0]
            else []
        ),
        number("tasks", itemgetter("tasks"), 6),
    ]
    return "In the core, before and after", columns, rows


def loads(plan: "Plan", view: "View") -> Made:
    figures = plan.to_dict()
    columns = [
        Column(singular(view.nouns["users"]), itemgetter("user"), max(10, min(view.id_length["users"], 24))),
        number("tasks", itemgetter("tasks"), 6),
        Column("", lambda row: Bar(row["tasks"] / figures["heaviest_load"]), 10, grow=3),
    ]
    title = f"{count(figures['people'], 'people')} asked, none for more than {figures['heaviest_load']:,}"
    return title, columns, FrameRows(plan.loads)


def comparison(plan: "Plan", other: "Plan") -> Made:
    def cells(one: "Plan") -> dict[str, str]:
        figures = one.to_dict()
        shown = {label: figure(figures.get(name)) for name, label in COMPARED.items()}
        shown["coverage after"] = percent(figures["coverage_after"]) if "coverage_after" in figures else "–"
        for scenario in figures.get("scenarios", ()):
            shown[f"gain at {scenario['assumed_response']:.0%}, assumed"] = (
                f"{scenario['expected_gain']:,.0f}"
            )
        for name, value in one.options.items():
            if name != "rank":
                shown[f"--{name.replace('_', '-')}"] = (
                    f"{len(value):,} listed" if isinstance(value, list) else figure(value)
                )
        return shown | {
            f"in core: {name}": percent(row["in_core_after"] / row["total"])
            for name, row in figures.get("groups", {}).items()
        }

    ours, theirs = cells(plan), cells(other)
    rows = [(label, theirs.get(label, "–"), ours.get(label, "–")) for label in ours | theirs]
    columns = [
        Column("", lambda row: (row[0], "muted"), 22, grow=1),
        Column(f"plan {other.plan_id}", itemgetter(1), 14, right=True),
        Column(
            f"plan {plan.plan_id}", lambda row: (row[2], "bold" if row[1] != row[2] else ""), 14, right=True
        ),
        Column("", lambda row: ("≠" if row[1] != row[2] else "", "accent"), 9, grow=1),
    ]
    return "Side by side (o for another plan)", columns, [row for row in rows if row[1:] != ("–", "–")]


def curve_points(curve: "Curve | None") -> Made:
    columns = [
        *(number(name, itemgetter(name), 9) for name in ("rank", "budget", "gain", "bound")),
        Column(
            "coverage",
            lambda row: "no plan" if row["coverage"] is None else percent(row["coverage"]),
            right=True,
        ),
        Column("", lambda row: Bar(row["coverage"] or 0), 8, grow=1),
    ]
    return "Its points", columns, FrameRows(curve.points) if curve else []
