"""The wide layout: a row for each user and a column for each item, or the other way round."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.data.readers.headers import is_number
from curator.data.readers.layouts import Batch, Layout
from curator.data.readers.names import (
    ROLES,
    best_named,
    first_named,
    is_index,
    is_numbered_person,
    names_side,
    plain,
    stem,
)
from curator.data.readers.numbers import is_blank, parse_numbers
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import usable_columns
from curator.data.readers.table import LINE, InputTable, text_of
from curator.errors import InputError
from curator.text import quoted, some

_CONTENT = ("text", "sentence", "prompt", "url", "filename")
_PEOPLE = ("email", "emailaddress", "name", "yourname", "fullname")
_ABOUT_THE_ITEM = re.compile(
    r"(?i)(id|text|title|sentence|prompt|url|file ?name|truth"
    r"|(gold|true|majority|consensus|final|ground)[ _]?(label|truth)?)"
)
_ABOUT_THE_PERSON = re.compile(
    r"(?i)(^|[\W_])(name|username|e-?mail( address)?|id|timestamp|time|date|submitted( at)?|ip( address)?|age"
    r"|duration|progress|total|comments?|remarks?|notes?)\W*$"
)
_MOMENT = r"^(\d{4}[-/]\d\d?[-/]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})\b"
_NO_ANSWER = rf"{_MOMENT}|^\S+@\S+\.\w+$|^\d+(\.\d+)? / \d+$"  # a time, an address, or a quiz's score


def is_wide(table: InputTable, options: ImportOptions) -> bool:
    """By the options, by the tool that wrote it, or by headings such as item, annotator_1, annotator_2."""
    if options.layout or options.value is not None or not table.has_header:
        return options.layout == "wide"
    if table.is_wide:
        return options.item is None
    has_roles = options.user is not None or any(best_named(table.columns, role) for role in ("value", "user"))
    is_numbered = len(_people(table.columns)) > 1 and options.graph == "bipartite"
    return is_numbered and not has_roles and _item_column(table, table.columns, options) is not None


def wide_layout(table: InputTable, options: ImportOptions) -> Layout:
    for role in ("value", "time", "predicate"):
        if getattr(options, role) is not None:
            raise InputError(
                f"--{role} has no meaning in a wide table.", "Leave it out, or give --layout long."
            )
    if options.user is not None and options.item is not None:
        raise InputError(
            "A wide table has only one column of ids.",
            "Give --user if its rows are users, or --item if they are items.",
        )
    columns = usable_columns(table, options)
    id_column = _item_column(table, columns, options)
    if id_column or (options.user is None and _people(columns) == columns):
        role, across = (
            "item",
            _people(columns) or [name for name in columns if not _ABOUT_THE_ITEM.fullmatch(name)],
        )
    else:
        role, across = "user", _questions(table, columns)
        id_column = (
            _id_column(table, columns) if options.user is None else table.column(options.user, "--user")
        )
    across = [name for name in across if name != id_column and not (name == columns[0] and is_index(name))]
    across = _answer_columns(table, across, options.classes, tuple(options.missing)) if across else across
    if not across:
        raise InputError(
            f"{table.name} has no columns of answers.", "Check the separator and --skip-columns."
        )
    for position, column in enumerate(table.columns, start=1):
        if column.endswith(f"#{position}") and column in across:
            problem = "has no heading" if column.startswith("#") else "repeats an earlier heading"
            raise InputError(
                f"Column {position} of {table.name} {problem}.", "Mend it, or give --skip-columns."
            )
    ids = pl.Series(across if table.has_header else [str(place + 1) for place in range(len(across))])
    used = {id_column, *across}
    return Layout(
        "wide",
        table,
        _wide_batches(table, role, id_column, across, ids),
        {role: id_column} if id_column else {},
        [column for column in table.columns if column not in used],
        "label" if role == "item" else "",
        {item: table.titles[item] for item in across if item in table.titles},
    )


def _questions(table: InputTable, columns: list[str]) -> list[str]:
    """A quiz, in any language, has columns such as `Points - Q` beside each Q, and its own in front."""
    known = set(table.columns)
    rests = {name: re.split(" [-–] ", name, maxsplit=1)[-1] for name in table.columns}
    about = {name: rest for name, rest in rests.items() if rest != name and rest in known}
    first = (
        min(map(table.columns.index, about.values())) if len(about) >= 2 * len(set(about.values())) > 0 else 0
    )
    later = set(table.columns[first:])
    return [name for name in columns if name in later and name not in about]


def _people(columns: list[str]) -> list[str]:
    return [column for column in columns if is_numbered_person(column)]


def _item_column(table: InputTable, columns: list[str], options: ImportOptions) -> str | None:
    """The column of items, if the rows are items: its heading says so, or the others' name people."""
    if options.item is not None:
        return table.column(options.item, "--item")
    if options.user is not None or not table.has_header or table.is_wide:
        return None
    columns = [column for column in columns if not is_index(column)]
    if len(people := _people(columns)) > 1:
        others = [column for column in columns if column not in people]
        if best_named(others, "user"):
            return None
        return next(iter(best_named(others, "item") or [name for name in others if name == columns[0]]), None)
    is_item = columns and (names_side(columns[0], "items") or stem(columns[0]) in _CONTENT)
    is_item = is_item and not best_named(columns[:50], "user")
    return columns[0] if is_item and table.head(200)[columns[0]].is_unique().all() else None


