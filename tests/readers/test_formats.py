import bz2
import gzip
import json
import lzma
import sqlite3
import tarfile
import zipfile
from contextlib import closing
from datetime import datetime

import duckdb
import networkx as nx
import openpyxl
import pandas as pd
import polars as pl
import pytest

from curator import InputError

ROWS = [("007", "9007199254740993", 3.5), ("bo", "12", 0)]
FRAME = pl.DataFrame({"user": ["007", "bo"], "item": [9007199254740993, 12], "rating": [3.5, 0]})
TEXT = FRAME.write_csv().encode()


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed_text(rows, saved, suffix, module):
    assert rows(saved(module.compress(TEXT), f"data.csv.{suffix}")) == ROWS
    with pytest.raises(InputError, match="Cannot read"):
        rows(saved(module.compress(TEXT)[:-12], f"cut.csv.{suffix}"))


def test_members_of_archives(rows, saved, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        archive.writestr("all/README.txt", "Read me")
        archive.writestr("all/ratings.csv", TEXT)
    assert rows(path) == ROWS
    FRAME.write_parquet(tmp_path / "more.parquet")
    with zipfile.ZipFile(path, "a") as archive:
        archive.write(tmp_path / "more.parquet", "all/more.parquet")
    assert rows(path / "all/ratings.csv") == rows(path / "ratings.csv") == rows(path / "more.parquet") == ROWS
    with pytest.raises(InputError, match=r"holds several files. Name one, as in .*all.zip/all/ratings.csv"):
        rows(path)
    with pytest.raises(InputError, match="has no member 'other"):
        rows(path / "other.csv")
    with tarfile.open(tmp_path / "all.tar.gz", "w:gz") as tar:
        tar.add(saved(TEXT), "data.csv")
    assert rows(tmp_path / "all.tar.gz") == ROWS


def test_json_lines_and_arrays(rows, saved):
    assert rows(saved(FRAME.write_ndjson() + "\n", "data.jsonl")) == ROWS
    assert rows(saved(json.dumps(FRAME.to_dicts(), indent=1).encode("utf-16"), "data.json")) == ROWS
    with pytest.raises(InputError, match="line 3: it is not JSON"):
        rows(saved(FRAME.write_ndjson() + "{oops\n", "data.jsonl"))


def test_a_parquet_folder_takes_text_columns_from_its_folders_names(rows, saved, tmp_path):
    for (user,), part in FRAME.partition_by("user", as_dict=True, include_key=False).items():
        (folder := tmp_path / "lake" / f"user={user}").mkdir(parents=True)
        part.write_parquet(folder / "part-0.parquet")
    saved("", "lake/_SUCCESS")
    assert rows(tmp_path / "lake") == ROWS
    saved("PAR1 cut short", "lake/user=bo/part-1.parquet")
    with pytest.raises(InputError, match="as Parquet"):
        rows(tmp_path / "lake")


@pytest.mark.parametrize("engine", [sqlite3, duckdb])
def test_a_query_reads_a_database_and_cannot_change_it(rows, tmp_path, engine):
    path = tmp_path / "shop.db"
    with closing(engine.connect(str(path))) as connection:
        connection.execute("CREATE TABLE stars (user TEXT, item BIGINT, rating DOUBLE)")
        connection.execute("INSERT INTO stars VALUES ('007', 9007199254740993, 3.5), ('bo', 12, 0)")
        connection.commit()
    before = path.read_bytes()
    assert rows(path / "stars") == ROWS
    assert rows(path, query="SELECT * FROM stars WHERE rating > 1") == ROWS[:1]
    for query, message in [
        (None, "It has: stars"),
        ("DELETE FROM stars", "failed"),
        ("SELECT nope", "failed"),
    ]:
        with pytest.raises(InputError, match=message):
            rows(path, query=query)
    assert path.read_bytes() == before


def test_a_workbook_with_a_cover_sheet_and_a_title(read, rows, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    sheet = book.create_sheet("Spring")
    for row in [
        [],
        ["Survey"],
        [],
        ["User", "Item", "Rating", "Date"],
        ["007", 12, 3.5, datetime(2024, 2, 1, 9)],
    ]:
        sheet.append(row)
    book.save(path := tmp_path / "book.xlsx")
    assert rows(path) == rows(path / "Spring") == [("007", "12", 3.5)]
    assert (read(path).times.tolist(), read(path).lines.tolist()) == ([datetime(2024, 2, 1, 9)], [5])
    with pytest.raises(InputError, match="no sheet 'Autumn'"):
        rows(path / "Autumn")


def test_frames(rows):
    assert rows(FRAME) == rows(FRAME.lazy()) == rows(FRAME.to_arrow()) == rows(FRAME.to_pandas()) == ROWS
    assert rows(FRAME.to_pandas().set_index(["user", "item"])) == ROWS
    untidy = pd.DataFrame(
        {"user": [7, "bo"], "item": [1.0, 2.0], "rating": pd.array([1, None])}, index=[5, 9]
    )
    assert rows(untidy) == [("7", "1", 1)]
    assert rows(pd.DataFrame([["a", "x", 1, 50]])) == [("a", "x", 1)]
    pivoted = FRAME.to_pandas().pivot(index="user", columns="item", values="rating")
    assert rows(pivoted, layout="wide") == ROWS
    with pytest.raises(InputError, match="Cannot read a dict"):
        rows({})


def test_graphs_keep_their_sides_values_and_lone_nodes(read, rows):
    graph = nx.Graph()
    graph.add_nodes_from(["x", "y"], bipartite=1)
    graph.add_nodes_from(["a"], bipartite=0)
    graph.add_edge("x", "a", weight=2)
    assert (rows(graph), read(graph).item_ids.to_list()) == ([("a", "x", 2)], ["x", "y"])
    facts = nx.MultiDiGraph([(1, 2, {"relation": "likes"}), (1, 2, {"relation": "knows"})])
    assert next(read(facts, graph="directed").column("predicate")).to_list() == ["likes", "knows"]
    with pytest.raises(InputError, match="both written '1'"):
        read(nx.Graph([(1, "1")]), graph="undirected")


@pytest.mark.parametrize(
    ("content", "options", "users", "items"),
    [
        ("user,x,y,z\na,1,,\nb,,0,\nc,,,\n", {}, "abc", "xyz"),
        (",x,y,z\na,1,NA,\nb,,0,\nc,,,\n", {}, "abc", "xyz"),
        ("x,y,z,who\n1,,,a\n,0,,b\n,,,c\n", {"user": "who"}, "abc", "xyz"),
        ("a,1,,9\nb,,0,9\nc,,,9\n", {"missing": 9}, "abc", "123"),
        ("1,1,99,99\n1,99,0,99\n0,99,99,99\n", {"missing": "99", "skip_columns": "1"}, "123", "123"),
        (
            "participant,group-id,n-votes,n-agree,0,1,5\n7,0,1,1,1,,\n8,,1,0,,0,\n9,,0,0,,,\n",
            {"layout": None},
            "789",
            "015",
        ),
    ],
)
def test_wide_tables(read, rows, saved, content, options, users, items):
    path, options = saved(content), {"layout": "wide"} | options
    assert rows(path, **options) == [(users[0], items[0], 1), (users[1], items[1], 0)]
    found = read(path, **options)
    assert (found.user_ids.to_list(), found.item_ids.to_list()) == (list(users), list(items))


@pytest.mark.parametrize(
    "content", ["# lists\na x y\nb\n\nc  y \n", "a,x,y\nb,,\nc,y,\n", "a\tx y\nb\t\nc\ty\n"]
)
def test_adjacency_lists(read, rows, saved, content):
    assert rows(saved(content), layout="adjacency") == [("a", "x"), ("a", "y"), ("c", "y")]
    assert read(saved(content), layout="adjacency").user_ids.to_list() == ["a", "b", "c"]


def test_a_heading_is_never_a_pattern(rows, saved):
    assert rows(saved("user,^x$,*\na,1,2\n"), layout="wide") == [("a", "^x$", 1), ("a", "*", 2)]


def test_another_layout_is_not_read_as_long_in_silence(rows, saved):
    with pytest.raises(InputError, match="--layout wide"):
        rows(saved("1,2,3,4,5,6,7,8,9,1\n" * 3))
    with pytest.raises(InputError, match="--layout adjacency"):
        rows(saved("1 2 3\n2 3\n3 4 5 6 7\n"))


def test_columns_by_name_or_position(read, saved):
    facts = saved("a\tlikes\tb\nb\tknows\tc\n")
    assert read(facts, predicate=2).layout.roles == {"user": "1", "item": "3", "predicate": "2"}
    assert read(saved("x,a,1\n"), user="2", item=1).layout.roles == {"user": "2", "item": "1", "value": "3"}
    named = saved("Who,What,Q1,Q2\na,x,1,2\n")
    assert read(named, user="who", item="What", value=4).values.tolist() == [2]
    with pytest.raises(InputError, match=r"no column 'Q3', which --value names. Its columns are: Who, What"):
        read(named, value="Q3")
    with pytest.raises(InputError, match="--user and --item both name"):
        read(named, user=1, item="Who")
