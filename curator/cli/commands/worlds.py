"""`curator worlds`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from curator.cli.options import AUDIT, AsJson
from curator.cli.output import print_json, print_table, say, working
from curator.cli.source import with_source
from curator.cli.worlds_options import exit_if_unmet, with_search
from curator.compute.graph.sample import SIDES
from curator.errors import InputError
from curator.text import count, singular

if TYPE_CHECKING:
    from curator.audit.disagreement import CellRange, WorldsReport
    from curator.project import Project

ROWS = 5
CURVE_POINTS = (1, 5, 10, 25, 50, 75, 90)


def register(app: typer.Typer) -> None:
    app.command(rich_help_panel=AUDIT)(worlds)


@with_source
@with_search
def worlds(
    project: "Project",
    search: dict[str, Any],
    rank: Annotated[
        int | None, typer.Option(metavar="K", help="The worlds' rank. Without it the stored result is shown.")
    ] = None,
    worlds: Annotated[int, typer.Option(metavar="N", help="How many worlds to find.")] = 100,
    cells: Annotated[
        int | None, typer.Option(metavar="N", help="Compare worlds on this many random cells.")
    ] = None,
    cell: Annotated[
        tuple[str, str] | None, typer.Option(metavar="USER ITEM", help="Show only this cell's range.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write every world to a .npz file.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show by how much matrices of rank K that all fit the observations can disagree elsewhere."""
    if rank is not None:
        with working() as (progress, stop):
            report = project.worlds(
                rank, worlds=worlds, cells=cells, save=save, progress=progress, stop=stop, **search
            )
    else:
        report = _stored(project, asks_for_a_run=bool(save or cells or search["group"]))
    if as_json:
        print_json((project.worlds_cell(*cell) if cell else report).to_dict())
    elif cell:
        _show_cell(project.worlds_cell(*cell))
    else:
        _show(report)
        if save:
            say(f"Saved the worlds to {save}.")
    exit_if_unmet(report.met, search)


def _stored(project: "Project", asks_for_a_run: bool) -> "WorldsReport":
    if asks_for_a_run or (report := project.stored_worlds()) is None:
        cause = "these options need a new run" if asks_for_a_run else "no possible worlds are stored"
        raise InputError(f"No rank was given, and {cause}.", "Give --rank.")
    return report


def _show(report: "WorldsReport") -> None:
    for sentence in report.summary():
        say(sentence)
    if not report.splits:
        return
    parts = [(report.part_name(part), figures) for part, figures in report.splits.items()]
    say(
        "\nDisagreement (NAE): 0 is agreement, 1 is opposite ends of the range. The area is the mean.", "bold"
    )
    _show_parts("Cells", parts)
    say(
        "The median between two worlds runs from {:.2f} to {:.2f}, by the pair.".format(
            *report.pairwise_medians
        )
    )
    say("\nShare of cells with an NAE of at most", "bold")
    print_table(
        ["Curve", "Cells", *(f"{point / 100:.2f}" for point in CURVE_POINTS)],
        (
            [title, name, *(f"{figures[f'{kind}_curve'][point]:.0%}" for point in CURVE_POINTS)]
            for kind, title in (("max", "worst case"), ("pairwise", "pairwise"))
            for name, figures in parts
        ),
        text_columns=2,
    )
    if report.groups:
        say()
        _show_parts(
            report.group or "", sorted(report.groups.items(), key=lambda part: -part[1]["area_max_nae"])
        )
    if not report.disputed.is_empty():
        _show_disputed(report)


def _show_parts(heading: str, parts: list[tuple[str, dict[str, Any]]]) -> None:
    def figure(figures: dict[str, Any], name: str) -> str:
        value, interval = figures[name], figures[f"{name}_interval"]
        margin = max(abs(end - value) for end in interval) if interval else 0
        return "-" if value is None else f"{value:.2f}" + (f" ±{margin:.2f}" if margin >= 0.005 else "")

    names = ("median_max_nae", "area_max_nae", "median_pairwise_nae", "area_pairwise_nae")
    print_table(
        [heading, "Compared", "Worst case: median", "area", "Pairwise: median", "area"],
        ([name, figures["cells"], *(figure(figures, each) for each in names)] for name, figures in parts),
    )


def _show_disputed(report: "WorldsReport") -> None:
    for side in SIDES[: 1 if report.users.equals(report.items) else 2]:
        say(f"\nMost disputed {report.nouns[side]}", "bold")
        rows = getattr(report, side).head(ROWS).rows()
        print_table(
            ["Id", "Label", "Mean worst case"],
            ([id_, label or "", f"{nae:.2f}"] for id_, label, _, nae in rows),
            2,
        )
    say("\nMost disputed cells", "bold")
    print_table(
        [*(singular(report.nouns[side]).capitalize() for side in SIDES), "Lowest", "Highest"],
        (
            [user, item, f"{low:.3g}", f"{high:.3g}"]
            for user, item, low, high, _ in report.disputed.head(ROWS).rows()
        ),
        text_columns=2,
    )


def _show_cell(cell: "CellRange") -> None:
    if cell.stale:
        say("Stale: the data has changed since these worlds were found.")
    if cell.observed is not None:
        say(f"This cell is observed: {cell.observed:g}.")
    else:
        spread = f"from {cell.low:.3g} to {cell.high:.3g} (NAE {cell.nae:.2f})"
        say(f"{count(len(cell.values), 'worlds')} put this cell anywhere {spread}.")
