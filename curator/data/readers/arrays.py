"""Long columns in little memory."""

import numpy as np

from curator.compute.graph.sample import Floats, Ints


class GrowingArray:
    """Grows in place, and widens its type when a part needs it. Joining parts would hold them twice."""

    def __init__(self, dtype: type | np.dtype) -> None:
        self._array: np.ndarray = np.empty(0, dtype)

    def __len__(self) -> int:
        return len(self._array)

    def extend(self, part: np.ndarray) -> None:
        start = len(self._array)
        self._array = self._array.astype(np.result_type(self._array, part), copy=False)
        self._array.resize(start + len(part), refcheck=False)
        self._array[start:] = part

    def finish(self) -> np.ndarray:
        whole, self._array = self._array, np.empty(0, self._array.dtype)
        return whole


def narrowed(numbers: Floats) -> np.ndarray:
    """The same numbers in the smallest type that holds them exactly. Stars and votes take two bytes."""
    with np.errstate(over="ignore"):
        for dtype in (np.float16, np.float32):
            if (((narrow := numbers.astype(dtype)) == numbers) | np.isnan(numbers)).all():
                return narrow
    return numbers


def steps(rising: Ints, previous: int = 0) -> np.ndarray:
    """Line numbers as their differences, which nearly always fit a byte."""
    differences = np.diff(rising, prepend=previous)
    return differences.astype(np.min_scalar_type(differences.max(initial=0)))