def _id_column(table: InputTable, columns: list[str]) -> str | None:
    """The first column if it is named as ids, or holds what the others do not."""
    named = first_named(columns[:2], (*ROLES["user"], "id", "name")) or first_named(columns, ["user"])
    if table.has_header and (named := next(iter(table.roles.get("user", ())), named)):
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
    if len(columns) > 2 and _holds_moments(head[columns[0]]) and _names_rows(head, columns[1], columns[2:50]):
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


def _wide_batches(
    table: InputTable, role: str, id_column: str | None, across: list[str], ids: pl.Series
) -> Iterator[Batch]:
    """`role` is that of the rows. `ids` are those of the columns `across`."""
    done, other = 0, "item" if role == "user" else "user"
    for batch in table.batches():
        own = text_of(batch[id_column] if id_column else pl.Series(np.arange(done, done + batch.height) + 1))
        done += batch.height
        columns = [batch[name] for name in across]
        as_numbers = all(column.dtype.is_numeric() for column in columns)
        cells = pl.concat([column.cast(pl.Float64) if as_numbers else text_of(column) for column in columns])
        filled = cells.is_not_null().to_numpy().reshape(len(across), batch.height)
        rows, places = np.nonzero(filled.T)
        frame = {
            role: own.gather(rows),
            other: ids.gather(places),
            "value": cells.rechunk().gather(places * batch.height + rows),
            LINE: batch[LINE].gather(rows),
        }
        yield Batch(pl.DataFrame(frame), **{f"{role}s": own, f"{other}s": ids})


def _holds_moments(cells: pl.Series) -> bool:
    return cells.count() > 0 and bool(cells.str.contains(_MOMENT).all())


def _answer_columns(
    table: InputTable, columns: list[str], may_mix: bool, missing: tuple[str, ...]
) -> list[str]:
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
        apart=pl.col("cell").str.contains(_NO_ANSWER).all()
        | (pl.col("column").is_in(named).all() & (is_usual.mean() < 0.5) & (answers.height > 0)),
        numeric=pl.col("number").is_not_null().mean(),
        unshared=pl.col("alone").all() & (pl.len() > 2),
    )
    apart, kinds = kinds.filter("apart")["column"].to_list(), kinds.filter(~pl.col("apart"))
    apart += [name for name in named if not head[name].count() and head.height > 2]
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


def _refuse_second_header(table: InputTable, head: pl.DataFrame, columns: list[str]) -> None:
    """Questions' titles are words that no other row has, while answers come again and again."""
    titles = pl.Series([head[name][0] for name in columns if head.height > 2], dtype=pl.String).drop_nulls()
    answers = pl.concat([head[name][1:] for name in columns]).drop_nulls()
    if (
        titles.n_unique() == len(columns) > 1
        and not (parse_numbers(titles, ",").count() or titles.is_in(answers.implode()).any())
        and answers.n_unique() <= len(answers) / 2
    ):
        raise table.bad_row(head[LINE][0], "it seems to be a second header row", "Keep one header row.")
