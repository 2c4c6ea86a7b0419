"""What a passive test set claims, to set beside what is true."""

from collections.abc import Callable
from typing import Any

import numpy as np

from curator.data.predictions.measures import Measure, TopK
from curator.data.predictions.models import Predictor, predicted
from curator.data.predictions.ranking import lacks_place, weights_among
from curator.data.predictions.tables import scored_values
from curator.errors import InputError
from curator.findings.verdict.from_file import latest_rows, read_values
from curator.findings.verdict.random_test import RandomTest
from curator.store.snapshot import Snapshot
from curator.text import count


def add_passive_claims(
    figures: dict[str, Any],
    snapshot: Snapshot,
    source: Any,
    test: RandomTest,
    models: dict[str, Predictor],
    measure: Measure,
    notes: list[str],
    check: Callable[[], None],
) -> None:
    """Each model's plain score on the rows that all of them predict, and each pair's difference."""
    scored = read_values(snapshot, source, check)
    keys, rows = latest_rows(scored, test.cells)
    judged = {name: model for name, model in models.items() if not figures["models"][name]["not_judged"]}
    truths, scores = (
        measure.truths(scored_values(scored)[rows]),
        predicted(judged.values(), keys),
    )
    lacking = [lacks_place(keys, own, measure.top) if measure.top else np.isnan(own) for own in scores]
    kept = ~np.any(lacking, axis=0) & ~np.isnan(truths)
    if not kept.any():
        raise InputError(
            f"No row of {scored.table.name} has a prediction from every model.",
            "Predict the passive test's rows too, or leave out --passive.",
        )
    if left := len(scored.rows.users) - int(kept.sum()):
        notes.append(
            f"The passive scores leave out {count(left, 'rows')}: repeated, unknown or not predicted."
        )
    if isinstance(measure, TopK):
        notes.append("The passive scores rank only each person's passive rows.")
        weights = weights_among(measure, keys[kept], truths[kept], scores[:, kept])
        totals = measure.of(truths[kept], weights).sum(axis=1)
        means = totals / len(np.unique(keys[kept] >> 32))
    else:
        means = measure.of(truths[kept], measure.outputs(scores[:, kept])).mean(axis=1)
    claims = dict(zip(judged, means.tolist(), strict=True))
    for name, own in figures["models"].items():
        own["passive"] = claims.get(name)
    for pair in figures["pairs"]:
        pair["passive"] = (
            claims[pair["a"]] - claims[pair["b"]] if {pair["a"], pair["b"]} <= set(claims) else None
        )
