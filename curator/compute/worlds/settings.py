"""What a run is asked for, and the limits on it."""

import math
from dataclasses import dataclass
from numbers import Integral, Real

from curator.errors import InputError
from curator.text import quoted

MAX_RANK = 200
MAX_WORLDS = 1_000
MAX_CELLS = 20_000_000
LINKS = ("identity", "logit", "log")
DEVICES = ("auto", "cpu", "gpu")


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

    def __post_init__(self) -> None:
        _whole("--rank", self.rank, 1, MAX_RANK)
        _whole("--worlds", self.worlds, 2, MAX_WORLDS)
        _whole("--seed", self.seed, 0, 2**31 - 1)
        _whole("--memory", self.memory, 16, 2**20)
        if self.cells is not None:
            _whole("--cells", self.cells, 1_000, MAX_CELLS)
        one_of("--link", self.link, LINKS)
        one_of("--device", self.device, DEVICES)
        at_least_zero("--fit-tolerance", self.fit_tolerance)
        at_least_zero("--rank-tolerance", self.rank_tolerance)
        ends = self.value_range
        if ends is not None and not (len(ends) == 2 and all(map(_finite, ends)) and ends[0] < ends[1]):
            raise InputError(
                f"--value-range is {quoted(ends)}.", "Give two numbers, the lower first, such as 1,5."
            )

    @property
    def budget(self) -> int:
        """`memory` in bytes."""
        return int(self.memory) << 20


def one_of(flag: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise InputError(f"{flag} is {quoted(value)}.", f"Give one of: {', '.join(choices)}.")


def at_least_zero(flag: str, value: float | None) -> None:
    if value is not None and not (_finite(value) and value >= 0):
        raise InputError(f"{flag} is {quoted(value)}.", "Give a number of 0 or more, such as 0.01.")


def _finite(value: object) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _whole(flag: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{flag} is {quoted(value)}.", f"Give a whole number from {least:,} to {most:,}.")
