"""How many tasks each user and item would take if any pair could be asked. No real plan does better."""

import numpy as np

from curator.compute.graph.sample import Ints
from curator.compute.pairing import kernels
from curator.compute.pairing.market import Market
from curator.compute.pairing.rules import Pairs

UNTANGLING_PASSES = 4


def fill(least: Ints, most: Ints, prices: Ints, total: int, rng: np.random.Generator) -> Ints:
    """Shares from `least` to `most` that sum to `total` where they can: cheapest first, then most even."""
    shares = np.minimum(least, most)
    missing = total - int(shares.sum())
    if missing <= 0:
        return shares
    if total >= most.sum():
        return most.copy()
    order = np.argsort(prices, kind="stable")
    price = prices[order[np.searchsorted(np.cumsum((most - shares)[order]), missing)]]
    shares = np.where(prices < price, most, shares)
    ceiling = np.where(prices == price, most, shares)
    low, high = 0, int(ceiling.max())
    while low < high:
        level = (low + high + 1) // 2
        low, high = (level, high) if np.clip(level, shares, ceiling).sum() <= total else (low, level - 1)
    shares = np.clip(low, shares, ceiling)
    takers = np.flatnonzero((shares == low) & (shares < ceiling))
    shares[rng.choice(takers, total - int(shares.sum()), replace=False)] += 1
    return shares


def deal(market: Market, user_shares: Ints, item_shares: Ints, rng: np.random.Generator) -> Pairs:
    """Open, distinct pairs that use as much of the shares as random swaps can manage."""
    takers = np.flatnonzero(user_shares), np.flatnonzero(item_shares)
    if len(takers[0]) * len(takers[1]) <= user_shares.sum() + market.closed.num_observations:
        every = market.all_open(*takers)  # so nearly full that there may be nothing to choose
        if (
            not market.graph.is_undirected
            and (every.degrees(market.graph) == np.r_[user_shares, item_shares]).all()
        ):
            return every
    users, items = (np.repeat(np.arange(len(shares)), shares) for shares in (user_shares, item_shares))
    rng.shuffle(items)
    if len(users) > len(items):
        rng.shuffle(users)
    # In order of their keys, repeats lie side by side, and the look-ups run through memory in one direction.
    pairs = Pairs(users[: len(items)], items[: len(users)]).in_order(market.graph)
    del users, items
    keys = pairs.keys(market.graph)
    sound = np.r_[True, keys[1:] != keys[:-1]][: len(pairs)] & market.are_open(pairs)
    for _ in range(UNTANGLING_PASSES):
        unsound = int((~sound).sum())
        if unsound:
            keys = np.sort(pairs.keys(market.graph)[sound])
            kernels.untangle(market.openings, pairs.users, pairs.items, sound, keys, int(rng.integers(2**31)))
        if 2 * (~sound).sum() >= unsound:
            break
    return pairs if sound.all() else pairs[sound]
