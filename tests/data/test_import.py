import threading

import networkx as nx
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from curator import InputError, Project, Stopped

RATINGS = "voter-id,comment-id,vote,timestamp\na,x,2,30\na,x,5,10\nb,x,0,10\nb,y,,10\n"


def pairs(project, **options):
    return project.dump(**options).select("user", "item").rows()


def test_the_report_says_what_was_understood(cli, tmp_path):
    (tmp_path / "votes.csv").write_text(RATINGS)
    shown = cli("import", "votes.csv", "--into", "p.duckdb").out
    for fact in ("user = 'voter-id'", "0 to 5", "1 with no value", "1 repeat of", "2 voters and 2 comments"):
        assert fact in shown
    assert Project.open("p.duckdb").dump().select("user", "value", "line").rows() == [
        ("a", 2, 2),
        ("b", 0, 4),
    ]


def test_the_same_content_twice_adds_nothing(cli, tmp_path):
    (tmp_path / "votes.csv").write_text(RATINGS)
    (tmp_path / "copy.tsv").write_text(RATINGS.replace(",", "\t"), encoding="utf-16")
    cli("import", "votes.csv", "votes.csv", "--into", "p.duckdb")
    revision = Project.open("p.duckdb").revision
    again = cli("import", "copy.tsv", "--into", "p.duckdb", "--json").json
    assert (again["sources"][0]["duplicate_of"], again["new_observations"], again["repeats"]) == (
        "votes.csv",
        0,
        0,
    )
    assert Project.open("p.duckdb").revision == revision
    assert len(pairs(Project.open("p.duckdb"), repeats=True)) == 3


def test_a_bad_file_or_a_dry_run_writes_nothing(cli, tmp_path):
    (tmp_path / "good.csv").write_text("user,item\nq,r\n")
    (tmp_path / "bad.csv").write_text("user,item\ns,\n")
    assert "bad.csv, line 2" in cli("import", "good.csv", "bad.csv", "--into", "p.duckdb", code=2).err
    assert cli("import", "good.csv", "--into", "p.duckdb", "--dry-run", "--json").json["observations"] == 1
    assert not (tmp_path / "p.duckdb").exists()
    Project("p.duckdb").import_(pl.DataFrame({"user": ["a"], "item": ["x"]}))
    cli("import", "good.csv", "bad.csv", "--into", "p.duckdb", code=2)
    assert cli("import", "good.csv", "--into", "p.duckdb", "--dry-run", "--json").json["observations"] == 2
    assert pairs(Project.open("p.duckdb")) == [("a", "x")]


def test_stopping_while_it_stores_leaves_the_project_as_it_was(tmp_path):
    project, stop = Project(tmp_path / "p.duckdb"), threading.Event()

    def progress(report):
        if report.stage.startswith("Storing"):
            stop.set()

    with pytest.raises(Stopped):
        project.import_(pl.DataFrame({"user": ["a"], "item": ["x"]}), progress=progress, stop=stop)
    assert (project.revision, pairs(project)) == (0, [])


def test_a_third_column_that_is_no_value_gets_a_warning(tmp_path):
    (path := tmp_path / "rows.tsv").write_text(
        "".join(f"/m/{row}\tlikes\t/m/{row + 1}\n" for row in range(200))
    )
    assert "--predicate 2" in Project().import_(path).warnings[0]
    path.write_text("a\tx\t1700000000\n")
    assert "--time 3" in Project().import_(path).warnings[0]
    assert Project().import_(path, time=3).sources[0].columns == {"user": "1", "item": "2", "time": "3"}


def test_kinds_of_graph():
    edges = pl.DataFrame({"source": ["a", "b", "c", "c"], "target": ["b", "a", "c", "a"]})
    counts = {kind: Project().import_(edges, graph=kind) for kind in ("bipartite", "directed", "undirected")}
    assert [report.observations for report in counts.values()] == [4, 4, 2]
    assert (counts["undirected"].sources[0].skipped["loops"], counts["undirected"].repeats) == (1, 1)
    project = Project()
    assert project.import_(nx.karate_club_graph()).graph == "undirected"
    assert project.audit().max_core == max(nx.core_number(nx.karate_club_graph()).values())
    with pytest.raises(InputError, match="graph is undirected"):
        project.import_(edges, graph="directed")


def test_nouns_are_inferred_once_and_can_be_set():
    project = Project()
    assert project.import_(pl.DataFrame({"userId": [1], "movieId": [1]})).nouns["items"] == "movies"
    assert project.import_(pl.DataFrame({"user": [1], "book": [2]})).nouns["items"] == "movies"
    assert (
        project.import_(pl.DataFrame({"user": [1], "book": [2]}), nouns="fans,films").nouns["users"] == "fans"
    )


