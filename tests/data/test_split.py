import json
import os
import subprocess
from pathlib import Path

import networkx as nx
import numpy as np
import polars as pl
import pytest

from curator import InputError, Project


def ratings(seed=0, rows=900):
    random = np.random.default_rng(seed)
    users, items = (random.random((2, rows)) ** 2 * [[60], [50]]).astype(int)
    times = pl.from_epoch(pl.Series(random.integers(10**9, 11 * 10**8, rows)))
    columns = {"user": [f"0{n}" for n in users], "item": [f"0{n}" for n in items]}
    return pl.DataFrame(columns | {"rating": random.integers(1, 6, rows), "time": times})


def project_of(rows, **options):
    project = Project()
    project.import_(rows, **options)
    return project


def edges(rows, kind="bipartite"):
    marks = ("", "") if kind == "undirected" else ("u", "i")
    return {frozenset((marks[0] + user, marks[1] + item)) for user, item in rows["user", "item"].rows()}


@pytest.mark.parametrize("kind", ["bipartite", "directed", "undirected"])
@pytest.mark.parametrize(("rank", "share"), [(3, 0.2), (6, 0.1), (7, 0.9)])
def test_every_test_row_lies_in_the_training_core(kind, rank, share):
    project = project_of(ratings(rank), graph=kind)
    found, everything = project.split(rank, share=share), edges(project.dump(), kind)
    train, test = edges(found.train, kind), edges(found.test, kind)
    core = nx.k_core(nx.Graph(map(tuple, train)), rank)
    assert train | test == everything and not train & test
    assert set().union(*test) <= set(core)
    assert sum(found.tested.values()) == len(set().union(*test))
    if share < 0.5:
        assert len(test) == round(share * len(everything))
    else:
        assert "could be held out" in found.summary[0]
        assert not [edge for edge in core.edges if min(core.degree[end] for end in edge) > rank]


def test_a_seed_gives_the_same_test_in_every_format_and_another_seed_another():
    project = project_of(ratings())
    first, recbole, other = project.split(3), project.split(3, format="recbole"), project.split(3, seed=1)
    assert first.test.equals(recbole.test) and not first.test.equals(other.test)
    core = nx.k_core(nx.Graph(map(tuple, edges(recbole.train))), 3)
    assert set().union(*edges(recbole.test), *edges(recbole.parts["valid"])) <= set(core)


def answered(project, folder, **form):
    project.plan("connect", rank=9)
    project.export("csv", folder / "sheet.csv", **form)
    sheet = pl.read_csv(folder / "sheet.csv", infer_schema=False).with_columns(value=pl.lit("3"))
    sheet.write_csv(folder / "answers.csv")
    project.collect(folder / "answers.csv")


def test_answers_to_tasks_are_never_tested_on_and_move_nobody_between_degree_groups(tmp_path):
    rows = ratings().unique(["user", "item"], maintain_order=True)
    project = project_of(rows)
    answered(project, tmp_path)
    found = project.split(3, share=0.5)
    assert found.train["task_id"].count() > 0 == found.test["task_id"].count()
    for spec, column in (("degree:12,20", "user"), ("popularity:12,20", "item")):
        degrees = rows[column].value_counts()["count"]
        sizes = [group.total for group in project.audit(3, group=spec).groups.values()]
        assert sizes == [(degrees < 12).sum(), degrees.is_between(12, 19).sum(), (degrees >= 20).sum()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rank 40", "no observation to spare"),
        ("--rank 3 --share 20", "above 0, below 1"),
        ("--rank 3 --format surprise", "csv, recbole, lenskit"),
        ("", "--rank"),
    ],
)
def test_bad_requests_write_nothing(cli, options, message):
    ratings().write_csv("r.csv")
    assert message in cli("split", "r.csv", "--out", "parts", *options.split(), code=2).err
    assert not Path("parts").exists()


def test_answers_on_another_scale_are_not_trained_on_with_the_rest(tmp_path):
    project = project_of(ratings())
    before = project.dump().height
    answered(project, tmp_path, scale="0..100")
    found = project.split(3)
    assert (
        sum(found.rows.values())
        == before
        == project.dump(tmp_path / "a", format="lenskit")
        < project.dump().height
    )
    assert "on other scales" in found.notes[0]


def test_the_files_hold_the_parts(cli):
    ratings().write_csv("r.csv")
    rows = cli("split", "r.csv", "--rank", 3, "--out", "parts", "--json").json["rows"]
    assert rows == {name: pl.read_csv(f"parts/{name}.csv").height for name in ("train", "test")}
    cli("dump", "r.csv", "--rank", 3, "--format", "recbole", "--out", "core")
    header = Path("core/core.inter").read_text().partition("\n")[0]
    assert header == "user_id:token\titem_id:token\trating:float\ttimestamp:float"


