"""Rows that eligibility implies. There are too many to list, so each is found when a solution breaks it."""

import numpy as np

from curator.compute.graph.sample import Floats, Mask
from curator.planning.objectives.grow.selection.rows import Row, RowMaker

MAX_CUTS = 32
RESOLUTION = 1000


class EligibilityCuts:
    def __init__(self, maker: RowMaker) -> None:
        self.maker, self.rules, self.graph = maker, maker.problem.rules, maker.graph
        self.seen: set[bytes] = set()

    def broken_by(self, lacks: Floats, chosen: Floats) -> list[Row]:
        """New rows for a solution, whole or fractional, over the candidates."""
        if self.rules.eligible.all() or self.graph.is_undirected or len(self.seen) >= MAX_CUTS:
            return []
        lack, member = np.zeros(self.graph.num_nodes), self.maker.problem.core.astype(float)
        lack[self.maker.nodes], member[self.maker.nodes] = lacks, chosen
        user_lack, item_lack = self._by_class(lack)
        user_room, item_room = self._by_class(member * sum(self.maker.rooms))
        rows: list[Row] = []
        users, items = self._heaviest_unmatched(user_lack, item_lack)
        if user_lack[users].sum() + item_lack[items].sum() > max(user_lack.sum(), item_lack.sum()) + 0.5:
            rows += self.maker.cost_rows(self._nodes(users, items)) if self._is_new(0, users, items) else []
        users, items = self._heaviest_unmatched(user_room, item_lack)
        if item_lack[items].sum() > user_room[~users].sum() + 0.5 and self._is_new(1, users, items):
            rows += self._supply_rows(self._nodes(users & False, items), self._nodes(~users, items & False))
        users, items = self._heaviest_unmatched(user_lack, item_room)
        if user_lack[users].sum() > item_room[~items].sum() + 0.5 and self._is_new(2, users, items):
            rows += self._supply_rows(self._nodes(users, items & False), self._nodes(users & False, ~items))
        return rows

    def _supply_rows(self, lacking: Floats, suppliers: Floats) -> list[Row]:
        return list(self.maker.supply_rows(lacking, suppliers * sum(self.maker.rooms)))

    def _is_new(self, kind: int, users: Mask, items: Mask) -> bool:
        known = len(self.seen)
        self.seen.add(bytes([kind]) + users.tobytes() + items.tobytes())
        return len(self.seen) > known

    def _by_class(self, amounts: Floats) -> tuple[Floats, Floats]:
        rules, graph = self.rules, self.graph
        users = np.bincount(rules.user_class, amounts[graph.nodes("users")], rules.eligible.shape[0])
        items = np.bincount(rules.item_class, amounts[graph.nodes("items")], rules.eligible.shape[1])
        return users.astype(float), items.astype(float)

    def _nodes(self, users: Mask, items: Mask) -> Floats:
        return np.r_[users[self.rules.user_class], items[self.rules.item_class]].astype(float)

    def _heaviest_unmatched(self, users: Floats, items: Floats) -> tuple[Mask, Mask]:
        """The heaviest classes of which no two may be paired: what a minimum cut leaves uncovered."""
        from ortools.graph.python.max_flow import SimpleMaxFlow

        first, second = np.nonzero(self.rules.eligible)
        weights = (np.r_[users, items] * RESOLUTION).astype(np.int64) + 1
        classes, source, sink = np.arange(len(weights)), len(weights), len(weights) + 1
        is_user, flow = classes < len(users), SimpleMaxFlow()
        flow.add_arcs_with_capacity(
            np.where(is_user, source, classes), np.where(is_user, classes, sink), weights
        )
        flow.add_arcs_with_capacity(first, len(users) + second, weights[first] + 1)
        if flow.solve(source, sink) != flow.OPTIMAL:  # an overflow; no classes at all give no row
            return users < 0, items < 0
        with_source = np.isin(classes, flow.get_source_side_min_cut())
        return with_source[is_user], ~with_source[~is_user]
