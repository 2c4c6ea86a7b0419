"""Marking an entity, from any table that lists it."""

from typing import TYPE_CHECKING

from textual.binding import BindingType

from ..keys import key
from ..screens.page import Page
from ..wording import named

if TYPE_CHECKING:
    from curator.browse.entities import Entity

MARK_KEYS: list[BindingType] = [
    key("m", "mark('must-have')", "must-have", "Mark as a must-have, or unmark"),
    key("U", "mark('unavailable')", "", "Mark as unavailable, or unmark"),
    key("X", "mark('excluded')", "", "Exclude from the data, or bring back"),
]


def toggle(page: Page, entity: "Entity", mark: str) -> None:
    if not page.has_file():
        return
    desk, side = page.desk, entity.side
    undo = entity.excluded if mark == "excluded" else mark in entity.marks

    def write() -> str:
        if mark == "excluded":
            desk.project.exclude(side, [entity.id], undo=undo)
            return desk.command("exclude", side=side, id=entity.id, undo=undo)
        desk.project.mark(mark, [entity.id], side=side, undo=undo)
        return desk.command("mark", mark, entity.id, side=side, undo=undo)

    def done(command: str) -> None:
        page.did(command)
        page.app.tell(f"{named(entity.id, entity.label, 60)} is {'no longer' if undo else 'now'} {mark}.")
        page.app.reload()

    page.app.work.fetch(page, (side, entity.num, mark), write, done)
