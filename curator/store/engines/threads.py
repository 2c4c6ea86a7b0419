"""Using a second core for work that NumPy or Arrow does without Python's lock."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from curator.compute.graph.sample import Ints

Given = TypeVar("Given")
Made = TypeVar("Made")


def two_at_a_time(function: Callable[[Given], Made], things: Iterable[Given]) -> Iterator[Made]:
    """`map`, with never more than two results held."""
    with ThreadPoolExecutor(2) as threads:
        begun: deque[Future[Made]] = deque()
        for thing in things:
            begun.append(threads.submit(function, thing))
            if len(begun) == 2:
                yield begun.popleft().result()
        while begun:
            yield begun.popleft().result()


def sort_in_place(keys: Ints) -> None:
    """A long array is sorted as two halves at once."""
    if len(keys) < 1 << 20:
        keys.sort()
        return
    keys.partition(middle := len(keys) // 2)
    list(two_at_a_time(lambda half: half.sort(), (keys[:middle], keys[middle:])))
