"""Who may be asked what, at which price, and how likely they are to answer."""

import numpy as np

from curator.compute.graph.sample import SIDES, Ints, Mask, Side
from curator.compute.pairing.rules import NO_CAP
from curator.data.readers.numbers import parse_numbers
from curator.errors import InputError
from curator.planning.options import PlanOptions
from curator.planning.problem import Response, Rules
from curator.planning.request import Request
from curator.planning.results.sentences import amount
from curator.planning.setup.eligibility import eligibility
from curator.planning.setup.history import History
from curator.planning.setup.lists import pairs_of, rows_of
from curator.planning.setup.numbers import Prices, on_either_side, per_row
from curator.store.plans import latest_options, marked_rows
from curator.store.snapshot import Snapshot
from curator.text import count

TOTALS, PRICES = ("total_per_user", "total_budget"), ("cost_per_user", "cost_per_item")


def with_totals(snapshot: Snapshot, request: Request) -> Request:
    """A limit on the whole campaign passes from each plan to the next, until another is given."""
    before = latest_options(snapshot.database, TOTALS + PRICES)
    kept = {name: before[name] for name in TOTALS if name in before and name not in request.given()}
    if "total_budget" in kept and request.has_prices != bool(before.keys() & PRICES):
        unit = (
            "tasks, and this plan has prices" if request.has_prices else "money, and this plan has no prices"
        )
        hint = "Price it like the last plan, or give --total-budget again."
        raise InputError(f"The campaign's budget of {amount(kept['total_budget'])} counts {unit}.", hint)
    return request.but(**kept)


def budgets(
    request: Request, history: History, prices: Prices, notes: list[str]
) -> tuple[int | None, int, int | None]:
    """In price units: this plan's budget, the later rounds', and what the campaign has left."""
    budget, total = request.options["budget"], request.options["total_budget"]
    now = None if budget is None else prices.units(budget)
    later = prices.units(request.options["later_budget"])
    if total is None:
        return now, later, None
    spent = round(float(history.paid["cost"].sum()), 6) if request.has_prices else len(history.paid)
    left = prices.units(max(0, total - spent))
    notes.append(f"Of the campaign's budget of {amount(total)}, earlier rounds have taken {amount(spent)}.")
    return now and min(now, left), min(later, max(0, left - (now or 0))), left


def rules(
    snapshot: Snapshot,
    request: Request,
    history: History,
    barred: Mask,
    response: Response | None,
    notes: list[str],
) -> tuple[Rules, Prices]:
    options, graph = request.options, snapshot.graph
    available = np.full(graph.num_users, options["available"] is None)
    listed = rows_of(snapshot, "users", options["available"] or [], "available", notes)
    available[listed[listed >= 0]] = True
    available[marked_rows(snapshot, "users", "unavailable")] = False
    user_caps = _caps(snapshot, "users", options["max_per_user"], "max_per_user")
    item_caps = _caps(snapshot, "items", options["max_per_item"], "max_per_item") * ~barred
    if (total := options["total_per_user"]) is not None:
        users, totals = history.paid["user"].to_numpy(), _caps(snapshot, "users", total, "total_per_user")
        left = totals - np.bincount(users[users >= 0], minlength=graph.num_users) * (totals < NO_CAP)
        user_caps = np.minimum(user_caps, left.clip(0))
        notes.append(f"Over the whole campaign nobody gets more tasks than {total!r}.")
    if response is not None:
        available, item_caps = available & (response.user_rates > 0), item_caps * (response.item_rates > 0)
    if graph.kind == "bipartite":
        item_caps[marked_rows(snapshot, "items", "unavailable")] = 0
    prices = Prices.of(snapshot, request, (available & (user_caps > 0), item_caps > 0))
    forbidden = pairs_of(snapshot, options["forbid"], "forbid", notes) + history.never_again
    eligible = eligibility(snapshot, tuple(options["match"]))
    return Rules(user_caps, item_caps, available, prices.users, prices.items, *eligible, forbidden), prices


def _caps(snapshot: Snapshot, side: Side, given: int | str | None, option: str) -> Ints:
    return np.nan_to_num(per_row(snapshot, side, given, option), nan=NO_CAP).astype(np.int64)


def unmoderated(snapshot: Snapshot, options: PlanOptions, notes: list[str]) -> Mask:
    """Polis marks a comment 1 if it is accepted, -1 if it is rejected, and 0 until a moderator has looked."""
    if "moderated" not in map(str.casefold, snapshot.attribute_names("items")):
        return np.zeros(snapshot.graph.num_items, bool)
    codes, noun = parse_numbers(snapshot.attribute("items", "moderated")).to_numpy(), snapshot.nouns["items"]
    rejected, waiting = ~np.isin(codes, (0, 1)), (codes == 0) & (not options["include_unmoderated"])
    if rejected.any():
        notes.append(
            f"Nobody is asked about {count(rejected.sum(), noun)} whose `moderated` is -1 (rejected) "
            "or blank. They stay in every total unless you exclude them."
        )
    if waiting.any():
        notes.append(
            f"Nobody is asked about {count(waiting.sum(), noun)} that no moderator has looked at. Voters "
            "may well have seen them, unless moderation was strict; --include-unmoderated plans for them too."
        )
    return rejected | waiting


def response(snapshot: Snapshot, options: PlanOptions, history: History) -> Response | None:
    """The rate that is given, or else the one seen so far."""
    graph, given, dropout = snapshot.graph, options["response_rate"], options["dropout"]
    if isinstance(given, str):
        rates = {side: np.ones(len(snapshot.nums[side])) for side in SIDES}
        for side, values in on_either_side(snapshot, given, "response_rate", most=1).items():
            known = values[~np.isnan(values)]
            rates[side] = np.nan_to_num(values, nan=float(known.mean()) if len(known) else 1.0)
        return Response(rates["users"], rates["items"], dropout)
    if given is None and (seen := history.forecast(graph, dropout)):
        return seen
    return None if given is None and not dropout else Response.uniform(graph, float(given or 1), dropout)
