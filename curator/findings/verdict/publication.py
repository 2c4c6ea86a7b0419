"""What of a test may be published: its answers with their weights, and a verdict that gives nobody away."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints, Mask
from curator.data.predictions.cells import cells_of
from curator.data.predictions.values import ValueRange
from curator.data.readers.table import text_of
from curator.errors import InputError
from curator.findings.risk.parts import Parts
from curator.findings.verdict.random_test import from_plan, from_pool, planned_test
from curator.findings.verdict.result import ModelVerdict
from curator.output.privacy import FEWEST_PEOPLE
from curator.store.snapshot import Snapshot
from curator.store.verdicts import current_verdict


def public_verdict(snapshot: Snapshot, minimums: Minimums | None) -> ModelVerdict | None:
    """The current verdict, less what is about fewer than five people, and with no core but this one."""
    with snapshot.database.reading() as connection:
        stored = current_verdict(connection)
    if stored is None:
        return None
    verdict = ModelVerdict(**stored)
    # A pool's labels are about its items, whoever gave them.
    if (verdict.answers if verdict.unit == "items" else verdict.people) < FEWEST_PEOPLE:
        return None
    core, groups = verdict.core, {name: verdict.groups[name] for name in verdict.publishable_groups}
    if core and not (core["publishable"] and minimums == Minimums.of(core["rank"])):
        core = None
    models = {name: own.copy() for name, own in verdict.models.items()}
    for own in models.values():
        # The reason names a person's cell.
        own["not_judged"] = own.get("not_judged") and "its predictions do not cover the test."
    hidden = "A group is not shown if fewer than five of it answered, or if it would give others' away."
    notes = [*verdict.notes, hidden] if len(groups) < len(verdict.groups) else verdict.notes
    return replace(verdict, models=models, groups=groups, core=core, notes=notes)


def publishable_parts(parts: Parts, answered: Ints, people: Ints) -> tuple[list[str], bool]:
    """The groups that may stand beside the total, largest first, and then whether the core may too.

    Published parts cut the answers into blocks that no figure tells apart. A further part is refused if the
    answers by which it differs from some union of blocks are those of fewer than five people, or if a block
    that it could help to single out is.
    """
    members = parts.members(cells_of(answered))
    blocks, admitted = np.zeros(len(people), np.int64), set()
    groups = 3 + np.argsort(-np.diff(members.indptr)[3:], kind="stable")
    for part in (*groups, 1):
        is_in = np.isin(
            np.arange(len(people)), members.indices[members.indptr[part] : members.indptr[part + 1]]
        )
        if _is_safe(blocks, is_in, people):
            blocks = np.unique(2 * blocks + is_in, return_inverse=True)[1]
            admitted.add(part)
    return [name for part, name in enumerate(parts.groups, 3) if part in admitted], 1 in admitted


def _is_safe(blocks: Ints, is_in: Mask, people: Ints) -> bool:
    sides = 2 * blocks + is_in
    size = 2 * (int(blocks.max(initial=0)) + 1)
    heads = np.bincount(np.unique(sides << 32 | people) >> 32, minlength=size).reshape(-1, 2)
    differing = len(np.unique(people[is_in == heads.argmin(axis=1)[blocks]]))
    is_union = not differing and heads.sum(axis=1).min() >= FEWEST_PEOPLE
    return bool(is_in.any() and (differing >= FEWEST_PEOPLE or is_union))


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
