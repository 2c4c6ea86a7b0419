"""Blocks as the command line prints them. No text is read as markup."""

from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid

from curator.output.blocks import Block, Caution, Headline, NextStep, Section, Sentence, Table, arranged
from curator.text import printable


def plain_console(stderr: bool = False) -> Console:
    console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 200
    return console


def print_blocks(blocks: Iterable[Block], source: Sequence[object] = (), stderr: bool = False) -> None:
    _Printer(plain_console(stderr), source).print(blocks)


class _Printer:
    """Sentences run on, and a blank line sets anything else apart."""

    def __init__(self, console: Console, source: Sequence[object]) -> None:
        self._console, self._source = console, source
        self._last: type | None = None

    def print(self, blocks: Iterable[Block]) -> None:
        for block in arranged(blocks):
            match block:
                case Headline(text):
                    self._line(Sentence, text, "bold")
                case Sentence(text):
                    self._line(Sentence, text)
                case Caution(text):
                    self._line(Caution, f"Warning: {text}", "yellow")
                case NextStep():
                    self._line(NextStep, block.line(self._source))
                case Section(title, inner):
                    self._title(title, "bold underline")
                    self.print(inner)
                case Table() if block.shown != 0:
                    self._table(block)

    def _begin(self, kind: type) -> None:
        if self._last is not None and (kind is not self._last or kind in (Table, Section)):
            self._console.print()
        self._last = kind

    def _line(self, kind: type, text: str, style: str | None = None) -> None:
        self._begin(kind)
        # So that a command or a link can be copied.
        stays_whole = kind is NextStep or "://" in text or not self._console.is_terminal
        self._console.print(printable(text), style=style, soft_wrap=stays_whole)

    def _title(self, title: str, style: str) -> None:
        self._line(Section, title, style)
        self._last = None

    def _table(self, table: Table) -> None:
        if table.title:
            self._title(table.title, "bold")
        self._begin(Table)
        grid = Grid(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for place, column in enumerate(table.columns):
            is_text = column.is_text or place == 0
            grid.add_column(
                printable(column.heading), justify="left" if is_text else "right", overflow="fold"
            )
        for row in table.cells(table.shown):
            grid.add_row(*(printable(str(cell)) for cell in row))
        self._console.print(grid)
        if footnote := table.footnote(table.shown):
            self._console.print(printable(footnote), soft_wrap=not self._console.is_terminal)
