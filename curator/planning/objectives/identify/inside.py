"""Tasks that make the (k+1)-core rigid."""

import numpy as np

from curator.compute.pairing.shares import fill
from curator.compute.rigidity.exact import ExactDraw
from curator.compute.rigidity.freedom import Freedom, Piece, freedom
from curator.planning.effort import Effort
from curator.planning.objectives.identify import kernels, outside
from curator.planning.objectives.identify.algebra import Ledger, stiffen
from curator.planning.problem import Pairs

BRACING_ROUNDS = 4


def stiffen_core(found: Freedom, ledger: Ledger, trial: ExactDraw, effort: Effort) -> tuple[Freedom, int]:
    """Returns the last count that was made, and how many of the ledger's tasks it includes.

    Every task after those is known to remove a direction.
    """
    counted = 0
    for round_number in range(BRACING_ROUNDS):
        large = [piece for piece in found.pieces if piece.motions is None and piece.most > _trivial(piece)]
        if not large or (round_number and effort.is_spent):
            break
        ledger.add(_braces(found, large, ledger, 2**round_number, trial))
        if len(ledger.tasks) == counted:
            break
        found = freedom(ledger.tasks.added_to(ledger.market.graph), found.rank, trial)
        counted = len(ledger.tasks)
    # The pieces are not linked, so each can take those before it as pinned.
    placed = found.anchor.copy()
    for piece in found.pieces:
        placed[piece.block.nodes] = True
        if piece.motions is not None:
            stiffen(piece.motions, ledger, placed)
    return found, counted


def _trivial(piece: Piece) -> int:
    return int(piece.block.gauge.sum())


def _braces(found: Freedom, pieces: list[Piece], ledger: Ledger, boldness: int, trial: ExactDraw) -> Pairs:
    """Tasks for pieces too large for exact algebra, given to the nodes that hold fewest links.

    A probe can confirm rigidity only with links to spare, and the fewer there are the more steps it takes.
    """
    market, rank = ledger.market, found.rank
    graph, needs = market.graph, np.zeros(market.graph.num_nodes, np.int64)
    for piece in pieces:
        block = piece.block
        margin = boldness * float(np.clip(block.coordinates * rank / 1e8, 0.005, 0.1))
        wanted = piece.least - _trivial(piece) + int(margin * block.coordinates) + 1
        holds = kernels.even_holds(block.owners, block.link_slots, len(block.nodes))
        needs[block.nodes] = (
            fill(holds, holds + rank, 0 * holds, len(block.links) + wanted, trial.rng) - holds
        )
    caps = ledger.user_room, ledger.item_room
    state = outside.board(graph, market.rules, caps, ledger.loads, rank, found.core, trial.seed)
    state.alive[:] = found.core
    tasks = outside.as_pairs(graph, kernels.top_up(market.without(ledger.tasks).openings, state, needs))
    return tasks[np.unique(tasks.keys(graph), return_index=True)[1]]
