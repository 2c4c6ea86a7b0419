"""A compiled hash table of ids.

Polars' categoricals took five times as long on ten million rows, and number ids in no fixed order.
An id is handled as 8-byte words, filled up with at least one zero byte. In `known` each id's words follow a
word that holds its number. A slot holds a hash and the place of the id's first word, or 0.
"""

from typing import Any

import numpy as np
from llvmlite.ir import FunctionType, VoidType
from numba import njit, uint64, void
from numba.core.cgutils import get_or_insert_function, int32_t, voidptr_t
from numba.extending import intrinsic
from numpy.typing import NDArray

from curator.compute.graph.sample import Ints

Words = NDArray[np.uint64]
Halves = NDArray[np.uint32]

_ONE = np.uint64(1)  # Unsigned places spare Numba its check for negative ones.
_WORD = np.uint64(8)  # bytes, of a slot too
_AHEAD = 16


@njit(cache=True, nogil=True)
def pack_ids(word_at: Words, lengths: Halves, seed: np.uint64) -> tuple[Words, Ints, Halves]:
    """The ids' words, where each id's start, and its hash. `word_at` has the word at every byte."""
    words = np.empty(len(word_at) // 8 + len(lengths) + 1, np.uint64)
    starts, hashes = np.empty(len(lengths) + 1, np.int64), np.empty(len(lengths), np.uint32)
    byte = filled = np.uint64(0)
    for row in range(len(lengths)):
        starts[row], state, end = filled, seed, byte + lengths[row]
        while byte <= end:
            word = word_at[byte]
            if end - byte < 8:
                word &= (_ONE << _WORD * (end - byte)) - _ONE
            state = (state ^ state >> np.uint64(29) ^ word) * np.uint64(0x9E3779B97F4A7C15)
            words[filled], filled, byte = word, filled + _ONE, byte + _WORD
        hashes[row] = ((state ^ state >> np.uint64(32)) * np.uint64(0xBF58476D1CE4E5B9)) >> np.uint64(32)
        byte = end + _ONE
    starts[-1] = filled
    return words, starts, hashes


@njit(cache=True, nogil=True)
def number_ids(
    words: Words, starts: Ints, hashes: Halves, slots: Halves, known: Words, count: int, filled: int
) -> tuple[Ints, int, int]:
    """Each id's number, and how many ids and words are then known. There must be room for all to be new."""
    mask = np.uint64(len(slots) - 1)
    numbers = np.empty(len(hashes), np.int32)
    for row in range(len(hashes)):
        if row + 2 * _AHEAD < len(hashes):  # Fetch early what later rows will read, so that waits overlap.
            _prefetch(slots.ctypes.data + _WORD * (hashes[row + 2 * _AHEAD] & mask))
            slot = hashes[row + _AHEAD] & mask
            slot = (slot + np.uint64(slots[slot, 0] != hashes[row + _AHEAD])) & mask
            _prefetch(known.ctypes.data + _WORD * slots[slot, 1])
        begin, end = np.uint64(starts[row]), np.uint64(starts[row + 1])
        slot = hashes[row] & mask
        while slots[slot, 1]:
            if slots[slot, 0] == hashes[row]:
                here, there = begin, np.uint64(slots[slot, 1])
                while here < end and words[here] == known[there]:
                    here, there = here + _ONE, there + _ONE
                if here == end:
                    break
            slot = (slot + _ONE) & mask
        if not slots[slot, 1]:
            known[filled], slots[slot, 0], slots[slot, 1] = count, hashes[row], filled + 1
            count, filled = count + 1, filled + 1
            for place in range(begin, end):
                known[filled] = words[place]
                filled += 1
        numbers[row] = known[slots[slot, 1] - _ONE]
    return numbers, count, filled


@njit(cache=True, nogil=True)
def rehashed(slots: Halves, size: int) -> Halves:
    larger = np.zeros((size, 2), np.uint32)
    for old in range(len(slots)):
        if slots[old, 1]:
            slot = slots[old, 0] & (size - 1)
            while larger[slot, 1]:
                slot = (slot + 1) & (size - 1)
            larger[slot, 0], larger[slot, 1] = slots[old, 0], slots[old, 1]
    return larger


def _prefetch_code(_: Any, address: Any) -> Any:
    """LLVM's hint that this address will soon be read. It never faults."""

    def emit(_: Any, builder: Any, __: Any, arguments: Any) -> None:
        pointer, flags = builder.inttoptr(arguments[0], voidptr_t), [int32_t(0), int32_t(3), int32_t(1)]
        kind = FunctionType(VoidType(), [voidptr_t, int32_t, int32_t, int32_t])
        builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), [pointer, *flags])

    return void(uint64), emit


_prefetch: Any = intrinsic(_prefetch_code)
