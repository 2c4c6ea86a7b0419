"""What earlier rounds tell the next plan: pairs not to ask, answers still to come, the response seen."""

from dataclasses import dataclass, replace

import polars as pl

from curator.compute.graph.sample import Floats, Mask
from curator.planning.problem import Pairs, Response
from curator.planning.response import HOPELESS, MIN_ASKED
from curator.store.plans import owed_for_withdrawn, sent_tasks
from curator.store.snapshot import Snapshot

LATE_AT_BEST = 0.5  # the chance for a silent person, once others have replied and no rate was assumed


@dataclass(frozen=True, eq=False)
class History:
    """The tasks asked so far. A round is *under way* once it has a reply, or has no task left out."""

    tasks: pl.DataFrame
    ever_sent: int
    paid: pl.DataFrame  # answered or still out, which is what a campaign's limits count
    lapsed: pl.DataFrame  # declined or expired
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
        is_paid = pl.col("state").is_in(["answered", "sent"])
        paid, lapsed = tasks.filter(is_paid), tasks.filter(~is_paid)
        return cls(
            tasks.filter(pl.col("user") >= 0, pl.col("item") >= 0),
            ever_sent,
            paid,
            lapsed,
            owed_for_withdrawn(snapshot.database),
        )

    def paying_for_all(self, since: int) -> "History":
        """A staged campaign spends its budget on asking, so from its first plan on no task frees a place."""
        return replace(self, paid=pl.concat([self.paid, self.lapsed.filter(pl.col("plan_id") >= since)]))

    @property
    def never_again(self) -> Pairs:
        return _pairs(self.tasks.filter(pl.col("state").is_in(["declined", "sent"])))

    @property
    def evidence(self) -> tuple[Pairs, Mask]:
        """The tasks to forecast from, and which of them were answered.

        They are all of every round under way, since silence is the usual way of not answering. Live tasks go
        only to people who came, and so say nothing of those whom a plan would ask.
        """
        tasks = self.tasks.filter("under_way", ~pl.col("live"))
        return _pairs(tasks), tasks["answered"].to_numpy()

    @property
    def seen_rate(self) -> float | None:
        _, answered = self.evidence
        return max(HOPELESS, float(answered.mean())) if len(answered) >= MIN_ASKED else None

    def since(self, plan_id: int) -> pl.DataFrame:
        return self.tasks.filter(pl.col("plan_id") >= plan_id)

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
