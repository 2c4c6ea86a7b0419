"""Signs that ids have been damaged on their way. Ids are never changed, so these only warn."""

import polars as pl

from curator.data.readers import limits
from curator.data.readers.names import ROLES, SHEET_ERRORS, stem
from curator.data.readers.stray_rows import is_total
from curator.data.readers.table import Table
from curator.text import quoted

_FEW_IDS = 100_000


def too_long(ids: pl.Series) -> int | None:
    """The place of the first id past the limit."""
    long = (ids.str.len_bytes() > limits.MAX_ID_CHARACTERS).arg_true()
    return next((place for place in long if len(ids[place]) > limits.MAX_ID_CHARACTERS), None)


def id_warnings(ids: pl.Series, table: Table) -> list[str]:
    found = (
        _rounded(ids),
        _turned_to_floats(ids),
        _look_alike(ids),
        _failed(ids),
        _not_an_entity(ids, table),
    )
    return [f"{table.name} {warning}" for warning in found if warning]


def _rounded(ids: pl.Series) -> str | None:
    rounded = ids.filter(ids.str.contains(r"^\d([.,]\d+)?(E\+\d+|e\+\d\d+)$"))
    if rounded.is_empty():
        return None
    return (
        f"has ids like {rounded[0]} ({len(rounded):,} of them): a spreadsheet has rounded long ids to "
        "scientific notation, so different ones may have merged. Go back to the original file, and keep "
        "its id columns as text."
    )


def _turned_to_floats(ids: pl.Series) -> str | None:
    if ids.is_empty() or not ids.head(1_000).str.contains(r"^\d+\.0$").all():
        return None
    return (
        f"has ids like {ids[0]}: a program has saved them as decimals, and they will not match {ids[0][:-2]}."
    )


def _failed(ids: pl.Series) -> str | None:
    failed = ids.filter(ids.is_in((*SHEET_ERRORS.values(),)))
    if failed.is_empty():
        return None
    return f"has the id {failed[0]}, which a spreadsheet shows where a formula has failed."


def _look_alike(ids: pl.Series) -> str | None:
    if len(ids) > _FEW_IDS:  # Then only the unusual ones, and their plain spellings, are worth the time.
        is_unusual = ids.str.len_bytes() != ids.str.len_chars()
        ids = ids.filter(is_unusual | ids.is_in(ids.filter(is_unusual).str.normalize("NFKC").implode()))
    pair = twins(ids)
    return pair and f"has one id in two spellings, {pair}, and they count as two."


def twins(words: pl.Series) -> str | None:
    """Two of these distinct words that differ only as typists and programs differ, ready for a message."""
    loose = loosened(words)
    repeated = loose.filter(loose.is_duplicated())
    return " and ".join(map(quoted, words.filter(loose == repeated[0]).head(2))) if len(repeated) else None


def loosened(words: pl.Series) -> pl.Series:
    """Without letter case, a closing full stop, or the differences that Unicode allows in one letter."""
    plain = words.str.normalize("NFKC").str.replace_all("[\u200b\ufeff]", "")
    return plain.str.to_lowercase().str.strip_suffix(".")


def _not_an_entity(ids: pl.Series, table: Table) -> str | None:
    if len(ids) > 1 and is_total(ids[-1]):
        return (
            f"ends with the id {quoted(ids[-1])}. If that is a total or a summary of the others, delete it."
        )
    if table.has_header and len(table.columns) <= 20:
        headings = [name for name in table.columns if stem(name) in (*ROLES["user"], *ROLES["item"], "id")]
        if len(repeated := ids.filter(ids.is_in(headings))):
            return f"has the heading {quoted(repeated[0])} among its ids. Delete any header but the first."
    return None
