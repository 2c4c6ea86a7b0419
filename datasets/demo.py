"""The demo: the whole job on the generated library, in the order of the work."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from curator import Audit, Plan, Project
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.files import written_whole
from curator.output.blocks import Block, Column, Headline, NextStep, Section, Sentence, Table
from curator.output.result import NOT_IN_JSON, Result
from curator.text import percent
from curator_datasets.contest import Contest, answer_tasks, hold_contest, judge_in
from curator_datasets.library import generate

RANK, GROUP = 10, "region"
PILOT, BUDGET = 30, 300  # the round that is answered, and the next, which is left to hand out
ROUNDS = 4  # a limit on work, not on time, so every machine finds the same plan
WORLDS = 8


@dataclass(frozen=True)
class Demo(Result):
    project_file: Path
    tasks_file: Path
    audit: Audit = field(metadata=NOT_IN_JSON)
    pilot: Plan = field(metadata=NOT_IN_JSON)
    coverage: float = field(metadata=NOT_IN_JSON)  # once the pilot is answered
    plan: Plan = field(metadata=NOT_IN_JSON)
    contest: Contest = field(metadata=NOT_IN_JSON)

    def blocks(self) -> Iterator[Block]:
        audit = self.audit
        size = f"{audit.users.total} readers gave {audit.observations:,} ratings to {audit.items.total} books"
        yield Headline(f"A generated lending library: {size}.")
        yield Section("1. See where the data cannot validate a model", list(self._seen()))
        yield Section("2. Plan the fewest new ratings", [Sentence(_promise(self.pilot))])
        asked = f"The readers answered them all, and coverage rose from {percent(audit.coverage or 0)}"
        then = f"The next round is ready to hand out. {_promise(self.plan)}"
        yield Section("3. Ask", [Sentence(f"{asked} to {percent(self.coverage)}."), Sentence(then)])
        yield Section("4. Conclude which model is better", list(self.contest.blocks()))
        left = f"{self.project_file}, its tasks in {self.tasks_file}, and the test in {self.contest.folder}"
        yield Section("To explore", [Sentence(f"The demo leaves {left}.")])
        yield self.contest.next_step
        yield NextStep("tui", arguments=[self.project_file])

    def _seen(self) -> Iterator[Block]:
        readers, books = (side.total - (side.in_core or 0) for side in (self.audit.users, self.audit.items))
        yield Sentence(
            f"Assume {RANK} hidden factors behind the ratings (the rank). The core is the part in which "
            f"every reader and book has {RANK} ratings with the rest of it. {readers} readers and {books} "
            "books lie outside, where a model cannot be validated, whatever its test score."
        )
        rows = [
            {"name": name, "total": own.total, "in_core": own.in_core, "share": own.share}
            for name, own in self.audit.groups.items()
        ]
        columns = (
            Column(GROUP.capitalize(), "name"),
            Column("Readers", "total"),
            Column("In the core", "in_core"),
            Column("Share", "share", percent),
        )
        yield Table("", columns, sorted(rows, key=lambda row: row["share"] or 0))


def _promise(plan: Plan) -> str:
    proof = "gains more" if plan.optimal else f"can pass {plan.bound:,.0f}"
    return (
        f"A plan of {len(plan.tasks)} new ratings brings {plan.gain} more readers and books into the core, "
        f"if all are given. No plan of that size {proof}."
    )


def fill(project: Project) -> None:
    library = generate()
    project.import_(library.ratings, user="reader", item="book", value="rating", nouns="readers,books")
    project.attributes(library.readers, "users", id="reader")
    project.attributes(library.books, "items", id="book", label="title")


def make_demo(folder: Path, progress: OnProgress | None = None, stop: StopSignal | None = None) -> Demo:
    """Leave demo.duckdb, demo-tasks.csv and demo-test/ in the folder. If one is taken, demo-2 and so on."""

    def begin(stage: str) -> None:
        raise_if_stopped(stop)
        if progress:
            progress(Progress(stage))

    def planned(budget: int) -> Plan:
        begin("Planning. A first run also compiles the planner")
        return project.plan("grow", rank=RANK, budget=budget, group=GROUP, rounds=ROUNDS, stop=stop)

    project_file, tasks_file, test_folder = _free_names(folder)
    fill(project := Project())
    audit, pilot = project.audit(RANK, group=GROUP), planned(PILOT)
    with written_whole(test_folder) as draft:
        draft.mkdir()
        answer_tasks(project, draft / "pilot.csv")
        begin("Testing two models")
        contest = hold_contest(project, draft, test_folder, RANK)
    begin("Finding possible worlds")
    project.worlds(RANK, worlds=WORLDS, stop=stop)
    plan = planned(BUDGET)
    project.view().save_as(project_file)
    judge_in(Project.open(project_file), test_folder, RANK)
    plan.write_csv(tasks_file)
    return Demo(project_file, tasks_file, audit, pilot, project.audit(RANK).coverage or 0, plan, contest)


def _free_names(folder: Path) -> list[Path]:
    stems = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    names = ([folder / f"{stem}{end}" for end in (".duckdb", "-tasks.csv", "-test")] for stem in stems)
    return next(paths for paths in names if not any(path.exists() or path.is_symlink() for path in paths))
