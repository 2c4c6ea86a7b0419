import numpy as np
import polars as pl
import pytest

from curator import InputError, Project
from curator.audit import partitions, tables
from curator.audit.groups import crossed_parts, suggested_groups


def sizes(members):
    return {name: len(rows) for name, rows in members.items()}


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["b", " a ", None, "", "b"], {"a": 1, "b": 2, "(blank)": 2}),
        (["Crime|Drama", "Drama|Drama", "|"], {"Crime": 1, "Drama": 2, "(blank)": 1}),
        (["Crime, Drama", "Drama", "Crime"], {"Crime": 2, "Drama": 2}),
        (['["a", "b"]', "['a']", "[]"], {"a": 2, "b": 1, "(blank)": 1}),
        (["Paris, France", "Lyon, France"], {"Lyon, France": 1, "Paris, France": 1}),
        (["New York", "York", "New Haven"], {"New Haven": 1, "New York": 1, "York": 1}),
        (["10", "9", "1,5"], {"1,5": 1, "9": 1, "10": 1}),
        (["(blank)", None], {"(blank)": 1, "((blank))": 1}),
        ([f"0{number}" for number in range(30, 60)], {f"0{number}": 1 for number in range(30, 60)}),
        (
            [*map(str, range(50)), "?"],
            {
                "under 10": 10,
                "10 to 19": 10,
                "20 to 29": 10,
                "30 to 39": 10,
                "40 and over": 10,
                "(not a number)": 1,
            },
        ),
    ],
)
def test_an_attribute_is_read_by_its_nature(values, expected):
    assert list(sizes(partitions.by_nature(pl.Series("x", values))).items()) == list(expected.items())


@pytest.mark.parametrize(
    "values",
    [["0.5", "2.25", "1,250.5"], ["0,5", "2,25", "1.250,5"], ["0,5", "2,250", "1 250"], ["−1", "3.5", "1e3"]],
)
def test_bins_read_numbers_as_a_spreadsheet_writes_them(values):
    found = sizes(partitions.as_told(pl.Series("x", values), "1,1000"))
    assert found == {"under 1": 1, "1 to under 1000": 1, "1000 and over": 1}


def test_bins_do_not_guess_what_a_comma_means():
    with pytest.raises(InputError, match="'52,000' could mark decimals or thousands"):
        partitions.as_told(pl.Series("income", ["900", "52,000"]), "1000")


@pytest.fixture(scope="module")
def project():
    project = Project()
    project.import_(pl.DataFrame({"user": [*"aabbc"], "item": [*"xyxyz"]}))
    users = {"id": [*"abcd"], "age": ["17", "18", "40", None], "language": ["en/fr", "en", "fr", "fr"]}
    items = {
        "id": [*"xyz"],
        "language": ["en", "en", "de"],
        "is_old": [1, 1, 0],
        "is_long": ["yes", "no", "no"],
    }
    project.attributes(pl.DataFrame(users), "users")
    project.attributes(pl.DataFrame(items), "items")
    return project


FLAGS = {"is_old": (2, 2), "is_long": (1, 1), "(none)": (0, 1)}


@pytest.mark.parametrize(
    ("spec", "side", "expected"),
    [
        (
            "Age:18,35",
            "users",
            {"under 18": (1, 1), "18 to 34": (1, 1), "35 and over": (0, 1), "(blank)": (0, 1)},
        ),
        ("age:bins=2", "users", {"under 18": (1, 1), "18 and over": (1, 2), "(blank)": (0, 1)}),
        ("language:split=/", "users", {"en": (2, 2), "fr": (1, 3)}),
        ("items:language", "items", {"de": (0, 1), "en": (2, 2)}),
        ("is_old", "items", {"0": (0, 1), "1": (2, 2)}),
        (
            "age:18,35,language:split=/",
            "users",
            {"under 18 × en": (1, 1), "under 18 × fr": (1, 1), "18 to 34 × en": (1, 1)}
            | {"35 and over × fr": (0, 1), "(blank)": (0, 1)},
        ),
        ("Language, is_long", "items", {"de × no": (0, 1), "en × no": (1, 1), "en × yes": (1, 1)}),
        ("is_old:values,is_long", "items", {"0 × no": (0, 1), "1 × no": (1, 1), "1 × yes": (1, 1)}),
        ("items:language,popularity:2", "items", {"de × under 2": (0, 1), "en × 2 and over": (2, 2)}),
        *((spec, "items", FLAGS) for spec in ("is_old,is_long", "is_old..is_long", "is_*", "items:flags")),
    ],
)
def test_coverage_per_group(project, spec, side, expected):
    audit = project.audit(2, group=spec)
    assert audit.group_side == side
    assert {name: (share.in_core, share.total) for name, share in audit.groups.items()} == expected
    at_rank = audit.group_curves.filter(rank=2).select("group", "in_core", "total").rows()
    assert {name: tuple(counts) for name, *counts in at_rank} == expected


