"""How good each item is to ask about. The weights were chosen by rehearsal; docs/live.md has the results."""

import numpy as np

from curator.campaign.serving.dispatch import kernels
from curator.campaign.serving.dispatch.futures import CORE, FIRST_GUESS, HORIZONS, STEADY, Futures
from curator.compute.graph.sample import Floats

# A future's say grows with these powers of its horizon, as the budget ends and as it begins,
PATIENCE_AT_END, PATIENCE_AT_START = 0.4, 1.9
# and with this power of its yield, so that a cluster which is nearly complete gets finished.
HASTE = 1.1
# Below this pace the campaign is ebbing, whatever the budget, and haste grows by up to so much.
EBBING, MORE_HASTE = 0.75, 5.0
# Someone outside the core also needs the item itself to end up inside.
SAFETY, SAFETY_PATIENCE = 0.7, 0.7
# An item that lacks many is begun early, since each must come from a different person.
DEPTH = 0.3
GOALS_FIRST = 2.0  # more than all the votes together
# Where the futures are silent: the item nearest to the core, and then one that a full turnout would bring in.
NEARNESS, NEARNESS_OUTSIDE, PLANNED = 0.03, 0.1, 0.002


def even_scores(futures: Futures, row: int) -> Floats:
    """What lacks most goes first, so that the last people still find enough different items."""
    return futures.lacks[row, futures.ledger.problem.graph.nodes("items")].clip(0) * 1.0


def guessed_scores(futures: Futures, is_outside: bool, pace: float) -> Floats:
    """The futures vote for the items that they choose and that still lack answers."""
    problem = futures.ledger.problem
    items = problem.graph.nodes("items")
    lacks = futures.lacks[CORE, items]
    scores = (NEARNESS_OUTSIDE if is_outside else NEARNESS) * (lacks > 0) / np.sqrt(np.maximum(lacks, 1))
    scores += PLANNED * futures.chosen[STEADY, items]
    if futures.goals_lack:  # These go first, while enough different people are still to come.
        is_aimed_at = futures.chosen[STEADY, items] | futures.chosen[-1, items]
        scores += GOALS_FIRST * (not is_outside) * (futures.for_goals[items] & is_aimed_at & (lacks > 0))
    share_left = futures.ledger.left / problem.budget if problem.budget else 0
    ebb = max(0.0, 1 - pace / EBBING)
    patience = PATIENCE_AT_END + share_left * (1 - ebb) * (PATIENCE_AT_START - PATIENCE_AT_END)
    wanted = HORIZONS**patience * futures.yields ** (HASTE + ebb * MORE_HASTE)
    safe = HORIZONS**SAFETY_PATIENCE
    wanted, safe = wanted / wanted.sum(), SAFETY * is_outside * safe / safe.sum()
    for row, says in enumerate(zip(wanted, safe, strict=True), FIRST_GUESS):
        kernels.add_votes(scores, futures.chosen[row, items], futures.lacks[row, items], *says, DEPTH)
    return scores
