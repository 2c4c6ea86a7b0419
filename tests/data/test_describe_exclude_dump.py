import polars as pl
import pytest

from curator import InputError, Project


@pytest.fixture
def project(cli, tmp_path):
    (tmp_path / "ratings.csv").write_text("user,item,rating\na,x,1\na,y,2\nb,x,3\nb,y,4.5\nc,x,5\n007,z,0\n")
    (tmp_path / "items.txt").write_text("x|Heron|1|wet\ny|Wren|1.0|dry\nz|Spam|-1|dry\nw|New||\n")
    cli("import", "ratings.csv", "--into", "p.duckdb")
    cli("attributes", "p.duckdb", "items.txt", "--side", "items", "--names", "id,title,moderated,place")
    return Project.open("p.duckdb")


def test_an_entity_that_only_attributes_name_joins_the_domain(project):
    audit, snapshot = project.audit(), project._snapshot()
    assert (audit.items.total, audit.connectivity) == (4, 0)
    assert snapshot.labels("items").to_list() == ["Heron", "Wren", "Spam", "New"]
    assert snapshot.attribute("items", "Place").to_list() == ["wet", "dry", "dry", None]


def test_attributes_again_change_only_what_differs(project):
    revision = project.revision
    project.attributes("items.txt", "items", names="title,moderated,-")
    assert project.revision == revision
    report = project.attributes(
        pl.DataFrame({"place": ["sea"], "item": ["y"], "tags": [["a", "b"]]}), "items"
    )
    assert (report.id_column, report.attributes, report.not_named) == ("item", ["place", "tags"], 3)
    assert project._snapshot().attribute("items", "place").to_list() == ["wet", "sea", "dry", None]
    assert project._snapshot().attribute("items", "tags").to_list() == [None, "a|b", None, None]


def test_an_unknown_heading_above_known_ids_is_a_header(project, tmp_path):
    (tmp_path / "people.csv").write_text("who,source\na,web\nb,web\n")
    report = project.attributes("people.csv", "users")
    assert (report.id_column, report.attributes, report.new_entities) == ("who", ["source"], 0)


def test_attributes_that_conflict_or_match_nobody_are_named(project, tmp_path):
    (tmp_path / "users.csv").write_text("id,age\na,30\na,30\nb,40\na,31\n")
    with pytest.raises(InputError, match="line 5: the id 'a' is on line 2 too"):
        project.attributes("users.csv", "users")
    assert "Check --side" in project.attributes("items.txt", "users", force=True).warnings[-1]


@pytest.mark.parametrize(
    ("where", "left"),
    [
        ("moderated!=1", ["x", "y"]),
        ("moderated=", ["x", "y", "z"]),
        ("moderated < 0", ["x", "y", "w"]),
        ("place=WET,dry", ["w"]),
        (["place=dry", "moderated>=1"], ["x", "z", "w"]),
    ],
)
def test_exclusion_by_attribute(project, where, left):
    project.exclude("items", where=where)
    assert project._snapshot().ids("items").to_list() == left


def test_a_comparison_reads_decimal_commas_and_needs_numbers(project):
    project.attributes(pl.DataFrame({"id": [*"abc"], "skill": ["0,25", "0,75", "1"]}), "users")
    assert project.exclude("users", where="skill<0.8", dry_run=True).entities == 2
    assert project.exclude("users", where="skill=0.750", dry_run=True).entities == 1
    with pytest.raises(InputError, match="'place' holds no numbers"):
        project.exclude("items", where="place<3")


def test_an_exclusion_says_what_stops_counting_and_can_be_undone(project, cli, tmp_path):
    (tmp_path / "spam.txt").write_text("a\n007\n7\n")
    assert project.exclude("users", file="spam.txt", dry_run=True).observations == 3
    done = cli("exclude", "p.duckdb", "--side", "users", "--file", "spam.txt")
    assert "Excluded 2 users: 3 observations stopped counting" in done.out
    assert "1 id matched nothing: 7" in done.out
    assert project.exclude("users", ["a", "b"], reason="late").observations == 2
    assert (project.audit().excluded["users"], project.dump()["value"].to_list()) == (3, [5])
    assert project._snapshot().values().tolist() == [5]
    assert [each["reason"] for each in cli("exclude", "p.duckdb", "--list", "--json").json["exclusions"]][
        1
    ] == "late"
    assert cli("exclude", "p.duckdb", "--undo-number", 1, "--json").json["entities"] == 1
    assert project.exclude("users", "a", undo=True).observations == 2
    cli("exclude", "p.duckdb", "--undo")
    assert project.audit().observations == 6
    assert "nothing to undo" in cli("exclude", "p.duckdb", "--undo", code=2).err


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.jsonl", "out.parquet"])
def test_a_dump_imports_again(project, cli, name):
    assert cli("dump", "p.duckdb", "--out", name, "--json").json["rows"] == 6
    copy = Project()
    copy.import_(name)
    assert copy.dump().select("user", "item", "value").equals(project.dump().select("user", "item", "value"))


def test_a_dump_of_the_core_gives_each_rows_origin(project, cli):
    assert project.dump(rank=2).select("user", "source", "line").rows()[-1] == ("b", "ratings.csv", 5)
    assert cli("dump", "p.duckdb", "--rank", 3).out == "user,item,value,source,line,task_id,round\n"
    for kept in ("p.duckdb", "ratings.csv"):
        assert "one of its inputs" in cli("dump", "p.duckdb", "--out", kept, code=2).err


def test_an_import_closes_tasks_and_the_dump_marks_them_with_their_round(project):
    tasks = project.plan("connect", rank=2).tasks
    project.export("csv", "tasks.csv")
    report = project.import_(tasks.head(2).select("user", "item", rating=3))
    assert report.tasks_answered == 2
    solicited = project.dump().filter(pl.col("round") == 1)
    assert sorted(solicited["task_id"]) == sorted(tasks["task_id"].head(2))
    assert project.dump(passive=True).height == 6
    assert project.exclude("users", tasks["user"][-1]).tasks_retired > 0


def test_an_id_that_was_guarded_for_a_spreadsheet_is_still_that_id():
    project = Project()
    project.import_(pl.DataFrame({"user": ["@ana", "'bo", "bo"], "item": ["x", "x", "x"]}))
    assert project.attributes(pl.DataFrame({"user": ["'@ana"], "age": [30]}), "users").new_entities == 0
    project.exclude("users", ["'@ana", "'bo"])
    assert project.dump()["user"].to_list() == ["bo"]
