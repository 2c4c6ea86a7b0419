"""From a sample graph and its values to what `curator.compute.worlds` takes."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from curator.compute.graph.coverage import depths
from curator.compute.graph.sample import Floats, Ints, SampleGraph
from curator.compute.worlds.world import ObservedCells
from curator.data.predictions.values import is_word, observed_values
from curator.errors import InputError
from curator.store.snapshot import Snapshot

NEARLY_ALL = 0.9


@dataclass(frozen=True, eq=False)
class Valued:
    """The observations that worlds must fit: those with a number, or if none has one, all of them as 1."""

    graph: SampleGraph
    values: Floats
    left_out: int

    @classmethod
    def of(cls, graph: SampleGraph, values: Floats) -> Self:
        if not graph.num_observations:
            raise InputError("There are no observations to fit.", "Add some with `curator import`.")
        numbered = np.isfinite(values)
        if numbered.all() or not numbered.any():
            return cls(graph, np.where(numbered, values, 1.0), 0)
        return cls(graph.keeping(numbered), values[numbered], int((~numbered).sum()))

    @property
    def is_lopsided(self) -> bool:
        """Whether the values differ, yet nearly all lie at one end of their range."""
        at_ends = [(self.values == end).mean() for end in (self.values.min(), self.values.max())]
        return bool(NEARLY_ALL <= max(at_ends) < 1)

    @property
    def observations(self) -> ObservedCells:
        graph = self.graph
        return ObservedCells.of(
            graph.users, graph.items, self.values, (graph.num_users, graph.num_items), graph.kind
        )


def values_to_fit(snapshot: Snapshot) -> Floats:
    """NaN for a word, which no world can fit."""
    values = observed_values(snapshot)
    return np.where(is_word(values), np.nan, values)


def depths_by_side(graph: SampleGraph, link: str) -> tuple[Ints, Ints]:
    """Core numbers, or degrees under a link, where only the degree condition carries over."""
    nodes = depths(graph) if link == "identity" else graph.degrees
    return nodes[graph.nodes("users")], nodes[graph.nodes("items")]
