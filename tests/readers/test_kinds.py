"""Files from other tools, and what people add to them."""

import io
import random

import networkx as nx
import numpy as np
import polars as pl
import pytest
import scipy.io
import scipy.sparse
import xlsxwriter

from curator import InputError, Project
from curator.audit.partitions import by_nature
from curator.data.readers import read_ids, read_table, read_text
from curator.data.readers.attributes import read_attributes

THREE = [("ana", "x", 1), ("bo", "y", 2), ("cy", "y", 3)]
SAME_THREE = {
    "fence": "```csv\nuser,item,rating\nana,x,1\nbo,y,2\ncy,y,3\n```\n",
    "fence in a message": "Here it is:\n\n~~~\r\nana,x,1\r\nbo,y,2\r\ncy,y,3\r\n~~~\r\nBest wishes",
    "fence left open": "```\nana;x;1\nbo;y;2\ncy;y;3\n",
    "fence in a cell": 'user,item,rating,note\nana,x,1,"see\n```\ncode\n```\n"\nbo,y,2,\ncy,y,3,\n',
    "count line": "3\nana x 1\nbo y 2\ncy y 3\n",
    "aligned tabs": "user\t\titem\trating\nana\t\tx\t\t1\nbo\t\t\ty\t2\ncy\ty\t\t3\n",
    "aligned first row": "ana\t\tx\t1\nbo\ty\t2\ncy\ty\t\t3\n",
    "stray quotes": 'user\titem\trating\tnote\nana\tx\t1\t"so\nbo\ty\t2\t"a" b\ncy\ty\t3\tc\n',
    "stray quotes and commas": 'user,item,rating,note\nana,x,1,"so\nbo,y,2,fine\ncy,y,3,a 12" pipe\n',
    "stray quotes and a short row": 'user\titem\trating\tnote\nana\tx\t1\t"so\nbo\ty\t2\ncy\ty\t3\tc"\n',
    "two tabs everywhere": "ana\t\tx\t\t1\nbo\t\ty\t\t2\ncy\t\ty\t\t3\n",
    "quote never closed": 'user\titem\trating\tnote\nana\tx\t1\tok\nbo\ty\t2\t"so\ncy\ty\t3\tok\n',
    "prose on several lines": 'user,item,rating,note\nana,x,1,"so\nwell, yes, no, maybe"\nbo,y,2,\ncy,y,3,\n',
    "JSON cells": 'user,item,rating\nana,x,"[{""number"": 1.0}]"\nbo,y,"{""choices"": [""2""]}"\n'
    "cy,y,3\ncy,x,[]\n",
    "Python cells": "user;item;rating\nana;x;[{'rating': 1}]\nbo;y;[2]\ncy;y;{'task': 'T0', 'value': '3'}\n",
    "Markdown": "| user | item | rating |\n|:---|---|-:|\n| ana | x | 1 |\n| bo | y | 2 |\n| cy | y | 3 |\n",
    "aligned with a gap": "ana\tx\t1\nbo\ty\t\t2\ncy\ty\t\t3\ndee\ty\n",
    "Potato CSV": "instance_id,user_id,fit.1,fit.2,fit.3\nx,ana,1,,\ny,bo,,2,\ny,cy,,,true\n",
    "Potato lines": "".join(
        f'{{"instance_id": "{item}", "user_id": "{user}", "labels": {{"fit": {{"{n}": "{n}"}}}}}}\n'
        for user, item, n in THREE
    ),
}


@pytest.mark.parametrize("kind", SAME_THREE)
def test_each_kind_gives_the_same_three_ratings(rows, saved, kind):
    assert rows(saved(SAME_THREE[kind])) == THREE


