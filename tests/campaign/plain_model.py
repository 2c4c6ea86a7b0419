"""A project as a few lists, from which everything else is worked out afresh by the manual's rules."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import networkx as nx

DECLINE, CLEAR = "decline", "clear"


class Word(NamedTuple):
    """`said` is a value, DECLINE or CLEAR. An import's word has no task, and a sheet's no time of its own."""

    task: str | None
    said: object
    scale: str | None = None
    time: datetime = datetime.min
    is_timed: bool = False

    @property
    def is_answer(self):
        return self.said not in (DECLINE, CLEAR)

    def says(self, other):
        same_scale = self.scale == other.scale or None in (self.scale, other.scale) or not self.is_answer
        return self.said == other.said and same_scale


class Source(NamedTuple):
    """A collection, or with `keep` "import" an import. `words` has one at most for each pair."""

    number: int
    keep: str | None
    words: dict
    file: str | None = None
    time: datetime = datetime.min


@dataclass
class Task:
    pair: tuple
    plan: int
    is_drawn: bool
    cost: float | None
    facts: set = field(default_factory=set)
    sent: int | None = None  # rises with time


def role(word, source, stood, taken):
    if not stood or word.task is None:
        return "stands"
    held, held_source = stood[-1]
    if word.is_timed:
        if word in taken:
            return "repeats"
        if any(old.is_timed and word.time < old.time for old, _ in stood):
            return "older"
    elif word.says(held):
        if held.task:
            return "repeats"
    else:
        is_known = any(old.task == word.task and old.says(word) and not old.is_timed for old in taken)
        is_stale = held.task and word.time < (held.time if held.is_timed else held_source.time)
        if is_known and (held.is_timed or is_stale or (held.is_answer and source.keep != "latest")):
            return "repeats"
        if held.is_timed and is_stale:
            return "older"
    if not held.is_answer or word.says(held):
        return "stands"
    overrides = source.keep == "latest" or (source.keep is None and word.is_timed)
    return "stands" if overrides and (held.task or word.is_answer) else "yields"


@dataclass
class PlainProject:
    rank: int
    sources: list = field(default_factory=list)
    named: dict = field(default_factory=dict)  # an addition's number -> the users and items that it names
    tasks: dict = field(default_factory=dict)
    excluded: set = field(default_factory=set)
    withdrawn: set = field(default_factory=set)
    debts: dict = field(default_factory=dict)

    def history(self, pair):
        """The words that stood on a pair in their turn, each with its source, and all that were taken."""
        stood, taken = [], []
        is_drawn = any(task.is_drawn for task in self.tasks.values() if task.pair == pair)
        for source in self.sources:
            if (word := source.words.get(pair)) and (word.task or not is_drawn):
                part = role(word, source, stood, taken)
                taken += [word] * (part != "yields")
                stood += [(word, source)] * (part == "stands")
        return stood, taken

    def reply(self, pair):
        """The last that stood, if it is an answer or a decline."""
        replies = [word for word, _ in self.history(pair)[0] if word.task]
        return replies[-1] if replies and replies[-1].said != CLEAR else None

    def imported(self):
        imports = (source for source in self.sources if source.keep == "import")
        return {pair: word.said for source in imports for pair, word in source.words.items()}

    def values(self):
        """The later of a pair's answer and its imports stands."""
        found = self.imported()
        for pair in {task.pair for task in self.tasks.values()}:
            if (reply := self.reply(pair)) and reply.is_answer:
                stood = self.history(pair)[0]
                while len(stood) > 1 and (not stood[-1][0].task or stood[-2][0][:3] == stood[-1][0][:3]):
                    stood.pop()
                later = self.sources[self.sources.index(stood[-1][1]) :]
                if not any(source.keep == "import" and pair in source.words for source in later):
                    found[pair] = reply.said
        return found

    def domain(self):
        return {end for pair in self.values() for end in pair}.union(*self.named.values())

    def needless(self, task):
        graph = nx.Graph([pair for pair in self.values() if not self.excluded & set(pair)])
        return not task.is_drawn and set(task.pair) <= set(nx.k_core(graph, self.rank))

    def is_barred(self, name):
        return self.tasks[name].pair[0] in self.withdrawn or "withdrawn" in self.tasks[name].facts

    def barred(self):
        """The pairs that take no import."""
        withdrawn = set(filter(self.is_barred, self.tasks))
        asked = {
            task.pair for name, task in self.tasks.items() if task.sent is not None and name not in withdrawn
        }
        return {self.tasks[name].pair for name in withdrawn} - asked

    def states(self):
        imported, domain = self.imported(), self.domain() - self.excluded
        return {name: self._state(name, imported, domain) for name in self.tasks}

    def owed(self):
        owed = dict(self.debts)
        for name, state in self.states().items():
            task = self.tasks[name]
            if state == "answered" and task.cost:
                owed[task.pair[0]] = owed.get(task.pair[0], 0) + task.cost
        return owed

    def _state(self, name, imported, domain):
        task = self.tasks[name]
        reply, is_sent = self.reply(task.pair), task.sent is not None
        askings = [
            other for other, one in self.tasks.items() if one.pair == task.pair and one.sent is not None
        ]
        askings = [other for other in askings if "needless" not in self.tasks[other].facts]
        askings.sort(key=lambda other: (self.tasks[other].sent, other))
        if reply and reply.task == name:
            return "answered" if reply.is_answer else "declined"
        undrawn = [other for other in askings if not self.tasks[other].is_drawn]
        if not reply and task.pair in imported and undrawn[-1:] == [name]:
            return "answered"
        if "replaced" in task.facts and not is_sent:
            return "replaced"
        if "needless" in task.facts:
            return "retired"
        if self.is_barred(name):
            return "declined" if is_sent else "retired"
        if "expired" in task.facts:
            return "expired"
        out = [one for one in askings if "expired" not in self.tasks[one].facts and not self.is_barred(one)]
        is_overtaken = task.pair in imported or out[:1] not in ([], [name])
        if reply or not set(task.pair) <= domain or (is_overtaken and not task.is_drawn):
            return "retired"
        if is_sent:
            return "sent"
        return "planned" if task.plan == max(one.plan for one in self.tasks.values()) else "replaced"
