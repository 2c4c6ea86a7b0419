"""One whole run of a solver: the search, its comparison without fairness, or the reason that it failed.

A flow solver cannot be interrupted and holds Python's lock, so a job can run in a child process. The child
reads it pickled from stdin, writes pickled results to stdout, and never opens the store. A further byte on
stdin asks it to stop; the end of stdin, as when the parent dies, ends it.
"""

import math
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any

from numba.core import event

from curator.control import StopSignal
from curator.errors import CuratorError, Stopped
from curator.planning.diagnosis import Diagnosis, diagnose
from curator.planning.effort import Effort, clock
from curator.planning.objectives import objective_named, solve
from curator.planning.problem import Blocked, Pairs, Problem, Solved

# Kept back from the search, for the last touches, the check and the store.
FINISHING_SHARE, FINISHING_SECONDS_PER_OBSERVATION = 0.05, 1e-6
GRACE_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class Job:
    """The time limit counts from `began`, on the monotonic clock."""

    problem: Problem
    effort: Effort
    seconds: float | None
    began: float
    is_firm: bool = False  # a limit that was asked for holds even if there is no plan by then
    explains: bool = True  # whether to compare with the unconstrained plan, and to look for remedies


@dataclass(frozen=True, eq=False)
class Found:
    """The best so far, which is good enough if no better comes within `patience` seconds."""

    outcome: Solved | Diagnosis
    patience: float = math.inf
    gain: int | None = None  # for showing progress


OnFound = Callable[[Found], None]


def run(job: Job, report: OnFound, stop: StopSignal | None = None) -> Found:
    problem, objective = job.problem, objective_named(job.problem.objective)
    effort = replace(_timed(job), stop=stop, cut=set())
    free = (
        _unconstrained(problem, replace(effort.part(0.25), is_rough=True, cut=set()))
        if job.explains
        else None
    )
    last: tuple[Pairs | None, int | None] = None, None

    def found(outcome: Solved | Diagnosis) -> Found:
        nonlocal last
        patience = effort.cutoff - clock() if effort.is_firm else math.inf
        if isinstance(outcome, Diagnosis):
            return Found(outcome, patience)
        solution = replace(outcome.solution, unconstrained=free, cut_by=min(effort.cut, default=None))
        if solution.tasks is not last[0] and problem.traits.chooses_nodes:
            last = solution.tasks, None if solution.recruits else int(problem.gained(solution.tasks).sum())
        return Found(Solved(solution, outcome.bound), patience if len(solution.tasks) else math.inf, last[1])

    try:
        return found(objective.solve(problem, replace(effort, report=lambda result: report(found(result)))))
    except Blocked as blocked:
        for diagnosis in diagnose(problem, blocked, effort if job.explains else Effort(0, cutoff=0)):
            report(found(diagnosis))
        return found(diagnosis)


def _timed(job: Job) -> Effort:
    """Even a late start gets a little time."""
    if job.seconds is None:
        return job.effort
    now, left = clock(), job.began + job.seconds - time.monotonic()
    finishing = (
        FINISHING_SHARE * job.seconds + FINISHING_SECONDS_PER_OBSERVATION * job.problem.graph.num_observations
    )
    searching = max(left - finishing, 0.2 * job.seconds)
    cutoff = now + max(left, searching, 1)
    return replace(job.effort, deadline=now + searching, cutoff=cutoff, is_firm=job.is_firm)


def _unconstrained(problem: Problem, effort: Effort) -> Pairs | None:
    floors = tuple(floor for floor in problem.floors if floor.limit != "group-floor")
    if floors != problem.floors or problem.worst_first or problem.quota is not None:
        with suppress(Blocked):
            free = replace(problem, floors=floors, worst_first=(), quota=None, max_recruits=0)
            return solve(free, effort).solution.tasks
    return None


def run_in_child(job: Job, report: OnFound, stop: StopSignal) -> Found:
    """If the child is stopped, runs late or dies, the best that it had sent."""
    paths = os.pathsep.join(filter(None, [str(Path(__file__).parents[2]), os.environ.get("PYTHONPATH")]))
    with subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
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


def _follow(messages: queue.Queue[tuple[str, Any]], report: OnFound, stop: StopSignal) -> Found:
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


def _kept(best: Found | None, died: bool, stop: StopSignal) -> Found:
    solved = best.outcome if best and isinstance(best.outcome, Solved) else None
    if died and (best is None or (solved is not None and not len(solved.solution.tasks))):
        hint = "Try a lower rank or a smaller budget."
        raise CuratorError("The planner ended without a result, most likely out of memory.", hint)
    if best is None:
        raise Stopped("Stopped before there was a plan.", "Nothing was changed.")
    if solved is None:
        return best
    solution = replace(solved.solution, cut_by="death" if died else "stop" if stop.is_set() else "time")
    return replace(best, outcome=Solved(solution, solved.bound))


def _send(pipe: IO[bytes], job: Job, stop: StopSignal, done: threading.Event) -> None:
    with suppress(OSError), pipe:
        pickle.dump(job, pipe, protocol=5)
        pipe.flush()
        while not (stop.is_set() or done.wait(0.05)):
            pass
        pipe.write(b"!")
        pipe.flush()
        done.wait()


def _receive(pipe: IO[bytes], messages: queue.Queue[tuple[str, Any]]) -> None:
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


def serve() -> None:
    orders, results = _private_pipes()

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
