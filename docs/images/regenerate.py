"""Redraw the manual's screenshots from the demo data: `python docs/images/regenerate.py`."""

import asyncio
import os
import tempfile
from contextlib import chdir
from pathlib import Path

from picture import lines_of, picture

from curator_datasets.demo import make_demo
from curator_tui.app import CuratorApp
from curator_tui.desk import Desk

HERE = Path(__file__).resolve().parent
SIZE = (132, 41)
# Each picture's name, the keys that lead on to it, and what it shows.
PICTURES = (
    ("coverage", [], "Coverage at rank 10: the headline, four shares, two charts and a map of the matrix"),
    ("groups", ["2"], "Each region's coverage and the books it was not heard on, the worst first"),
    ("worlds", ["4"], "Possible worlds agree inside the core and disagree outside it"),
    ("plan", ["5"], "A plan's form, what it gains, and its tasks"),
    ("verdict", ["9"], "Two models' true risks and their difference, with intervals"),
)


async def draw(path: Path) -> None:
    app = CuratorApp(Desk(path))
    async with app.run_test(size=SIZE) as pilot:
        for name, keys, title in PICTURES:
            for key in ["", *keys]:
                await pilot.press(*key)
                await pilot.pause(0.5)
                while not (app.work.is_idle and app.type_ahead.is_idle):
                    await pilot.pause(0.5)
            (HERE / f"{name}.svg").write_text(picture(lines_of(app), title), encoding="utf-8")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ["CURATOR_CONFIG"] = folder
        os.environ.pop("NO_COLOR", None)
        asyncio.run(draw(make_demo(Path()).project_file))


if __name__ == "__main__":
    main()
