import re
from pathlib import Path

from curator_tui.widgets.canvas import Meter, Meters
from tests.campaign import helpers


async def test_the_organiser_sees_the_response_and_pays_and_gives_up_on_people(use, folder):
    project = helpers.films(folder / "p.duckdb")
    helpers.add_plan(project, helpers.FILM_PAIRS, cost=0.5)
    project.export("csv", "t.csv")
    project.collect(helpers.reply_file(folder / "r.csv", ("T2-1", "4")))
    async with use(folder / "p.duckdb") as user:
        await user.press("6")
        assert "Response so far: 20.0%" in user.text
        await user.press("v")
        assert re.search(r"bob .* 0.50", user.text)
        await user.press("o", "enter")
        assert "bob,,1,0,0.5,0.5" in Path("owed.csv").read_text()
        await user.press("escape", "E")
        await user.fill(user="007")
        await user.press("enter")
        assert "Expired 2 tasks" in user.text


async def test_a_meters_name_never_runs_into_its_share(use, library):
    async with use(library) as user:
        meters = user.app.screen.query_one(Meters)
        meters.show([Meter("core at rank 200", 0.982, reach=0.99), Meter("response", 0.5)])
        assert all(" 98.2%" in meters.draw(width, 3)[0].text for width in range(30, 80))
