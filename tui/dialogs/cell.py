"""One cell, and the values that the worlds give it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.text import singular

from ..text import Part, brief, named, prompt, rich
from ..widgets.chart import Axis, Chart, Line
from .dialog import Dialog

if TYPE_CHECKING:
    from curator.audit.disagreement import CellRange


class CellDialog(Dialog):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "close")]

    def __init__(
        self,
        cell: "CellRange",
        title: str | None,
        scale: tuple[float, float],
        nouns: Mapping[Any, str],
        command: str,
    ) -> None:
        super().__init__(f"{singular(nouns['users'])} {brief(cell.user, 20)} × {named(cell.item, title, 40)}")
        self.cell, self._scale, self.command = cell, scale, command

    def body(self) -> ComposeResult:
        cell, (least, most) = self.cell, self._scale
        parts: list[Part] = [
            ("The worlds put it anywhere from ", "bold"),
            (f"{cell.low:.2f} to {cell.high:.2f}", "accent bold"),
            (f",\nwhich is {cell.nae:.0%} of the scale from {least:g} to {most:g}.", "muted"),
        ]
        if cell.observed is not None:
            parts = [(f"Observed: {cell.observed:g}. ", "bold"), "Every world fits an observed cell."]
        if cell.stale:
            parts.append(("\n! The data has changed since these worlds were built.", "warning"))
        yield Static(rich(*parts))
        values, chart = np.sort(cell.values), Chart(classes="panel spaced")
        steps = Line(
            "worlds at or below a value",
            np.r_[least, values.repeat(2), most],
            np.arange(len(values) + 1).repeat(2),
        )
        chart.show([steps], Axis(least, most), Axis(0, len(values), whole=True))
        yield chart
        yield Static(rich(*prompt(self.command)), classes="command")
