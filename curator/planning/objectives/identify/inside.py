"""Tasks that make the (k+1)-core rigid, each tested by exact algebra to remove a motion."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Ints, Mask
from curator.compute.pairing.market import Market, fill
from curator.compute.rigidity import exact
from curator.compute.rigidity.block import mask_of
from curator.compute.rigidity.exact import ExactDraw, Motions
from curator.compute.rigidity.freedom import Freedom, Piece, freedom
from curator.deadline import OutOfTime
from curator.planning.effort import Effort
from curator.planning.objectives.identify import kernels, outside
from curator.planning.problem import Pairs

MAX_LISTED_PAIRS = 3_000_000
BRACING_ROUNDS = 4


@dataclass(eq=False)
class Ledger:
    """The tasks so far, and what they leave of the caps."""

    market: Market
    tasks: Pairs

    def __post_init__(self) -> None:
        self.loads = np.zeros(self.market.graph.num_users, np.int64)
        self.user_room = self.market.rules.user_capacity.copy()
        self.item_room = self.market.rules.item_caps.copy()
        tasks, self.tasks = self.tasks, Pairs()
        self.add(tasks)

    def add(self, tasks: Pairs) -> None:
        self.tasks += tasks
        np.add.at(self.loads, tasks.users, 1)
        np.subtract.at(self.user_room, tasks.users, 1)
        np.subtract.at(self.item_room, tasks.items, 1)


def stiffen(space: Motions, ledger: Ledger, partners: Mask) -> Motions:
    """Add tasks between the block and its partners while some remove a motion. Returns the motions left."""
    with suppress(OutOfTime):
        while space.size:
            offers = useful_pairs(space, ledger, partners, 20 * space.size + 2_000)[0]
            offers = offers if len(offers) else useful_pairs(space, ledger, partners, MAX_LISTED_PAIRS)[0]
            if not len(offers):
                break
            offers = _best_first(offers, ledger, space.trial.rng)[: space.size + space.size // 4 + 16]
            space, independent = space.holding(np.stack(offers.ends(ledger.market.graph)))
            ledger.add(offers[independent])
    return space


def useful_pairs(space: Motions, ledger: Ledger, partners: Mask, most: int) -> tuple[Pairs, bool]:
    """Open pairs that some motion strains, from up to `most` tried, and whether every pair was tried."""
    market, motion = ledger.market, space.sample()
    graph, rules = market.graph, market.rules
    moving = mask_of(graph, space.block.nodes[motion.any(axis=(1, 2))])
    rooms, prices = (ledger.user_room, ledger.item_room), (rules.user_costs, rules.item_costs)

    def rows(members: Mask, role: int) -> Ints:
        found = np.flatnonzero(members[graph.nodes(SIDES[role])] & (rooms[role] > 0))
        found = space.trial.rng.permutation(found)
        return found[np.lexsort((ledger.loads[found] if role == 0 else 0 * found, prices[role][found]))]

    products = [(rows(moving, 0), rows(partners, 1)), (rows(partners & ~moving, 0), rows(moving, 1))]
    pairs = sum((_some_pairs(*product, most, space.trial.rng) for product in products), Pairs())
    pairs = pairs[market.are_open(pairs)]
    strained = exact.are_strained(space.block, motion, np.stack(pairs.ends(graph)), space.trial)
    return pairs[strained], all(len(users) * len(items) <= most for users, items in products)


def _some_pairs(users: Ints, items: Ints, most: int, rng: np.random.Generator) -> Pairs:
    """All pairs, or a sample that leans to the front of each list."""
    if len(users) * len(items) <= most:
        return Pairs(np.repeat(users, len(items)), np.tile(items, len(users)))
    return Pairs(*(rows[(len(rows) * rng.random(most) ** 2).astype(int)] for rows in (users, items)))


def _best_first(offers: Pairs, ledger: Ledger, rng: np.random.Generator) -> Pairs:
    """Cheapest first and then in turns, and so few that the caps would allow them all."""
    rules = ledger.market.rules
    offers = offers[rng.permutation(len(offers))]
    offers = offers[np.argsort(rules.costs(offers), kind="stable")]
    turns = _turns(offers.users)
    order = np.lexsort((ledger.loads[offers.users] + turns, rules.costs(offers)))
    offers = offers[order[(turns < ledger.user_room[offers.users])[order]]]
    return offers[_turns(offers.items) < ledger.item_room[offers.items]]


def _turns(rows: Ints) -> Ints:
    """How often each row has come before."""
    return pl.DataFrame({"row": rows}).select(pl.int_range(pl.len()).over("row")).to_series().to_numpy()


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
