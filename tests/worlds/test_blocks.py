import numpy as np
import pytest

from curator import InputError
from curator.compute.worlds.blocks import EntityBlocks
from curator.compute.worlds.devices import CpuCores
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.workspace import Workspace
from curator.compute.worlds.world import ITEMS, ObservedCells

DEGREES = np.r_[0, 50_000, 9_000, 2_000, np.random.default_rng(0).integers(0, 90, 2_000)]
USERS, OWNERS = (
    np.concatenate([np.arange(degree) for degree in DEGREES]),
    np.arange(len(DEGREES)).repeat(DEGREES),
)
DATA = ObservedCells.of(USERS, OWNERS, USERS % 7 + OWNERS, (50_000, len(DEGREES)))


def test_blocks_hold_each_chosen_entitys_observations_once_and_hubs_pad_no_others():
    entities = np.flatnonzero(np.arange(len(DEGREES)) % 5 < 4)
    held, slots = [], 0
    for places, (partners, values) in EntityBlocks.of(
        DATA, ITEMS, entities, lambda width: 16, CpuCores()
    ).calls:
        seats, _ = np.nonzero(real := partners >= 0)
        held += zip(partners[real], entities[places[seats]], values[real], strict=True)
        slots += partners.size
    chosen = np.isin(DATA.items, entities)
    assert sorted(held) == list(zip(DATA.users[chosen], DATA.items[chosen], DATA.values[chosen], strict=True))
    assert slots < 2 * len(held)


def test_factors_past_the_budget_are_refused_with_the_budget_that_would_do():
    with pytest.raises(InputError, match="--memory 115 or more"):
        Workspace(DATA, Settings(50, memory=114))
    assert Workspace(DATA, Settings(50, memory=115)).batch == 1
