"""Results: what the answers say."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Select

from curator.errors import InputError

from ..desk import free_path
from ..dialogs.dialog import ResultDialog
from ..keys import key
from ..text import group_title
from ..widgets.blocks import ResultView
from ..widgets.fields import Options
from ..widgets.form import Menu
from .page import Page

if TYPE_CHECKING:
    from curator.campaign.form import Form
    from curator.findings.results.result import ItemResults

METHODS = {"mean": "mean", "majority": "majority", "dawid-skene": "weighted vote"}
MENUS: dict[str, Options] = {
    "method": [("automatic", None), *((words, method) for method, words in METHODS.items())],
    "group": [("no groups", None)],
    "only": [("all answers", None), ("given unasked", "passive"), ("replies to tasks", "solicited")],
    "scale_number": [("the main scale", None)],
}
AUDIENCES = (("a technical reader", "technical"), ("a council", "council"))


class ResultsScreen(Page):
    NAME = "results"
    HELP = """
        Each item's result: a mean, the shares of its answers, or one label. The range in brackets is a 95%
        interval, and a star marks too few answers to rely on. Open a row for every figure.

        A majority trusts every worker alike. A weighted vote (Dawid-Skene) learns each
        one's habits. Gold items, whose true labels you know, score the workers and check how sure the labels
        are.

        People choose what to answer, so answers given unasked describe only those who gave them.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("m", "step('method')", "method", "Sum the answers up another way"),
        key("b", "step('group')", "group by", "Group by the next attribute", id="next-attribute"),
        key("o", "step('only')", "", "Count all answers, those given unasked, or the replies to tasks"),
        key("t", "gold", "gold", "Score the workers on gold items, from a file of true labels"),
        key("w", "save", "save", "Save this table for other tools"),
        key("R", "report", "report", "Write a report as a web page and Markdown"),
    ]
    found: "ItemResults | None" = None
    _gold: object = None
    _groups: Options = ()

    def body(self) -> ComposeResult:
        with Horizontal(classes="toolbar"):
            yield from (Menu(options, id=name) for name, options in MENUS.items())
        yield ResultView()

    def on_mount(self) -> None:
        self._menu("scale_number").display = False
        self.query_one(ResultView).say(("Reading the answers…", "muted"))
        self.query_one(ResultView).focus()

    @property
    def keywords(self) -> dict[str, Any]:
        chosen = {name: self._menu(name).value for name in MENUS}
        return chosen | {"gold": None if chosen["method"] == "mean" else self._gold}

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            self.app.work.fetch(
                self, "choices", self.view.group_choices, lambda found: self._offer(found.specs)
            )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("save", "gold"):
            return self.found is not None and (action == "save" or self.found.workers is not None)
        return super().check_action(action, parameters)

    def action_step(self, menu: str) -> None:
        self._menu(menu).action_step(1)

    def action_report(self) -> None:
        ask_for_report(self, self.keywords["group"])

    def action_gold(self) -> None:
        def take(found: "ItemResults", values: dict[str, Any]) -> None:
            self._gold = values["gold"]
            self._take(found)
            self.query_one(ResultView).choose(1)

        self._ask("Score the workers", "gold", {}, "score", take)

    def action_save(self) -> None:
        shown = self.query_one(ResultView).table
        of_workers = shown is not None and shown.table.columns[0].side == "users"
        name, noun = ("workers", "accuracy") if of_workers else ("out", "results")
        start = {"default": free_path(f"{noun}.csv")}
        self._ask(
            f"Save the {noun}", name, start, "save", lambda _, values: self.app.tell(f"Wrote {values[name]}.")
        )

    @on(Select.Changed)
    def _load(self) -> None:
        if self.view is not None:
            work = partial(self.desk.run, "results", self.keywords)
            self.app.work.fetch(self, "results", work, self._take, self._refused)
            self.shows(self.desk.line("results", self.keywords))

    @on(ResultView.Opened)
    def _open(self, event: ResultView.Opened) -> None:
        if self.found is not None and "item" in event.row:
            event.stop()
            item, noun = event.row["item"], event.table.headings[0]
            self.app.push_screen(ResultDialog(f"{noun} {item}", self.found.item_blocks(item)))

    def _menu(self, name: str) -> Menu:
        return self.query_one(f"#{name}", Menu)

    def _ask(self, title: str, name: str, start: dict[str, Any], verb: str, then: Any) -> None:
        self.ask_to_run(
            "results",
            title,
            then,
            fixed={key: value for key, value in self.keywords.items() if key != name},
            first=[name],
            without={"out", "workers"} - {name},
            changes={name: start | {"required": True, "blank": ""}},
            verb=verb,
        )

    def _offer(self, specs: list[str]) -> None:
        self._groups = [(group_title(spec, self.view.nouns), spec) for spec in specs]
        self._menu("group").offer([*MENUS["group"], *self._groups], self.keywords["group"])
        self._load()

    def _refused(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            self.app.fail(error)
        self.found = None
        self.query_one(ResultView).say((getattr(error, "message", ""), "bold"))
        self.refresh_bindings()

    def _take(self, found: Any) -> None:
        """A menu that is left to Curator says what Curator chose."""
        self.found, chosen = found, self.keywords
        if chosen["method"] is None:
            self._menu("method").offer([(f"auto: {METHODS[found.method]}", None), *MENUS["method"][1:]], None)
        if chosen["group"] is None and found.group:
            self._menu("group").offer([(f"auto: {found.group}", None), *self._groups], None)
        scales = [(use.scale, use.number) for use in found.scales]
        self._menu("scale_number").offer([*MENUS["scale_number"], *scales], chosen["scale_number"])
        self._menu("scale_number").display = len(scales) > 1
        self.query_one(ResultView).show(found.blocks(), keep_place=True)
        self.refresh_bindings()


def ask_for_report(page: Page, group: str | None = None) -> None:
    def ask(form: "Form") -> None:
        changes: dict[str, dict[str, Any]] = {
            "out": {"default": free_path("report.html"), "required": True},
            "audience": {
                "default": "council" if form.scale.values == [1, 0, -1] else "technical",
                "options": AUDIENCES,
            },
            "rank": {"default": page.desk.rank, "when": lambda choices: choices["audience"] == "technical"},
            "group": {"default": group},
        }
        first, without = ["out", "audience", "topic", "rank", "group"], ["min_per_user", "min_per_item"]
        page.ask_to_run(
            "report", "Write a report", first=first, without=without, changes=changes, verb="write"
        )

    page.app.work.fetch(page, "form", page.desk.project.form, ask)
