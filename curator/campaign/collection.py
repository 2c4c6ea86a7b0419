"""One collection, from returned files to observations. It touches only the tasks that the files name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path

import polars as pl

from curator.campaign.reconciliation import Reconciler, Reconciliation, RefusedReply, by_task, is_wording
from curator.campaign.returns import Returns, read_replies
from curator.campaign.withdrawal import keep_undone
from curator.errors import InputError
from curator.notices import notice
from curator.output.blocks import Block, Caution, Column, Headline, NextStep, Sentence, Table
from curator.output.result import NOT_IN_JSON, Result, figure
from curator.store import collections
from curator.store.database import Database
from curator.store.derivation import accounts
from curator.store.scale import MISSING_MARKS, folded
from curator.store.served import served_replies
from curator.store.standing import Account, Keep
from curator.text import count, quoted, some

PROBLEMS_NAMED = 20
_REMEDIES = {
    "unknown-task": "Check that the files belong to this project.",
    "off-scale": "Correct the values that are off the scale, or write skip where a person could not answer.",
    "wording": "Say which wording these people saw with --wording.",
    "conflict": "Settle the conflicts with --keep first or --keep latest.",
    "imported": "Remove the rows that take back an imported answer.",
}


@dataclass(frozen=True, eq=False)
class Collection(Result):
    """What a collection took, would take (`dry_run`) or gave up again (`undone`).

    `replies` has a row for each task that changes. `known` counts the tasks whose replies are also in another
    collection, `outdated` those where a later word stands, and `blank` those that came back with none.
    `collection` is None when nothing was stored.
    """

    collection: int | None
    replies: pl.DataFrame = field(metadata=NOT_IN_JSON)
    blank: int = 0
    known: int = 0
    problems: tuple[RefusedReply, ...] = ()
    empty_files: tuple[str, ...] = ()
    dry_run: bool = False
    undone: bool = False
    outdated: int = 0
    withdrawn: int = 0
    notes: tuple[str, ...] = ()
    _skips_problems: bool = False

    @figure
    def answered(self) -> int:
        return self._count("answered")

    @figure
    def declined(self) -> int:
        return self._count("declined")

    @figure
    def corrected(self) -> int:
        return self._count("corrected")

    @figure
    def cleared(self) -> int:
        return self._count("cleared")

    @property
    def failure(self) -> InputError | None:
        if not self.problems or self._skips_problems:
            return None
        return InputError("Without --dry-run these files would be refused.", _remedies(self.problems))

    def blocks(self) -> Iterator[Block]:
        yield from (Caution(str(problem)) for problem in self.problems)
        taken = f"{count(self.answered, 'answers')} and {count(self.declined, 'declines')}"
        if self.undone:
            yield Headline(
                f"{'Would undo' if self.dry_run else 'Undid'} collection {self.collection}: {taken}."
            )
        elif self.replies.is_empty():
            yield Headline("Nothing new to collect.")
        else:
            yield Headline(f"{'Would collect' if self.dry_run else 'Collected'} {taken}.")
        counts = {
            "Answers corrected or added to": self.corrected,
            "Cleared by the person, so open again": self.cleared,
            "Older than the word that stands": self.outdated,
            "Kept, since they also came another way" if self.undone else "Collected before": self.known,
            "Left out, since their people have withdrawn": self.withdrawn,
            "Left blank": self.blank,
            "Cannot be taken": len(self.problems),
        }
        yield from (Sentence(f"{name}: {number:,}.") for name, number in counts.items() if number)
        yield from (Sentence(f"{file} has no rows.") for file in self.empty_files)
        yield from map(Sentence, self.notes)
        names = {"Task": "task_id", "Person": "user", "Item": "item", "Outcome": "outcome", "Value": "value"}
        columns = [Column(heading, name, is_text=True) for heading, name in names.items()]
        yield Table("Replies", columns, self.replies, shown=0, private=True)
        if not (self.dry_run or self.undone or self.replies.is_empty()):
            yield NextStep("plan next")

    def _count(self, outcome: str) -> int:
        return int((self.replies["outcome"] == outcome).sum())


def collect_files(
    database: Database,
    paths: Sequence[Path],
    *,
    dry_run: bool,
    skip_problems: bool = False,
    keep: Keep | None = None,
    encoding: str | None = None,
    wording: str | None = None,
) -> Collection:
    if not paths:
        raise InputError("No file of answers was given.", "Name the returned files, or their folder.")
    returns = read_replies(paths, encoding)
    rows, source_id = chain.from_iterable(returns.replies.values()), None
    replies = by_task(
        row._replace(wording=wording) if wording and not is_wording(row.wording) else row for row in rows
    )
    with database.reading() if dry_run else database.writing() as connection:
        reconciler = Reconciler(connection, replies, keep)
        verdict = reconciler.reconcile()
        if verdict.problems and not (dry_run or skip_problems):
            raise _refusal(verdict.problems)
        if verdict.is_news and not dry_run:
            source_id = reconciler.record(connection, ", ".join(map(str, paths)))
    return Collection(
        source_id,
        verdict.to_show(),
        verdict.blank,
        verdict.known,
        tuple(verdict.problems),
        tuple(str(path) for path, own in returns.replies.items() if not own),
        dry_run,
        outdated=verdict.outdated,
        withdrawn=verdict.withdrawn,
        notes=tuple(_notes(returns, verdict)),
        _skips_problems=skip_problems,
    )


def _notes(returns: Returns, verdict: Reconciliation) -> Iterator[str]:
    """Nothing is passed over or guessed in silence."""
    yield from returns.warnings[:PROBLEMS_NAMED]
    if len(returns.warnings) > PROBLEMS_NAMED:
        yield f"And {len(returns.warnings) - PROBLEMS_NAMED:,} more like these."
    if files := returns.other_files:
        names = some([file.name for file in files])
        yield f"Passed over {count(len(files), 'files')} with no table of answers: {names}."
    lines = [*returns.other_lines, *((row.where, f"{row.task_id} {row.text}") for row in verdict.remarks)]
    if lines:
        shown = some([text.strip() for _, text in lines], 3)
        yield f"Passed over {count(len(lines), 'lines')} of other text, from {lines[0][0]}: {shown}"
    if verdict.by_file_order:
        conflicts = count(verdict.by_file_order, "conflicts")
        yield f"With no times to go by, the order of the files and their rows settled {conflicts}."
    marks = [
        text
        for given in verdict.accepted
        if isinstance(text := given.value, str) and folded(text) in MISSING_MARKS
    ]
    if marks:
        yield (
            f"Took {quoted(marks[0])} as an answer, {count(len(marks), 'times')}. "
            "If it stands for an empty cell, undo this collection and empty those cells."
        )


def undo_collection(database: Database, collection: int | None, dry_run: bool) -> Collection:
    with database.reading() if dry_run else database.writing() as connection:
        source_id, replies = collections.collected_replies(connection, collection)
        before, after = (accounts(connection, replies["task_id"], without) for without in (None, source_id))
        kept = [task for task in before if _is_kept(before[task], after[task], source_id)]
        if not dry_run:
            # They came in no file, so an undo would otherwise be the end of them.
            if database.path and not (served := served_replies(connection, source_id)).is_empty():
                path = keep_undone(database.path, served)
                notice(
                    f"These replies came through `curator serve`, so they are kept in {path} for `collect`."
                )
            collections.remove_collection(connection, source_id)
    gone = replies.filter(~pl.col("task_id").is_in(kept))
    return Collection(source_id, gone, known=len(replies) - len(gone), dry_run=dry_run, undone=True)


def _is_kept(before: Account, after: Account, source_id: int) -> bool:
    """Whether another collection or an import gave the word that stood by this one."""
    was, stands = before.standing, after.standing
    return bool(was and stands and was.source_id == source_id and stands.agrees_with(was))


def _refusal(problems: Sequence[RefusedReply]) -> InputError:
    lines = [f"  {problem}" for problem in problems[:PROBLEMS_NAMED]]
    if len(problems) > PROBLEMS_NAMED:
        lines.append(f"  And {len(problems) - PROBLEMS_NAMED:,} more; --dry-run lists them all.")
    first = f"Nothing was collected, because of {count(len(problems), 'problems')}:"
    return InputError("\n".join([first, *lines]), _remedies(problems))


def _remedies(problems: Sequence[RefusedReply]) -> str:
    remedies = dict.fromkeys(_REMEDIES[problem.kind] for problem in problems)
    return " ".join([*remedies, "To take the other answers now, add --skip-problems."])


def holds_new_replies(database: Database, path: Path) -> bool:
    try:
        trial = collect_files(database, [path], dry_run=True)
    except InputError:
        return False
    return not trial.replies.is_empty() or any(problem.kind != "unknown-task" for problem in trial.problems)
