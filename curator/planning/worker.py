"""Running a job in a child process, because a flow solver cannot be interrupted and holds Python's lock.

The child reads a pickled job from stdin, writes pickled results to stdout, and never opens the store.
A further byte on stdin asks it to stop; the end of stdin, as when the parent dies, ends it.
"""

import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, cast

from curator.control import StopSignal
from curator.errors import CuratorError, Stopped

if TYPE_CHECKING:
    from curator.planning.job import Found, Job
    from curator.planning.solution import Result

    OnFound = Callable[[Found], None]

GRACE_SECONDS = 1.0


def run_in_child(job: "Job", report: "OnFound", stop: StopSignal) -> "Found":
    """If the child is stopped, runs late or dies, the best that it had sent."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env={**os.environ, "PYTHONPATH": paths},
        # Ctrl-C is the parent's to handle. Windows ignores the first of these, and only it has the second.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    ) as child:
        messages, done = queue.Queue[tuple[str, Any]](), threading.Event()
        threads = [
            threading.Thread(target=_send, args=(child.stdin, job, stop, done), daemon=True),
            threading.Thread(target=_receive, args=(child.stdout, messages), daemon=True),
        ]
        for thread in threads:
            thread.start()
        try:
            return _follow(messages, report, stop)
        finally:
            done.set()
            child.kill()
            for thread in threads:
                thread.join()


def _follow(messages: "queue.Queue[tuple[str, Any]]", report: "OnFound", stop: StopSignal) -> "Found":
    best, late, give_up, died = None, math.inf, math.inf, False
    while not died and time.monotonic() < min(late, give_up):
        if stop.is_set():
            give_up = min(give_up, time.monotonic() + (GRACE_SECONDS if best else 0))
        try:
            kind, content = messages.get(timeout=0.05)
        except queue.Empty:
            continue
        if kind == "result":
            return content
        if kind == "error":
            raise content
        died, late = kind == "died", math.inf  # or it compiles, which takes none of its time
        if kind == "found":
            late = time.monotonic() + max(0, content.patience) + GRACE_SECONDS / 2
            report(best := content)
    return _kept(best, died, stop)


def _kept(best: "Found | None", died: bool, stop: StopSignal) -> "Found":
    solution = getattr(best and best.outcome, "solution", None)  # a diagnosis has none
    if died and (best is None or (solution is not None and not len(solution.tasks))):
        hint = "Try a lower rank or a smaller budget."
        raise CuratorError("The planner ended without a result, most likely out of memory.", hint)
    if best is None:
        raise Stopped("Stopped before there was a plan.", "Nothing was changed.")
    if solution is None:
        return best
    solution = replace(solution, cut_by="death" if died else "stop" if stop.is_set() else "time")
    return replace(best, outcome=cast("Result", best.outcome)._replace(solution=solution))


def _send(pipe: IO[bytes], job: "Job", stop: StopSignal, done: threading.Event) -> None:
    with suppress(OSError), pipe:
        pickle.dump(job, pipe, protocol=5)
        pipe.flush()
        while not (stop.is_set() or done.wait(0.05)):
            pass
        pipe.write(b"!")
        pipe.flush()
        done.wait()


def _receive(pipe: IO[bytes], messages: "queue.Queue[tuple[str, Any]]") -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(("died", None))


def _private_pipes() -> tuple[IO[bytes], IO[bytes]]:
    """Take the parent's two pipes off the standard streams.

    Whatever a solver prints must not land among the results. And on Windows a library inspects stdin as it
    loads, which waits for ever behind a thread that is reading the same pipe.
    """
    pipes = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return pipes


def _serve() -> None:
    orders, results = _private_pipes()

    import traceback

    from numba.core import event

    from curator.planning.job import run

    job, stop = pickle.load(orders), threading.Event()

    def listen() -> None:
        while orders.read(1):
            stop.set()
        os._exit(1)

    def send(kind: str, content: object) -> None:
        pickle.dump((kind, content), results, protocol=5)
        results.flush()

    compiles = event.RecordingListener()
    compiles.on_start = lambda _: send("compiling", None)  # type: ignore[method-assign]
    event.register("numba:compile", compiles)
    threading.Thread(target=listen, daemon=True).start()
    try:
        send("result", run(job, lambda found: send("found", found), stop))
    except CuratorError as error:
        send("error", error)
    except MemoryError:
        pass
    except Exception:
        send("error", RuntimeError(traceback.format_exc()))
    os._exit(0)


if __name__ == "__main__":
    _serve()
