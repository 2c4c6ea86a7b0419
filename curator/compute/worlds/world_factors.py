"""The worlds' factors, kept so that any cell's range can be looked up afterwards."""

from curator.compute.graph.sample import Floats
from curator.compute.worlds.observations import ITEMS, USERS
from curator.compute.worlds.world import World

MOST_BYTES = 128 << 20


class WorldFactors:
    """Worlds share factors, so each side has `versions`, and a world uses version `picks[side][world]`.

    Once the room is full, later worlds are left out.
    """

    def __init__(self, budget: int) -> None:
        self._room = min(budget // 4, MOST_BYTES)
        self.versions: tuple[list[Floats], list[Floats]] = ([], [])
        self.picks: tuple[list[int], list[int]] = ([], [])

    def add(self, world: World) -> None:
        if self._room <= 0 and len(self.picks[USERS]) >= 2:
            return
        for side in (USERS, ITEMS):
            versions, factor = self.versions[side], world.factors[side]
            pick = next((place for place, known in enumerate(versions) if known is factor), len(versions))
            if pick == len(versions):
                versions.append(factor)
                self._room -= factor.nbytes
            self.picks[side].append(pick)
