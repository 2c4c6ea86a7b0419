"""Marks, and windows on the data for a screen."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from curator.commands.base import ProjectBase
from curator.errors import InputError
from curator.text import quoted, some

if TYPE_CHECKING:
    import polars as pl

    from curator.browse.view import View
    from curator.compute.graph.sample import Side

MARKS = ("must-have", "unavailable")


class BrowseVerbs(ProjectBase):
    def mark(
        self, mark: str | None = None, ids: Iterable[str] = (), *, side: "Side" = "users", undo: bool = False
    ) -> "pl.DataFrame":
        """Set or undo a standing wish, `must-have` or `unavailable`, which every plan honours.

        With or without a mark, it returns all that then stand: `mark`, `side`, `id` and `label`.
        """
        from curator.store import browse

        if mark is None:
            with self._database.reading() as connection:
                return browse.all_marks(connection)
        wanted = [ids] if isinstance(ids, str) else [str(id_) for id_ in ids]
        _check_mark(mark, wanted, side)
        with self._database.writing() as connection:
            stored = browse.side_as_stored(connection, side)
            if unknown := browse.unknown_ids(connection, stored, wanted):
                raise InputError(
                    f"Not among the {side}: {some([repr(id_) for id_ in unknown])}.",
                    "Nothing was marked. Check the ids, and --side.",
                )
            browse.set_marks(connection, stored, wanted, mark, present=not undo)
            return browse.all_marks(connection)

    def view(self) -> "View":
        """The present data as the terminal UI pages through it.

        What it returns is not part of the public interface.
        """
        from curator.browse.view import View

        return View(self._snapshot())


def _check_mark(mark: str, ids: list[str], side: str) -> None:
    if mark not in MARKS:
        raise InputError(f"There is no mark {quoted(mark)}.", "Use must-have or unavailable.")
    if side not in ("users", "items"):
        raise InputError(f"There is no side {quoted(side)}.", "Use users or items.")
    if not ids:
        raise InputError("No ids were given.", "Name at least one.")
    if mark == "unavailable" and side == "items":
        raise InputError("Only people can be unavailable.", "To take an item out, use `curator exclude`.")
