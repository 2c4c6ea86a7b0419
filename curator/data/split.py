"""A train/test split whose test rows lie in the core of the training rows."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from curator.compute.graph.cores import held_out
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, SampleGraph, Side, distinct_sides
from curator.data.dump import dump_batches, on_own_scale, rows_for, withheld_notes, withheld_pairs
from curator.errors import InputError
from curator.output.blocks import Block, Caution, Headline, Sentence
from curator.output.result import NOT_IN_JSON, Result, figure
from curator.store.snapshot import Snapshot
from curator.text import count, percent


@dataclass(frozen=True, eq=False)
class TrainTestSplit(Result):
    """`parts` holds `train` and `test`, and for RecBole `valid`. `tested` counts those with a test row."""

    parts: dict[str, pl.DataFrame] = field(repr=False, metadata=NOT_IN_JSON)
    tested: dict[Side, int]
    totals: dict[Side, int]
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    is_short: bool = field(metadata=NOT_IN_JSON)
    test_answers_left_out: int
    notes: list[str]
    files: tuple[str, ...] = ()

    @figure
    def rows(self) -> dict[str, int]:
        return {name: part.height for name, part in self.parts.items()}

    @property
    def train(self) -> pl.DataFrame:
        return self.parts["train"]

    @property
    def test(self) -> pl.DataFrame:
        return self.parts["test"]

    def blocks(self) -> Iterator[Block]:
        rows = sum(self.rows.values())
        if self.is_short:
            yield Caution(
                f"Only {percent(self.test.height / rows)} could be held out for the test without breaking up "
                "the core. A lower rank leaves more to spare."
            )
        sizes = ", ".join(f"{size:,} in {name}" for name, size in self.rows.items())
        yield Headline(f"Split {count(rows, 'rows')}: {sizes}. Every test row lies in the training core.")
        yield from map(Sentence, self.notes)
        reach = " and ".join(
            f"{tested:,} of {count(self.totals[side], self.nouns[side])}"
            for side, tested in self.tested.items()
        )
        yield Sentence(
            f"The test speaks for {reach}, and only for what they chose to give. For the rest, draw a test "
            "with `curator plan test`."
        )
        yield from (Sentence(f"Wrote {file}.") for file in self.files)


def split(
    snapshot: Snapshot,
    minimums: Minimums,
    share: float,
    seed: int,
    format: str,
    relevant: float | None,
    training: bool,
) -> TrainTestSplit:
    """`training` leaves a planned test's pairs out altogether. Solicited answers are never tested on."""
    rows = pl.concat(dump_batches(snapshot, None, repeats=False, passive=False, training=training))
    rows, of_scales = on_own_scale(snapshot, rows)
    rows, notes = rows_for(format, rows, relevant)
    withheld = withheld_pairs(snapshot) if training else 0
    whole = snapshot.graph
    users, items = (snapshot.rows_of_ids(side, rows[side[:-1]]) for side in SIDES)
    if whole.kind == "undirected":
        users, items = np.minimum(users, items), np.maximum(users, items)
    graph = SampleGraph.from_pairs(users, items, whole.num_users, whole.num_items, whole.kind)
    pair_of_row = np.searchsorted(graph.keys(), users << 32 | items)
    passive = np.ones(graph.num_observations, bool)
    passive[pair_of_row[rows["task_id"].is_not_null().to_numpy()]] = False

    wanted, thresholds = max(round(share * graph.num_observations), 1), minimums.thresholds(graph)
    held = {"test": held_out(graph, thresholds, passive, wanted, seed)}
    rest = ~held["test"]
    if format == "recbole":
        held["valid"] = np.zeros_like(rest)
        held["valid"][rest] = held_out(graph.keeping(rest), thresholds, passive[rest], -(-wanted // 2), seed)
        rest &= ~held["valid"]
    if empty := [name for name, pairs in held.items() if not pairs.any()]:
        raise InputError(
            f"At this rank the core has no observation to spare for the {empty[0]} part.",
            "Give a lower --rank or --share. `curator audit` shows how deep the core goes.",
        )
    tested = np.zeros(graph.num_nodes, bool)
    tested[graph.users[held["test"]]] = tested[graph.items[held["test"]] + graph.item_offset] = True
    sides = distinct_sides(graph.kind)
    return TrainTestSplit(
        parts={name: rows.filter(pairs[pair_of_row]) for name, pairs in {"train": rest, **held}.items()},
        tested={side: int(tested[graph.nodes(side)].sum()) for side in sides},
        totals={side: len(snapshot.nums[side]) for side in sides},
        nouns=dict(snapshot.nouns),
        is_short=int(held["test"].sum()) < wanted,
        test_answers_left_out=withheld,
        notes=withheld_notes(withheld) + of_scales + notes,
    )
