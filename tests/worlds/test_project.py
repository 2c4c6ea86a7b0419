import json

import numpy as np
import polars as pl
import pytest

from curator import InputError, Project
from curator.compute.worlds import experiment
from curator.store.worlds import disagreement
from tests.campaign.helpers import add_plan, reply_file
from tests.worlds.cases import RANK, THIN, WORLDS, cells, low_rank, observed, project_of, saved

TRUTH, SEEN = low_rank(), observed()
OPTIONS = ("--rank", RANK, "--worlds", WORLDS)


@pytest.fixture
def project(tmp_path):
    return project_of(TRUTH, SEEN, tmp_path / "p.duckdb")


def test_json_and_the_saved_file_keep_the_contract(cli, tmp_path):
    cells(TRUTH, SEEN).write_csv(tmp_path / "ratings.csv")
    result = cli("worlds", "ratings.csv", *OPTIONS, "--save", "worlds.npz", "--json").json
    worlds = saved(tmp_path / "worlds.npz")
    assert worlds.shape == (result["worlds"], *TRUTH.shape) and result["worlds"] == WORLDS
    assert np.allclose(worlds[:, SEEN], TRUTH[SEEN]) and result["fit_error"] == 0
    nae = np.ptp(worlds, axis=0)[~SEEN] / np.ptp(TRUTH[SEEN])
    assert result["median_max_nae"] == pytest.approx(np.median(nae), abs=1e-5)
    assert result["splits"]["all"]["area_max_nae"] == pytest.approx(nae.mean(), abs=1e-5)
    assert 0 < result["rank_error"] <= result["rank_tolerance"] and result["device"]


def test_the_result_is_stored_and_goes_stale(project, cli):
    assert project.stored_worlds() is None
    report = project.worlds(RANK, worlds=WORLDS, group="team")
    stored = Project.open(project.path).stored_worlds()
    assert stored.to_dict() == report.to_dict() == json.loads(json.dumps(report.to_dict()))
    assert all(
        getattr(stored, name).equals(getattr(report, name)) for name in ("users", "items", "disputed", "map")
    )
    assert report.groups["thin"]["area_max_nae"] > 2 * report.groups["busy"]["area_max_nae"]
    assert set(report.items["id"][:THIN]) == {f"i{n}" for n in range(THIN)}
    assert "Stale" not in cli("worlds", project.path).out

    project.import_(pl.DataFrame({"user": ["u0"], "item": ["new"], "value": [1.0]}))
    assert project.stored_worlds().stale and project.worlds_cell("u0", "i0").stale
    assert "Stale" in cli("worlds", project.path).out


def test_any_cell_opens_to_the_worlds_own_values(project, tmp_path, cli):
    project.worlds(RANK, worlds=WORLDS, save=tmp_path / "worlds.npz")
    worlds = saved(tmp_path / "worlds.npz")
    for user, item in [(0, 0), (0, 50), (30, 0), *np.argwhere(~SEEN)[-1:], *np.argwhere(SEEN)[-1:]]:
        cell = project.worlds_cell(f"u{user}", f"i{item}")
        assert cell.values == pytest.approx(worlds[:, user, item], abs=1e-5)
        assert cell.observed == (TRUTH[user, item] if SEEN[user, item] else None)
    assert cli("worlds", project.path, "--cell", "u0", "i0", "--json").json["high"] == pytest.approx(
        worlds[:, 0, 0].max()
    )
    with pytest.raises(InputError, match="no item 'u0'"):
        project.worlds_cell("u0", "u0")


def test_planners_get_disagreement_by_todays_rows(project):
    assert disagreement(project._snapshot()) is None
    report = project.worlds(RANK, worlds=WORLDS)
    project.exclude("items", ["i0"])
    project.import_(pl.DataFrame({"user": ["newcomer"], "item": ["i1"], "value": [1.0]}))
    snapshot = project._snapshot()
    found, scores = disagreement(snapshot), dict(report.items.select("id", "disagreement").rows())
    assert found.stale and found.users[snapshot.rows_of_ids("users", ["newcomer"])] == 1
    assert found.items.tolist() == [scores[id_] for id_ in snapshot.ids("items")]
    assert snapshot.ids("items")[found.cell_items].equals(
        report.disputed.filter(pl.col("item") != "i0")["item"]
    )


