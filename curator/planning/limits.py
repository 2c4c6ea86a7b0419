"""Who may be asked what, at which price, and how likely they are to answer."""

import operator
import re
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, Side
from curator.compute.pairing.rules import NO_CAP
from curator.data.readers.ids import comparable
from curator.data.readers.numbers import attribute_numbers, is_blank, parse_numbers
from curator.errors import InputError
from curator.options import MOST, flag
from curator.planning.history import History
from curator.planning.lists import pairs_of, rows_of
from curator.planning.options import OBJECTIVES, PlanOptions
from curator.planning.problem import Response, Rules
from curator.planning.request import Request
from curator.planning.response import forecast
from curator.store.plans import latest_options, marked_rows
from curator.store.snapshot import Snapshot
from curator.text import amount, count, quoted

PRICE_DIGITS = 6
MAX_PRICE_UNITS = 10**9
TOTALS, PRICES = ("total_per_user", "total_budget"), ("cost_per_user", "cost_per_item")
MAX_CLASS_PAIRS = 25_000_000
_ORDERINGS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}


def per_row(
    snapshot: Snapshot, side: Side, given: float | str | None, option: str, most: float = MOST
) -> Floats:
    """NaN where nothing is given."""
    if not isinstance(given, str):
        return np.full(len(snapshot.nums[side]), np.nan if given is None else float(given))
    text = snapshot.attribute(side, given)
    scale = np.where(text.str.ends_with("%").fill_null(False), 100, 1)
    numbers = attribute_numbers(text.str.strip_chars("%$€£¥ ").rename(given)).to_numpy() / scale
    if len(wrong := np.flatnonzero(~is_blank(text).to_numpy() & ~((numbers >= 0) & (numbers <= most)))):
        row = int(wrong[0])
        raise InputError(
            f"{flag(option)} reads {quoted(given)}, which is {quoted(text[row])} "
            f"for {quoted(snapshot.ids(side)[row])}.",
            f"It must be a number from 0 to {most:,.0f}, or blank.",
        )
    return numbers


def on_either_side(snapshot: Snapshot, name: str, option: str, most: float = MOST) -> dict[Side, Floats]:
    """The attribute's numbers on each side that has it. `users:` or `items:` before the name picks one."""
    prefix, _, rest = name.partition(":")
    readings = [(side, rest) for side in SIDES if prefix == side] or [(side, name) for side in SIDES]
    has = {side: {known.casefold() for known in snapshot.attribute_names(side)} for side in SIDES}
    found = {
        side: per_row(snapshot, side, text, option, most)
        for side, text in readings
        if text.casefold() in has[side]
    }
    if not found:
        known = ", ".join(dict.fromkeys(known for side in SIDES for known in snapshot.attribute_names(side)))
        hint = f"There are: {known}." if known else "Add attributes with `curator attributes`."
        raise InputError(f"{flag(option)} is {quoted(name)}, and there is no such attribute.", hint)
    return found


