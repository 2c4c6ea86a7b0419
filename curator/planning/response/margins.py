"""How many tasks to ask of a node so that enough of them are answered."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

from curator.compute.graph.sample import Floats, Ints
from curator.compute.pairing.market import Market
from curator.planning.problem import Problem, Response

RATE_STEPS = 50
TIERS = 4
NEGLIGIBLE = 2e-4


class Margins:
    """A node's rate is its own times that of the partners it is likely to get."""

    def __init__(self, problem: Problem, response: Response) -> None:
        self.problem, self.response, graph = problem, response, problem.graph
        users, items = response.user_rates, response.item_rates
        self.askable = users[problem.rules.user_capacity > 0] if problem.rules.user_capacity.any() else users
        as_user = users * _upper_mean(items)
        as_item = items * _upper_mean(self.askable) * (1 - response.dropout)
        rates = (as_user + as_item) / 2 if graph.is_undirected else np.r_[as_user, as_item]
        self.rates = np.clip(
            np.floor(rates * RATE_STEPS + 1e-9) / RATE_STEPS, rates.clip(0.002, 1 / RATE_STEPS), 1
        )
        self.rates = self.rates.round(3)

    @cached_property
    def market(self) -> Market:
        """Of equally priced partners, those who answer best come first."""
        rules, response = self.problem.rules, self.response
        user_tiers = _tiers(response.user_rates, self.askable)
        item_tiers = _tiers(response.item_rates, response.item_rates)
        scale = 1 + 8 * int(user_tiers.max() + item_tiers.max())
        user_costs, item_costs = scale * rules.user_costs + user_tiers, scale * rules.item_costs + item_tiers
        return Market(self.problem.graph, replace(rules, user_costs=user_costs, item_costs=item_costs))

    def asks(self, nodes: Ints, lacks: Ints, room: Ints, confidence: float) -> Ints:
        """The fewest asks that meet each lack with this chance; where room runs out, as many as there is."""
        keys, place = np.unique(
            np.rint(self.rates[nodes] * 1000).astype(np.int64) << 32 | lacks, return_inverse=True
        )
        rates, needed = (keys >> 32) / 1000, keys & 0xFFFFFFFF
        low, high = needed, np.ceil(2 * (needed + 12) / rates).astype(np.int64)
        while (low < high).any():
            middle = (low + high) // 2
            enough = _at_least(needed, middle, rates) >= confidence
            low, high = np.where(enough, low, middle + 1), np.where(enough, middle, high)
        return np.maximum(lacks, np.minimum(low[place], room))

    def topped_up(self, nodes: Ints, lacks: Ints, asks: Ints, room: Ints, spare: int) -> Ints:
        """Give spare asks to the nodes whose chance they raise most."""
        asks, rates = asks.copy(), self.rates[nodes]
        while spare > 0:
            raised = (_at_least(lacks, asks + 1, rates) - _at_least(lacks, asks, rates)) * (asks < room)
            takers = np.argsort(-raised, kind="stable")[: min(spare, 1 + len(nodes) // 8)]
            takers = takers[raised[takers] > NEGLIGIBLE]
            if not len(takers):
                break
            asks[takers] += 1
            spare -= len(takers)
        return asks


def _at_least(answers: Ints, asks: Ints, rates: Floats) -> Floats:
    return np.where(answers > 0, bdtrc(np.minimum(answers - 1, asks), asks, rates), 1.0)


def _upper_mean(rates: Floats) -> float:
    return float(rates[rates >= np.median(rates)].mean())


def _tiers(rates: Floats, among: Floats) -> Ints:
    """0 for the better half, so that no one person gets all the work, and then by fifths below it."""
    return (
        np.ceil(5 * (1 - rates / np.maximum(np.median(among), 1e-9)) - 0.25).clip(0, TIERS).astype(np.int64)
    )
