"""Numbers for each user or item, from one figure or from an attribute."""

from dataclasses import dataclass

import numpy as np

from curator.compute.graph.sample import SIDES, Floats, Ints, Mask, Side
from curator.data.readers.numbers import attribute_numbers, is_blank
from curator.errors import InputError
from curator.planning.options import MOST, flag
from curator.planning.request import Request
from curator.store.snapshot import Snapshot
from curator.text import quoted

PRICE_DIGITS = 6
MAX_PRICE_UNITS = 10**9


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
