"""Work on a batch's ids that a second thread does, in order, while later batches are parsed."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future


class Backlog:
    """`helper` has one thread. Reading waits for it once more than `most_rows` are waiting."""

    def __init__(self, helper: Executor, most_rows: int) -> None:
        self._helper, self._most_rows = helper, most_rows
        self._waiting: deque[tuple[Future[None], int]] = deque()

    def add(self, work: Callable[[], None], rows: int) -> None:
        while self._waiting and (self._waiting[0][0].done() or self._rows() > self._most_rows):
            self._waiting.popleft()[0].result()
        self._waiting.append((self._helper.submit(work), rows))

    def finish(self) -> None:
        while self._waiting:
            self._waiting.popleft()[0].result()

    def _rows(self) -> int:
        return sum(rows for _, rows in self._waiting)
