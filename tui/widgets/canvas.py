"""Widgets that draw a picture to fit their size, and the simplest of them: shares with bars."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from curator.text import percent

from ..theme import ink
from .cells import Bar, cut


class DrawnWidget(Widget):
    ALLOW_SELECT = False
    _drawn_for: object = None
    _lines: list[Strip]

    def draw(self, width: int, height: int) -> list[Strip]:
        raise NotImplementedError

    def redraw(self) -> None:
        self._drawn_for = None
        self.refresh()

    def line(self, *parts: tuple[str, str]) -> Strip:
        """A line from pieces of text with their roles."""
        return Strip(Segment(text, ink(self.app.theme, role)) for text, role in parts)

    def render_line(self, y: int) -> Strip:
        width, height = self.size
        if self._drawn_for != (width, height, self.app.theme):
            self._drawn_for = (width, height, self.app.theme)
            style = self.rich_style
            self._lines = [
                line.adjust_cell_length(width).apply_style(style) for line in self.draw(width, height)
            ]
        return self._lines[y] if y < len(self._lines) else Strip.blank(width, self.rich_style)


GAP = 3


class Meter(NamedTuple):
    name: str
    share: float
    detail: str = ""
    role: str = "primary"
    reach: float = 0  # the share that a plan would reach
    figure: str = ""  # shown in place of the share


class Meters(DrawnWidget):
    """Three lines: the name and the share, the bar, and the detail."""

    meters: Sequence[Meter] = ()

    def show(self, meters: Sequence[Meter]) -> None:
        self.meters = meters
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        needs = [cell_len(meter.name) + (16 if meter.reach else 7) for meter in self.meters]
        spare = (width + GAP - sum(needs)) // max(1, len(needs)) - GAP
        lines: list[list[tuple[str, str]]] = [[], [], []]
        for meter, need in zip(self.meters, needs, strict=True):
            each = need + spare
            share = meter.figure or percent(meter.share) + (
                f" → {percent(meter.reach)}" if meter.reach else ""
            )
            lines[0] += [*cut(meter.name, "", each - cell_len(share) - 1), (f" {share}", "bold")]
            lines[1] += Bar(meter.share, meter.reach, meter.role).pieces(each)
            lines[2] += cut(meter.detail, "muted", each)
            for line in lines:
                line.append((" " * GAP, ""))
        return [self.line(*line) for line in lines]
