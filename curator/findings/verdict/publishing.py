"""A planned test's answers as a table that others can judge their models by."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from curator.data.predictions.cells import cells_of
from curator.data.predictions.values import ValueRange
from curator.data.readers.table import text_of
from curator.errors import InputError
from curator.findings.verdict.random_test import from_plan, from_pool, planned_test
from curator.store.snapshot import Snapshot


def published_batches(snapshot: Snapshot, is_filtered: bool) -> Iterator[pl.DataFrame]:
    """In the form that `write_batches` takes: the first frame is empty.

    `probability` is a cell's chance of being drawn. `propensity` also allows for non-response and for the
    other rounds, so that a mean weighted by its inverse estimates the mean over the frame.
    """
    if is_filtered:
        raise InputError(
            "A part of a test set would not match its probabilities.",
            "Give --part test with no rank, --repeats or --passive.",
        )
    planned = planned_test(snapshot)
    group, tasks = planned.figures["group"], planned.tasks
    if planned.pool_draws:
        scale = ValueRange.of(planned.values, planned.draws[-1].scale)
        test = from_pool(snapshot, planned, group, scale, are_classes=True)
        users, items = snapshot.rows_of_nums("users", tasks["user_num"].to_numpy()), test.keys
    else:
        test = from_plan(snapshot, planned, group)
        users, items = cells_of(test.keys)
    has_words = test.scale.has_words
    rows = pl.DataFrame(
        {
            "user": snapshot.ids("users").gather(users),
            "item": snapshot.ids("items").gather(items),
            "value": tasks["value_text"].fill_null(text_of(tasks["value"])) if has_words else tasks["value"],
            "probability": tasks["probability"],
            "propensity": 1 / np.where(test.answered, test.design.weights, 1),
            "round": tasks["round"],
        }
    ).filter(test.answered)
    return iter([rows.clear(), rows])
