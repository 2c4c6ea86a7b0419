"""Small random problems."""

import itertools
from dataclasses import replace

import numpy as np

from curator.compute.graph.sample import SampleGraph
from curator.planning.problem import Floor, Pairs, Problem, Quota, Response, Rules

LIMITS = ("user_caps", "item_caps", "available", "forbidden", "eligible", "costs")
KINDS = ("bipartite", "bipartite", "directed", "undirected")


def random_problem(rng, objective, kind="bipartite", limits=(), most_open=10, most_items=5):
    items = int(rng.integers(3, most_items + 1))
    users = int(rng.integers(3, 6)) if kind == "bipartite" else items
    cells = [(u, i) for u in range(users) for i in range(items) if kind != "undirected" or u < i]
    missing = rng.integers(3, (most_open // 2 if kind == "undirected" else most_open) + 1)
    seen = rng.permutation(cells)[min(missing, len(cells) - 1) :]
    graph = SampleGraph.from_pairs(seen[:, 0], seen[:, 1], users, items, kind)
    rank = int(rng.integers(2, min(users, items) + (kind == "bipartite")))
    uneven = kind != "undirected" and objective != "identify" and rng.random() < 0.25
    thresholds = graph.thresholds(int(rng.integers(0, rank)) if uneven else rank, rank)
    return Problem(graph, thresholds, objective, _rules(rng, graph, limits), prefer="affinity")


def posed(rng, goal, features):
    """A problem for a goal such as `grow budget`, with up to two random limits."""
    kind = (
        "bipartite"
        if "recruits" in features
        else rng.choice(KINDS[: 4 - bool({"quota", "barred"} & set(features))])
    )
    limits = [*rng.choice(LIMITS, rng.integers(3), replace=False), *["available"] * ("recruits" in features)]
    sizes = (5, 3) if "recruits" in features else (8, 5) if "identify" in goal else (10, 5)
    problem = random_problem(rng, goal.split()[0], str(kind), limits, *sizes)
    for feature in sorted({*features, *goal.split()} & set(_FEATURES), key=list(_FEATURES).index):
        problem = replace(problem, **_FEATURES[feature](rng, problem))
    return problem


def _prices(low, high):
    def priced(rng, problem):
        users, items = (
            rng.integers(low, high, size) for size in (problem.graph.num_users, problem.graph.num_items)
        )
        return {"rules": replace(problem.rules, user_costs=users, item_costs=items * rng.integers(2))}

    return priced


def _barred(rng, problem):
    caps = problem.rules.item_caps * (np.arange(problem.graph.num_items) > 0)
    return {"barred": np.array([problem.graph.item_offset]), "rules": replace(problem.rules, item_caps=caps)}


def _some_open(rng, problem, most):
    """Pairs that could be asked together."""
    rules, chosen = problem.rules, []
    for user, item in rng.permutation(open_pairs(problem)).tolist()[: rng.integers(1, most + 1)]:
        users, items = [own for own, _ in chosen], [own for _, own in chosen]
        has_room = users.count(user) < rules.user_caps[user] and items.count(item) < rules.item_caps[item]
        chosen += [(user, item)] * bool(has_room and (item, user) not in chosen)
    return as_pairs(chosen)


def _tasks_out(rng, problem):
    out = _some_open(rng, problem, 3)
    rules = replace(problem.rules, forbidden=problem.rules.forbidden + out)
    return {"outstanding": out, "outstanding_chances": np.ones(len(out)), "rules": rules}


def _non_response(rng, problem):
    rates = rng.uniform(0.5, 1, problem.graph.num_users), np.ones(problem.graph.num_items)
    chances = rng.uniform(0.3, 1, len(problem.outstanding))
    return {"response": Response(*rates, rng.choice([0, 0.1])), "outstanding_chances": chances}


def _quota(rng, problem):
    groups = rng.permutation(np.r_[0, 1, rng.integers(-1, 2, problem.graph.num_users - 2)])
    return {"quota": Quota(groups, ("a", "b"), 1, problem.barred - problem.graph.item_offset)}


def _floors(rng, problem):
    nodes = [
        np.union1d(0, np.flatnonzero(rng.random(problem.graph.num_nodes) < 0.7))
        for _ in range(rng.integers(1, 3))
    ]
    return {"floors": tuple(Floor(own, int(rng.integers(1, len(own) + 1)), "coverage") for own in nodes)}


def _weights(rng, problem):
    size = problem.graph.num_nodes
    return {
        "weights": rng.integers(0, 3, size) * rng.choice([0.5, 1e8])
        + rng.integers(0, 3, size) * rng.choice([0, 1e-6])
    }


def _halves(rng, problem):
    halves = np.array_split(rng.permutation(problem.graph.num_nodes), 2)
    return {"worst_first": tuple(Floor(half, 0, "worst-first") for half in halves)}


def _budget(rng, problem):
    price = problem.rules.user_costs.mean() + problem.rules.item_costs.mean()
    return {"budget": problem.rules.cost(problem.pinned) + int(price * rng.integers(0, 6))}


_FEATURES = {  # in the order in which they are added
    "huge prices": _prices(3 * 10**8, 10**9),
    "fine prices": _prices(10**9 - 4, 10**9),
    "barred": _barred,
    "tasks out": _tasks_out,
    "pins": lambda rng, problem: {"pinned": _some_open(rng, problem, 2)},
    "non-response": _non_response,
    "recruits": lambda rng, problem: {"max_recruits": int(rng.integers(1, 3))},
    "quota": _quota,
    "floors": _floors,
    "weights": _weights,
    "worst-first": _halves,
    "budget": _budget,
    "later rounds": lambda rng, problem: {"later_budget": 1 + problem.budget // 2},
}


def _rules(rng, graph, limits):
    users, items = graph.num_users, graph.num_items
    choices = {
        "user_caps": {"user_caps": rng.integers(1, 4, users)},
        "item_caps": {"item_caps": rng.integers(1, 4, items)},
        "available": {"available": rng.random(users) < 0.8},
        "forbidden": {"forbidden": Pairs(rng.integers(0, users, 2), rng.integers(0, items, 2))},
        "eligible": {
            "user_class": rng.integers(0, 2, users),
            "item_class": rng.integers(0, 3, items),
            "eligible": rng.random((2, 3)) < 0.75,
        },
        "costs": {"user_costs": rng.integers(0, 5, users), "item_costs": rng.integers(0, 3, items)},
    }
    return replace(
        Rules.free(graph), **{key: value for limit in limits for key, value in choices.get(limit, {}).items()}
    )


def listed(pairs):
    return list(zip(pairs.users.tolist(), pairs.items.tolist(), strict=True))


def as_pairs(tasks):
    return Pairs([user for user, _ in tasks], [item for _, item in tasks])


def _cell(graph, pair):
    return tuple(sorted(pair)) if graph.is_undirected else pair


def open_pairs(problem):
    graph, rules = problem.graph, problem.rules
    closed = {_cell(graph, pair) for pair in listed(graph) + listed(rules.forbidden)}
    return [
        (user, item)
        for user, item in itertools.product(range(graph.num_users), range(graph.num_items))
        if _cell(graph, (user, item)) not in closed
        and (graph.kind == "bipartite" or user != item)
        and rules.available[user]
        and rules.eligible[rules.user_class[user], rules.item_class[item]]
    ]
