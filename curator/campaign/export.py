"""One export: which tasks go out, in what order and files, and what a person may see of them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from curator.campaign.collection import holds_new_replies
from curator.campaign.form import Form, FormSettings, build_form, current_settings, fix_wording
from curator.campaign.formats import export_format
from curator.campaign.formats.interface import ExportFormat
from curator.campaign.people import pseudonym, safe_names
from curator.campaign.plan_target import PlanTarget
from curator.compute.graph.cores import core_mask
from curator.compute.graph.sample import Kind
from curator.errors import InputError
from curator.files import digest, written_whole
from curator.output.blocks import Block, Caution, Headline, Sentence
from curator.output.result import Result, figure
from curator.output.spreadsheet import write_draft
from curator.store import forms, rounds
from curator.store.database import Connection, Database
from curator.store.snapshot import Snapshot
from curator.text import count

MAX_FILES = 100_000
Write = Callable[[Path], None]


@dataclass(frozen=True)
class Export(Result):
    """`round` is None for quotas, which send no task to anyone. `held_back` tasks stay as they were."""

    format: str
    path: Path
    files: tuple[Path, ...]
    plan_id: int
    round: int | None
    tasks: int
    people: int
    held_back: int
    retired: int
    question: str
    scale: str
    _remarks: tuple[str, ...]
    _warnings: tuple[str, ...]

    @figure
    def notes(self) -> tuple[str, ...]:
        return *self._remarks, *(f"Warning: {text[0].lower()}{text[1:]}" for text in self._warnings)

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self._warnings)
        size = f"{count(self.tasks, 'tasks')} for {count(self.people, 'people')}"
        if self.round is None:
            yield Headline(f"Wrote the quotas of plan {self.plan_id} ({size}) to {self.path}.")
        else:
            files = f" ({count(len(self.files), 'files')})" if len(self.files) > 1 else ""
            yield Headline(f"Round {self.round}: wrote {size} to {self.path}{files}, and marked them sent.")
            yield Sentence(f"Question: {self.question}")
            yield Sentence(f"Scale: {self.scale}")
        yield from map(Sentence, self._remarks)


@dataclass(frozen=True)
class ExportOptions:
    format: str
    out: Path
    per_person: bool
    pseudonyms: bool
    key: Path | None
    settings: FormSettings
    round: int | None
    include_unmoderated: bool

    def __post_init__(self) -> None:
        if self.per_person and not export_format(self.format).sends_tasks:
            raise InputError(f"The {self.format} are one table for the organiser.", "Leave out --per-person.")
        if self.key and self.key.resolve().is_relative_to(self.out.resolve()):
            raise InputError(
                "The key names everyone, so it cannot be part of the export.", "Put it elsewhere."
            )


@dataclass(frozen=True, eq=False)
class Handout:
    plan: rounds.PlanRecord
    tasks: pl.DataFrame
    held_back: int
    needless: list[str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class FileSet:
    """Each file's final path and its writer. With a `folder`, those inside it appear all at once."""

    files: dict[Path, Write]
    folder: Path | None = None
    config: Path | None = None

    def draft(self, placing: ExitStack, exported: set[str]) -> Iterator[str]:
        """Write every file aside and yield its digest. Closing `placing` moves them into place."""

        def scratch_for(path: Path) -> Path:
            return placing.enter_context(written_whole(path, ours=exported))

        if self.folder:
            inside = scratch_for(self.folder)
            inside.mkdir()
        for path, write in self.files.items():
            draft = inside / path.name if path.parent == self.folder else scratch_for(path)
            write(draft)
            yield digest(draft)


def export_tasks(snapshot: Snapshot, options: ExportOptions) -> Export:
    database, graph, format = snapshot.database, snapshot.graph, export_format(options.format)
    with database.reading() as connection:
        chosen = choose_tasks(connection, options.round, snapshot.revision, options.include_unmoderated)
        settings = current_settings(connection, options.settings)
        form, secret = build_form(connection, settings), forms.pseudonym_secret(connection)
        if format.for_project:
            form, write = format.for_project(connection, database.path, settings)
            format = replace(format, write=write)
        exported = rounds.exported_digests(connection)
    plan = chosen.plan
    if plan.traits.is_random and not format.sends_tasks:
        raise InputError(
            "Quotas let the platform choose who answers what, which would make a test's probabilities false.",
            "Choose a format that gives each person their own tasks.",
        )
    aim = PlanTarget(snapshot, plan, core_mask(graph, plan.minimums.thresholds(graph)))
    tasks = in_order_of_use(chosen.tasks, aim)
    masked = with_pseudonyms(tasks, graph.kind, secret) if options.pseudonyms else tasks
    files = _files(options, format, form, aim, tasks, masked)
    _check_nothing_is_lost(database, files, exported)
    round = None
    with ExitStack() as placing:
        digests = list(files.draft(placing, exported))
        with database.writing() as connection:
            if format.sends_tasks:
                fix_wording(connection, form)
                rounds.mark_sent(connection, tasks["task_id"], form.wording)
                round = rounds.round_of_plan(connection, plan.plan_id)
            forms.save_settings(connection, astuple(settings))
            rounds.remember_exported(connection, digests)
            retired = rounds.retire_tasks(connection, chosen.needless)
            # Before the commit: a file without its round can be collected, but a round needs its files.
            placing.close()
    return Export(
        options.format,
        options.out,
        tuple(path for path in files.files if path != options.key),
        plan.plan_id,
        round,
        len(tasks),
        tasks["user"].n_unique(),
        chosen.held_back,
        retired,
        form.question,
        str(form.scale),
        (*chosen.notes, *_advice(options, files)),
        tuple(_untitled(options, tasks, form)),
    )


