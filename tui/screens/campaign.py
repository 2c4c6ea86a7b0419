"""Campaign: hand the tasks out, take the answers back, and plan the next round."""

from operator import attrgetter, itemgetter
from typing import TYPE_CHECKING, Any, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType
from textual.widgets import Static

from curator.text import count, percent, singular

from ..dialogs import handing
from ..keys import key
from ..text import Part, press, rich
from ..widgets.canvas import Meter, Meters
from ..widgets.cells import Bar, Column, FrameRows, number
from ..widgets.table import TableView
from .page import Page

if TYPE_CHECKING:
    from curator.campaign.status import Status


def _share(name: str, value: Any) -> Column:
    return Column(name, lambda row: "–" if value(row) is None else percent(value(row)), right=True)


def _response(value: Any) -> list[Column]:
    return [
        _share("response", value),
        Column("", lambda row: Bar(value(row) or 0, role="success"), 4, grow=1, needs=100),
    ]


def _money(title: str, value: Any, needs: int = 0) -> Column:
    return Column(
        title, lambda row: "–" if value(row) is None else f"{value(row):,.2f}", 10, right=True, needs=needs
    )


ROUND_COLUMNS = [
    number("round", attrgetter("round")),
    Column("opened", lambda round: f"{round.opened_at:%Y-%m-%d}", 10, needs=100),
    number("asked", attrgetter("asked"), 7),
    number("answered", attrgetter("answered")),
    number("declined", attrgetter("declined")),
    number("expired", attrgetter("expired"), needs=100),
    number("out", attrgetter("outstanding"), 6),
    *_response(attrgetter("response")),
    _money("spent", attrgetter("spent"), needs=120),
    Column("gain kept", lambda round: f"{round.realised:,} of {round.promised:,}", 16, right=True),
]


class CampaignScreen(Page):
    NAME = "campaign"
    AUTO_FOCUS = "#rounds"
    HELP = """
        A round is a plan that was handed out. Export writes the latest plan for people to answer, and marks
        its tasks sent. Collect reads their files back, and shows what it would take before it takes
        anything. To give people links instead, run `curator links` and `curator serve` in a shell.

        A blank is not an answer, 0 is one, and a skip is a decline that is never asked again. "Gain kept"
        sets the entities that are now in the core against those that the round's plan promised.

        Response is answers over all tasks asked. "Of those begun" leaves out the people who have not yet
        replied to anything in their round, and is the rate from which the next plan forecasts.

        The next plan counts on tasks that are still out and does not ask them twice. If their answers will
        not come, give them up first. Late answers can still be collected.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("e", "export", "export", "Export the latest plan for people to answer"),
        key("c", "collect", "collect", "Collect answers, with a preview"),
        key("n", "next_round", "next round", "Plan the next round"),
        key("v", "table", "", "Switch the response between people and groups", id="next-table"),
        key("E", "expire", "", "Give up on the tasks that are still out, or on one person's"),
        key("o", "owed", "", "Write what each person is owed"),
        key("U", "undo", "", "Undo the latest collection", id="undo-collection"),
        key("R", "report", "", "Write a report as a web page and Markdown"),
    ]
    standing: "Status | None" = None
    _group = 0  # 0 is people, and the rest count through the attributes

    def body(self) -> ComposeResult:
        yield Static(id="headline")
        yield Meters()
        yield TableView("rounds", "No round has been sent yet.", title="Rounds")
        yield TableView("response", "Nobody has been asked yet.")

    def follow(self, data_changed: bool) -> None:
        if data_changed:
            self._load()
            self.shows(self.desk.command("status"))

    def action_table(self) -> None:
        self._group += 1
        self._load()

    def action_export(self) -> None:
        handing.export(self)

    def action_collect(self) -> None:
        handing.collect(self)

    def action_expire(self) -> None:
        handing.expire(self)

    def action_owed(self) -> None:
        handing.owed(self)

    def action_undo(self) -> None:
        handing.undo(self)

    def action_report(self) -> None:
        handing.report(self)

    async def action_next_round(self) -> None:
        await self.app.switch_mode("plan")
        self.app.page.prepare_next_round()

    def _load(self) -> None:
        project, view, place = self.desk.project, self.view, self._group

        def read() -> tuple["Status", str | None]:
            specs = [None, *view.group_choices().specs] if place else [None]
            return project.status(group=specs[place % len(specs)]), specs[place % len(specs)]

        self.app.work.fetch(self, "status", read, lambda found: self._show(*found))

    def _show(self, status: "Status", group: str | None) -> None:
        self.standing = status
        self.query_one("#headline", Static).update(rich(*_next_step(status)))
        self.query_one(Meters).show(_meters(status))
        self.query_one("#rounds", TableView).show(ROUND_COLUMNS, list(status.rounds), keep_place=True)
        who = group.partition(":")[2] if group else singular(status.nouns["users"])
        columns = [
            Column(who, itemgetter("group" if group else "user"), 12, grow=1),
            *(number(name, itemgetter(name), 8) for name in ("asked", "answered", "declined")),
            number("out", itemgetter("outstanding"), 6),
            *_response(itemgetter("response")),
            *[_share("in core", itemgetter("coverage"))] * bool(group),
            *[_money("spent" if group else "owed", itemgetter("spent"))] * (status.spent is not None),
        ]
        table = self.query_one("#response", TableView)
        table.border_title = rich(f"Response by {who} (v for more)")
        table.show(
            columns, FrameRows(status.groups if group and status.groups is not None else status.people)
        )


def _next_step(status: "Status") -> list[Part]:
    tasks = status.tasks
    if status.turnout:
        state, letter, then = f"{status.turnout}.", "v", "see the groups. Served answers appear as they come."
    elif tasks["planned"]:
        state, letter, then = (
            f"{count(tasks['planned'], 'tasks')} planned and not yet sent.",
            "e",
            "export them.",
        )
    elif tasks["sent"] and not (status.rounds and status.rounds[-1].answered):
        state, letter, then = (
            f"{count(tasks['sent'], 'tasks')} out with people.",
            "c",
            "collect their answers.",
        )
    elif status.rounds:
        state = f"{count(tasks['answered'], 'answers')} in, and {count(tasks['sent'], 'tasks')} still out."
        letter, then = "n", "plan the next round, c to collect more, or 8 for the results."
    else:
        state, letter, then = "There is nothing to hand out yet.", "n", "plan the first round."
    money = (
        "" if status.spent is None else f" Spent {status.spent:,.2f}, with {status.committed:,.2f} still out."
    )
    return [(f"{state}{money}\n", "bold"), *press(letter, then)]


def _meters(status: "Status") -> list[Meter]:
    tasks, coverage = status.tasks, status.coverage
    detail = ", ".join(
        f"{tasks[state]:,} {state}" for state in ("answered", "declined", "expired") if tasks[state]
    )
    meters = [Meter("response", status.response or 0, detail or "no replies yet", "success")]
    if coverage is not None:
        detail = f"now, and as plan {coverage.plan_id} promised"
        meters.append(
            Meter(f"core at {coverage.minimums}", coverage.realised, detail, reach=coverage.promised)
        )
    return meters
