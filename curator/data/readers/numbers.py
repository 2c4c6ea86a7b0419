"""Numbers as people and spreadsheets write them."""

import polars as pl

from curator.data.readers.names import NO_VALUE
from curator.errors import InputError
from curator.text import quoted

_GROUPED = r"^[-+]?[1-9]\d{0,2}(%s\d{3})+(%s\d*)?$"
_SPACED = r"(\d)[\s'’](\d{3})"
_WORDS = {"true": "1", "false": "0"}


def is_blank(text: pl.Series) -> pl.Series:
    """Where a cell is empty or a word for "no value", such as NA."""
    return text.str.strip_chars().str.to_lowercase().fill_null("").is_in(NO_VALUE)


def may_be_grouped(text: pl.Series) -> pl.Series:
    """Where a point would group thousands if the column's decimal mark were the comma, as in 1.234."""
    return text.str.contains(r"^[-+]?[1-9]\d{0,2}\.\d{3}$").fill_null(False)


def tidied(text: pl.Series) -> pl.Series:
    """Without padding, typographic minus signs, and the spaces or apostrophes that group thousands."""
    text = text.str.strip_chars().str.replace("^[−–]", "-").str.replace("^'", "")
    text = text.str.replace_many(list("０１２３４５６７８９．－"), list("0123456789.-"))
    # Twice, because the matches in 1 234 567 overlap.
    return text.str.replace_all(_SPACED, "${1}${2}").str.replace_all(_SPACED, "${1}${2}")


def decimal_mark(text: pl.Series, seen_point: bool = False) -> str | None:
    """The column's decimal mark, or None if its only commas are like the one in 1,234."""
    text = tidied(text)
    marked = text.filter(text.str.contains(r"^[-+]?[\d.,]*\d[\d.,]*([eE][-+]?\d+)?$"))
    commas = marked.filter(marked.str.contains(",", literal=True))
    if commas.is_empty():
        return "."
    if not commas.str.contains(_GROUPED % (",", r"\.")).all():
        return ","
    sure = commas.str.contains(r"\.|,.*,").any() or marked.str.contains(r"\.(\d{1,2}|\d{4,})$").any()
    return "." if sure or seen_point else None


def parse_numbers(text: pl.Series, decimal: str = ".") -> pl.Series:
    """Floats, null where a cell is no finite number."""
    text = tidied(text).str.to_lowercase().replace(_WORDS)
    group = "," if decimal == "." else "."
    grouped = text.str.contains(_GROUPED % (f"[{group}]", f"[{decimal}]"))
    text = text.str.replace_all(group, "", literal=True).zip_with(grouped.fill_null(False), text)
    numbers = text.str.replace(decimal, ".", literal=True).cast(pl.Float64, strict=False)
    return numbers.set(~numbers.is_finite().fill_null(True), None)


def attribute_numbers(values: pl.Series) -> pl.Series:
    """An attribute's numbers, by the decimal mark that the whole column shows. Null where there is none."""
    distinct = values.drop_nulls().unique(maintain_order=True)
    if (mark := decimal_mark(distinct)) is None:
        raise InputError(
            f"In {quoted(values.name)}, {unclear_comma(distinct)[1]}.",
            "Save that column with decimal points and no thousands separators, and add it again.",
        )
    return values.replace_strict(
        distinct, parse_numbers(distinct, mark), default=None, return_dtype=pl.Float64
    )


def unclear_comma(text: pl.Series) -> tuple[int, str]:
    """The first cell that leaves the decimal mark open, and that doubt in words."""
    place = tidied(text).str.contains(r"^[-+]?\d+,\d{3}$").arg_true()[0]
    return place, f"the comma in {quoted(text[place])} could mark decimals or thousands"
