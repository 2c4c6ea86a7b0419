"""Who has a link and what they are asked, held in memory so that no request opens the project."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from curator.campaign.serving import events
from curator.campaign.spelling import Value
from curator.store.served import ServingState

_STATE_AFTER = {"answer": "answered", "decline": "declined", "clear": "sent"}


@dataclass(slots=True)
class ServedTask:
    """It is `held_back` from being asked, but an answer from a page that already shows it is taken."""

    task_id: str
    item: str
    state: str
    value: Value | None = None
    predicate: str | None = None
    revision: int | None = None
    held_back: bool = False

    @property
    def is_open(self) -> bool:
        return self.state in ("planned", "sent") and not self.held_back

    @property
    def has_reply(self) -> bool:
        return self.state in ("answered", "declined")


@dataclass(slots=True)
class Volunteer:
    """`withdrawal` is empty until the project has said what it took away."""

    user: str
    tasks: dict[str, ServedTask] = field(default_factory=dict)
    consent: str | None = None
    withdrawal: dict[str, int] | None = None

    @property
    def next_task(self) -> ServedTask | None:
        return next((task for task in self.tasks.values() if task.is_open), None)


class Roster:
    """The project as it was last read, with every later event applied."""

    def __init__(self, people: pl.DataFrame, tasks: pl.DataFrame, state: ServingState) -> None:
        counted = people.filter(~pl.col("is_excluded") | pl.col("withdrawal").is_not_null())
        linked = counted.filter(pl.col("token").is_not_null())
        self.state, self.is_joining_paused = state, state.is_joining_paused
        self.users_by_token: dict[str, str] = dict(linked.select("token", "user").iter_rows())
        self.walk_ins = set(linked.filter("is_walk_in", pl.col("withdrawal").is_null())["user"])
        self.barred_tokens = set(people.filter("is_excluded")["token"].drop_nulls())
        unclaimed = people.filter("pending", pl.col("issued_at").is_null())
        self.recruits = unclaimed.join(tasks.filter("is_asked"), on="user", how="semi")["user"].to_list()
        withdrawal = pl.col("withdrawal").str.json_decode(
            pl.Struct(dict.fromkeys(("answers", "users", "items"), pl.Int64))
        )
        self._facts = {
            user: facts for user, *facts in linked.select("user", "consent", withdrawal).iter_rows()
        }
        spans = tasks.with_row_index().group_by("user").agg(pl.col("index").min(), pl.len())
        self._spans = {user: span for user, *span in spans.iter_rows()}
        self._tasks, self._volunteers = tasks, dict[str, Volunteer]()
        # The tasks that were chosen live and are still in someone's hands.
        out = tasks.filter("is_live", state="sent").select("task_id", "user", "sent_at")
        self.in_hand: dict[str, tuple[str, datetime]] = {
            task: (user, at) for task, user, at in out.iter_rows()
        }

    def volunteer(self, user: str) -> Volunteer:
        if user not in self._volunteers:
            rows = self._tasks.slice(*self._spans.get(user, (0, 0))).iter_rows(named=True)
            tasks = {row["task_id"]: _served(row) for row in rows}
            self._volunteers[user] = Volunteer(user, tasks, *self._facts.get(user, ()))
        return self._volunteers[user]

    def apply(self, event: events.Event) -> ServedTask | None:
        """Return the task whose state it changed, if any."""
        match event:
            case events.Replied():
                return self._take_reply(event)
            case events.HandedOut():
                self.in_hand[event.task_id] = event.user, event.at
                task = ServedTask(event.task_id, event.item, "sent")
                return self.volunteer(event.user).tasks.setdefault(event.task_id, task)
            case events.Lapsed():
                return self._let_lapse(event)
            case events.Consented():
                self.volunteer(event.user).consent = event.text
            case events.Joined():
                self.users_by_token[event.token] = event.user
                self.walk_ins.add(event.user)
                self.recruits = [recruit for recruit in self.recruits if recruit != event.user]
            case events.Withdrew():
                self._volunteers[event.user] = Volunteer(event.user, withdrawal={})
                self.walk_ins.discard(event.user)
            case events.Removed():
                removed = set(event.users)
                self.barred_tokens |= {
                    token for token, user in self.users_by_token.items() if user in removed
                }
                self.users_by_token = {
                    t: user for t, user in self.users_by_token.items() if user not in removed
                }
                self.walk_ins -= removed
            case events.JoiningPaused():
                self.is_joining_paused = event.paused
        return None

    def _take_reply(self, event: events.Replied) -> ServedTask | None:
        self.in_hand.pop(event.task_id, None)
        tasks = self.volunteer(event.user).tasks
        if task := tasks.get(event.task_id):
            if not (task.is_open or task.has_reply):  # A later plan may have asked for the same pair.
                for other in tasks.values():
                    other.held_back |= other.item == task.item
            task.state, task.value, task.predicate = _STATE_AFTER[event.kind], event.value, event.predicate
            task.revision, task.held_back = task.revision if event.revision is None else event.revision, False
        return task

    def _let_lapse(self, event: events.Lapsed) -> ServedTask | None:
        self.in_hand.pop(event.task_id, None)
        task = self.volunteer(event.user).tasks.get(event.task_id)
        if task and task.state == "sent":
            task.state = "expired"
        return task


def _served(row: dict[str, Any]) -> ServedTask:
    value = row["text"] if row["value"] is None else row["value"]
    return ServedTask(
        row["task_id"],
        row["item"],
        row["state"],
        value,
        row["predicate"],
        row["revision"],
        not row["is_asked"],
    )
