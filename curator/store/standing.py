"""Which reply stands on a pair. `collect`, the server and the derivation all ask here, and only here."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from enum import Enum, auto
from typing import Literal, NamedTuple

ReplyKind = Literal["answer", "decline", "clear"]
Keep = Literal["first", "latest"]
OUTCOMES = {"answer": "answered", "decline": "declined", "clear": "cleared"}
_TICK = timedelta(microseconds=1)
# A browser numbers its later downloads of one name, and Curator the earlier content that it keeps.
_COPY = re.compile(r"(.+?)(?: ?\((\d{1,6})\)|\.kept-(\d{1,6}))?(\.\w+)?", re.DOTALL)


class GivenReply(NamedTuple):
    """A row of `reply_log`, or with no task a value that an import gave to the pair. Times are in UTC.

    Values with different `meaning`s were given on scales that cannot be compared.
    """

    task_id: str
    kind: ReplyKind
    value: float | str | None = None
    predicate: str | None = None
    given_at: datetime | None = None
    revision: int | None = None
    file: str | None = None
    line: int | None = None
    wording: str | None = None
    spelling: str | None = None
    saved_at: datetime | None = None
    keep: Keep | None = "latest"
    number: int = 0
    source_id: int = 0
    received_at: datetime = datetime.max
    meaning: str | None = None

    @property
    def is_imported(self) -> bool:
        return not self.task_id

    def agrees_with(self, other: "GivenReply") -> bool:
        is_comparable = self.meaning == other.meaning or None in (self.value, self.meaning, other.meaning)
        return is_comparable and (self.kind, self.value) == (other.kind, other.value)

    def is_same_as(self, other: "GivenReply") -> bool:
        return self.agrees_with(other) and (self.task_id, self.predicate) == (other.task_id, other.predicate)


class Role(Enum):
    """What a reply does, given those before it."""

    STANDS = auto()
    REPEATS = auto()  # It is a second witness.
    IS_OLDER = auto()
    YIELDS = auto()  # It differs from the answer that stands, and nobody said that the latest should.


class Account:
    """All that was said on one pair, to any of its tasks, in order of arrival."""

    def __init__(self) -> None:
        self.log: list[GivenReply] = []
        self.stood: list[GivenReply] = []  # Each stood in its turn.
        self._taken: list[GivenReply] = []  # All but those that yielded.

    @property
    def standing(self) -> GivenReply | None:
        return self.stood[-1] if self.stood else None

    def add(self, reply: GivenReply) -> Role:
        role = self.role_of(reply)
        self.log.append(reply)
        if role is not Role.YIELDS:
            self._taken.append(reply)
        if role is Role.STANDS:
            self.stood.append(reply)
        return role

    def role_of(self, reply: GivenReply) -> Role:
        """A reply takes over, unless it is known to be a repeat or older, or was told to yield."""
        if (standing := self.standing) is None:
            return Role.STANDS
        if reply.is_imported:
            is_older = reply.given_at and reply.given_at < _given_by(standing)
            return Role.IS_OLDER if is_older else Role.STANDS
        if self._is_repeat(reply):
            return Role.REPEATS
        if self._is_older(reply):
            return Role.IS_OLDER
        if standing.kind != "answer" or reply.agrees_with(standing):
            return Role.STANDS
        may_override = reply.keep == "latest" or (reply.keep is None and reply.given_at is not None)
        takes_back_an_import = standing.is_imported and reply.kind != "answer"
        return Role.STANDS if may_override and not takes_back_an_import else Role.YIELDS

    def has_witness(self, reply: GivenReply) -> bool:
        """Whether the log already has this word from a file of this name."""
        told = (reply.file, reply.given_at)
        return any(old.is_same_as(reply) and (old.file, old.given_at) == told for old in self.log)

    def top_revision(self, task_id: str) -> int | None:
        revisions = (old.revision for old in self.stood if old.task_id == task_id)
        return max((revision for revision in revisions if revision is not None), default=None)

    def observations(self) -> Iterator[GivenReply]:
        """The answers since the last decline or clearing, with times that put the one that stands last."""
        kept: list[GivenReply] = []
        for before, reply in zip([None, *self.stood], self.stood, strict=False):
            if reply.is_imported:
                continue
            if reply.kind != "answer":
                kept = []
            elif not (
                before and before.is_same_as(reply._replace(predicate=reply.predicate or before.predicate))
            ):
                # A revision is whole: its predicate replaces earlier ones.
                kept = [old for old in kept if reply.revision is None or old.predicate is None]
                kept.append(reply)
        time, last = datetime.min, None
        for reply in kept:
            is_part_of_last = last and last.task_id == reply.task_id and last.agrees_with(reply)
            time, last = max(_given_by(reply), time if is_part_of_last else time + _TICK), reply
            yield reply._replace(given_at=time)

    def outcomes(self) -> Iterator[tuple[GivenReply, str]]:
        """The last word of each collection that changed what stands, and what that did."""
        before = None
        for last in {reply.source_id: reply for reply in self.stood if not reply.is_imported}.values():
            if not last.is_same_as(before) if before else last.kind != "clear":
                is_correction = before and before.kind == last.kind == "answer"
                yield last, "corrected" if is_correction else OUTCOMES[last.kind]
            before = last

    def _held_before(self, reply: GivenReply) -> GivenReply | None:
        """Within one collection the order of its rows decides, so only earlier ones can show a row's age."""
        return next((old for old in reversed(self.stood) if old.source_id != reply.source_id), None)

    def _is_repeat(self, reply: GivenReply) -> bool:
        if reply.revision is not None:
            return any(old.is_same_as(reply) and old.revision == reply.revision for old in self._taken)
        if reply.given_at:
            return any(old.is_same_as(reply) and old.given_at == reply.given_at for old in self._taken)
        return self._is_old_row(reply) or self._adds_nothing(reply)

    def _adds_nothing(self, reply: GivenReply) -> bool:
        """An answer may name several predicates, a row for each."""
        for old in reversed(self.stood):
            if old.is_imported or not old.agrees_with(reply):
                return False
            if reply.predicate in (None, old.predicate):
                return True
        return False

    def _is_old_row(self, reply: GivenReply) -> bool:
        """A sheet that is saved again still holds the rows that have since been overridden."""
        held = self._held_before(reply)
        if held is None or held.agrees_with(reply):
            return False
        earlier = (old for old in self._taken if old.source_id != reply.source_id and not old.given_at)
        if not any(old.task_id == reply.task_id and old.agrees_with(reply) for old in earlier):
            return False
        is_protected = held.kind == "answer" and reply.keep != "latest"
        return is_protected or held.given_at is not None or _was_saved_before(reply, held)

    def _is_older(self, reply: GivenReply) -> bool:
        """Only where that is certain: by its revision, else its time, else the time and name of its file."""
        if reply.revision is not None and (top := self.top_revision(reply.task_id)) is not None:
            return reply.revision <= top
        if reply.given_at:
            # A server's clock is right, whereas that of the device which saved a file may run ahead.
            times = (old.given_at if reply.file else _given_by(old) for old in self.stood if old.given_at)
            return any(time and reply.given_at < time for time in times)
        held = self._held_before(reply)
        if held is None or not _was_saved_before(reply, held):
            return False
        (name, rank), (held_name, held_rank) = as_copy(reply.file or ""), as_copy(held.file or "")
        return held.given_at is not None or (name == held_name and rank < held_rank)


def as_copy(name: str) -> tuple[str, tuple[int, int]]:
    """The name of the file that this one is a copy of, and its place among such copies."""
    match = _COPY.fullmatch(name)
    stem, download, kept, ending = match.groups("") if match else (name, "", "", "")
    return stem + ending, (0, int(kept)) if kept else (1, int(download or 0))


def _given_by(reply: GivenReply) -> datetime:
    return min(reply.given_at or reply.received_at, reply.received_at)


def _was_saved_before(reply: GivenReply, other: GivenReply) -> bool:
    return reply.saved_at is not None and reply.saved_at < _given_by(other)