@dataclass(frozen=True, eq=False)
class Prices:
    """Whole units, each worth `unit` in money. With no prices given, a task costs one unit."""

    users: Ints
    items: Ints
    unit: float

    @classmethod
    def of(cls, snapshot: Snapshot, request: Request, askable: tuple[Mask, Mask]) -> "Prices":
        per_user = request.options["cost_per_user"] or 0 if request.has_prices else 1
        users = _in_millionths(snapshot, "users", per_user, askable[0])
        items = _in_millionths(snapshot, "items", request.options["cost_per_item"] or 0, askable[1])
        step = int(np.gcd.reduce(np.r_[users, items])) or 10**PRICE_DIGITS
        if max(users.max(), items.max()) // step > MAX_PRICE_UNITS:
            raise InputError("The prices span more than nine digits.", "Round them.")
        return cls(users // step, items // step, step / 10**PRICE_DIGITS)

    def units(self, money: float) -> int:
        return round(money * 10**PRICE_DIGITS) // round(self.unit * 10**PRICE_DIGITS)

    def money(self, units: float) -> float:
        amount = round(units * self.unit, PRICE_DIGITS)
        return int(amount) if amount % 1 == 0 else amount


def _in_millionths(snapshot: Snapshot, side: Side, given: float | str, askable: Mask) -> Ints:
    """Those who cannot be asked need no price. They get a usual one."""
    prices = per_row(snapshot, side, given, f"cost_per_{side[:-1]}")
    if len(blank := np.flatnonzero(np.isnan(prices) & askable)):
        example = snapshot.ids(side)[int(blank[0])]
        raise InputError(
            f"{len(blank):,} of the {snapshot.nouns[side]} have no {quoted(given)}, "
            f"such as {quoted(example)}.",
            "Give each a price; 0 is allowed.",
        )
    known = np.sort(prices[~np.isnan(prices)])
    prices = np.nan_to_num(prices, nan=known[len(known) // 2] if len(known) else 0)
    return np.rint(prices * 10**PRICE_DIGITS).astype(np.int64)


def with_totals(snapshot: Snapshot, request: Request) -> Request:
    """A limit on the whole campaign passes from each plan to the next, until another is given."""
    before = latest_options(snapshot.database, (*TOTALS, *PRICES, "budget_left"))
    if "budget_left" in before and not OBJECTIVES[request.objective].chooses_nodes:
        del before["total_budget"]  # It was the goal of a staged campaign, of which this plan is no part.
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
    spent = (
        round(float(history.paid["cost"].sum()) + history.debts, 6)
        if request.has_prices
        else len(history.paid)
    )
    left = prices.units(max(0, total - spent))
    if spent and budget is not None:
        notes.append(
            f"Of the campaign's budget of {amount(total)}, earlier rounds have taken {amount(spent)}."
        )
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
    if given is None and (seen := forecast(graph, *history.evidence, dropout)):
        return seen
    return None if given is None and not dropout else Response.uniform(graph, float(given or 1), dropout)


def eligibility(snapshot: Snapshot, matches: tuple[str, ...]) -> tuple[Ints, Ints, Mask]:
    """Each user's class, each item's, and which classes may be paired. A blank item is open to all."""
    graph = snapshot.graph
    users, items = np.zeros(graph.num_users, np.int64), np.zeros(graph.num_items, np.int64)
    table = np.ones((1, 1), bool)
    for match in matches:
        own_users, own_items, own_table = _one_match(snapshot, match)
        user_pairs, users = np.unique(np.stack([users, own_users]), axis=1, return_inverse=True)
        item_pairs, items = np.unique(np.stack([items, own_items]), axis=1, return_inverse=True)
        _refuse_too_many(user_pairs.shape[1], item_pairs.shape[1], match)
        table = table[np.ix_(user_pairs[0], item_pairs[0])] & own_table[np.ix_(user_pairs[1], item_pairs[1])]
    return users.ravel(), items.ravel(), np.ascontiguousarray(table)


def _one_match(snapshot: Snapshot, match: str) -> tuple[Ints, Ints, Mask]:
    parts = [part.strip() for part in re.split(r"(>=|<=|!=|==|=|<|>)", match, maxsplit=1)]
    of_user, comparison, of_item = parts if len(parts) == 3 else (parts[0], "=", parts[0])
    if comparison in _ORDERINGS:
        has, users = np.unique(per_row(snapshot, "users", of_user, "match"), return_inverse=True)
        wants, items = np.unique(per_row(snapshot, "items", of_item, "match"), return_inverse=True)
        _refuse_too_many(len(has), len(wants), match)
        return users, items, _ORDERINGS[comparison](has[:, None], wants) | np.isnan(wants)
    users, user_words = _classes(snapshot.attribute("users", of_user))
    items, item_words = _classes(snapshot.attribute("items", of_item))
    shape = int(users.max()) + 1, int(items.max()) + 1
    _refuse_too_many(*shape, match)
    shared = np.zeros(shape, bool)
    common = user_words.join(item_words, on="word")
    shared[common["class"].to_numpy(), common["class_right"].to_numpy()] = True
    blank = ~np.isin(np.arange(shape[1]), item_words["class"].to_numpy())
    return users, items, (~shared if comparison == "!=" else shared) | blank


def _classes(values: pl.Series) -> tuple[Ints, pl.DataFrame]:
    """A number for each distinct text, and the words that each lists."""
    text = comparable(values.fill_null(""))
    numbered = pl.DataFrame({"class": text.rank("dense").cast(pl.Int64) - 1, "word": text})
    words = numbered.unique().with_columns(pl.col("word").str.extract_all(r"[^|,;]+")).explode("word")
    words = words.with_columns(comparable(words["word"])).filter(pl.col("word") != "")
    return numbered["class"].to_numpy(), words


def _refuse_too_many(user_classes: int, item_classes: int, match: str) -> None:
    if user_classes * item_classes > MAX_CLASS_PAIRS:
        raise InputError(
            f"--match {match} sets {user_classes:,} kinds of people against {item_classes:,} kinds of items.",
            f"The limit is {MAX_CLASS_PAIRS:,} combinations. Use coarser attributes, or --forbid.",
        )
