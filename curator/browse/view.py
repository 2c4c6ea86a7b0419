"""One revision of the data, as a screen looks at it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from curator.audit import tables
from curator.audit.groups import grouping, is_binned, suggested_groups
from curator.audit.result import least_heard
from curator.browse.lists import Entity, EntityList, EntityQuery, TaskList, entity_list, neighbour_list
from curator.browse.maps import MatrixMap, density_map
from curator.compute.graph import coverage
from curator.compute.graph.memo import remembered
from curator.compute.graph.minimums import MAX_RANK, Minimums
from curator.compute.graph.sample import SIDES, Floats, Ints, Kind, SampleGraph, Side, distinct_sides
from curator.errors import InputError
from curator.store import browse
from curator.store.snapshot import Snapshot, stored_side
from curator.text import quoted

TELLING_COVERAGE = 0.65
FIRST_BUDGETS = (20, 50, 100, 200, 500, 1000)


class Group(NamedTuple):
    name: str
    total: int
    in_core: int
    share: float
    curve: Floats  # its share at every rank
    unheard: int | None


class GroupChoices(NamedTuple):
    """Numbers in bins, such as timestamps, are seldom meant: they come last, and are never the default."""

    specs: list[str]
    default: str | None


@dataclass(frozen=True, eq=False)
class GroupTable:
    side: Side
    names: list[str]
    in_core: Ints  # groups by ranks
    unheard: dict[str, int]  # empty unless they are groups of people
    least_heard: str

    def at(self, rank: int) -> list[Group]:
        """The worst covered first, then the least heard, then the largest."""
        totals, inside = self.in_core[:, 0], self.in_core[:, min(rank, self.in_core.shape[1] - 1)]
        unheard = np.array([self.unheard.get(name, 0) for name in self.names])
        curves = self.in_core / totals[:, None]
        return [
            Group(
                self.names[place],
                int(totals[place]),
                int(inside[place]),
                inside[place] / totals[place],
                curves[place],
                self.unheard.get(self.names[place]),
            )
            for place in np.lexsort((-totals, -unheard, inside / totals))
        ]


class View:
    """Making one does the slow work.

    After that its attributes and `at` touch neither the store nor the graph.
    """

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, graph = snapshot, snapshot.graph
        self.revision = snapshot.revision
        self.kind: Kind = graph.kind
        self.sides = distinct_sides(graph.kind)
        self.nouns, self.excluded = snapshot.nouns, snapshot.excluded
        self.totals = {
            "users": graph.num_users,
            "items": graph.num_items,
            "observations": graph.num_observations,
        }
        self.curve: pl.DataFrame = coverage.coverage_curve(graph)
        self.max_core, self.max_rank = len(self.curve) - 2, MAX_RANK
        self.tails = {side: _degree_tail(graph, side) for side in self.sides}
        with snapshot.database.reading():
            shapes = {
                side: browse.shape_of_names(snapshot.database, stored_side(self.kind, side)) for side in SIDES
            }
            self.latest_plan, self.planned_rank = browse.latest_plan(snapshot.database)
        self.has_predicates = snapshot.has_predicates
        self.id_length = {side: length for side, (length, _) in shapes.items()}
        self.titled = {side: titled for side, (_, titled) in shapes.items()}

    def at(self, rank: int) -> dict[str, float]:
        """The coverage curve's columns at one rank."""
        return coverage.coverage_at(self._snapshot.graph, Minimums.of(rank))

    def first_budget(self, rank: int) -> int:
        """A round figure, up to half of what the needier side lacks."""
        graph = self._snapshot.graph
        lacks = max(int((rank - graph.degrees[graph.nodes(side)]).clip(0).sum()) for side in SIDES)
        return max(budget for budget in FIRST_BUDGETS if budget <= max(FIRST_BUDGETS[0], lacks / 2))

    def matrix(self) -> MatrixMap:
        return density_map(self._snapshot.graph)

    def group_choices(self) -> GroupChoices:
        return _group_choices(self._snapshot)

    def groups(self, spec: str, min_per_group: int = 1) -> GroupTable:
        groups = grouping(self._snapshot, spec)
        in_core = tables.group_curves(self._snapshot, spec)["in_core"].to_numpy()
        are_people = tables.are_people(self._snapshot, spec)
        unheard = tables.unheard(self._snapshot, spec, min_per_group) if are_people else {}
        said = least_heard(unheard, min_per_group, self.totals["items"], self.nouns["items"])
        return GroupTable(
            groups.side, list(groups.members), in_core.reshape(-1, len(self.curve)), unheard, said
        )

    def entities(self, query: EntityQuery, rank: int) -> EntityList:
        return entity_list(self._snapshot, query, rank)

    def members(self, spec: str, name: str, rank: int) -> EntityList:
        """A group's entities, the shallowest first."""
        groups = grouping(self._snapshot, spec)
        everyone = self.entities(EntityQuery(groups.side), rank)
        wanted = self._snapshot.nums[groups.side][groups.members.get(name, [])]
        return replace(everyone, nums=everyone.nums[np.isin(everyone.nums, wanted)])

    def entity(self, side: Side, num: int, rank: int) -> Entity:
        return EntityList(self._snapshot, side, rank, np.array([num])).window(0, 1)[0]

    def named(self, side: Side, id_: str, rank: int) -> Entity:
        nums = browse.nums_with_id(self._snapshot.database, stored_side(self.kind, side), id_)
        if not len(nums):
            raise InputError(
                f"{quoted(id_)} is not among the {self.nouns[side]}.", "The data may have changed."
            )
        return self.entity(side, int(nums[0]), rank)

    def neighbours(self, entity: Entity, rank: int) -> EntityList:
        return neighbour_list(self._snapshot, entity, rank)

    def attributes(self, entity: Entity) -> dict[str, str]:
        return browse.attributes_of(self._snapshot.database, stored_side(self.kind, entity.side), entity.num)

    def titles(self, side: Side, ids: list[str]) -> dict[str, str]:
        return browse.labels_of(self._snapshot.database, stored_side(self.kind, side), ids)

    def tasks(self, plan_id: int) -> TaskList:
        database = self._snapshot.database
        return TaskList(database, plan_id, browse.count_tasks(database, plan_id))

    def save_as(self, path: Path) -> None:
        """Copy the whole project to a new file."""
        if path.exists():
            raise InputError(f"{path} is already there.", "Choose another name.")
        browse.copy_project(self._snapshot.database, path)

    def telling_rank(self) -> int:
        """A round rank for a first look, which shows both an inside and an outside."""
        ranks = [rank for rank in tables.ROUND_RANKS if 1 < rank <= self.max_core] or [2]
        return min(ranks, key=lambda rank: abs(self.at(rank)["coverage"] - TELLING_COVERAGE))


@remembered
def _degree_tail(graph: SampleGraph, side: Side) -> tuple[Ints, Floats]:
    """Degrees from 1 up, and the share of the side with at least each."""
    degrees = graph.degrees[graph.nodes(side)]
    at_least = coverage.at_least(np.bincount(degrees, minlength=2))
    steps = np.unique(np.geomspace(1, len(at_least) - 1, 300).round().astype(int))
    return steps, at_least[steps] / max(1, len(degrees))


@remembered
def _group_choices(snapshot: Snapshot) -> GroupChoices:
    with snapshot.database.reading():  # once, not once for each attribute
        specs = suggested_groups(snapshot)
        binned = [spec for spec in specs if is_binned(snapshot, spec)]
    categories = [spec for spec in specs if spec not in binned]
    return GroupChoices([*categories, *binned], next(iter(categories), None))
