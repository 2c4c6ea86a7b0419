"""The one table. It holds a window of its rows, however many there are, and reads no text as markup."""

from collections.abc import Sequence
from typing import Any, ClassVar, Protocol

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.actions import SkipAction
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ..host import Host
from ..text import Part, rich
from ..theme import colour, ink
from .cells import GAP, Cell, DrawnColumn, ListedRows, lay_out

MARGIN = 60  # rows held on either side of those in sight


class Rows(Protocol):
    @property
    def total(self) -> int: ...

    def window(self, offset: int, limit: int) -> list[Any]: ...


class TableView(ScrollView, can_focus=True):
    ALLOW_SELECT = False
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1)", show=False, id="up"),
        Binding("down,j", "move(1)", show=False, id="down"),
        Binding("left,h", "pan(-12)", show=False, id="left"),
        Binding("right,l", "pan(12)", show=False, id="right"),
        Binding("pageup,ctrl+b,ctrl+u", "page(-1)", show=False, id="page-up"),
        Binding("pagedown,ctrl+f,ctrl+d", "page(1)", show=False, id="page-down"),
        Binding("home,g", "jump(0)", show=False, id="top"),
        Binding("end,G", "jump(-1)", show=False, id="bottom"),
        Binding("enter", "open", show=False, id="open"),
    ]
    app: Host
    legend: Sequence[Part] = ()

    class Picked(Message):
        def __init__(self, table: "TableView", row: Any) -> None:
            super().__init__()
            self.table, self.row = table, row

        @property
        def control(self) -> "TableView":
            return self.table

    class Opened(Picked):
        """Enter, or a click on the row under the cursor."""

    class Moved(Picked):
        """The cursor is on another row."""

    class SortAsked(Picked):
        """A click on a heading. `row` is the column's `sort`."""

    def __init__(
        self,
        id: str | None = None,
        empty: str = "",
        title: str = "",
        headings: bool = True,
        counted: bool = True,
    ) -> None:
        super().__init__(id=id, classes="panel")
        self.border_title = title
        self.empty, self.cursor, self.total = empty, 0, 0
        self.sorted_by = ("", False)
        self._head, self._counted = int(headings), counted
        self._columns: Sequence[DrawnColumn] = ()
        self._layout: list[tuple[DrawnColumn, int]] = []
        self._source: Rows | None = None
        self._start, self._held, self._outdated = 0, list[Any](), False

    @property
    def row(self) -> Any:
        """The row under the cursor, or None while it is not at hand."""
        return None if self._outdated else self.row_at(self.cursor)

    def outdate(self) -> None:
        """Other rows are on their way. These stay in sight against flicker, but no key acts on them."""
        self._outdated = True

    def row_at(self, place: int) -> Any:
        held = place < self.total and 0 <= place - self._start < len(self._held)
        return self._held[place - self._start] if held else None

    def show(self, columns: Sequence[DrawnColumn], rows: list[Any] | Rows, keep_place: bool = False) -> None:
        self._columns = columns
        if isinstance(rows, list):
            self._source, self._start, self._held, self.total = None, 0, rows, len(rows)
            self._outdated = False
        else:
            if type(rows) is not type(self._source) or isinstance(rows, ListedRows):
                self._held = []  # otherwise the old rows stand until the new ones come, so nothing flickers
            self._source, self.total = rows, rows.total
        self._measure()
        self._place_cursor(self.cursor if keep_place else 0)
        self._fetch(always=True)

    def render_line(self, y: int) -> Strip:
        place, style = self.scroll_offset.y + y - self._head, self.rich_style
        if not self.total:
            line = Strip([Segment(f" {self.empty}" if y == 0 else "", ink(self.app.theme, "muted"))])
        elif y < self._head:
            line = self._line(
                " ", [column.ruler or (self._heading(column), "muted bold") for column, _ in self._layout]
            )
        elif (row := self.row_at(place)) is not None:
            pointer = "▌" if place == self.cursor and self.has_focus else " "
            line = self._line(pointer, [column.cell(row) for column, _ in self._layout])
            if place == self.cursor:
                style += Style(
                    bgcolor=colour(self.app.theme, "cursor" if self.has_focus else "surface").rich_color
                )
        else:
            line = Strip([Segment(" …" if place < self.total else "", ink(self.app.theme, "muted"))])
        return line.crop_extend(
            self.scroll_offset.x, self.scroll_offset.x + self.size.width, None
        ).apply_style(style)

    def on_resize(self) -> None:
        self._measure()
        self._fetch()

    def watch_scroll_y(self, old_value: float, new_value: float) -> None:
        super().watch_scroll_y(old_value, new_value)
        self._fetch()

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is None:
            return
        place = self.scroll_offset.y + offset.y - self._head
        if offset.y < self._head:
            self._click_heading(offset.x + self.scroll_offset.x)
        elif place == self.cursor:
            self.action_open()
        elif place < self.total:
            self._place_cursor(place)

    def action_move(self, rows: int) -> None:
        self._place_cursor(self.cursor + rows)

    def action_page(self, pages: int) -> None:
        self._place_cursor(self.cursor + pages * self._in_sight)

    def action_jump(self, place: int) -> None:
        self._place_cursor(place % max(1, self.total))

    def action_pan(self, columns: int) -> None:
        if self.scroll_x == (self.max_scroll_x if columns > 0 else 0):
            raise SkipAction  # at the edge, the screen may have a use for the key
        self.scroll_to(x=self.scroll_x + columns, animate=False, immediate=True, force=True)

    def action_open(self) -> None:
        if self.row is not None:
            self.post_message(self.Opened(self, self.row))

    @property
    def _in_sight(self) -> int:
        return max(1, self.scrollable_content_region.height - self._head)

    def _line(self, pointer: str, cells: list[Cell]) -> Strip:
        pieces = [(pointer, "primary")]
        for (column, width), cell in zip(self._layout, cells, strict=True):
            pieces += [*column.fitted(cell, width), (" " * GAP, "")]
        return Strip(Segment(text, ink(self.app.theme, role)) for text, role in pieces)

    def _heading(self, column: DrawnColumn) -> str:
        sort, descending = self.sorted_by
        return column.title + ("↓" if descending else "↑") if sort and column.sort == sort else column.title

    def _click_heading(self, x: int) -> None:
        for column, width in self._layout:
            if 0 <= x < width + GAP and column.sort:
                self.post_message(self.SortAsked(self, column.sort))
            x -= width + GAP

    def _measure(self) -> None:
        self._layout = lay_out(self._columns, self.size.width - 1)
        width = sum(width + GAP for _, width in self._layout) - 1
        self.virtual_size = Size(width, self.total + self._head)
        self._label_foot()

    def _label_foot(self) -> None:
        more = "← more columns →  " if 0 < self.size.width < self.virtual_size.width else ""
        place = f"{self.cursor + 1:,} of {self.total:,}" if self.total and self._counted else ""
        self.border_subtitle = rich(*self.legend, (more + place).strip())

    def _place_cursor(self, place: int) -> None:
        self.cursor = max(0, min(place, self.total - 1))
        top = min(max(self.scroll_offset.y, self.cursor - self._in_sight + 1), self.cursor)
        self.scroll_to(y=top if self.size.height else 0, animate=False, immediate=True, force=True)
        self._label_foot()
        self.refresh()
        if self.row is not None:
            self.post_message(self.Moved(self, self.row))

    def _fetch(self, always: bool = False) -> None:
        source, top = self._source, self.scroll_offset.y
        near = (max(0, top - MARGIN // 3), min(self.total, top + self._in_sight + MARGIN // 3) - 1)
        if source is None or not self.total or not (always or any(self.row_at(end) is None for end in near)):
            return
        start, limit = max(0, top - MARGIN), self._in_sight + 2 * MARGIN

        def hold(rows: list[Any]) -> None:
            if source is self._source:
                self._start, self._held, self._outdated = start, rows, False
                self.refresh()

        if isinstance(source, ListedRows):
            hold(source.window(start, limit))
        else:
            self.app.work.fetch(self, "window", lambda: source.window(start, limit), hold)
