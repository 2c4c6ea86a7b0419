"""`plan test`, `export`, `collect` and `verdict`, through a project."""

import json

import numpy as np
import polars as pl
import pytest

from curator import InputError, NoPlanError, Project
from curator.data.predictions import frames
from tests.verdict.cases import (
    ITEMS,
    MODELS,
    SEEN,
    TEAMS,
    TRUTH,
    answer,
    cells,
    holds,
    project_of,
    risk,
    table,
)

GAP = risk("good") - risk("poor")


@pytest.fixture
def project():
    return project_of()


@pytest.fixture
def sampled_frames(monkeypatch):
    """As if the domain were too large to list."""
    for name, size in (("MOST_LISTED", 100), ("FEWEST_CANDIDATES", 100), ("CANDIDATES_PER_TASK", 5)):
        monkeypatch.setattr(frames, name, size)


def test_from_the_plan_to_the_verdict_on_the_command_line(cli, tmp_path):
    project = project_of(path=tmp_path / "p.duckdb")
    table(MODELS["good"]).write_csv("good.csv")
    np.save("poor.npy", MODELS["poor"])
    models = "--predictions", "good.csv", "poor.npy"
    plan = cli(
        "plan", "test", "p.duckdb", "--budget", 400, *models, "--group", "team", "--out", "t.csv", "--json"
    ).json
    tasks = pl.read_csv("t.csv")
    assert plan["tasks"] == len(tasks.unique(["user", "item"])) == 400 and not SEEN[cells(tasks)].any()
    assert plan["frame"]["outside_share"] == pytest.approx(SEEN.mean())
    assert (1 / tasks["probability"]).sum() == pytest.approx((~SEEN).sum(), rel=0.15)
    assert answer(project, tmp_path)["task_id"].is_sorted()
    assert cli("status", "p.duckdb", "--json").json["tasks"]["answered"] == 400

    found = cli("verdict", "p.duckdb", *models, "--level", 0.99, "--json").json
    (pair,) = found["pairs"]
    assert found["answers"] == 400 and all(holds(found["models"][name], risk(name)) for name in MODELS)
    assert (pair["a"], pair["settled"], pair["better"]) == ("good", True, "good") and holds(pair, GAP)
    assert pair["difference"] == pytest.approx(
        found["models"]["good"]["estimate"] - found["models"]["poor"]["estimate"]
    )
    assert 0.6 < plan["margin"] / (1.96 * pair["standard_error"]) < 1.8
    assert holds(found["groups"]["odd"]["models"]["poor"], risk("poor", ~SEEN & (TEAMS == "odd")[:, None]))
    assert found["core"]["inside"]["answers"] + found["core"]["outside"]["answers"] == 400
    assert cli("verdict", "p.duckdb", *models).out.startswith("good is better than poor")
    cli("report", "p.duckdb", "--out", "r.html")
    report = (tmp_path / "r.md").read_text()
    assert "good is better than poor" in report and "tiny" not in report
    # With both other teams shown, the total would give the tiny one away.
    assert len(found["publishable_groups"]) == 1 and found["publishable_groups"] != ["tiny"]


def test_every_limit_holds_in_every_draw(project):
    forbidden, people = [(f"u{n}", "i49") for n in range(80)], [f"u{n}" for n in range(70)]
    limits = {
        "max_per_user": 6,
        "max_per_item": 9,
        "available": people,
        "forbid": forbidden,
        "cost_per_user": "price",
    }
    for seed in range(3):
        plan = project.plan(
            "test", budget=600, predictions=MODELS, group="team", min_per_group=20, seed=seed, **limits
        )
        users, items = cells(plan.tasks)
        assert (
            np.bincount(users).max() <= 6
            and np.bincount(items).max() <= 9
            and users.max() < 70
            and items.max() < 49
        )
        assert 550 < (1 + users % 3).sum() <= 600 and (users < 4).sum() >= 20
    assert plan.to_dict()["frame"]["cells"] == (~SEEN)[:70, :49].sum()
    with pytest.raises(NoPlanError, match="at least 6"):
        project.plan("test", budget=50, group="team", min_per_group=20)
    assert "allow no more" in " ".join(project.plan("test", budget=500, max_per_user=2).summary)


def test_a_pilot_sizes_the_next_round_for_a_margin(project, tmp_path):
    project.plan("test", budget=120, predictions=MODELS, looks=2)
    answer(project, tmp_path)
    pilot = project.verdict(MODELS)
    plan = project.plan("test", margin=0.07, predictions=MODELS).to_dict()
    assert (plan["round"], plan["margin_from"]) == (2, "pilot") and 0.066 < plan["margin"] <= 0.07
    answer(project, tmp_path)
    found = project.verdict(MODELS, level=0.99)
    assert found.answers == pilot.answers + plan["tasks"] and holds(found.pairs[0], GAP)
    assert 1.96 * found.pairs[0]["standard_error"] == pytest.approx(0.07, rel=0.25)
    assert found.to_dict()["looks"] == 2 and "This is look" not in " ".join(found.summary)
    project.plan("test", budget=30, afresh=True)
    assert project.verdict(MODELS).answers == found.answers
    answer(project, tmp_path)
    assert project.verdict(MODELS).answers == 30


