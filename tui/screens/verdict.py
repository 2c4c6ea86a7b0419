"""Verdict: which model is really better."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from curator.planning.options import OBJECTIVES

from ..keys import key
from ..text import press
from ..widgets.blocks import ResultView
from .page import Page
from .plan import PlanScreen

if TYPE_CHECKING:
    from curator.findings.verdict.result import ModelVerdict


class VerdictScreen(Page):
    NAME = "verdict"
    HELP = """
        People choose what they rate, so a test on held-out ratings can pick the wrong model. A random test
        cannot be misled that way. Plan one, export it and collect the answers on the Campaign screen, and
        then judge the models here.

        A dot is an estimate, and the bar around it is its interval. A pair is settled when the interval of
        its difference is clear of zero. That holds however often you look, and however many models you try.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("m", "judge", "judge models", "Judge models by a random test", id="judge"),
        key("t", "plan_test", "plan a test", "Plan a random test, or its next round", id="plan-test"),
    ]
    _given: dict[str, Any] | None = None

    def body(self) -> ComposeResult:
        yield ResultView()

    def follow(self, data_changed: bool) -> None:
        given = self._given or {"predictions": "FILE"}
        self.shows(self.desk.line("verdict", given | {"rank": self.desk.rank}))
        if data_changed:
            self.app.work.fetch(self, "verdict", self.desk.project.stored_verdict, self._show)

    async def action_plan_test(self) -> None:
        await self.app.switch_mode("plan")
        if isinstance(screen := self.app.screen, PlanScreen):
            screen.prepare_test()

    def action_judge(self) -> None:
        self.app.work.fetch(self, "planned", self._planned_models, self._ask)

    def _planned_models(self) -> list[str]:
        project = self.desk.project
        stored = project.plans().select("plan_id", "objective").rows()
        plans = [number for number, objective in stored if OBJECTIVES[objective].is_random]
        return (
            list(project.stored_plan(plans[-1]).options.get("predictions", {}).values()) if len(plans) else []
        )

    def _ask(self, planned: list[str]) -> None:
        def take(verdict: "ModelVerdict", values: dict[str, Any]) -> None:
            self._given = values
            self._show(verdict)

        given = self._given or {"predictions": planned}
        given = given | {"predictions": "; ".join(map(str, given["predictions"]))}
        self.ask_to_run(
            "verdict",
            "Which model is better?",
            take,
            fixed={"rank": self.desk.rank},
            changes={name: {"default": value} for name, value in given.items()},
            verb="judge",
        )

    def _show(self, verdict: "ModelVerdict | None") -> None:
        view = self.query_one(ResultView)
        if verdict is None:
            view.say(
                ("Which model is really better? A passive test cannot say, and a random one can.\n", "bold"),
                *press("t", "plan a random test. "),
                *press("m", "judge models by its answers."),
            )
        else:
            view.show(verdict.blocks(), keep_place=True)
        if self.is_active:
            view.focus()
