"""What a collection would take, before anything is stored."""

from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.widgets import Static

from curator.campaign.results import Collection

from ..text import Part, rich
from ..widgets.blocks import Pane
from ..widgets.cells import FrameRows, frame_columns
from ..widgets.table import TableView
from .dialog import Dialog, button

MAX_PROBLEMS = 200


class CollectionPreview(Dialog):
    """It closes with whether to skip problems, or with None to take nothing."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "take", priority=True)]
    DEFAULT_CLASSES = "large"

    def __init__(self, collection: Collection) -> None:
        super().__init__("Preview: nothing is stored yet")
        self.collection = collection

    def body(self) -> ComposeResult:
        first, *rest = self.collection.summary
        yield Static(rich((first, "bold"), "\n", (" ".join(rest), "muted")), id="headline")
        if self.collection.problems:
            with Pane(id="problems", classes="panel") as pane:
                pane.border_title = "Cannot be taken"
                yield Static(rich(*self._problems())[:-1])
        yield TableView("replies", "Nothing new.", title="Replies")

    def buttons(self) -> ComposeResult:
        yield button("esc", "cancel", "close")
        if not self.collection.replies.is_empty():
            verb = "collect the rest" if self.collection.problems else "collect"
            yield button("enter", verb, "take", main=True)

    def on_mount(self) -> None:
        replies = self.collection.replies
        self.query_one(TableView).show(frame_columns(replies), FrameRows(replies))

    def action_take(self) -> None:
        self.dismiss(None if self.collection.replies.is_empty() else bool(self.collection.problems))

    def _problems(self) -> list[Part]:
        problems = self.collection.problems
        parts: list[Part] = []
        for problem in problems[:MAX_PROBLEMS]:
            parts += [(f"{problem.where}: ", "warning"), f"{problem.cause}\n"]
        if len(problems) > MAX_PROBLEMS:
            parts.append((f"And {len(problems) - MAX_PROBLEMS:,} more.\n", "muted"))
        return parts
