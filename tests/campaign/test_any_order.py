"""Imports, attributes, plans, exports, revised answers, collections and undos, in any order."""

import os
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

import polars as pl
import pytest
from hypothesis import HealthCheck, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

from curator import InputError, NoPlanError, Project
from curator.store.database import now
from tests.campaign import helpers
from tests.campaign.plain_model import CLEAR, DECLINE, PlainProject, Word

RANK = 2
USERS, ITEMS = ["u1", "u2", "u3", "u4"], ["i1", "i2", "i3", "i4"]
RATINGS = st.dictionaries(
    st.tuples(st.sampled_from(USERS), st.sampled_from(ITEMS)), st.integers(1, 3), min_size=1, max_size=3
)
SAID = st.sampled_from([1, 2, DECLINE, CLEAR])


class Campaign(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.folder, self.project, self.model = Path(self.scratch.name), Project(), PlainProject()
        self.pages = []  # What people have saved, collected or not.
        self.sent, self.expired, self.asked_of = set(), set(), set()
        self.once_pointless = set()  # Both ends were in the core, or one was out of the domain.

    def teardown(self):
        self.scratch.cleanup()

    @initialize(collected=st.sampled_from([(1, 0), (0,), (1,), (0, 1), ()]))
    def begin_a_round(self, collected):
        """With a page that was saved twice, so that even a short run has revisions to disturb."""
        self.import_(dict.fromkeys(zip(USERS[:3], ITEMS, strict=False), 1))
        self.plan()
        self.export()
        tasks = sorted(self.sent)[:2]
        for words in ((1, 1), (2, CLEAR)):
            self.pages.append([Word(now(), task, said) for task, said in zip(tasks, words, strict=True)])
        self.asked_of |= set(tasks)
        for page in collected:
            self._collect_page(self.pages[page], "latest")

    @rule(ratings=RATINGS)
    def import_(self, ratings):
        rows = helpers.observed([(*pair, rating) for pair, rating in ratings.items()])
        if number := self.project.import_(rows).number:
            self.model.imports[number] = ratings
        else:
            assert ratings in self.model.imports.values()

    @rule(towns=st.dictionaries(st.sampled_from(USERS), st.sampled_from(["Hull", "Bath"]), min_size=1))
    def attributes(self, towns):
        rows = pl.DataFrame({"id": list(towns), "town": list(towns.values())})
        if number := self.project.attributes(rows, "users", id="id").number:
            self.model.towns[number] = towns
        else:
            assert towns.items() <= self.model.town_of().items()

    @precondition(lambda self: self.model.ratings())
    @rule()
    def plan(self):
        with suppress(NoPlanError):
            tasks = self.project.plan("connect", rank=RANK, response_rate=1).tasks
            pairs = {
                task: (user, item) for task, user, item in tasks.select("task_id", "user", "item").rows()
            }
            declined = {self.model.tasks[w.task] for w in self.model.standing().values() if w.said == DECLINE}
            assert not set(pairs.values()) & {*self.model.ratings(), *declined}
            self.model.tasks |= pairs

    @rule()
    def export(self):
        waiting = {task for task, state in helpers.states(self.project).items() if state == "planned"}
        try:
            self.project.export("csv", self.folder / "tasks.csv", scale="stars")
        except InputError as error:
            assert "no task left" in error.message
        else:
            written = {row["task_id"] for row in helpers.read_csv(self.folder / "tasks.csv")}
            assert waiting - self.once_pointless <= written
            self.sent |= written

    @rule()
    def expire(self):
        out = {task for task, state in helpers.states(self.project).items() if state == "sent"}
        assert self.project.expire() == len(out)
        self.expired |= out

    @rule(data=st.data(), keep=st.sampled_from([None, "latest", "latest"]), send=st.booleans())
    def answer_on_the_page(self, data, keep, send):
        said = data.draw(st.dictionaries(st.sampled_from(sorted(self.sent)), SAID, min_size=1, max_size=3))
        self.pages.append([Word(now(), task, word) for task, word in said.items()])
        self.asked_of |= set(said)
        if send:
            self._collect_page(self.pages[-1], keep)

    @rule(data=st.data(), keep=st.sampled_from([None, "latest", "latest"]))
    def collect_any_page(self, data, keep):
        self._collect_page(self.pages[data.draw(st.integers(0, len(self.pages) - 1))], keep)

    @precondition(lambda self: self._answerable(self.sent - self.asked_of))
    @rule(said=st.sampled_from([1, 2, DECLINE]))
    def fill_a_sheet(self, said):
        task = self._answerable(self.sent - self.asked_of)[0]
        self.asked_of.add(task)
        collection = self.project.collect(helpers.reply_file(self.folder / "sheet.csv", (task, said)))
        self.model.collections[collection.collection] = [Word(now(), task, said)]

    @precondition(lambda self: self.model.collections)
    @rule(data=st.data())
    def undo_a_collection(self, data):
        number = data.draw(st.sampled_from(sorted(self.model.collections)))
        self.project.collect(undo=True, collection=number)
        del self.model.collections[number]

    @precondition(lambda self: self.model.imports or self.model.towns)
    @rule(data=st.data())
    def undo_an_addition(self, data):
        number = data.draw(st.sampled_from(sorted(self.model.imports | self.model.towns)))
        is_import = number in self.model.imports
        (self.project.import_ if is_import else self.project.attributes)(undo=number)
        del (self.model.imports if is_import else self.model.towns)[number]

    @invariant()
    def the_data_agree(self):
        model, project = self.model, self.project
        dump = project.dump()
        assert {(row["user"], row["item"]): row["value"] for row in dump.to_dicts()} == model.ratings()
        snapshot = project._snapshot()
        assert {*snapshot.ids("users"), *snapshot.ids("items")} == model.domain()
        sql = "SELECT id, value FROM attributes JOIN entities USING (side, num)"
        assert dict(helpers.query(project, sql)) == model.town_of()
        assert project.imports()["number"].to_list() == sorted(model.imports | model.towns)
        assert helpers.query(project, "SELECT count(*) FROM reply_log") == [(len(model.log()),)]

    @invariant()
    def the_tasks_agree(self):
        model, states = self.model, helpers.states(self.project)
        core, standing, askings = model.core(RANK), model.standing(), Counter(model.tasks.values())
        self.once_pointless |= {
            task for task, pair in model.tasks.items() if set(pair) <= core or not set(pair) <= model.domain()
        }
        assert states.keys() == model.tasks.keys()
        for task, pair in model.tasks.items():
            said = standing[task].said if task in standing else CLEAR
            if said not in (DECLINE, CLEAR):
                allowed = {"answered"}
            elif pair in model.imported():
                allowed = {"answered", "retired", "replaced", "expired", *["declined"] * (said == DECLINE)}
            elif said == DECLINE:
                allowed = {"declined"}
            else:
                allowed = {"planned", "replaced"} if task not in self.sent else {"sent"}
                allowed = {"expired"} if task in self.expired else allowed
                if task in self.once_pointless or askings[pair] > 1:
                    allowed |= {"retired", "expired"}
                if pair in model.ratings() or not set(pair) <= model.domain():
                    allowed -= {"planned", "sent"}
            assert states[task] in allowed, (task, pair, said)

    def _answerable(self, tasks):
        """The model does not say what a reply does to a pair that an import has brought."""
        return sorted(task for task in tasks if self.model.tasks[task] not in self.model.imported())

    def _collect_page(self, words, keep):
        if not (words := [word for word in words if self._answerable([word.task])]):
            return
        rows = [
            {
                "task_id": word.task,
                "action": "answer" if word.is_answer else word.said,
                "value": word.said if word.is_answer else "",
                "answered_at": f"{word.time.isoformat()}Z",
            }
            for word in words
        ]
        page, new = helpers.write_csv(self.folder / "page.csv", rows), set(words) - set(self.model.log())
        if keep is None and any(map(self.model.conflicts_with, words)):
            event("a conflict")
            with pytest.raises(InputError, match="conflicting"):
                self.project.collect(page)
            return
        if any(map(self.model.conflicts_with, words)):
            event("an answer revised")
        number = self.project.collect(page, keep=keep).collection
        assert (number is None) == (not new)
        if new:
            self.model.collections[number] = new


TestCampaign = Campaign.TestCase
TestCampaign.settings = settings(
    max_examples=int(os.environ.get("CURATOR_CASES", 4)),
    stateful_step_count=20,
    suppress_health_check=list(HealthCheck),
)
