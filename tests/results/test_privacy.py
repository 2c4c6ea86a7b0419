import re
import shutil
from datetime import date
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from curator import InputError, Project
from curator.output.blocks import Column, NextStep, Section, Sentence, Table
from curator.output.privacy import OTHERS, Disclosures, publishable, published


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


def conversation(votes, regions, moderated=None):
    """`votes` has, for each item, a letter for each person: a agrees, d disagrees, p passes, . is none."""
    signs = {"a": 1, "p": 0, "d": -1}
    rows = [
        (user, item, signs[vote]) for item in votes for user, vote in enumerate(votes[item]) if vote != "."
    ]
    project = Project()
    project.import_(pl.DataFrame(rows, ["user", "item", "value"], orient="row"))
    people = pl.DataFrame({"id": range(len(regions)), "region": regions, "group-id": regions})
    project.attributes(people, "users", id="id")
    states = [(moderated or {}).get(item, 1) for item in votes]
    items = pl.DataFrame({"id": list(votes), "title": [f"<{item}>" for item in votes], "moderated": states})
    project.attributes(items, "items", id="id")
    return project


@pytest.fixture
def talk():
    """North has 20 people and south 10. One more person is a hermit."""
    votes = {
        "both": "a" * 17 + "ddp" + "a" * 8 + "dd" + "a",
        "split": "a" * 18 + "dd" + "d" * 8 + "aa",
        "few": "aaadd" + "." * 15 + "ddd",
        "thin": "paa",
        "rude": "a" * 9,
        "unseen": "aaadddpp",
    }
    return conversation(votes, ["north"] * 20 + ["south"] * 10 + ["hermit"], {"rude": -1, "unseen": 0})


def cells(card, item):
    return re.findall(rf"^\| \\<{item}\\> \| (.*) \|$", card, re.M)[-1].split(" | ")


def card_of(project, folder, **options):
    return project.report(folder / "r.html", **options).markdown.read_text("utf-8")


@pytest.mark.parametrize("options", [{}, {"rank": 2, "group": "region"}])
def test_no_report_shows_a_few_peoples_figures(talk, tmp_path, options):
    report = talk.report(tmp_path / "r.html", **options)
    page, card = report.html.read_text(encoding="utf-8"), report.markdown.read_text(encoding="utf-8")
    assert not re.search("hermit|thin&|rude|unseen", page) and "south†" in page and "<both>" not in page
    assert [cell[:9] for cell in cells(card, "split")] == ["67% Agree", "90% Agree", "20% Agree"]
    assert cells(card, "few")[1:] == ["withheld", "too few"]
    assert cells(card, "both")[2].endswith("11 answers †")
    assert "hermit" in talk.audit(2, group="region").to_dict()["groups"]


def test_what_no_moderator_has_seen_is_published_only_when_asked_for(talk, tmp_path):
    assert "Left out, as no moderator has seen them: 1 item" in card_of(talk, tmp_path)
    card = card_of(talk, tmp_path, include_unmoderated=True)
    assert "<unseen" in card and "rude" not in card
    talk.results(out=tmp_path / "items.csv")
    states = dict(pl.read_csv(tmp_path / "items.csv").select("item", "moderation").rows())
    assert [states[item] for item in ("both", "rude", "unseen")] == ["accepted", "rejected", "unmoderated"]
    with pytest.raises(InputError, match="No moderator has accepted"):
        card_of(conversation({"x": "aadpp"}, ["a"] * 5, {"x": 0}), tmp_path)


def test_no_merged_figure_flips_a_majority(tmp_path):
    sizes = [(own, strays) for own in range(5, 13) for strays in (1, 2, 3)]
    votes = {
        f"{yes}/{own}-{strays}{stray}": ("a" * yes + "d" * (own - yes)).ljust(12, ".") + stray * strays
        for own, strays in sizes
        for yes in range(2, own - 1)
        for stray in "ad"
    }
    project = conversation(votes | {"passed": "ppp"}, ["north"] * 12 + ["south"] * 5)
    card, merged = card_of(project, tmp_path), 0
    for item in votes:
        yes, own = map(int, re.match(r"(\d+)/(\d+)", item).groups())
        if (north := cells(card, item)[1]) != "withheld":
            merged += 1
            assert np.sign(int(north.partition("%")[0]) - 50) == np.sign(2 * yes - own)
    assert merged > 20


@pytest.mark.parametrize("options", [{}, {"rank": 1, "group": "region"}])
def test_a_row_is_the_same_whether_or_not_one_of_a_unanimous_group_dissents(tmp_path, options):
    nearly, rest = ("aaaaa", "aadaa", "paaaa"), ("aaadddpp", "aaaaaaaa", "aaadd")
    votes = {own + others: own + others for own in nearly for others in rest}
    card = card_of(conversation(votes, ["few"] * 5 + ["many"] * 8), tmp_path, **options)
    for others in rest:
        ((_, *groups),) = {tuple(cells(card, own + others)) for own in nearly}
        assert "At least 4 of 5: Agree, 5 answers" in groups


def test_a_unanimous_mean_is_given_as_a_range(tmp_path):
    project = conversation({"x": "aaaaa"}, ["one"] * 5)
    project.import_(pl.DataFrame({"user": range(5), "item": "x", "value": 5}))
    assert cells(card_of(project, tmp_path, audience="council"), "x")[0].startswith("between 4.20 and 5.00")


def test_a_few_peoples_own_words_are_not_published(tmp_path):
    (project := Project()).import_(
        pl.DataFrame(
            {
                "user": range(40),
                "item": ["x"] * 30 + ["y"] * 10,
                "value": [f"words {min(n, 33)}" for n in range(40)],
            }
        )
    )
    card = card_of(project, tmp_path, audience="council")
    assert re.findall(r"words \d+", card) == ["words 33"] and "no common answer" in card


def test_an_unheard_group_is_named_and_support_is_parted_from_rejection(tmp_path):
    votes = {"liked": "aaaaadp" * 2 + "a", "loathed": "dddddap" * 2, "split": "aaaaadp" + "dddddap"}
    project = conversation(votes, ["east"] * 7 + ["west"] * 7 + ["hills"] * 6)
    report = project.report(tmp_path / "r.html", topic="<Parks>")
    assert "The groups agree on 2 items" in report.summary[1] and "“hills” on any" in report.summary[3]
    card, page = report.markdown.read_text("utf-8"), report.html.read_text("utf-8")
    order = [card.index(text) for text in ("What all support", "<liked", "What all reject", "<loathed")]
    assert order == sorted(order)
    assert "Topic: &lt;Parks&gt;" in page and "Source: " in page and f"{date.today():%B %Y}" in page
    assert all(f'id="{part}"' in page for part in re.findall('href="#(part-.)"', page)) and "#part-7" in page


def test_any_results_blocks_are_published_but_for_ids_and_what_is_private():
    open_table, of_people = (Table("", [Column("A", "a", side=side)], [{"a": 1}]) for side in (None, "users"))
    inner = [open_table, of_people, Sentence("1 withdrew", private=True), NextStep("audit"), Sentence("All")]
    ((table, sentence),) = (section.blocks for section in published([Section("Part", inner)]))
    assert (table.columns, sentence.text) == (open_table.columns, "All")


def test_the_brexit_report_keeps_every_majority(public_data, tmp_path):
    (project := Project()).import_(public_data / "polis-brexit")
    card, found = card_of(project, tmp_path), project.results()
    title = found.items.filter(item="49")["title"][0]
    assert re.search(rf"{title[:40]}.* \| 56%.* \| withheld \| too few \|", card)
    assert "agree on 28 comments" in card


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
