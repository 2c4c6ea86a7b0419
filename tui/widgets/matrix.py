"""The matrix as a picture, with the core outlined in its corner."""

from collections.abc import Callable
from functools import cache
from itertools import groupby
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.strip import Strip

from ..theme import colour
from .canvas import DrawnWidget

GLYPHS = "  ··∙∙••●●"  # they grow with the shade, so the picture needs no colour
Shades = Callable[[int, int], NDArray]  # (height, width) -> values from 0 to 1


@cache
def _style(theme: str, role: str, level: int, outline: bool) -> Style:
    paper, tint, strength = colour(theme, "background"), colour(theme, role), level / (len(GLYPHS) - 1)
    glyph = colour(theme, "foreground") if outline else paper.blend(tint, 0.3 + 0.7 * strength)
    return Style(color=glyph.rich_color, bgcolor=paper.blend(tint, 0.04 + 0.6 * strength**1.4).rich_color)


class Matrix(DrawnWidget):
    def __init__(self, role: str, low: str, high: str, id: str | None = None, classes: str = "") -> None:
        """`low` and `high` name the two ends of the shading."""
        super().__init__(id=id, classes=classes)
        self._role, self._ends = role, (low, high)
        self._shades: Shades | None = None
        self._levels: NDArray = np.zeros((0, 0), int)
        self.core = (0.0, 0.0)
        self.empty = ""

    def show(self, shades: Shades | None) -> None:
        self._shades, self._levels = shades, np.zeros((0, 0), int)
        self.redraw()

    def outline(self, users: float, items: float) -> None:
        """Outline the corner that holds these shares of the two sides."""
        self.core = (users, items)
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        if self._shades is None or height < 3 or width < 4:
            return [self.line()] * (height // 2) + [self.line((self.empty.center(width), "muted"))]
        if self._levels.shape != (height - 1, width):
            self._levels = np.ceil(self._shades(height - 1, width) * (len(GLYPHS) - 1) - 1e-9).astype(int)
        marks = self.marks(height - 1, width)
        return [*map(self._row, self._levels.tolist(), marks.tolist()), self._legend()]

    def marks(self, height: int, width: int) -> NDArray:
        """What is drawn over the shading."""
        marks = np.full((height, width), "", object)
        if min(self.core) > 0:
            row, column = (
                max(1, round(share * size) - 1) for share, size in zip(self.core, marks.shape, strict=True)
            )
            marks[[0, row], :column], marks[:row, [0, column]] = "━", "┃"
            marks[[0, 0, row, row], [0, column, 0, column]] = list("┏┓┗┛")
            if column > 8:
                marks[row, column - 7 : column - 1] = list(" core ")
        return marks

    def _row(self, levels: list[int], marks: list[str]) -> Strip:
        return Strip(
            Segment(
                (mark or GLYPHS[level]) * len(list(run)),
                _style(self.app.theme, self._role, level, bool(mark)),
            )
            for (level, mark), run in groupby(zip(levels, marks, strict=True))
        )

    def _legend(self) -> Strip:
        low, high = (self.line((text, "muted")) for text in (f"{self._ends[0]} ", f" {self._ends[1]}"))
        return Strip.join([low, self._row(list(range(len(GLYPHS))), [""] * len(GLYPHS)), high])


class PointableMatrix(Matrix, can_focus=True):
    """A matrix with a cursor, to open the place under it."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "move(-1, 0)", show=False, id="up"),
        Binding("down,j", "move(1, 0)", show=False, id="down"),
        Binding("left,h", "move(0, -2)", show=False, id="left"),
        Binding("right,l", "move(0, 2)", show=False, id="right"),
        Binding("enter", "open", "open cell", id="open"),
    ]
    cursor = (0.8, 0.8)

    class Opened(Message):
        def __init__(self, down: float, across: float) -> None:
            super().__init__()
            self.down, self.across = down, across

    def marks(self, height: int, width: int) -> NDArray:
        marks = super().marks(height, width)
        if self.has_focus:
            marks[int(self.cursor[0] * height), int(self.cursor[1] * width)] = "╋"
        return marks

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return self._shades is not None

    def watch_has_focus(self, _: bool) -> None:
        super().watch_has_focus(_)
        self.redraw()

    def action_move(self, down: int, across: int) -> None:
        height, width = self._levels.shape
        self._point(int(self.cursor[0] * height) + down, int(self.cursor[1] * width) + across)

    def action_open(self) -> None:
        if self._shades is not None:
            self.post_message(self.Opened(*self.cursor))

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) is not None:
            self._point(offset.y, offset.x)
            self.action_open()

    def _point(self, row: int, column: int) -> None:
        height, width = self._levels.shape
        if height and width:
            self.cursor = (
                (min(max(row, 0), height - 1) + 0.5) / height,
                (min(max(column, 0), width - 1) + 0.5) / width,
            )
            self.redraw()