def test_tabs_that_double_late_in_a_file_lose_no_value(rows, saved):
    assert rows(saved("a\tx\t1\n" * 300 + "b\ty\t\t2\n"))[-1] == ("b", "y", 2)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("user,item,rating\na,x,1\nTotal,,1\n", {}, "line 3: it is a total row"),
        ("user,item,rating\na,x,1\nGrand total:,1,1\n", {}, "line 3: it is a total row"),
        ("user,item,rating\na,x,1\n,Sum,1\n", {}, "line 3: it is a total row"),
        ("user,item,rating\na,x,1\n,,1\n", {}, "line 3: it has no user.*a total row"),
        ("user,x,y\na,1,2\nAverage,1,2\n", {"layout": "wide"}, "line 3: it is a total row"),
        ("user,item,rating\na,x,1\n```\n", {}, "line 3: it is a code fence"),
        ("12 1 12\n" + "".join(f"{n} 1 5\n" for n in range(12)), {}, "line 1: it seems to count the rows"),
        ("4 3\n0 1 5\n0 2 5\n1 2 5\n", {}, "line 1: it seems to count the rows"),
        ("id,q1,q2\nWho,Park,Pool\na,yes,no\nb,no,no\n", {"layout": "wide"}, "line 2: .* second header row"),
        ("user,item,label\na,x,cat\nb,x,#REF!\n", {}, "line 3: the value is the spreadsheet error #REF!"),
        ('user,item,label\na,x,"[{""start"": 1, ""end"": 4}]"\n', {}, "line 2: the value .* is JSON"),
        ("user,x,y,town\na,1,2,Lund\nb,3,4,Oslo\n", {"layout": "wide"}, "'town' holds words"),
        ("instance_id,user_id,a.yes,b.no\nx,ana,yes,no\n", {}, "holds the value: it could be a, b"),
        ("instance_id,user_id,value.yes\nT1-1,ana,yes\n", {}, "curator collect"),
        ("a b {'weight': 1}\nNew York b {}\n", {}, "line 2: it is not two ids"),
        ("<a> <p> <b> .\n<a> <p> b .\n", {}, "line 2: it is not RDF"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 1\n", {}, "as Matrix Market"),
        ("%%MatrixMarket matrix coordinate real general\n2 2 9999999999\n1 1 1\n", {}, "more entries"),
        ("%%MatrixMarket matrix coordinate real general\n9999999999 2 1\n1 1 1\n", {}, "the limit"),
    ],
    ids=range(19),
)
def test_what_cannot_be_read_is_named_as_the_cause(rows, saved, content, options, cause):
    with pytest.raises(InputError, match=cause):
        rows(saved(content), **options)


@pytest.mark.parametrize(
    ("encoding", "ids"),
    [
        ("cp1251", ["Олег Смирнов", "Ірина"]),
        ("gbk", ["小明", "王伟"]),
        ("shift_jis", ["田中", "さとう"]),
        *(("cp1252", [id]) for id in ("José", "Nuñez", "Zoë", "Åsa", "Müller", "Café “Nord”", "don’t", "£3")),
    ],
)
@pytest.mark.parametrize("plain_rows", [0, 500])
def test_an_encoding_is_found_and_the_warning_shows_a_line(read, saved, encoding, ids, plain_rows):
    content = "".join(f"{id};x;1\n" for id in ids) + "u1;i2;3\n" * plain_rows
    found = read(saved(content.encode(encoding)))
    assert found.user_ids.to_list()[: len(ids)] == ids
    assert f"{ids[0]};x;1" in found.layout.table.warnings[0]
    assert read_text(saved(content.encode(encoding))) == content


@pytest.mark.parametrize("form", ["general", "symmetric", "dense", "pattern"])
def test_what_scipy_writes_comes_back_with_its_empty_rows(read, rows, tmp_path, form):
    matrix = np.array([[0, 2.5, 0, 0], [2.5, 1, 4, 0], [0, 4, 0, 0], [0, 0, 0, 0]])
    written = matrix if form == "dense" else scipy.sparse.coo_array(matrix)
    symmetry, field = (
        "symmetric" if form == "symmetric" else "general",
        "pattern" if form == "pattern" else None,
    )
    scipy.io.mmwrite(path := tmp_path / "m.mtx", written, field=field, symmetry=symmetry)
    cells = [(str(u + 1), str(i + 1), v) for (u, i), v in np.ndenumerate(matrix) if v or form == "dense"]
    assert sorted(rows(path)) == [cell[:2] if field else cell for cell in cells]
    assert len(read(path).user_ids) == len(read(path).item_ids) == 4
    if form == "symmetric":
        assert len(rows(path, graph="undirected")) == 2