def test_response_that_differs_by_group_is_found_and_weighed(project, tmp_path):
    models = {"uneven": MODELS["good"] + 1.5 * (TEAMS == "odd")[:, None]}
    truth = np.square(models["uneven"] - TRUTH)[~SEEN].mean()
    project.plan("test", budget=900)
    answer(project, tmp_path, who=lambda tasks: (cells(tasks)[0] % 2 == 0) | (np.arange(900) % 5 == 0))
    project.expire()
    asked = np.zeros_like(SEEN)
    asked[cells(project.stored_plan().tasks)] = True
    found = project.verdict({"uneven": table(models["uneven"], asked)})
    figures = found.models["uneven"]
    assert holds(figures, truth) and found.to_dict()["response_classes"] == ["team"]
    assert figures["lowest"] < figures["low"] and figures["high"] < figures["highest"] < 25
    published = project.dump(part="test")
    again = Project()
    again.import_(project.dump(part="train").select("user", "item", "value"))
    assert len(published) == found.answers and len(again.dump()) == SEEN.sum()
    assert again.verdict(models, test=published).models["uneven"]["estimate"] == pytest.approx(
        figures["estimate"]
    )


@pytest.mark.usefixtures("sampled_frames")
def test_a_model_that_can_only_score_a_file_of_candidates(project, tmp_path):
    assert not len(project.plan("test", budget=150, candidates=tmp_path / "c.csv").tasks)
    listed = np.zeros_like(SEEN)
    listed[cells(pl.read_csv(tmp_path / "c.csv"))] = True
    scored = {name: table(model, listed) for name, model in MODELS.items()}
    plan = project.plan("test", budget=150, predictions=scored)
    assert plan.to_dict()["frame"]["candidates"] == listed.sum() < 900
    assert plan.to_dict()["frame"]["cells"] == pytest.approx((~SEEN).sum(), rel=0.1)
    answer(project, tmp_path)
    assert project.plan("test", budget=100, predictions=scored).to_dict()["round"] == 2
    answer(project, tmp_path)
    found = project.verdict(scored, level=0.99)
    assert found.answers == 250 and holds(found.pairs[0], GAP)


@pytest.mark.parametrize("loss", ["absolute", "accuracy", "precision@3", "dcg@3"])
def test_a_census_gives_each_measure_exactly(project, tmp_path, loss):
    plan = project.plan("test", budget=SEEN.size, predictions=MODELS, loss=loss)
    answer(project, tmp_path)
    found = project.verdict(MODELS | {"later": 6 - MODELS["good"]})
    for name, model in MODELS.items():
        best = np.take_along_axis(
            TRUTH >= 4, np.argsort(np.where(SEEN, np.inf, -model), axis=1)[:, :3], axis=1
        )
        expected = {
            "absolute": abs(model - TRUTH)[~SEEN].mean(),
            "accuracy": (np.rint(model).clip(1, 5) == TRUTH)[~SEEN].mean(),
            "precision@3": best.mean(),
            "dcg@3": (best / np.log2([2, 3, 4])).sum(axis=1).mean(),
        }[loss]
        assert [found.models[name][key] for key in ("low", "estimate", "high")] == pytest.approx(
            [expected] * 3
        )
    assert found.pairs[0]["better"] == "good"
    assert (len(plan.tasks) <= 80 * 6) == (found.models["later"]["estimate"] is None) == ("@" in loss)


def test_classes_and_probabilities_are_judged(tmp_path):
    words = np.array(["", "cat", "cat", "dog", "eel", "eel"])
    classes = words[TRUTH.astype(int)]
    guesses = {name: table(words[np.rint(model).clip(1, 5).astype(int)]) for name, model in MODELS.items()}
    project = project_of(classes)
    project.plan("test", budget=300, predictions=guesses)
    answer(project, tmp_path, classes)
    right = (guesses["good"]["prediction"].to_numpy().reshape(TRUTH.shape) == classes)[~SEEN].mean()
    assert holds(project.verdict(guesses, level=0.99).models["good"], right)
    with pytest.raises(InputError, match="--loss accuracy"):
        project.verdict(guesses, loss="squared")

    liked, chances = (TRUTH > 3).astype(int), 1 / (1 + np.exp(7 - 2 * MODELS["good"]))
    project = project_of(liked)
    project.plan("test", budget=300, loss="log")
    answer(project, tmp_path, liked)
    truth = -np.log(np.where(liked, chances, 1 - chances))[~SEEN].mean()
    assert holds(project.verdict({"m": chances}, level=0.99).models["m"], truth)
    with pytest.raises(InputError, match="needs numbers from 0 to 1"):
        project.verdict(MODELS)


