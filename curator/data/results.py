"""What `import_`, `attributes` and `exclude` report."""

from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from curator.output.showing import Shown, sentences
from curator.text import count, some

if TYPE_CHECKING:
    import polars as pl


class _Plain(Shown):
    def to_dict(self) -> dict[str, Any]:
        return asdict(self)  # type: ignore[call-overload]


@dataclass(frozen=True)
class SourceReport(_Plain):
    """How one file or frame was understood. `columns` maps each role to its column's name or position."""

    name: str
    format: str
    layout: str
    header: bool
    columns: dict[str, str]
    unused_columns: list[str]
    rows: int
    skipped: dict[str, int]
    value_range: tuple[float, float] | None
    classes: list[str]
    duplicate_of: str | None
    described: list[str] = field(default_factory=list)  # in words: titles and attributes that came with it


@dataclass(frozen=True)
class ImportReport(_Plain):
    """`users`, `items` and `observations` are the project's totals afterwards, less what is excluded."""

    sources: list[SourceReport]
    graph: str
    nouns: dict[str, str]
    users: int
    items: int
    observations: int
    excluded: dict[str, int]
    new_users: int
    new_items: int
    new_observations: int
    repeats: int
    tasks_answered: int
    tasks_retired: int
    warnings: list[str]
    dry_run: bool
    number: int | None = None  # for `undo`; None if it added nothing


@dataclass(frozen=True, eq=False)
class Preview:
    """A source's first rows as text. Where the roles cannot be worked out, `problem` says why."""

    rows: "pl.DataFrame"
    header: bool
    layout: str
    columns: dict[str, str]
    problem: str | None


@dataclass(frozen=True)
class AttributesReport(_Plain):
    """`new_entities` joined the domain with no observations. `not_named` are in it but not in the file."""

    side: str
    noun: str
    id_column: str
    label_column: str | None
    attributes: list[str]
    entities: int
    new_entities: int
    not_named: int
    warnings: list[str]
    number: int | None = None  # for `undo`; None if it changed nothing
    dry_run: bool = False


@dataclass(frozen=True)
class UndoReport(_Plain):
    """`attributes` are as they were. `users`, `items` and `observations` are what is left."""

    number: int
    command: str
    files: str
    graph: str
    nouns: dict[str, str]
    attributes: list[str]
    removed_users: int
    removed_items: int
    removed_observations: int
    users: int
    items: int
    observations: int
    tasks_reopened: int
    tasks_retired: int
    dry_run: bool

    @sentences
    def summary(self) -> list[str]:
        gone = self._counts(self.removed_observations, self.removed_users, self.removed_items)
        lines = [
            f"{'Would take' if self.dry_run else 'Took'} back number {self.number}: {self.files}.",
            f"Removed: {gone}.",
            f"Put back as they were: {some(self.attributes)}." if self.attributes else "",
            f"Left: {self._counts(self.observations, self.users, self.items)}.",
            f"Open again: {count(self.tasks_reopened, 'tasks')}." if self.tasks_reopened else "",
            f"No longer needed: {count(self.tasks_retired, 'tasks')}." if self.tasks_retired else "",
            "Nothing was written." if self.dry_run else "",
        ]
        return [line for line in lines if line]

    def _counts(self, observations: int, users: int, items: int) -> str:
        if self.graph != "bipartite":
            return f"{count(observations, 'observations')} and {count(users, 'nodes')}"
        sides = f"{count(users, self.nouns['users'])} and {count(items, self.nouns['items'])}"
        return f"{count(observations, 'observations')}, {sides}"


@dataclass(frozen=True)
class ExclusionReport(_Plain):
    """`entities` and `observations` stopped counting, or with `undone` count again."""

    exclusion: int | None
    side: str
    noun: str
    undone: bool
    entities: int
    observations: int
    unknown_ids: list[str]
    excluded: dict[str, int]
    tasks_retired: int
    dry_run: bool
