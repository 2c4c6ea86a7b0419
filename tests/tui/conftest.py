import asyncio
import shutil
import time
from contextlib import asynccontextmanager

import pytest
from textual.events import Key

from curator import Project
from curator_datasets.demo import fill
from curator_tui.app import CuratorApp
from curator_tui.desk import Desk


class User:
    """Presses keys, waits for the work that they start, and reads the screen."""

    def __init__(self, app, pilot):
        self.app, self.pilot = app, pilot

    async def until(self, holds):
        deadline = time.monotonic() + 120  # the first plan compiles the planner
        while not holds():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.01)

    async def settle(self):
        """Wait until a whole turn of the app starts no more work."""
        while True:
            await self.pilot.pause(0)
            await self.pilot.pause(0.02)
            was_idle = self.is_idle()
            await self.pilot.pause(0)  # draws what came at the last moment
            if was_idle and self.is_idle() and not self.app.screen._callbacks:
                return
            await self.until(self.is_idle)

    def is_idle(self):
        return self.app.work.is_idle and self.app.type_ahead.is_idle

    async def press(self, *keys):
        for key in keys:
            await self.type(key)

    async def type(self, *keys):
        self.send(*keys)
        await self.settle()

    def send(self, *keys):
        """All at once, with no wait for the screen."""
        for key in keys:
            self.app.post_message(Key(key, None))

    async def fill(self, **values):
        self.app.screen.query_one("FieldForm").fill(**values)
        await self.settle()

    @property
    def dialog(self):
        return type(self.app.screen).__name__

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CURATOR_CONFIG", str(tmp_path / ".config"))
    return tmp_path


@pytest.fixture(scope="session")
def _library(tmp_path_factory):
    project, path = Project(), tmp_path_factory.mktemp("library") / "library.duckdb"
    fill(project)
    project.view().save_as(path)
    return path


@pytest.fixture
def library(_library, folder):
    """The demo's data in a project of this test's own, with no plan."""
    return shutil.copy(_library, folder / "library.duckdb")


@pytest.fixture
def use():
    @asynccontextmanager
    async def run(source=None, size=(80, 24)):
        app = CuratorApp(source if source is None or isinstance(source, Desk) else Desk(source))
        async with app.run_test(size=size) as pilot:
            user = User(app, pilot)
            await user.settle()
            try:
                yield user
            except AssertionError:
                print(user.text)  # pytest cuts it short in the assertion
                raise
            finally:
                app.work.stop()
                await user.until(lambda: app.work.is_idle)

    return run
