"""Live dispatch as the server sees it, with ids in place of rows."""

from collections.abc import Callable

import numpy as np

from curator.campaign.serving.dispatch.chooser import Chooser
from curator.campaign.serving.dispatch.futures import CORE
from curator.campaign.serving.dispatch.posing import LiveSetting
from curator.compute.graph.sample import SIDES
from curator.text import count, percent


class LiveDispatcher:
    """For one reading of the project. It `is_stale` once an answer that the reading had is taken back."""

    def __init__(
        self,
        setting: LiveSetting,
        chooser: Chooser,
        plan_id: int,
        patience: float,
        changed: Callable[[Chooser], None],
    ) -> None:
        self.setting, self.chooser, self.plan_id, self.patience = setting, chooser, plan_id, patience
        self.is_stale, self._changed = False, changed
        self._ids = {side: setting.context.snapshot.ids(side).to_list() for side in SIDES}
        self._rows = {side: {id_: row for row, id_ in enumerate(ids)} for side, ids in self._ids.items()}

    @property
    def is_done(self) -> bool:
        return not self.is_stale and self.chooser.is_done

    @property
    def summary(self) -> str:
        ledger, context, core = self.chooser.ledger, self.setting.context, self.chooser.futures.chosen[CORE]
        handed = count(self.setting.over + ledger.handed, "tasks") + " handed out"
        if ledger.problem.budget is not None:
            handed += f", and {context.prices.money(ledger.left):,} of the budget left"
        reached = f"coverage is {percent(core.mean())}"
        if self.chooser.is_job:
            items = count(len(self._ids["items"]), context.snapshot.nouns["items"])
            reached = f"{np.count_nonzero(core[ledger.offset :]):,} of {items} have enough answers"
        counting = f"With the {ledger.out:,} still out, " if ledger.out else "Now "
        return f"{handed}. {counting}{reached}."

    def choose(self, user: str) -> str | None:
        if (row := self._rows["users"].get(user)) is None:
            return None
        item = self.chooser.choose(row, self.patience)
        self._changed(self.chooser)
        return None if item is None else self._ids["items"][item]

    def note(self, user: str, item: str, state: str) -> None:
        pair = self._rows["users"].get(user, -1), self._rows["items"].get(item, -1)
        if min(pair) < 0:
            return
        if self.chooser.ledger.was_observed(*pair):
            self.is_stale |= state != "answered"
        else:
            self.chooser.note(*pair, state)
            self._changed(self.chooser)

    def price(self, user: str, item: str) -> float | None:
        context, pair = self.setting.context, (self._rows["users"][user], self._rows["items"][item])
        return context.prices.money(self.chooser.ledger.cost(*pair)) if context.request.has_prices else None


class NobodyYet:
    """For a project whose people must all still join."""

    plan_id, patience, is_done, is_stale, summary = 0, float("inf"), False, False, "Nobody has joined yet."

    def choose(self, user: str) -> None:
        return None

    def note(self, user: str, item: str, state: str) -> None:
        return None

    def price(self, user: str, item: str) -> None:
        return None
