"""What a table's columns hold, and how a cell is fitted to its width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from curator.text import percent

from ..text import Part, brief, figure

if TYPE_CHECKING:
    import polars as pl

GAP = 2
SHARE_ENDINGS = (" %", "coverage", "share", "response")
Pieces = list[tuple[str, str]]
Made = tuple[str, list["Column"], Any]  # a table's title, columns and rows


@dataclass(frozen=True)
class Bar:
    """A share, and beyond it in a lighter stroke the share that a plan would reach."""

    share: float
    reach: float = 0
    role: str = "primary"

    def pieces(self, width: int) -> Pieces:
        full, reached = (
            min(width, round(share * width)) for share in (self.share, max(self.share, self.reach))
        )
        return [
            ("━" * full, self.role),
            ("╍" * (reached - full), "success"),
            ("─" * (width - reached), "edge"),
        ]


@dataclass(frozen=True)
class Spark:
    """Shares across a range, with the one at `marked` picked out."""

    shares: Any
    marked: int

    def pieces(self, width: int) -> Pieces:
        last = len(self.shares) - 1
        places = [round(1 + (last - 1) * column / max(1, width - 1)) for column in range(width)]
        text = "".join(" ▁▂▃▄▅▆"[-int(-self.shares[place] * 6 // 1)] for place in places)
        at = sum(place < self.marked for place in places)
        return [
            (text[:at], "faint"),
            (text[at : at + 1].replace(" ", "_"), "accent"),
            (text[at + 1 :], "faint"),
        ]


@dataclass(frozen=True)
class Span:
    """An interval around an estimate, a cross for a rival figure, and a rule. Places run from 0 to 1."""

    low: float | None
    at: float | None
    high: float | None
    cross: float | None = None
    rule: float | None = None
    role: str = "primary"

    def pieces(self, width: int) -> Pieces:
        marks = [(" ", "")] * width
        for first, last, sign, role in (
            (self.low, self.high, "━", self.role),
            (self.rule, self.rule, "┊", "muted"),
            (self.cross, self.cross, "×", "error bold"),
            (self.at, self.at, "●", self.role),
        ):
            if first is not None and last is not None and width:
                start, end = round(first * (width - 1)), round(last * (width - 1)) + 1
                marks[start:end] = [(sign, role)] * (end - start)
        return marks


Cell = Part | Bar | Spark | Span


@dataclass(frozen=True)
class Column:
    """Spare width is shared out by `grow`. The column is left out of tables narrower than `needs`."""

    title: str
    cell: Callable[[Any], Cell]
    width: int = 0
    grow: int = 0
    right: bool = False
    needs: int = 0
    sort: str = ""

    def fitted(self, cell: Cell, width: int) -> Pieces:
        if isinstance(cell, Bar | Spark | Span):
            return cell.pieces(width)
        text, role = (cell, "") if isinstance(cell, str) else cell
        return cut(text, role, width, self.right)


def cut(text: str, role: str, width: int, right: bool = False) -> Pieces:
    """The text on one line of exactly that many terminal cells."""
    text = brief(text, max(0, width))
    gap = " " * (width - cell_len(text))
    return [(gap + text if right else text + gap, role)]


def number(
    title: str, value: Callable[[Any], object], width: int = 0, needs: int = 0, sort: str = ""
) -> Column:
    return Column(title, lambda row: figure(value(row)), width, right=True, needs=needs, sort=sort)


def lay_out(columns: Sequence[Column], total: int) -> list[tuple[Column, int]]:
    shown = [column for column in columns if column.needs <= total]
    widths = [
        column.width or (0 if column.grow else cell_len(column.title) + bool(column.sort)) for column in shown
    ]
    spare = max(0, total - sum(widths) - GAP * len(shown))
    grow = sum(column.grow for column in shown) or 1
    return [
        (column, width + spare * column.grow // grow) for column, width in zip(shown, widths, strict=True)
    ]


def frame_columns(frame: "pl.DataFrame") -> list[Column]:
    """Columns for any small table of results, to go with `FrameRows`."""
    return [_column_for(series) for series in frame]


def _column_for(series: "pl.Series") -> Column:
    name = series.name
    is_share = series.dtype.is_float() and name.endswith(SHARE_ENDINGS)
    title = name.removesuffix(" %").replace("_", " ")

    def text(value: Any) -> str:
        return percent(value) if is_share and value is not None else figure(value)

    widest = max(map(cell_len, [title, *map(text, series.head(500))]))
    return Column(title, lambda row: text(row[name]), min(widest, 40), right=series.dtype.is_numeric())


@dataclass(frozen=True, eq=False)
class FrameRows:
    """A result's frame as a table's rows, each a dictionary."""

    frame: "pl.DataFrame"

    @property
    def total(self) -> int:
        return self.frame.height

    def window(self, offset: int, limit: int) -> list[dict[str, Any]]:
        return self.frame.slice(offset, limit).to_dicts()
