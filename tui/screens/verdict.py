"""Verdict: which model is really better."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from curator.findings.verdict.wording import headlines

from ..dialogs.dialog import Reading
from ..keys import key
from ..text import Part, press, rich
from ..widgets.fields import Field, path, paths, share
from ..widgets.table import TableView
from . import verdict_tables
from .page import Page
from .plan import PlanScreen

if TYPE_CHECKING:
    from curator.findings.verdict.result import ModelVerdict

DESIGNS = (("planned here", None), ("from a file: uniform", "uniform"), ("from a file: per user", "per-user"))
FIELDS = (
    Field(
        "predictions", "Models", "A table, .npy or .npz file for each, with ; between.", paths, required=True
    ),
    Field("design", "Random test", "The project's own, or one that was gathered elsewhere.", options=DESIGNS),
    Field(
        "test",
        "Test set",
        "Its rows: user, item, value.",
        path,
        required=True,
        when=lambda choices: bool(choices["design"]),
    ),
    Field("passive", "Passive test", "Held-out ratings, to show what they claim.", path, blank="none"),
    Field(
        "loss",
        "Loss",
        "squared, absolute, log, accuracy, precision@10 or dcg@10.",
        blank="as planned, or squared",
    ),
    Field("group", "Groups", "An attribute, to judge each of its groups.", blank="as planned"),
    Field("level", "Level", "How often an interval holds the truth.", share, blank="95%"),
)


class VerdictScreen(Page):
    NAME = "verdict"
    AUTO_FOCUS = "#risks"
    HELP = """
        People choose what they rate, so a test on held-out ratings can pick the wrong model. A random test
        cannot be misled that way. Plan one, export it and collect the answers on the Campaign screen, and
        then judge the models here.

        A dot is an estimate, and the bar around it is its interval. A cross is what the passive test claimed.
        Inside and outside mean the core at the present rank.

        A pair is settled when its difference is clear of zero, even allowing for the number of pairs, groups
        and looks. Each verdict on a new number of answers is a look, so declare them in the plan.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("v", "judge", "judge models", "Judge models by a random test", id="judge"),
        key("t", "plan_test", "plan a test", "Plan a random test, or its next round", id="plan-test"),
        key("i", "summary", "in words", "Read the whole verdict"),
    ]
    found: "ModelVerdict | None" = None
    _given: dict[str, Any] | None = None

    def body(self) -> ComposeResult:
        yield Static(id="headline")
        yield TableView("risks", "No verdict yet.", title="Each model")
        yield TableView("differences", "Nothing to compare.", title="Differences")

    def follow(self, data_changed: bool) -> None:
        given = self._given or {"predictions": "FILE"}
        self.shows(self.desk.command("verdict", **given | {"rank": self.desk.rank}))
        if data_changed:
            self.app.work.fetch(self, "verdict", self.desk.project.stored_verdict, self._show)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self.found is not None if action == "summary" else super().check_action(action, parameters)

    def action_summary(self) -> None:
        self.app.push_screen(Reading("Verdict", self.found.summary if self.found else []))

    async def action_plan_test(self) -> None:
        await self.app.switch_mode("plan")
        if isinstance(screen := self.app.screen, PlanScreen):
            screen.prepare_test()

    def action_judge(self) -> None:
        self.app.work.fetch(self, "planned", self._planned_models, self._ask)

    def _planned_models(self) -> list[str]:
        plans = self.desk.project.plans().filter(objective="test")["plan_id"]
        return (
            list(self.desk.project.stored_plan(plans[-1]).options.get("predictions", {}).values())
            if len(plans)
            else []
        )

    def _ask(self, planned: list[str]) -> None:
        desk, given = self.desk, self._given or {"predictions": planned}
        given = given | {"predictions": "; ".join(map(str, given["predictions"]))}

        def keywords(values: dict[str, Any]) -> dict[str, Any]:
            return {name: value for name, value in values.items() if value is not None} | {"rank": desk.rank}

        def take(values: dict[str, Any]) -> None:
            self._show(values.pop("result"))
            self._given = values

        self.ask(
            "Which model is better?",
            [replace(field, default=given.get(field.name)) for field in FIELDS],
            take,
            verb="judge",
            command=lambda values: desk.command("verdict", **keywords(values)),
            work=lambda values, progress, stop: desk.project.verdict(
                **keywords(values), progress=progress, stop=stop
            ),
        )

    def _show(self, found: "ModelVerdict | None") -> None:
        self.found = found
        self.refresh_bindings()
        self.query_one("#headline", Static).update(rich(*self._headline(found)))
        if found is not None:
            self.query_one("#risks", TableView).show_made(verdict_tables.risks(found))
            self.query_one("#differences", TableView).show_made(verdict_tables.differences(found))

    def _headline(self, found: "ModelVerdict | None") -> list[Part]:
        if found is None:
            return [
                ("Which model is really better? A passive test cannot say, and a random one can.\n", "bold"),
                *press("t", "plan a random test. "),
                *press("v", "judge models by its answers."),
            ]
        leading = headlines(found.to_dict())
        rest = found.summary[len(leading) :]
        alarms = [line for line in rest if line.startswith("Warning") or " is not judged: " in line]
        alarms += ["The data has changed since. Press v to judge again."] * found.stale
        lines = [*((line, "bold") for line in leading[:2]), *((line, "warning") for line in alarms[:2])]
        lines += [(line, "muted") for line in rest if line not in alarms][
            : 3 if self.has_class("-tall") else 1
        ]
        return [(("\n" if place else "") + text, role) for place, (text, role) in enumerate(lines)]
