"""Groups: who is left out most."""

from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Horizontal
from textual.widgets import Select, Static

from curator.text import percent

from ..keys import key
from ..text import Part, brief, group_title, rich
from ..theme import SIDE_ROLES
from ..widgets.cells import Bar, DrawnColumn, Spark, number
from ..widgets.chart import SHARES, Axis, Line, Plot
from ..widgets.form import Menu
from ..widgets.table import TableView
from .page import Page

if TYPE_CHECKING:
    from curator.browse.view import GroupTable

CHART_LINES = 10


class GroupsScreen(Page):
    NAME = "groups"
    AUTO_FOCUS = "TableView"
    HELP = """
        The share of each group that passes the core condition, the worst first. A model's test score says
        nothing about the members outside the core. Mind the sizes: in a small group one member moves the
        share a lot. A group of people can be wholly in the core and still not have answered on some items:
        "unheard" counts those.

        Groups come from attributes. Lists such as genres put an entity in several groups, numbers fall into
        bins, and blanks form a group of their own. Degree and popularity need no attributes: they count
        observations. Open a group to see its members.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("b", "step(1)", "group by", "Group by the next attribute", id="next-attribute"),
        key("B", "custom", "cross", "Type the groups: cross two attributes, or set bins"),
        key("A", "attributes", "add attributes", "Add titles and attributes from a file"),
        Binding("left,h", "step(-1)", show=False),
        Binding("right,l", "step(1)", show=False),
    ]
    groups: "GroupTable | None" = None
    _counted = ""  # the spec of `groups`
    _least = 1  # answers from a group, for it to count as heard on an item
    _own_specs: tuple[str, ...] = ()

    def body(self) -> ComposeResult:
        with Horizontal(classes="toolbar"):
            yield Static("Group by", classes="label")
            yield Menu([("…", "")])
        yield Static(rich(("Reading the attributes…", "muted")), id="headline")
        with Container(id="groups"):
            yield TableView(title="Worst first")
            yield Plot()

    @property
    def spec(self) -> str:
        return str(self.query_one(Menu).value)

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            self.app.work.fetch(
                self, "choices", self.view.group_choices, lambda found: self._offer(found.specs, self.spec)
            )
        elif self.spec == self._counted:
            self._show()

    def on_resize(self) -> None:
        self.call_after_refresh(self._arrange)

    def action_step(self, by: int) -> None:
        self.query_one(Menu).action_step(by)

    def action_custom(self) -> None:
        def offer(_: object, values: dict[str, Any]) -> None:
            self._own_specs += (values["group"],)
            self._least = values["min_per_group"] or 1
            self._offer([spec for spec in self.query_one(Menu).values if spec], values["group"])

        self.ask_to_run(
            "audit",
            "Group by",
            offer,
            fixed={"rank": self.desk.rank},
            only=["group", "min_per_group"],
            changes={"group": {"default": self.spec, "required": True}},
            scripted=False,
        )

    @on(Select.Changed)
    def _load(self) -> None:
        view, spec, least = self.view, self.spec, self._least
        if spec:
            self.query_one(TableView).cursor = 0
            if spec != self._counted:
                self.query_one(TableView).outdate()
                self._say((f"Counting by {group_title(spec, view.nouns)}…", "muted"))
            self.app.work.fetch(self, "groups", lambda: view.groups(spec, least), partial(self._take, spec))

    @on(TableView.Moved)
    def _chart(self, event: TableView.Moved) -> None:
        if self.groups is not None:
            view, side, chart = self.view, self.groups.side, self.query_one(Plot)
            everyone = Line(
                f"all {view.nouns[side]}", view.curve["rank"], view.curve[f"{side[:-1]}_coverage"]
            )
            lines = [Line(brief(event.row.name, 20), range(len(event.row.curve)), event.row.curve), everyone]
            chart.border_title = "In the core, by rank"
            chart.show(lines, Axis(0, view.max_core + 1, whole=True), SHARES, self.desk.rank)

    @on(TableView.Opened)
    def _open(self, event: TableView.Opened) -> None:
        from ..dialogs.entity import EntityListDialog

        spec, name = self._counted, event.row.name
        self.app.push_screen(EntityListDialog(name, lambda view, rank: view.members(spec, name, rank)))

    def _offer(self, specs: list[str], chosen: str) -> None:
        specs = list(dict.fromkeys([*specs, *self._own_specs]))
        options = [(group_title(spec, self.view.nouns), spec) for spec in specs]
        self.query_one(Menu).offer(options, chosen)
        self._load()

    def _arrange(self) -> None:
        """The chart goes below the table when both fit."""
        table = self.query_one(TableView)
        spare = self.query_one("#groups").size.height - table.virtual_size.height - table.gutter.height
        self.set_class(spare >= CHART_LINES, "few")

    def _say(self, *parts: Part) -> None:
        self.query_one("#headline", Static).update(rich(*parts))

    def _take(self, spec: str, groups: "GroupTable") -> None:
        self.groups, self._counted = groups, spec
        self._show()

    def _show(self) -> None:
        groups, rank = self.groups, self.desk.rank
        if groups is None or not (rows := groups.at(rank)):
            return
        worst, best, noun = rows[0], rows[-1], self.view.nouns[groups.side]
        headline = [(f"At rank {rank}, every group has {percent(best.share)} in the core.", "bold")]
        if worst.share < best.share:
            headline = [
                (f"At rank {rank}, coverage runs from ", "bold"),
                (f"{percent(worst.share)} in “{brief(worst.name, 20)}”", "accent bold"),
                (f" to {percent(best.share)} in “{brief(best.name, 20)}”.", "bold"),
            ]
        heard, items = [], self.view.nouns["items"]
        if groups.unheard:
            headline.append((f"\n{groups.least_heard}", ""))
            heard = [number(f"{items[:10]} unheard", lambda group: group.unheard)]
        self._say(*headline)
        columns = [
            DrawnColumn("group", lambda group: group.name, 10, grow=6, most=max(map(len, groups.names))),
            number(noun[:10], lambda group: group.total, max(7, len(noun[:10]))),
            number("in core", lambda group: group.in_core),
            DrawnColumn("share", lambda group: percent(group.share), 6, right=True),
            *heard,
            DrawnColumn(
                f"at rank {rank}",
                lambda group: Bar(group.share, role=SIDE_ROLES[groups.side]),
                11,
                grow=1,
                needs=90 if heard else 0,
            ),
            DrawnColumn("across ranks", lambda group: Spark(group.curve, rank), 12, grow=1),
        ]
        table = self.query_one(TableView)
        table.show(columns, rows, keep_place=True)
        self.call_after_refresh(self._arrange)
        least = self._least if heard and self._least > 1 else None
        self.shows(self.desk.command("audit", rank=rank, group=self._counted, min_per_group=least))