def choose_tasks(
    connection: Connection, round: int | None, revision: int, include_unmoderated: bool
) -> Handout:
    """The open tasks of a round, or of the latest plan."""
    plan_id = rounds.latest_plan_id(connection) if round is None else rounds.plan_of_round(connection, round)
    if plan_id is None:
        raise InputError("This project has no plan to export.", "Make one with `curator plan`.")
    plan, tasks = rounds.load_plan(connection, plan_id), rounds.open_tasks(connection, plan_id)
    is_stale = plan.revision != revision
    is_needless = pl.col("task_id").is_in(rounds.needless_tasks(connection) if is_stale else [])
    needless, wanted = tasks.filter(is_needless)["task_id"].to_list(), tasks.filter(~is_needless)
    allowed = include_unmoderated or plan.request.get("include_unmoderated")
    decent = wanted.filter(~pl.col("rejected"))
    moderated = decent if allowed else decent.filter(~pl.col("unmoderated"))
    going = moderated.filter(~pl.col("unavailable"))
    unmoderated, unavailable = len(decent) - len(moderated), len(moderated) - len(going)
    left_out = {
        "Retired {} that the data no longer needs.": len(needless),
        "Held back {} on items whose `moderated` is -1 (rejected) or blank.": len(wanted) - len(decent),
        "Held back {} on items that no moderator has looked at, though voters may well have seen them; "
        "--include-unmoderated sends them.": unmoderated,
        "Held back {} whose person or item is marked unavailable.": unavailable,
    }
    notes = [text.format(count(number, "tasks")) for text, number in left_out.items() if number]
    if going.is_empty():
        hints = [*notes[bool(needless) :], "Plan the next round with `curator plan`."]
        raise InputError(f"Plan {plan_id} has no task left to export.", " ".join(hints))
    if is_stale and (going["state"] == "planned").all():
        notes.append("The data has changed since this plan was made, so a new plan may be smaller.")
    return Handout(plan, going, len(wanted) - len(going), needless, tuple(notes))


def in_order_of_use(tasks: pl.DataFrame, aim: PlanTarget) -> pl.DataFrame:
    """Each person's tasks together, first those on the items that the fewest answers complete.

    Everyone gets the same order of items. People who stop early then finish some items between them,
    instead of leaving every item a little short. Tasks that only the person needs come last.

    A test keeps the random order of its draw, or those who stop early would leave a selection unanswered.
    """
    if aim.plan.traits.is_random:
        return tasks.sort("task_id")
    items = aim.nodes("items", tasks["item_num"])
    needs = aim.needs[items]
    asked = np.bincount(items, minlength=len(aim.needs))[items]
    return tasks.sort(
        "user_num", pl.Series(needs == 0), pl.Series(needs), pl.Series(asked), "item_num", "task_id"
    )


def with_pseudonyms(tasks: pl.DataFrame, kind: Kind, secret: str) -> pl.DataFrame:
    """An item keeps its id, by which people find it. In a graph, the other end may be a person too."""
    side, columns = ("users", ["user"]) if kind == "bipartite" else ("nodes", ["user", "item"])
    return tasks.with_columns(
        pl.col(name).replace_strict({id_: pseudonym(secret, side, id_) for id_ in tasks[name].unique()})
        for name in columns
    )


def as_shown(tasks: pl.DataFrame, form: Form) -> pl.DataFrame:
    """The frame that the writers take."""
    title = pl.col("item_label")
    if form.kind != "bipartite":
        ends = pl.coalesce("user_label", "user"), pl.coalesce("item_label", "item")
        title = pl.concat_str(*ends, separator=" → " if form.kind == "directed" else " ↔ ")
    name = pl.col("user").replace_strict(safe_names(tasks["user"].unique()))
    return tasks.select("task_id", "user", "item", title=title, name=name)


