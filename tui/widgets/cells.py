"""What a table's columns hold, and how a cell is fitted to its width."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate, cycle, pairwise
from typing import TYPE_CHECKING, Any, Protocol

from rich.cells import cell_len

from ..text import Part, brief, figure
from ..theme import SERIES_ROLES

if TYPE_CHECKING:
    import polars as pl

GAP = 2
FILLS = "━╍═┅"
Pieces = list[tuple[str, str]]


class Drawn(Protocol):
    def pieces(self, width: int) -> Pieces: ...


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
    """An interval around an estimate, and a rule. Places run from 0 to 1."""

    low: float | None
    at: float | None
    high: float | None
    rule: float | None = None
    role: str = "primary"

    def pieces(self, width: int) -> Pieces:
        marks = [(" ", "")] * width
        for first, last, sign, role in (
            (self.low, self.high, "━", self.role),
            (self.rule, self.rule, "┊", "muted"),
            (self.at, self.at, "●", self.role),
        ):
            if first is not None and last is not None and width:
                start, end = round(first * (width - 1)), round(last * (width - 1)) + 1
                marks[start:end] = [(sign, role)] * (end - start)
        return marks


@dataclass(frozen=True)
class Stack:
    """Parts of a bar end to end, each as a share of the width."""

    parts: Sequence[float]

    def pieces(self, width: int) -> Pieces:
        ends = [0, *(min(width, round(end * width)) for end in accumulate(self.parts))]
        drawn = [
            (sign * (end - start), role)
            for (start, end), sign, role in zip(pairwise(ends), cycle(FILLS), cycle(SERIES_ROLES))
        ]
        return [*drawn, (" " * (width - ends[-1]), "")]


Cell = Part | Drawn


@dataclass(frozen=True)
class DrawnColumn:
    """Spare width is shared out by `grow`, up to `most`. A table narrower than `needs` leaves it out."""

    title: str
    cell: Callable[[Any], Cell]
    width: int = 0
    grow: int = 0
    right: bool = False
    needs: int = 0
    sort: str = ""
    most: int = 1000
    ruler: Drawn | None = None  # stands in place of the title

    def fitted(self, cell: Cell, width: int) -> Pieces:
        if not isinstance(cell, str | tuple):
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
) -> DrawnColumn:
    return DrawnColumn(title, lambda row: figure(value(row)), width, right=True, needs=needs, sort=sort)


def lay_out(columns: Sequence[DrawnColumn], total: int) -> list[tuple[DrawnColumn, int]]:
    shown = [column for column in columns if column.needs <= total]
    widths = [
        column.width or (0 if column.grow else cell_len(column.title) + bool(column.sort)) for column in shown
    ]
    spare = max(0, total - sum(widths) - GAP * len(shown))
    growing = [place for place, column in enumerate(shown) if column.grow]
    for place in sorted(growing, key=lambda place: shown[place].most - widths[place]):
        share = spare * shown[place].grow // sum(shown[other].grow for other in growing)
        taken = max(0, min(share, shown[place].most - widths[place]))
        widths[place], spare = widths[place] + taken, spare - taken
        growing.remove(place)
    return list(zip(shown, widths, strict=True))


@dataclass(frozen=True, eq=False)
class ListedRows:
    """A frame or a list as a table's rows. A frame's are dictionaries."""

    rows: "pl.DataFrame | Sequence[Any]"

    @property
    def total(self) -> int:
        return len(self.rows)

    def window(self, offset: int, limit: int) -> list[Any]:
        part = self.rows[offset : offset + limit]
        return list(part) if isinstance(part, Sequence) else part.to_dicts()
