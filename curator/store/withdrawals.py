"""Taking a person's answers out of the project for good, with all that was derived from them."""

import glob
import json
import os
import re
import shutil
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import duckdb
import polars as pl

from curator.errors import StoreError
from curator.notices import notice
from curator.store import access
from curator.store.additions import next_addition
from curator.store.database import Connection, Database, bump_revision, frame, scalar
from curator.store.derivation import COLLECTED, TASK_PAIRS, WITHDRAWN_TASKS, derive
from curator.store.exclusions import WITHDREW
from curator.store.links import USER_SIDE
from curator.store.rounds import note_tasks, reopen_tasks, settle_tasks
from curator.text import count

_BLANKED = "(withdrawn)"
_FROM_ANSWERS = ("verdicts", "world_run", "world_entities", "world_cells", "world_tiles")
_HEADER_BYTES = 3 * 4096
# No imported value may lie on these. A pair is free again once it has been put to someone who takes part.
_BARRED_PAIRS = f"""
    FROM ({TASK_PAIRS}) SEMI JOIN ({WITHDRAWN_TASKS}) USING (task_id)
    ANTI JOIN (FROM ({TASK_PAIRS}) ANTI JOIN ({WITHDRAWN_TASKS}) USING (task_id) WHERE sent_at IS NOT NULL)
        USING (first_num, second_num)"""


def has_withdrawn(connection: Connection, num: int) -> bool:
    return bool(scalar(connection, "SELECT count(*) FROM withdrawals WHERE user_num = ?", num))


def erase_person(connection: Connection, num: int) -> tuple[int, bool]:
    """Count the answers that went, and say whether they were a walk-in.

    Imported data stays, unless it is on the pair of a task of theirs. Their tasks count as declined, because
    a test's estimate needs every task that was drawn, and lose their reasons, which may name a group.
    """
    own = frame(connection, "SELECT task_id, state FROM tasks WHERE user_num = ?", num)
    connection.execute(f"""
        INSERT INTO withdrawals VALUES ({num}, NULL);
        INSERT INTO debts SELECT user_num, round, count(*), sum(cost) FROM tasks
        WHERE user_num = {num} AND state = 'answered' AND cost IS NOT NULL GROUP BY ALL;
        INSERT INTO task_log SELECT task_id, 'sent', min(received_at), min(wording)
        FROM reply_log JOIN tasks USING (task_id)
        WHERE user_num = {num} AND round IS NOT NULL AND sent_at IS NULL GROUP BY ALL;
        UPDATE tasks SET reason = '{_BLANKED}' WHERE user_num = {num};
        DELETE FROM reply_log WHERE task_id IN (SELECT task_id FROM tasks WHERE user_num = {num});
        DELETE FROM sources WHERE kind = 'answers' AND source_id NOT IN (SELECT source_id FROM reply_log);
        DELETE FROM marks WHERE side = {USER_SIDE} AND num = {num};
        INSERT INTO marks VALUES ({USER_SIDE}, {num}, 'unavailable');
        UPDATE links SET consent = NULL, consented_at = NULL WHERE user_num = {num};
        UPDATE serving SET is_rewrite_due = true;
        {"".join(f"DELETE FROM {table};" for table in _FROM_ANSWERS)}""")
    _drop_imported(connection)
    derive(connection, own["task_id"], replied=True)
    if is_walk_in := scalar(connection, "SELECT bool_or(is_walk_in) FROM links WHERE user_num = ?", num):
        _forget_attributes(connection, num)
    bump_revision(connection)
    return len(own.filter(state="answered")), bool(is_walk_in)


def note_effect(connection: Connection, num: int, effect: Mapping[str, int]) -> None:
    connection.execute("UPDATE withdrawals SET effect = ? WHERE user_num = ?", [json.dumps(effect), num])


def end_withdrawal(connection: Connection, num: int) -> None:
    """They can be asked again. Their old tasks stay closed, lest an old sheet bring their answers back."""
    if has_withdrawn(connection, num):
        note_tasks(connection, "withdrawn", "user_num = ?", num)
        connection.execute(f"""
            DELETE FROM withdrawals WHERE user_num = {num};
            DELETE FROM marks WHERE side = {USER_SIDE} AND num = {num} AND mark = 'unavailable';
            DELETE FROM exclusions WHERE side = {USER_SIDE} AND num = {num} AND reason = '{WITHDREW}'""")
        reopen_tasks(connection, [])
        bump_revision(connection)


def withdrawn_tasks(connection: Connection) -> pl.Series:
    return frame(connection, WITHDRAWN_TASKS)["task_id"]


def settle_import(connection: Connection) -> tuple[int, int]:
    """`settle_tasks`, for an import that is not yet recorded. An old dump brings no withdrawn answer back."""
    if len(withdrawn_tasks(connection)) and (rows := _drop_imported(connection)):
        notice(f"Left out {count(rows, 'rows')} on tasks from which people have withdrawn.")
        connection.execute("UPDATE serving SET is_rewrite_due = true")
    return settle_tasks(connection)


