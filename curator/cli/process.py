"""What the command's process needs, whatever the command: output that cannot fail, and an honest Ctrl-C."""

import io
import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from curator.control import OnProgress, Progress, commits_told_to
from curator.output.terminal import plain_console
from curator.text import printable


@contextmanager
def running(is_whole_process: bool) -> Iterator[None]:
    """If the process ends with the command, Ctrl-C, once off, stays off while Python shuts down."""
    _prepare_streams()
    before = signal.getsignal(signal.SIGINT)
    try:
        yield
    finally:
        if not is_whole_process and _hears_signals():
            signal.signal(signal.SIGINT, before)


def finishing_its_change(is_one_change: bool) -> AbstractContextManager[None]:
    """Once such a command's change is stored, exit code 130 would say that it was not."""
    return commits_told_to(_ignore_ctrl_c) if is_one_change else nullcontext()


@contextmanager
def working(
    can_stop: bool = True, until_stopped: bool = False
) -> Iterator[tuple[OnProgress | None, threading.Event]]:
    """A progress line on a terminal, and a stop signal that Ctrl-C sets. A second one gives up at once."""
    stop = threading.Event()
    if not can_stop or not _hears_signals():
        yield None, stop
        return

    def interrupt(number: int, _: object) -> None:
        if stop.is_set():
            raise KeyboardInterrupt
        stop.set()
        if until_stopped:
            signal.signal(number, signal.SIG_DFL)

    numbers = (signal.SIGINT, signal.SIGTERM) if until_stopped else (signal.SIGINT,)
    previous = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        with _progress_line() if sys.stderr.isatty() and not until_stopped else nullcontext() as progress:
            yield progress, stop
    finally:
        for number, handler in previous.items():
            if signal.getsignal(number) is not signal.SIG_IGN:
                signal.signal(number, handler)


@contextmanager
def _progress_line() -> Iterator[OnProgress]:
    from rich import progress

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(20),
        progress.TimeElapsedColumn(),
    )
    console = plain_console(stderr=True)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as line:
        task = line.add_task("Working", total=None)

        def show(report: Progress) -> None:
            line.update(task, description=printable(report.stage), completed=report.done, total=report.total)

        yield show


def _hears_signals() -> bool:
    return threading.current_thread() is threading.main_thread()


def _ignore_ctrl_c() -> None:
    if _hears_signals():
        signal.signal(signal.SIGINT, signal.SIG_IGN)


def _prepare_streams() -> None:
    """Windows gives a file or a pipe its old code page. What an encoding lacks is escaped."""
    wants_utf8 = os.name == "nt" and "PYTHONIOENCODING" not in os.environ
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8" if wants_utf8 else None, errors="backslashreplace")
