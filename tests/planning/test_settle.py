"""`plan settle`, with simulated workers whose true accuracy is known."""

import numpy as np
import polars as pl
import pytest

from curator import InputError
from tests.campaign.helpers import describe, project_of

ITEMS, CLASSES = 400, ["cat", "dog", "fox"]
SKILL = {f"w{n}": 0.92 if n < 4 else 0.55 for n in range(16)}
RNG = np.random.default_rng(0)
TRUTH = RNG.integers(0, 3, ITEMS)
SAID = {
    worker: (TRUTH + (RNG.random(ITEMS) > skill) * RNG.integers(1, 3, ITEMS)) % 3
    for worker, skill in SKILL.items()
}
ORDER = [RNG.permutation(list(SKILL)) for _ in range(ITEMS)]


def labelled_rows(each):
    return [(w, item, CLASSES[SAID[w][item]]) for item in range(ITEMS) for w in ORDER[item][:each]]


def labelled(each):
    return project_of(labelled_rows(each), columns=("user", "item", "label"))


def consensus(project):
    items = project.results(method="dawid-skene").items
    return {int(item): rest for item, *rest in items.select("item", "result", "confidence").rows()}


def accuracy(project):
    return np.mean([label == CLASSES[TRUTH[item]] for item, (label, _) in consensus(project).items()])


def test_rounds_match_five_labels_each_with_a_quarter_fewer(tmp_path):
    project, sheet, asked = labelled(2), tmp_path / "tasks.csv", []
    for _ in range(3):
        doubtful = {item for item, (_, confidence) in consensus(project).items() if confidence < 0.9}
        plan = project.plan("settle", budget=200)
        assert {int(item) for item in plan.tasks["item"]} <= doubtful
        assert plan.to_dict()["in_doubt"] == len(doubtful) and "for all who can be asked" in " ".join(
            plan.summary
        )
        project.export("csv", sheet)
        tasks = pl.read_csv(sheet)
        said = [CLASSES[SAID[user][item]] for user, item in tasks.select("user", "item").rows()]
        tasks.with_columns(value=pl.Series(said)).write_csv(sheet)
        assert project.collect(sheet).answered == len(tasks)
        asked += tasks["user"].to_list()
    assert 2 * ITEMS + len(asked) <= 0.75 * 5 * ITEMS and accuracy(project) >= accuracy(labelled(5))
    assert np.mean([SKILL[worker] for worker in asked]) > np.mean(list(SKILL.values())) + 0.1


def test_it_keeps_to_the_limits_and_counts_on_tasks_still_out(tmp_path):
    project = labelled(3)
    describe(project, "users", id=list(SKILL), wage=["0.3"] * 8 + ["0.2"] * 8)
    available = list(SKILL)[1:]
    plan = project.plan(
        "settle", budget=20, cost_per_user="wage", max_per_user=9, max_per_item=1, available=available
    )
    figures = plan.to_dict()
    assert 19.7 < figures["cost"] <= 20 and figures["heaviest_load"] == 9
    assert "w0" not in plan.tasks["user"] and plan.tasks["item"].is_unique().all()
    whole = project.plan("settle", confidence=0.7)
    assert whole.to_dict()["heaviest_load"] < len(whole.tasks) / 2
    project.export("csv", tmp_path / "tasks.csv")
    again = project.plan("settle", confidence=0.7)
    assert len(again.tasks) < len(whole.tasks) / 4 and "sent earlier" in " ".join(again.summary)
    assert project.status().tasks["sent"] == len(whole.tasks)


def test_without_overlap_it_says_how_to_begin():
    with pytest.raises(InputError, match="No item has two labels"):
        labelled(1).plan("settle")


def test_it_doubts_what_results_doubts_with_gold_items_and_under_any_ceiling():
    project = labelled(3)
    assert "can be more than 94.7% sure" in " ".join(project.plan("settle", confidence=0.99).summary)
    before = project.plan("settle").to_dict()["in_doubt"]
    describe(project, "items", id=list(map(str, range(200))), gold=[CLASSES[true] for true in TRUTH[:200]])
    doubtful = sum(confidence < 0.9 for _, confidence in consensus(project).values())
    assert before != project.plan("settle").to_dict()["in_doubt"] == doubtful