@pytest.mark.parametrize("delimiter", [" ", "\t", ","])
def test_what_networkx_writes_comes_back(tmp_path, delimiter):
    graph, chance = nx.gnm_random_graph(12, 30, seed=1, directed=True), random.Random(1)
    for _, _, data in graph.edges(data=True):
        data |= chance.choice([{}, {"weight": chance.random()}, {"colour": "dark, red", "weight": 0}])
    nx.write_edgelist(graph, path := tmp_path / "g.edgelist", delimiter=delimiter)
    nx.write_weighted_edgelist(graph, plain := tmp_path / "g.txt")
    expected = sorted((str(a), str(b), weight) for a, b, weight in graph.edges(data="weight"))
    for source in (path, plain, graph) if delimiter == " " else (path,):
        project = Project()
        project.import_(source, graph="directed")
        assert sorted(project.dump().select("user", "item", "value").rows()) == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("f.nt", '# made in May\n<x:a> <x:p> _:n .\n_:n <x:q> <x:a> . # so\n<x:c> <x:r> "a <x:b> ."@en .\n'),
        ("f.nq", '<x:a> <x:p> _:n <x:g> .\n_:n <x:q> <x:a> <x:g> .\n<x:c> <x:r> "1"^^<x:int> <x:g> .\n'),
        ("f.ttl", "@prefix x: <x:> .\nx:a x:p _:n .\n_:n x:q x:a .\nx:c x:r 1 .\n"),
    ],
)
def test_rdf_is_a_directed_graph_without_its_literals(saved, name, content):
    project = Project()
    report = project.import_(saved(content, name))
    assert (report.graph, report.users, report.sources[0].skipped["literals"]) == ("directed", 3, 1)
    assert project.dump().select("user", "predicate", "item").rows() == [
        ("x:a", "x:p", "_:n"),
        ("_:n", "x:q", "x:a"),
    ]


def test_a_relation_is_told_from_an_object_in_either_order(read, saved):
    facts = [("ana", "knows", "bo"), ("bo", "knows", "cy"), ("cy", "likes", "tea")]
    middle = saved("".join(f"{s}\t{p}\t{o}\n" for s, p, o in facts))
    assert read(middle, "directed").layout.roles == {"user": "1", "item": "3", "predicate": "2"}
    assert "--predicate 2" in read(middle).layout.table.warnings[0]
    last = saved("".join(f"{s}\t{o}\t{p}\n" for s, p, o in facts))
    assert read(last, "directed").layout.roles["item"] == "2"
    dated = saved("s,p,o\n" + "".join(f"{s},{p},{o}\n" for s, p, o in facts))
    assert read(dated, "directed").layout.roles == {"user": "s", "item": "o", "predicate": "p"}


def test_a_folder_of_parts_is_one_table(rows, saved, tmp_path):
    for name in ("user=ana", "user=007"):
        (tmp_path / name).mkdir()
    saved("rating,item\n1,x\n", "user=007/part-0.csv")
    saved("item,rating\ny,2\n", "user=ana/part-0.csv")
    saved("", "user=ana/part-1.csv")
    saved("3,z\n", "user=ana/part-2.csv")
    saved("done", "_SUCCESS")
    saved("About it", "README.txt")
    assert rows(tmp_path) == [("007", "x", 1), ("ana", "y", 2), ("ana", "z", 3)]
    saved("item,rating\nx,1\n,2\n", "user=ana/part-3.csv")
    with pytest.raises(InputError, match=r"part-3\.csv, line 3: it has no item"):
        rows(tmp_path)
    saved("item,title\nx,Heron\n", "user=ana/part-3.csv")
    with pytest.raises(InputError, match="is not one table"):
        rows(tmp_path)


QUALTRICS = "Status,Finished,ResponseId,Q1,Q2\nResponse Type,Finished,Response ID,The park,The pool\n"
TAGS = ",".join(
    f'"{{""ImportId"":""{tag}""}}"' for tag in ("status", "finished", "_recordId", "QID1", "QID2")
)


@pytest.mark.parametrize("tags", ["", TAGS + "\n"])
def test_a_qualtrics_export_gives_its_questions_their_titles(saved, tags):
    project = Project()
    report = project.import_(saved(f"{QUALTRICS}{tags}0,1,R_a,4,\n0,1,R_b,2,3\n"))
    assert (report.users, report.items, report.observations) == (2, 2, 3)
    assert project._snapshot().labels("items").to_list() == ["The park", "The pool"]


