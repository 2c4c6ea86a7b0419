"""The degrees that a core asks for, from a rank or from a minimum per side."""

from dataclasses import dataclass
from numbers import Integral

from curator.compute.graph.sample import Ints, SampleGraph
from curator.errors import InputError
from curator.text import quoted

MAX_RANK = 1_000_000


@dataclass(frozen=True)
class Minimums:
    per_user: int
    per_item: int

    @classmethod
    def of(
        cls, rank: int | None, min_per_user: int | None = None, min_per_item: int | None = None
    ) -> "Minimums":
        """A side with no minimum of its own takes the rank, or 0 when no rank is given."""
        options = (
            ("--rank", rank, 1),
            ("--min-per-user", min_per_user, 0),
            ("--min-per-item", min_per_item, 0),
        )
        if all(value is None for _, value, _ in options):
            raise InputError("No rank was given.", "Give --rank, or --min-per-user and --min-per-item.")
        for name, value, least in options:
            if value is not None and not (isinstance(value, Integral) and least <= value <= MAX_RANK):
                raise InputError(
                    f"{name} is {quoted(value)}.", f"Give a whole number from {least} to {MAX_RANK:,}."
                )
        return cls(
            int((rank or 0) if min_per_user is None else min_per_user),
            int((rank or 0) if min_per_item is None else min_per_item),
        )

    def thresholds(self, graph: SampleGraph) -> Ints:
        if graph.is_undirected and self.per_user != self.per_item:
            raise InputError(
                "An undirected graph has one set of nodes, so it has one minimum.", "Use --rank."
            )
        return graph.thresholds(self.per_user, self.per_item)

    def __str__(self) -> str:
        if self.per_user == self.per_item:
            return f"rank {self.per_user}"
        return f"{self.per_user} per user and {self.per_item} per item"
