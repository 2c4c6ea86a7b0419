"""What a project's screens share: the tabs, the rank, and following the data."""

from typing import TYPE_CHECKING, ClassVar

from textual.app import ComposeResult
from textual.binding import BindingType

from ..dialogs.data import add_attributes, keep_as_project, take_back, write_data
from ..keys import PAGES, key
from ..widgets.bars import Tabs, TitleBar
from ..widgets.fields import Field, whole
from .base import ProjectScreen

if TYPE_CHECKING:
    from curator.findings.rank import RankLimit


class Page(ProjectScreen):
    """One of a project's screens.

    `follow` runs whenever the data or the rank has changed while it is in view.
    """

    NAME: ClassVar[str]
    BINDINGS: ClassVar[list[BindingType]] = [
        key("minus,left_square_bracket", "rank(-1)", "", "Lower the rank by 1", id="rank-down"),
        key(
            "plus,equals_sign,right_square_bracket",
            "rank(1)",
            "rank",
            "Raise the rank by 1",
            id="rank-up",
            key_display="-/+",
        ),
        key("left_curly_bracket", "rank(-10)", "", "Lower the rank by 10", id="rank-down-ten"),
        key("right_curly_bracket", "rank(10)", "", "Raise the rank by 10", id="rank-up-ten"),
        key("r", "set_rank", "", "Type a rank"),
        key("L", "find_rank", "", "Find the lowest rank that the data allow"),
        *(
            key(str(place), f"go('{name}')", "", f"Go to {name.title()}")
            for place, name in enumerate(PAGES, 1)
        ),
        key("O", "go('start')", "", "Open another project or file"),
        key("A", "attributes", "", "Add titles and attributes from a file"),
        key("Z", "take_back", "", "Undo an import or a file of attributes"),
        key("D", "write_data", "", "Write the data, its core or a train/test split out"),
        key("W", "keep", "", "Keep this data as a project file"),
    ]
    _followed: tuple[object, ...] = (None,)

    def top(self) -> ComposeResult:
        yield TitleBar()
        yield Tabs(
            {name: f"{place} {name.title()}" for place, name in enumerate(PAGES, 1)}, self.NAME, "go", "pages"
        )

    def follow(self, data_changed: bool) -> None:
        raise NotImplementedError

    def catch_up(self) -> None:
        before, self._followed = self._followed, (self.view, self.desk.rank, self.desk.rank_is_guess)
        if self.view is not None and before != self._followed:
            self.query_one(TitleBar).redraw()
            self.follow(before[0] is not self.view)
            if before[0] is None:
                self.refresh_bindings()

    def on_screen_resume(self) -> None:
        self.catch_up()
        self.redraw_status()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool | None:
        if action == "keep":
            return self.view is not None and self.desk.path is None
        return self.view is not None or action in ("help", "stop")

    def has_file(self) -> bool:
        """What lasts needs a project file. Data in memory is offered one."""
        if self.desk.path is None:
            self.action_keep()
        return self.desk.path is not None

    def action_go(self, name: str) -> None:
        self.app.switch_mode(name)

    def action_rank(self, by: int) -> None:
        self.app.set_rank(self.desk.rank + by)

    def action_set_rank(self) -> None:
        type_rank(self)

    def action_find_rank(self) -> None:
        find_rank(self)

    def action_attributes(self) -> None:

        if self.has_file():
            add_attributes(self)

    def action_take_back(self) -> None:
        if self.has_file():
            take_back(self)

    def action_write_data(self) -> None:
        write_data(self)

    def action_keep(self) -> None:

        keep_as_project(self)


def type_rank(page: ProjectScreen) -> None:
    about = f"The deepest core is {page.view.max_core}. Leave it blank to find the lowest that is possible."
    field = Field("rank", "Rank", about, whole, page.desk.rank, blank="find the lowest")
    page.ask(
        "Assume a rank",
        [field],
        lambda values: find_rank(page) if values["rank"] is None else page.app.set_rank(values["rank"]),
    )


def find_rank(page: ProjectScreen) -> None:
    def offer(limit: "RankLimit") -> None:
        page.did(page.desk.command("rank"))
        field = Field("rank", "Assume rank", "", whole, max(page.desk.rank, limit.at_least), required=True)
        intro = "\n".join(limit.summary)
        page.ask("The lowest rank", [field], lambda values: page.app.set_rank(values["rank"]), intro=intro)

    project = page.desk.project
    page.app.work.start(
        "Trying ranks", lambda progress, stop: project.rank(progress=progress, stop=stop), offer
    )
