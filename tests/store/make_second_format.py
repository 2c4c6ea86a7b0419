"""Make format-2.tar.xz: a project with rows in every table, what its release sent out, and a left inbox.

It runs only with a release whose store is at format 2. The file must never change.
"""

import json
import queue
import tarfile
import tempfile
import threading
from contextlib import chdir, closing, contextmanager
from pathlib import Path

import duckdb
import httpx
import numpy as np
import polars as pl

from curator import Project

HERE = Path(__file__).resolve().parent
SETTINGS = """consent = "We keep your ratings."
[joining]
open = true
questions = [{ attribute = "town", text = "Where do you live?" }]
"""


def query(path, sql):
    with duckdb.connect(path, read_only=True) as connection:
        return [list(row) for row in connection.execute(sql).fetchall()]


def contents(project):
    """The answers, states, links and pay that a migration must keep."""
    status = project.status().to_dict()
    answers = """
        SELECT user_num, item_num, value, task_id, source_id, time::VARCHAR FROM observations ORDER BY ALL"""
    return {
        "answers": query(project.path, answers),
        "tasks": query(project.path, "SELECT task_id, state, round, sent_at::VARCHAR FROM tasks ORDER BY 1"),
        "links": query(project.path, "SELECT user_num, token, consent FROM links ORDER BY 1"),
        "domain": query(project.path, "SELECT side, id FROM entities WHERE NOT pending ORDER BY ALL"),
        "revision": project.revision,
        "status": {key: status[key] for key in ("tasks", "retired", "spent", "rounds", "turnout")},
        "collections": [
            [row["collection"], row["answered"], row["declined"]] for row in status["collections"]
        ],
    }


def reply(project, name, rows, **options):
    pl.DataFrame(rows, ["task_id", "value"], orient="row").write_csv(name)
    return project.collect(name, **options)


@contextmanager
def serving(project):
    stop, ready = threading.Event(), queue.SimpleQueue()
    thread = threading.Thread(target=lambda: project.serve(port=0, ready=ready.put, stop=stop))
    thread.start()
    try:
        with httpx.Client(trust_env=False) as http:
            yield project.links(ready.get(timeout=100).url, everyone=True), http
    finally:
        stop.set()
        thread.join()


def fill(project):
    cells = [
        (user, item) for user in range(12) for item in range(10) if user * item % 7 < 2 or user + item < 6
    ]
    project.import_(pl.DataFrame([(f"{u:03}", f"b{i}", 1 + (u + i) % 5) for u, i in cells], orient="row"))
    project.attributes(pl.DataFrame({"id": ["b0", "b1"], "title": ["Café", "=1+1"]}), "items", label="title")
    project.attributes(pl.DataFrame({"id": ["ghost"], "town": ["Hull"]}), "users")
    project.attributes(undo=True)
    project.exclude("users", "011", reason="a test account")
    project.mark("must-have", ["001"])

    project.plan("connect", rank=3)
    first = project.plan("connect", rank=5, cost_per_user=0.5).tasks
    project.export("csv", "round-1.csv")
    ids = first["task_id"].to_list()
    reply(project, "a.csv", [(ids[0], "4"), (ids[1], "skip"), (ids[2], "1")])
    reply(project, "b.csv", [(ids[0], "2")], keep="latest")
    project.import_(first[3].select("user", "item", rating=5))
    project.expire()
    second = project.plan("connect", rank=5, cost_per_user=0.25, response_rate=1).tasks
    project.export("csv", "round-2.csv")
    reply(project, "late.csv", [(first.join(second, on=["user", "item"])["task_id"][0], "3")])

    Path("second.serve.toml").write_text(SETTINGS)
    with serving(project) as (links, http):
        urls = dict(links.people.select("user", "url").rows())
        for user in second["user"].unique(maintain_order=True)[1:3]:
            http.post(f"{urls[user]}/consent")
            task = http.get(f"{urls[user]}/next").json()["task_id"]
            for revision in (1, 2):
                http.post(
                    f"{urls[user]}/answers", json={"task_id": task, "value": revision, "revision": revision}
                )
        http.post(f"{urls[user]}/withdraw")
        http.post(links.join_url, json={"attributes": {"town": "Bath"}, "consent": True})

    grid = pl.DataFrame({"user": [f"{u:03}" for u in range(11)]}).join(
        pl.DataFrame({"item": [f"b{i}" for i in range(10)]}), how="cross"
    )
    models = {
        name: grid.with_columns(prediction=np.full(len(grid), value))
        for name, value in (("a", 2.0), ("b", 3.0))
    }
    drawn = project.plan("test", budget=6, predictions=models, seed=0).tasks
    project.export("csv", "test.csv")
    reply(project, "c.csv", [(task, "3") for task in drawn["task_id"][:4]])
    project.verdict(models)
    project.plan("grow", rank=6, budget=5)
    project.worlds(2, worlds=2)


def leave_inbox(project):
    """As a server that was killed leaves it. Return the task that it answers."""
    from curator.serving import events
    from curator.serving.folding import open_inbox

    waiting = "SELECT task_id, id FROM tasks JOIN entities ON side = 'users' AND num = user_num"
    task, user = query(project.path, f"{waiting} WHERE state = 'sent' ORDER BY 1")[0]
    left = events.Replied(kind="answer", user=user, task_id=task, value=5.0, revision=1)
    with closing(open_inbox(project._database, 0)) as inbox:
        inbox.append([left.model_dump_json().encode()])
    return task


def main():
    from curator.store import formats, graph_cache

    assert formats.current_format() == 2
    graph_cache.FEWEST_ROWS = 1
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fill(project := Project("second.duckdb"))
        tables = [name for (name,) in query(project.path, "SHOW TABLES")]
        assert not [name for name in tables if not query(project.path, f"FROM {name} LIMIT 1")]
        Path("second.json").write_text(
            json.dumps({"contents": contents(project), "inbox": leave_inbox(project)})
        )
        with tarfile.open(HERE / "format-2.tar.xz", "w:xz") as archive:
            for name in (
                "second.duckdb",
                "second.duckdb.inbox",
                "second.serve.toml",
                "second.json",
                "round-2.csv",
            ):
                archive.add(name, filter=lambda member: member.replace(uname="", gname="", deep=False))


if __name__ == "__main__":
    main()
