"""Writing the inbox's events into the project, in one transaction that also notes how far it got."""

from collections.abc import Sequence
from contextlib import closing, suppress
from typing import TypeVar

import polars as pl

from curator.campaign.form import FormSettings, build_form, current_settings
from curator.campaign.names import pseudonym
from curator.campaign.serving import events
from curator.campaign.serving.asking import send_plans
from curator.campaign.serving.leaving import exclude_people, withdraw
from curator.errors import StoreError
from curator.notices import notice
from curator.store import entities, links, rounds, served
from curator.store.collections import record_replies
from curator.store.database import Connection, Database, bump_revision
from curator.store.forms import kind_and_nouns, pseudonym_secret
from curator.store.inbox import AlreadyServed, InboxFile, inbox_path
from curator.store.reply_log import GivenReply
from curator.store.rewriting import rewrite
from curator.store.snapshot import stored_side

Numbered = Sequence[tuple[int, events.Event]]
Sort = TypeVar("Sort")


def open_inbox(database: Database, wait: float) -> InboxFile:
    assert database.path
    with database.reading() as connection:
        name = pseudonym(pseudonym_secret(connection), "users", "")
    return InboxFile(inbox_path(database.path), name, wait)


def recover(database: Database) -> None:
    """Take in what a killed server left. Failing that, the project can still be used."""
    try:
        with suppress(AlreadyServed), closing(open_inbox(database, wait=0)) as inbox:
            empty_inbox(database, inbox)
            with database.reading() as connection:
                is_rewrite_due = served.serving_state(connection).is_rewrite_due
            if is_rewrite_due:
                rewrite(database)
    except StoreError as error:
        notice(f"Could not finish the work that a server left in its inbox. {error}")


def empty_inbox(database: Database, inbox: InboxFile) -> None:
    if numbered := [(number, events.EVENTS.validate_json(text)) for number, text in inbox.after(0)]:
        with database.writing() as connection:
            scale = build_form(connection, current_settings(connection, FormSettings())).scale
            fold(database, connection, inbox.name, numbered, scale.to_json())
        inbox.forget(numbered[-1][0], leave_no_trace=True)


def fold(database: Database, connection: Connection, inbox: str, numbered: Numbered, scale: str) -> None:
    """Events that the project already has are passed over, so that this can be repeated after a crash."""
    state = served.serving_state(connection)
    new = [event for number, event in numbered if inbox != state.inbox or number > state.folded]

    def every(sort: type[Sort]) -> list[Sort]:
        return [event for event in new if isinstance(event, sort)]

    with served.folding(connection, inbox, numbered[-1][0]):
        if joined := every(events.Joined):
            _admit(connection, joined)
        if consents := {event.user: (event.user, event.text, event.at) for event in every(events.Consented)}:
            links.record_consents(connection, list(consents.values()))
        if handed := every(events.HandedOut):
            _hand_out(connection, handed, scale)
        if lapsed := every(events.Lapsed):
            served.expire_live_tasks(connection, [event.task_id for event in lapsed])
        if replies := every(events.Replied):
            _take_replies(connection, replies, scale)
        for withdrew in every(events.Withdrew):
            withdraw(database, connection, withdrew.user)
        for removed in every(events.Removed):
            exclude_people(connection, removed.users, "false sign-up")
        for switch in every(events.JoiningPaused):
            served.pause_joining(connection, switch.paused)


def _admit(connection: Connection, joined: list[events.Joined]) -> None:
    side = stored_side(kind_and_nouns(connection)[0], "users")
    nums, _ = entities.add_entities(connection, side, pl.Series([event.user for event in joined]))
    links.add_walk_in_links(
        connection, [(int(num), e.token, e.at) for num, e in zip(nums, joined, strict=True)]
    )
    for name in dict.fromkeys(name for event in joined for name in event.attributes):
        values = pl.Series(name, [event.attributes.get(name) for event in joined], pl.String)
        entities.set_attribute(connection, side, nums[values.is_not_null().to_numpy()], values.drop_nulls())
    bump_revision(connection)


def _hand_out(connection: Connection, handed: list[events.HandedOut], scale: str) -> None:
    for plan_id in sorted({event.plan_id for event in handed}):
        rounds.open_round(connection, plan_id, scale)
    served.add_live_tasks(connection, [(e.task_id, e.plan_id, e.user, e.item, e.at, e.cost) for e in handed])


def _take_replies(connection: Connection, replies: list[events.Replied], scale: str) -> None:
    send_plans(connection, [event.task_id for event in replies], scale)
    given = [GivenReply(e.task_id, e.kind, e.value, e.predicate, e.at, e.revision) for e in replies]
    record_replies(connection, served.COLLECTION_NAME, given, scale, extend=True)
