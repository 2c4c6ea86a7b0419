"""Every operation of a campaign, in any order, against a plain model. CURATOR_CASES sets how many runs."""

import asyncio
import itertools
import os
import random
import shutil
from collections import Counter
from contextlib import closing
from datetime import UTC
from pathlib import Path

import polars as pl
import pytest

from curator import InputError, Project
from curator.campaign.serving.fold import open_inbox
from curator.campaign.serving.protocol import Refusal, ReplyRequest
from curator.campaign.serving.reception import Reception
from curator.campaign.serving.upkeep import ProjectSync, Upkeep
from curator.store.database import now
from tests.campaign import helpers
from tests.campaign.plain_model import CLEAR, DECLINE, PlainProject, Source, Task, Word, role

RANK = 2
FIRST_SEED = 5  # Its run has each of the seven events that are counted.
USERS, ITEMS = ["u1", "u2", "u3"], ["i1", "i2", "i3"]
PAIRS = list(itertools.product(USERS, ITEMS))
SCALES = ["1=Bad,2=Good", "1=Never,2=Always", "text"]
OPEN = ("planned", "sent")


class Campaign:
    def __init__(self, folder, seed):
        self.chance, self.clock, self.seen = random.Random(seed), itertools.count(), Counter()
        self.home, self.mail = folder / "own", folder / "mail"
        self.home.mkdir(), self.mail.mkdir()
        self.project, self.model = Project(self.home / "p.duckdb"), PlainProject(RANK)
        self.files = []  # What people have saved, collected or not: (path, {pair: Word}).
        self.wordings, self.scale, self.shown = {}, SCALES[0], {}
        self.linked, self.secrets, self.gone = set(), {user: [] for user in USERS}, []
        self.import_(list(zip(USERS, ITEMS, strict=True)))
        self.plan()
        self.export()

    def play(self):
        """A shuffled deck, so that every run has every operation."""
        deck = Counter({self.fill: 6, self.collect: 3, self.undo_collection: 2, self.serve: 3, self.plan: 2})
        deck += {self.export: 2, self.expire: 1, self.import_: 2, self.undo_import: 1, self.describe: 1}
        deck += {self.exclude: 1, self.withdraw: 1, self.reissue: 1, self.ask_again: 3, self.import_sheet: 1}
        for step in self.chance.sample(list(deck.elements()), deck.total()):
            print(step.__name__)
            step()
            with self.project._database.reading():  # One connection for all the looks is quicker.
                self.check()
            self.check_files()

    # The data

    def import_(self, pairs=None):
        model = self.model
        pairs = pairs or self.chance.sample(PAIRS, self.chance.randint(1, 2))
        words = {pair: Word(None, 1 if len(pairs) > 1 else 3 + next(self.clock)) for pair in pairs}
        rows = helpers.observed([(*pair, word.said) for pair, word in words.items()])
        try:
            number = self.project.import_(rows).number
        except InputError as error:
            assert "has numbers" in error.message
            return
        if number:
            self.seen["an asked pair is imported"] += any(task.pair in words for task in model.tasks.values())
            model.sources.append(
                Source(number, "import", {pair: words[pair] for pair in words.keys() - model.barred()})
            )
            model.named[number] = {end for pair in pairs for end in pair}
            self._retire_needless(model.tasks)

    def import_sheet(self):
        """By mistake, or from an old dump."""
        if self.files:
            self.import_(sorted(self.chance.choice(self.files)[1]))

    def describe(self):
        user = self.chance.choice(USERS)
        rows = pl.DataFrame({"id": [user], "town": [f"Town {next(self.clock)}"]})
        self.model.named[self.project.attributes(rows, "users", id="id").number] = {user}

    def undo_import(self):
        if len(self.model.named) > 1:
            number = self.chance.choice(sorted(self.model.named))
            self.project.import_(undo=number)
            del self.model.named[number]
            self.model.sources = [s for s in self.model.sources if (s.keep, s.number) != ("import", number)]
            self._review_needless()

    def exclude(self):
        model, end = self.model, self.chance.choice(sorted(self.model.excluded or self.model.domain()))
        if end in model.domain():
            self.project.exclude("users" if end in USERS else "items", end, undo=end in model.excluded)
            model.excluded ^= {end}
            self._retire_needless(model.tasks)

    # The tasks

    def plan(self):
        """Some of the pairs that a planner could ask for."""
        model, states = self.model, self.model.states()
        closed = {task.pair for name, task in model.tasks.items() if states[name] in ("sent", "declined")}
        domain, is_drawn = model.domain() - model.excluded - model.withdrawn, self.chance.random() < 0.2
        free = [pair for pair in PAIRS if set(pair) <= domain and pair not in {*model.values(), *closed}]
        free = [pair for pair in free if not model.needless(Task(pair, 0, is_drawn, None))]
        if pairs := self.chance.sample(free, min(len(free), 4)):
            cost = self.chance.choice([0.5, 2])
            names = helpers.add_plan(
                self.project, pairs, RANK, cost=cost, objective="test" if is_drawn else "connect"
            )
            self._note("replaced", [name for name in states if states[name] == "planned"])
            plan = int(names[0][1:].partition("-")[0])
            model.tasks |= {
                name: Task(pair, plan, is_drawn, cost) for name, pair in zip(names, pairs, strict=True)
            }

    def export(self):
        model, scale, sheet = self.model, self.chance.choice([self.scale, *SCALES]), self.mail / "tasks.csv"
        latest = max(task.plan for task in model.tasks.values())
        waiting = [
            name
            for name, state in model.states().items()
            if state in OPEN and model.tasks[name].plan == latest
        ]
        going = [name for name in waiting if not model.needless(model.tasks[name])]
        if not going:
            with pytest.raises(InputError, match="no task left"):
                self.project.export("csv", sheet, scale=scale)
            return
        self.project.export("csv", sheet, scale=scale)
        rows = helpers.read_csv(sheet)
        assert sorted(row["task_id"] for row in rows) == sorted(going)
        self.scale, self.wordings[scale] = scale, rows[0]["wording"]
        self._retire_needless(waiting)
        self._send(going)
        self.shown |= dict.fromkeys((name, scale) for name in going)

    def expire(self):
        out = [name for name, state in self.model.states().items() if state == "sent"]
        assert self.project.expire() == len(out)
        self._note("expired", out)

    def ask_again(self):
        self.expire()
        self.plan()
        self.export()

    # Replies in files

    def fill(self):
        """A page or a sheet from any export so far. Most are sent at once, and the rest come late."""
        is_page, words = self.chance.random() < 0.5, {}
        for name, scale in self.chance.sample(
            list(self.shown), min(len(self.shown), self.chance.randint(1, 3))
        ):
            said = self._something(name, scale, [DECLINE, CLEAR] if is_page else [DECLINE])
            words[self.model.tasks[name].pair] = Word(name, said, scale, now(), is_page)
        time = now()
        words = {pair: word._replace(time=time) for pair, word in words.items()}
        rows = [
            {"task_id": word.task, "value": word.said if word.is_answer else "" if is_page else "skip"}
            | (
                {"action": "answer" if word.is_answer else word.said, "answered_at": f"{time}Z"}
                if is_page
                else {}
            )
            | {"wording": self.wordings[word.scale]}
            for word in words.values()
        ]
        path = helpers.write_csv(self.mail / f"{next(self.clock)}.csv", rows)
        os.utime(path, (time.replace(tzinfo=UTC).timestamp(),) * 2)
        self.files.append((path, words))
        if self.chance.random() < 0.7:
            self.collect(self.files[-1])

    def collect(self, file=None):
        if not (files := [one for one in self.files if one[0].exists()]):
            return
        model, (path, words) = self.model, file or self.chance.choice(files)
        keep = self.chance.choice([None, "first", "latest", "latest"])
        if self.chance.random() < 0.2:
            path = Path(shutil.copy2(path, self.mail / f"copy-{next(self.clock)}.csv"))
        allowed = {pair: word for pair, word in words.items() if not model.is_barred(word.task)}
        self.seen["a withdrawn reply is turned away"] += len(allowed) < len(words)
        source, is_news = Source(0, keep, allowed, path.name, now()), False
        for pair, word in allowed.items():
            stood, taken = model.history(pair)
            part, held = role(word, source, stood, taken), stood[-1][0] if stood else Word(None, CLEAR)
            differs = (
                part != "repeats" and not word.says(held) and (word if part == "older" else held).is_answer
            )
            is_taken_back = not word.is_answer and (part == "stands" or held.task is None)
            if (differs and keep is None) or (
                keep == "latest" and is_taken_back and any(not w.task for w, _ in stood)
            ):
                with pytest.raises(InputError, match="conflicting" if keep is None else "by an import"):
                    self.project.collect(path, keep=keep)
                self.seen["a conflict"] += 1
                return
            self.seen["two tasks of one pair have replies"] += held.task not in (None, word.task)
            self.seen["a second witness"] += part == "repeats"
            is_logged = any(s.file == path.name and pair in s.words for s in model.sources)
            is_news |= not is_logged or (part == "stands" and not word.says(held))
        number = self.project.collect(path, keep=keep).collection
        assert (number is not None) == is_news
        if number:
            model.sources.append(source._replace(number=number))

    def undo_collection(self):
        model = self.model
        if numbers := sorted({source.number for source in model.sources if source.keep != "import"}):
            number, before = self.chance.choice(numbers), set(self.home.iterdir())
            self.project.collect(undo=True, collection=number)
            undone = [
                source for source in model.sources if source.number == number and source.keep != "import"
            ]
            model.sources = [source for source in model.sources if source not in undone]
            self._review_needless()
            for path in set(self.home.iterdir()) - before:
                words = {word.task: (pair, word) for source in undone for pair, word in source.words.items()}
                if len(dict(words.values())) == len(words):
                    self.files.append((path, dict(words.values())))

    # Replies through links

    def serve(self):
        self.linked |= set(self.project.links(everyone=True).people["user"])
        self._with_server(self._visit)

    async def _visit(self, reception):
        model = self.model
        self._send_to_links(lambda task: task.is_drawn)
        self.wordings[self.scale + " served"] = reception.edition.wording
        user = self.chance.choice(sorted(self.linked))
        if user in model.withdrawn and self.chance.random() < 0.5:
            await reception.rejoin(user)
            model.withdrawn.remove(user)
            self._note("withdrawn", [name for name, task in model.tasks.items() if task.pair[0] == user])
            self._review_needless()
        elif self.chance.random() < 0.05:
            await reception.withdraw(user)
            self._withdraw(user)
        elif own := [name for name, task in model.tasks.items() if task.pair[0] == user]:
            for _ in range(3):
                await self._post(reception, user, self.chance.choice(own))
                self.check_memory(reception.roster.volunteer(user))

    async def _post(self, reception, user, name):
        """From a page that may be older than the present wording, and than the answer that stands."""
        model, pair, old = self.model, self.model.tasks[name].pair, self.chance.choice(sorted(self.wordings))
        before = len(reception.journal.unfolded)
        scale, wording = self.chance.choice(
            [(self.scale, None), (old.removesuffix(" served"), self.wordings[old])]
        )
        said, if_open = self._something(name, scale, [DECLINE, CLEAR]), self.chance.random() < 0.3
        body = {DECLINE: {"skip": True}, CLEAR: {"clear": True}}.get(said) or {"value": str(said)}
        request = ReplyRequest(task_id=name, wording=wording, if_open=if_open, **body)
        if model.is_barred(name) or user in model.excluded:
            with pytest.raises(Refusal):
                await reception.reply(user, request)
            return
        await reception.reply(user, request)
        (stood, taken), word = model.history(pair), Word(name, said, scale, now(), True)
        held, held_source = stood[-1] if stood else (Word(name, CLEAR), None)
        is_repeat = held.task == name and word.says(held) and not (held_source and held_source.file)
        source = Source(0, "latest", {pair: word}, None, now())
        if (
            role(word, source, stood, taken) != "stands"
            or is_repeat
            or (if_open and held.is_answer > word.is_answer)
        ):
            assert len(reception.journal.unfolded) == before
            return
        self.seen["a served reply"] += 1
        self._send_to_links(lambda task: task.plan == model.tasks[name].plan)
        source.words[pair] = word._replace(time=reception.journal.unfolded[-1][1].at)
        model.sources.append(source)

    def _with_server(self, visit):
        async def run(inbox):
            sync = ProjectSync(self.project._database, None)
            upkeep = Upkeep(sync, inbox, Reception(inbox, sync.first_edition(inbox)))
            await visit(upkeep.reception)
            await upkeep.finish()

        with closing(open_inbox(self.project._database, 0)) as inbox:
            asyncio.run(run(inbox))
        ((last,),) = helpers.query(self.project, "SELECT max(source_id) FROM reply_log")
        self.model.sources = [source._replace(number=source.number or last) for source in self.model.sources]

    # Withdrawal

    def withdraw(self):
        states = self.model.states()
        user = self.chance.choice(
            [t.pair[0] for n, t in self.model.tasks.items() if states[n] == "answered"] or USERS
        )
        self.project.withdraw(user)
        self._withdraw(user)

    def reissue(self):
        if users := sorted(self.model.withdrawn & self.linked):
            self.project.links(reissue=users[:1])

    def _withdraw(self, user):
        model, states = self.model, self.model.states()
        own = [name for name, task in model.tasks.items() if task.pair[0] == user]
        replied = [name for name in own if states[name] in ("answered", "declined")]
        for name in replied:
            if states[name] == "answered":
                model.debts[user] = model.debts.get(user, 0) + model.tasks[name].cost
        self._send(replied)
        model.withdrawn.add(user)
        for source, name in itertools.product(model.sources, own):
            source.words.pop(model.tasks[name].pair, None)
        model.sources = [source for source in model.sources if source.words or source.keep == "import"]
        self.seen["answers are withdrawn"] += bool(replied)
        self.gone += self.secrets[user]

    # What must hold

    def check(self):
        model, project = self.model, self.project
        states = model.states()
        assert helpers.states(project) == states
        answered = Counter(model.tasks[name].pair for name in states if states[name] == "answered")
        assert max(answered.values(), default=1) == 1
        dump, counted = project.dump().to_dicts(), model.domain() - model.excluded
        values = {pair: str(value) for pair, value in model.values().items() if set(pair) <= counted}
        assert {(row["user"], row["item"]): str(row["value"]).removesuffix(".0") for row in dump} == values
        assert {*project._snapshot().ids("users"), *project._snapshot().ids("items")} == counted
        status = project.status()
        assert dict(status.owed.select("user", "owed").rows()) == model.owed()
        assert status.spent == sum(model.owed().values())
        sampled = [states[n] for n, t in model.tasks.items() if t.pair[0] not in model.excluded]
        asked = sum(state in ("sent", "answered", "declined", "expired") for state in sampled)
        assert status.response == (sampled.count("answered") / asked if asked else None)
        logged = sorted(word.task for source in model.sources for word in source.words.values() if word.task)
        assert [
            task for (task,) in helpers.query(project, "SELECT task_id FROM reply_log ORDER BY 1")
        ] == logged

    def check_memory(self, person):
        """A server runs ahead of the project, and must foresee what the derivation will say."""
        states = self.model.states()
        for name, task in person.tasks.items():
            assert (task.has_reply and task.state) == (
                states[name] in ("answered", "declined") and states[name]
            )

    def check_files(self):
        """Every output is made from these bytes."""
        model = self.model
        barred = [f"{name}," for name in model.tasks if model.is_barred(name)]
        for file in self.home.iterdir():
            content = file.read_bytes()
            assert not [
                text for text in self.gone + barred * (file.suffix == ".csv") if text.encode() in content
            ]
            assert not file.stat().st_mode & 0o077

    def _something(self, name, scale, others):
        if self.chance.random() < 0.25:
            return self.chance.choice(others)
        if scale != "text":
            return self.chance.choice([1, 2])
        own = self.secrets[self.model.tasks[name].pair[0]]
        own.append(f"secret-{self.chance.getrandbits(40):x}")
        return own[-1]

    def _note(self, fact, names):
        for name in names:
            self.model.tasks[name].facts.add(fact)

    def _send(self, names):
        time = next(self.clock)
        for task in (self.model.tasks[name] for name in names):
            task.sent = time if task.sent is None else task.sent

    def _send_to_links(self, is_due):
        tasks, states = self.model.tasks, self.model.states()
        due = [name for name in tasks if states[name] == "planned" and is_due(tasks[name])]
        self._send([name for name in due if tasks[name].pair[0] in self.linked])

    def _retire_needless(self, names):
        tasks, states = self.model.tasks, self.model.states()
        self._note(
            "needless", [name for name in names if states[name] in OPEN and self.model.needless(tasks[name])]
        )

    def _review_needless(self):
        for task in self.model.tasks.values():
            task.facts -= set() if self.model.needless(task) else {"needless"}


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + int(os.environ.get("CURATOR_CASES", 1))))
def test_a_campaign_agrees_with_the_plain_model_after_every_step(seed, tmp_path):
    campaign = Campaign(tmp_path, seed)
    campaign.play()
    print(+campaign.seen)
    assert seed != FIRST_SEED or len(+campaign.seen) == 7
