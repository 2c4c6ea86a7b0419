"""Ways to turn an attribute's text into groups of rows. Blanks always form a group of their own."""

import math
from functools import partial, reduce
from itertools import pairwise

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, Ints
from curator.data.readers.ids import comparable
from curator.data.readers.numbers import attribute_numbers, decimal_mark, parse_numbers
from curator.errors import InputError
from curator.text import BLANK, quoted

NO_FLAG, NOT_A_NUMBER = "(none)", "(not a number)"
CROSS = " × "
MAX_GROUPS = 10_000
MAX_NUMBERS_AS_VALUES = 25
DEFAULT_BINS = 5
YES = ["1", "1.0", "1,0", "true", "t", "yes", "y", "x"]
NO = ["0", "0.0", "0,0", "false", "f", "no", "n"]
HOW_HINT = "After the colon write `values`, `split=SEPARATOR`, `bins=N`, or rising edges such as `18,25,35`."

Members = dict[str, Ints]


def by_nature(values: pl.Series) -> Members:
    """Bins for many numbers, parts for delimited lists, and otherwise one group for each value."""
    values = _tidy(values)
    known = values.drop_nulls().unique()
    if falls_into_bins(values):
        return _by_edges(values, _even_edges(values, DEFAULT_BINS))
    if _likely_numbers(known).count() == len(known):
        return _by_label(values)
    if known.str.contains(r"^\[.*\]$").all():
        return _by_parts(values.str.replace_all(r"""^\[\s*["']?|["']?\s*\]$""", ""), r"""["']?\s*,\s*["']?""")
    separator = next((mark for mark in "|;, " if _separates(known, mark)), None)
    return _by_label(values) if separator is None else _by_parts(values, pl.escape_regex(separator))


def falls_into_bins(values: pl.Series) -> bool:
    values = _tidy(values)
    return _likely_numbers(values.drop_nulls().unique()).count() > MAX_NUMBERS_AS_VALUES and _is_numeric(
        values
    )


def as_told(values: pl.Series, how: str) -> Members:
    values = _tidy(values)
    word, _, setting = how.partition("=")
    word = word.strip().lower()
    if word == "values":
        return _by_label(values)
    if word == "split" and setting:
        return _by_parts(values, pl.escape_regex(" " if setting == "space" else setting))
    if word == "bins" and setting.strip().isdecimal() and 1 <= float(setting) <= MAX_GROUPS:
        return _by_edges(values, _even_edges(values, int(setting)))
    edges = parse_numbers(pl.Series((setting if word == "bins" else how).split(",")))
    if edges.has_nulls() or (edges.diff() <= 0).any() or (word == "bins" and len(edges) < 2):
        raise InputError(f"Cannot group {quoted(values.name)} by {quoted(how)}.", HOW_HINT)
    return _by_edges(values, edges.to_numpy())


def is_flag(values: pl.Series) -> bool:
    known = _tidy(values).drop_nulls().unique().str.to_lowercase()
    return len(known) > 0 and bool(known.is_in(YES + NO).all())


def by_flags(columns: list[pl.Series]) -> Members:
    """A group for each column, of the rows where it is set."""
    members: Members = {}
    flagged, filled = np.zeros((2, len(columns[0])), bool)
    for column in columns:
        values = _tidy(column).str.to_lowercase()
        if len(odd := column.filter(~values.is_in(YES + NO))):
            raise InputError(
                f"{quoted(column.name)} is no flag column: it holds {quoted(odd[0])}.",
                "A run or a pattern names flags (1 or 0, yes or no). To cross attributes, write A,B.",
            )
        is_set = values.is_in(YES).fill_null(False).to_numpy()
        members[column.name] = np.flatnonzero(is_set)
        flagged |= is_set
        filled |= values.is_not_null().to_numpy()
    return _with_rest(members, {NO_FLAG: np.flatnonzero(filled & ~flagged), BLANK: np.flatnonzero(~filled)})


def crossed(factors: list[Members], name: str) -> Members:
    """A group for each combination that occurs. A row that is blank in any factor is blank."""
    blank = np.unique(np.concatenate([factor.get(BLANK, np.zeros(0, np.int64)) for factor in factors]))
    labels = [[label for label in factor if label != BLANK] for factor in factors]
    if not all(labels):
        return _with_rest({}, {BLANK: blank})
    places = [str(place) for place in range(len(factors))]
    tables = (
        pl.DataFrame({"row": [factor[label] for label in own]}).with_row_index(place).explode("row")
        for place, factor, own in zip(places, factors, labels, strict=True)
    )
    groups = reduce(partial(pl.DataFrame.join, on="row"), tables).group_by(places).agg(pl.col("row").sort())
    groups = groups.sort(places)
    _check_count(len(groups), name, "Cross fewer attributes, or coarser ones.")
    members = {
        CROSS.join(own[number] for own, number in zip(labels, numbers, strict=True)): rows.to_numpy()
        for numbers, rows in zip(groups[places].rows(), groups["row"], strict=True)
    }
    return _with_rest(members, {BLANK: blank})


