"""Results: what the answers say."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Select, Static

from curator.errors import InputError

from ..desk import free_path
from ..dialogs import handing
from ..dialogs.dialog import Reading
from ..keys import key
from ..text import group_title, rich
from ..widgets.fields import Field, Options, path
from ..widgets.form import Menu
from ..widgets.table import TableView
from . import results_tables as tables
from .page import Page

if TYPE_CHECKING:
    from curator.findings.results.result import ItemResults

MENUS: dict[str, Options] = {
    "method": [
        ("usual method", None),
        ("mean", "mean"),
        ("majority", "majority"),
        ("Dawid-Skene", "dawid-skene"),
    ],
    "group": [("usual groups", None)],
    "only": [("all answers", None), ("passive only", "passive"), ("solicited only", "solicited")],
}


class ResultsScreen(Page):
    NAME = "results"
    AUTO_FOCUS = "TableView"
    HELP = """
        Each item's result: a mean, the shares of its answers, or one label. The range in brackets is a 95%
        interval, and a star marks too few answers to rely on. Open a row for every figure.

        Majority takes the commonest label. Dawid-Skene learns each worker's habits, and trusts good workers
        more. Gold items, whose true labels you know, score the workers and the labels.

        Passive answers were given unasked, and solicited ones in reply to a task. People choose what to
        answer, so passive answers describe only those who answered.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("m", "step('method')", "method", "Use the next method"),
        key("b", "step('group')", "group by", "Group by the next attribute", id="next-attribute"),
        key("o", "step('only')", "", "Count all answers, or only the passive or the solicited"),
        key("v", "table", "next table", "Show the items, the workers or the groups", id="next-table"),
        key("s", "sort", "", "Sort the items another way"),
        key("t", "gold", "", "Score the workers on gold items, from a file of true labels"),
        key("i", "summary", "", "Read the whole summary"),
        key("w", "save", "save", "Save this table for other tools"),
        key("R", "report", "report", "Write a report as a web page and Markdown"),
    ]
    found: "ItemResults | None" = None
    _gold: object = None
    _table = _order = 0

    def body(self) -> ComposeResult:
        with Horizontal(classes="toolbar"):
            yield from (Menu(options, id=name) for name, options in MENUS.items())
        yield Static(rich(("Reading the answers…", "muted")), id="headline")
        yield TableView()

    @property
    def keywords(self) -> dict[str, Any]:
        chosen = {name: self.query_one(f"#{name}", Menu).value for name in MENUS}
        return chosen | {"gold": None if chosen["method"] == "mean" else self._gold}

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            self.app.work.fetch(
                self, "choices", self.view.group_choices, lambda found: self._offer(found.specs)
            )

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action in ("table", "sort", "summary", "save"):
            return self.found is not None and (action != "table" or len(tables.names(self.found)) > 1)
        return super().check_action(action, parameters)

    def on_resize(self) -> None:
        self.call_after_refresh(self._show, keep_place=True)

    def action_step(self, menu: str) -> None:
        self.query_one(f"#{menu}", Menu).action_step(1)

    def action_table(self) -> None:
        self._table += 1
        self._show()

    def action_sort(self) -> None:
        self._table, self._order = 0, self._order + 1
        self._show()

    def action_summary(self) -> None:
        self.app.push_screen(Reading("Results", self.found.summary if self.found else []))

    def action_report(self) -> None:
        handing.report(self, self.keywords["group"])

    def action_gold(self) -> None:
        def take(values: dict[str, Any]) -> None:
            self._gold, self._table = values["gold"], 1
            self._take(values["result"])

        field = Field("gold", "Gold items", "A file of items and their true labels.", path, required=True)
        self._ask("Score the workers", field, "score", take)

    def action_save(self) -> None:
        name, noun = ("workers", "accuracy") if self._shown == "workers" else ("out", "results")
        field = Field(
            name,
            "Write to",
            "CSV, TSV, JSON Lines or Parquet.",
            path,
            free_path(f"{noun}.csv"),
            required=True,
        )
        self._ask(f"Save the {noun}", field, "save", lambda values: self.app.tell(f"Wrote {values[name]}."))

    @on(Select.Changed)
    def _load(self) -> None:
        if self.view is not None:
            keywords, project = self.keywords, self.desk.project
            work = partial(project.results, **keywords)
            self.app.work.fetch(self, "results", work, self._take, self._refused)
            self.shows(self.desk.command("results", **keywords))

    @on(TableView.Opened)
    def _open(self, event: TableView.Opened) -> None:
        if self.found is not None and self._shown == "items":
            self.app.push_screen(Reading(event.row["item"], tables.about_item(self.found, event.row)))

    @property
    def _shown(self) -> str:
        names = tables.names(self.found) if self.found else ["items"]
        return names[self._table % len(names)]

    def _ask(self, title: str, field: Field, verb: str, then: Any) -> None:
        desk, keywords = self.desk, self.keywords
        self.ask(
            title,
            [field],
            then,
            verb=verb,
            command=lambda values: desk.command("results", **keywords | values),
            work=lambda values, *_: desk.project.results(**keywords | values),
        )

    def _offer(self, specs: list[str]) -> None:
        options = [*MENUS["group"], *((group_title(spec, self.view.nouns), spec) for spec in specs)]
        self.query_one("#group", Menu).offer(options, self.keywords["group"])
        self._load()

    def _refused(self, error: Exception) -> None:
        if not isinstance(error, InputError):
            self.app.fail(error)
        self.found = None
        self.query_one("#headline", Static).update(rich((getattr(error, "message", ""), "bold")))
        self.query_one(TableView).show_made(("", [], []))
        self.refresh_bindings()

    def _take(self, found: "ItemResults") -> None:
        self.found = found
        self.refresh_bindings()
        self._show()

    def _show(self, keep_place: bool = False) -> None:
        if (found := self.found) is not None:
            self.query_one("#headline", Static).update(rich(*tables.headline(found, self.has_class("-tall"))))
            table = self.query_one(TableView)
            title, columns, rows = tables.made(found, self._shown, self._order)
            table.border_title = rich(title)
            table.show(columns, rows, keep_place)
