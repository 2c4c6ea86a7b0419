"""One entity: where it stands, why, the cheapest way in, its neighbours and its marks."""

import threading
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.errors import CuratorError
from curator.output.blocks import Row, Table
from curator.text import count, singular

from ..keys import key
from ..screens.page import Page
from ..text import Part, brief, named, one_line, prompt, rich
from ..widgets.blocks import Pane
from ..widgets.cells import DrawnColumn, number
from ..widgets.table import TableView
from .dialog import Dialog, button

if TYPE_CHECKING:
    import polars as pl

    from curator.browse.lists import Entity, EntityList
    from curator.browse.view import View
    from curator.compute.graph.sample import Side

MARK_KEYS: list[BindingType] = [
    key("m", "mark('must-have')", "must-have", "Mark as a must-have, or unmark"),
    key("U", "mark('unavailable')", "", "Mark as unavailable, or unmark"),
    key("X", "mark('excluded')", "", "Exclude from the data, or bring back"),
]


def toggle(page: Page, entity: "Entity", mark: str) -> None:
    if not page.has_file():
        return
    desk, side = page.desk, entity.side
    undo = entity.excluded if mark == "excluded" else mark in entity.marks

    def write() -> str:
        if mark == "excluded":
            desk.project.exclude(side, [entity.id], undo=undo)
            return desk.command("exclude", side=side, id=entity.id, undo=undo)
        desk.run("mark", {"mark": mark, "ids": [entity.id], "side": side, "undo": undo})
        return desk.command("mark", mark, entity.id, side=side, undo=undo)

    def done(command: str) -> None:
        page.did(command)
        page.app.tell(f"{named(entity.id, entity.label, 60)} is {'no longer' if undo else 'now'} {mark}.")
        page.app.reload()

    page.app.work.fetch(page, (side, entity.num, mark), write, done)


MAX_PARTNERS = 6
TITLE_WIDTH = 60


def standing(entity: "Entity") -> tuple[str, str]:
    if entity.excluded:
        return ("✕ excluded", "muted")
    return ("○ outside", "accent") if entity.shortfall else ("● in core", "primary")


def entity_columns(view: "View", side: "Side") -> list[DrawnColumn]:
    columns = [
        DrawnColumn(
            "id",
            lambda entity: entity.id,
            min(max(3, view.id_length[side]), 20),
            grow=0 if view.titled[side] else 1,
            sort="id",
        ),
        DrawnColumn("title", lambda entity: entity.label or "", 8, grow=5, sort="label"),
        number("obs.", lambda entity: entity.degree, 6, sort="degree"),
        number("core", lambda entity: entity.core_number, sort="core_number"),
        number("lacks", lambda entity: entity.shortfall or None, sort="shortfall"),
        DrawnColumn("standing", _standing_or_mark, 13),
    ]
    return [column for column in columns if column.sort != "label" or view.titled[side]]


def _standing_or_mark(entity: "Entity") -> tuple[str, str]:
    text, role = standing(entity)
    return (
        (f"{text[0]} {entity.marks[0]}" + "+" * (len(entity.marks) - 1), "success")
        if entity.marks
        else (text, role)
    )


def _way_in(view: "View", entity: "Entity", tasks: "pl.DataFrame") -> list[Part]:
    """The entity's own tasks by name, and a count of those that bring in others to hold it up."""
    partners = [item for user, item in tasks.rows() if user == entity.id and entity.side == "users"]
    if entity.side == "items" or view.kind == "undirected":
        partners += [user for user, item in tasks.rows() if item == entity.id]
    if not partners:
        return []
    other: Side = "items" if entity.side == "users" else "users"
    titles = view.titles(other, partners[:MAX_PARTNERS])
    names = [named(id_, titles.get(id_), 30) for id_ in partners[:MAX_PARTNERS]]
    listed = " · ".join(names) + (f", and {more:,} more" if (more := len(partners) - len(names)) else "")
    ask = f"Ask about {listed}." if entity.side == "users" else f"Ask {view.nouns['users']} {listed}."
    rest = len(tasks) - len(partners)
    others = f" Others need {count(rest, 'tasks')} to hold it up." if rest else ""
    return [(f"\n{ask}{others}", "muted")]


class EntityListDialog(Dialog):
    """Some entities, such as a group's members."""

    BINDINGS: ClassVar[list[BindingType]] = MARK_KEYS
    DEFAULT_CLASSES = "large"
    AUTO_FOCUS = "TableView"

    def __init__(self, title: str, find: Callable[["View", int], "EntityList"]) -> None:
        super().__init__(title)
        self._find = find

    def body(self) -> ComposeResult:
        yield TableView(empty="None.")

    def buttons(self) -> ComposeResult:
        yield button("m", "must-have", "mark('must-have')")
        yield button("U", "unavailable", "mark('unavailable')").add_class("for-people")
        yield button("X", "exclude", "mark('excluded')")
        yield from super().buttons()

    def on_screen_resume(self) -> None:
        self.catch_up()

    def catch_up(self) -> None:
        view, rank = self.app.page.view, self.app.page.desk.rank

        def show(found: "EntityList") -> None:
            self.query_one(".for-people").display = self._marked_side(found) == "users"
            self.query_one(TableView).show(entity_columns(view, found.side), found, keep_place=True)

        self.app.work.fetch(self, "list", lambda: self._find(view, rank), show)

    def _marked_side(self, listed: "EntityList") -> "Side":
        return listed.side

    def action_mark(self, mark: str) -> None:
        if (entity := self.query_one(TableView).row) is not None:
            toggle(self.app.page, entity, mark)

    @on(TableView.Opened)
    def _open(self, event: TableView.Opened) -> None:
        self.app.push_screen(EntityDialog(event.row))


