import re
import shutil
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from curator import Project
from curator.output.privacy import OTHERS, Disclosures, publishable


def exposes_a_few(parts, people):
    """Whether some combination of the total and the parts is zero on all but one to four people."""
    shown = np.array([np.ones(people), *(np.isin(np.arange(people), part) for part in parts)])
    rank = np.linalg.matrix_rank(shown)
    return any(
        np.linalg.matrix_rank(np.delete(shown, few, 1)) < rank for few in combinations(range(people), 4)
    )


@pytest.mark.parametrize("seed", range(12))
def test_no_combination_of_published_parts_is_about_a_few_people(seed):
    rng, people = np.random.default_rng(seed), 13
    tables = np.repeat([0, 1], people)
    club = rng.choice(3, 2 * people, p=[0.45, 0.45, 0.1])
    parts = [club == 0, club == 1, club == 2, *(rng.random((4, 2 * people)) < 0.5), club != 0]
    disclosures = Disclosures(tables, 2)
    shown = [disclosures.admit(np.flatnonzero(part), rng.choice([0, 1]))[0] for part in parts]
    assert any(map(len, shown)) and exposes_a_few(map(np.flatnonzero, np.array(parts)[:, :people]), people)
    for table in (0, 1):
        assert not exposes_a_few([rows[tables[rows] == table] - table * people for rows in shown], people)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({"a": 9, "b": 5}, {"a": 9, "b": 5}),
        ({"a": 9, "b": 5, "c": 1}, {"a": 9, "b†": 6}),
        ({"a": 9, "b": 3, "c": 2}, {"a": 9, OTHERS: 5}),
        ({"a": 9, "b": 1, "(blank)": 20}, {"a": 9, OTHERS: 21}),
        ({"a": 2, "b": 2}, {}),
    ],
)
def test_small_groups_are_pooled(sizes, expected):
    names = np.repeat(list(sizes), list(sizes.values()))
    shown = publishable({name: np.flatnonzero(names == name) for name in sizes}, len(names))
    assert {name: len(rows) for name, rows in shown.items()} == expected


@pytest.fixture
def talk():
    """North has 20 people, who agree, and south 10, who agree only on `both`. One more person is a hermit."""
    voters = {
        "both": range(31),
        "split": range(30),
        "few": [*range(5), 20, 21, 22],
        "thin": range(3),
        "rude": range(9),
    }
    rows = [
        (user, item, 1 if user < 20 or item == "both" else -1) for item in voters for user in voters[item]
    ]
    project = Project()
    project.import_(pl.DataFrame([*rows, (0, "thin", 0)], ["user", "item", "value"], orient="row"))
    regions = ["north"] * 20 + ["south"] * 10 + ["hermit"]
    project.attributes(
        pl.DataFrame({"id": range(31), "region": regions, "group-id": regions}), "users", id="id"
    )
    titles = [f"<{item}>" for item in voters]
    project.attributes(
        pl.DataFrame({"id": list(voters), "title": titles, "moderated": [1, 1, 1, 1, -1]}), "items", id="id"
    )
    return project


def cells(card, item):
    return re.findall(rf"^\| \\<{item}\\> \| (.*) \|$", card, re.M)[-1].split(" | ")


@pytest.mark.parametrize("options", [{}, {"rank": 2, "group": "region"}])
def test_no_report_shows_a_few_peoples_figures(talk, tmp_path, options):
    report = talk.report(tmp_path / "r.html", **options)
    page, card = report.html.read_text(encoding="utf-8"), report.markdown.read_text(encoding="utf-8")
    assert not re.search("hermit|thin&|rude", page) and "south†" in page and "<both>" not in page
    assert [cell[:10] for cell in cells(card, "split")] == ["67% Agree ", "100% Agree", "0% Agree ("]
    assert cells(card, "few")[1:] == ["withheld", "too few"]
    talk.import_(pl.DataFrame({"user": [5], "item": ["few"], "value": [1]}))
    everyone, north, _ = cells(talk.report(tmp_path / "r.html", **options).markdown.read_text("utf-8"), "few")
    assert north == f"{everyone} †"
    assert "hermit" in talk.audit(2, group="region").to_dict()["groups"]


def test_a_councils_report_has_no_jargon_and_tests_no_polis_group(talk, tmp_path):
    card = talk.report(tmp_path / "r.html").markdown.read_text(encoding="utf-8")
    assert not re.search(r"(?i)\b(rank|core|significan|observation|further apart than chance)", card)
    assert (
        card.index("Where the groups agree")
        < card.index("<both")
        < card.index("Where they differ")
        < card.index("<split")
    )
    assert "no test of anything" in card and "| north | 20 | 2 | 3 of 4 |" in card
    assert "than chance" in talk.report(tmp_path / "r.html", group="region").markdown.read_text(
        encoding="utf-8"
    )


def test_a_follow_up_on_the_platform_shows_unless_a_few_made_the_change(talk, tmp_path, no_child_process):
    talk.plan("connect", min_per_item=10, min_per_user=0)
    later = [(user, "thin", -1) for user in range(20, 27)] + [(25, "few", 1)]
    talk.import_(
        pl.concat(
            [
                talk.dump().select("user", "item", "value"),
                pl.DataFrame(later, ["user", "item", "value"], orient="row"),
            ],
            how="vertical_relaxed",
        )
    )
    card = talk.report(tmp_path / "r.html").markdown.read_text(encoding="utf-8")
    change = card[card.index("What the follow-up changed") :]
    assert "7 users gave 8 answers on 2 items" in change and "| south† | 2 | 3 |" in change
    assert cells(change, "thin")[0] == "too few" and "<few" not in change and "On 1 item the change" in change


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"rank": 2, "group": "region"}])
def test_nothing_is_cut_off_on_a_phone(talk, tmp_path, options, no_child_process):
    from playwright.sync_api import sync_playwright

    talk.attributes(pl.DataFrame({"id": ["both"], "title": ["long" * 40]}), "items", id="id")
    talk.plan("connect", min_per_item=10, min_per_user=0)
    talk.export("csv", tmp_path / "t.csv")
    report = talk.report(tmp_path / "r.html", **options)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 320, "height": 600})
        page.goto(report.html.as_uri())
        edges = page.eval_on_selector_all(
            "tbody td, tbody th, svg", "all => all.map(e => e.getBoundingClientRect().right)"
        )
        assert len(edges) > 20 and max(edges) <= 320 == page.evaluate("document.documentElement.scrollWidth")
