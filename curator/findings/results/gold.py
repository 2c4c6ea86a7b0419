"""Gold items: those whose true label is known. They score workers, and never steer the consensus."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from curator.campaign.scale import OffScale, Scale
from curator.compute.graph.sample import Ints
from curator.data.readers.headers import HeaderHints
from curator.data.readers.lists import id_column
from curator.data.readers.names import first_named, is_index
from curator.data.readers.opening import open_table
from curator.errors import InputError
from curator.findings.results.answers import AnswerSet
from curator.notices import notice
from curator.store.snapshot import Snapshot
from curator.text import count, quoted, some

ATTRIBUTE = "gold"
_HEADINGS = (ATTRIBUTE, "goldlabel", "truth", "truelabel", "groundtruth", "answer", "value", "label", "class")
_HINT = "Give two columns, headed item and gold."


def gold_classes(snapshot: Snapshot, answers: AnswerSet, gold: Any) -> Ints | None:
    """Each item's true class or -1, from a table, or else from the items' attribute `gold`.

    A label that no worker could give is refused, since it would count them all wrong.
    """
    if gold is not None:
        rows, labels = _from_table(snapshot, gold)
    elif ATTRIBUTE in map(str.casefold, snapshot.attribute_names("items")):
        labels = snapshot.attribute("items", ATTRIBUTE)
        rows = np.arange(len(labels))
    else:
        return None
    scale, places = Scale(answers.choices), {}
    for text in labels.drop_nulls().unique(maintain_order=True):
        try:
            places[text] = -1 if scale.is_blank(text) else scale.values.index(scale.read(text))
        except OffScale as error:
            raise InputError(
                f"The gold label {quoted(text)} is none of the answers ({scale}).",
                "Spell it as they are.",
            ) from error
    given = labels.replace_strict(places, default=-1, return_dtype=pl.Int64).to_numpy()
    rows, given = rows[given >= 0], given[given >= 0]
    classes = np.full(snapshot.graph.num_items, -1)
    classes[rows] = given
    if len(torn := rows[classes[rows] != given]):
        raise InputError(f"{some(snapshot.ids('items')[torn].to_list())}: two gold labels.", "Keep one.")
    return classes


def _from_table(snapshot: Snapshot, gold: Any) -> tuple[Ints, pl.Series]:
    table = open_table(gold, HeaderHints(None, _HEADINGS))
    if table.has_header and snapshot.rows_of_ids("items", table.columns[:1])[0] >= 0:
        table = open_table(gold, HeaderHints(False))
    cells = table.whole()
    table = replace(
        table, columns=[column for column in table.columns if cells[column].count()] or table.columns
    )
    key = id_column(table, "items")
    others = [column for column in table.columns if column != key and not is_index(column)]
    if (column := others[0] if len(others) == 1 else first_named(others, _HEADINGS)) is None:
        raise InputError(f"Cannot tell which column of {table.name} holds the gold labels.", _HINT)
    cells = cells.drop_nulls([key, column])
    rows, noun = snapshot.rows_of_ids("items", cells[key]), snapshot.nouns["items"]
    if not (known := rows >= 0).any():
        raise InputError(f"{table.name} names none of the project's {noun}.", _HINT)
    if unknown := cells[key].filter(~known).to_list():
        notice(f"{table.name} names {count(len(unknown), noun)} not in the project: {some(unknown)}.")
    return rows[known], cells[column].filter(known)