@pytest.mark.parametrize(
    "content",
    [
        "Timestamp,Email Address,Park,Time\n3/1/2026 9:00,a@b.se,4,5\n3/1/2026 9:05,c@d.se,2,4\n",
        "ID,Start time,Email,Name,Age,Park,Time\n1,3/1/26 9:00,anonymous,Ana,34,4,2\n"
        "2,3/1/26 9:05,anonymous,Bo,51,2,4\n",
        "Zeit,Wer,Park,Time\n01.03.2026 09:00,Ana,gut,gut\n01.03.2026 09:00,Bo,gut,schlecht\n",
        "user,Full name,Park,Time,Comments\na,Ana,Agree,Agree,Lovely\nb,Bo,Disagree,Agree,\n",
    ],
)
def test_a_forms_names_and_times_are_no_items(read, saved, content):
    found = read(saved(content), layout="wide")
    assert (found.item_ids.to_list(), len(found.user_ids), len(found.users)) == (["Park", "Time"], 2, 4)


def test_a_workbook_keeps_small_numbers_and_names_a_failed_formula(rows, tmp_path):
    def book(*last):
        with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as workbook:
            sheet = workbook.add_worksheet()
            for place, row in enumerate(
                [("user", "item", "rating"), ("007", 12, 1e-10), ("b", "1.50", 1 / 3)]
            ):
                sheet.write_row(place + 2, 1, row)
            for error in last:
                sheet.write_row(5, 1, ("c", "z"))
                sheet.write_formula(5, 3, "=1/A1", None, error)
        return path

    assert rows(book("#N/A")) == [("007", "12", 1e-10), ("b", "1.50", pytest.approx(1 / 3, rel=1e-15))]
    with pytest.raises(InputError, match="row 6: the value is the spreadsheet error #VALUE!"):
        rows(book("#VALUE!"))


@pytest.mark.parametrize("names", [["id", "year", "title"], ["year", "title"]])
@pytest.mark.parametrize("plain_rows", [1, 300])
def test_the_last_named_column_takes_the_rest_of_the_line(saved, names, plain_rows):
    content = (
        "0,1998,Salt, Sand,and Smoke\n" + "1,2003,Quiet\n" * plain_rows + '2,2011,Yes, "No"\n3,1,"A, B"\n'
    )
    found = read_attributes(saved(content), "items", names=names)
    assert found.labels.to_list() == ["Salt, Sand,and Smoke", "Quiet", 'Yes, "No"', "A, B"]


def test_attributes_and_lists_do_not_take_in_a_total_or_a_fence(saved):
    with pytest.raises(InputError, match="line 4: it is a total row"):
        read_attributes(saved("user,age\na,30\nb,40\nTotal,70\n"), "users")
    assert read_ids(saved("```\nu1\nu2\n```\n")) == ["u1", "u2"]


def test_text_in_memory_reads_like_a_file():
    assert read_table(io.StringIO("task_id;value\nT1-1;é\n"), expect=["task_id"])["value"].to_list() == ["é"]


def test_a_message_shows_one_line_of_a_value_with_nothing_hidden(rows, saved):
    with pytest.raises(InputError) as refusal:
        rows(saved(f"user,item,rating\na,x,1\nb,x,2\nc,x,\u202eevil{'x' * 3000}\n"))
    assert "'\\u202eevilxx" in refusal.value.message and len(refusal.value.message.partition(": ")[2]) < 120


@pytest.mark.parametrize("other", ["Héron", "héron.", "he\u0301ron", "ｈéron"])
def test_two_spellings_of_an_id_or_a_class_get_a_warning_and_of_a_group_are_one(saved, other):
    for content in (f"user,item\nhéron,x\n{other},y\n", f"user,item,label\na,x,héron\nb,y,{other}\n"):
        assert "two spellings" in Project().import_(saved(content)).warnings[0]
    groups = by_nature(pl.Series([other, "héron", "kite", "héron"]))
    assert {name: list(rows) for name, rows in groups.items()} == {"héron": [0, 1, 3], "kite": [2]}


@pytest.mark.parametrize(("known", "new"), [("007", "7"), ("12", "12.0"), ("Zoë", "Zoe\u0308")])
def test_a_known_id_as_another_program_saves_it_gets_a_warning(saved, known, new):
    project = Project()
    project.import_(saved(f"user,item\n{known},x\nb,x\n"))
    assert "1 new id like" in project.import_(saved(f"user,item\nb,y\n{new},y\n"), dry_run=True).warnings[0]
    assert "1 new id like" in project.attributes(saved(f"user,age\nb,1\n{new},2\n"), "users").warnings[0]
