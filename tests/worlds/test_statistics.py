import threading

import numpy as np
import pytest

from curator import InputError, Stopped
from curator.compute.worlds.experiment import Splits, run
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.statistics import Panel
from curator.compute.worlds.world import ITEMS, ObservedCells
from tests.worlds.cases import RANK, THIN, THIN_USERS, WORLDS, find, low_rank, observed, worst_case

TRUTH, SEEN = low_rank(), observed()
DATA = ObservedCells.of(*np.nonzero(SEEN), TRUTH[SEEN], TRUTH.shape)
INSIDE = np.outer(SEEN.sum(axis=1) >= RANK, SEEN.sum(axis=0) >= RANK)


def test_running_statistics_match_the_dense_worlds():
    splits = Splits((SEEN.sum(axis=1), SEEN.sum(axis=0)), ITEMS, {"first": np.arange(20)})
    found, worlds = find(TRUTH, SEEN, splits=splits)
    nae = worst_case(worlds, found)
    parts = {
        "all": ~SEEN,
        "inside": ~SEEN & INSIDE,
        "outside": ~SEEN & ~INSIDE,
        "first": ~SEEN & (np.arange(80) < 20),
    }
    for name, cells in parts.items():
        worst = (found.parts | found.groups)[name].worst
        assert (worst.cells, worst.median_interval) == (cells.sum(), None)
        assert (worst.median, worst.area) == pytest.approx(
            (np.median(nae[cells]), nae[cells].mean()), abs=1e-5
        )
        assert worst.curve[30] == pytest.approx((nae[cells] <= 0.3).mean(), abs=2e-3)
    for side, scores in enumerate(found.entities):
        assert np.allclose(scores, nae.sum(axis=1 - side) / (~SEEN).sum(axis=1 - side), atol=1e-5)

    top = found.disputed
    assert top["nae"][0] == pytest.approx(nae.max(), abs=1e-3) and (np.diff(top["nae"]) < 1e-3).all()
    assert np.allclose(top["low"], worlds.min(axis=0)[top["user"], top["item"]], atol=1e-5)
    assert found.tiles["cells"].sum() == (~SEEN).sum()
    assert found.tiles["nae"][found.tiles["row"] >= 60 - THIN_USERS].mean() > 0.2
    assert found.tiles["nae"][found.tiles["in_core"]].max() < 0.01


def test_each_pairwise_curve_is_of_two_of_the_worlds():
    found, worlds = find(TRUTH, SEEN)
    areas = abs(worlds[:, None] - worlds)[:, :, ~SEEN].mean(axis=2) / np.ptp(TRUTH[SEEN])
    assert len(found.pairs) == WORLDS - 1
    for later, pair in enumerate(found.pairs, start=1):
        assert abs(areas[later, :later] - pair.area).min() < 1e-4
    assert found.parts["all"].pairwise.area == pytest.approx(np.mean([pair.area for pair in found.pairs]))


def test_intervals_from_sampled_cells_cover_the_whole_domains_figures():
    covered = []
    for seed in range(12):
        found, worlds = find(TRUTH, SEEN, cells=1000, seed=seed)
        nae = worst_case(worlds, found)
        every, outside = found.parts["all"].worst, found.parts["outside"].worst
        assert found.sampled and every.cells == 1000
        assert found.entities[ITEMS][:THIN].min() > found.entities[ITEMS][THIN:].mean()
        covered.append(every.area_interval[0] <= nae[~SEEN].mean() <= every.area_interval[1])
        covered.append(
            outside.median_interval[0] <= np.median(nae[~SEEN & ~INSIDE]) <= outside.median_interval[1]
        )
    assert np.mean(covered) > 0.8


def test_the_budget_sets_how_many_cells_are_followed():
    huge = ObservedCells.of(np.arange(9), np.arange(9), np.arange(9), (20_000, 30_000))
    inside = np.zeros(20_000, bool), np.zeros(30_000, bool)
    assert len(Panel.chosen(huge, inside, Settings(1, memory=16)).users) * 96 <= 16 << 20
    with pytest.raises(InputError, match="do not fit in 16 MB"):
        Panel.chosen(huge, inside, Settings(1, memory=16, cells=10**6))


def test_a_fully_observed_matrix_has_nothing_to_dispute():
    found = find(np.ones((3, 4)), np.ones((3, 4), bool))[0]
    assert found.parts == {} and len(found.disputed["nae"]) == 0


def test_curves_fill_in_and_a_stop_keeps_the_worlds_so_far():
    stop, reports = threading.Event(), []

    def watch(report):
        reports.append(report)
        if report.done >= 8:
            stop.set()

    found = run(DATA, Settings(RANK, WORLDS), progress=watch, stop=stop)
    live = [report.figures for report in reports if "curves" in report.figures]
    assert (found.worlds, found.stopped) == (8, True)
    assert [figures["worlds"] for figures in live] == [2, 4, 8]
    assert live[0]["curves"]["max"]["outside"][20] > live[-1]["curves"]["max"]["outside"][20]
    assert all(report.figures["device"] == found.quality.device for report in reports)
    with pytest.raises(Stopped):
        run(DATA, Settings(RANK, WORLDS), stop=stop)
