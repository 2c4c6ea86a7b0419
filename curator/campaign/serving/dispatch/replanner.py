"""The thread that keeps the futures fresh, so that no request waits for a search."""

import logging
import sys
import threading
import time
from types import TracebackType

from curator.campaign.serving.dispatch.chooser import Chooser
from curator.campaign.serving.dispatch.futures import HORIZONS

CHANGES_PER_REPLAN = 16  # A task makes three: it is chosen, sent and answered.
QUIET_SECONDS = 0.1
# After the last change, every future is improved this often.
PASSES = 2
REST = 6  # times as long as it works
# A choice makes dozens of NumPy calls, and after each may wait this long for another thread to give way.
SWITCH_SECONDS = 2e-4


class Replanner:
    """Under load it replans every few changes, and rests in between."""

    def __init__(self) -> None:
        self._chooser: Chooser | None = None
        self._changes = self._owed = 0
        self._is_due, self._is_over = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="replanning", daemon=True)

    def __enter__(self) -> "Replanner":
        self._usual_switch = sys.getswitchinterval()
        sys.setswitchinterval(SWITCH_SECONDS)
        self._thread.start()
        return self

    def __exit__(self, *_: type[BaseException] | BaseException | TracebackType | None) -> None:
        self._is_over.set()
        self._thread.join()
        sys.setswitchinterval(self._usual_switch)

    def changed(self, chooser: Chooser) -> None:
        self._chooser, self._changes, self._owed = chooser, self._changes + 1, PASSES * len(HORIZONS)
        if self._changes == CHANGES_PER_REPLAN:
            self._is_due.set()

    def _run(self) -> None:
        while not self._is_over.is_set():
            self._is_due.wait(QUIET_SECONDS)
            self._is_due.clear()
            self._changes, began = 0, time.thread_time()
            if self._chooser and self._owed > 0:
                self._owed -= 1
                try:
                    self._chooser.replan()
                except Exception:  # Questions can still be chosen, from older futures.
                    logging.getLogger("curator").exception("Could not replan.")
                    self._is_over.wait(60)
                self._is_over.wait(min(REST * (time.thread_time() - began), 1.0))
