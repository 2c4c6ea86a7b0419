"""The wide layout: a row for each user and a column for each item."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.data.readers.headers import is_number
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.names import ROLES, first_named, is_index, plain
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import usable_columns
from curator.data.readers.surveys import holds_moments, item_columns, without_extra_headers
from curator.data.readers.table import LINE, Table, text_of
from curator.errors import InputError

# What Polis writes before the comments in participants-votes.csv.
_POLIS_SUMMARY = {"xid", "groupid", "ncomments", "nvotes", "nagree", "ndisagree"}
_PEOPLE = ("email", "emailaddress", "name", "yourname", "fullname")


def is_polis_matrix(table: Table) -> bool:
    return {"participant", "nvotes", "nagree"} <= {plain(column) for column in table.columns[:8]}


def wide_layout(table: Table, options: ImportOptions) -> Layout:
    for role in ("item", "value", "time", "predicate"):
        if getattr(options, role) is not None:
            raise InputError(
                f"--{role} has no meaning in a wide table.", "Leave it out, or give --layout long."
            )
    table, titles, others = without_extra_headers(table) if len(table.columns) < 2_000 else (table, {}, [])
    columns = usable_columns(table, options)
    polis = is_polis_matrix(table)
    if polis:
        columns = [column for column in columns if plain(column) not in _POLIS_SUMMARY]
    user = table.column(options.user, "--user") if options.user is not None else _id_column(table, columns)
    others += [user or "", *filter(is_index, columns[:1])]
    items = [column for column in columns if column not in others]
    items = item_columns(table, items, options.classes, tuple(options.missing)) if items else items
    if not items:
        raise InputError(f"{table.name} has no columns of items.", "Check the separator and --skip-columns.")
    for position, column in enumerate(table.columns, start=1):
        if column.endswith(f"#{position}") and column in items:
            problem = "has no heading" if column.startswith("#") else "repeats an earlier heading"
            raise InputError(
                f"Column {position} of {table.name} {problem}.", "Mend it, or give --skip-columns."
            )
    ids = pl.Series(items if table.has_header else [str(place + 1) for place in range(len(items))])
    used = {user, *items}
    unused = [column for column in table.columns if column not in used]
    batches = _wide_batches(table, user, items, ids)
    return Layout(
        "wide",
        table,
        batches,
        {"user": user} if user else {},
        unused,
        ("voters", "comments") if polis else None,
        {item: titles[item] for item in items if item in titles},
    )


def _id_column(table: Table, columns: list[str]) -> str | None:
    """The first column if it is named as ids, or holds what the others do not."""
    named = first_named(columns[:2], (*ROLES["user"], "id", "name")) or first_named(columns, ["user"])
    if table.has_header and (named := table.roles.get("user", named)):
        return named
    if len(columns) < 2:
        return None
    head = table.head(200)
    for column in columns[:5]:  # A form puts its time first, and the person after it.
        if plain(column) in _PEOPLE and not head[column].has_nulls():
            return column
    if (named := first_named(columns[:50], ROLES["user"])) and not any(
        map(is_number, head[named].fill_null("0"))
    ):
        return named
    if len(columns) > 2 and holds_moments(head[columns[0]]) and _names_rows(head, columns[1], columns[2:50]):
        return columns[1]
    first = head[columns[0]]
    if table.has_header and (is_index(columns[0]) or plain(columns[0]).endswith("id")):
        return columns[0]
    if first.has_nulls() or first.n_unique() < len(first):
        return None
    others = {cell for column in columns[1:50] for cell in head[column]}
    if not all(map(is_number, first)):
        return columns[0] if others.isdisjoint(first) else None
    counts_up = first.str.contains(r"^[0-9]+$").all() and first.cast(pl.Float64).is_sorted()
    return columns[0] if counts_up and len(first) > 2 and not others.issuperset(first) else None


def _names_rows(head: pl.DataFrame, column: str, others: list[str]) -> bool:
    names, answers = head[column], {cell for other in others for cell in head[other]}
    is_words = not names.has_nulls() and not any(map(is_number, names))
    return is_words and names.is_unique().all() and answers.isdisjoint(names)


def _wide_batches(table: Table, user: str | None, items: list[str], ids: pl.Series) -> Iterator[Batch]:
    done = 0
    for batch in table.batches():
        users = text_of(batch[user] if user else pl.Series(np.arange(done, done + batch.height) + 1))
        done += batch.height
        columns = [batch[item] for item in items]
        as_numbers = all(column.dtype.is_numeric() for column in columns)
        cells = pl.concat([column.cast(pl.Float64) if as_numbers else text_of(column) for column in columns])
        filled = cells.is_not_null().to_numpy().reshape(len(items), batch.height)
        rows, places = np.nonzero(filled.T)
        frame = {
            "user": users.gather(rows),
            "item": ids.gather(places),
            "value": cells.rechunk().gather(places * batch.height + rows),
            LINE: batch[LINE].gather(rows),
        }
        yield Batch(pl.DataFrame(frame), users, ids)
