"""The looks that were taken at each test, and the latest verdicts."""

import io
import json
from dataclasses import dataclass
from typing import Any

import numpy as np

from curator.compute.graph.sample import Floats, Ints
from curator.store.database import Connection, now, scalar


@dataclass(frozen=True, eq=False)
class StoredLook:
    """`predictions` has a row for each model that was new at this look, and a column for each hashed cell."""

    answers: int
    due: float
    cells: Ints
    predictions: Floats


def looks_at(connection: Connection, test_id: int | None) -> list[StoredLook]:
    """Oldest first. With no id, those at every test set from a file."""
    query = (
        "SELECT answers, due, models FROM test_looks WHERE test_id IS NOT DISTINCT FROM ? ORDER BY look_id"
    )
    looks = []
    for answers, due, content in connection.execute(query, [test_id]).fetchall():
        with np.load(io.BytesIO(content)) as arrays:
            looks.append(StoredLook(answers, due, arrays["cells"], arrays["predictions"]))
    return looks


def save_look(connection: Connection, test_id: int | None, look: StoredLook) -> None:
    np.savez(content := io.BytesIO(), cells=look.cells, predictions=look.predictions.astype(np.float32))
    query = "INSERT INTO test_looks SELECT count(*) + 1, ?, ?, ?, ? FROM test_looks"
    connection.execute(query, [test_id, look.answers, look.due, content.getvalue()])


def save_verdict(connection: Connection, revision: int, result: dict[str, Any]) -> None:
    """It replaces the last, unless that compares models on the same data and this one does not."""
    kept = current_verdict(connection)
    if kept is None or _compares(result) or not _compares(kept):
        connection.execute("DELETE FROM verdicts")
        connection.execute(
            "INSERT INTO verdicts VALUES (?, ?, ?, ?, ?)",
            [
                now(),
                result["test"],
                result["answers"],
                revision,
                json.dumps(result),
            ],
        )


def current_verdict(connection: Connection) -> dict[str, Any] | None:
    """None once the data has changed."""
    stored = scalar(connection, "SELECT any_value(result) FROM verdicts SEMI JOIN project USING (revision)")
    return None if stored is None else json.loads(stored)


def latest_race(connection: Connection) -> dict[str, Any] | None:
    """The verdict on a race, also once more answers have come, but not if it has lost some."""
    query = """
        SELECT any_value(result) FROM verdicts v
        WHERE (result ->> 'tolerance') IS NOT NULL AND answers <= (
            SELECT count(*) FROM tasks JOIN test_draws d USING (plan_id)
            WHERE d.test_id = v.test_id AND state = 'answered')"""
    stored = scalar(connection, query)
    return None if stored is None else json.loads(stored)


def _compares(result: dict[str, Any]) -> bool:
    return any(pair["difference"] is not None for pair in result["pairs"])
