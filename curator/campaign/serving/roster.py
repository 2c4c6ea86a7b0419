"""Who has a link and what they are asked, held in memory so that no request opens the project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import polars as pl

from curator.campaign.serving import events
from curator.store.derivation import as_replies
from curator.store.scale import Value
from curator.store.served import ServingState
from curator.store.standing import OUTCOMES, Account, GivenReply, Role
from curator.store.wordings import StoredWording


@dataclass(slots=True)
class ServedTask:
    """It is `held_back` from being asked, but an answer from a page that already shows it is taken."""

    task_id: str
    item: str
    state: str
    account: Account
    held_back: bool = False

    @property
    def answer(self) -> GivenReply | None:
        return self.account.standing if self.state == "answered" else None

    @property
    def value(self) -> Value | None:
        return self.answer.value if self.answer else None

    @property
    def predicate(self) -> str | None:
        return self.answer.predicate if self.answer else None

    @property
    def wording(self) -> str | None:
        return self.answer.wording if self.answer else None

    @property
    def revision(self) -> int | None:
        return self.account.top_revision(self.task_id)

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
    label: str | None = None
    is_excluded: bool = False  # Their link then serves only to withdraw.

    def account_of(self, item: str) -> Account:
        """The tasks that ask for one pair share it."""
        return next((task.account for task in self.tasks.values() if task.item == item), Account())

    @property
    def next_task(self) -> ServedTask | None:
        return next((task for task in self.tasks.values() if task.is_open), None)


class Roster:
    """The project as it was last read, with every later event applied."""

    def __init__(
        self,
        people: pl.DataFrame,
        tasks: pl.DataFrame,
        state: ServingState,
        wordings: Mapping[str, StoredWording],
    ) -> None:
        linked, has_withdrawn = (
            people.filter(pl.col("token").is_not_null()),
            pl.col("withdrawal").is_not_null(),
        )
        self.wordings, self.withdrawn = wordings, set(people.filter(has_withdrawn)["user"])
        self.state, self.is_joining_paused = state, state.is_joining_paused
        self.users_by_token: dict[str, str] = dict(linked.select("token", "user").iter_rows())
        self.walk_ins = set(linked.filter("is_walk_in", ~has_withdrawn, ~pl.col("is_excluded"))["user"])
        self.newcomers: set[str] = set()  # They came after this reading, so a dispatcher lacks them.
        unclaimed = people.filter("pending", pl.col("issued_at").is_null())
        self.recruits = unclaimed.join(tasks.filter("is_asked"), on="user", how="semi")["user"].to_list()
        withdrawal = pl.col("withdrawal").str.json_decode(
            pl.Struct(dict.fromkeys(("answers", "users", "items"), pl.Int64))
        )
        facts = linked.select("user", "consent", withdrawal, "label", pl.col("is_excluded") & ~has_withdrawn)
        self._facts = {user: own for user, *own in facts.iter_rows()}
        spans = tasks.with_row_index().group_by("user").agg(pl.col("index").min(), pl.len())
        self._spans = {user: span for user, *span in spans.iter_rows()}
        self._tasks = tasks.select("task_id", "item", "state", "is_asked", "said")
        self._volunteers: dict[str, Volunteer] = {}
        # The tasks that were chosen live and are still in someone's hands.
        out = tasks.filter("is_live", state="sent").select("task_id", "user", "sent_at")
        self.in_hand: dict[str, tuple[str, datetime]] = {
            task: (user, at) for task, user, at in out.iter_rows()
        }

    def volunteer(self, user: str) -> Volunteer:
        if user not in self._volunteers:
            person = self._volunteers[user] = Volunteer(user, {}, *self._facts.get(user, ()))
            rows = [] if person.is_excluded else self._tasks.slice(*self._spans.get(user, (0, 0))).rows()
            accounts: dict[str, Account] = {}
            for task_id, item, state, is_asked, said in rows:
                if item not in accounts:
                    accounts[item] = self._account(said) if said else Account()
                person.tasks[task_id] = ServedTask(task_id, item, state, accounts[item], not is_asked)
        return self._volunteers[user]

    def apply(self, event: events.Event) -> ServedTask | None:
        """Return the task whose state it changed, if any."""
        match event:
            case events.Replied():
                return self._take_reply(event)
            case events.HandedOut():
                self.in_hand[event.task_id] = event.user, event.at
                person = self.volunteer(event.user)
                task = ServedTask(event.task_id, event.item, "sent", person.account_of(event.item))
                return person.tasks.setdefault(event.task_id, task)
            case events.Lapsed():
                return self._let_lapse(event)
            case events.Consented():
                self.volunteer(event.user).consent = event.text
            case events.Joined():
                self.users_by_token[event.token] = event.user
                self.walk_ins.add(event.user)
                self.newcomers.add(event.user)
                self.recruits = [recruit for recruit in self.recruits if recruit != event.user]
            case events.Withdrew():
                self._volunteers[event.user] = Volunteer(event.user, withdrawal={})
                self.walk_ins.discard(event.user)
            case events.Rejoined():
                self._volunteers[event.user] = Volunteer(event.user)
                self.newcomers.add(event.user)
            case events.Removed():
                for user in event.users:
                    person = self.volunteer(user)
                    person.is_excluded, person.tasks = True, {}
                self.walk_ins -= set(event.users)
            case events.JoiningPaused():
                self.is_joining_paused = event.paused
        return None

    def as_given(self, event: events.Replied) -> GivenReply:
        assert event.wording
        return event.as_given(event.wording, self.wordings[event.wording].meaning)

    def _account(self, said: list[dict[str, Any]]) -> Account:
        account = Account()
        for reply in as_replies((tuple(row.values()) for row in said), self.wordings):
            account.add(reply)
        return account

    def _take_reply(self, event: events.Replied) -> ServedTask | None:
        self.in_hand.pop(event.task_id, None)
        tasks = self.volunteer(event.user).tasks
        if (task := tasks.get(event.task_id)) and task.account.add(self.as_given(event)) is Role.STANDS:
            if not (task.is_open or task.has_reply):  # A later plan may have asked for the same pair.
                for other in tasks.values():
                    other.state = "retired" if other.account is task.account else other.state
            task.state, task.held_back = "sent" if event.kind == "clear" else OUTCOMES[event.kind], False
        return task

    def _let_lapse(self, event: events.Lapsed) -> ServedTask | None:
        self.in_hand.pop(event.task_id, None)
        task = self.volunteer(event.user).tasks.get(event.task_id)
        if task and task.state == "sent":
            task.state = "expired"
        return task
