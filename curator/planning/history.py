"""What earlier rounds tell the next plan: pairs not to ask, answers still to come, the response seen."""

import math
from dataclasses import dataclass

import numpy as np
import polars as pl

from curator.compute.graph.sample import Floats, SampleGraph
from curator.planning.problem import Pairs, Response
from curator.store.plans import owed_for_withdrawn, sent_tasks
from curator.store.snapshot import Snapshot

MIN_ASKED = 20
HOPELESS = 0.05
LATE_AT_BEST = 0.5  # the chance for a silent person, once others have replied and no rate was assumed


@dataclass(frozen=True, eq=False)
class History:
    """The tasks asked so far. A round is *under way* once it has a reply, or has no task left out."""

    tasks: pl.DataFrame
    ever_sent: int
    paid: pl.DataFrame  # answered or still out, which is what a campaign's limits count
    debts: float  # the pay for answers that were withdrawn

    @classmethod
    def of(
        cls, snapshot: Snapshot, leaving_out: int | None = None, tasks: pl.DataFrame | None = None
    ) -> "History":
        """`leaving_out` names a plan whose unanswered tasks count as never sent."""
        tasks = sent_tasks(snapshot.database) if tasks is None else tasks
        ever_sent = len(tasks)
        replied = pl.col("state").is_in(["answered", "declined"])
        tasks = tasks.filter(replied | pl.col("plan_id").ne_missing(leaving_out)).with_columns(
            answered=pl.col("state") == "answered",
            under_way=(replied.any() | (pl.col("state") != "sent").all()).over("round"),
        )
        tasks = tasks.with_columns(
            user=snapshot.rows_of_nums("users", tasks["user_num"].to_numpy()),
            item=snapshot.rows_of_nums("items", tasks["item_num"].to_numpy()),
        )
        paid = tasks.filter(pl.col("state").is_in(["answered", "sent"]))
        return cls(
            tasks.filter(pl.col("user") >= 0, pl.col("item") >= 0),
            ever_sent,
            paid,
            owed_for_withdrawn(snapshot.database),
        )

    @property
    def never_again(self) -> Pairs:
        return _pairs(self.tasks.filter(pl.col("state").is_in(["declined", "sent"])))

    @property
    def evidence(self) -> pl.DataFrame:
        """Every task of a round under way, since silence is the usual way of not answering.

        Live tasks go only to people who came, and so say nothing of those whom a plan would ask.
        """
        return self.tasks.filter("under_way", ~pl.col("live"))

    @property
    def seen_rate(self) -> float | None:
        answered = self.evidence["answered"].to_numpy()
        return max(HOPELESS, float(answered.mean())) if len(answered) >= MIN_ASKED else None

    def forecast(self, graph: SampleGraph, dropout: float) -> Response | None:
        """The response that the next round should expect. None if too few were asked, or all answered."""
        if (rate := self.seen_rate) is None or rate == 1:
            return None
        # The rate seen already holds those who dropped out.
        users = (self._user_rates(graph.num_users, rate) / (1 - dropout)).clip(max=1)
        doubt = math.sqrt((1 - rate) / (rate * len(self.evidence)))
        return Response(users, np.ones(graph.num_items), dropout, doubt)

    def _user_rates(self, num_users: int, overall: float) -> Floats:
        """Each person's record, drawn toward the overall rate as far as chance explains the differences."""
        users, answers = (self.evidence[name].to_numpy() for name in ("user", "answered"))
        asked, answered = np.bincount(users, minlength=num_users), np.bincount(users, answers, num_users)
        spread = ((answered - overall * asked) ** 2).sum() / max(1e-9, overall * (1 - overall)) - asked.sum()
        spread -= 2 * np.sqrt(2 * (asked**2).sum())  # two standard errors, so that luck brands nobody
        likeness = np.clip(spread / max(1, (asked * (asked - 1)).sum()), 1e-6, 1 / 3)
        prior = 1 / likeness - 1
        return (answered + prior * overall) / (asked + prior)

    def outstanding(self, assumed: Response | None) -> tuple[Pairs, Floats]:
        """Sent tasks that may yet be answered, with their chances.

        A round under way is taken to have given all that it will. Only under an `assumed` response that it
        has not reached do its silent people share the answers that it lacks.
        """
        rate = self.seen_rate if assumed is None else assumed.overall
        usual = pl.col("chance").fill_null(1.0) if rate is None else pl.lit(rate)
        has_replied = pl.col("state").is_in(["answered", "declined"]).any().over("round", "user")
        tasks = self.tasks.with_columns(usual=usual, waiting=(pl.col("state") == "sent") & ~has_replied)
        lacking = ((pl.col("usual").sum() - pl.col("answered").sum()) / pl.col("waiting").sum()).over("round")
        ceiling = pl.when(pl.col("chance").is_null()).then(LATE_AT_BEST).otherwise(1.0)
        late = pl.lit(0.0) if assumed is None else pl.min_horizontal("usual", lacking, ceiling)
        chance = pl.when("under_way").then(late).otherwise("usual")
        hoped = tasks.with_columns(chance=chance).filter("waiting", pl.col("chance") >= HOPELESS)
        return _pairs(hoped), hoped["chance"].to_numpy()


def _pairs(tasks: pl.DataFrame) -> Pairs:
    return Pairs(tasks["user"].to_numpy(), tasks["item"].to_numpy())
