"""What volunteers and the organiser can do. A change is judged, made durable, then seen."""

import asyncio
import hmac
import secrets
from collections import defaultdict
from datetime import timedelta

from curator.campaign.serving import events
from curator.campaign.serving.edition import Edition
from curator.campaign.serving.events import Journal
from curator.campaign.serving.protocol import JoinRequest, Refusal, ReplyRequest
from curator.campaign.serving.roster import Roster, ServedTask, Volunteer
from curator.store.database import now
from curator.store.inbox import InboxFile
from curator.store.scale import OffScale, Value, spelled
from curator.store.standing import GivenReply, Role


class Reception:
    def __init__(self, inbox: InboxFile, edition: Edition) -> None:
        self.journal, self.edition = Journal(inbox, self._apply), edition
        self._turns: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._handing: dict[str, str] = {}  # the item on its way to each person
        self._joining: dict[str, str] = {}  # the person that each new token will be

    @property
    def roster(self) -> Roster:
        return self.edition.roster

    @property
    def is_joining_open(self) -> bool:
        joining, taken = self.edition.settings.joining, len(self.roster.walk_ins) + len(self._joining)
        return joining.open and not self.roster.is_joining_paused and taken < joining.cap

    def take_up(self, edition: Edition) -> None:
        """Go on from a newer reading of the project, which lacks only the unfolded events."""
        self.edition = edition
        for _, event in self.journal.unfolded:
            self._apply(event)
        for user, item in self._handing.items():
            self._note(user, item, "sent")

    def needs_consent(self, person: Volunteer) -> bool:
        return not person.is_excluded and self.edition.consent not in ("", person.consent)

    async def next_task(self, user: str) -> ServedTask | None:
        async with self._turns[user]:
            if task := (person := self._admitted(user)).next_task:
                return task
            if (dispatcher := self.edition.dispatcher) is None or person.is_excluded:
                return None
            if user in self.roster.newcomers:
                raise Refusal(503, "busy", "Your first question is on its way. Ask again in a moment.")
            if (item := dispatcher.choose(user)) is None:
                return None
            task_id = f"L{dispatcher.plan_id}-{secrets.token_hex(6).upper()}"
            self._handing[user], cost = item, dispatcher.price(user, item)
            self._note(user, item, "sent")
            try:
                await self.journal.record(
                    events.HandedOut(
                        user=user, task_id=task_id, item=item, plan_id=dispatcher.plan_id, cost=cost
                    )
                )
            except Exception:
                self._note(user, item, "expired")
                raise
            finally:
                del self._handing[user]
            return self.roster.volunteer(user).next_task

    async def reply(self, user: str, request: ReplyRequest) -> ServedTask:
        """The task as it stands afterwards. A repeated or an older reply changes nothing."""
        async with self._turns[user]:
            if (person := self._admitted(user)).is_excluded:
                raise Refusal(403, "excluded", "This link takes no more answers. You can still withdraw.")
            if (task := person.tasks.get(request.task_id)) is None:
                raise Refusal(404, "unknown_task", "This link has no such task.")
            if (wording := request.wording or self.edition.wording) not in self.edition.scales:
                raise Refusal(409, "reworded", "The page's texts have changed. Load it again.")
            spelling = None if request.value is None else spelled(request.value)
            event = events.Replied(
                kind=request.kind,
                user=user,
                task_id=task.task_id,
                value=None if spelling is None else self._on_scale(spelling, wording),
                predicate=(request.predicate or None) if spelling and self.edition.form.predicates else None,
                revision=request.revision,
                wording=wording,
                spelling=spelling,
            )
            if _is_news(self.roster.as_given(event), task, request.if_open):
                await self.journal.record(event)
            return self.roster.volunteer(user).tasks.get(task.task_id, task)

    async def consent(self, user: str) -> None:
        async with self._turns[user]:
            if self.needs_consent(self._present(user)):
                await self.journal.record(events.Consented(user=user, text=self.edition.consent))

    async def withdraw(self, user: str) -> None:
        async with self._turns[user]:
            if self.roster.volunteer(user).withdrawal is None:
                await self.journal.record(events.Withdrew(user=user))

    async def rejoin(self, user: str) -> None:
        """Only this ends a withdrawal. What was withdrawn stays gone."""
        async with self._turns[user]:
            if self.roster.volunteer(user).withdrawal is not None:
                await self.journal.record(events.Rejoined(user=user))

    async def join(self, request: JoinRequest) -> str:
        """The new person's token. The same `key` gives the same person."""
        settings = self.edition.settings
        if settings.consent and not request.consent:
            raise Refusal(403, "consent", "Joining needs consent.")
        attributes = request.checked_against(settings.joining.questions)
        key = request.key or secrets.token_hex(16)
        token = hmac.new(key.encode(), (self.roster.state.join_token or "").encode(), "sha256").hexdigest()[
            :32
        ]
        if token not in self.roster.users_by_token:
            await self._admit(token, attributes)
        person = self.roster.volunteer(self.roster.users_by_token[token])
        if person.withdrawal is None:  # Else they land on their own page, and can take part again there.
            await self.consent(person.user)
        return token

    async def let_overdue_lapse(self) -> None:
        if dispatcher := self.edition.dispatcher:
            limit = now() - timedelta(seconds=min(dispatcher.patience, 1e9))
            overdue = [
                events.Lapsed(user=user, task_id=task)
                for task, (user, at) in self.roster.in_hand.items()
                if at < limit
            ]
            await asyncio.gather(*map(self.journal.record, overdue), return_exceptions=True)

    async def _admit(self, token: str, attributes: dict[str, str]) -> None:
        if token in self._joining:
            raise Refusal(429, "busy", "This sign-up is being stored. Send it again.")
        if not self.is_joining_open:
            raise Refusal(403, "joining_closed", "Joining is closed.")
        # A plan may have kept places, with tasks, for people yet to be recruited.
        places = (recruit for recruit in self.roster.recruits if recruit not in self._joining.values())
        user = self._joining[token] = next(places, f"walk-in-{secrets.token_hex(6)}")
        try:
            await self.journal.record(events.Joined(user=user, token=token, attributes=attributes))
        finally:
            del self._joining[token]

    def _present(self, user: str) -> Volunteer:
        if (person := self.roster.volunteer(user)).withdrawal is not None:
            raise Refusal(410, "withdrawn", "This person has withdrawn.")
        return person

    def _admitted(self, user: str) -> Volunteer:
        if self.needs_consent(person := self._present(user)):
            raise Refusal(403, "consent", "Consent comes first: POST to this link's /consent.")
        return person

    def _on_scale(self, spelling: str, wording: str) -> Value:
        try:
            return self.edition.scales[wording].read(spelling)
        except OffScale as error:
            raise Refusal(422, "off_scale", f"{error}.") from error

    def _apply(self, event: events.Event) -> None:
        if task := self.roster.apply(event):
            self._note(event.user, task.item, task.state)  # type: ignore[union-attr]

    def _note(self, user: str, item: str, state: str) -> None:
        if dispatcher := self.edition.dispatcher:
            dispatcher.note(user, item, state)


def _is_news(reply: GivenReply, task: ServedTask, if_open: bool) -> bool:
    """A request that is sent again is not, nor is a skip from a page that has not seen the answer."""
    standing = task.account.standing
    if if_open and reply.kind != "answer" and standing and standing.kind == "answer":
        return False
    is_repeat = reply.is_same_as(standing) and not standing.file if standing else reply.kind == "clear"
    return not (is_repeat and reply.revision is None) and task.account.role_of(reply) is Role.STANDS
