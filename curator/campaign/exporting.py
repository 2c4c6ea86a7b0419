"""One export, from the stored plan to files and a round."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import astuple, dataclass, replace
from pathlib import Path

import polars as pl

from curator.campaign import handout, layout
from curator.campaign.collecting import holds_new_replies
from curator.campaign.form import Form, FormSettings, build_form, current_settings, fix_wording
from curator.campaign.formats import export_format
from curator.campaign.formats.declaring import ExportFormat
from curator.campaign.ordering import in_order_of_use
from curator.campaign.plan_target import PlanTarget
from curator.compute.graph.cores import core_mask
from curator.errors import InputError
from curator.files import digest
from curator.output.blocks import Block, Caution, Headline, Sentence
from curator.output.result import Result, figure
from curator.output.spreadsheet import write_draft
from curator.store import forms, rounds
from curator.store.database import Database
from curator.store.snapshot import Snapshot
from curator.text import count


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


def export_tasks(snapshot: Snapshot, options: ExportOptions) -> Export:
    database, graph, format = snapshot.database, snapshot.graph, export_format(options.format)
    with database.reading() as connection:
        chosen = handout.choose_tasks(
            connection, options.round, snapshot.revision, options.include_unmoderated
        )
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
    masked = handout.with_pseudonyms(tasks, graph.kind, secret) if options.pseudonyms else tasks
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


def _files(
    options: ExportOptions,
    format: ExportFormat,
    form: Form,
    aim: PlanTarget,
    tasks: pl.DataFrame,
    masked: pl.DataFrame,
) -> layout.FileSet:
    shown = handout.as_shown(masked, form)
    content = format.summarise(masked, aim) if format.summarise else shown
    files = layout.lay_out(format, options.out, form, content, options.per_person)
    if options.key is None:
        return files

    def write_key(draft: Path) -> None:
        draft.touch(0o600)
        write_draft(draft, handout.key_table(tasks, shown), draft.suffix.lower())

    return replace(files, files=files.files | {options.key: write_key})


def _check_nothing_is_lost(database: Database, files: layout.FileSet, exported: set[str]) -> None:
    if files.folder:
        layout.check_replaceable(files.folder, exported)
    for path in files.files:
        if path.is_dir():
            raise InputError(f"{path} is a folder.", "Name a file.")
        if path.is_file() and digest(path) not in exported and holds_new_replies(database, path):
            raise InputError(
                f"{path} holds answers that have not been collected.",
                "Collect them first, or name another file.",
            )


def _advice(options: ExportOptions, files: layout.FileSet) -> list[str]:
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
