"""Worlds of a matrix with two sides: one side leads with a move, and the other then moves given it."""

import math
from collections.abc import Iterator

from curator.compute.worlds.basis import Basis
from curator.compute.worlds.moves import Mover, Push
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.tolerances import Tolerances
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import Errors, Factors

# No entity may add more than this many tolerances to its own cells' error, so that no world buys its
# disagreement by spending everything on a few cells.
MOST_PER_ENTITY = 2.0


class TwoSided:
    def __init__(self, work: Workspace, fit: Factors, best: Errors, limits: Tolerances, give: float) -> None:
        self._work, self._fit, self._best, self._limits, self._give = work, fit, best, limits, give
        self._movers = [Mover(work, side, fit, limits.rank) for side in (USERS, ITEMS)]
        # An allowance is an upper bound, so the sides learn how much more they can be given.
        self._boost = [1.0, 1.0]

    def worlds(self) -> Iterator[tuple[Factors, Errors]]:
        """Without end. A batch shares its leader's move, and a side follows as often as it has free cells."""
        shares = [mover.share for mover in self._movers]
        leads: tuple[list[tuple[Factors, Errors]], ...] = ([], [])
        turns = [0, 0]
        while True:
            side = max((ITEMS, USERS), key=lambda each: shares[each] / (turns[each] + 0.5))
            turns[side] += 1
            if not leads[side]:
                leads[side].extend(self._lead(1 - side, count=self._turns_expected(side)))
            yield from self._follow(side, *leads[side].pop())

    def aimed(self, aims: list[Push]) -> Iterator[tuple[Factors, Errors]]:
        """One for each aim. The side with more free cells follows."""
        side = max((ITEMS, USERS), key=lambda each: self._movers[each].share)
        mover = self._movers[side]
        for start in range(0, len(aims), self._work.batch):
            batch = aims[start : start + self._work.batch]
            for aim, (factors, so_far) in zip(batch, self._lead(1 - side, batch), strict=False):
                basis = Basis.of(factors[1 - side])
                allowance = self._allowance(self._spare(so_far), mover.share)
                steps = mover.steps(factors, basis, allowance, [aim.after(self._fit, factors)])
                yield from mover.worlds(factors, basis, steps, self._give, self._limits.admit)

    def _turns_expected(self, side: int) -> int:
        work, shares = self._work, [mover.share for mover in self._movers]
        turns = math.ceil(work.settings.worlds / work.batch * shares[side] / (sum(shares) or 1))
        return min(max(turns, 2), work.batch)

    def _lead(
        self, side: int, aims: list[Push] | None = None, count: int = 0
    ) -> list[tuple[Factors, Errors]]:
        """A batch of moves from the fit, each on this side's share of the spare tolerance."""
        mover, basis = self._movers[side], Basis.of(self._fit[1 - side])
        if not mover.share:
            return [(self._fit, self._best)] * self._work.batch

        def admit(errors: Errors) -> bool:
            return errors.distance <= self._limits.rank and errors.fit <= self._limits.fit

        allowance = self._allowance(self._spare(self._best), sum(each.share for each in self._movers))
        return mover.worlds(
            self._fit, basis, mover.steps(self._fit, basis, allowance, aims, count), self._give, admit
        )

    def _spare(self, errors: Errors) -> float:
        return max(self._limits.rank - errors.distance, 0.0)

    def _follow(self, side: int, factors: Factors, so_far: Errors) -> list[tuple[Factors, Errors]]:
        mover, basis = self._movers[side], Basis.of(factors[1 - side])
        spare = self._spare(so_far)
        steps = mover.steps(factors, basis, self._allowance(self._boost[side] * spare, mover.share))
        worlds = mover.worlds(factors, basis, steps, self._give, self._limits.admit)
        spent = max(errors.rank for _, errors in worlds) - so_far.distance
        self._boost[side] *= min(0.92 * spare / spent, 1.5) if spent > 0 else 1.5
        self._boost[side] = min(self._boost[side], 4.0)
        return worlds

    def _allowance(self, spare: float, share: float) -> float:
        return min(0.97 * spare / share, MOST_PER_ENTITY * self._limits.rank) if share else 0.0
