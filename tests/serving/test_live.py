"""`serve --live`, through real requests on loopback."""

import time
from collections import Counter

import numpy as np
import pytest

from curator import InputError, NoPlanError
from tests.campaign.helpers import describe, project_of
from tests.serving.helpers import eventually, served_by, settle

WORKERS, ITEMS = ["ann", "bob", "cy", "dee"], list("abcde")


def live(project, **options):
    return served_by(
        project, lambda ready, stop: project.serve(port=0, live=True, ready=ready, stop=stop, **options)
    )


@pytest.fixture
def job(tmp_path):
    """Each of five items has one label."""
    rows = [(WORKERS[n % 4], item, 1 + n % 3) for n, item in enumerate(ITEMS)]
    return project_of(rows, tmp_path / "job.duckdb")


def take(server, user):
    while (reply := server.get(user, "/next")).status_code == 503:  # A walk-in waits for the project.
        time.sleep(0.2)
    return None if reply.status_code == 204 else reply.json()


def take_turns(server, users):
    """The pairs that are answered before nobody is given anything."""
    pairs, users = [], list(users)
    while users:
        if task := take(server, user := users.pop(0)):
            assert server.answer(user, task["task_id"], value=2).is_success
            pairs.append((user, task["item"]))
            users.append(user)
    return pairs


def test_a_job_gets_its_labels_and_no_more_and_can_stop_the_server(job, monkeypatch):
    monkeypatch.setattr("curator.campaign.serving.server.GRACE_SECONDS", 1)
    describe(job, "users", id=WORKERS, wage=["0.5", "0.5", "2", "2"])
    with live(job, min_per_item=3, cost_per_user="wage", until_done=True) as server:
        pairs = take_turns(server, WORKERS)
        server.work.result(timeout=60)
    assert len(set(pairs)) == 10 and set(Counter(item for _, item in pairs).values()) == {2}
    assert job.status().spent == sum(0.5 if user in WORKERS[:2] else 2 for user, _ in pairs)
    assert job.audit(min_per_item=3).items.in_core == 5
    assert "served live" in " ".join(job.stored_plan().summary)


def test_the_budget_and_the_caps_count_tasks_handed_out_over_a_restart(job):
    options = {"min_per_item": 4, "max_per_user": 3}
    with live(job, budget=7, **options) as server:
        server.answer("ann", take(server, "ann")["task_id"], skip=True)
        assert len(take_turns(server, ["ann"])) == 2
        held = take(server, "bob")
    with live(job, budget=7, **options) as server:
        assert take(server, "bob")["task_id"] == held["task_id"] and take(server, "ann") is None
        assert len(take_turns(server, ["cy", "dee"])) == 3
    assert len(job.plans()) == 1
    with live(job, budget=8, **options) as server:
        assert len(take_turns(server, ["cy", "dee"])) == 1
    assert job.status().tasks == {"planned": 0, "sent": 1, "answered": 6, "declined": 1, "expired": 0}


def test_a_goal_that_skips_have_put_out_of_reach_does_not_stop_a_restart(job):
    options = {"min_per_item": 3, "must_have_items": ["a"], "budget": 2}
    with live(job, **options) as server:
        task = take(server, "bob")
        assert task["item"] == "a"
        server.answer("bob", task["task_id"], skip=True)
    with live(job, **options) as server:
        assert take(server, "cy") is not None


def test_a_task_left_unanswered_goes_to_another_person(job):
    with live(job, min_per_item=2, expire_after=0.04) as server:
        assert take(server, "ann")
        others = WORKERS[1:]
        assert len(take_turns(server, others)) in (4, 5)  # 5 on a machine so slow that it has lapsed
        eventually(lambda: job.status().tasks["expired"] >= 1)
        take_turns(server, others)
    assert job.audit(min_per_item=2).items.in_core == 5


def test_an_answer_taken_back_after_a_restart_is_asked_again(job):
    with live(job, min_per_item=2, budget=1) as server:
        task = take(server, "ann")
        server.answer("ann", task["task_id"], value=1)
    with live(job, min_per_item=2) as server:
        server.answer("ann", task["task_id"], skip=True)
        eventually(
            lambda: take_turns(server, WORKERS[1:]) is None or job.audit(min_per_item=2).items.in_core, 5
        )


def test_walk_ins_finish_a_job_that_the_known_people_cannot(job):
    with pytest.raises(NoPlanError, match="only 4"), live(job, min_per_item=5):
        pass
    settle(job, "[joining]\nopen = true\n")
    with live(job, min_per_item=5) as server:
        assert len(take_turns(server, WORKERS)) == 15
        assert server.join("eve").is_success
        eventually(lambda: take(server, "eve") is not None)
        assert len(take_turns(server, ["eve"])) == 5


def test_a_served_campaign_gains_what_its_rehearsal_does(tmp_path):
    rng = np.random.default_rng(0)
    users, items = np.nonzero(rng.random((60, 50)) < np.outer(rng.random(60), rng.random(50)) * 0.6)
    project = project_of(
        [(f"u{u}", f"i{i}", 1 + (u + i) % 3) for u, i in zip(users, items, strict=True)],
        tmp_path / "p.duckdb",
    )
    before = project.audit(6)
    rehearsed = project.simulate(6, budget=60, live=True, stay=float("inf"), response_rate=1).by_strategy
    with live(project, rank=6, budget=60) as server:
        assert len(take_turns(server, server.urls)) <= 60
    after = project.audit(6)
    gain = after.users.in_core + after.items.in_core - before.users.in_core - before.items.in_core
    assert gain >= 0.85 * max(rehearsed[name]["gain"] for name in ("live", "nearest-item")) > 10


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"rank": 2}, "--rank goes with --live"),
        ({"live": True}, "No rank"),
        ({"live": True, "rank": 2, "expire_after": 0}, "--expire-after"),
        ({"live": True, "rank": 2, "coverage": 0.5}, "no --coverage"),
    ],
)
def test_a_bad_option_is_named(options, cause, job):
    with pytest.raises(InputError, match=cause):
        job.serve(port=0, **options)
