from datetime import datetime

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from curator import InputError
from curator.data.readers.ids import Numbering


@pytest.fixture
def column(read, saved):
    def column(name, *cells, **options):
        lines = [f"user\titem\t{name}", *(f"u{place}\tx\t{cell}" for place, cell in enumerate(cells))]
        return read(saved("\n".join(lines)), **options)

    return column


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["0", "0.1", "1e3", "+4", "16777217"], [0, 0.1, 1000, 4, 16777217]),
        (["1,234", "3,5"], [1.234, 3.5]),
        (["1,234", "3.5"], [1234, 3.5]),
        (["1.234,5", "−2"], [1234.5, -2]),
        (["1 234 567", "1'200", "３"], [1234567, 1200, 3]),
        (["TRUE", "false"], [1, 0]),
    ],
)
def test_numbers_keep_their_exact_values(column, cells, numbers):
    assert column("rating", *cells).values.tolist() == numbers


def test_a_point_groups_thousands_where_the_comma_marks_decimals(column):
    assert column("rating", "1.234", "3,5", "2.000,25").values.tolist() == [1234, 3.5, 2000.25]


def test_a_comma_that_could_be_either_mark_is_not_guessed(column):
    with pytest.raises(InputError, match=r"line 3: the comma in '1,234'.*--decimal"):
        column("rating", "7", "1,234")
    assert column("rating", "7", "1,234", decimal=",").values.tolist() == [7, 1.234]
    assert column("rating", "7", "1,234", decimal=".").values.tolist() == [7, 1234]


def test_a_row_with_no_value_is_skipped_but_its_user_is_known(column):
    found = column("rating", "0", "", "NA", "99.0", "skip", "2", missing=["99", "skip"])
    assert (found.values.tolist(), found.lines.tolist()) == ([0, 2], [2, 7])
    assert (found.summary.skipped["no_value"], len(found.user_ids)) == (4, 6)
    with pytest.raises(InputError, match="Every value"):
        column("rating", "", "")


def test_words_are_classes_if_they_outnumber_numbers_or_are_allowed(column):
    assert column("label", "cat", "None", "nan", " dog").classes.to_list() == ["cat", "None", "dog"]
    mixed = column("label", "1", "2", "unsure", classes=True)
    assert (mixed.classes.to_list(), mixed.values[:2].tolist()) == ([None, None, "unsure"], [1, 2])


@pytest.mark.parametrize(
    "cells",
    [
        ("1706745600", "1709251200"),
        ("1706745600000", "1709251200000"),
        ("1706745600000000000", "1709251200000000000"),
        ("1706745600.0", "1.7092512e9"),
        ("2024-02-01", "2024-03-01 00:00"),
        ("2024-02-01T01:00:00+01:00", "2024-03-01T00:00:00.000Z"),
        ("20240201", "20240301"),
        ("45323", "45352"),
        ("01.02.2024", "1.3.24"),
        ("01/02/2024", "01/03/2024 00:00:00", "25/03/2024"),
        ("2/1/2024", "3/1/24 12:00 AM", "3/25/2024"),
        ("1 Feb 2024", "Fri Mar 01 00:00:00 WIB 2024"),
    ],
    ids=lambda cells: cells[0],
)
def test_dates_in_any_spelling(column, cells):
    assert column("date", *cells).times[:2].tolist() == [datetime(2024, 2, 1), datetime(2024, 3, 1)]


def test_a_date_that_could_be_either_way_round_is_not_guessed(column):
    with pytest.raises(InputError, match=r"line 2: '01/02/2024' could have the day or the month first"):
        column("date", "01/02/2024", "03/04/2024")
    assert column("date", "01/02/2024", time_format="%m/%d/%Y").times.tolist() == [datetime(2024, 1, 2)]
    with pytest.raises(InputError, match="line 3: 'soon' is not a time"):
        column("date", "2024-01-01", "soon")
    assert np.isnat(column("date", "5", "").times).tolist() == [False, True]


@given(
    st.lists(st.lists(st.text("ab7éÿ ", max_size=4).filter(str.strip), max_size=900), min_size=1, max_size=4)
)
def test_ids_are_numbered_as_a_dictionary_numbers_them(batches):
    numbering, oracle = Numbering(), {}
    batches.append([str(number) for number in range(2_000)])
    batches += [["x" * length + end for length in range(1, 34) for end in ("", "y", "ÿ")]] * 2
    for batch in batches:
        numbers = numbering.add(pl.Series(batch, dtype=pl.String))
        assert numbers.tolist() == [oracle.setdefault(id.strip(), len(oracle)) for id in batch]
    assert numbering.ids.to_list() == list(oracle)


@pytest.mark.parametrize("bits", [0, 2, 64])
def test_ids_whose_hashes_are_alike_stay_apart(bits):
    """With 64, the hashes differ only in the low bits that the sort gives to the rows."""

    class Weak(Numbering):
        def _hashed(self, texts):
            if self._seed:
                return super()._hashed(texts)
            return texts.cast(pl.UInt64).to_numpy() & np.uint64(2**bits - 1)

    numbering, oracle = Weak(), {}
    for batch in ([1], [1, 2, 1, 2, 3], np.random.default_rng(0).integers(0, 50, 300)):
        numbers = numbering.add(pl.Series(batch).cast(pl.String))
        assert numbers.tolist() == [oracle.setdefault(id, len(oracle)) for id in batch]
