import itertools
from datetime import datetime, timedelta

import pytest

from curator.store.standing import Account, GivenReply, Role

START = datetime(2026, 3, 1)


def said(value, minute, revision=None, predicate=None, **more):
    kind = value if value in ("decline", "clear") else "answer"
    time = START + timedelta(minutes=minute)
    return GivenReply("T1-1", kind, value if kind == "answer" else None, predicate, time, revision, **more)


def account_of(*replies):
    account = Account()
    for reply in replies:
        account.add(reply)
    return account


@pytest.mark.parametrize("words", [[4, "clear", 2], [4, 2, "decline"], ["decline", 5, "clear"]])
def test_the_order_of_arrival_does_not_matter_and_a_repeat_changes_nothing(words):
    timed = [said(word, turn) for turn, word in enumerate(words)]
    # With revisions, the time is that of arrival, and so misleads.
    revised = [said(word, 9 - turn, turn) for turn, word in enumerate(words)]
    for replies in (timed, revised):
        for order in itertools.permutations(replies):
            account = account_of(*order)
            assert account.standing == replies[-1]
            assert {account.add(reply) for reply in order} == {Role.REPEATS}


def test_a_revision_that_is_not_higher_changes_nothing():
    assert account_of(said(4, 1, 2), said(5, 2, 2), said(3, 3, 1)).standing.value == 4


def test_a_revision_replaces_its_predicate_and_an_observation_has_its_time():
    account = account_of(said(1, 1, 1, "likes"), last := said(1, 2, 2, "owns"))
    assert [(one.predicate, one.given_at) for one in account.observations()] == [("owns", last.given_at)]


def test_a_device_whose_clock_runs_ahead_cannot_lock_out_a_served_answer():
    account = account_of(said(4, 9000, file="page.csv", received_at=START), said(2, 1))
    assert account.standing.value == 2