def test_a_model_trained_on_the_test_is_named_and_misleads_no_other(project, tmp_path):
    project.plan("test", budget=300, predictions=MODELS)
    tested, leaky = cells(answer(project, tmp_path)), MODELS["poor"].copy()
    leaky[tested] = (leaky[tested] + TRUTH[tested]) / 2
    found = project.verdict(MODELS | {"leaky": leaky}, level=0.99)
    assert [name for name, own in found.models.items() if own["looks_trained"]] == ["leaky"]
    assert "leaky looks trained" in found.summary[0] and holds(found.pairs[0], GAP)
    assert found.pairs[2]["low"] > 0 and [pair["better"] for pair in found.pairs[::2]] == ["good", None]


def test_too_little_gives_a_statement_and_no_interval(project, tmp_path):
    with pytest.raises(InputError, match="no random test"):
        project.verdict(MODELS)
    project.plan("test", budget=200, group="team", max_per_user=3)
    project.export(format="csv", out=tmp_path / "out.csv")
    assert "no answers" in project.verdict(MODELS).summary[0]
    answer(project, tmp_path, who=lambda tasks: [int(np.argmax(cells(tasks)[0] > 3))])
    one = project.verdict(MODELS)
    assert one.models["good"]["low"] is None and not one.pairs[0]["settled"] and "1 answer:" in one.summary[0]
    answer(project, tmp_path, who=lambda tasks: cells(tasks)[0] > 3)
    holed = MODELS["poor"].copy()
    holed[:, ITEMS // 2 :] = np.nan
    found = project.verdict({"good": MODELS["good"], "twin": MODELS["good"].copy(), "holed": holed})
    text = " ".join(found.summary)
    assert found.groups["tiny"]["models"]["good"]["estimate"] is None and "no verdict, for: tiny" in text
    assert found.models["holed"]["low"] is None and "holed is not judged" in text
    assert not any(pair["settled"] for pair in found.pairs) and "have the same" in text
    assert json.dumps(found.to_dict(), allow_nan=False) and len(found.risks) == 3 * 6 and found._repr_html_()
    with pytest.raises(InputError, match="no prediction for"):
        project.verdict({"holed": holed})


def test_edits_are_refused_or_count_as_non_response(project, tmp_path):
    tasks = project.plan("test", budget=200).tasks
    for edit in (project.plan_resume, lambda: project.plan_check(tasks[:50], keep=True)):
        with pytest.raises(InputError, match="probabilities"):
            edit()
    project.export(format="csv", out=tmp_path / "out.csv")
    project.import_(table(TRUTH, ~SEEN, "value").join(tasks, on=["user", "item"], how="anti"))
    assert project.status().tasks["sent"] == 200
    answer(project, tmp_path, who=lambda tasks: slice(150))
    project.exclude("users", [gone := tasks["user"][0]])
    found = project.verdict(MODELS).to_dict()
    own = (tasks["user"] == gone).sum()
    assert (found["answers"], found["asked"]) == (150 - own, 200 - own)


def test_an_undirected_pair_is_drawn_once_for_someone_who_can_be_asked(tmp_path):
    near = np.abs(np.subtract.outer(*[np.arange(30)] * 2))
    truth, project = (near % 3 == 0).astype(int), Project()
    ends = np.nonzero(np.triu(near == 1) | np.triu(near == 3))
    project.import_(
        pl.DataFrame(
            {"user": [f"n{n}" for n in ends[0]], "item": [f"n{n}" for n in ends[1]], "value": truth[ends]}
        ),
        graph="undirected",
    )
    model = {"m": 0.2 + near / 100}
    users, items = cells(
        project.plan("test", budget=900, predictions=model, available=[f"n{n}" for n in range(10, 30)]).tasks
    )
    frame = np.triu(~np.isin(near, (0, 1, 3))) & (np.arange(30) >= 10)
    assert (
        users.min() == 10
        and len(set(map(frozenset, zip(users, items, strict=True)))) == len(users) == frame.sum()
    )
    answer(project, tmp_path, truth)
    assert project.verdict(model).models["m"]["estimate"] == pytest.approx(
        np.square(model["m"] - truth)[frame].mean()
    )


def test_a_round_has_no_say_outside_its_own_frame(project, tmp_path):
    project.plan("test", budget=200)
    answer(project, tmp_path)
    project.plan("test", budget=400, available=[f"u{n}" for n in range(40, 80)])
    answer(project, tmp_path)
    published = project.dump(part="test")
    weights, is_late = 1 / published["propensity"].to_numpy(), cells(published)[0] >= 40
    assert weights[~is_late].sum() == pytest.approx((~SEEN)[:40].sum(), rel=0.15)
    assert weights[is_late].sum() == pytest.approx((~SEEN)[40:].sum(), rel=0.05)