def key_table(tasks: pl.DataFrame, shown: pl.DataFrame) -> pl.DataFrame:
    """Who is behind each file, login or pseudonym. It is for the curator alone."""
    people = tasks.select("user", label="user_label", name=shown["name"])
    return people.group_by(pl.all(), maintain_order=True).len("tasks")


def _files(
    options: ExportOptions,
    format: ExportFormat,
    form: Form,
    aim: PlanTarget,
    tasks: pl.DataFrame,
    masked: pl.DataFrame,
) -> FileSet:
    shown = as_shown(masked, form)
    content = format.summarise(masked, aim) if format.summarise else shown
    files = lay_out(format, options.out, form, content, options.per_person)
    if options.key is None:
        return files

    def write_key(draft: Path) -> None:
        draft.touch(0o600)
        write_draft(draft, key_table(tasks, shown), draft.suffix.lower())

    return replace(files, files=files.files | {options.key: write_key})


def lay_out(format: ExportFormat, out: Path, form: Form, tasks: pl.DataFrame, per_person: bool) -> FileSet:
    ending, config = format.ending, format.config
    names_a_file = out.suffix.lower() == ending
    if format.for_one_person:
        # In a graph the first end of a task is often no person, so one file may hold them all.
        per_person |= not (names_a_file and (form.kind != "bipartite" or tasks["name"].n_unique() == 1))
    is_folder = format.sends_tasks and (per_person or out.is_dir() or bool(config and not names_a_file))
    if per_person:
        parts = {out / f"{name}{ending}": own for name, own in _by_person(tasks)}
    else:
        parts = {out / f"{format.stem}{ending}" if is_folder else out: tasks}
    files = {path: _writer(format.write, form, own) for path, own in parts.items()}
    if not config:
        return FileSet(files, out if is_folder else None)
    place = out / config[0] if is_folder else out.with_name(f"{out.stem}-{config[0]}")
    files[place] = _writer(config[1], form, [path.name for path in parts])
    return FileSet(files, out if is_folder else None, place)


def _writer(write: Callable[..., None], *content: object) -> Write:
    return lambda path: write(path, *content)


def check_replaceable(folder: Path, exported: set[str]) -> None:
    """A folder is replaced whole, so it may hold nothing but untouched files of earlier exports."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"This export is a folder, and {folder} is a file.", "Name a new folder with --out.")
    if folder.resolve() == Path.cwd():
        raise InputError("This export is a folder of its own.", "Name a new folder with --out.")
    for path in folder.iterdir() if folder.exists() else ():
        if not path.is_file() or digest(path) not in exported:
            raise InputError(
                f"{folder} holds {path.name}, which is not as an export left it.",
                "Name a new or empty folder with --out.",
            )


def _by_person(tasks: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    if (people := tasks["name"].n_unique()) > MAX_FILES:
        raise InputError(
            f"A file for each person would be {people:,} files, and the limit is {MAX_FILES:,}.",
            "Export one file, or plan a smaller round.",
        )
    return ((name, own) for (name,), own in tasks.group_by("name", maintain_order=True))


def _check_nothing_is_lost(database: Database, files: FileSet, exported: set[str]) -> None:
    if files.folder:
        check_replaceable(files.folder, exported)
    for path in files.files:
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Name a file.")
        if path.is_file() and digest(path) not in exported and holds_new_replies(database, path):
            raise InputError(
                f"{path} holds answers that have not been collected.",
                "Collect them first, or name another file.",
            )


def _advice(options: ExportOptions, files: FileSet) -> list[str]:
    format, config = export_format(options.format), files.config or options.out
    what = "each person their own page" if files.folder else "the page to whoever answers"
    advice = format.advice.format(config=config, folder=config.parent, config_name=config.name, what=what)
    notes, ending = [advice] if advice else [], format.ending
    if not files.folder and options.out.suffix.lower() != ending:
        notes.append(f"Other programs may not open {options.out} unless its name ends in {ending}.")
    if options.key:
        notes.append(f"{options.key} says who is behind each name. Keep it to yourself.")
    elif options.pseudonyms:
        notes.append("To see who is behind each pseudonym, export again with --key FILE.")
    return notes


def _untitled(options: ExportOptions, tasks: pl.DataFrame, form: Form) -> list[str]:
    bare, items = tasks.filter(pl.col("item_label").is_null())["item"].n_unique(), tasks["item"].n_unique()
    if not (bare and export_format(options.format).sends_tasks):
        return []
    return [
        f"People will see only the id of each {form.item_noun} that has no title "
        f"({bare:,} of {items:,}). "
        "Add titles with `curator attributes PROJECT FILE --side items --label COLUMN`, and export again."
    ]
