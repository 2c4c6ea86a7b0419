"""Entities: find a user or an item, see where it stands, and mark it."""

from dataclasses import replace
from typing import ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widgets import Input, Select, Static

from curator.browse.lists import EntityList, EntityQuery

from ..dialogs.data import exclude_where
from ..dialogs.entity import MARK_KEYS, EntityDialog, entity_columns, toggle
from ..keys import key
from ..text import capital, rich
from ..widgets.form import Menu
from ..widgets.table import TableView
from .page import Page

SHOWS = (
    ("all", "all"),
    ("outside the core", "outside"),
    ("in the core", "inside"),
    ("marked", "marked"),
    ("excluded", "excluded"),
)
SORTS = ("core_number", "shortfall", "degree", "id", "label")


class EntitiesScreen(Page):
    NAME = "entities"
    AUTO_FOCUS = "TableView"
    HELP = """
        Every user and item. The core number is the highest rank at which it passes the core condition.
        "Lacks" is how many more observations it needs with members of the present core.

        Open one to see why it is outside, whom it has been observed with, and the cheapest way in. The
        search looks in ids and titles, and finds an attribute's value if you type all of it.

        A must-have is brought into the core by every plan. An unavailable person is asked nothing, but
        their observations count. An excluded entity's observations stop counting. The same key undoes each.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("slash", "search", "search", "Search ids, titles and attributes"),
        key("u", "step('side')", "side", "Switch between users and items", id="side"),
        key(
            "f", "step('show')", "filter", "Show all, those outside, inside, marked or excluded", id="filter"
        ),
        key("s", "sort", "sort", "Sort by the next column"),
        key("R", "reverse", "", "Reverse the order"),
        *MARK_KEYS,
        key("E", "exclude_where", "", "Exclude by attribute, such as rejected comments"),
        Binding("escape", "leave_search", show=False),
    ]
    wanted = EntityQuery()

    def body(self) -> ComposeResult:
        with Horizontal(classes="toolbar"):
            yield Menu([(self.view.nouns[side], side) for side in self.view.sides], id="side")
            yield Menu(SHOWS, id="show")
            yield Static("/", classes="label")
            yield Input(placeholder="search", compact=True, id="search")
        yield TableView(empty="Nothing matches.")

    def follow(self, data_changed: bool) -> None:
        self._load(keep_place=True)

    def action_search(self) -> None:
        self.query_one(Input).focus()

    @on(Input.Submitted)
    def action_leave_search(self) -> None:
        self.query_one(TableView).focus()

    def action_step(self, name: str) -> None:
        self.query_one(f"#{name}", Menu).action_step(1)

    def action_sort(self) -> None:
        self._want(sort=SORTS[(SORTS.index(self.wanted.sort) + 1) % len(SORTS)], descending=False)

    def action_reverse(self) -> None:
        self._want(descending=not self.wanted.descending)

    def action_mark(self, mark: str) -> None:
        if (entity := self.query_one(TableView).row) is not None:
            toggle(self, entity, mark)

    def action_exclude_where(self) -> None:
        if self.has_file():
            exclude_where(self)

    @on(Select.Changed)
    @on(Input.Changed)
    def _filter(self, event: Select.Changed | Input.Changed) -> None:
        self._want(**{str(event.control.id): str(event.value).strip()})

    @on(TableView.SortAsked)
    def _sort(self, event: TableView.SortAsked) -> None:
        self._want(sort=event.row, descending=self.wanted.sort == event.row and not self.wanted.descending)

    @on(TableView.Opened)
    def _open(self, event: TableView.Opened) -> None:
        self.app.push_screen(EntityDialog(event.row))

    def _want(self, **changes: object) -> None:
        before, self.wanted = self.wanted, replace(self.wanted, **changes)  # type: ignore[arg-type]
        if before != self.wanted:
            self.query_one(TableView).outdate()
            self._load(keep_place=False)

    def _load(self, keep_place: bool) -> None:
        view, wanted, rank = self.view, self.wanted, self.desk.rank

        def show(found: EntityList) -> None:
            table = self.query_one(TableView)
            table.border_title = rich(f"{capital(view.nouns[wanted.side])} at rank {rank}")
            table.sorted_by = (wanted.sort, wanted.descending)
            table.show(entity_columns(view, wanted.side), found, keep_place)

        self.app.work.fetch(self, "list", lambda: view.entities(wanted, rank), show)
        self.shows(self.desk.command("audit", rank=rank, entities="entities.csv"))
