"""What `export` and `collect` give back."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import polars as pl

from curator.output.showing import Shown, sentences
from curator.text import count

REPLY_COLUMNS = dict.fromkeys(("task_id", "user", "item", "outcome", "value"), pl.String)


@dataclass(frozen=True)
class Export(Shown):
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
    notes: tuple[str, ...]

    @sentences
    def summary(self) -> list[str]:
        size = f"{count(self.tasks, 'tasks')} for {count(self.people, 'people')}"
        if self.round is None:
            return [f"Wrote the quotas of plan {self.plan_id} ({size}) to {self.path}.", *self.notes]
        files = f" ({count(len(self.files), 'files')})" * (len(self.files) > 1)
        return [
            f"Round {self.round}: wrote {size} to {self.path}{files}, and marked them sent.",
            f"Question: {self.question}",
            f"Scale: {self.scale}",
            *self.notes,
        ]

    def to_dict(self) -> dict[str, Any]:
        paths = {"path": str(self.path), "files": list(map(str, self.files))}
        return asdict(self) | paths | {"notes": list(self.notes)}


@dataclass(frozen=True)
class RefusedReply:
    """A reply that cannot be taken. `where` names its file and line."""

    kind: Literal["unknown-task", "off-scale", "wording", "conflict", "imported"]
    where: str
    task_id: str
    cause: str

    def __str__(self) -> str:
        return f"{self.where}: {self.cause}."


@dataclass(frozen=True, eq=False)
class Collection(Shown):
    """What a collection took, would take (`dry_run`) or gave up again (`undone`).

    `replies` has a row for each task that changes. `known` counts the tasks whose replies were all here
    before, `outdated` those where a later word stands, and `blank` those that came back with none.
    `collection` is None when nothing was stored.
    """

    collection: int | None
    replies: pl.DataFrame
    blank: int = 0
    known: int = 0
    problems: tuple[RefusedReply, ...] = ()
    empty_files: tuple[str, ...] = ()
    dry_run: bool = False
    undone: bool = False
    outdated: int = 0
    withdrawn: int = 0
    notes: tuple[str, ...] = ()

    _TABLES = ("replies",)

    @property
    def answered(self) -> int:
        return self._count("answered")

    @property
    def declined(self) -> int:
        return self._count("declined")

    @property
    def corrected(self) -> int:
        return self._count("corrected")

    @property
    def cleared(self) -> int:
        return self._count("cleared")

    @sentences
    def summary(self) -> list[str]:
        taken = f"{count(self.answered, 'answers')} and {count(self.declined, 'declines')}"
        if self.undone:
            first = f"{'Would undo' if self.dry_run else 'Undid'} collection {self.collection}: {taken}."
        elif self.replies.is_empty():
            first = "Nothing new to collect."
        else:
            first = f"{'Would collect' if self.dry_run else 'Collected'} {taken}."
        rest = {
            "Answers corrected or added to": self.corrected,
            "Cleared by the person, so open again": self.cleared,
            "Older than the word that stands": self.outdated,
            "Kept, since other collections gave them too" if self.undone else "Collected before": self.known,
            "Left out, since their people have withdrawn": self.withdrawn,
            "Left blank": self.blank,
            "Cannot be taken": len(self.problems),
        }
        counts = (f"{name}: {number:,}." for name, number in rest.items() if number)
        return [first, *counts, *(f"{file} has no rows." for file in self.empty_files), *self.notes]

    def to_dict(self) -> dict[str, Any]:
        names = ("collection", "answered", "declined", "corrected", "blank", "known", "dry_run", "undone")
        lists = {"problems": list(map(asdict, self.problems)), "empty_files": list(self.empty_files)}
        facts = {name: getattr(self, name) for name in (*names, "cleared", "outdated", "withdrawn")}
        return facts | lists | {"notes": list(self.notes)}

    def _count(self, outcome: str) -> int:
        return int((self.replies["outcome"] == outcome).sum())
