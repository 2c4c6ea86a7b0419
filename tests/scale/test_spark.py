"""Spark gives the results that memory gives."""

import os
import subprocess
import sys
from dataclasses import asdict

import polars as pl
import psutil
import pytest

from curator import InputError, Project, StoreError
from curator.store.engines import spark_session
from curator.store.engines.streamed import StreamedGraph
from tests.scale.sources import CASES, ratings

MASTER = "local[2]"


@pytest.fixture(scope="module")
def spark():
    with pytest.MonkeyPatch.context() as patch:  # The data is tiny, so compiling well does not pay.
        patch.setenv("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
        session = spark_session.started(MASTER)
    for name, value in (
        ("shuffle.partitions", 1),
        ("codegen.wholeStage", False),
        ("adaptive.enabled", False),
    ):
        session.conf.set(f"spark.sql.{name}", value)
    yield session
    session.stop()


def results(*data, reading, **options):
    project = Project(**options)
    report = asdict(project.import_(*data, **reading)) | {"number": None, "warnings": None}
    audit = project.audit(3)
    return project, (report, audit.to_dict(), sorted(audit.entities.rows()))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "suffix"),
    [("typed", ".parquet"), ("missing", ".csv"), ("undirected", ".tsv")],
)
def test_a_file_is_audited_where_it_lies(spark, tmp_path, case, suffix):
    (rows, reading), path = CASES[case], tmp_path / f"ratings [1]{suffix}"
    if suffix == ".parquet":
        rows.write_parquet(path)
    else:
        rows = rows.with_columns(pl.col("item").replace({"1": 'a "b", c', "2": "é\u00a0", "3": "NULL"}))
        rows.write_csv(
            path, separator="," if suffix == ".csv" else "\t", include_bom=True, line_terminator="\r\n"
        )
    project, found = results(path, reading=reading, engine="spark")
    assert project._database.engine.blocks
    assert found == results(path, reading=reading)[1]


@pytest.mark.slow
def test_a_dataframe_with_groups_and_exclusions_in_many_passes(spark, monkeypatch):
    monkeypatch.setattr(StreamedGraph, "room_for_links", lambda _: 250)
    rows, found = ratings().with_columns(team=pl.col("user").str.head(1)), []
    for data in (rows, spark.createDataFrame(rows.to_arrow())):
        project = Project()
        project.import_(data, graph="directed")
        project.exclude("users", ["0", "01"])
        found.append(project.audit(3, group="team").to_dict())
    assert found[0] == found[1] and project._database.engine.passes > 5
    with pytest.raises(StoreError, match="lie on Spark"):
        project.dump()


@pytest.mark.slow
def test_what_spark_would_misread_is_read_here_or_refused(spark, tmp_path, caplog):
    path = tmp_path / "ratings.csv"
    ratings().with_columns(pl.col("item").replace("30", "two,3\nlines,x")).write_csv(path)
    assert results(path, reading={}, engine="spark")[1] == results(path, reading={})[1]
    assert "read here" in caplog.text
    for case, cause in (("blank id", "has no item"), ("word among numbers", "'three' is not a number")):
        CASES[case][0].write_csv(path)
        with pytest.raises(InputError, match=cause):
            Project(engine="spark").import_(path)


@pytest.mark.slow
def test_a_local_spark_listens_on_loopback_alone(spark):
    sockets = [one for child in psutil.Process().children(recursive=True) for one in child.net_connections()]
    addresses = {one.laddr.ip.removeprefix("::ffff:") for one in sockets if one.status == psutil.CONN_LISTEN}
    assert addresses == {"127.0.0.1"}
    assert spark.sparkContext.uiWebUrl is None


@pytest.mark.slow
def test_without_java_it_says_what_to_install(tmp_path):
    ratings().write_csv(tmp_path / "a.csv")
    command = [sys.executable, "-m", "curator", "audit", tmp_path / "a.csv", "--engine", "spark"]
    bare = {name: value for name, value in os.environ.items() if name != "JAVA_HOME"} | {
        "PATH": str(tmp_path)
    }
    run = subprocess.run(command, env=bare, capture_output=True, text=True)
    assert run.returncode == 2 and "Install Java 17" in run.stderr


def test_without_pyspark_it_names_the_extra(cli, monkeypatch):
    monkeypatch.setattr(spark_session, "find_spec", lambda _: None)
    ratings().write_csv("a.csv")
    assert "[spark]" in cli("audit", "a.csv", "--engine", "spark", code=2).err
