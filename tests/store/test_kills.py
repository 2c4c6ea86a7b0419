"""Each change is killed, or runs out of disk, at many points. The project must be as before or as after.

CURATOR_KILLS sets the kills for each kind of change. With `pytest -s` the outcomes are counted.
"""

import multiprocessing
import os
import shutil
import signal
import tarfile
import time
from collections import Counter
from functools import cache
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest

from curator import CuratorError, Project
from curator.store import graph_cache
from curator.store.database import Database
from tests.campaign.helpers import answers, films, reply_file

resource = pytest.importorskip("resource")

KILLS = int(os.environ.get("CURATOR_KILLS", "2"))
# What the children would otherwise each import.
PRELOADED = [
    *(
        "curator.project",
        "curator.campaign.collection",
        "curator.campaign.export",
        "curator.data.imports",
    ),
    *("curator.planning.job", "pandas", "pyarrow.dataset", "pytest", "scipy.linalg"),
]
CHANGES = {
    "import": lambda folder: Project.open(folder / "p.duckdb").import_(folder.parent / "more.parquet"),
    "plan": lambda folder: Project.open(folder / "p.duckdb").plan("connect", rank=6, seed=0),
    "export": lambda folder: Project.open(folder / "p.duckdb").export("csv", folder / "out.csv"),
    "collect": lambda folder: Project.open(folder / "p.duckdb").collect(folder.parent / "answers.csv"),
    "migration": lambda folder: Project.open(folder / "p.duckdb"),
}
WITHDRAWAL = {"withdraw": lambda folder: Project.open(folder / "p.duckdb").withdraw("bob")}


def ratings(rows, ids, seed):
    random = np.random.default_rng(seed)
    return pl.DataFrame(random.integers([ids, ids, 5], size=(rows, 3)), ["user", "item", "rating"])


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("kills")
    (home / "before").mkdir()
    project = Project(home / "before/p.duckdb")
    project.import_(ratings(2_000, 400, seed=0))
    project.plan("connect", rank=5).tasks.with_columns(value=3).write_csv(home / "answers.csv")
    # More rows than DuckDB writes through its log, so that both of its ways to commit are tried.
    ratings(150_000, 2_000, seed=1).write_parquet(home / "more.parquet")
    for name in ("migration", "withdraw"):
        (home / name).mkdir()
    with tarfile.open(Path(__file__).with_name("format-2.tar.xz")) as archive:
        (home / "migration/p.duckdb").write_bytes(archive.extractfile("second.duckdb").read())
    (project := films(home / "withdraw/p.duckdb")).export("csv", home / "tasks.csv", scale="text")
    project.collect(reply_file(home / "typed.csv", ("T1-1", "Zqx"), ("T1-2", "stays")))
    return home


def start(home, name):
    return home / name if (home / name).is_dir() else home / "before"


def state(folder):
    """Every table's rows, less clock times and the note that a rewrite is due, and the export's bytes."""
    query = """
        SELECT table_name, list(column_name) FROM duckdb_columns()
        WHERE NOT internal AND data_type <> 'TIMESTAMP' AND column_name NOT IN ('result', 'is_rewrite_due')
        GROUP BY ALL"""
    with duckdb.connect(folder / "p.duckdb", read_only=True) as connection:
        tables = {
            table: connection.sql(
                f"SELECT count(*), sum(hash({', '.join(sorted(columns))})) FROM {table}"
            ).fetchall()
            for table, columns in connection.execute(query).fetchall()
        }
    return tables, (folder / "out.csv").read_bytes() if (folder / "out.csv").exists() else None


@cache
def tables_before(home, name):
    return state(start(home, name))[0]


