"""The best of many models, on a pool of items and on cells, and the mean answer."""

import numpy as np
import polars as pl
import pytest

from benchmarks.verdict_races import hard_pool, race
from curator import InputError, Project
from tests.verdict.cases import MODELS, SEEN, TRUTH, answer, cells, holds, project_of

SIZE = 900
RANDOM = np.random.default_rng(0)
IDS, NAMES = [f"x{n}" for n in range(SIZE)], np.array(["cat", "dog", "eel"])
LABELS = RANDOM.integers(3, size=SIZE)
CLASSES = {
    f"m{number}": np.where(RANDOM.random(SIZE) < right, LABELS, (LABELS + RANDOM.integers(1, 3, SIZE)) % 3)
    for number, right in enumerate([*np.linspace(0.6, 0.82, 11), 0.92])
}
TABLE = pl.DataFrame({"item": IDS} | {name: NAMES[own] for name, own in CLASSES.items()})
SYSTEMS = np.arange(SIZE) % 3


def pool_of(path=None, labellers=()):
    project = Project(path)
    project.attributes(pl.DataFrame({"item": IDS, "system": [f"s{n}" for n in SYSTEMS]}), "items", id="item")
    if labellers:
        project.attributes(pl.DataFrame({"user": labellers}), "users", id="user")
    return project


def label(project, folder, truth=NAMES[LABELS], share=1.0):
    project.export(format="csv", out=(path := folder / f"round-{len(project.plans())}.csv"))
    tasks = pl.read_csv(path, infer_schema=False)
    tasks = tasks.with_columns(value=truth[tasks["item"].str.slice(1).cast(pl.Int64).to_numpy()])
    tasks.head(int(share * len(tasks))).select("task_id", "value").write_csv(
        path := path.with_suffix(".in.csv")
    )
    project.collect(path)
    return tasks


def test_a_race_runs_from_a_table_to_a_named_model(cli, tmp_path):
    project, asked = pool_of(tmp_path / "p.duckdb"), []
    TABLE.write_csv("models.csv")
    plan = cli("plan", "test", "p.duckdb", "--predictions", "models.csv", "--tolerance", 0.02, "--json").json
    assert plan["tasks"] == 50
    while plan["tasks"]:
        asked.append(label(project, tmp_path))
        plan = project.plan_next().to_dict()
    asked, found = pl.concat(asked), cli("verdict", "p.duckdb", "--predictions", "models.csv", "--json").json
    assert asked["item"].is_unique().all() and set(asked["user"]) == {"anyone"} and len(asked) < SIZE / 2
    assert (found["best"], found["core"], len(found["pairs"])) == ("m11", None, 11)
    assert sum(holds(found["models"][name], (own == LABELS).mean()) for name, own in CLASSES.items()) >= 11
    assert project.stored_verdict().summary[0].startswith("m11 is the best of 12 models")
    assert set(project.dump(part="test")["item"]) == set(asked["item"])


def test_labellers_share_the_items_and_what_expires_is_asked_again(tmp_path):
    project = pool_of(labellers=["ann", "bob", "cy"])
    project.plan("test", predictions=TABLE, budget=60, max_per_user=20)
    first = label(project, tmp_path, share=0.5)
    assert first["user"].value_counts()["count"].to_list() == [20] * 3
    early = project.verdict(TABLE)
    assert early.best is None and "m11" in early.contenders and early.more_answers
    project.expire()
    assert len(project.plan("test", predictions=TABLE, budget=SIZE).tasks) == SIZE - 30
    label(project, tmp_path)
    found = project.verdict(TABLE, group="system")
    assert found.contenders == ["m11"] and found.groups["s1"]["best"] == "m11"
    for name, own in CLASSES.items():
        assert [found.models[name][key] for key in ("low", "estimate", "high")] == pytest.approx(
            [(own == LABELS).mean()] * 3
        )


def test_the_majority_of_several_labels_counts(tmp_path):
    project, models = pool_of(), TABLE.select("item", "m0", "m11")
    project.plan("test", predictions=models, budget=SIZE)
    label(project, tmp_path, NAMES[CLASSES["m0"]])
    assert project.verdict(models).best == "m0"
    project.import_(
        pl.concat(pl.DataFrame({"user": name, "item": IDS, "value": NAMES[LABELS]}) for name in "ab")
    )
    found = project.verdict(models)
    assert found.best == "m11" and "The majority of an item's labels" in " ".join(found.summary)


