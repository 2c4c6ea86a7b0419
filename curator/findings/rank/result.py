"""What `rank` finds."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from curator.output.blocks import Block, Caution, Chart, Column, Headline, Sentence, Table
from curator.output.charts import line_chart
from curator.output.result import Result
from curator.text import count, percent


@dataclass(frozen=True, eq=False)
class RankLimit(Result):
    """The test ran on that many `observations` of the core at rank `core`, and `could_show` no higher rank.

    A factor that explains less of the values' variance than about `weakest_factor` would go unseen.
    `errors` holds each rank's held-out root mean squared error. With nothing to test, `could_show` is 0.
    """

    max_core: int
    _coverage: pl.DataFrame = field(repr=False)
    at_least: int = 1
    could_show: int = 0
    weakest_factor: float | None = None
    core: int = 0
    observations: int = 0
    finished: bool = True
    errors: pl.DataFrame = field(
        default_factory=lambda: pl.DataFrame(schema={"rank": int, "error": float}), repr=False
    )

    def blocks(self) -> Iterator[Block]:
        least = self.at_least
        if not self.finished:
            yield Caution("Time ran out before higher ranks were tried. Give a longer --time-limit.")
        yield Headline(f"The rank is at least {least}. The rank is how many hidden factors lie behind the answers.")
        if self.weakest_factor is None:
            yield Sentence("To show more takes numbers that vary, and several of them in each row and column.")
        else:
            better = "every lower rank" if least > 1 else "no higher rank"
            yield Sentence(
                f"Among {count(self.observations, 'observations')} in the core at rank {self.core}, {better} "
                f"predicts held-out values clearly {'worse than the best' if least > 1 else 'better'}."
            )
            yield Sentence(
                f"The test could have shown a rank of up to {self.could_show}, but no factor that explains "
                f"less than about {percent(self.weakest_factor)} of the values' variance. So the true rank "
                "may be far higher."
            )
        yield Sentence(
            f"Assume no less than {least}. If models will be tested on this data, take their number of "
            "factors. Otherwise try twice the limit, and see whether a higher rank changes your decision."
        )
        ranks = [rank for rank in (least, 2 * least, 5 * least) if rank <= self.max_core]
        shares = ", ".join(f"{percent(self._coverage['coverage'][rank])} at rank {rank}" for rank in ranks)
        yield Sentence(f"Coverage is {shares or 'nil'}, and there is no core above rank {self.max_core}.")
        if len(self.errors):
            about, line = "Held-out error. The upright line marks the limit.", (self.errors["rank"], self.errors["error"])
            yield Chart("errors", line_chart(about, {"": line}, "Rank", "Error", mark=least))
            yield Table("Held-out error", [Column("Rank", "rank"), Column("Error", "error", "{:#.4g}".format)], self.errors)