def work(name, folder, pipe, kill_after, room):
    """In the child: make the change, and report the outcome and the processor time since it began to write.

    The timer's signal has no handler, so it ends the process on the spot. It counts processor time, so that
    the kills fall in the same places on a busy machine.
    """
    graph_cache.FEWEST_ROWS = 1
    writing, started = Database.writing, time.process_time()

    def armed(*arguments, **options):
        nonlocal started
        Database.writing, started = writing, time.process_time()  # Once, as a withdrawal writes twice.
        signal.setitimer(signal.ITIMER_PROF, kill_after)
        return writing(*arguments, **options)

    Database.writing = armed
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    try:
        (CHANGES | WITHDRAWAL)[name](folder)
        word = "done"
    except CuratorError as error:
        word = str(error)
    signal.setitimer(signal.ITIMER_PROF, 0)
    pipe.send((word, time.process_time() - started))


def attempt(home, name, kill_after=0, room=None):
    """Make the change on a fresh copy. Give the folder, the child's last word, and how long it wrote."""
    shutil.rmtree(folder := home / "work", ignore_errors=True)
    shutil.copytree(start(home, name), folder)
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(PRELOADED)
    ours, theirs = context.Pipe()
    child = context.Process(target=work, args=(name, folder, theirs, kill_after, room))
    child.start()
    child.join()
    if child.exitcode == -signal.SIGPROF:
        return folder, "killed", None
    assert child.exitcode == 0
    return folder, *ours.recv()


@pytest.fixture(scope="module", params=CHANGES)
def change(request, home):
    """A change's name, the state that it leads to, and how long it writes."""
    folder, word, seconds = attempt(home, request.param)
    assert word == "done"
    assert state(folder)[0] != tables_before(home, request.param)
    return request.param, state(folder), seconds


def outcome(home, folder, change):
    name, after, _ = change
    tables, export = state(folder)
    assert export in (None, after[1])
    if tables == after[0]:
        assert export == after[1]
        return "after"
    assert tables == tables_before(home, name)
    with pytest.MonkeyPatch.context() as patch:  # The next attempt must find nothing in its way.
        patch.setattr(graph_cache, "FEWEST_ROWS", 1)
        CHANGES[name](folder)
    assert state(folder) == after
    return "before"


def test_a_killed_change_happens_whole_or_not_at_all(home, change):
    name, _, seconds = change
    random, outcomes = np.random.default_rng(0), Counter()
    while outcomes.total() < KILLS:
        # Half of the kills aim at the end, where the commit and the checkpoint are.
        share = random.uniform(0.7 * (outcomes.total() % 2), 1)
        folder, word, took = attempt(home, name, kill_after=share * seconds)
        if word == "killed":
            log = "with a log to replay" if (folder / "p.duckdb.wal").exists() else "with no log"
            outcomes[f"{outcome(home, folder, change)}, {log}"] += 1
        else:
            assert word == "done"
            seconds = took
    print(f"\n{name}: {dict(outcomes)}")


def test_a_killed_withdrawal_has_not_begun_or_is_finished_by_the_next_command(home):
    seconds, outcomes = attempt(home, "withdraw")[2], Counter()
    for share in np.linspace(0.95, 0.05, KILLS):
        folder, *_ = attempt(home, "withdraw", kill_after=share * seconds)
        left = set(answers(Project.open(folder / "p.duckdb")).values())
        has_bytes = any(b"Zqx" in file.read_bytes() for file in folder.rglob("*") if file.is_file())
        assert (left, has_bytes) in (({"Zqx", "stays"}, True), ({"stays"}, False))
        outcomes["before" if has_bytes else "after"] += 1
    print(f"\nwithdraw: {dict(outcomes)}")


def test_a_full_disk_gives_a_message_and_loses_nothing(home, change):
    size, outcomes = (start(home, change[0]) / "p.duckdb").stat().st_size, Counter()
    for room in np.geomspace(200, 1.5 * size, max(2, KILLS // 4)).astype(int).tolist():
        folder, word, _ = attempt(home, change[0], room=room)
        found = outcome(home, folder, change)
        assert (word, found) == ("done", "after") or (found == "before" and "room" in word), word
        outcomes[found] += 1
    assert outcomes["before"]
    print(f"\n{change[0]} on a full disk: {dict(outcomes)}")
