"""The figures of one played campaign."""

from collections.abc import Iterator, Mapping

import numpy as np

from curator.campaign.rehearsal.truth import ValuedPairs
from curator.compute.graph.sample import SIDES, Ints, Mask, SampleGraph, Side

Groups = Mapping[str, tuple[Side, Ints]]
Errors = tuple[ValuedPairs, ValuedPairs] | None


def overall(graph: SampleGraph, core: Mask, errors: Errors) -> dict[str, float | None]:
    users, items = (float(core[graph.nodes(side)].mean()) for side in SIDES)
    shares = {"coverage": float(core.mean()), "cell_coverage": users * items}
    return shares | _error_figures(errors, "users", np.ones(graph.num_users, bool))


def by_group(graph: SampleGraph, core: Mask, errors: Errors, groups: Groups) -> Iterator[dict[str, object]]:
    for name, (side, rows) in groups.items():
        inside = core[graph.nodes(side)]
        members = np.zeros(len(inside), bool)
        members[rows] = True
        figures = {"group": name, "total": len(rows), "coverage": float(inside[rows].mean())}
        yield figures | _error_figures(errors, side, members)


def _error_figures(errors: Errors, side: Side, members: Mask) -> dict[str, float | None]:
    """Root mean squared errors. A group can have no cell in the test set, and then it has no test error."""
    if errors is None:
        return {}
    own = (cells.values[members[getattr(cells.pairs, side)]] for cells in errors)
    true, test = (float(np.sqrt(squares.mean())) if len(squares) else None for squares in own)
    return {
        "true_error": true,
        "test_error": test,
        "gap": None if true is None or test is None else true - test,
    }
