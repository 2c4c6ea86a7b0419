"""Marks, and windows on the data for a screen."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, Takes, command
from curator.errors import InputError
from curator.options import Option, with_checked_options
from curator.output.blocks import Column, Sentence, Table
from curator.output.result import Outcome
from curator.text import some

if TYPE_CHECKING:
    import polars as pl

    from curator.browse.view import View

Mark = Annotated[
    Literal["must-have", "unavailable"] | None,
    Option("MARK", "must-have or unavailable. Leave it out to list the marks.", positional=True),
]


class BrowseCommands(ProjectBase):
    @with_checked_options
    def mark(
        self,
        mark: Mark = None,
        ids: Annotated[Sequence[str], Option("ID...", "Whom or what to mark.", positional=True)] = (),
        *,
        side: Annotated[Literal["users", "items"], Option("SIDE", "Whose ids these are.")] = "users",
        undo: Annotated[bool, Option("", "Take the mark off again.")] = False,
    ) -> "pl.DataFrame":
        """Set or undo a standing wish, `must-have` or `unavailable`, which every plan honours.

        With or without a mark, it returns all that then stand: `mark`, `side`, `id` and `label`.
        """
        from curator.store import browse

        if mark is None:
            with self._database.reading() as connection:
                return browse.all_marks(connection)
        if not ids:
            raise InputError("No ids were given.", "Name at least one.")
        if mark == "unavailable" and side == "items":
            raise InputError("Only people can be unavailable.", "To take an item out, use `curator exclude`.")
        with self._database.writing() as connection:
            stored = browse.side_as_stored(connection, side)
            if unknown := browse.unknown_ids(connection, stored, list(ids)):
                raise InputError(
                    f"Not among the {side}: {some([repr(id_) for id_ in unknown])}.",
                    "Nothing was marked. Check the ids, and --side.",
                )
            browse.set_marks(connection, stored, list(ids), mark, present=not undo)
            return browse.all_marks(connection)

    def view(self) -> "View":
        """The present data as the terminal UI pages through it.

        What it returns is not part of the public interface.
        """
        from curator.browse.view import View

        return View(self._snapshot())


@command("mark", Stage.PLAN, Takes.PROJECT, options_of=[BrowseCommands.mark], is_one_change=True)
def mark(project: BrowseCommands, **options: Any) -> Outcome:
    """Mark entities that plans must bring into the core, or people whom they must not ask."""
    marks = project.mark(**options)
    columns = [Column(name.capitalize(), name, is_text=True) for name in marks.columns]
    return Outcome(
        [Table("", columns, marks) if len(marks) else Sentence("Nothing is marked.")], {"marks": marks}
    )