def _drop_imported(connection: Connection) -> int:
    """The import still names the two ends, so that undoing it can take them out of the domain."""
    dropped = f"""
        o.user_num = first_num AND o.item_num = second_num
        AND source_id IN (SELECT source_id FROM sources WHERE NOT {COLLECTED})"""
    query = f"""
        INSERT INTO mentions SELECT DISTINCT
            coalesce((SELECT addition_id FROM additions WHERE list_contains(source_ids, source_id)), ?),
            unnest([user_side, item_side]), unnest([first_num, second_num])
        FROM observations o, ({_BARRED_PAIRS}) t WHERE {dropped}"""
    connection.execute(query, [next_addition(connection)])
    if rows := scalar(connection, f"DELETE FROM observations o USING ({_BARRED_PAIRS}) t WHERE {dropped}"):
        connection.execute("DELETE FROM graph_cache")
    return rows


def _forget_attributes(connection: Connection, num: int) -> None:
    """What only they typed may also be the name of a group in a stored plan."""
    query = f"DELETE FROM attributes WHERE side = {USER_SIDE} AND num = ? RETURNING value"
    typed = [value for (value,) in connection.execute(query, [num]).fetchall() if value]
    connection.execute(f"DELETE FROM descriptions WHERE side = {USER_SIDE} AND num = ?", [num])
    query = "SELECT DISTINCT trim(unnest(string_split(value, '|'))) AS part FROM attributes"
    others = set(frame(connection, query)["part"])
    if not (own := {part.strip() for value in typed for part in value.split("|")} - others - {""}):
        return
    pattern = re.compile(rf"(?<!\w)(?:{'|'.join(map(re.escape, sorted(own, key=len, reverse=True)))})(?!\w)")
    query = "SELECT plan_id, result FROM plans WHERE coalesce(request ->> 'group', request ->> 'match') <> ''"
    for plan_id, text in connection.execute(query).fetchall():
        result = {key: _blanked(part, pattern, key) for key, part in json.loads(text).items()}
        connection.execute("UPDATE plans SET result = ? WHERE plan_id = ?", [json.dumps(result), plan_id])
    for (reason,) in connection.execute("SELECT DISTINCT reason FROM tasks").fetchall():
        start, sep, group = reason.partition("needs answers from ")
        if pattern.search(group):
            query = "UPDATE tasks SET reason = ? WHERE reason = ?"
            connection.execute(query, [start + sep + pattern.sub(_BLANKED, group), reason])


def _blanked(part: Any, pattern: re.Pattern[str], key: str) -> Any:
    """Groups are named in the keys under `groups`, and in sentences. Other keys and lone words are ours."""
    if isinstance(part, dict):
        kept = (name for name in part if "group" not in key or not pattern.search(name))
        return {name: _blanked(part[name], pattern, name) for name in kept}
    if isinstance(part, list):
        return [_blanked(entry, pattern, key) for entry in part]
    return pattern.sub(_BLANKED, part) if isinstance(part, str) and (" " in part or "group" in key) else part


def rewrite(database: Database) -> None:
    """The old and the new file both stay locked across the swap, so that no program's change is lost."""
    if database.path is None or os.name != "posix":  # Windows cannot replace a file that is open.
        return
    path = database.path.resolve()
    try:
        with database._turn.lock, ExitStack() as afterwards, database.writing() as connection:
            for left in path.parent.glob(f".curator-*/{glob.escape(path.name)}"):  # by a killed rewrite
                shutil.rmtree(left.parent, ignore_errors=True)
            folder = afterwards.enter_context(
                tempfile.TemporaryDirectory(prefix=".curator-", dir=path.parent)
            )
            _copy(connection, draft := Path(folder, path.name))
            afterwards.enter_context(duckdb.connect(str(draft), config=access.SETTINGS))
            shutil.copymode(path, draft)
            with suppress(OSError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
            # Closed last, because closing any handle on a file drops the locks on it.
            old = afterwards.enter_context(path.open("r+b", buffering=0))
            draft.replace(path)
            _flush_folder(path.parent)
            if not os.fstat(old.fileno()).st_nlink:
                # A program that opened it a moment ago must fail, and not write to a file with no name.
                old.write(bytes(_HEADER_BYTES))
    except OSError as error:
        raise StoreError(
            f"Cannot wipe withdrawn answers from {path}: {error.strerror}.",
            "It needs room for one more copy.",
        ) from error


def _copy(connection: Connection, draft: Path) -> None:
    name = scalar(connection, "SELECT current_database()").replace('"', '""')
    connection.commit()
    connection.execute(f"""
        CHECKPOINT;
        ATTACH '{str(draft).replace("'", "''")}' AS "{name} anew";
        COPY FROM DATABASE "{name}" TO "{name} anew";
        UPDATE "{name} anew".serving SET is_rewrite_due = false;
        CHECKPOINT "{name} anew"; DETACH "{name} anew";""")
    connection.begin()


def _flush_folder(folder: Path) -> None:
    """Or a power cut could bring back the old file, without the answers that went into the new one."""
    handle = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)
