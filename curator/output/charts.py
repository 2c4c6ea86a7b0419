"""One look for every chart, and the three kinds that results use. Matplotlib is imported late."""

import io
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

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

Numbers = Any  # a list, an array or a series, in which None and NaN are gaps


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
    return text.getvalue()[text.getvalue().index("<svg") :]


@dataclass(frozen=True, eq=False)
class ResultChart:
    """Drawn only when it is shown or saved."""

    description: str
    _height: float = field(repr=False)
    _draw: Callable[["Axes"], object] = field(repr=False)

    @property
    def svg(self) -> str:
        with self._figure() as figure:
            return svg_text(figure)

    def save(self, path: str | Path) -> None:
        """As SVG or PNG, by the name's ending."""
        if (ending := Path(path).suffix.lower()) not in (".svg", ".png"):
            raise InputError(f"Cannot tell a format from the name {path}.", "End it in .svg or .png.")
        with self._figure() as figure, written_whole(path) as draft:
            if ending == ".svg":
                draft.write_text(svg_text(figure), encoding="utf-8")
            else:
                figure.savefig(draft, dpi=200)

    def _repr_svg_(self) -> str:
        return self.svg

    @contextmanager
    def _figure(self) -> Iterator["Figure"]:
        with chart(WIDTH, self._height) as figure:
            self._draw(axes := figure.subplots())
            handles, names = axes.get_legend_handles_labels()
            if len(names) > 1:
                columns = max(1, 56 // (max(map(len, names)) + 7))
                figure.set_figheight(self._height + 0.22 * -(-len(names) // columns))
                figure.legend(handles, names, loc="outside upper center", ncols=columns, fontsize=9)
            yield figure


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
    """`log` names the logarithmic axes, as in "xy", and `mark` is the place of an upright line."""

    def draw(axes: "Axes") -> None:
        for name, (x, y) in lines.items():
            axes.plot(_floats(x), _floats(y), label=_label(name), marker="." if len(x) < 15 else "")
        if mark is not None:
            axes.axvline(mark, color="grey", linestyle="-", linewidth=0.8)
        axes.set(xlabel=_literal(across), ylabel=_literal(up), **{f"{axis}scale": "log" for axis in log})
        axes.tick_params(which="minor", labelbottom=False, labelleft=False)
        axes.xaxis.set_major_formatter("{x:,g}")
        axes.yaxis.set_major_formatter(_as_percent if shares else "{x:,g}")
        if "x" not in log and axes.get_xlim()[1] > 2:
            axes.locator_params("x", integer=True)
        if shares and "y" not in log:
            axes.set_ylim(0, 1.02)

    return ResultChart(description, 2.8, draw)


def bar_chart(
    description: str, names: Sequence[str], parts: Mapping[str, Numbers], across: str, *, shares: bool = False
) -> ResultChart:
    """A bar for each name, made of the parts end to end."""

    def draw(axes: "Axes") -> None:
        import numpy as np

        left = np.zeros(rows := _name_rows(axes, names, across, shares))
        for place, (name, values) in enumerate(parts.items()):
            sizes = np.nan_to_num(_floats(values)[:rows])
            style: dict[str, Any] = {"color": COLOURS[place % 6], "hatch": HATCHES[(place + place // 6) % 6]}
            axes.barh(range(rows), sizes, left=left, label=_label(name), edgecolor="white", **style)
            left = left + sizes
        axes.set_xlim(0, 1 if shares else None)

    return ResultChart(_with_cut(description, names), 0.8 + 0.24 * min(len(names), MOST_ROWS), draw)


def interval_chart(
    description: str,
    names: Sequence[str],
    series: Mapping[str, tuple[Numbers, Numbers, Numbers]],
    across: str,
    *,
    shares: bool = False,
) -> ResultChart:
    """A row for each name, holding each series' (estimate, low, high)."""

    def draw(axes: "Axes") -> None:
        import numpy as np

        rows = _name_rows(axes, names, across, shares)
        for place, (name, figures) in enumerate(series.items()):
            estimate, low, high = (_floats(values)[:rows] for values in figures)
            heights = np.arange(rows) + 0.7 * ((place + 0.5) / len(series) - 0.5)
            colour, marker = COLOURS[place % 6], MARKERS[(place + place // 6) % 6]
            axes.hlines(heights, low, high, color=colour)
            axes.plot(estimate, heights, marker, color=colour, markersize=4, label=_label(name))
        for row in range(1, rows, 2):
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
        if shares:
            axes.set_xlim(-0.02, 1.02)

    height = 0.8 + (0.15 + 0.08 * min(len(series), 12)) * min(len(names), MOST_ROWS)
    return ResultChart(_with_cut(description, names), height, draw)


def _name_rows(axes: "Axes", names: Sequence[str], across: str, shares: bool) -> int:
    rows = min(len(names), MOST_ROWS)
    axes.set_yticks(range(rows), [_label(name) for name in names[:rows]])
    axes.set(xlabel=_literal(across), ylim=(max(rows, 1) - 0.4, -0.6))
    axes.xaxis.set_major_formatter(_as_percent if shares else "{x:,g}")
    axes.grid(axis="y", visible=False)
    return rows


def _with_cut(description: str, names: Sequence[str]) -> str:
    return description + f" These are the first {MOST_ROWS} of {len(names):,}." * (len(names) > MOST_ROWS)


def _as_percent(share: float, _: object) -> str:
    return f"{100 * share:.3g}%"


def _floats(values: Numbers) -> Any:
    import numpy as np

    return np.array(list(values), float)


def _label(name: str) -> str:
    name = " ".join(printable(name).split())
    name = _literal(name if len(name) <= LONGEST_NAME else name[: LONGEST_NAME - 1] + "…")
    return f" {name}" if name.startswith("_") else name  # or a legend would leave it out


def _literal(text: str) -> str:
    """A user's text, which Matplotlib must not read as mathematics."""
    return text.replace("$", r"\$")