def test_a_preview_shows_rows_even_when_the_roles_are_unknown():
    preview = Project.preview(pl.DataFrame({name: [1, 2] for name in "abcde"}), rows=1)
    assert (preview.rows.rows(), preview.columns) == ([("1",) * 5], {})
    assert "--user" in preview.problem


def test_source_takes_files_with_options_or_one_project(cli, tmp_path):
    (tmp_path / "labels.txt").write_text("x\ta\t1\ny\ta\t2\n")
    assert cli("audit", "labels.txt", "--user", 2, "--item", 1, "--json").json["users"]["total"] == 1
    cli("import", "labels.txt", "--into", "p.duckdb")
    assert "--user" in cli("audit", "p.duckdb", "--user", 2, code=2).err
    assert "together" in cli("audit", "p.duckdb", "labels.txt", code=2).err
    query = "SELECT id AS user, side AS item FROM entities"
    assert cli("audit", "p.duckdb", "--query", query, "--json").json["observations"] == 3


ROW = st.tuples(
    st.sampled_from("abcd"), st.sampled_from("abxy"), st.integers(0, 9), st.none() | st.integers(1, 3)
)


@settings(max_examples=20)
@given(
    sources=st.lists(st.lists(ROW, min_size=1, max_size=8), min_size=1, max_size=3, unique_by=tuple),
    kind=st.sampled_from(["bipartite", "directed", "undirected"]),
)
def test_the_latest_value_stands_by_time_and_then_by_order(sources, kind):
    project, latest = Project(), {}
    for rows in sources:
        frame = pl.DataFrame(rows, orient="row", schema={"user": str, "item": str, "value": int, "time": int})
        report = project.import_(frame, graph=kind)
        earlier = {pair: time for pair, (time, _) in latest.items()}
        for user, item, value, time in rows if not report.sources[0].duplicate_of else ():
            pair = frozenset((user, item)) if kind == "undirected" else (user, item)
            time = time or earlier.get(pair, 0)
            if len(pair) == 2 and time >= latest.get(pair, (0,))[0]:
                latest[pair] = (time, value)
        assert report.observations == len(latest)
    key, expected = (
        frozenset if kind == "undirected" else tuple,
        {pair: value for pair, (_, value) in latest.items()},
    )
    assert {key((row["user"], row["item"])): row["value"] for row in project.dump().to_dicts()} == expected
    snapshot = project._snapshot()
    ends = zip(
        snapshot.ids("users").gather(snapshot.graph.users),
        snapshot.ids("items").gather(snapshot.graph.items),
        strict=True,
    )
    assert dict(zip(map(key, ends), snapshot.values(), strict=True)) == expected


def test_a_project_in_memory_numbers_its_entities_as_its_tables_later_do():
    random = np.random.default_rng(0)
    project = Project()
    project.import_(
        pl.DataFrame({"user": random.integers(50, size=300), "item": random.integers(40, size=300)})
    )
    held = project._snapshot()
    project._cached = None
    assert np.array_equal(held.graph.keys(), project._snapshot().graph.keys())
    assert held.revision == project._snapshot().revision


def test_a_file_of_corrections_with_no_times_stands_until_a_later_time():
    def rating(value, **more):
        return pl.DataFrame({"user": ["a"], "item": ["x"], "rating": [value], **more})

    project, seen = Project(), []
    for rows in (rating(1, time=[200]), rating(2), rating(3, time=[100]), rating(4, time=[300])):
        project.import_(rows)
        seen.append((project.dump()["value"][0], project._snapshot().values()[0]))
    assert seen == [(1, 1), (2, 2), (2, 2), (4, 4)]


@pytest.mark.parametrize("name", [None, "p.duckdb"])
def test_columns_with_one_cell_for_each_user_or_item_become_attributes(name, tmp_path):
    content = (
        "user,item,rating,team,text,seconds,email,remark\n"
        "a,x,1,red,A heron,5,a@b.se,Nice\na,y,2,,A wren,7,a@b.se,\na,z,2,red,A kite,2,a@b.se,\n"
        "b,x,3,blue,A heron,9,c@d.se,\n"
    )
    (tmp_path / "r.csv").write_text(content)
    project = Project(name and tmp_path / name)
    source = project.import_(tmp_path / "r.csv").sources[0]
    (tmp_path / "r.csv").unlink()
    snapshot = project._snapshot()
    assert source.unused_columns == ["seconds", "email", "remark"]
    assert snapshot.attribute("users", "team").to_list() == ["red", "blue"]
    assert snapshot.labels("items").to_list() == ["A heron", "A wren", "A kite"]
    project.import_(undo=True)
    assert project._snapshot().attribute_names("users") == []
