"""Coverage: who and what cannot be validated at this rank."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical
from textual.content import Content
from textual.widgets import Static

from curator.text import count, exclusions

from ..keys import key
from ..text import Part, capital, rich
from ..theme import SIDE_ROLES
from ..widgets.canvas import Meter, Meters
from ..widgets.chart import SHARES, Axis, Line, Plot
from ..widgets.matrix import Matrix
from .page import Page

GUESSED_RANK = (
    "The rank is how many hidden factors you assume. This one is a guess that leaves some in and some out. "
    "L finds the lowest possible, and r sets yours."
)


class CoverageScreen(Page):
    NAME = "coverage"
    HELP = """
        The rank is how many hidden factors you assume lie behind the data. At rank k, the k-core is the
        largest part in which every user and item has k observations with the rest of that part.

        Outside the core a model of that rank cannot be validated, however well it scores on a test set.
        Inside, the data passes the core condition, which is necessary but not sufficient.

        Nobody knows their rank. L finds the lowest that the data allow, and no test can give a highest. Move
        it, and see how the picture holds.

        The map sorts both sides by core number, so the core is its top left corner. The degree tails show
        how many have at least so many observations.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("left,h,down,j", "rank(-1)", show=False),
        Binding("right,l,up,k", "rank(1)", show=False),
        key("t", "tails", "tails", "Swap the coverage curve and the degree tails"),
        key("L", "find_rank", "which rank?", "Find the lowest rank that the data allow"),
        key("p,enter", "go('plan')", "plan", "Plan new observations", id="plan"),
    ]

    def body(self) -> ComposeResult:
        yield Static(rich(("Reading the data…", "muted")), id="headline")
        yield Meters()
        with Horizontal(id="pictures"):
            with Vertical(id="charts"):
                yield Plot(id="curve")
                yield Plot(id="tails")
            yield Matrix("primary", "empty", "dense", id="map", classes="panel")

    def on_mount(self) -> None:
        self.query_one("#curve").border_title = "In the core, by rank"
        self.query_one("#tails").border_title = "With at least n observations"
        self.query_one("#map").border_title = "The matrix"

    def follow(self, data_changed: bool) -> None:
        view, rank = self.view, self.desk.rank
        figures, matrix = view.at(rank), self.query_one(Matrix)
        self.query_one("#headline", Static).update(self._headline(figures))
        self.query_one(Meters).show(self._meters(figures))
        self._draw_charts()
        matrix.outline(figures["user_coverage"], figures["item_coverage"])
        if data_changed:
            matrix.border_title = rich(f"{capital(view.nouns['users'])} ↓ by {view.nouns['items']} →")
            self.app.work.fetch(self, "map", view.matrix, lambda found: matrix.show(found.shades))
        self.shows(self.desk.command("audit", rank=rank))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        return super().check_action(action, parameters) and not (
            action == "tails" and self.has_class("-tall")
        )

    def on_resize(self) -> None:
        self.refresh_bindings()

    def action_tails(self) -> None:
        self.toggle_class("tails-first")

    def _headline(self, figures: dict[str, float]) -> Content:
        view, rank = self.view, self.desk.rank
        outside = [count(view.totals[side] - figures[side], view.nouns[side]) for side in view.sides]
        lines: list[Part] = [(f"At rank {rank}, ", "bold")]
        if not view.totals["observations"]:
            if not view.totals["items"]:
                then = "Press O to import a file."
            elif not view.totals["users"]:
                then = "Press 9 to compare models, or O to import a file."
            else:
                then = "Press p to plan the first round, 9 to compare models, or O to import a file."
            return rich(("There are no observations yet.\n", "bold"), (then, "muted"))
        if figures["coverage"] == 1:
            lines.append(("everything passes the core condition.", "success bold"))
            then = "That is necessary, not sufficient. Try a higher rank."
        elif figures["coverage"] == 0:
            lines.append(("nothing can be validated.", "accent bold"))
            then = f"The core is empty: the deepest is at rank {view.max_core}."
        else:
            lines += [(" and ".join(outside), "accent bold"), (" cannot be validated.", "bold")]
            then = f"The rest are the core: each has {count(rank, 'observations')} or more within it."
        if any(view.excluded.values()):
            then += " " + exclusions(view.kind, view.nouns, view.excluded)
        lines.append((f"\n{then}", "muted"))
        if self.desk.rank_is_guess:
            lines.append((f"\n{GUESSED_RANK}", "muted"))
        if view.kind == "bipartite" and not view.titled["items"]:
            untitled = f"The {view.nouns['items']} have no titles, so people would see bare ids. A adds some."
            lines.append((f"\n! {untitled}", "warning"))
        return rich(*lines)

    def _meters(self, figures: dict[str, float]) -> list[Meter]:
        view = self.view
        names: dict[str, str] = {side: view.nouns[side] for side in view.sides}
        names["observations"] = "observations"
        meters = [
            Meter(name, figures[f"{part[:-1]}_coverage"], f"{figures[part]:,} of {view.totals[part]:,}", role)
            for (part, name), role in zip(
                names.items(), (*(SIDE_ROLES[side] for side in view.sides), "muted"), strict=True
            )
        ]
        cells = figures["cell_coverage"]
        return [*meters, Meter("cells", cells, "of all pairs", "success")]

    def _draw_charts(self) -> None:
        view, rank = self.view, self.desk.rank
        ranks = view.curve["rank"]
        lines = [Line(view.nouns[side], ranks, view.curve[f"{side[:-1]}_coverage"]) for side in view.sides]
        lines.append(Line("cells", ranks, view.curve["cell_coverage"]))
        self.query_one("#curve", Plot).show(lines, Axis(0, view.max_core + 1, whole=True), SHARES, rank)
        tails = [Line(view.nouns[side], *view.tails[side]) for side in view.sides]
        most, rarest = max(line.x[-1] for line in tails), min(line.y[-1] for line in tails)
        axes = Axis(1, max(10, most), log=True), Axis(min(0.1, rarest) or 0.1, 1, log=True, share=True)
        self.query_one("#tails", Plot).show(tails, *axes, rank)
