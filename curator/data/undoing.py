"""Taking back an import or a file of attributes."""

from curator.data.reports import UndoReport
from curator.errors import InputError
from curator.store import additions
from curator.store.database import Database
from curator.store.entities import count_entities
from curator.store.graph_cache import refresh_cache
from curator.store.snapshot import read_snapshot, stored_side

_LISTED = "See what can be undone with --list."


def undo_addition(database: Database, command: str, number: int | None, dry_run: bool) -> UndoReport:
    """Undo the addition with this number, or the latest that `command` made."""
    with database.writing(keep=not dry_run) as connection:
        listed = {row["number"]: row for row in additions.list_additions(connection).to_dicts()}
        if number is None:
            number = max((known for known in listed if listed[known]["command"] == command), default=None)
            if number is None:
                what = "import" if command == "import" else "file of attributes"
                raise InputError(f"There is no {what} to undo.", _LISTED)
        if number not in listed:
            raise InputError(f"There is nothing to undo with the number {number}.", _LISTED)
        before, names = read_snapshot(database, connection), additions.described_names(connection, number)
        reopened, retired = additions.remove_addition(connection, number)
        after = read_snapshot(database, connection)
        if database.path and not dry_run:
            kind = after.graph.kind
            sizes = (count_entities(connection, stored_side(kind, side)) for side in after.nouns)
            refresh_cache(connection, kind, *sizes)
    return UndoReport(
        number=number,
        command=listed[number]["command"],
        files=listed[number]["files"],
        graph=before.graph.kind,
        nouns={str(side): noun for side, noun in before.nouns.items()},
        attributes=names,
        removed_users=before.graph.num_users - after.graph.num_users,
        removed_items=before.graph.num_items - after.graph.num_items,
        removed_observations=before.graph.num_observations - after.graph.num_observations,
        users=after.graph.num_users,
        items=after.graph.num_items,
        observations=after.graph.num_observations,
        tasks_reopened=reopened,
        tasks_retired=retired,
        dry_run=dry_run,
    )