@pytest.mark.parametrize(
    "spec", ["height", "age:35,18", "age:bins=0", "language:1,2", "age,is_old", "age,height", "age,", ""]
)
def test_a_group_that_cannot_be_made_is_refused(project, spec):
    with pytest.raises(InputError):
        project.audit(2, group=spec)


def test_suggestions(project):
    assert suggested_groups(project._snapshot()) == [
        "users:age",
        "users:language",
        "items:flags",
        "items:language",
        "users:degree",
        "items:popularity",
    ]


@pytest.mark.parametrize("least", [None, 2])
def test_each_group_of_people_is_told_the_items_that_it_was_not_heard_on(project, least):
    audit = project.audit(1, group="language:split=/", min_per_group=least)
    assert audit.unheard == ({"en": 1, "fr": 3} if least else {"en": 1, "fr": 0})


@pytest.mark.parametrize("group", [None, "is_old"])
def test_a_minimum_per_group_needs_groups_of_people(project, group):
    with pytest.raises(InputError, match="groups of people"):
        project.audit(1, group=group, min_per_group=1)


def test_popquorn_has_items_that_a_race_was_never_heard_on(cli, public_data):
    ratings = public_data / "popquorn-offensiveness/ratings.csv.gz"
    found = cli("audit", ratings, "--rank", 5, "--group", "race", "--json").json["unheard"]
    assert [found[race] for race in ("Black or African American", "Asian", "White")] == [433, 770, 0]
    assert " 433\n" in cli("audit", ratings, "--group", "race").out.replace(" \n", "\n")
    answers = pl.read_csv(ratings).group_by("race", "gender", "instance_id").len()
    heard = answers.group_by("race", "gender").agg((pl.col("len") >= 2).sum()).rows()
    crossed = cli(
        "audit", ratings, "--rank", 5, "--group", "race,gender", "--min-per-group", 2, "--json"
    ).json
    assert crossed["unheard"] == {f"{race} × {gender}": 1500 - items for race, gender, items in heard}


@pytest.mark.parametrize("memory", [None, 100_000])
def test_unheard_items_agree_with_a_plain_count_over_several_passes(memory, monkeypatch):
    rng, project = np.random.default_rng(0), Project(memory=memory)
    pairs = pl.DataFrame({"user": rng.integers(0, 60, 900), "item": rng.integers(0, 80, 900)}).unique()
    project.import_(pairs)
    project.attributes(
        pl.DataFrame({"id": range(60), "team": [f"t{user % 7}" for user in range(60)]}), "users"
    )
    monkeypatch.setattr(tables, "COUNTS_AT_ONCE", (200, 200))
    enough = pairs.group_by(pl.col("user") % 7, "item").len().filter(pl.col("len") >= 2)
    expected = {f"t{team}": 80 - heard for team, heard in enough.group_by("user").len().rows()}
    assert project.audit(1, group="team", min_per_group=2).unheard == expected


@pytest.mark.parametrize(
    ("spec", "parts"),
    [
        ("tags:split=,,race", ["tags:split=,", "race"]),
        ("race,age:-1.5,18", ["race", "age:-1.5,18"]),
        ("users:city, state,race", ["users:city, state", "race"]),
    ],
)
def test_only_a_comma_between_attributes_crosses_them(spec, parts):
    assert crossed_parts(spec, ["City, state", "race", "age", "tags"]) == parts
