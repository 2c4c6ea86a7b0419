"""Potato's exports, which spread one answer over a column for each label or nest it under `labels`."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import polars as pl

from curator.data.readers.names import ROLES, first_named
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE, Table, column_names
from curator.errors import InputError
from curator.text import some

_IDS = ("user_id", "instance_id")
_TICKED = ("true", "on")

Labels = dict[str, dict[str, Any]]  # by question, then by label


def is_potato_export(table: Table) -> bool:
    if not set(_IDS) <= set(table.columns):
        return False
    if "labels" in table.columns:
        return bool(table.head(20)["labels"].str.starts_with("{").any())
    return not first_named([name for name in table.columns if "." not in name], ROLES["value"]) and any(
        "." in name for name in table.columns
    )


def by_question(table: Table, options: ImportOptions) -> Table:
    """The same table with a column for each question. Several ticks are joined by `|`."""
    if options.value in table.columns and options.value != "labels":
        return table
    cells = table.whole()
    if cells["instance_id"].str.contains(r"^T\d+-\d+$").all():
        raise InputError(f"{table.name} holds answers to Curator's tasks.", "Give it to `curator collect`.")
    given = list(_nested(cells, table) if "labels" in table.columns else _spread(cells))
    questions = list({question: None for labels in given for question in labels})
    columns = column_names([*_IDS, *questions], table.name)
    answers = {
        column: pl.Series([_answer(labels.get(question, {})) for labels in given], dtype=pl.String)
        for column, question in zip(columns[2:], questions, strict=True)
    }
    if options.value is None and len(answers) > 1 and not first_named(answers, ROLES["value"]):
        raise InputError(
            f"{table.name} holds answers to several questions.",
            f"Give --value with one of: {some(columns[2:], 20)}.",
        )
    frame = cells.select(*_IDS, **answers, **{LINE: LINE})
    roles = {"value": columns[2]} if len(answers) == 1 else {}
    return replace(table, columns=columns, batches=lambda: iter([frame]), form="a Potato export", roles=roles)


def _spread(cells: pl.DataFrame) -> Iterator[Labels]:
    for row in cells.iter_rows(named=True):
        labels: Labels = {}
        for column, cell in row.items():
            question, dot, label = column.partition(".")
            if dot and cell is not None:
                labels.setdefault(question, {})[label] = cell
        yield labels


def _nested(cells: pl.DataFrame, table: Table) -> Iterator[Labels]:
    for text, line in cells.select("labels", LINE).iter_rows():
        try:
            yield {question: dict(labels) for question, labels in json.loads(text or "{}").items()}
        except (ValueError, TypeError, AttributeError) as error:
            raise table.bad_row(line, "its `labels` do not hold labels for each question") from error


def _answer(labels: dict[str, Any]) -> str | None:
    chosen = {label: str(cell) for label, cell in labels.items() if cell not in (None, False, "")}
    return (
        "|".join(sorted(label if cell.lower() in _TICKED else cell for label, cell in chosen.items())) or None
    )
