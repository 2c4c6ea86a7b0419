"""Any result's blocks on screen: its words, warnings first, above as many tables and charts as fit."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, ClassVar

from rich.cells import cell_len
from textual import events, on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.message import Message
from textual.strip import Strip
from textual.widgets import Static

from curator.output import blocks
from curator.output.blocks import Block, Caution, Headline, NextStep, Row, Section, Sentence, Table
from curator.output.charts import ResultChart
from curator.text import percent

from ..host import Host
from ..keys import key, screen_for
from ..text import Part, brief, one_line, rich
from ..theme import SERIES_ROLES
from .canvas import DrawnWidget
from .cells import FILLS, GAP, DrawnColumn, ListedRows, Span, Stack
from .chart import Axis, Line, Plot
from .table import TableView

FRAME = 3  # a panel's borders and its headings
LEAST_LINES, CHART_LINES = 8, 12
LEAST_CHART_WIDTH, LEAST_TEXT_WIDTH, MOST_TEXT_WIDTH = 50, 16, 90
MOST_TAB_WIDTH = 28
MEASURED_ROWS = 200


class Pane(VerticalScroll):
    """Text that scrolls, by the same keys as a table."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "scroll_up", show=False),
        Binding("j", "scroll_down", show=False),
        Binding("g", "scroll_home", show=False),
        Binding("G", "scroll_end", show=False),
    ]


