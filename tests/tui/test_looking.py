"""Coverage, groups and entities, and what holds on every screen."""

import shlex
import subprocess
import sys
import threading

import polars as pl
from rich.cells import cell_len

from curator import Project
from curator.browse.view import View
from curator_tui.desk import Desk
from curator_tui.keys import PAGES
from curator_tui.theme import colour
from curator_tui.widgets.table import TableView


def table(user):
    return user.app.screen.query_one(TableView)


async def test_one_key_moves_the_rank_and_every_screen_follows(use, library):
    audit = Project.open(library).audit(12, group="region")
    outside = audit.users.total - audit.users.in_core
    async with use(library) as user:
        assert "This one is a guess" in user.text
        await user.press("plus", "l", "right", "h")
        assert "guess" not in user.text
        assert user.app.desk.rank == 12
        assert f"At rank 12, {outside} readers" in user.text
        assert user.app.screen.query_one("#map").core == (audit.users.share, audit.items.share)
        assert "$ curator audit library.duckdb --rank 12" in user.text
        await user.press("2")
        worst = min(audit.groups, key=lambda name: audit.groups[name].share)
        assert table(user).row[:3] == (worst, audit.groups[worst].total, audit.groups[worst].in_core)
        assert table(user).row.unheard == audit.unheard[worst]
        await user.press("enter")
        assert table(user).total == audit.groups[worst].total
        await user.press("escape", "3", "f")
        assert table(user).total == outside
        await user.press("r", "9", "9", "enter")
        assert table(user).total == audit.users.total
        await user.press("1")
        assert "nothing can be validated" in user.text


async def test_keys_typed_ahead_reach_the_dialog_or_field_that_they_open(use, library):
    async with use(library) as user:
        await user.type("r", "1", "4", "enter", "plus", "5", "down", *"40", "down", "5")
        values = user.app.screen.form.values()
        assert (user.app.desk.rank, values["total_budget"], values["max_per_user"]) == (15, 40, 5)


async def test_a_table_holds_a_window_and_shows_the_true_total(use, library):
    async with use(library) as user:
        await user.press("3", "s", "s", "s", "G")
        assert (table(user).row.id, table(user).row_at(0)) == ("r600", None)
        assert "600 of 600" in user.text
        await user.type("u", "slash", *"b00", "enter", "R")
        assert (table(user).total, table(user).row.id) == (9, "b009")


async def test_marks_reach_the_project_and_their_script_repeats_them(use, library, cli, folder):
    (folder / "before.duckdb").write_bytes(library.read_bytes())
    async with use(library) as user:
        await user.press("3")
        first, second = (table(user).row_at(place).id for place in (0, 1))
        await user.press("m", "U", "U", "j", "X")
        assert user.app.desk.view.totals["users"] == 599
        await user.press("f", "f", "f", "f")
        assert (table(user).total, table(user).row.id, table(user).row.excluded) == (1, second, True)
        script = user.app.script
    for line in script:
        cli(*shlex.split(line.replace("library.duckdb", "before.duckdb"))[1:])
    for project in map(Project.open, (library, folder / "before.duckdb")):
        assert project.mark().select("mark", "id").rows() == [("must-have", first)]
        assert project.audit(10).excluded["users"] == 1


async def test_no_key_acts_on_a_row_that_a_search_is_about_to_replace(use, library, monkeypatch):
    answer, find = threading.Event(), View.entities
    async with use(library) as user:
        await user.press("3")
        monkeypatch.setattr(View, "entities", lambda *query: answer.wait(120) and find(*query))
        user.send("slash", *"r005", "enter", "m", "T")
        await user.until(lambda: user.app.theme == "curator-light")
        answer.set()
        await user.settle()
        await user.press("m")
    assert Project.open(library).mark()["id"].to_list() == ["r005"]


async def test_an_entity_says_why_it_is_outside(use, library):
    async with use(library) as user:
        await user.type("3", "u", "slash", *"b002", "enter")
        await user.press("enter")
        assert user.dialog == "EntityDialog"
        assert table(user).total == user.app.screen.entity.degree > 0
        assert "The Drowned River" in user.text
        assert "curator explain library.duckdb" in user.text
        found = Project.open(library).explain(item_id="b002", rank=10)
        why, whom = str(user.app.screen.query_one("#why").content).splitlines()
        assert why == " ".join(found.summary).replace(" (The Drowned River)", "")
        assert whom.startswith(f"Ask readers {found.tasks.filter(item='b002')['user'][0]}")


