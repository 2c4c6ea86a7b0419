"""Choosing the rank: typing one, and finding the lowest that the data allow."""

from typing import TYPE_CHECKING

from ..screens.on_project import ProjectScreen
from ..widgets.fields import Field, whole

if TYPE_CHECKING:
    from curator.findings.rank.result import RankLimit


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