def _check_count(groups: int, name: str, hint: str) -> None:
    if groups > MAX_GROUPS:
        raise InputError(
            f"{quoted(name)} would make {groups:,} groups, and the limit is {MAX_GROUPS:,}.", hint
        )


def _tidy(values: pl.Series) -> pl.Series:
    return values.str.strip_chars().replace("", None)


def _likely_numbers(values: pl.Series) -> pl.Series:
    """For telling numbers from words and putting them in order, which an unclear comma need not stop."""
    return parse_numbers(values, decimal_mark(values) or ".")


def _is_numeric(values: pl.Series) -> bool:
    """Nearly all are numbers, and none is a code with a leading zero."""
    is_code = values.str.contains(r"^0\d").any()
    return not is_code and _likely_numbers(values).count() >= 0.95 * values.count()


def _separates(known: pl.Series, mark: str) -> bool:
    """Commas and spaces also occur within names, so they count only where the parts behave like values."""
    lists = known.filter(known.str.contains(mark, literal=True))
    if not len(lists) or mark in "|;":
        return len(lists) > 0
    parts = _tidy(lists.str.split(mark).explode()).drop_nulls()
    standing_alone = parts.is_in(known.implode()).sum() / max(1, len(parts))
    if mark == " ":
        return standing_alone >= 0.8 and parts.n_unique() < len(lists)
    return standing_alone >= 0.5 or parts.n_unique() < len(lists)


def _by_label(values: pl.Series) -> Members:
    return _gather(values, pl.DataFrame({"label": values}).with_row_index("row"))


def _by_parts(values: pl.Series, separator: str) -> Members:
    parts = values.to_frame("label").select(pl.all().str.split(separator, literal=False))
    parts = parts.with_row_index("row").explode("label")
    return _gather(values, parts.with_columns(_tidy(parts["label"])))


def _gather(values: pl.Series, labelled: pl.DataFrame) -> Members:
    """Spellings that differ as typists do are one group, which the commonest of them names."""
    labelled = labelled.drop_nulls()
    hint = f"Choose a coarser attribute, or put numbers in bins, as in `{values.name}:bins=5`."
    _check_count(labelled["label"].n_unique(), values.name, hint)
    spellings = labelled.group_by("label").agg("row").sort(-pl.col("row").list.len().cast(pl.Int64), "label")
    groups = spellings.group_by(comparable(spellings["label"]).alias("loose")).agg(
        pl.first("label"), pl.col("row").explode().cast(pl.Int64).sort().unique(maintain_order=True)
    )
    groups = groups.sort(
        _likely_numbers(groups["label"]), pl.col("label").str.to_lowercase(), "label", nulls_last=True
    )
    blank = np.ones(len(values), bool)
    blank[labelled["row"].to_numpy()] = False
    members = {label: rows.to_numpy() for label, rows in zip(groups["label"], groups["row"], strict=True)}
    return _with_rest(members, {BLANK: np.flatnonzero(blank)})


def _even_edges(values: pl.Series, bins: int) -> Floats:
    """Edges that leave about as many rows in each bin."""
    numbers = attribute_numbers(values).drop_nulls().to_numpy()
    if not len(numbers):
        return numbers
    edges = np.unique(np.quantile(numbers, np.arange(1, bins) / bins, method="higher"))
    above_least = numbers[numbers > numbers.min()]
    if len(edges) and edges[0] == numbers.min():
        edges = np.unique(np.r_[np.sort(above_least)[:1], edges[1:]])
    return edges


def _by_edges(values: pl.Series, edges: Floats) -> Members:
    numbers = attribute_numbers(values).to_numpy()
    missing, blank = np.isnan(numbers), values.is_null().to_numpy()
    if missing.all():
        raise InputError(
            f"{quoted(values.name)} holds no numbers to put in bins.", "Group by it without bins."
        )
    whole = bool((np.r_[numbers[~missing], edges] % 1 == 0).all())
    places = np.where(missing, -1, np.searchsorted(edges, numbers, side="right"))
    members = {
        _bin_name(low, high, whole): np.flatnonzero(places == place)
        for place, (low, high) in enumerate(pairwise([-math.inf, *edges, math.inf]))
    }
    return _with_rest(members, {NOT_A_NUMBER: np.flatnonzero(missing & ~blank), BLANK: np.flatnonzero(blank)})


def _bin_name(low: float, high: float, whole: bool) -> str:
    if math.isinf(low):
        return "all" if math.isinf(high) else f"under {high:.15g}"
    if math.isinf(high):
        return f"{low:.15g} and over"
    if whole:
        return f"{low:.15g}" if high == low + 1 else f"{low:.15g} to {high - 1:.15g}"
    return f"{low:.15g} to under {high:.15g}"


def _with_rest(members: Members, rest: Members) -> Members:
    """Add the left-over groups, apart from any value of the same name, and drop the empty ones."""
    for name, rows in rest.items():
        while name in members:
            name = f"({name})"
        members[name] = rows
    return {name: rows for name, rows in members.items() if len(rows)}
