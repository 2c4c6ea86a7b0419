import html
import json
import xml.etree.ElementTree as ET
from dataclasses import replace

import openpyxl
import pytest
import yaml

from curator import InputError
from curator.campaign.formats import page as pages
from tests.campaign import helpers
from tests.campaign.helpers import add_plan, films, read_csv, states

TASK_FORMATS = ("csv", "xlsx", "jsonl", "html", "label-studio", "potato")


def text_of(file):
    if file.suffix != ".xlsx":
        return file.read_text(encoding="utf-8")
    return " ".join(
        str(cell) for sheet in openpyxl.load_workbook(file) for row in sheet.values for cell in row
    )


def test_a_csv_has_the_tasks_and_an_empty_value_and_marks_them_sent(cli, tmp_path):
    project = films(tmp_path / "p.duckdb")
    result = cli("export", "p.duckdb", "--format", "csv", "--out", "tasks.csv", "--json").json
    rows = read_csv(tmp_path / "tasks.csv")
    assert sorted((row["user"], row["item"], row["value"]) for row in rows) == sorted(
        (*pair, "") for pair in helpers.FILM_PAIRS
    )
    assert all(row["title"] == helpers.TITLES[row["item"]] for row in rows)
    assert (result["round"], result["tasks"], result["people"]) == (1, 5, 3)
    assert set(states(project).values()) == {"sent"}


@pytest.mark.parametrize("format", TASK_FORMATS)
def test_a_persons_file_holds_only_their_tasks_and_no_attributes(format, tmp_path):
    films().export(format, tmp_path / "out", per_person=True)
    for person in ("bob", "007", "NA"):
        (file,) = (tmp_path / "out").glob(f"{person}.*")
        text = text_of(file)
        for number, (user, _) in enumerate(helpers.FILM_PAIRS, 1):
            assert (f"T1-{number}" in text) == (user == person)
        assert "Secretville" not in text and "Hull" not in text


@pytest.mark.parametrize("format", [*TASK_FORMATS, "quotas"])
def test_pseudonyms_hide_ids_everywhere_but_in_the_key(format, tmp_path):
    project = films()
    options = {"pseudonyms": True, "per_person": format != "quotas"}
    files = project.export(format, tmp_path / "out", key=tmp_path / "key.csv", **options).files
    assert not any("bob" in file.name + text_of(file) for file in files)
    name = next(row["name"] for row in read_csv(tmp_path / "key.csv") if row["user"] == "bob")
    assert any(name in text_of(file) for file in files)
    assert any(name in text_of(file) for file in project.export(format, tmp_path / "again", **options).files)
    assert not any(
        name in text_of(file) for file in films().export(format, tmp_path / "other", **options).files
    )


@pytest.fixture
def active():
    project = helpers.project_of(helpers.ACTIVE_ROWS)
    add_plan(project, helpers.ACTIVE_PAIRS)
    return project


@pytest.mark.parametrize("format", ["csv", "quotas"])
def test_no_cell_of_a_csv_starts_a_formula(format, active, tmp_path):
    active.export(format, tmp_path / "out.csv", key=tmp_path / "key.csv", question="=2+2")
    for file in ("out.csv", "key.csv"):
        cells = [cell for row in read_csv(tmp_path / file) for cell in row.values()]
        assert "'=1+1" in cells and "'@home" in cells
        assert not any(cell.startswith(("=", "@", "+", "-")) for cell in cells)


