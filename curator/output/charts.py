"""Charts as plain data that any front can draw, and their drawing by Matplotlib, which is imported late."""

import io
import math
import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from curator.errors import InputError
from curator.files import written_whole
from curator.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's palette, which most colour-blind readers can tell apart. Shapes repeat what colour says.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)), (0, (8, 3)))
HATCHES = ("", "//", "xx", "..", "\\\\", "++")
MARKERS = "osD^vP"
WIDTH = 4.8  # inches. Any wider, and the text would be too small to read on a phone.
MOST_ROWS, LONGEST_NAME = 30, 24

Numbers = Iterable[Any]  # a list, an array or a series, in which None and NaN are gaps


@contextmanager
def chart(width: float = 6.4, height: float = 3.4) -> Iterator["Figure"]:
    """A figure of that many inches. Draw it and save it inside the block, where the style holds."""
    import matplotlib
    from cycler import cycler
    from matplotlib.figure import Figure

    with matplotlib.rc_context(
        {
            "axes.grid": True,
            "axes.axisbelow": True,
            "axes.prop_cycle": cycler(color=COLOURS, linestyle=DASHES),
            "axes.spines.right": False,
            "axes.spines.top": False,
            "grid.color": "#e4e4e4",
            "legend.frameon": False,
            "svg.fonttype": "none",
            "svg.hashsalt": "curator",
        }
    ):
        yield Figure(figsize=(width, height), layout="constrained")


def svg_text(figure: "Figure") -> str:
    """The figure as an `<svg>` element, the same on every run."""
    text = io.StringIO()
    with warnings.catch_warnings():
        # The text stays text, so the reader's own fonts supply what Matplotlib's lack.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    # Matplotlib's one style rule would apply to the whole page, whose policy may also forbid it.
    return re.sub("<style.*?</style>", "", text.getvalue()[text.getvalue().index("<svg") :], count=1)


@dataclass(frozen=True)
class ChartSeries:
    """A line has `values` at `places`. Bars and intervals have a value for each row. NaN is a gap."""

    name: str
    values: tuple[float, ...]
    places: tuple[float, ...] = ()
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class ResultChart:
    """Lines run over the axis `across`. Bars and intervals lie along it, in a row for each of `names`.

    `shares` says that the values run from 0 to 1, and `log` names the logarithmic axes, as in "xy". `mark` is
    the place of an upright line, which the axis always reaches.
    """

    kind: Literal["lines", "bars", "intervals"]
    description: str
    series: tuple[ChartSeries, ...] = field(repr=False)
    across: str
    up: str = ""
    names: tuple[str, ...] = field(default=(), repr=False)
    shares: bool = False
    log: str = ""
    mark: float | None = None

    @property
    def svg(self) -> str:
        with _drawn(self) as figure:
            return svg_text(figure)

    def save(self, path: str | Path) -> None:
        """As SVG or PNG, by the name's ending."""
        if (ending := Path(path).suffix.lower()) not in (".svg", ".png"):
            raise InputError(f"Cannot tell a format from the name {path}.", "End it in .svg or .png.")
        with _drawn(self) as figure, written_whole(path) as draft:
            if ending == ".svg":
                draft.write_text(svg_text(figure), encoding="utf-8")
            else:
                figure.savefig(draft, dpi=200)

    def _repr_svg_(self) -> str:
        return self.svg


def line_chart(
    description: str,
    lines: Mapping[str, tuple[Numbers, Numbers]],
    across: str,
    up: str,
    *,
    shares: bool = False,
    log: str = "",
    mark: float | None = None,
) -> ResultChart:
    """A line for each name, through its (x, y)."""
    series = tuple(ChartSeries(name, _floats(y), _floats(x)) for name, (x, y) in lines.items())
    return ResultChart("lines", description, series, across, up, shares=shares, log=log, mark=mark)


def bar_chart(
    description: str, names: Sequence[str], parts: Mapping[str, Numbers], across: str, *, shares: bool = False
) -> ResultChart:
    """A bar for each name, made of the parts end to end."""
    series = tuple(ChartSeries(name, _floats(values, MOST_ROWS)) for name, values in parts.items())
    shown = tuple(names[:MOST_ROWS])
    return ResultChart("bars", _with_cut(description, names), series, across, names=shown, shares=shares)