class BlockTable(TableView):
    """Only the rows in sight are formatted. A column that names a key of its rows can be sorted by."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("s", "sort", "", "Sort the table by its next column"),
        key("ctrl+r", "reverse", "", "Reverse the table's order"),
    ]

    def __init__(self, table: Table) -> None:
        super().__init__(counted=len(table.rows) > LEAST_LINES)
        self.table, self.title, self.lines = table, table.title, len(table.rows) + FRAME
        self.border_title = rich(one_line(table.title))
        cells = table.cells(MEASURED_ROWS)
        self.columns = [
            _fitted(column, [str(row[place]) for row in cells], column.is_text or not place)
            for place, column in enumerate(table.columns)
        ]
        self.natural_width = sum(min(column.most, 30) + GAP for column in self.columns) + FRAME + 1

    def on_mount(self) -> None:
        self.sort_by(*self.sorted_by, keep_place=True)

    def sort_by(self, name: str, descending: bool, keep_place: bool = False) -> None:
        self.sorted_by, rows = (name, descending), self.table.rows
        if name and isinstance(rows, Sequence):
            known = [row for row in rows if row[name] is not None]
            known.sort(key=lambda row: _sortable(row[name]), reverse=descending)
            rows = known + [row for row in rows if row[name] is None]
        elif name and not isinstance(rows, Sequence):
            rows = rows.sort(name, descending=descending, nulls_last=True, maintain_order=True)
        columns = [_with_arrow(column) if name and column.sort == name else column for column in self.columns]
        self.show(columns, ListedRows(rows), keep_place)

    def action_sort(self) -> None:
        names = list(dict.fromkeys(["", *(column.sort for column in self.columns)]))
        self.sort_by(names[(names.index(self.sorted_by[0]) + 1) % len(names)], False)

    def action_reverse(self) -> None:
        self.sort_by(self.sorted_by[0], not self.sorted_by[1])

    @on(TableView.SortAsked)
    def _sort_by_heading(self, event: TableView.SortAsked) -> None:
        event.stop()
        self.sort_by(event.row, self.sorted_by == (event.row, False))

    @on(TableView.Opened)
    def _open(self, event: TableView.Opened) -> None:
        event.stop()
        self.post_message(ResultView.Opened(self.table, event.row))


def _fitted(column: blocks.Column, cells: list[str], is_text: bool) -> DrawnColumn:
    """Text gives way where the table is too wide, and figures never do."""
    sort = column.value if isinstance(column.value, str) else column.sort
    widest = min(MOST_TEXT_WIDTH, max(map(cell_len, [column.heading, *cells])))
    width = min(widest, LEAST_TEXT_WIDTH) if is_text else widest
    return DrawnColumn(
        column.heading, lambda row: str(column.cell(row)), width, 1, not is_text, sort=sort, most=widest
    )


def _with_arrow(column: DrawnColumn) -> DrawnColumn:
    return replace(column, width=max(column.width, cell_len(column.title) + 1))


def _sortable(value: Any) -> Any:
    return value if isinstance(value, int | float) else str(value).casefold()


class LineChart(Plot):
    lines = CHART_LINES

    def __init__(self, title: str, chart: ResultChart) -> None:
        super().__init__()
        self.title, self.border_title = title, rich(one_line(chart.description))
        across = [place for series in chart.series for place in series.places]
        up = [value for series in chart.series for value in series.values]
        self.show(
            [Line(series.name, series.places, series.values) for series in chart.series],
            Axis.around([*across, *([] if chart.mark is None else [chart.mark])], "x" in chart.log),
            Axis.around([0, *up], "y" in chart.log, chart.shares),
            chart.mark,
            chart.across,
        )


class RowChart(TableView):
    """Bars or intervals, as a table whose last column is drawn along one axis."""

    def __init__(self, title: str, chart: ResultChart) -> None:
        super().__init__(counted=False)
        self.title, self.border_title = title, rich(one_line(chart.description))
        self._chart, self._are_bars = chart, chart.kind == "bars"
        own = range(1 if self._are_bars else len(chart.series))
        self._rows = [(row, series) for row in range(len(chart.names)) for series in own]
        self.lines = len(self._rows) + FRAME
        if self._are_bars:
            ends = [0, *(sum(self._parts(row)) for row, _ in self._rows)]
        else:
            ends = [end for one in chart.series for end in (*one.low, *one.values, *one.high)]
        self._axis = Axis.around([*ends, *([] if chart.mark is None else [chart.mark])], share=chart.shares)
        self.legend = list(self._legend())

    def on_mount(self) -> None:
        chart = self._chart
        names, series = chart.names, [one.name for one in chart.series]
        columns = [
            _names(names, lambda at: "" if at[1] else names[at[0]]),
            *([] if self._are_bars or len(series) < 2 else [_names(series, lambda at: series[at[1]])]),
            DrawnColumn("", self._figure, 7, right=True),
            DrawnColumn("", self._drawn, 12, grow=3, ruler=self._axis),
        ]
        self.show(columns, self._rows, keep_place=True)

    def _legend(self) -> Iterator[Part]:
        if self._are_bars and len(self._chart.series) > 1:
            for place, series in enumerate(self._chart.series):
                yield FILLS[place % len(FILLS)] * 2, SERIES_ROLES[place % len(SERIES_ROLES)]
                yield f" {brief(series.name, 16)}  "
        else:
            yield one_line(self._chart.across)

    def _parts(self, row: int) -> list[float]:
        return [value if math.isfinite(value := one.values[row]) else 0 for one in self._chart.series]

    def _figure(self, at: tuple[int, int]) -> str:
        value = self._chart.series[at[1]].values[at[0]]
        if not math.isfinite(value) or (self._are_bars and len(self._chart.series) > 1):
            return ""
        return percent(value) if self._chart.shares else blocks.plain(value)

    def _drawn(self, at: tuple[int, int]) -> Stack | Span:
        row, series = at[0], self._chart.series[at[1]]
        if self._are_bars:
            return Stack([part / self._axis.high for part in self._parts(row)])
        ends = (series.low[row], series.values[row], series.high[row], self._chart.mark)
        low, middle, high, rule = (
            None if end is None or math.isnan(end) else float(self._axis.place(end).clip(0, 1))
            for end in ends
        )
        return Span(low, middle, high, rule=rule, role=SERIES_ROLES[at[1] % len(SERIES_ROLES)])


def _names(names: Sequence[str], cell: Any) -> DrawnColumn:
    widest = min(30, max(map(cell_len, names), default=1))
    return DrawnColumn("", cell, min(widest, 8), grow=2, most=widest)


Figure = BlockTable | LineChart | RowChart


class FigureTabs(DrawnWidget):
    """The names of all tables and charts, where some are out of sight. A click shows one."""

    names: Sequence[str] = ()
    current = 0

    def draw(self, width: int, height: int) -> list[Strip]:
        return [
            self.line(
                *(
                    (name, "primary bold" if place == self.current else "muted")
                    for place, name in self._fitted()
                )
            )
        ]

    async def on_click(self, event: events.Click) -> None:
        x = event.x
        for place, name in self._fitted():
            if 0 <= x < cell_len(name) and isinstance(self.parent, ResultView):
                self.parent.choose(place)
            x -= cell_len(name)

    def _fitted(self) -> list[tuple[int, str]]:
        """All of them if they fit, and else the current one and those after it."""
        tabs = [
            (place, f" {'▸' if place == self.current else '·'} {brief(name, MOST_TAB_WIDTH)} ")
            for place, name in enumerate(self.names)
        ]
        if sum(cell_len(name) for _, name in tabs) <= self.size.width:
            return tabs
        tabs = tabs[self.current :] + tabs[: self.current]
        ends = accumulate(cell_len(name) for _, name in tabs)
        fitting = min(len(tabs) - 1, max(1, sum(end <= self.size.width - len(" +99 more") for end in ends)))
        return [*tabs[:fitting], (tabs[fitting][0], f" +{len(tabs) - fitting} more")]


class ResultView(Vertical):
    """`show(result.blocks())` is all that a screen need do. On a wide one, charts stand beside tables."""

    BINDINGS: ClassVar[list[BindingType]] = [
        key("v", "step", "next table", "Show the next table or chart", id="next-table"),
        key("i", "words", "all the text", "Give the text the whole screen, or take it back", id="words"),
    ]
    app: Host

    class Opened(Message):
        """Enter on a row. Unless a screen stops this, the row is shown in full."""

        def __init__(self, table: Table, row: Row) -> None:
            super().__init__()
            self.table, self.row = table, row

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.blocks: list[Block] = []
        self.figures: list[Figure] = []
        self._current, self._words, self._tabs = 0, Static(), FigureTabs()
        self._pane = Pane(self._words, classes="words")
        self._tables, self._charts = Vertical(classes="tables"), Vertical(classes="charts")
        self._area = Container(self._tables, self._charts, classes="figures")

    def compose(self) -> ComposeResult:
        yield from (self._pane, self._tabs, self._area)

    @property
    def table(self) -> BlockTable | None:
        """The chosen figure if it is a table. Its `row` is under the cursor, and its `table` is the block."""
        chosen = self.figures[self._current] if self.figures else None
        return chosen if isinstance(chosen, BlockTable) else None

    def say(self, *parts: Part) -> None:
        """Words alone, such as what to press while there is no result."""
        self.show([])
        self._words.update(rich(*parts))

    def show(self, said: Iterable[Block], keep_place: bool = False) -> None:
        """With `keep_place`, a table that was there before keeps its order and its cursor."""
        self.blocks, before, had_focus = blocks.arranged(said), self.figures, self.has_focus_within
        self._words.update(rich(*self._lines(self.blocks))[1:])
        self.figures = sorted(_figures(self.blocks), key=lambda figure: not isinstance(figure, BlockTable))
        if keep_place and len(before) == len(self.figures):
            _carry_places(before, self.figures)
        else:
            self._current = 0
            self._pane.scroll_home(animate=False)
        if had_focus:
            self.screen.set_focus(self._pane)
        for figure in before:
            figure.display = False
            figure.remove()
        for figure in self.figures:
            (self._tables if isinstance(figure, BlockTable) else self._charts).mount(figure)
        self.set_class(not self.figures, "words-only")
        self._arrange()
        self.call_after_refresh(self._arrange)
        if had_focus:
            self.focus()

    def focus(self, scroll_visible: bool = True) -> "ResultView":
        chosen = self.figures[self._current] if self.figures and not self.has_class("words-only") else None
        self.screen.set_focus(chosen if isinstance(chosen, TableView) else self._pane)
        return self

    def choose(self, place: int) -> None:
        self._current = place
        self.remove_class("words-only")
        self._arrange()
        self.focus()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "words":
            return bool(self.figures) and (self._pane.max_scroll_y > 0 or self.has_class("words-only"))
        return action != "step" or len(self.figures) > 1

    def action_step(self) -> None:
        if self.figures:
            self.choose((self._current + 1) % len(self.figures))

    def action_words(self) -> None:
        self.toggle_class("words-only")
        self.call_after_refresh(self._arrange)
        self.focus()

    def on_resize(self) -> None:
        self.call_after_refresh(self._arrange)

    def on_descendant_focus(self, event: events.DescendantFocus) -> None:
        if event.widget.has_focus and event.widget in self.figures:
            self._tabs.current = self._current = self.figures.index(event.widget)
            self._tabs.redraw()

    def _lines(self, said: Sequence[Block]) -> Iterator[Part]:
        """Each line begins with its line break. Sections' warnings come first too, as tables stand apart."""
        every = list(blocks.flattened(said))
        yield from ((f"\n! {block.text}", "warning") for block in every if isinstance(block, Caution))
        yield from _sentences(said)
        desk = self.app.desk
        for step in (block for block in every if isinstance(block, NextStep)):
            yield f"\n{step.purpose}: ", "success bold"
            if (screen := screen_for(step.command)) and screen[1].lower() != self.app.current_mode:
                yield from ((screen[0], "primary bold"), f" {screen[1]}  ")
            yield (
                (desk.command(step.command, *step.arguments, **step.options) if desk else step.command),
                "muted",
            )

    def _arrange(self) -> None:
        tables = [figure for figure in self.figures if isinstance(figure, BlockTable)]
        charts = self.figures[len(tables) :]
        needed = max((table.natural_width for table in tables), default=0)
        beside = bool(tables and charts) and self.size.width >= max(110, needed + LEAST_CHART_WIDTH)
        self.set_class(beside, "beside")
        self._tables.styles.width = max(needed, self.size.width // 2) if beside else "1fr"
        room = self.size.height - self._pane.outer_size.height
        columns: list[Sequence[Figure]] = [tables, charts] if beside else [self.figures]
        self._tabs.display = any(
            sum(figure.lines for figure in own) > room and len(own) > 1 for own in columns
        )
        for own in columns if self.figures else ():
            chosen = self.figures[self._current]
            _fill(own, own.index(chosen) if chosen in own else 0, room - self._tabs.display)
        self._tabs.names, self._tabs.current = [figure.title for figure in self.figures], self._current
        self._tabs.redraw()
        self.refresh_bindings()


def _sentences(said: Sequence[Block]) -> Iterator[Part]:
    for block in said:
        if isinstance(block, Headline | Sentence):
            yield f"\n{block.text}", "bold" if isinstance(block, Headline) else ""
        elif isinstance(block, Section) and (inner := list(_sentences(block.blocks))):
            yield from [(f"\n{block.title}", "muted bold"), *inner] if block.title else inner


def _figures(said: Sequence[Block], title: str = "") -> Iterator[Figure]:
    for block in said:
        if isinstance(block, Section):
            yield from _figures(block.blocks, block.title)
        elif isinstance(block, Table):
            yield BlockTable(block if block.title else replace(block, title=title or block.headings[0]))
        elif isinstance(block, blocks.Chart):
            kind = LineChart if block.chart.kind == "lines" else RowChart
            yield kind(f"Chart: {block.name.replace('_', ' ')}", block.chart)


def _carry_places(before: Sequence[Figure], after: Sequence[Figure]) -> None:
    for old, new in zip(before, after, strict=True):
        if isinstance(old, BlockTable) and isinstance(new, BlockTable):
            new.cursor = old.cursor
            if old.sorted_by[0] in [column.sort for column in new.columns]:
                new.sorted_by = old.sorted_by


def _fill(figures: Sequence[Figure], chosen: int, room: int) -> None:
    """Show the chosen figure, those before it that fit whole, and those after it for which room is left."""
    first = next(
        (start for start in range(chosen) if sum(one.lines for one in figures[start : chosen + 1]) <= room),
        chosen,
    )
    for place, figure in enumerate(figures):
        figure.display = first <= place <= chosen or (
            place > chosen and room >= min(figure.lines, LEAST_LINES)
        )
        if figure.display:
            spare = room - sum(one.lines for one in figures[place + 1 :])
            lines = (
                min(max(figure.lines, spare), 2 * CHART_LINES)
                if isinstance(figure, LineChart)
                else figure.lines
            )
            figure.styles.height = max(FRAME + 1, min(lines, room))
            room -= lines
        elif place > chosen:
            room = 0