def test_active_text_is_verbatim_text_in_a_workbook_and_in_json(active, tmp_path):
    active.export("xlsx", tmp_path / "t.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "t.xlsx")["Tasks"].iter_rows(min_row=2, max_col=3))
    assert {cell.data_type for row in rows for cell in row} == {"s"}
    assert {(user.value, item.value) for _, user, item in rows} == set(helpers.ACTIVE_PAIRS)
    active.export("jsonl", tmp_path / "t.jsonl")
    active.export("label-studio", tmp_path / "t.json")
    lines = list(map(json.loads, (tmp_path / "t.jsonl").read_text().splitlines()))
    for records in (lines, [task["data"] for task in json.loads((tmp_path / "t.json").read_text())]):
        assert {(record["user"], record["item"]) for record in records} == set(helpers.ACTIVE_PAIRS)


@pytest.mark.parametrize("format", TASK_FORMATS)
def test_an_id_never_becomes_a_path(format, active, tmp_path):
    (tmp_path / "inner").mkdir()
    files = active.export(format, tmp_path / "inner/out", per_person=True).files
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == set(files)
    assert {file.parent for file in files} == {tmp_path / "inner/out"}
    assert len(files) == 3 + (format in ("label-studio", "potato"))


def test_markup_stays_text_in_a_page_and_in_potato(active, tmp_path):
    pages = "".join(map(text_of, active.export("html", tmp_path / "pages").files))
    assert "<b>" not in pages and html.escape("<b>hi</b>") in pages
    active.export("potato", tmp_path / "potato")
    items = list(map(json.loads, (tmp_path / "potato/items.jsonl").read_text().splitlines()))
    assert {item["text"] for item in items if item["item"] == "<b>hi</b>"} == {"Item &lt;b&gt;hi&lt;/b&gt;"}


def test_ids_that_differ_only_in_case_get_files_of_their_own(tmp_path):
    project = helpers.project_of(
        [("Ann", "a", 1), ("ann", "a", 2), ("con", "a", 2), ("j.o@x.org", "a", 1), ("x", "b", 3)]
    )
    add_plan(project, [("Ann", "b"), ("ann", "b"), ("con", "b"), ("j.o@x.org", "b")])
    names = {file.name.lower() for file in project.export("html", tmp_path / "out").files}
    assert len(names) == 4 and "j.o@x.org.html" in names and "con.html" not in names


def test_the_configs_are_well_formed_and_carry_the_scale(tmp_path):
    project, labels = films(), ['a "b" & <c>', "no", "null: ~"]
    project.export("label-studio", tmp_path / "ls", scale="agree", labels=labels)
    choices = [choice.get("value") for choice in ET.parse(tmp_path / "ls/config.xml").iter("Choice")]
    project.export("potato", tmp_path / "items.jsonl")
    config = yaml.safe_load((tmp_path / "items-config.yaml").read_text())
    assert choices == config["annotation_schemes"][0]["labels"] == [*labels, "can't answer"]
    assert (config["data_files"], config["assignment_strategy"]) == (["items.jsonl"], "batch")


def test_a_workbooks_answer_cells_accept_only_the_scale(tmp_path):
    films().export("xlsx", tmp_path / "t.xlsx", scale="half-stars")
    book = openpyxl.load_workbook(tmp_path / "t.xlsx")
    (rule,) = book["Tasks"].data_validations.dataValidation
    assert (rule.type, str(rule.sqref), rule.formula1) == ("list", "G2:G6", "Choices!$A$1:$A$11")
    assert [row[0] for row in book["Choices"].values] == [*(half / 2 for half in range(1, 11)), "skip"]


def test_a_person_first_gets_the_items_that_fewest_answers_complete(tmp_path):
    block = [(user, item, 1) for user in "abc" for item in "xyz"]
    project = helpers.project_of([*block, ("a", "far", 1), ("a", "near", 1), ("b", "near", 1), ("d", "x", 1)])
    pairs = [("d", "y"), ("d", "far"), ("d", "near"), ("c", "far")]
    add_plan(project, pairs, rank=3, promised={"users": ["d"], "items": ["far", "near"]})
    project.export("csv", tmp_path / "t.csv")
    assert [row["item"] for row in read_csv(tmp_path / "t.csv") if row["user"] == "d"] == ["near", "far", "y"]


def test_quotas_say_what_each_needs_and_send_nothing(tmp_path):
    project = films()
    project.export("quotas", tmp_path / "q.csv")
    quotas = {(row["side"], row["id"]): (row["needs"], row["asked"]) for row in read_csv(tmp_path / "q.csv")}
    assert quotas["items", "0042"] == quotas["items", "d"] == ("1", "2")
    assert quotas["users", "bob"] == ("0", "2")
    assert set(states(project).values()) == {"planned"}


def test_unmoderated_comments_are_held_back_unless_the_curator_says_so(tmp_path):
    project = films()
    helpers.describe(project, "items", id=["a", "b", "0042", "d"], moderated=["1", "1", "-1", "0"])
    result = project.export("csv", tmp_path / "t.csv")
    assert (result.held_back, [row["item"] for row in read_csv(tmp_path / "t.csv")]) == (4, ["b"])
    project.export("csv", tmp_path / "t.csv", include_unmoderated=True)
    assert {row["item"] for row in read_csv(tmp_path / "t.csv")} == {"b", "d"}


def test_a_person_who_has_become_unavailable_is_not_asked(tmp_path):
    project = films()
    project.mark("unavailable", ["bob"])
    assert project.export("csv", tmp_path / "t.csv").held_back == 2
    assert {row["user"] for row in read_csv(tmp_path / "t.csv")} == {"007", "NA"}


def test_a_reminder_holds_only_what_is_still_out(tmp_path):
    project = films()
    project.export("csv", tmp_path / "t.csv")
    project.collect(helpers.reply_file(tmp_path / "r.csv", ("T1-3", "4"), ("T1-1", "skip")))
    add_plan(project, [("ann", "d")])
    assert project.export("csv", tmp_path / "t.csv", round=1).round == 1
    assert {row["task_id"] for row in read_csv(tmp_path / "t.csv")} == {"T1-2", "T1-4", "T1-5"}
    assert project.export("csv", tmp_path / "t.csv").round == 2


def test_an_export_never_writes_over_answers_or_the_project(tmp_path):
    project = films(tmp_path / "p.duckdb")
    filled = helpers.reply_file(tmp_path / "t.csv", ("T1-1", "4"))
    with pytest.raises(InputError, match="not been collected"):
        project.export("csv", filled)
    with pytest.raises(InputError, match="project"):
        project.export("csv", tmp_path / "p.duckdb")
    project.export("csv", tmp_path / "out", per_person=True)
    project.export("html", tmp_path / "out")
    assert {file.suffix for file in (tmp_path / "out").iterdir()} == {".html"}
    filled.rename(tmp_path / "out/t.csv")
    with pytest.raises(InputError, match=r"t\.csv"):
        project.export("html", tmp_path / "out")


def test_a_failure_half_way_leaves_no_file_and_sends_nothing(tmp_path, monkeypatch):
    project, written = films(), []

    def fill_the_disk(path, form, tasks):
        written.append(path.write_text("page"))
        if len(written) == 2:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(pages, "FORMAT", replace(pages.FORMAT, write=fill_the_disk, for_project=None))
    with pytest.raises(InputError, match="No space"):
        project.export("html", tmp_path / "out")
    assert not list(tmp_path.iterdir())
    assert set(states(project).values()) == {"planned"}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--format", "pdf"], "Give one of: csv"),
        (["--scale", "5..1"], "rising"),
        (["--labels", "a,b"], "2 names"),
        (["--round", "3"], "no round 3"),
        (["--per-person", "--key", "out/key.csv"], "names everyone"),
    ],
)
def test_a_bad_option_is_named(options, cause, cli, tmp_path):
    films(tmp_path / "p.duckdb")
    assert cause in cli("export", "p.duckdb", "--out", "out", *options, code=2).err
    assert not (tmp_path / "out").exists()


def test_items_with_no_title_are_warned_of(tmp_path):
    project = helpers.project_of(helpers.FILM_ROWS)
    helpers.add_plan(project, helpers.FILM_PAIRS)
    helpers.describe(project, "items", id=["b"], title=["Brazil"])
    assert "has no title (2 of 3)" in project.export("csv", tmp_path / "t.csv").summary[0]
    assert not helpers.films().export("csv", tmp_path / "t.csv").notes
