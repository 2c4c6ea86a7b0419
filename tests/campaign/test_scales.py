import itertools

import pytest

from curator.store.scale import OffScale, spelled_scale
from tests.campaign import helpers


@pytest.mark.parametrize(
    ("values", "scale"),
    [
        ([1, 2, 3, 4, 5], "1 / 2 / 3 / 4 / 5"),
        ([0.5, 3, 5], "0.5 / 1 / 1.5 / 2 / 2.5 / 3 / 3.5 / 4 / 4.5 / 5"),
        ([-1, 0, 1], "Agree / Pass / Disagree"),
        ([0, 1], "Yes / No"),
        ([0, 2, 4], "0 / 1 / 2 / 3 / 4"),
        ([-9.95, 0.13, 9.37], "a number from -10 to 10"),
        ([1, 7, 300], "a whole number from 1 to 300"),
        (["dog", "Cat", "bird"], "bird / Cat / dog"),
    ],
)
def test_the_scale_follows_the_data(values, scale):
    rows = [(user, "x", value) for user, value in zip(range(60), itertools.cycle(values))]
    assert str(helpers.project_of(rows).form().scale) == scale


def test_settings_stay_until_they_are_set_again(tmp_path):
    project = helpers.films()
    project.export("csv", tmp_path / "t.csv", question="Any good?", scale="1..3", labels="Bad, Fair, Good")
    assert project.form().prompt == "Any good? Answer Bad / Fair / Good (or skip)."
    assert str(project.form(scale="auto").scale) == "1 / 2 / 3 / 4 / 5"


@pytest.mark.parametrize(
    ("scale", "typed", "value"),
    [
        ("stars", "4.0", 4),
        ("stars", "４", 4),
        ("stars", "4 Stars", 4),
        ("half-stars", "3,5", 3.5),
        ("agree", " PASS ", 0),
        ("agree", "−1", -1),
        ("agree", "'-1", -1),
        ("1=Bad,2=Good", "good", 2),
        ("cat,Cat", "Cat", "Cat"),
        ("text", "'=1+1", "=1+1"),
        ("skip,run", "skip", "skip"),
        ("-10..10:any", "-0,25", -0.25),
    ],
)
def test_what_people_type(scale, typed, value):
    assert spelled_scale(scale).read(typed) == value
    assert not spelled_scale(scale).is_decline(typed)


@pytest.mark.parametrize(
    ("scale", "typed"),
    [
        ("stars", "0"),
        ("stars", "3.5"),
        ("stars", "4/5"),
        ("1..5000", "1,234"),
        ("0..1:any", "inf"),
        ("cat,Cat", "CAT"),
    ],
)
def test_what_is_off_the_scale_or_ambiguous(scale, typed):
    with pytest.raises(OffScale):
        spelled_scale(scale).read(typed)