@pytest.mark.parametrize("answers", [(1, 0), (1, -1), ("Yes", "No"), ("relevant", "Irrelevant"), (None, 0)])
def test_recbole_gets_no_no_as_a_positive(tmp_path, answers, caplog):
    rows = ratings().unique(["user", "item"], maintain_order=True)
    yes, no = (rows.filter(half).select("user", "item") for half in (rows["rating"] > 1, rows["rating"] == 1))
    project = project_of(yes if answers[0] is None else yes.with_columns(value=pl.lit(answers[0])))
    project.import_(no.with_columns(value=pl.lit(answers[1])))
    project.dump(tmp_path / "all", format="recbole")
    project.split(3, out=tmp_path / "parts", format="recbole")
    for folder in ("all", "parts"):
        written = pl.concat(
            pl.read_csv(file, separator="\t", infer_schema=False)
            for file in (tmp_path / folder).glob("*.inter")
        )
        assert sorted(row[:2] for row in written.rows()) == sorted(yes.rows())
        assert not any(column.has_nulls() for column in written)
    assert f"Left out {no.height} rows" in caplog.text


def test_ratings_reach_recbole_from_the_value_that_is_relevant(tmp_path):
    project = project_of(ratings())
    assert (
        min(part["value"].min() for part in project.split(2, format="recbole", relevant=4).parts.values())
        == 4
    )
    with pytest.raises(InputError, match="from -2 to 2 as a positive"):
        project_of(ratings().with_columns(pl.col("rating") - 3)).split(2, format="recbole")
    moods = ratings().with_columns(pl.col("rating").replace_strict({1: "Disagree"}, default="Strongly agree"))
    with pytest.raises(InputError, match="'Disagree' as a positive"):
        project_of(moods).split(2, format="recbole")
    with pytest.raises(InputError, match="its own copy"):
        project.dump(tmp_path / "ml-100k", format="recbole")


def test_a_planned_tests_answers_are_left_out_and_said(cli, no_child_process):
    project = Project("p.duckdb")
    project.import_(ratings())
    before = project.dump().height
    project.plan("test", budget=40)
    project.export("csv", "sheet.csv")
    pl.read_csv("sheet.csv", infer_schema=False).with_columns(value=pl.lit("3")).write_csv("answers.csv")
    project.collect("answers.csv")
    printed = cli("dump", "p.duckdb")
    assert len(printed.out.splitlines()) == 1 + before and "Left out 40 answers" in printed.err
    for more in (["--repeats", "--out", "a.csv"], ["--format", "lenskit", "--out", "a"]):
        assert "Left out 40 answers" in cli("dump", "p.duckdb", *more).out
    assert not pl.read_csv("a.csv")["task_id"].count()
    assert (project.dump().height, project.dump(part="all").height) == (before, before + 40)
    assert [sum(project.split(3, part=part).rows.values()) for part in ("train", "all")] == [
        before,
        before + 40,
    ]
    assert "Left out 40 answers" in project.split(3).summary[1]


def test_an_id_that_recbole_would_lose_is_refused(tmp_path):
    project = project_of(pl.DataFrame({"user": ["NA", "b"], "item": ["x", "x"]}))
    with pytest.raises(InputError, match="'NA' as missing"):
        project.dump(tmp_path / "out", format="recbole")


LOADERS = {
    "recbole": """
from recbole.config import Config
from recbole.data import create_dataset, data_preparation
def rows(data):
    users, items = (data.id2token(name, data.inter_feat[name]) for name in ("user_id", "item_id"))
    return list(zip(users.tolist(), items.tolist(), data.inter_feat["rating"].tolist()))
def load(name):
    config = Config("BPR", name, [f"{name}/{name}.yaml"])
    return data_preparation(config, create_dataset(config))
train, _, test = load("parts")
found = [rows(train._dataset), rows(test._dataset), sum((rows(part._dataset) for part in load("core")), [])]
""",
    "lenskit": """
import pandas as pd
from lenskit.data import from_interactions_df
def rows(path):
    table = from_interactions_df(pd.read_parquet(path)).interaction_table(format="pandas", original_ids=True)
    return table[["user_id", "item_id", "rating"]].values.tolist()
found = [rows(path) for path in ("parts/train.parquet", "parts/test.parquet", "core/observations.parquet")]
""",
}


@pytest.mark.parametrize("toolkit", LOADERS)
def test_the_toolkit_loads_what_is_written_for_it(toolkit, tmp_path):
    variable = f"CURATOR_{toolkit.upper()}_PYTHON"
    if variable not in os.environ:
        pytest.skip(f"{variable} does not name a Python that has {toolkit}")
    project = project_of(ratings().with_columns(pl.col("item").replace({"01": 'é "x"', "02": "a\tb"})))
    parts = project.split(3, out=tmp_path / "parts", format=toolkit)
    project.dump(tmp_path / "core", rank=5, format=toolkit)
    script = f"{LOADERS[toolkit]}\nimport json; json.dump(found, open('found.json', 'w'))"
    subprocess.run([os.environ[variable], "-c", script], cwd=tmp_path, check=True)
    found = [sorted(map(tuple, rows)) for rows in json.loads((tmp_path / "found.json").read_text())]
    written = (parts.train, parts.test, project.dump(rank=5))
    assert found == [sorted(rows["user", "item", "value"].rows()) for rows in written]
