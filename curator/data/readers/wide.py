"""The wide layout: a row for each user and a column for each item, or the other way round."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from curator.data.readers.headers import is_number
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.names import ROLES, first_named, is_index, plain
from curator.data.readers.numbers import is_blank, parse_numbers
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import usable_columns
from curator.data.readers.table import LINE, Table, text_of
from curator.errors import InputError
from curator.text import quoted, some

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


_QUALTRICS = {
    "startdate", "enddate", "status", "ipaddress", "progress", "durationinseconds", "finished",
    "recipientlastname", "recipientfirstname", "recipientemail", "externalreference", "locationlatitude",
    "locationlongitude", "distributionchannel", "userlanguage", "responseset", "recordeddate",
}  # fmt: skip
_ABOUT_THE_PERSON = re.compile(
    r"(?i)(^|[\W_])(name|username|e-?mail( address)?|id|timestamp|time|date|submitted( at)?|ip( address)?|age"
    r"|duration|progress|total|comments?|remarks?|notes?)\W*$"
)
_MOMENT = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\b"
_MOMENT_OR_ADDRESS = rf"{_MOMENT}|^\S+@\S+\.\w+$"


def is_qualtrics(table: Table) -> bool:
    names = {plain(column) for column in table.columns[:30]}
    return (
        "responseid" in names and not names.isdisjoint(_QUALTRICS) and not first_named(names, ROLES["item"])
    )


def without_extra_headers(table: Table) -> tuple[Table, dict[str, str], list[str]]:
    """A Qualtrics export's answers, each column's title, and the columns that are no questions."""
    head = table.head(2)
    tagged = head.to_series(0).str.starts_with('{"ImportId"').arg_true()
    tags = tagged[0] if len(tagged) else None
    user = next((column for column in table.columns if plain(column) == "responseid"), None)
    has_titles = tags == 1 or bool(user and head.height and plain(head[user][0] or "") == "responseid")
    titles = {name: head[name][0] for name in table.columns if has_titles and head[name][0]}
    others = [name for name in table.columns if plain(name) in _QUALTRICS]
    if tags is not None:
        others = [name for name in table.columns if not re.search(r'"(\d+_)?QID', head[name][tags] or "")]
    elif not is_qualtrics(table):
        return table, {}, []
    last = head[LINE][tags or 0] if has_titles or tags is not None else 0

    def batches() -> Iterator[pl.DataFrame]:
        return (rest for batch in table.batches() if (rest := batch.filter(pl.col(LINE) > last)).height)

    answers = replace(table, batches=batches, form="a Qualtrics export", roles={"user": user} if user else {})
    return answers, titles, others


def holds_moments(cells: pl.Series) -> bool:
    return cells.count() > 0 and bool(cells.str.contains(_MOMENT).all())


def item_columns(table: Table, columns: list[str], may_mix: bool, missing: tuple[str, ...]) -> list[str]:
    """Less those that hold times or addresses, or whose heading and cells both set them apart."""
    if not table.has_header or len(columns) > 2_000:
        return columns
    head = table.head(200)
    if head.is_empty():
        return columns
    cells = pl.concat(head[name].to_frame("cell").with_columns(column=pl.lit(name)) for name in columns)
    cells = cells.filter(~is_blank(cells["cell"]) & ~cells["cell"].is_in(missing))
    cells = cells.with_columns(number=parse_numbers(cells["cell"].str.replace(",", ".", literal=True)))
    _refuse_second_header(table, head, columns)
    named = [
        column for column in columns if _ABOUT_THE_PERSON.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column))
    ]
    answers = cells.filter(~pl.col("column").is_in(named))
    is_usual = pl.col("cell").is_in(answers["cell"].implode()) | pl.col("number").is_between(
        pl.lit(answers["number"].min(), pl.Float64), pl.lit(answers["number"].max(), pl.Float64)
    ).fill_null(False)
    cells = cells.with_columns(alone=pl.col("cell").is_unique() & pl.col("number").is_null())
    kinds = cells.group_by("column", maintain_order=True).agg(
        apart=pl.col("cell").str.contains(_MOMENT_OR_ADDRESS).all()
        | (pl.col("column").is_in(named).all() & (is_usual.mean() < 0.5) & (answers.height > 0)),
        numeric=pl.col("number").is_not_null().mean(),
        unshared=pl.col("alone").all() & (pl.len() > 2),
    )
    apart, kinds = kinds.filter("apart")["column"].to_list(), kinds.filter(~pl.col("apart"))
    wordy = kinds.filter(pl.col("numeric") == 0)["column"].to_list()
    if wordy and not may_mix and (kinds["numeric"] == 1).sum() == kinds.height - len(wordy) > 0:
        raise InputError(
            f"In {table.name} the column {quoted(wordy[0])} holds words, and others hold numbers.",
            f"Give --skip-columns for what is no item ({some(wordy)}), or --classes to keep both kinds.",
        )
    if 0 < len(free_text := kinds.filter("unshared")["column"]) < kinds.height:
        table.warnings.append(
            f"In {table.name} no two cells of {quoted(free_text[0])} are alike. "
            "If it is no item, give --skip-columns."
        )
    if apart:
        table.warnings.append(f"Left out of {table.name}, as they are no items: {some(apart)}.")
    return [column for column in columns if column not in apart]


def _refuse_second_header(table: Table, head: pl.DataFrame, columns: list[str]) -> None:
    """Questions' titles are words that no other row has, while answers come again and again."""
    titles = pl.Series([head[name][0] for name in columns if head.height > 2], dtype=pl.String).drop_nulls()
    answers = pl.concat([head[name][1:] for name in columns]).drop_nulls()
    if (
        titles.n_unique() == len(columns) > 1
        and not (parse_numbers(titles, ",").count() or titles.is_in(answers.implode()).any())
        and answers.n_unique() <= len(answers) / 2
    ):
        raise table.bad_row(head[LINE][0], "it seems to be a second header row", "Keep one header row.")
