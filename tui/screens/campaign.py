"""Campaign: hand the tasks out, take the answers back, and plan the next round."""

from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from curator.output.blocks import Block, Caution, Headline, NextStep, Sentence
from curator.output.result import Result

from ..desk import declaration, free_path
from ..dialogs.dialog import ResultDialog
from ..dialogs.export import export
from ..keys import key
from ..widgets.blocks import ResultView
from ..widgets.fields import declared_fields
from .page import Page
from .results import ask_for_report

if TYPE_CHECKING:
    from curator.campaign.status import Status

MOST_PROBLEMS = 200


class CampaignScreen(Page):
    NAME = "campaign"
    HELP = """
        A round is a plan that was handed out. Export writes the latest plan for people to answer, and marks
        its tasks sent. Collect reads their files back, and shows what it would take before it takes
        anything. To give people links instead, run `curator links` and `curator serve` in a shell.

        A blank is not an answer, 0 is one, and a skip is a decline that is never asked again. Response is
        answers over all tasks asked. "In core" counts those in the core of all that a round promised.

        The next round keeps the last one's goal and limits, and goes by the response so far. It does not
        repeat a task that is still out. Late answers can still be collected.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("e", "export", "export", "Export the latest plan for people to answer"),
        key("c", "collect", "collect", "Collect answers, with a preview"),
        key("n", "next_round", "next round", "Plan the next round"),
        key("E", "expire", "give up", "Give up on the tasks that are still out, or on one person's"),
        key("b", "by_group", "by group", "Show the response by the next attribute", id="by-group"),
        key("o", "owed", "", "Write what each person is owed"),
        key("U", "undo", "", "Undo the latest collection", id="undo-collection"),
        key("R", "report", "", "Write a report as a web page and Markdown"),
    ]
    standing: "Status | None" = None
    _group = 0  # 0 is the latest plan's, and the rest count through the attributes

    def body(self) -> ComposeResult:
        yield ResultView()

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            self._load()

    def action_by_group(self) -> None:
        self._group += 1
        self._load(turn_to_groups=True)

    def action_export(self) -> None:
        export(self)

    def action_collect(self) -> None:
        if self.has_file():
            options = {name: declaration("collect").options[name] for name in ("files", "keep")}
            self.ask(
                "Collect answers",
                declared_fields(options, changes={"files": {"required": True, "blank": ""}}),
                self._preview,
                verb="preview",
                command=lambda values: self.desk.line("collect", values | {"dry_run": True}),
                work=lambda values, *_: self.desk.run("collect", values | {"dry_run": True}),
                scripted=False,
            )

    def action_expire(self) -> None:
        self.ask_to_run("expire", "Give up on tasks that are still out", self._tell, verb="give up")

    def action_owed(self) -> None:
        named = {"owed": {"default": free_path("owed.csv"), "required": True}}
        self.ask_to_run(
            "status", "Write what each person is owed", only=["owed"], changes=named, verb="write"
        )

    def action_undo(self) -> None:
        self.ask_to_run(
            "collect", "Undo a collection", self._tell, fixed={"undo": True}, only=["collection"], verb="undo"
        )

    def action_report(self) -> None:
        ask_for_report(self)

    async def action_next_round(self) -> None:
        await self.app.switch_mode("plan")
        self.app.page.prepare_next_round()

    def _load(self, turn_to_groups: bool = False) -> None:
        project, view, place = self.desk.project, self.view, self._group

        def read() -> tuple["Status", str | None]:
            specs = [None, *view.group_choices().specs] if place else [None]
            return project.status(group=specs[place % len(specs)]), specs[place % len(specs)]

        self.app.work.fetch(self, "status", read, lambda found: self._show(*found, turn_to_groups))

    def _show(self, status: "Status", group: str | None, turn_to_groups: bool) -> None:
        self.standing, view = status, self.query_one(ResultView)
        self.shows(self.desk.line("status", {"group": group}))
        # This screen's keys are the next steps, but for reminding people who have links.
        said = [block for block in status.blocks() if status.turnout or not isinstance(block, NextStep)]
        said = said if any(status.tasks.values()) else []
        view.show([*said, *([] if status.turnout else [_next_key(status)])], keep_place=True)
        if turn_to_groups and group and status.rounds:
            view.choose(1)
        elif self.focused is None:
            view.focus()

    def _preview(self, values: dict[str, Any]) -> None:
        trial = values.pop("result")
        values["skip_problems"] = bool(trial.problems)

        def done(result: Result) -> None:
            self.did(self.desk.line("collect", values))
            self.app.tell(" ".join(block.text for block in result.blocks() if isinstance(block, Headline)))
            self.app.reload()

        def take(agreed: bool | None) -> None:
            if agreed:
                self.app.work.start("Collecting", lambda *_: self.desk.run("collect", values), done)

        said = list(trial.blocks())
        cautions = [block for block in said if isinstance(block, Caution)]
        shown: list[Block] = [*cautions[:MOST_PROBLEMS], *said[len(cautions) :]]
        verb = "" if trial.replies.is_empty() else "collect the rest" if trial.problems else "collect"
        self.app.push_screen(ResultDialog("Preview: nothing is stored yet", shown, verb), take)

    def _tell(self, result: Result, _: dict[str, Any]) -> None:
        self.app.reload()
        self.app.push_screen(ResultDialog("Done", result.blocks()))


def _next_key(status: "Status") -> Block:
    if status.tasks["planned"]:
        return Sentence("Press e to export the planned tasks.")
    if status.tasks["sent"]:
        return Sentence("Press c to collect answers, E to give up on the rest, or n to plan the next round.")
    if status.rounds:
        end = "9 for the verdict" if status.conclusion.command == "verdict" else "8 for the results"
        return Sentence(f"Press {end}, or n to plan the next round.")
    return Sentence("There is nothing to hand out yet. Press n to plan the first round.")
