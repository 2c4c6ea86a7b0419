"""Lists of entities and of tasks. Only a window of a list is ever given names."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from curator.compute.graph import coverage
from curator.compute.graph.memo import remembered
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints, Side
from curator.store import browse
from curator.store.database import Database
from curator.store.snapshot import Snapshot, stored_side

Show = Literal["all", "outside", "inside", "marked", "excluded"]
Sort = Literal["id", "label", "degree", "core_number", "shortfall"]


@dataclass(frozen=True)
class EntityQuery:
    side: Side = "users"
    search: str = ""
    show: Show = "all"
    sort: Sort = "core_number"
    descending: bool = False


@dataclass(frozen=True)
class Entity:
    """An excluded entity has no figures."""

    side: Side
    num: int
    id: str
    label: str | None
    marks: tuple[str, ...]
    degree: int | None = None
    core_number: int | None = None
    shortfall: int | None = None

    @property
    def excluded(self) -> bool:
        return self.degree is None


@dataclass(frozen=True, eq=False)
class EntityList:
    snapshot: Snapshot
    side: Side
    rank: int
    nums: Ints

    @property
    def total(self) -> int:
        return len(self.nums)

    def window(self, offset: int, limit: int) -> list[Entity]:
        snapshot, nums = self.snapshot, self.nums[offset : offset + limit]
        names = browse.entity_window(snapshot.database, stored_side(snapshot.graph.kind, self.side), nums)
        entities = []
        for num, row in zip(nums.tolist(), snapshot.rows_of_nums(self.side, nums).tolist(), strict=True):
            id_, label, marks = names[num]
            entities.append(Entity(self.side, num, id_, label, tuple(marks), *self._figures(row)))
        return entities

    def _figures(self, row: int) -> tuple[int, ...]:
        if row < 0:
            return ()
        graph = self.snapshot.graph
        node, depths = graph.nodes(self.side).start + row, coverage.depths(graph)
        held = self.rank if depths[node] >= self.rank else (depths[graph.neighbours(node)] >= self.rank).sum()
        return int(graph.degrees[node]), int(depths[node]), self.rank - int(held)


def entity_list(snapshot: Snapshot, query: EntityQuery, rank: int) -> EntityList:
    graph, side = snapshot.graph, query.side
    stored = stored_side(graph.kind, side)
    if query.show == "excluded":
        nums = np.unique(browse.nums_excluded(snapshot.database, stored))
    else:
        rows = _sorted_rows(
            snapshot, side, query.sort, query.descending, rank if query.sort == "shortfall" else 0
        )
        if query.show in ("inside", "outside"):
            inside = coverage.depths(graph)[graph.nodes(side)] >= rank
            rows = rows[inside[rows] == (query.show == "inside")]
        nums = snapshot.nums[side][rows]
    if query.show == "marked":
        nums = nums[np.isin(nums, browse.nums_marked(snapshot.database, stored))]
    if query.search:
        nums = nums[np.isin(nums, _matches(snapshot, stored, query.search))]
    return EntityList(snapshot, side, rank, nums)


def neighbour_list(snapshot: Snapshot, entity: Entity, rank: int) -> EntityList:
    """Those that the entity has been observed with, the shallowest first."""
    graph = snapshot.graph
    other: Side = "items" if entity.side == "users" and not graph.is_undirected else "users"
    (row,) = snapshot.rows_of_nums(entity.side, np.array([entity.num]))
    nodes = graph.neighbours(graph.nodes(entity.side).start + row) if row >= 0 else np.zeros(0, int)
    nodes = nodes[np.argsort(coverage.depths(graph)[nodes], kind="stable")]
    return EntityList(snapshot, other, rank, snapshot.nums[other][nodes - graph.nodes(other).start])


@remembered
def _matches(snapshot: Snapshot, stored: str, text: str) -> Ints:
    return browse.nums_matching(snapshot.database, stored, text)


@remembered
def _sorted_rows(snapshot: Snapshot, side: Side, sort: Sort, descending: bool, rank: int) -> Ints:
    graph = snapshot.graph
    if sort in ("id", "label"):
        nums = browse.nums_in_order(snapshot.database, stored_side(graph.kind, side), sort, descending)
        rows = snapshot.rows_of_nums(side, nums)
        return rows[rows >= 0]
    if sort == "shortfall":
        figure = coverage.shortfalls(graph, Minimums.of(rank))
    else:
        figure = graph.degrees if sort == "degree" else coverage.depths(graph)
    keys = (figure.astype(np.int64) << 32 | graph.degrees)[graph.nodes(side)]
    return np.argsort(-keys if descending else keys, kind="stable")


class Task(NamedTuple):
    task_id: str
    user: str
    user_label: str | None
    item: str
    item_label: str | None
    reason: str
    state: str


@dataclass(frozen=True, eq=False)
class TaskList:
    database: Database
    plan_id: int
    total: int

    def window(self, offset: int, limit: int) -> list[Task]:
        return [Task(*row) for row in browse.task_window(self.database, self.plan_id, offset, limit)]
