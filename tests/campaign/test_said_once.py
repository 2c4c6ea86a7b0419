"""Facts that several commands need, on which they must agree."""

import polars as pl
import pytest

from curator.store.rounds import latest_core_plan_id
from tests.campaign.helpers import describe, films, project_of

SPELLINGS = [
    ("Bachelor's", "Bachelor\u2019s"),
    ("New York", "new  york"),
    ("Straße", "STRASSE"),
    ("Zürich", "Zu\u0308rich"),
    ("Hull", "Hu\u200bll"),
]


@pytest.mark.parametrize(("usual", "other"), [*SPELLINGS, ("U.S.", "u.s")])
def test_a_group_a_match_and_an_exclusion_take_the_same_people(usual, other):
    project = project_of([(user, "seen", 1) for user in "abcd"] + [("d", "new", 1)])
    describe(project, "users", id=list("abcd"), home=[usual, usual, other, "elsewhere"])
    describe(project, "items", id=["new"], home=[usual])
    assert project.audit(1, group="users:home").to_dict()["groups"][usual]["total"] == 3
    plan = project.plan("connect", min_per_user=0, min_per_item=4, match="home")
    assert sorted(plan.tasks["user"]) == list("abc")
    project.exclude(side="users", where=f"home={usual}")
    assert project.audit(1).users.total == 1


@pytest.mark.parametrize(("usual", "other"), SPELLINGS)
def test_a_label_is_one_choice_on_the_form_and_in_the_results(usual, other):
    project = project_of([("a", "x", usual), ("b", "x", usual), ("c", "x", other), ("a", "y", "zebra")])
    assert sorted(project.form().scale.values) == [usual, "zebra"]
    assert project.results(method="majority").items.filter(pl.col("item") == "x")["result"].item() == usual


def test_a_plan_that_was_replaced_unsent_is_nobodys_latest(tmp_path):
    project = films()
    project.export("csv", tmp_path / "sent.csv")
    project.plan("grow", rank=3, budget=1)
    project.plan("test", budget=1)
    with project._database.reading() as connection:
        assert latest_core_plan_id(connection) == project.status().coverage.plan_id == 1
