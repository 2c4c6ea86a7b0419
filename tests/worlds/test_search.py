import numpy as np
import pytest
from scipy.optimize import linprog

from curator import InputError
from curator.compute.worlds import workspace
from tests.worlds.cases import (
    RANK,
    THIN,
    THIN_USERS,
    find,
    fit_errors,
    low_rank,
    observed,
    rank_errors,
    worst_case,
)

SEEN = observed()
NOISE = np.random.default_rng(1).normal(size=SEEN.shape)


@pytest.mark.parametrize(
    "truth",
    [low_rank(), low_rank() + 0.05 * NOISE, 1e-6 * low_rank(), 1000 + low_rank(rank=2), -low_rank(rank=1)],
    ids=["exact", "noisy", "tiny", "far from zero", "rank to spare"],
)
def test_every_world_is_in_range_and_within_the_errors_reported(truth):
    found, worlds = find(truth, SEEN)
    quality = found.quality
    assert quality.met
    assert np.float32(truth[SEEN].min()) <= worlds.min() and worlds.max() <= np.float32(truth[SEEN].max())
    assert fit_errors(worlds, truth, SEEN).max() <= 0.01 * quality.fit_tolerance
    assert 0.25 * quality.rank_error <= rank_errors(worlds).max() <= 1.01 * quality.rank_error


def exact_ranges(truth, basis, seen, item, users):
    ones = np.ones(len(truth))
    bounds = np.r_[basis, -basis], np.r_[truth[seen].max() * ones, -truth[seen].min() * ones]
    fits = basis[seen[:, item]], truth[seen[:, item], item]
    ends = [
        [linprog(sign * basis[user], *bounds, *fits, bounds=(None, None)).fun for sign in (1, -1)]
        for user in users
    ]
    return -np.sum(ends, axis=1) / np.ptp(truth[seen])


@pytest.mark.parametrize("seed", range(3))
def test_worlds_invent_nothing_on_an_exactly_low_rank_matrix(seed):
    truth, seen = low_rank(seed, (300, 400), 5), observed((300, 400), 0.1, thin=40, each=2, thin_users=0)
    found, worlds = find(truth, seen, rank=5, worlds=100, seed=seed)
    nae = worst_case(worlds, found)
    users = np.random.default_rng(seed).choice(300, (40, 2))
    basis = np.linalg.svd(truth, full_matrices=False)[0][:, :5]
    exact = [exact_ranges(truth, basis, seen, item, users[item]) for item in range(40)]
    assert np.quantile(nae[:, 40:][~seen[:, 40:]], 0.99) < 0.05
    assert np.median(nae[users, np.arange(40)[:, None]]) == pytest.approx(np.median(exact), abs=0.15)


def test_both_sides_are_freed_and_the_rest_agrees():
    found, worlds = find(low_rank(), SEEN)
    nae = worst_case(worlds, found)
    assert np.median(nae[THIN_USERS:, :THIN]) > 0.2
    assert np.median(nae[:THIN_USERS, THIN:]) > 0.2
    assert nae[THIN_USERS:, THIN:].max() < 0.01


def test_no_world_spends_its_tolerance_on_a_few_cells():
    found, worlds = find(low_rank(), SEEN)
    basis = np.linalg.svd(worlds)[0][:, :, :RANK]
    per_item = np.square(worlds - basis @ (basis.swapaxes(1, 2) @ worlds))[:, THIN_USERS:].mean(axis=1)
    assert per_item[:, :THIN].max() < 5 * found.quality.rank_tolerance


def test_tolerances_follow_the_fit_between_a_floor_and_the_papers():
    def shares(noise):
        truth = low_rank() + noise * NOISE
        quality = find(truth, SEEN)[0].quality
        unit = (np.ptp(truth[SEEN]) / 4) ** 2
        return quality.rank_tolerance / unit, quality.rank_tolerance / quality.best_rank_error

    assert shares(0)[0] == pytest.approx(1e-4)
    assert shares(0.03)[1] == pytest.approx(2.5)
    assert shares(0.5)[0] == pytest.approx(1e-2)


def test_unmet_tolerances_are_reported_with_what_was_reached():
    truth = low_rank() + 0.5 * NOISE
    found, worlds = find(truth, SEEN)
    quality = found.quality
    assert not quality.met
    assert rank_errors(worlds).max() == pytest.approx(quality.rank_error, rel=0.05)
    assert fit_errors(worlds, truth, SEEN).max() == pytest.approx(quality.fit_error, rel=0.01)
    assert 0 < quality.fit_error <= quality.fit_tolerance