def test_a_link_splits_by_degree_and_no_link_by_core():
    # A chain's inner links have two observations at each end, yet the chain has no 2-core.
    project = Project()
    project.import_(pl.DataFrame({"user": list("aabbcc"), "item": list("pqqrrs")}))
    assert set(project.worlds(2, worlds=2).splits) == {"all", "outside"}
    assert project.worlds(2, worlds=2, link="logit").splits["inside"]["cells"] == 2


def test_a_directed_graph_never_disputes_an_entity_with_itself():
    project = Project()
    project.import_(pl.DataFrame({"user": list("abcd"), "item": list("bcaa")}), graph="directed")
    report = project.worlds(4, worlds=4)
    assert report.splits["all"]["cells"] == report.disputed.height == 4 * 3 - 4
    assert project.worlds_cell("a", "b").observed == 1 and project.worlds_cell("b", "a").nae > 0


def test_answers_of_yes_and_no_do_not_displace_data_without_values(tmp_path):
    project = Project()
    project.import_(cells(TRUTH, SEEN).drop("value"))
    yes, no = np.argwhere(~SEEN)[:2]
    tasks = add_plan(project, [(f"u{user}", f"i{item}") for user, item in (yes, no)])
    project.collect(reply_file(tmp_path / "answers.csv", *zip(tasks, ("yes", "no"), strict=True)))
    report = project.worlds(RANK, worlds=WORLDS, save=tmp_path / "worlds.npz")
    worlds, (user, item) = saved(tmp_path / "worlds.npz"), np.argwhere(SEEN)[0]
    assert worlds[:, SEEN].min() > 0.9 and worlds[:, *yes].min() > 0.9 and worlds[:, *no].max() < 0.1
    assert report.splits["all"]["cells"] == (~SEEN).sum() - 2
    assert project.worlds_cell(f"u{user}", f"i{item}").observed == 1
    assert "one end of the range" in report.notes[0]


def test_only_a_stated_tolerance_is_a_requirement(tmp_path, cli):
    project_of(TRUTH + np.random.default_rng(0).normal(0, 0.5, SEEN.shape), SEEN, tmp_path / "noisy.duckdb")
    assert "could not be met at rank 3" in cli("worlds", "noisy.duckdb", *OPTIONS, "--group", "team").out
    assert not cli("worlds", "noisy.duckdb", *OPTIONS, "--rank-tolerance", "1e-3", "--json", code=1).json[
        "met"
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "No rank was given"),
        ("--rank 0", "from 1 to 200"),
        ("--rank 201", "from 1 to 200"),
        ("--rank 3 --worlds 1", "from 2 to 1,000"),
        ("--rank 3 --worlds 1001", "from 2 to 1,000"),
        ("--rank 3 --link probit", "identity, logit, log"),
        ("--rank 3 --rank-tolerance nan", "at least 0"),
        ("--rank 3 --value-range 5,1", "the lower first"),
        ("--rank 3 --value-range 5", "the lower first"),
        ("--rank 3 --save p.duckdb", "is the project"),
        ("--rank 3 --save missing/w.npz", "Cannot write"),
        ("--rank 3 --group height", "no attribute"),
        ("--rank 3 --processes 2", "Give all three"),
    ],
)
def test_bad_options_are_refused(project, cli, options, message):
    assert message in cli("worlds", project.path, *options.split(), code=2).err


def test_a_file_too_large_to_save_is_refused_before_any_work(project, tmp_path, monkeypatch):
    monkeypatch.setattr(experiment, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="the limit is"):
        project.worlds(RANK, save=tmp_path / "worlds.npz", progress=pytest.fail)


def test_doctor_names_devices_and_an_absent_gpu_is_an_error(project, cli):
    found = cli("doctor", "--json").json
    assert found["versions"]["numpy"] == np.__version__ and found["devices"]["cpu"].startswith("cpu")
    if found["devices"]["gpu"] is None:
        assert "finds no GPU" in cli("worlds", project.path, *OPTIONS, "--device", "gpu", code=2).err


def test_movielens_matches_the_paper(public_data):
    project = Project()
    project.import_(public_data / "ml-100k" / "u.data")
    report = project.worlds(50)
    assert report.worlds == 100 and report.fit_error <= 1e-3 and report.rank_error <= 1e-2
    assert report.median_max_nae >= 0.77 and report.splits["inside"]["median_max_nae"] < 0.05
