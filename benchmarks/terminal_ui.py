"""How fast the terminal UI answers on a large project, beside a Textual app that shows one line.

    python benchmarks/terminal_ui.py [--rows N] [--project FILE]

Both run as real programs on a 160x50 pseudo-terminal. A time runs from the launch, or from writing a key,
until the text that answers it has arrived. `--project` keeps the generated project for the next run.
"""

import argparse
import fcntl
import os
import pty
import re
import select
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

import psutil
from scale import CURATOR, write_ratings

LINES, COLUMNS = 50, 160
STYLES = re.compile(rb"\x1b\[[0-9;]*m")
PEER = """
from textual.app import App
from textual.widgets import Static

class Peer(App):
    presses = 0
    def compose(self):
        yield Static("ready")
    def on_key(self):
        self.presses += 1
        self.query_one(Static).update(f"pressed {self.presses}.")

Peer().run()
"""


class Terminal:
    def __init__(self, command: list[str], folder: Path) -> None:
        self.port, far_end = pty.openpty()
        fcntl.ioctl(far_end, termios.TIOCSWINSZ, struct.pack("HHHH", LINES, COLUMNS, 0, 0))
        settings = {"TERM": "xterm-256color", "COLORTERM": "truecolor", "CURATOR_CONFIG": str(folder)}
        self.since, self.seen = time.perf_counter(), b""
        self.process = subprocess.Popen(
            command, stdin=far_end, stdout=far_end, stderr=far_end, env=os.environ | settings, cwd=folder
        )
        os.close(far_end)

    def until(self, *texts: str) -> float:
        """Seconds from the launch or the last key until every text has been drawn."""
        while not all(text.encode() in STYLES.sub(b"", self.seen) for text in texts):
            if time.perf_counter() - self.since > 120:
                raise TimeoutError(f"{texts} never appeared")
            self._read(1)
        return time.perf_counter() - self.since

    def press(self, keys: str, *answers: str, after: float = 0.25) -> float:
        self.rest(after)
        self.since, self.seen = time.perf_counter(), b""
        os.write(self.port, keys.encode())
        return self.until(*answers)

    def rest(self, seconds: float) -> None:
        end = time.perf_counter() + seconds
        while (left := end - time.perf_counter()) > 0:
            self._read(left)

    def _read(self, wait: float) -> None:
        if select.select([self.port], [], [], wait)[0]:
            self.seen += os.read(self.port, 1 << 20)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.rest(30)
        except OSError:  # the terminal has closed
            self.process.wait()


def time_peer(folder: Path) -> tuple[float, float]:
    with Terminal([sys.executable, "-c", PEER], folder) as terminal:
        start = terminal.until("ready")
        return start, statistics.median(terminal.press("a", f"pressed {n}.") for n in range(1, 11))


def time_starts(project: Path, folder: Path) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {"first screen": [], "its figures": []}
    for _ in range(3):
        with Terminal([*CURATOR, "tui", str(project)], folder) as terminal:
            times["first screen"].append(terminal.until("1 Coverage"))
            times["its figures"].append(terminal.until("cannot be validated"))
            terminal.until("dense")
    return times


def time_keys(project: Path, folder: Path) -> dict[str, list[float]]:
    with Terminal([*CURATOR, "tui", str(project)], folder) as terminal:
        terminal.until("cannot be validated", "dense")
        terminal.press("r", "Assume a rank", after=3)
        terminal.press("1\r", "At rank 1,")
        times = {
            "rank, on Coverage": [
                terminal.press("+", f"At rank {k},", f"--rank {k}", " core ") for k in range(2, 12)
            ]
        }
        terminal.press("3", "outside")
        times["rank, on Entities"] = [
            terminal.press("-", f"at rank {k} ", "○ outside") for k in range(10, 4, -1)
        ]
        times["scroll a row"] = [terminal.press("j", f" {n} of ") for n in range(2, 12)]
        times["scroll a page"] = [terminal.press("\x06", "○ outside") for _ in range(10)]
        times["jump to an end"] = [
            terminal.press(*jump) for jump in [("G", "● in core"), ("g", "○ outside")] * 5
        ]
        times["rank, during a solve"] = time_keys_while_solving(terminal)
    return times


def time_keys_while_solving(terminal: Terminal) -> list[float]:
    """From the start of a search at rank 10 until ten keys after its process has ended."""
    terminal.press("r", "Assume a rank")
    terminal.press("10\r", "at rank 10 ")
    terminal.press("5", "Goal")
    terminal.press("\r", "x stop", after=1)
    terminal.press("1", "cannot be validated")
    times, solving, app = [], [], psutil.Process(terminal.process.pid)
    while not any(solving) or any(solving[-10:]):
        for key, rank in (("+", 11), ("-", 10)):
            times.append(terminal.press(key, f"At rank {rank},"))
            solving.append(any(child.memory_info().rss > 2**27 for child in app.children()))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_200_000, help="a few are repeats")
    parser.add_argument("--project", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        project = (options.project or folder / "large.duckdb").resolve()
        if not project.exists():
            write_ratings(str(folder / "ratings.csv"), options.rows)
            subprocess.run([*CURATOR, "import", folder / "ratings.csv", "--into", project], check=True)
        project = Path(shutil.copy(project, folder / "copy.duckdb"))  # a run stores a plan
        peer_start, peer_key = time_peer(folder)
        print(f"{'':24}{'median':>10}{'worst':>10}{'median / peer':>15}")
        for peer, timing in ((peer_start, time_starts), (peer_key, time_keys)):
            print(f"{'the peer':24}{peer * 1000:7.0f} ms")
            for name, times in timing(project, folder).items():
                median = statistics.median(times)
                print(f"{name:24}{median * 1000:7.0f} ms{max(times) * 1000:7.0f} ms{median / peer:15.1f}")


if __name__ == "__main__":
    main()
