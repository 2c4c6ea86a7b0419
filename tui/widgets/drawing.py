"""The base of widgets that draw a picture to fit their size."""

from rich.segment import Segment
from textual.strip import Strip
from textual.widget import Widget

from ..theme import ink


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