async def test_stored_text_stays_text_and_chinese_titles_align(use, folder):
    titles = ["[/x] [red]a[/red]", "計程車的出現" * 9, "\x1b[31mloud\nand long", "[@click=app.quit]go"]
    project = Project(folder / "p.duckdb")
    project.import_(pl.DataFrame({"user": ["[/b]"] * 4, "item": list("abcd")}), nouns="[/u],[/i]")
    project.attributes(
        pl.DataFrame({"id": list("abcd"), "title": titles, "[/g]": ["[/v]", "$x"] * 2}), "items"
    )
    async with use(project.path) as user:
        await user.press("2")
        assert "[/v]" in user.text
        await user.press("3", "u")
        rows = [line for line in user.lines if "outside" in line]
        assert len({cell_len(row[: row.index("○")]) for row in rows}) == 1 < len(rows)
        assert titles[0] in user.text
        assert titles[3] in user.text
        assert "\x1b" not in user.text
        await user.press("m", "enter")
        assert user.dialog == "EntityDialog"
        assert titles[0] in user.text


async def test_a_shell_can_write_while_the_ui_is_open_and_the_ui_notices(use, library, folder):
    (folder / "more.csv").write_text("reader,book,rating\nnewcomer,b001,4\n")
    command = [
        sys.executable,
        "-m",
        "curator",
        "import",
        "more.csv",
        "--into",
        library,
        "--user=1",
        "--item=2",
    ]
    async with use(library) as user:
        await user.press("3")
        subprocess.run(command, check=True, capture_output=True)
        await user.until(lambda: table(user).total == 601)
        await user.settle()
        assert table(user).row.id == "newcomer"


async def test_a_fault_is_a_message_with_no_traceback_and_the_app_stays_up(use, library, monkeypatch):
    def fault(*_, **__):
        raise RuntimeError('Traceback (most recent call last):\n  File "x.py", line 1\nKeyError: 7\n')

    monkeypatch.setattr(Project, "plan", fault)
    async with use(library) as user:
        await user.press("5", "enter")
        assert "KeyError: 7" in user.text
        assert "Traceback" not in user.text
        await user.press("y", "enter")
        assert "x.py" in user.app.clipboard
        assert user.app.screen.form.has_focus_within


async def test_data_in_memory_can_be_kept(use, folder):
    (folder / "r.csv").write_text("a;b\nann;dune\nbo;dune\n")
    async with use(Desk(None, [folder / "r.csv"], {"user": "a", "item": "b"})) as user:
        assert "--user a --item b --rank" in user.app.page.status.command
        await user.press("3", "m")
        assert user.dialog == "Ask"
        await user.press("enter", "m")
    assert Project.open(folder / "r.duckdb").mark()["id"].to_list() == ["ann"]


async def test_every_screen_has_help_and_a_command_and_survives_a_tiny_terminal(use, library, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with use(library, (30, 9)) as user:
        for place, name in enumerate(PAGES, 1):
            await user.press(str(place), "question_mark")
            assert user.app.screen.heading == f"Help: {name.title()}"
            await user.press("escape")
            assert user.app.screen.status.command.startswith("curator ")


async def test_the_mouse_the_palette_the_theme_and_a_keymap(use, library, folder):
    (folder / ".config").mkdir()
    (folder / ".config/keys.toml").write_text('rank-up = "z"')
    async with use(library) as user:
        await user.press("z")
        await user.pilot.click("TitleBar", offset=(78, 0))
        assert user.app.desk.rank == 12
        await user.pilot.click("#pages", offset=(26, 0))
        await user.settle()
        await user.pilot.click("TableView", offset=(3, 1))
        await user.settle()
        assert table(user).row.id == "r001"
        await user.type("colon", *"light them")
        await user.until(lambda: user.app.screen.query_one("CommandList").option_count == 1)
        await user.press("enter")
        await user.until(lambda: user.app.theme == "curator-light")
        await user.press("1")  # a screen that was built in the dark
        assert user.app.screen.styles.background == colour("curator-light", "background")
    async with use(library) as user:
        assert (user.app.theme, user.app.desk.rank) == ("curator-light", 12)
