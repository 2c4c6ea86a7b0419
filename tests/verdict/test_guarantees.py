"""A test stays random, and its verdict stays true, through what people really do with a project."""

import numpy as np
import pytest
from scipy.special import ndtri

from curator.compute.graph.minimums import Minimums
from curator.compute.sampling.looks import Look, LookRecord, due_by
from curator.data.predictions.cells import keys_of
from curator.findings.risk.parts import Parts
from curator.findings.verdict.publication import public_verdict, publishable_parts
from tests.verdict.cases import MODELS, SEEN, TRUTH, USERS, answer, cells, holds, project_of, risk, table


@pytest.fixture
def project():
    return project_of()


def reach(verdict, pair=0):
    """How many times as wide the interval that settles is as the pair's own."""
    own = verdict.pairs[pair]
    return (own["settling_high"] - own["settling_low"]) / (own["high"] - own["low"])


def test_a_random_walk_passes_the_limits_as_often_as_the_error_was_spent():
    history, limits = LookRecord(()), []
    for look in range(1, 13):
        history = history.then(
            Look(50 * look, due_by((look + 3) // 4, (look - 1) % 4 / 4 + 0.25), 2 * (look == 1))
        )
        limits.append(-ndtri(history.miss(0.05, 0) / 2))
    walks = np.random.default_rng(0).normal(size=(200_000, 12)).cumsum(axis=1) / np.sqrt(np.arange(1, 13))
    assert (abs(walks) > limits).any(axis=1).mean() == pytest.approx(0.05 * 0.8 * 0.88, abs=0.0015)


def test_the_error_of_any_number_of_models_in_turn_sums_to_no_more_than_is_stated():
    history = LookRecord((Look(400, due_by(10**6), 2), *[Look(400, due_by(10**6), 1)] * 60))
    assert 0.04 < sum((turn + 1) * history.miss(0.05, turn) for turn in range(61)) < 0.05


def test_a_first_look_at_the_planned_size_needs_under_a_third_more_answers():
    limit = -ndtri(LookRecord((Look(400, due_by(1), 2),)).miss(0.05, 0) / 2)
    assert 1 < (limit / 1.96) ** 2 < 1.3


def test_looks_and_new_models_widen_what_settles_and_leave_each_own_interval(project, tmp_path):
    project.plan("test", budget=200, predictions=MODELS)
    answer(project, tmp_path, who=lambda tasks: slice(0, None, 4))
    early = project.verdict(MODELS)
    answer(project, tmp_path)
    whole, renamed = (
        project.verdict(MODELS),
        project.verdict({"b": table(MODELS["good"]), "c": MODELS["poor"]}),
    )
    assert reach(early) > 1.7 and 1.1 < reach(whole) < 1.2 and reach(renamed) == pytest.approx(reach(whole))
    assert (renamed.looks, renamed.models_tried) == (2, 2)
    # The same name, as when a file is written over, is another model.
    again = project.verdict(MODELS | {"poor": MODELS["poor"] + 0.01})
    assert again.models_tried == 3 and reach(again) > 1.6
    assert again.pairs[0]["low"] == pytest.approx(whole.pairs[0]["low"], abs=0.02)
    assert project.verdict(MODELS).pairs == whole.pairs


def test_what_is_not_settled_is_shown_with_an_interval_that_holds_zero(project, tmp_path):
    project.plan("test", budget=400, predictions=MODELS)
    answer(project, tmp_path, who=lambda tasks: slice(0, None, 6))
    found = project.verdict(MODELS)
    (pair,) = found.pairs
    assert pair["high"] < 0 < pair["settling_high"] and not pair["settled"] and pair["more_answers"]
    assert f"to {pair['settling_high']:.1f}" in found.summary[0] and found.charts["differences"].mark == 0


def test_a_promise_of_one_look_buys_the_plain_interval_once(project, tmp_path):
    project.plan("test", budget=200, looks=1)
    answer(project, tmp_path, who=lambda tasks: slice(150))
    assert reach(project.verdict(MODELS)) == pytest.approx(1) == reach(project.verdict(MODELS))
    answer(project, tmp_path)
    found = project.verdict(MODELS)
    assert reach(found) > 1.1 and "This is look 2" in found.summary[0]


def test_a_file_is_known_again_as_it_grows_but_only_in_a_project_file(tmp_path):
    turns = np.random.default_rng(0).random(TRUTH.shape)

    def judged(project, start, end, models=MODELS):
        return project.verdict(
            models, test=table(TRUTH, (start < turns) & (turns < end), "value"), design="uniform"
        )

    kept = project_of(path=tmp_path / "p.duckdb")
    first, grown = judged(kept, 0, 0.1), judged(kept, 0, 0.2, MODELS | {"third": MODELS["good"] + 1})
    assert 1.1 < reach(first) < 1.2 < reach(grown) < reach(grown, 1) and (
        grown.looks,
        grown.models_tried,
    ) == (2, 3)
    assert judged(kept, 0.5, 0.6).looks == 1 and reach(judged(project_of(), 0, 0.1)) > 1.5


def test_an_import_answers_no_task_and_its_cells_keep_their_weight(project, tmp_path):
    project.plan("test", budget=500, predictions=MODELS)
    project.export(format="csv", out=tmp_path / "out.csv")
    project.import_(table(TRUTH, ~SEEN & (TRUTH >= 4), "value"))
    assert project.verdict(MODELS).answers == 0
    answer(project, tmp_path)
    project.plan("test", budget=500, predictions=MODELS)
    answer(project, tmp_path)
    published = project.dump(part="test")
    liked = np.average(published["value"] >= 4, weights=1 / published["propensity"])
    assert len(published) == 1000 and liked == pytest.approx((TRUTH[~SEEN] >= 4).mean(), abs=0.02)


def test_weights_sum_to_the_frame_when_a_round_uses_people_up(project, tmp_path):
    for _ in range(2):
        project.plan("test", budget=27, total_per_user=1)
        answer(project, tmp_path)
    assert (1 / project.dump(part="test")["propensity"]).sum() == pytest.approx((~SEEN).sum(), rel=1e-6)


def test_a_refit_is_found_with_no_rival_and_never_wins(project, tmp_path):
    def fitted(known):
        users = np.zeros((USERS, 1))
        for _ in range(20):
            items = (known * (TRUTH - 3 - users)).sum(axis=0) / (known.sum(axis=0) + 5)
            users = (known * (TRUTH - 3 - items)).sum(axis=1, keepdims=True) / (
                known.sum(axis=1)[:, None] + 5
            )
        return 3 + users + items

    project.plan("test", budget=600)
    known = SEEN.copy()
    known[cells(answer(project, tmp_path))] = True
    assert project.verdict({"refit": fitted(known)}).models["refit"]["looks_trained"]
    found = project.verdict({"honest": fitted(SEEN), "refit": fitted(known)})
    assert not found.models["honest"]["looks_trained"] and found.pairs[0]["low"] > 0
    assert not found.pairs[0]["settled"] and "is better" not in " ".join(found.summary)


def test_a_heavy_tail_withholds_a_squared_error_and_names_a_loss_that_works(tmp_path):
    counts = np.rint(np.random.default_rng(0).lognormal(1, 1.5, TRUTH.shape))
    project, model = project_of(counts), {"m": np.full(counts.shape, 8.0)}
    project.plan("test", budget=400)
    answer(project, tmp_path, counts)
    found = project.verdict(model)
    assert found.models["m"]["low"] is None and "--loss absolute" in found.summary[0]
    assert holds(project.verdict(model, loss="absolute").models["m"], abs(counts - 8)[~SEEN].mean())


def test_another_measure_of_lists_keeps_what_the_plan_called_relevant(project, tmp_path):
    project.plan("test", budget=100, predictions=MODELS, loss="precision@3", relevant=5)
    answer(project, tmp_path)
    assert project.verdict(MODELS, loss="dcg@3").relevant == 5
    assert project.plan("test", budget=50, predictions=MODELS, loss="dcg@3").to_dict()["relevant"] == 5


def test_answers_on_another_scale_are_left_out(project, tmp_path):
    project.plan("test", budget=100)
    answer(project, tmp_path)
    project.plan("test", budget=200)
    answer(project, tmp_path, 25 * (TRUTH - 1), scale="0..100")
    found = project.verdict(MODELS, level=0.99)
    assert found.answers == 100 and holds(found.models["good"], risk("good"))
    assert found.warnings == ["Left out 200 answers that were given on another scale than the rest."]


def test_a_stored_verdict_is_current_or_absent_and_a_comparison_stays(project, tmp_path):
    project.plan("test", budget=100)
    answer(project, tmp_path)
    found = project.verdict(MODELS, rank=5)
    project.verdict({"good": MODELS["good"]})
    assert project.stored_verdict().to_dict() == found.to_dict()
    at_five, at_six = (public_verdict(project._snapshot(), Minimums.of(rank)) for rank in (5, 6))
    assert at_five.core["rank"] == 5 and at_six.core is None and at_six.pairs == found.pairs
    project.collect(undo=True)
    assert project.stored_verdict() is None and public_verdict(project._snapshot(), None) is None


def test_no_published_parts_differ_by_a_few_people():
    answers, items = keys_of(np.arange(40).repeat(2), np.tile([0, 1], 40)), np.ones(2, bool)
    groups = {"north": np.arange(20), "south": np.arange(20, 40)}
    for in_core, is_public in ((21, False), (26, True), (38, False)):
        parts = Parts((np.arange(40) < in_core, items), groups, (0,))
        assert publishable_parts(parts, answers, answers >> 32) == (["north", "south"], is_public)
    # An item that two people answered is the whole, less the other.
    answers = keys_of(np.arange(40), (np.arange(40) < 2).astype(int))
    by_item = Parts((np.ones(40, bool), items), {"common": np.array([0]), "rare": np.array([1])}, (1,))
    assert publishable_parts(by_item, answers, answers >> 32)[0] == []
