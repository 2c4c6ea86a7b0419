import threading
from pathlib import Path

from curator import Project
from tests.data.test_starting import POLIS


async def test_attributes_are_shown_before_they_are_stored_and_can_be_undone(use, library):
    Path("people.csv").write_text("reader,town\nnobody,Lund\n")
    project = Project.open(library)
    before = project.audit().users.total
    async with use(library) as user:
        await user.press("A")
        await user.fill(data="people.csv", side="users")
        await user.press("enter")
        assert "1 reader would join the domain" in user.text
        assert project.audit().users.total == before
        await user.press("enter")
        assert project.audit().users.total == before + 1
        await user.press("Z")
        assert "people.csv" in user.text
        await user.press("enter")
        assert "Removed: 0 observations, 1 reader" in user.text
        await user.press("enter")
        assert project.audit().users.total == before


async def test_a_labelling_job_starts_from_two_lists(use):
    Path("items.csv").write_text("id,text\n1,A heron\n2,A wren\n")
    Path("workers.txt").write_text("worker\nAna Berg\nBo Ek\nCy\n")
    async with use() as user:
        await user.press("n")
        await user.fill(items="items.csv", users="nobody.txt")
        await user.press("enter")
        assert "There is no file" in user.text and not Path("job.duckdb").exists()
        await user.press("escape")
        await user.fill(users="workers.txt")
        await user.press("enter")
        assert user.dialog == "CoverageScreen"
        assert user.app.script[-1] == "curator attributes job.duckdb workers.txt --side users"
    audit = Project.open("job.duckdb").audit()
    assert (audit.users.total, audit.items.total) == (3, 2)


async def test_a_polis_folder_opens_with_its_opinion_groups(use, folder):
    (folder / "talk").mkdir()
    for name, content in POLIS.items():
        (folder / "talk" / name).write_text(content)
    async with use() as user:
        await user.type("o", *"talk", "enter")
        await user.press("enter")
        assert "group-id (2 groups" in str(user.app.screen.counts.blocks)
        await user.press("enter", "2")
        assert user.app.screen.spec == "users:group-id"
        await user.press("Z", "enter", "enter")
        assert user.dialog == "StartScreen"


async def test_import_says_that_it_is_reading_and_missing_titles_are_named_at_once(use, monkeypatch):
    Path("r.csv").write_text("user,item,rating\nann,7,5\nbo,7,4\n")
    read, preview = threading.Event(), Project.preview
    monkeypatch.setattr(Project, "preview", lambda *file, **how: read.wait(120) and preview(*file, **how))
    async with use() as user:
        user.send("right", "enter")
        await user.until(lambda: "The first rows" in user.text)
        text = user.text
        read.set()
        assert "Reading…" in text and "No rows" not in text
        await user.until(lambda: "Would add 2 observations" in user.text)
        assert not any(word in user.text for word in ("Relation", "Call them"))
        await user.press("enter")
        await user.until(lambda: "have no titles" in user.text)
