"""A real server on loopback, in a thread of the test's process or in a process of its own."""

import queue
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx

from curator.campaign.serving.server import run_server
from curator.campaign.serving.settings import settings_path


class Served:
    def __init__(self, project, url):
        self.project, self.url = project, url
        self.http = httpx.Client(trust_env=False, timeout=30, verify=False)
        self.relink()

    def relink(self, **options):
        self.links = self.project.links(self.url, **{"everyone": True} | options)
        self.urls = dict(self.links.people.select("user", "url").rows())

    def get(self, user, path=""):
        return self.http.get(self.urls[user] + path)

    def post(self, user, path, **body):
        return self.http.post(self.urls[user] + path, json=body)

    def answer(self, user, task_id, **body):
        return self.post(user, "/answers", task_id=task_id, **body)

    def join(self, name, **body):
        reply = self.http.post(self.links.join_url, json=body)
        if reply.is_success:
            self.urls[name] = str(reply.url.join(reply.json()["url"]))
        return reply


def running(project, port=0, dispatch=None):
    return served_by(project, partial(run_server, project._database, "127.0.0.1", port, dispatch))


@contextmanager
def served_by(project, serve):
    stop, ready = threading.Event(), queue.SimpleQueue()
    project.links(everyone=True)
    with ThreadPoolExecutor(1) as thread:
        work = thread.submit(serve, ready.put, stop)
        work.add_done_callback(ready.put)
        try:
            if (listening := ready.get(timeout=600)) is not work:
                server = Served(project, listening.url)
                server.work = work
                with server.http:
                    yield server
        finally:
            stop.set()
            work.result()


@contextmanager
def own_process(path, port=0, **options):
    """Yield the process and its address."""
    command = [sys.executable, "-m", "curator", "serve", str(path), "--port", str(port)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **options
    ) as process:
        try:
            line = next(line for line in process.stdout if line.startswith("Serving"))
            yield process, line.split(" at ")[-1].split(". ")[0]
        finally:
            process.kill()


def settle(project, text):
    draft = project.path.with_name("draft")
    draft.write_text(text, encoding="utf-8")
    draft.replace(settings_path(project.path))


def eventually(look, expected=True, seconds=40):
    deadline = time.monotonic() + seconds
    while (seen := look()) != expected and time.monotonic() < deadline:
        time.sleep(0.25)
    assert seen == expected
