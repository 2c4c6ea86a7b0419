"""What earlier rounds tell the next plan: pairs not to ask, answers still to come, the response seen."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats
from curator.planning.problem import Pairs
from curator.store.plans import sent_tasks
from curator.store.snapshot import Snapshot

MIN_SETTLED = 20
HOPELESS = 0.05
LATE_AT_BEST = 0.5  # the chance for a silent person, once others have replied and no rate was assumed


@dataclass(frozen=True, eq=False)
class History:
    """A sent task is *settled* once it is closed, or its person has replied to others of its round."""

    tasks: pl.DataFrame
    ever_sent: int
    paid: pl.DataFrame  # answered or still out, which is what a campaign's limits count

    @classmethod
    def of(
        cls, snapshot: Snapshot, leaving_out: int | None = None, tasks: pl.DataFrame | None = None
    ) -> "History":
        """`leaving_out` names a plan whose unanswered tasks count as never sent."""
        tasks = sent_tasks(snapshot.database) if tasks is None else tasks
        ever_sent = len(tasks)
        replied = pl.col("state").is_in(["answered", "declined"])
        tasks = tasks.filter(replied | pl.col("plan_id").ne_missing(leaving_out)).with_columns(
            answered=pl.col("state") == "answered", under_way=replied.any().over("round")
        )
        tasks = tasks.with_columns(
            user=snapshot.rows_of_nums("users", tasks["user_num"].to_numpy()),
            item=snapshot.rows_of_nums("items", tasks["item_num"].to_numpy()),
        )
        paid = tasks.filter(pl.col("state").is_in(["answered", "sent"]))
        return cls(tasks.filter(pl.col("user") >= 0, pl.col("item") >= 0), ever_sent, paid)

    @property
    def never_again(self) -> Pairs:
        return _pairs(self.tasks.filter(pl.col("state").is_in(["declined", "sent"])))

    @property
    def seen_rate(self) -> float | None:
        answered = self.tasks.filter("settled")["answered"].to_numpy()
        return max(HOPELESS, float(answered.mean())) if len(answered) >= MIN_SETTLED else None

    def user_rates(self, num_users: int, overall: float) -> Floats:
        """Each person's record, drawn toward the overall rate as far as chance explains the differences."""
        settled = self.tasks.filter("settled")
        asked = np.bincount(settled["user"].to_numpy(), minlength=num_users)
        answered = np.bincount(settled["user"].to_numpy(), settled["answered"].to_numpy(), num_users)
        spread = ((answered - overall * asked) ** 2).sum() / max(1e-9, overall * (1 - overall)) - asked.sum()
        spread -= 2 * np.sqrt(2 * (asked**2).sum())  # two standard errors, so that luck brands nobody
        likeness = np.clip(spread / max(1, (asked * (asked - 1)).sum()), 1e-6, 1 / 3)
        prior = 1 / likeness - 1
        return (answered + prior * overall) / (asked + prior)

    def outstanding(self, rate: float | None) -> tuple[Pairs, Floats]:
        """Sent tasks that may yet be answered. They share the answers that their round still lacks."""
        usual = pl.col("chance").fill_null(1.0) if rate is None else pl.lit(rate)
        tasks = self.tasks.with_columns(usual=usual)
        waiting = ~pl.col("settled")
        lacking = ((pl.col("usual").sum() - pl.col("answered").sum()) / waiting.sum()).over("round")
        ceiling = pl.when(pl.col("chance").is_null()).then(LATE_AT_BEST).otherwise(1.0)
        chance = pl.when("under_way").then(pl.min_horizontal("usual", lacking, ceiling)).otherwise("usual")
        hoped = tasks.with_columns(chance=chance).filter(waiting, pl.col("chance") >= HOPELESS)
        return _pairs(hoped), hoped["chance"].to_numpy()


def _pairs(tasks: pl.DataFrame) -> Pairs:
    return Pairs(tasks["user"].to_numpy(), tasks["item"].to_numpy())