def test_files_of_classes_and_of_their_chances_are_one_pool(tmp_path):
    chances = {f"p_{name}": 0.1 + 0.7 * (CLASSES["m11"] == number) for number, name in enumerate(NAMES)}
    pl.DataFrame({"item": IDS} | chances).write_csv(tmp_path / "soft.csv")
    TABLE.select("item", prediction=pl.col("m11").str.to_uppercase()).reverse().write_csv(
        tmp_path / "hard.csv"
    )
    project, files = pool_of(), [tmp_path / "soft.csv", tmp_path / "hard.csv"]
    project.plan("test", predictions=files)
    label(project, tmp_path)
    (pair,) = project.verdict(files).pairs
    assert (pair["a"], pair["b"], pair["low"], pair["high"]) == ("soft", "hard", 0, 0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("item,a,b\nx1,cat,dog\nnope,cat,cat\n", "line 3: the project has no item 'nope'"),
        ("item,a,b\nx1,cat,dog\nx2,,cat\n", "a has no prediction for 1 of the 2 items, such as 'x2'"),
        ("item,a,b\nx1,cat,dog\nx2,cow,cat\n", "a predicts 'cow', and the classes are cat, dog"),
        ("item,a,a\nx1,cat,dog\nx2,dog,cat\n", "two columns called 'a'"),
        ("item,a,b\nx1,cat,dog\nx1,dog,cat\n", "repeats the item 'x1'"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(tmp_path, text, message):
    project = pool_of()
    project.import_(pl.DataFrame({"user": "ann", "item": ["x8", "x9"], "value": ["cat", "dog"]}))
    (tmp_path / "models.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        project.plan("test", predictions=tmp_path / "models.csv")


def test_a_biased_judge_narrows_the_mean_answer_and_the_groups_are_ranked(tmp_path):
    quality = (2.5 + 0.5 * SYSTEMS + RANDOM.normal(0, 0.7, SIZE)).clip(1, 5).round(2)
    judges = pl.DataFrame(
        {"item": IDS, "judge": 2 * quality + RANDOM.normal(1, 0.6, SIZE), "wild": RANDOM.random(SIZE)}
    )
    project = pool_of()
    project.plan("test", predictions=judges, loss="mean", budget=200, group="system")
    label(project, tmp_path, quality)
    found = project.verdict(judges)
    assert holds(found.mean, quality.mean()) and found.mean["standard_error"] < 0.5 * quality.std() / 200**0.5
    assert all(holds(found.groups[f"s{n}"]["mean"], quality[n == SYSTEMS].mean()) for n in range(3))
    assert (found.best, found.contenders) == ("s2", ["s2"]) and found.summary[0].startswith(
        f"The mean answer is {found.mean['estimate']:.3f}"
    )


def test_many_models_race_on_cells(tmp_path):
    noises = np.random.default_rng(1).normal(size=(14, *TRUTH.shape))
    models = {
        f"n{number}": MODELS["good"] + (0.5 + number / 20) * noise for number, noise in enumerate(noises)
    }
    project, models = project_of(), models | {"good": MODELS["good"]}
    for budget in (100, 400):
        assert not SEEN[
            cells(project.plan("test", budget=budget, predictions=models, tolerance=0.05).tasks)
        ].any()
        answer(project, tmp_path)
    found = project.verdict(models)
    assert found.best == "good" and len(found.pairs) == 14 and list(found.charts) == ["race"]


def test_a_wrong_model_is_seldom_named_on_a_hard_pool():
    classes, labels = hard_pool(items=1000, rivals=8, behind=0.022)
    random = np.random.default_rng(0)
    assert (
        sum(race(classes, labels, random, 0.02, response=0.8).best not in (0, None) for _ in range(25)) <= 1
    )


@pytest.mark.parametrize(
    ("columns", "names"),
    [
        ({"pred_a": 1 + LABELS, "judge": 1 + LABELS}, ["pred_a", "judge"]),
        ({"text": IDS, "label": LABELS, "a": LABELS, "b": LABELS}, ["a", "b"]),
        ({"label": LABELS, "score": 0.9}, ["m"]),
        ({"pred": LABELS, "confidence": 0.9}, ["m"]),
        ({"answer": LABELS, "a_label": LABELS, "b_label": LABELS}, ["a_label", "b_label"]),
        ({"Class": LABELS, "a_score": LABELS, "b_score": LABELS}, ["a_score", "b_score"]),
    ],
)
def test_the_models_are_told_from_other_columns(columns, names):
    project = pool_of(labellers=["1", "2", "3"])
    plan = project.plan("test", predictions={"m": pl.DataFrame({"item": IDS} | columns)})
    assert (plan.details.models, plan.details.loss) == (names, "accuracy")


def test_a_rehearsal_foresees_what_a_race_costs(cli, tmp_path):
    project = pool_of(tmp_path / "p.duckdb")
    TABLE.write_csv("models.csv")
    race_of = "simulate", "p.duckdb", "--predictions", "models.csv", "--tolerance", 0.02
    foreseen = cli(*race_of, "--json").json["tasks"]
    classes, random = np.array(list(CLASSES.values()), float), np.random.default_rng(0)
    real = np.median([race(classes, 1.0 * LABELS, random, 0.02).tasks for _ in range(9)])
    assert foreseen["low"] <= real <= foreseen["high"] < SIZE and project.plans().is_empty()
    capped = project.simulate(predictions=TABLE, budget=60, response_rate=0.5, runs=5)
    assert capped.runs["tasks"].max() <= 60 and capped.runs["labels"].max() < 45
    assert any("Within 60 tasks" in line for line in capped.summary)
    assert "has no --rank" in cli(*race_of, "--rank", 3, code=2).err
    with pytest.raises(InputError, match="classifiers on a pool"):
        project.simulate(predictions=pl.DataFrame({"item": IDS, "a": LABELS / 7, "b": LABELS / 9 + 3}))


def test_the_next_round_finds_its_models_in_memory_and_from_any_folder(tmp_path, monkeypatch):
    close, project = TABLE.select("item", "m9", "m10"), pool_of()
    project.plan("test", predictions=close)
    for number in (2, 3):
        label(project, tmp_path)
        assert project.plan_next().details.round == number
    (folder := tmp_path / "old").mkdir()
    monkeypatch.chdir(folder)
    close.write_csv("models.csv")
    (project := pool_of("p.duckdb")).plan("test", predictions="models.csv")
    label(project, folder)
    monkeypatch.chdir(tmp_path)
    project = Project(folder.rename(tmp_path / "new") / "p.duckdb")
    assert project.plan_next().details.round == 2
    with pytest.raises(InputError, match=r"nope\.csv"):
        project.verdict("nope.csv")


def test_a_race_that_is_won_goes_on_for_items_that_join(tmp_path):
    project, table = pool_of(), TABLE.select("item", "m0", "m11")
    table.write_csv(path := tmp_path / "models.csv")
    project.plan("test", predictions=path, budget=200)
    label(project, tmp_path)
    assert list(project.plan_next().blocks())[-1].command == "verdict"
    more = table.with_columns(pl.col("item") + "b")
    project.attributes(more.select("item"), "items", id="item")
    pl.concat([table, more]).write_csv(path)
    assert project.plan_next().details.frame["cells"] == 2 * SIZE


def test_numbers_count_however_they_are_typed(tmp_path):
    truth, project = RANDOM.normal(50, 10, SIZE).round(1), pool_of()
    models = pl.DataFrame({"item": IDS, "high": truth + 2, "low": truth - 1})
    project.plan("test", predictions=models)
    label(project, tmp_path, np.array([f"{each:.2f}" for each in truth]))
    found = project.verdict(models)
    assert found.answers == 50 and holds(found.models["high"], 4) and holds(found.models["low"], 1)


def test_a_mean_with_no_tolerance_ends_with_its_budget(tmp_path):
    project = pool_of()
    project.plan("test", predictions=pl.DataFrame({"item": IDS, "judge": 1 + LABELS}), loss="mean", budget=60)
    label(project, tmp_path, 2 + SYSTEMS)
    assert project.plan_next().tasks.is_empty()


@pytest.mark.parametrize("other", [NAMES[LABELS], LABELS + 1])
def test_models_that_name_the_classes_differently_are_refused(other):
    with pytest.raises(InputError, match="a predicts 0, 1"):
        pool_of().plan("test", predictions=pl.DataFrame({"item": IDS, "a": LABELS, "b": other}))


def test_a_plan_that_was_never_sent_leaves_no_scale_behind():
    project = pool_of()
    project.plan("test", predictions=pl.DataFrame({"item": IDS, "a": LABELS, "b": SYSTEMS}))
    project.plan("test", predictions=TABLE)
    assert project.form().scale.values == list(NAMES)


def test_only_a_model_that_saw_the_labels_looks_trained(tmp_path):
    """Most items are ones on which the two agree, and a first round may well hold none of those."""
    near = TABLE.select("item", "m11", near=pl.when(pl.int_range(SIZE) % 5 == 0).then("m0").otherwise("m11"))
    for seed in range(8):
        project = pool_of()
        project.plan("test", predictions=near, budget=25, seed=seed)
        (folder := tmp_path / str(seed)).mkdir()
        label(project, folder)
        assert not any(own["looks_trained"] for own in project.verdict(near).models.values())
    (project := pool_of()).plan("test", predictions=TABLE, budget=200)
    seen = pl.col("item").is_in(label(project, tmp_path)["item"].implode())
    refit = TABLE.with_columns(refit=pl.when(seen).then(pl.Series(NAMES[LABELS])).otherwise("m10"))
    found = project.verdict(refit)
    assert found.models["refit"]["looks_trained"] and found.best != "refit"
