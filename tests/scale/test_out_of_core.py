"""With --memory, every result is the one that memory gives."""

import importlib
from dataclasses import asdict

import duckdb
import polars as pl
import pytest

from curator import InputError, Project
from curator.store import graph_cache
from curator.store.engines import engine
from curator.store.engines.streamed import StreamedGraph
from tests.scale.sources import CASES, ratings


def outcome(path, data, reading, **options):
    try:
        project = Project(path, **options)
        report = asdict(project.import_(data, **reading))
    except InputError as error:
        return str(error)
    audit = project.audit(3)
    return report, audit.to_dict(), audit.entities.rows(), project.dump(repeats=True).rows()


@pytest.mark.parametrize("case", CASES)
def test_a_source_reads_as_it_does_in_memory(case, cramped):
    assert outcome(None, *CASES[case], **cramped) == outcome(None, *CASES[case])


def test_a_project_is_the_same_file_of_tables(tmp_path, cramped, monkeypatch):
    monkeypatch.setattr(graph_cache, "FEWEST_ROWS", 0)
    monkeypatch.setattr(graph_cache, "_PART", 50)
    found = []
    for name, options in (("memory", {}), ("disk", cramped)):
        project = Project(tmp_path / f"{name}.duckdb", **options)
        reports = [project.import_(ratings(), ratings(1)), project.import_(ratings(2, 20))]
        project.attributes(pl.DataFrame({"id": ["0", "01", "new"], "team": list("aba")}), "users")
        project.exclude("items", ["0", "7"])
        audits = [project.audit(group="team"), project.audit(min_per_user=4, min_per_item=9, group="team")]
        with duckdb.connect(project.path, read_only=True) as connection:
            queries = "FROM observations", "FROM entities", "SELECT digest FROM sources"
            tables = [connection.sql(query).fetchall() for query in queries]
        found.append([*(result.to_dict() for result in (*reports, *audits)), tables])
    assert found[0] == found[1]
    crossed = Project.open(tmp_path / "disk.duckdb"), Project.open(tmp_path / "memory.duckdb", **cramped)
    assert [project.audit(group="team").to_dict() for project in crossed] == [found[0][2]] * 2
    assert crossed[0].import_(ratings()).sources[0].duplicate_of


def test_data_that_will_not_fit_stays_on_disk_unasked(tmp_path, monkeypatch, caplog):
    expected = Project(tmp_path / "a.duckdb")
    expected.import_(ratings())
    expected = expected.audit(3).to_dict()
    monkeypatch.setattr(engine, "available_bytes", lambda: 1 << 30)
    for module in ("curator.store.engines.spool", "curator.store.graph_cache"):
        monkeypatch.setattr(importlib.import_module(module), "_BYTES_PER_ROW", 1 << 30)
    from_file, stored = Project(), Project.open(tmp_path / "a.duckdb")
    from_file.import_(ratings())
    for project in (from_file, stored):
        audit = project.audit(3)
        assert isinstance(audit._snapshot.graph, StreamedGraph)
        assert audit.to_dict() == expected
    assert caplog.text.count("will not fit in memory") == 2


def test_a_bound_that_cannot_be_kept_is_refused(cli, monkeypatch):
    ratings().write_csv("ratings.csv")
    assert "from 300" in cli("audit", "ratings.csv", "--memory", 50, code=2).err
    assert "--engine spark" in cli("audit", "ratings.csv", "--master", "local", code=2).err
    monkeypatch.setattr(engine, "used_bytes", lambda: 350 << 20)
    assert cli("audit", "ratings.csv", "--rank", 2, "--memory", 400, "--json").json["max_core"]
    refused = cli("audit", "ratings.csv", "--rank", 2, "--memory", 400, "--completability", code=2)
    assert "Allow --memory 550" in refused.err
    cli("import", "ratings.csv", "--into", "a.duckdb", "--memory", 350, code=2)
    assert Project("a.duckdb").audit(1).observations == 0


@pytest.mark.parametrize("bounded", [False, True])
def test_a_further_column_of_a_file_gives_groups(bounded, cramped):
    rows = ratings().with_columns(
        team=pl.col("user").str.strip_chars().str.len_chars(),
        shelf=pl.col("item").str.head(1),
        day=pl.row_index(),
    )
    project = Project(**cramped if bounded else {})
    project.import_(rows)
    for column, side in (("team", "user"), ("shelf", "item")):
        entities = project.audit(3).entities.filter(side=f"{side}s")
        described = rows.select(
            id=pl.col(side).str.strip_chars(), name=pl.col(column).cast(pl.String)
        ).unique()
        expected = entities.join(described, on="id").group_by("name").agg(pl.len(), pl.sum("in_core"))
        groups = project.audit(3, group=column.upper()).groups
        assert {(name, share.total, share.in_core) for name, share in groups.items()} == set(expected.rows())
    with pytest.raises(InputError, match="day"):
        project.audit(3, group="day")


@pytest.mark.parametrize(("bytes_per_row", "is_cached"), [(1, True), (2**40, False)])
def test_the_graph_is_cached_only_if_that_fits(bytes_per_row, is_cached, tmp_path, cramped, monkeypatch):
    monkeypatch.setattr(graph_cache, "FEWEST_ROWS", 0)
    monkeypatch.setattr(graph_cache, "_BYTES_PER_CACHED_ROW", bytes_per_row)
    project, plain = Project(tmp_path / "p.duckdb", **cramped), Project()
    for each in (project, plain):
        each.import_(ratings())
    with duckdb.connect(project.path, read_only=True) as connection:
        assert bool(connection.sql("FROM graph_cache").fetchall()) == is_cached
    assert project.audit(3).to_dict() == plain.audit(3).to_dict()
