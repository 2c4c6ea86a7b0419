"""What the rows of returned files mean, and what they would do to the replies that are stored."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, Literal

import polars as pl

from curator.campaign.form import MAX_PREDICATES, FormSettings, build_form, current_settings, fix_wording
from curator.campaign.formats.interface import Reply, as_text
from curator.campaign.returns import TASK_ID
from curator.store import collections
from curator.store.database import Connection, now
from curator.store.derivation import accounts
from curator.store.forms import predicates_seen
from curator.store.scale import (
    CANT_ANSWER,
    MISSING_MARKS,
    YES_NO,
    OffScale,
    Scale,
    folded,
    spelled,
    unguarded,
)
from curator.store.standing import OUTCOMES, Account, GivenReply, Keep, Role
from curator.store.wordings import stored_wordings
from curator.text import quoted

Task = dict[str, Any]
Heard = tuple[GivenReply, Reply]
_WORDING = re.compile(r"[wr][0-9a-f]{10}")


@dataclass(frozen=True)
class RefusedReply:
    """A reply that cannot be taken. `where` names its file and line."""

    kind: Literal["unknown-task", "off-scale", "wording", "conflict", "imported"]
    where: str
    task_id: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}."


class UnknownWording(ValueError):
    """It is not known on which scale a value was given."""


def is_wording(text: str) -> bool:
    return bool(_WORDING.fullmatch(folded(text)))


def by_task(replies: Iterable[Reply]) -> dict[str, list[Reply]]:
    """Replies under their task id in lower case, oldest first."""
    grouped = defaultdict(list)
    for reply in replies:
        if reply.task_id.strip() or reply.text.strip():
            grouped[folded(reply.task_id)].append(reply)
    return {key: sorted(own, key=lambda one: _given_at(one) or one.saved) for key, own in grouped.items()}


@dataclass
class Reconciliation:
    """`accepted` is what to log, and `changes` has a row for each task whose standing word that changes.

    `is_news` is false when the log has all of it already, from files of the same names.
    """

    accepted: list[GivenReply] = field(default_factory=list)
    changes: list[tuple[str | None, ...]] = field(default_factory=list)
    problems: list[RefusedReply] = field(default_factory=list)
    remarks: list[Reply] = field(default_factory=list)
    is_news: bool = False
    blank: int = 0
    known: int = 0
    outdated: int = 0
    withdrawn: int = 0
    by_file_order: int = 0

    def to_show(self) -> pl.DataFrame:
        columns = dict.fromkeys(("task_id", "user", "item", "outcome", "value"), pl.String)
        return pl.DataFrame(self.changes, columns, orient="row")


class Reconciler:
    """It tries the rows on the accounts of their pairs, so a dry run and the derivation cannot disagree."""

    def __init__(
        self, connection: Connection, replies: Mapping[str, Sequence[Reply]], keep: Keep | None
    ) -> None:
        tasks = collections.named_tasks(connection, replies)
        self._tasks = {task["key"]: task for task in tasks.iter_rows(named=True)}
        self._replies, self._accounts = replies, accounts(connection, tasks["task_id"])
        source_id, self._found = collections.next_collection(connection), Reconciliation()
        self._blank = GivenReply("", "answer", keep=keep, source_id=source_id, received_at=now())
        # Both need a pass over the observations, which most collections can do without.
        has_predicates = any(reply.predicate for own in replies.values() for reply in own)
        usual = predicates_seen(connection, MAX_PREDICATES) if has_predicates else []
        self._predicates = {folded(name): name for name in usual} | {name: name for name in usual}
        self.present_form = None
        if tasks["sent"].has_nulls():
            self.present_form = build_form(connection, current_settings(connection, FormSettings()))
        present = self.present_form.as_stored() if self.present_form else None
        self._wordings = stored_wordings(connection, present)
        self._scales = {name: stored.scale for name, stored in self._wordings.items()}
        self._names = {folded(name): name for name in self._wordings}

    def reconcile(self) -> Reconciliation:
        found, by_pair = self._found, defaultdict[Account, list[Heard]](list)
        for key, rows in self._replies.items():
            if (task := self._tasks.get(key)) is None:
                self._pass_over(key, rows)
            elif task["is_withdrawn"]:
                found.withdrawn += any(row.text.strip() or row.skipped or row.action for row in rows)
            elif heard := self._heard(task, rows):
                by_pair[self._accounts[task["task_id"]]] += heard
        for account, heard in by_pair.items():
            self._judge(account, sorted(heard, key=lambda one: one[0].given_at or one[1].saved))
        places = {key: place for place, key in enumerate(self._replies)}
        found.problems.sort(key=lambda problem: places[folded(problem.task_id)])
        return found

    def _pass_over(self, key: str, rows: Sequence[Reply]) -> None:
        scales = list(self._scales.values()) if self._tasks else []
        if all(_is_remark(row, scales) for row in rows):
            self._found.remarks += rows
            return
        for row in rows:
            cause = f"this project has no task {quoted(row.task_id)}" if key else "an answer has no task id"
            self._found.problems.append(RefusedReply("unknown-task", str(row.where), row.task_id, cause))

    def _heard(self, task: Task, rows: Sequence[Reply]) -> list[Heard]:
        heard, task_id, problems = [], task["task_id"], self._found.problems
        before = len(problems)
        for row in rows:
            try:
                if given := self._read(task, row):
                    heard.append((given, row))
            except OffScale as error:
                problems.append(
                    RefusedReply("off-scale", str(row.where), task_id, f"task {task_id}: {error}")
                )
            except UnknownWording as error:
                problems.append(RefusedReply("wording", str(row.where), task_id, f"task {task_id}: {error}"))
        has_problem = len(problems) > before
        self._found.blank += not (heard or has_problem)
        return [one for one in heard if one[0].kind == "answer" or not has_problem]

    def _read(self, task: Task, row: Reply) -> GivenReply | None:
        """On the scale that its person saw. Where that cannot be told, and matters, it is not guessed."""
        readings: dict[str | None, GivenReply | None] = {}
        errors = []
        for wording in self._possible_wordings(task, row):
            try:
                given = self._meaning(task["task_id"], row, wording)
                readings[given.meaning if given and given.kind == "answer" else None] = given
            except OffScale as error:
                errors.append(error)
        if not readings:
            raise errors[-1]
        if len(readings) > 1:
            shown = (f"{one.wording} ({self._scales[one.wording or '']})" for one in readings.values() if one)
            raise UnknownWording(f"{quoted(row.text)} may have been given under {' or '.join(shown)}")
        return readings.popitem()[1]

    def _possible_wordings(self, task: Task, row: Reply) -> list[str]:
        """Oldest first."""
        if name := self._names.get(folded(row.wording)):
            return [name]
        if is_wording(row.wording):
            raise UnknownWording(f"this project has no wording {quoted(row.wording)}")
        if not task["sent"]:
            assert self.present_form
            return [self.present_form.wording]
        if len(task["sent"]) == 1:
            return [task["sent"][0]["wording"]]
        sent, time = {one["wording"]: one["time"] for one in task["sent"]}, _given_at(row) or row.saved
        names = [name for name in sent if sent[name] <= time] or list(sent)[:1]
        # Earlier releases named no wording, but their sheets show the scale, and only their pages name none.
        prompted = [name for name in names if row.wording.endswith(self._scales[name].prompt)]
        unnamed = [name for name in names if row.action and self._wordings[name].question is None]
        return prompted or unnamed or names

    def _meaning(self, task_id: str, row: Reply, wording: str) -> GivenReply | None:
        """An answer, a decline, a clearing, or None for a blank."""
        scale = self._scales[wording]
        given = self._blank._replace(
            task_id=task_id,
            given_at=_given_at(row),
            file=as_text(row.where.file.name),
            line=row.where.number,
            saved_at=row.saved,
            wording=wording,
            meaning=self._wordings[wording].meaning,
        )
        # A value wins over the page's word, since someone may have filled in the page's file afterwards.
        is_typed = row.action == "answer" and scale.is_text
        if row.skipped or (scale.is_decline(row.text) and not is_typed):
            return given._replace(kind="decline")
        typed = unguarded(row.predicate)
        known = self._predicates.get(typed) or self._predicates.get(folded(typed))
        predicate = known or (None if folded(typed) in ("", *MISSING_MARKS) else typed)
        if not scale.is_blank(row.text):
            return given._replace(value=scale.read(row.text), predicate=predicate, spelling=row.text)
        if row.action in ("decline", "clear"):
            return given._replace(kind="decline" if row.action == "decline" else "clear")
        if predicate and scale.values != YES_NO.values:
            raise OffScale(f"the predicate {quoted(predicate)} came without a value ({scale})")
        # To name the kind of a link is to say that there is one.
        return given._replace(value=1.0, predicate=predicate) if predicate else None

    def _judge(self, account: Account, heard: Sequence[Heard]) -> None:
        found, before, keep = self._found, account.standing, self._blank.keep
        links = {(old.value, old.predicate) for old in account.stood}
        is_witnessed = all(account.has_witness(given) for given, _ in heard)
        rows, conflicts = {id(given): row for given, row in heard}, []
        for given, row in heard:
            held, role = account.standing, account.add(given)
            if held is None or role is Role.REPEATS or given.agrees_with(held):
                continue
            # An answer after a decline is no conflict: the person found that they could answer.
            if (given if role is Role.IS_OLDER else held).kind != "answer":
                continue
            conflicts.append((role, not given.given_at and id(held) in rows and not held.given_at))
            if keep is None:
                found.problems.append(self._conflict(given, row, held, rows.get(id(held))))
                return
        stands, (last, row) = account.standing, heard[-1]
        assert stands
        takes_back = last.kind != "answer" and (stands.is_imported or stands is last)
        if keep == "latest" and takes_back and any(old.is_imported for old in account.stood):
            cause = f"task {last.task_id} was answered by an import, which only `import --undo` takes back"
            found.problems.append(RefusedReply("imported", str(row.where), last.task_id, cause))
            return
        found.accepted += [given for given, _ in heard]
        found.by_file_order += any(is_guess for _, is_guess in conflicts)
        is_changed = not stands.agrees_with(before) if before else stands.kind != "clear"
        is_changed |= bool(stands.predicate) and (stands.value, stands.predicate) not in links
        found.is_news |= is_changed or not is_witnessed
        if is_changed:
            task = self._tasks[stands.task_id.lower()]
            outcome = "corrected" if before and before.kind == stands.kind else OUTCOMES[stands.kind]
            value = None if stands.value is None else spelled(stands.value)
            found.changes.append((task["task_id"], task["user"], task["item"], outcome, value))
        elif any(role is Role.IS_OLDER for role, _ in conflicts):
            found.outdated += 1
        elif before:
            found.known += 1
        else:
            found.blank += 1

    def _conflict(self, given: GivenReply, row: Reply, held: GivenReply, other: Reply | None) -> RefusedReply:
        source = str(other.where) if other else "already in the project"
        if held.task_id not in ("", given.task_id):
            source += f", to task {held.task_id}, which asked the same"
        scales = given.meaning != held.meaning and held.meaning is not None
        words = f"{self._said(given, scales)} here, and {self._said(held, scales)} ({source})"
        cause = f"task {given.task_id} has conflicting answers: {words}"
        return RefusedReply("conflict", str(row.where), given.task_id, cause)

    def _said(self, given: GivenReply, with_scale: bool) -> str:
        if isinstance(given.value, str):
            word = quoted(given.value)
        else:
            word = {"decline": CANT_ANSWER, "clear": "cleared"}.get(given.kind) or spelled(given.value or 0.0)
        if with_scale and given.wording and given.kind == "answer":
            word += f" on the scale {self._scales[given.wording]}"
        return f"{word} at {given.given_at:%F %T} UTC" if given.given_at else word

    def record(self, connection: Connection, name: str) -> int | None:
        if self.present_form:
            fix_wording(connection, self.present_form)
        return collections.record_replies(connection, name, self._found.accepted)


def _given_at(reply: Reply) -> datetime | None:
    """A stamp that a spreadsheet has rewritten in its own style is ambiguous, and counts as none."""
    return _in_utc(reply.time) if reply.time else None


@lru_cache(maxsize=4096)
def _in_utc(stamp: str) -> datetime | None:
    try:
        time = datetime.fromisoformat(stamp.strip())
        return time.astimezone(UTC).replace(tzinfo=None) if time.tzinfo else time
    except (ValueError, OverflowError):
        return None


def _is_remark(reply: Reply, scales: list[Scale]) -> bool:
    """Whether a row that names no task is a heading or a greeting, and could not be an answer."""
    name = reply.task_id.strip()
    could_be_id = any(map(str.isdigit, name)) and name.count(" ") < 2 and not name.startswith("{")
    if not name or not scales or could_be_id or TASK_ID.search(name):
        return False
    for scale in scales:
        with suppress(OffScale):
            if scale.is_decline(reply.text) or (not scale.is_text and scale.read(reply.text) is not None):
                return False
    return True
