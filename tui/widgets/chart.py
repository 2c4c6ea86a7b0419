"""Line charts in Braille dots. Lines differ in their dashes as well as their colours."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, cycle, groupby
from typing import Any

import numpy as np
from numpy.typing import NDArray
from textual.strip import Strip

from ..text import Part, one_line, rich
from ..theme import SERIES_ROLES
from .canvas import DrawnWidget


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    log: bool = False
    share: bool = False  # label it in percent
    whole: bool = False  # no ticks between whole numbers

    def place(self, values: Any) -> NDArray:
        """From 0 at `low` to 1 at `high`."""
        scale = np.log10 if self.log else np.asarray
        with np.errstate(divide="ignore", invalid="ignore"):
            low, high = scale(self.low), scale(self.high)
            return (scale(np.asarray(values, float)) - low) / ((high - low) or 1)

    def ticks(self, most: int) -> list[tuple[float, str]]:
        values = self._decades(max(2, most)) if self.log else self._steps(max(3, min(most, 11)))
        return [(float(self.place(value).clip(0, 1)), self._label(value)) for value in values]

    def pieces(self, width: int) -> list[tuple[str, str]]:
        """Its labels on one line, as a table's heading."""
        line = ""
        for place, text in self.ticks(width // 7 + 1):
            start = max(0, min(round(place * (width - 1)) - len(text) // 2, width - len(text)))
            if start > len(line) or not line:
                line = line.ljust(start) + text
        return [(line.ljust(width)[:width], "muted")]

    @classmethod
    def around(cls, values: Iterable[float], log: bool = False, share: bool = False) -> "Axis":
        """One that reaches every finite value."""
        known = [value for value in values if math.isfinite(value) and (value > 0 or not log)] or [1]
        low, high = min(known), max(known)
        if log:
            return cls(
                min(low, high / 10) if share else low, high if share else max(high, 10 * low), log, share
            )
        if share:
            return cls(min(0, low), max(1, high), share=True)
        return cls(low, high if high > low else low + 1, whole=all(value % 1 == 0 for value in known))

    def _decades(self, most: int) -> list[float]:
        powers = range(math.ceil(math.log10(self.low) - 1e-9), math.floor(math.log10(self.high) + 1e-9) + 1)
        return [10.0**power for power in powers[:: math.ceil(len(powers) / most) or 1]]

    def _steps(self, most: int) -> list[float]:
        rough = (self.high - self.low) / (most - 1) or 1
        unit = 10.0 ** math.floor(math.log10(rough))
        rounds = (1, 2.5, 5, 10) if self.share else (1, 2, 5, 10)
        step = next(unit * times for times in rounds if unit * times >= rough * 0.999)
        step = max(step, 1) if self.whole else step
        return [step * n for n in range(math.ceil(self.low / step - 1e-9), int(self.high / step + 1e-9) + 1)]

    def _label(self, value: float) -> str:
        if self.share:
            return f"{value * 100:.6f}".rstrip("0").rstrip(".") + "%"
        for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
            if abs(value) >= size:
                return f"{value / size:g}{suffix}"
        return f"{value:g}"


SHARES = Axis(0, 1, share=True)


_DOT_BITS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])
# Which dots of a line are drawn, and how the legend shows it.
DASHES = {
    "solid": ([1], "⠒⠒"),
    "dashed": ([1, 1, 1, 1, 0, 0], "⠒⠐"),
    "dotted": ([1, 0, 0], "⠂⠂"),
    "sparse": ([1, 1, 0, 0, 0, 0, 0], "⠒ "),
}
_LOOKS = tuple(zip(SERIES_ROLES, cycle(DASHES)))


@dataclass(frozen=True)
class Line:
    name: str
    x: Any
    y: Any


class Plot(DrawnWidget):
    """Its legend stands in its lower border."""

    DEFAULT_CLASSES = "panel"
    _plot: tuple[Sequence[Line], Axis, Axis, float | None] | None = None
    empty = ""

    def show(
        self, lines: Sequence[Line], x: Axis, y: Axis, marker: float | None = None, across: str = ""
    ) -> None:
        """`marker` draws a vertical rule at that x, and `across` says what x is."""
        self._plot = (lines, x, y, marker)
        legend: list[tuple[Part, Part]] = [
            ((DASHES[dash][1], role), f" {one_line(line.name)}  ")
            for line, (role, dash) in zip(lines, _LOOKS, strict=False)
        ]
        self.border_subtitle = rich(*chain(*legend), f"→ {one_line(across)}" if across else "").rstrip()
        self.redraw()

    def clear(self, message: str = "") -> None:
        self._plot, self.empty, self.border_subtitle = None, message, ""
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        if self._plot is None or width < 16 or height < 4:
            return [self.line()] * (height // 2) + [self.line((self.empty.center(width), "muted"))]
        lines, x, y, marker = self._plot
        rows = height - 2
        labels = {
            int((1 - place) * (rows * 4 - 1) + 0.5) // 4: text for place, text in y.ticks(rows // 2 + 1)
        }
        margin = max(map(len, labels.values()), default=0)
        columns = width - margin - 2
        glyphs, roles = np.full((rows, columns), " "), np.full((rows, columns), "edge", object)
        if marker is not None and 0 <= (place := float(x.place(marker))) <= 1:
            glyphs[:, int(place * (columns * 2 - 1) + 0.5) // 2] = "│"
            roles[:] = "muted"
        _paint(lines, x, y, glyphs, roles)
        body = [
            self.line(
                (labels.get(row, "").rjust(margin), "muted"),
                (" ┤" if row in labels else " │", "edge"),
                *_runs(glyphs[row], roles[row]),
            )
            for row in range(rows)
        ]
        return [*body, *self._foot(x, margin, columns)]

    def _foot(self, x: Axis, margin: int, columns: int) -> list[Strip]:
        rule, labels = ["─"] * columns, " " * (margin + 1)
        for place, text in x.ticks(columns // 6 + 2):
            column = int(place * (columns * 2 - 1) + 0.5) // 2
            start = min(margin + 2 + column - len(text) // 2, margin + 2 + columns - len(text))
            if start > len(labels):
                rule[column], labels = "┬", labels.ljust(start) + text
        return [self.line((" " * (margin + 1) + "└" + "".join(rule), "edge")), self.line((labels, "muted"))]


def _paint(lines: Sequence[Line], x: Axis, y: Axis, glyphs: NDArray, roles: NDArray) -> None:
    rows, columns = glyphs.shape
    bits = np.zeros((rows, columns), np.uint32)
    for line, (role, dash) in reversed(list(zip(lines, _LOOKS, strict=False))):
        across, down = _dots(x.place(line.x) * (columns * 2 - 1), (1 - y.place(line.y)) * (rows * 4 - 1))
        drawn = np.resize(np.array(DASHES[dash][0], bool), len(across))
        drawn &= (across >= 0) & (across < columns * 2) & (down >= 0) & (down < rows * 4)
        across, down = across[drawn], down[drawn]
        np.bitwise_or.at(bits, (down // 4, across // 2), _DOT_BITS[down % 4, across % 2].astype(np.uint32))
        roles[down // 4, across // 2] = role
    glyphs[bits > 0] = (bits + 0x2800).view("U1")[bits > 0]


def _dots(across: NDArray, down: NDArray) -> tuple[NDArray, NDArray]:
    """One dot for each step along the path through these points."""
    known = np.isfinite(across) & np.isfinite(down)
    across, down = across[known].clip(-1e4, 1e4), down[known].clip(-1e4, 1e4)
    if not len(across):
        return across.astype(int), down.astype(int)
    travelled = np.r_[0, np.maximum(abs(np.diff(across)), abs(np.diff(down))).cumsum()]
    steps = np.linspace(0, travelled[-1], int(travelled[-1]) + 2)
    first, second = (np.interp(steps, travelled, path).round().astype(int) for path in (across, down))
    return first, second


def _runs(glyphs: NDArray, roles: NDArray) -> list[tuple[str, str]]:
    cells = zip(glyphs.tolist(), roles.tolist(), strict=True)
    return [("".join(glyph for glyph, _ in run), role) for role, run in groupby(cells, lambda cell: cell[1])]
