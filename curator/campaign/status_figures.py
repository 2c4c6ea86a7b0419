"""Working out a campaign's status from its tasks and the present core."""

from functools import cache

import numpy as np
import polars as pl

from curator.campaign.distance import Distance, distance_left
from curator.campaign.plan_target import PlanTarget, plain_core
from curator.campaign.status import _COUNTS, STATES, Coverage, Round, Status
from curator.store import links, responses, rounds
from curator.store.collections import list_collections
from curator.store.snapshot import Snapshot


def campaign_status(snapshot: Snapshot, group: str | None) -> Status:
    with snapshot.database.reading() as connection:
        totals, by_round = responses.state_totals(connection), responses.by_round(connection)
        people, items = responses.by_entity(connection, "user"), responses.by_entity(connection, "item")
        collections, latest = list_collections(connection), rounds.latest_plan_id(connection)
        earned = responses.earnings(connection)
        turnout = links.turnout(connection)
        of_core = rounds.latest_core_plan_id(connection)
        wanted = set(filter(None, [*by_round["plan_id"], latest, of_core]))
        plans = {plan_id: rounds.load_plan(connection, plan_id) for plan_id in wanted}
    core_at = cache(lambda minimums: plain_core(snapshot.graph, minimums.thresholds(snapshot.graph)))
    aims = {plan_id: PlanTarget(snapshot, plan, core_at(plan.minimums)) for plan_id, plan in plans.items()}
    tallies = {state: totals.get(state, (0, None)) for state in (*STATES, "retired")}
    has_prices = any(cost is not None for _, cost in tallies.values())
    if group is None and latest is not None:
        group = plans[latest].request.get("group")
    return Status(
        tasks={state: tallies[state][0] for state in STATES},
        retired=tallies["retired"][0],
        spent=float(earned["owed"].sum()) if has_prices else None,
        committed=(tallies["sent"][1] or 0.0) if has_prices else None,
        coverage=None if of_core is None else _coverage(aims[of_core]),
        distance=None if of_core is None else _distance(aims, of_core),
        rounds=tuple(_round(row, aims[row["plan_id"]]) for row in by_round.iter_rows(named=True)),
        people=people.drop("num").rename({"id": "user"}),
        groups=None if group is None else _by_group(snapshot, group, people, items, aims.get(of_core or 0)),
        collections=collections,
        graph=snapshot.graph.kind,
        nouns=snapshot.nouns,
        excluded=snapshot.excluded,
        owed=_owed(earned),
        turnout=turnout,
    )


def _owed(earned: pl.DataFrame) -> pl.DataFrame:
    """With a column for each round, since people are often paid as the rounds end."""

    def total(prices: pl.Expr) -> pl.Expr:
        return pl.when(earned["owed"].is_not_null().any()).then(prices.sum().round(6))

    rounds = earned["round"].unique().sort()
    per_round = {f"round_{n}": total(pl.col("owed").filter(pl.col("round") == n)) for n in rounds}
    return earned.group_by("user", "label", maintain_order=True).agg(
        pl.col("answered", "unpriced").sum(), owed=total(pl.col("owed")), **per_round
    )


def _distance(aims: dict[int, PlanTarget], latest: int) -> Distance:
    return distance_left(
        aims[latest], aims.get(aims[latest].plan.result.get("campaign", latest), aims[latest])
    )


def _round(tally: dict, aim: PlanTarget) -> Round:
    return Round(**tally, promised=int(aim.promised.sum()), realised=int((aim.promised & aim.core).sum()))


def _coverage(aim: PlanTarget) -> Coverage:
    realised = int(aim.core.sum()) / max(len(aim.core), 1)
    figures = aim.plan.result
    # An early round's own tasks reach less than it promises.
    promised = (aim.core | aim.promised).mean() if "eventual_gain" in figures else figures["coverage_after"]
    return Coverage(aim.plan.plan_id, aim.plan.minimums, float(promised), realised)


def _by_group(
    snapshot: Snapshot, spec: str, people: pl.DataFrame, items: pl.DataFrame, aim: PlanTarget | None
) -> pl.DataFrame:
    """`coverage` is the share of the group in the latest plan's core."""
    from curator.audit.groups import grouping

    groups = grouping(snapshot, spec)
    tallies = people if groups.side == "users" else items
    rows = snapshot.rows_of_nums(groups.side, tallies["num"].to_numpy())
    counts, spent = tallies.select(*_COUNTS).to_numpy(), tallies["spent"].fill_null(0).to_numpy()
    within = {name: np.isin(rows, members) for name, members in groups.members.items()}
    table = pl.DataFrame(
        [(name, *counts[own].sum(axis=0).tolist(), spent[own].sum()) for name, own in within.items()],
        {"group": pl.String} | dict.fromkeys(_COUNTS, pl.Int64) | {"spent": pl.Float64},
        orient="row",
    )
    response = (pl.col("answered") / pl.col("asked")).fill_nan(None)
    cost = pl.when(tallies["spent"].is_not_null().any()).then("spent")
    core = None if aim is None else aim.core[snapshot.graph.nodes(groups.side)]
    shares = [None if core is None or not len(own) else core[own].mean() for own in groups.members.values()]
    coverage = pl.Series(shares, dtype=pl.Float64)
    return table.select("group", *_COUNTS, response=response, spent=cost, coverage=coverage).sort(
        "response", "group", nulls_last=True
    )
