"""Kill `curator serve` under load, with `audit` and `plan` running beside it, and account for every answer.

    python benchmarks/serving_kills.py [KILLS] [--live]

Forty people answer and change their answers, each time with a text of its own. A request that got no reply is
sent again to the next server, and one in ten is sent twice anyway. Everything runs on loopback.
"""

import asyncio
import itertools
import json
import random
import socket
import subprocess
import sys
import tempfile
import threading
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import httpx
import polars as pl

from curator import Project

PEOPLE, ITEMS, RANK = 40, 400, 20
LIVE = ["--live", "--rank", "12", "--budget", "4000"]
CURATOR = [sys.executable, "-m", "curator"]


@dataclass
class KillOutcome:
    kills: int
    acknowledged: int = 0
    cut_off: int = 0  # requests that a kill interrupted
    lost: int = 0
    counted_twice: int = 0
    wrong: int = 0  # tasks where another answer stands than the last one given
    commands: Counter = field(default_factory=Counter)
    failed_commands: list[str] = field(default_factory=list)


def kill_under_load(folder: Path, kills: int, live: bool = False) -> KillOutcome:
    path, outcome, done = folder / "kills.duckdb", KillOutcome(kills), threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    project = Project(path)
    project.import_(pl.DataFrame({"user": [f"u{n % PEOPLE}" for n in range(ITEMS)], "item": range(ITEMS)}))
    if not live:
        project.plan("connect", rank=RANK // 2)
        project.export("csv", folder / "sent.csv", scale="text")  # or the plans beside would replace it
    path.with_suffix(".serve.toml").write_text('scale = "text"')
    urls = project.links(f"http://127.0.0.1:{port}", everyone=True).people["url"]
    beside = threading.Thread(target=_run_commands, args=(path, outcome, done))
    beside.start()
    try:
        acknowledged = asyncio.run(_campaign(path, port, urls, outcome, LIVE if live else []))
    finally:
        done.set()
        beside.join()
    Project.open(path)  # which takes in what the last server left
    _account(path, acknowledged, outcome)
    return outcome


async def _campaign(path, port, urls, outcome, flags):
    acknowledged, is_up, is_over, chance = [], asyncio.Event(), asyncio.Event(), random.Random(0)
    async with httpx.AsyncClient(trust_env=False, timeout=60, verify=False) as http:

        async def until_answered(method, url, **options):
            while True:
                await is_up.wait()
                try:
                    return (await http.request(method, url, **options)).raise_for_status()
                except httpx.TransportError:
                    outcome.cut_off += 1
                    await asyncio.sleep(0.2)

        async def person(url, own):
            given = []
            for revision in itertools.takewhile(lambda _: not is_over.is_set(), itertools.count(1)):
                task = await until_answered("GET", f"{url}/next")
                if task.status_code == 204 and not given:
                    await asyncio.sleep(0.5)
                    continue
                is_new = task.status_code == 200 and (not given or own.random() < 0.5)
                task_id = task.json()["task_id"] if is_new else own.choice(given)["task_id"]
                given.append(
                    {"task_id": task_id, "value": f"{task_id} take {revision}", "revision": revision}
                )
                await until_answered("POST", f"{url}/answers", json=given[-1])
                acknowledged.append(given[-1])
                if own.random() < 0.1:
                    await until_answered("POST", f"{url}/answers", json=own.choice(given))
                await asyncio.sleep(own.uniform(0.1, 0.5))

        async with asyncio.TaskGroup() as group:
            people = [group.create_task(person(url, random.Random(seed))) for seed, url in enumerate(urls)]
            # The last server stays until every request has had its reply, and is then killed too.
            for left in reversed(range(outcome.kills)):
                server = await asyncio.create_subprocess_exec(
                    *CURATOR, "serve", path, "--port", str(port), *flags, stdout=subprocess.PIPE
                )
                try:
                    while not (line := await server.stdout.readline()).startswith(b"Serving"):
                        assert line, "The server stopped."
                    is_up.set()
                    await asyncio.sleep(chance.uniform(0.2, 2.5))
                    if not left:
                        is_over.set()
                        await asyncio.wait(people)
                finally:
                    is_up.clear()
                    if server.returncode is None:
                        server.kill()
                    await server.wait()
    return acknowledged


def _run_commands(path, outcome, done):
    commands = (["plan", "grow", "--budget", "20", "--time-limit", "1"], ["audit"])
    for command in itertools.cycle(commands):
        if done.is_set() and len(outcome.commands) == len(commands):
            return
        run = subprocess.run([*CURATOR, *command, path, "--rank", str(RANK)], capture_output=True, text=True)
        outcome.commands[command[0]] += 1
        if run.returncode:
            outcome.failed_commands.append(f"{command[0]}: {run.stderr}")


def _account(path, acknowledged, outcome):
    with duckdb.connect(path, read_only=True) as connection:
        logged = Counter(text for (text,) in connection.sql("SELECT value_text FROM reply_log").fetchall())
        observed = connection.sql("""
            SELECT task_id, value_text FROM observations WHERE task_id IS NOT NULL
            ORDER BY time, source_id, position""").fetchall()
    outcome.acknowledged = len(acknowledged)
    outcome.lost = sum(answer["value"] not in logged for answer in acknowledged)
    outcome.counted_twice = logged.total() - len(logged) + len(observed) - len(set(observed))
    last = {answer["task_id"]: answer["value"] for answer in acknowledged}
    outcome.wrong = len(last.items() ^ dict(observed).items())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        kills = next((int(word) for word in sys.argv[1:] if word.isdigit()), 100)
        result = kill_under_load(Path(scratch), kills, "--live" in sys.argv)
    print(json.dumps(vars(result), indent=2))
    has_failed = result.lost or result.counted_twice or result.wrong or result.failed_commands
    sys.exit(bool(has_failed or not result.acknowledged))
