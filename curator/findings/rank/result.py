"""What `rank` finds."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from curator.output.charts import ResultChart, line_chart
from curator.output.showing import Shown, sentences
from curator.text import count, percent


@dataclass(frozen=True, eq=False)
class RankLimit(Shown):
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

    _TABLES = ("errors",)

    @sentences
    def summary(self) -> tuple[str, ...]:
        least = self.at_least
        lines = [f"The rank is at least {least}. The rank is how many hidden factors lie behind the answers."]
        if self.weakest_factor is None:
            lines.append("To show more takes numbers that vary, and several of them in each row and column.")
        else:
            better = "every lower rank" if least > 1 else "no higher rank"
            lines += [
                f"Among {count(self.observations, 'observations')} in the core at rank {self.core}, {better} "
                f"predicts held-out values clearly {'worse than the best' if least > 1 else 'better'}.",
                f"The test could have shown a rank of up to {self.could_show}, but no factor that explains "
                f"less than about {percent(self.weakest_factor)} of the values' variance. So the true rank "
                "may be far higher.",
            ]
        if not self.finished:
            lines.append("Time ran out before higher ranks were tried. Give a longer --time-limit.")
        ranks = [rank for rank in (least, 2 * least, 5 * least) if rank <= self.max_core]
        shares = ", ".join(f"{percent(self._coverage['coverage'][rank])} at rank {rank}" for rank in ranks)
        return (
            *lines,
            f"Assume no less than {least}. If models will be tested on this data, take their number of "
            "factors. Otherwise try twice the limit, and see whether a higher rank changes your decision.",
            f"Coverage is {shares or 'nil'}, and there is no core above rank {self.max_core}.",
        )

    @property
    def charts(self) -> dict[str, ResultChart]:
        about, lines = (
            "Held-out error. The upright line marks the limit.",
            {"": (self.errors["rank"], self.errors["error"])},
        )
        return (
            {"errors": line_chart(about, lines, "Rank", "Error", mark=self.at_least)}
            if len(self.errors)
            else {}
        )

    def to_dict(self) -> dict[str, Any]:
        plain = {name: value for name, value in vars(self).items() if not name.startswith("_")}
        return plain | {"errors": self.errors.to_dicts()}