class EntityDialog(EntityListDialog):
    def __init__(self, entity: "Entity") -> None:
        super().__init__(
            named(entity.id, entity.label, TITLE_WIDTH), lambda view, rank: view.neighbours(entity, rank)
        )
        self.entity, self._stop = entity, threading.Event()

    def on_unmount(self) -> None:
        self._stop.set()

    def body(self) -> ComposeResult:
        with Pane():
            yield Static(id="facts")
            yield Static(id="why", classes="spaced")
        yield TableView(empty="None.", title="Observed with")
        yield Static(classes="command")

    def catch_up(self) -> None:
        super().catch_up()
        desk, entity = self.app.page.desk, self.entity
        view, rank = desk.view, desk.rank

        def look() -> tuple["Entity", dict[str, str]]:
            return view.entity(entity.side, entity.num, rank), view.attributes(entity)

        self.app.work.fetch(self, "facts", look, lambda found: self._show(*found))
        command = desk.command("explain", **{f"{entity.side[:-1]}_id": entity.id}, rank=rank)
        self.query_one(".command", Static).update(rich(*prompt(command)))

    def action_mark(self, mark: str) -> None:
        toggle(self.app.page, self.entity, mark)

    def _marked_side(self, listed: "EntityList") -> "Side":
        return self.entity.side

    def _show(self, entity: "Entity", attributes: dict[str, str]) -> None:
        desk, self.entity = self.app.page.desk, entity
        text, role = standing(entity)
        parts: list[Part] = [
            (text, f"{role} bold"),
            *((f"  ★ {mark}", "success bold") for mark in entity.marks),
        ]
        facts = [f"{singular(desk.view.nouns[entity.side])} {one_line(entity.id)}"]
        if not entity.excluded:
            facts += [count(entity.degree or 0, "observations"), f"core number {entity.core_number}"]
        parts.append("  " + " · ".join(facts))
        if entity.label and one_line(entity.label) != self.heading:
            parts.append(f"\n{entity.label}")
        if shown := [
            f"{name}: {brief(value, 60)}"
            for name, value in attributes.items()
            if value not in ("0", entity.label)
        ]:
            parts.append(("\n" + " · ".join(shown), "muted"))
        self.query_one("#facts", Static).update(rich(*parts))
        self._explain(entity)

    def _explain(self, entity: "Entity") -> None:
        """The planner finds the way in. It is stopped when the dialog closes, or is asked again."""
        desk, why = self.app.page.desk, self.query_one("#why", Static)
        self._stop.set()
        if entity.excluded:
            why.update(rich("Its observations do not count. Press X to bring it back."))
            return
        stop = self._stop = threading.Event()

        def explain() -> list[Part]:
            try:
                found = desk.project.explain(
                    **{f"{entity.side[:-1]}_id": entity.id}, rank=desk.rank, stop=stop
                )
            except CuratorError as error:
                return [str(error)]
            untitled = " ".join(replace(found, label=None).summary)  # the title stands above
            return [untitled, *_way_in(desk.view, entity, found.tasks)]

        lacks = f"It needs {entity.shortfall} more with members of the core. Looking for the cheapest way in…"
        why.update(rich((lacks if entity.shortfall else "", "muted")))
        self.app.work.fetch(
            self, "why", explain, lambda parts: None if stop.is_set() else why.update(rich(*parts))
        )


class RowDialog(Dialog):
    """A row of a result's table in full, from which the user or the item that it names can be opened."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("u", "open('users')"),
        Binding("i", "open('items')"),
        Binding("enter", "close"),
    ]

    def __init__(self, table: Table, row: Row) -> None:
        super().__init__(brief(str(table.columns[0].cell(row)), TITLE_WIDTH))
        self._cells = [(column.heading, str(column.cell(row))) for column in table.columns]
        self._ids = {
            column.side: row[column.value]
            for column in table.columns
            if column.side and isinstance(column.value, str)
        }

    def body(self) -> ComposeResult:
        with Pane():
            for heading, cell in self._cells:
                yield Static(rich((f"{heading}: " if heading else "", "muted"), cell))

    def buttons(self) -> ComposeResult:
        for side in self._ids:
            yield button(side[0], f"open the {singular(self.app.page.view.nouns[side])}", f"open('{side}')")
        yield from super().buttons()

    def action_open(self, side: "Side") -> None:
        desk = self.app.page.desk

        def show(entity: "Entity") -> None:
            self.app.push_screen(EntityDialog(entity))

        if side in self._ids:
            self.app.work.fetch(
                self, "entity", lambda: desk.view.named(side, self._ids[side], desk.rank), show
            )
