"""Giving the tasks that some people still hold to others: the same items, within the latest plan's limits."""

from dataclasses import replace

import numpy as np
import polars as pl

from curator.compute.pairing.assignment import assign
from curator.compute.pairing.market import Market
from curator.errors import InputError, NoPlanError
from curator.options import declared
from curator.planning.effort import Effort
from curator.planning.history import History
from curator.planning.objectives import check, objective_named
from curator.planning.options import LimitOptions
from curator.planning.pipeline import prepare, record
from curator.planning.plan import Plan
from curator.planning.problem import Solution, Solved
from curator.planning.reductions import as_if_answered
from curator.planning.request import RANKS, Request
from curator.store.plans import sent_tasks, unsent_items
from curator.store.rounds import expire_tasks
from curator.store.snapshot import Snapshot

KEPT = (*declared(LimitOptions), "group", "min_per_group", "response_rate", "dropout")


def hand_over(snapshot: Snapshot, latest: Plan, user_nums: list[int]) -> int:
    """The new plan's number. The old tasks expire in the transaction that stores it."""
    objective_named(latest.objective).refuse_edits()
    sent, theirs = (
        sent_tasks(snapshot.database),
        pl.col("user_num").is_in(user_nums) & (pl.col("state") == "sent"),
    )
    if not (expiring := len(item_nums := sent.filter(theirs)["item_num"].to_numpy())):
        raise InputError("They have no tasks still out.", "`curator status` shows who has.")
    figures = latest.to_dict()
    if "handed_over" in figures:  # the new plan replaces those tasks if they are not sent yet
        item_nums = np.r_[item_nums, unsent_items(snapshot.database)]
    ranks = {"rank": figures["rank"]} if figures["rank"] else {name: figures[name] for name in RANKS}
    request = Request.of("grow", **ranks, **{name: latest.options.get(name) for name in KEPT})
    sent = sent.with_columns(state=pl.when(theirs).then(pl.lit("expired")).otherwise("state"))
    context = prepare(snapshot, request, History.of(snapshot, tasks=sent))
    problem, graph = as_if_answered(context.problem), snapshot.graph
    stays = ~np.isin(snapshot.nums["users"], user_nums)
    market = Market(problem.graph, replace(problem.rules, available=problem.rules.available & stays))
    items = snapshot.rows_of_nums("items", item_nums)
    needs = np.bincount(graph.item_offset + items[items >= 0], minlength=graph.num_nodes)
    # Only an answer from someone in the core holds an item up, so those people are tried first.
    for members in (problem.core | (needs > 0), np.ones(graph.num_nodes, bool)):
        found = assign(market, members, needs, np.random.default_rng(0), Effort(), problem.quota)
        if found.is_complete:
            break
    else:
        short = context.entities(np.flatnonzero(found.unmet))
        raise NoPlanError(
            f"Nobody else can take {context.named(short)} within the limits. Nothing was changed.",
            "Expire the tasks without --hand-over, and plan again with looser limits.",
            blocked=short,
            proven=found.bound == np.inf,
        )
    cost = problem.rules.cost(found.tasks)
    context = replace(
        context,
        request=context.request.but(budget=context.prices.money(cost)),
        problem=replace(context.problem, budget=cost, floors=()),
    )
    plan = check(context.problem, Solved(Solution(found.tasks, figures={"handed_over": expiring})))
    return record(context, plan, lambda connection, _: expire_tasks(connection, None, 0, user_nums))
