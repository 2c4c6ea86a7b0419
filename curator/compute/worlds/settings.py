"""What a run is asked for."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Settings:
    """Tolerances are mean squared errors in the link's units, and `memory` is in megabytes."""

    rank: int
    worlds: int = 100
    seed: int = 0
    link: str = "identity"
    value_range: tuple[float, float] | None = None
    fit_tolerance: float | None = None
    rank_tolerance: float | None = None
    device: str = "auto"
    memory: int = 1024
    cells: int | None = None

    @property
    def budget(self) -> int:
        """`memory` in bytes."""
        return self.memory << 20

    @property
    def condition(self) -> str:
        """What an entity must meet to be inside. Under a link only the degree condition carries over."""
        return "core" if self.link == "identity" else "degree"

    @property
    def states_a_tolerance(self) -> bool:
        """Such a one is a requirement, which a default one is not."""
        return self.fit_tolerance is not None or self.rank_tolerance is not None