def interval_chart(
    description: str,
    names: Sequence[str],
    series: Mapping[str, tuple[Numbers, Numbers, Numbers]],
    across: str,
    *,
    shares: bool = False,
    mark: float | None = None,
) -> ResultChart:
    """A row for each name, holding each series' (estimate, low, high)."""
    own = tuple(
        ChartSeries(name, _floats(values, MOST_ROWS), (), _floats(low, MOST_ROWS), _floats(high, MOST_ROWS))
        for name, (values, low, high) in series.items()
    )
    about, shown = _with_cut(description, names), tuple(names[:MOST_ROWS])
    return ResultChart("intervals", about, own, across, names=shown, shares=shares, mark=mark)


def _with_cut(description: str, names: Sequence[str]) -> str:
    if len(names) <= MOST_ROWS:
        return description
    return f"{description} These are the first {MOST_ROWS} of {len(names):,}."


def _floats(values: Numbers, most: int | None = None) -> tuple[float, ...]:
    return tuple(math.nan if value is None else float(value) for value in islice(values, most))


@contextmanager
def _drawn(plot: ResultChart) -> Iterator["Figure"]:
    row = 0.24 if plot.kind == "bars" else 0.15 + 0.08 * min(len(plot.series), 12)
    height = 2.8 if plot.kind == "lines" else 0.8 + row * len(plot.names)
    with chart(WIDTH, height) as figure:
        axes = figure.subplots()
        if plot.mark is not None:
            axes.axvline(plot.mark, color="grey", linestyle="-", linewidth=0.8)
        {"lines": _draw_lines, "bars": _draw_bars, "intervals": _draw_intervals}[plot.kind](axes, plot)
        handles, names = axes.get_legend_handles_labels()
        if len(names) > 1:
            columns = max(1, 56 // (max(map(len, names)) + 7))
            figure.set_figheight(height + 0.22 * math.ceil(len(names) / columns))
            figure.legend(handles, names, loc="outside upper center", ncols=columns, fontsize=9)
        yield figure


def _draw_lines(axes: "Axes", plot: ResultChart) -> None:
    for line in plot.series:
        axes.plot(
            line.places, line.values, label=_label(line.name), marker="." if len(line.places) < 15 else ""
        )
    scales = {f"{axis}scale": "log" for axis in plot.log}
    axes.set(xlabel=_literal(plot.across), ylabel=_literal(plot.up), **scales)
    axes.tick_params(which="minor", labelbottom=False, labelleft=False)
    axes.xaxis.set_major_formatter("{x:,g}")
    axes.yaxis.set_major_formatter(_as_percent if plot.shares else "{x:,g}")
    if "x" not in plot.log and axes.get_xlim()[1] > 2:
        axes.locator_params("x", integer=True)
    if plot.shares and "y" not in plot.log:
        axes.set_ylim(0, 1.02)


def _draw_bars(axes: "Axes", plot: ResultChart) -> None:
    import numpy as np

    _name_rows(axes, plot)
    left = np.zeros(len(plot.names))
    for place, part in enumerate(plot.series):
        sizes = np.nan_to_num(part.values)
        style: dict[str, Any] = {"color": COLOURS[place % 6], "hatch": HATCHES[(place + place // 6) % 6]}
        axes.barh(range(len(sizes)), sizes, left=left, label=_label(part.name), edgecolor="white", **style)
        left = left + sizes
    axes.set_xlim(0, 1 if plot.shares else None)


def _draw_intervals(axes: "Axes", plot: ResultChart) -> None:
    _name_rows(axes, plot)
    for place, series in enumerate(plot.series):
        heights = [row + 0.7 * ((place + 0.5) / len(plot.series) - 0.5) for row in range(len(plot.names))]
        colour, marker = COLOURS[place % 6], MARKERS[(place + place // 6) % 6]
        axes.hlines(heights, series.low, series.high, color=colour)
        axes.plot(series.values, heights, marker, color=colour, markersize=4, label=_label(series.name))
    for row in range(1, len(plot.names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
    if plot.shares:
        axes.set_xlim(-0.02, 1.02)


def _name_rows(axes: "Axes", plot: ResultChart) -> None:
    axes.set_yticks(range(len(plot.names)), [_label(name) for name in plot.names])
    axes.set(xlabel=_literal(plot.across), ylim=(max(len(plot.names), 1) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(_as_percent if plot.shares else "{x:,g}")
    axes.locator_params("x", nbins=5)  # More would run into each other beside long names.
    axes.grid(axis="y", visible=False)


def _as_percent(share: float, _: object) -> str:
    return f"{100 * share:.3g}%"


def _label(name: str) -> str:
    name = " ".join(printable(name).split())
    name = _literal(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…")
    return f" {name}" if name.startswith("_") else name  # or a legend would leave it out


def _literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
