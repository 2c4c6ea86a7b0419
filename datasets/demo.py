"""The demo: the generated library as a project, audited and planned, and two models of it judged."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from curator.audit.result import Audit
from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.planning.results.plan import Plan
from curator.project import Project
from curator_datasets.contest import Contest, hold_contest
from curator_datasets.library import generate

RANK, BUDGET, GROUP = 10, 300, "region"
ROUNDS = 4  # a limit on work, not on time, so every machine finds the same plan


@dataclass(frozen=True)
class Demo:
    project_file: Path
    tasks_file: Path
    audit: Audit
    plan: Plan
    contest: Contest


def fill(project: Project) -> None:
    library = generate()
    project.import_(library.ratings, user="reader", item="book", value="rating", nouns="readers,books")
    project.attributes(library.readers, "users", id="reader")
    project.attributes(library.books, "items", id="book", label="title")


def make_demo(folder: Path, progress: OnProgress | None = None, stop: StopSignal | None = None) -> Demo:
    """Leave demo.duckdb, demo-tasks.csv and demo-test/ in the folder. If one is taken, demo-2 and so on."""
    if progress:
        progress(Progress("Planning. A first run also compiles the planner"))
    project = Project()
    fill(project)
    raise_if_stopped(stop)
    plan = project.plan("grow", rank=RANK, budget=BUDGET, group=GROUP, rounds=ROUNDS, stop=stop)
    project_file, tasks_file, test_folder = _free_names(folder)
    project.view().save_as(project_file)
    plan.write_csv(tasks_file)
    fill(tested := Project())
    contest = hold_contest(tested, test_folder, RANK)
    return Demo(project_file, tasks_file, project.audit(RANK, group=GROUP), plan, contest)


def _free_names(folder: Path) -> list[Path]:
    stems = ("demo" if number == 1 else f"demo-{number}" for number in count(1))
    names = ([folder / f"{stem}{end}" for end in (".duckdb", "-tasks.csv", "-test")] for stem in stems)
    return next(paths for paths in names if not any(path.exists() or path.is_symlink() for path in paths))