def test_a_loose_fit_tolerance_buys_a_tight_rank_tolerance():
    truth = low_rank() + 0.2 * NOISE
    found, worlds = find(truth, SEEN, fit_tolerance=0.05, rank_tolerance=1e-3)
    assert found.quality.met
    assert fit_errors(worlds, truth, SEEN).max() <= 0.05 and rank_errors(worlds).max() <= 1e-3


@pytest.mark.parametrize(
    ("link", "back", "forth"),
    [("log", np.exp, np.log), ("logit", lambda x: 1 / (1 + np.exp(-x)), lambda p: np.log(p / (1 - p)))],
)
def test_a_link_finds_worlds_of_low_rank_on_its_scale(link, back, forth):
    truth = back(3 * low_rank(rank=2) - 2)
    found, worlds = find(truth, SEEN, link=link)
    assert found.quality.best_rank_error < 0.1 * found.quality.rank_tolerance
    assert rank_errors(forth(worlds)).max() <= found.quality.rank_tolerance
    assert np.allclose(worlds[:, SEEN], truth[SEEN], rtol=1e-5)
    assert found.parts["outside"].worst.area > 0.1


@pytest.mark.parametrize(
    ("link", "truth"), [("logit", 1.0 * (low_rank() > 0.7)), ("log", np.floor(3 * low_rank()))]
)
def test_links_take_values_at_the_ends_of_their_domain(link, truth):
    worlds = find(truth, SEEN, link=link, fit_tolerance=0)[1]
    assert worlds.min() == 0 and np.allclose(worlds[:, SEEN], truth[SEEN], atol=1e-5)


def test_values_that_do_not_suit_the_options_are_refused():
    with pytest.raises(InputError, match="for counts"):
        find(low_rank() - 1, SEEN, link="log")
    with pytest.raises(InputError, match="past the range"):
        find(low_rank(), SEEN, value_range=(0, 1))


def test_data_without_values_has_exact_worlds():
    found, worlds = find(np.ones(SEEN.shape), SEEN)
    assert (found.scale.low, found.scale.high) == (0, 1)
    assert (worlds[:, SEEN] == 1).all() and rank_errors(worlds).max() < 1e-12
    assert found.parts["outside"].worst.median > 0.7 > found.parts["inside"].worst.area


@pytest.mark.parametrize("valued", [True, False])
def test_an_undirected_graph_has_symmetric_worlds(valued):
    nodes = np.random.default_rng(0).normal(size=(60, RANK))
    truth = (nodes * [1, 1, -1]) @ nodes.T if valued else np.ones((60, 60))
    seen = np.triu(observed((60, 60), thin=0), 1)
    seen[THIN_USERS:] &= valued
    found, worlds = find(truth, seen, kind="undirected", value_range=(min(truth.min(), 0), truth.max()))
    assert np.allclose(worlds, worlds.swapaxes(1, 2), atol=1e-4)
    assert np.allclose(worlds[:, seen.T], truth[seen.T], atol=1e-5)
    assert found.quality.best_rank_error < 1e-6 and rank_errors(worlds).max() <= found.quality.rank_tolerance
    assert found.parts["outside"].worst.area > 0.2
    assert found.parts["all"].worst.cells == 60 * 59 - 2 * seen.sum()
    assert (found.disputed["user"] < found.disputed["item"]).all()


@pytest.mark.parametrize("kind", ["bipartite", "undirected"])
def test_on_a_chain_without_values_most_cells_are_found_to_be_free(kind):
    # Every unobserved cell is: changing one, with its mirror, adds at most 2 to the rank of 1.
    found, _ = find(np.ones((60, 60)), np.eye(60, k=1, dtype=bool), worlds=40, kind=kind, rank=4)
    assert found.parts["all"].worst.median > 0.9


def test_a_seed_gives_the_same_worlds_and_another_seed_others():
    first, again, other = (find(low_rank(), SEEN, seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.allclose(first, other, atol=0.1)


def test_errors_are_exact_when_the_search_sees_only_a_sample_of_each_entitys_cells(monkeypatch):
    monkeypatch.setattr(workspace, "ANCHORS", 24)
    found, worlds = find(low_rank(), SEEN)
    assert rank_errors(worlds).max() <= found.quality.rank_error <= found.quality.rank_tolerance
    assert found.parts["outside"].worst.median > 0.1
