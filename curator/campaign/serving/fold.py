"""Writing the inbox's events into the project, in one transaction that also notes how far it got."""

from collections.abc import Sequence
from contextlib import closing
from itertools import groupby
from typing import TypeVar

import polars as pl

from curator.campaign import withdrawal
from curator.campaign.form import FormSettings, build_form, current_settings, fix_wording
from curator.campaign.people import pseudonym
from curator.campaign.serving import events
from curator.errors import StoreError
from curator.notices import notice
from curator.store import entities, links, rounds, served
from curator.store.collections import record_replies
from curator.store.database import Connection, Database, bump_revision
from curator.store.exclusions import FALSE_SIGN_UP
from curator.store.forms import kind_and_nouns, pseudonym_secret
from curator.store.inbox import AlreadyServed, InboxFile, inbox_path
from curator.store.scale import folded
from curator.store.served import plans_with_open_tasks, unsent_with_links
from curator.store.snapshot import stored_side

Numbered = Sequence[tuple[int, events.Event]]
Sort = TypeVar("Sort")


def open_inbox(database: Database, wait: float) -> InboxFile:
    assert database.path
    with database.reading() as connection:
        name = pseudonym(pseudonym_secret(connection), "users", "")
    return InboxFile(inbox_path(database.path), name, wait)


def recover(database: Database) -> None:
    """Finish what a killed program left. Failing that, the project can still be used."""
    try:
        if database.path and inbox_path(database.path).exists():
            with closing(open_inbox(database, wait=0)) as inbox:
                empty_inbox(database, inbox)
        with database.reading() as connection:
            is_rewrite_due = served.serving_state(connection).is_rewrite_due
        if is_rewrite_due:
            withdrawal.wipe(database)
    except AlreadyServed:
        pass
    except StoreError as error:
        notice(f"Could not finish the work that a server or a withdrawal left. {error}")


def empty_inbox(database: Database, inbox: InboxFile) -> None:
    if numbered := [(number, events.EVENTS.validate_json(text)) for number, text in inbox.after(0)]:
        with database.writing() as connection:
            form = build_form(connection, current_settings(connection, FormSettings()))
            fix_wording(connection, form)
            fold(database, connection, inbox.name, numbered, form.wording)
    inbox.forget(numbered[-1][0] if numbered else 0, leave_no_trace=True)


def fold(database: Database, connection: Connection, inbox: str, numbered: Numbered, wording: str) -> None:
    """Events that the project already has are passed over, so that this can be repeated after a crash."""
    state = served.serving_state(connection)
    new = [event for number, event in numbered if inbox != state.inbox or number > state.folded]
    with served.folding(connection, inbox, numbered[-1][0]):
        for is_routine, run in groupby(
            new, lambda event: isinstance(event, (*events.ROUTINE, events.Joined))
        ):
            if is_routine:
                _fold_together(connection, list(run), wording)
            else:
                for event in run:
                    _fold_alone(database, connection, event)


def _fold_together(connection: Connection, run: list[events.Event], wording: str) -> None:
    def every(sort: type[Sort]) -> list[Sort]:
        return [event for event in run if isinstance(event, sort)]

    if joined := every(events.Joined):
        _admit(connection, joined)
    if consents := {event.user: (event.user, event.text, event.at) for event in every(events.Consented)}:
        links.record_consents(connection, list(consents.values()))
    if handed := every(events.HandedOut):
        tasks = [(e.task_id, e.plan_id, e.user, e.item, e.at, e.cost) for e in handed]
        served.add_live_tasks(connection, tasks, wording)
    if lapsed := every(events.Lapsed):
        served.expire_live_tasks(connection, [event.task_id for event in lapsed])
    if replies := every(events.Replied):
        send_plans(connection, [event.task_id for event in replies], wording)
        given = [event.as_given(event.wording or wording) for event in replies]
        record_replies(connection, served.COLLECTION_NAME, given, extend=True)


def _fold_alone(database: Database, connection: Connection, event: events.Event) -> None:
    match event:
        case events.Withdrew():
            withdrawal.withdraw(database, connection, event.user)
        case events.Rejoined():
            withdrawal.rejoin(connection, event.user)
        case events.Removed():
            withdrawal.exclude_people(connection, event.users, FALSE_SIGN_UP)
        case events.JoiningPaused():
            served.pause_joining(connection, event.paused)


def _admit(connection: Connection, joined: list[events.Joined]) -> None:
    """Names and values are spelled as the project has them, so that "south" makes no second group."""
    side = stored_side(kind_and_nouns(connection)[0], "users")
    nums, _ = entities.add_entities(connection, side, pl.Series([event.user for event in joined]))
    links.add_walk_in_links(
        connection, [(int(num), e.token, e.at) for num, e in zip(nums, joined, strict=True)]
    )
    for asked in dict.fromkeys(name for event in joined for name in event.attributes):
        name, known = served.attribute_spellings(connection, asked)
        spellings = {folded(value): value for value in reversed(known)}
        typed = (event.attributes.get(asked) for event in joined)
        values = pl.Series(
            name, [text and spellings.setdefault(folded(text), text) for text in typed], pl.String
        )
        entities.set_attribute(connection, side, nums[values.is_not_null().to_numpy()], values.drop_nulls())
    bump_revision(connection)


def asked_tasks(connection: Connection) -> pl.DataFrame:
    """Each one's `task_id` and `user`."""
    parts = [pl.DataFrame(schema={"task_id": pl.String, "user": pl.String})]
    for plan_id, include_unmoderated in plans_with_open_tasks(connection):
        tasks = rounds.open_tasks(connection, plan_id)
        is_moderated = ~pl.col("rejected") & (~pl.col("unmoderated") | include_unmoderated)
        parts.append(tasks.filter(is_moderated, ~pl.col("unavailable")).select("task_id", "user"))
    return pl.concat(parts)


def due_to_be_sent(connection: Connection, replied: Sequence[str] = ()) -> pl.DataFrame:
    """A plan is out once it has a reply, and until then another can replace it. A test is out at once."""
    unsent = unsent_with_links(connection, replied)
    return unsent if unsent.is_empty() else unsent.join(asked_tasks(connection), on="task_id", how="semi")


def send_plans(connection: Connection, replied: Sequence[str], wording: str) -> None:
    if not (due := due_to_be_sent(connection, replied)).is_empty():
        rounds.mark_sent(connection, due["task_id"], wording)
