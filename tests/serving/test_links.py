import tomllib

import pytest

from curator import InputError
from curator.campaign.answer_page import english_words
from curator.campaign.serving.settings import load_settings, settings_path
from tests.campaign.helpers import ACTIVE_PAIRS, ACTIVE_ROWS, add_plan, describe, project_of, read_csv
from tests.serving.helpers import eventually, settle


def listed(project, **options):
    return project.links(**options).people["user"].to_list()


def test_links_are_written_for_a_mail_merge_and_stay_the_same(cli, project, tmp_path):
    arguments = ("links", "p.duckdb", "--base-url", "https://example.org/ask/", "--out", "links.csv")
    assert "/ask/organiser/" in cli(*arguments, "--attributes", "TOWN").out
    rows = read_csv(tmp_path / "links.csv")
    assert [(row["user"], row["town"]) for row in rows] == [
        ("bob", "Secretville"),
        ("007", "Hull"),
        ("NA", "Hull"),
    ]
    assert len({row["url"].removeprefix("https://example.org/ask/t/") for row in rows}) == 3
    assert (tmp_path / "links.csv").stat().st_mode & 0o077 == 0
    assert cli(*arguments, "--everyone", "--json").json["links"] == 4
    assert [row["url"] for row in read_csv(tmp_path / "links.csv")[1:]] == [row["url"] for row in rows]


def test_the_address_is_remembered_until_another_is_given(project):
    assert project.links().organiser_url.startswith("http://127.0.0.1:8000/")
    for base in ("https://example.org/ask", "http://127.0.0.1:8000"):
        first = project.links(base)
        with pytest.raises(InputError):
            project.links("https://example.org/other", revoke="nobody")
        assert project.links().people.equals(first.people) and first.organiser_url.startswith(base)


def test_those_who_may_not_be_asked_get_no_link(project):
    project.exclude("users", ["bob"])
    project.mark("unavailable", ["007"])
    assert (listed(project), listed(project, everyone=True)) == (["NA"], ["ann", "NA"])


def test_tasks_on_unmoderated_items_are_not_served(project):
    describe(project, "items", id=["b", "d", "0042"], moderated=["1", "0", "-1"])
    assert listed(project) == ["NA"]


def test_ids_and_attributes_cannot_run_in_a_spreadsheet(tmp_path):
    project = project_of(ACTIVE_ROWS)
    describe(project, "users", id=["=1+1"], url=["=2+2"])
    add_plan(project, ACTIVE_PAIRS)
    project.links(out=tmp_path / "links.csv", attributes="url")
    row = read_csv(tmp_path / "links.csv")[0]
    assert (row["user"], row["url"][:4], row["url_attribute"]) == ("'=1+1", "http", "'=2+2")


def test_nobody_is_reminded_of_a_task_that_the_data_no_longer_needs(project):
    add_plan(project, [("NA", "b"), ("ann", "d")], rank=1)
    assert (listed(project), listed(project, remind=True)) == (["ann", "NA"], [])


def test_reminders_and_revoked_links_while_serving(server, project):
    server.answer("NA", "T1-3", value=1)
    server.answer("bob", "T1-1", value=1)
    eventually(lambda: listed(project, remind=True), ["bob", "007"])
    assert listed(project) == ["bob", "007", "NA"]
    assert listed(project, everyone=True, remind=True) == ["ann", "bob", "007"]
    old, organiser = dict(server.urls), server.links.organiser_url
    server.relink(revoke=["007"], reissue=[old["bob"], organiser])
    assert "007" not in server.urls
    assert server.get("bob", "/answers").json()["tasks"][0]["value"] == "1"
    assert {server.http.get(url).status_code for url in (old["bob"], old["007"], organiser)} == {404}
    server.relink(reissue="007")
    assert server.get("007", "/next").status_code == 200


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--base-url", "example.org"], "not the address"),
        (["--base-url", "https://example.org/?a=1"], "not the address"),
        (["--revoke", "nobody"], "Nobody has the id"),
        (["--attributes", "email"], "They have: town"),
        (["--out", "p.duckdb"], "is the project"),
    ],
)
def test_bad_options_are_named(options, cause, cli, project):
    assert cause in cli("links", "p.duckdb", *options, code=2).err


def test_with_no_plan_it_points_to_everyone(cli, tmp_path):
    project_of(ACTIVE_ROWS, tmp_path / "p.duckdb")
    assert "--everyone" in cli("links", "p.duckdb", "--out", "links.csv", code=2).err


def test_the_example_settings_work_as_they_are_and_with_every_line_in_use(cli, project):
    text = cli("serve", "p.duckdb", "--example-settings").out
    assert tomllib.loads(text) == {}
    lines = [line[2:] for line in text.splitlines() if " = " in line or line.startswith("# [")]
    settle(project, "\n".join(lines))
    arabic = load_settings(project.path).translations["ar"]
    assert (arabic.name, arabic.direction, arabic.words) == ("العربية", "rtl", english_words())


@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\n")]
)
def test_settings_are_read_as_editors_save_them(encoding, newline, project):
    text = 'introduction = """\nMerci de répondre à ces questions.\nÇa ne dure qu’une minute."""\n'
    settings_path(project.path).write_text(text, encoding=encoding, newline=newline)
    assert load_settings(project.path).introduction == tomllib.loads(text)["introduction"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("consent = “Yes”", "straight double quotes"),
        ('concent = "x"', "concent: there is no such setting"),
        ('[joining]\nconsent = "x"', "joining.consent: there is no such setting"),
        ('[languages.fr.words]\nskipp = "x"', "the nearest is 'skip'"),
        ('[languages.fr.words]\nquestion_of = "Question {nombre}"', "must keep the names in braces"),
        ("[languages.qqq]", "give its name and direction"),
    ],
)
def test_a_mistake_in_the_settings_is_named(text, cause, tmp_path):
    settings_path(tmp_path / "p.duckdb").write_text(text, encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        load_settings(tmp_path / "p.duckdb")


@pytest.mark.slow
def test_a_running_server_keeps_its_settings_when_new_ones_are_bad(server, project, caplog):
    settle(project, 'consent = "Agree?"\n[items]\nimage = "missing"')
    eventually(lambda: "The earlier settings stay" in caplog.text)
    assert server.get("bob", "/next").status_code == 200
