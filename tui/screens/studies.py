"""Studies: questions that take a while to answer. Each is a command, named in one table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from textual.app import ComposeResult
from textual.binding import BindingType

from curator.output.blocks import Block, Caution

from ..desk import declaration
from ..keys import key
from ..text import press
from ..widgets.bars import Tabs
from ..widgets.blocks import ResultView
from .page import Page

if TYPE_CHECKING:
    from curator.output.result import Result


@dataclass(frozen=True)
class Study:
    """Its form shows the options that it `asks`. With none, it runs at once."""

    command: str
    question: str
    asks: Sequence[str] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)  # beside the present rank, which it may unset
    changes: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    without: Sequence[str] = ("min_per_user", "min_per_item")


STUDIES = {
    "Ranks": Study("audit", "What would each rank take?", fixed={"rank": None}),
    "Tails": Study("tails", "How unevenly are the observations spread?"),
    "Waiting": Study("waiting", "What if we just wait for more data?", ["coverage"]),
    "Completability": Study(
        "audit",
        "Do the observations pin the matrix down? The core condition is only necessary.",
        ["cells"],
        {"completability": True},
        without=["min_per_user", "min_per_item", "group", "min_per_group", "ranks"],
    ),
    "Models": Study("evaluate", "Can a model's test score be trusted?", ["test", "predictions"]),
    "Rehearsal": Study(
        "simulate",
        "How would a campaign go?",
        ["budget", "rounds", "response_rate"],
        changes={"budget": {"default": 300}, "response_rate": {"default": "80%"}},
    ),
    "Relations": Study("audit", "Which relations of this knowledge graph are covered?"),
}


class Finding(NamedTuple):
    blocks: list[Block]
    line: str
    revision: int
    rank: int | None


class StudiesScreen(Page):
    NAME = "studies"
    AUTO_FOCUS = ""
    HELP = """
        Each study answers one question about the data at the present rank. Choose one with the left and
        right keys, and press enter to run it. None of them changes the project.

        A result stays on screen while you work elsewhere, and says so if the data or the rank has moved
        since. In a wide table the left and right keys first show its other columns.
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "run", "run", "Run this study", id="run-study", priority=True),
        key("n,right,l", "step(1)", "next study", "Show the next study", id="next-view"),
        key("left,h", "step(-1)", "", "Show the study before", id="last-view"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.findings: dict[str, Finding] = {}
        self.tabs, self.result = Tabs({}, next(iter(STUDIES)), "choose", "studies"), ResultView()

    def body(self) -> ComposeResult:
        yield from (self.tabs, self.result)

    def follow(self, data_changed: bool) -> None:
        self.tabs.names = {name: name for name in STUDIES if name != "Relations" or self.view.has_predicates}
        self.action_choose(self.tabs.current if self.tabs.current in self.tabs.names else next(iter(STUDIES)))

    def action_choose(self, name: str) -> None:
        self.tabs.choose(name)
        study, finding = STUDIES[name], self.findings.get(name)
        if finding is None:
            about = declaration(study.command).help
            self.result.say((f"{study.question}\n", "bold"), f"{about}\n\n", *press("enter", "run it."))
        else:
            self.result.show([*self._staleness(finding), *finding.blocks])
        self.result.focus()
        self.shows(finding.line if finding else self.desk.line(study.command, self._fixed(study)))

    def action_step(self, by: int) -> None:
        names = list(self.tabs.names)
        self.action_choose(names[(names.index(self.tabs.current) + by) % len(names)])

    def action_run(self) -> None:
        name, revision = self.tabs.current, self.view.revision
        study, fixed = STUDIES[name], self._fixed(STUDIES[name])

        def keep(result: "Result", values: dict[str, Any]) -> None:
            line = self.desk.line(study.command, values | fixed)
            self.findings[name] = Finding(list(result.blocks()), line, revision, fixed["rank"])
            self.did(line)
            self.action_choose(self.tabs.current)

        if study.asks:
            form: dict[str, Any] = {"first": study.asks, "without": study.without, "changes": study.changes}
            self.ask_to_run(study.command, name, keep, fixed=fixed, verb="run", scripted=False, **form)
        else:
            run = partial(self.desk.run, study.command, fixed)
            self.app.work.start(f"The study of {name.lower()}", run, lambda result: keep(result, {}))

    def _fixed(self, study: Study) -> dict[str, Any]:
        return {"rank": self.desk.rank, **study.fixed}

    def _staleness(self, finding: Finding) -> list[Caution]:
        if finding.revision != self.view.revision:
            return [Caution("The data has changed since. Press enter to run it again.")]
        if finding.rank not in (None, self.desk.rank):
            return [Caution(f"This is rank {finding.rank}. Press enter to run it again.")]
        return []
