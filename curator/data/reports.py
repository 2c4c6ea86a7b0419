"""What the commands that bring data in report."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from curator.output.blocks import Block, Caution, Headline, NextStep, Sentence
from curator.output.result import NOT_IN_JSON, Result
from curator.text import count, quoted, some

if TYPE_CHECKING:
    import polars as pl

_SKIPPED = {
    "above_header": "above the table",
    "no_value": "with no value",
    "loops": "joining a node to itself",
    "literals": "whose object is a literal",
    "rejected": "rejected or not submitted",
    "other_scale": "on another scale",
}
_NOT_WRITTEN = Sentence("Nothing was written.")


@dataclass(frozen=True)
class SourceReport(Result):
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
    duplicate_of: str | None = None
    described: list[str] = field(default_factory=list)  # in words: titles and attributes that came with it

    def blocks(self) -> Iterator[Block]:
        header = "with a header" if self.header else "no header"
        yield Headline(f"{self.name}: {self.format}, {header}, {self.layout} layout")
        named = quoted if self.header else "column {}".format
        roles = [f"{role} = {named(column)}" for role, column in self.columns.items()]
        if self.layout == "wide":
            other = "user" if "item" in self.columns else "item"
            roles = [*(roles or ["user = row number"]), f"{other} = each other column"]
        if roles:
            yield Sentence(f"  Columns: {', '.join(roles)}")
        if self.unused_columns:
            yield Sentence(f"  Not read: {some([named(column) for column in self.unused_columns])}")
        values = ["{:g} to {:g}".format(*self.value_range)] if self.value_range else []
        yield Sentence(f"  Values:  {some(values + self.classes) or 'none'}")
        skipped = " and ".join(f"{rows:,} {_SKIPPED[why]}" for why, rows in self.skipped.items() if rows)
        unit = "Rows:" if self.layout == "long" else "Cells:"
        yield Sentence(
            f"  {unit:8} {self.rows:,} read, {f'skipped {skipped}' if skipped else 'none skipped'}"
        )
        yield from (Sentence(f"  Also:    {described}") for described in self.described)
        if self.duplicate_of:
            yield Sentence(
                f"  Its content was imported before, from {self.duplicate_of}, so it adds no observations."
            )


@dataclass(frozen=True)
class ImportReport(Result):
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

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self.warnings)
        for source in self.sources:
            yield from source.blocks()
        added, holds = ("Would add", "would hold") if self.dry_run else ("Added", "holds")
        yield Headline(f"{added} {count(self.new_observations, 'observations')}.")
        if self.repeats:
            has_values = any(source.value_range or source.classes for source in self.sources)
            outcome = "the latest value stands" if has_values else "each pair counts once"
            yield Sentence(f"{count(self.repeats, 'repeats')} of a pair: {outcome}.")
        excluded = sum(self.excluded.values()) if self.graph == "bipartite" else self.excluded["users"]
        domain = _sides(self.graph, self.nouns, self.users, self.items)
        yield Sentence(
            f"The project {holds} {count(self.observations, 'observations')} of {domain}"
            + (f"; {excluded:,} excluded." if excluded else ".")
        )
        if self.tasks_answered or self.tasks_retired:
            yield Sentence(
                f"It answers {count(self.tasks_answered, 'tasks')} and makes {self.tasks_retired:,} needless."
            )
        if self.dry_run:
            yield _NOT_WRITTEN
            return
        yield from _how_to_undo("import", self.number)
        yield NextStep("audit")
        yield NextStep("results", purpose="Or")


@dataclass(frozen=True, eq=False)
class Preview:
    """A source's first rows as text. Where the roles cannot be worked out, `problem` says why."""

    rows: "pl.DataFrame"
    header: bool
    layout: str
    columns: dict[str, str]
    problem: str | None


@dataclass(frozen=True)
class AttributesReport(Result):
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
    is_new_project: bool = field(default=False, metadata=NOT_IN_JSON)

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self.warnings)
        verb, join = ("Would describe", "would join") if self.dry_run else ("Described", "joined")
        titles = f", with titles from {quoted(self.label_column)}" if self.label_column else ""
        yield Headline(
            f"{verb} {count(self.entities, self.noun)} by the ids in {quoted(self.id_column)}{titles}."
        )
        if self.is_new_project:
            yield Sentence("This is a new project.")
        if self.attributes:
            yield Sentence(f"Attributes: {some(self.attributes, 30)}")
        if self.new_entities:
            yield Sentence(f"{count(self.new_entities, self.noun)} {join} the domain, with no observations.")
        if self.not_named:
            yield Sentence(f"The file leaves out {count(self.not_named, self.noun)}.")
        if self.dry_run:
            yield _NOT_WRITTEN
        else:
            yield from _how_to_undo("attributes", self.number) or [
                Sentence("The project had all of this already.")
            ]


@dataclass(frozen=True)
class UndoReport(Result):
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

    def blocks(self) -> Iterator[Block]:
        yield Headline(f"{'Would take' if self.dry_run else 'Took'} back number {self.number}: {self.files}.")
        yield Sentence(
            f"Removed: {self._counts(self.removed_observations, self.removed_users, self.removed_items)}."
        )
        if self.attributes:
            yield Sentence(f"Put back as they were: {some(self.attributes)}.")
        yield Sentence(f"Left: {self._counts(self.observations, self.users, self.items)}.")
        if self.tasks_reopened:
            yield Sentence(f"Open again: {count(self.tasks_reopened, 'tasks')}.")
        if self.tasks_retired:
            yield Sentence(f"No longer needed: {count(self.tasks_retired, 'tasks')}.")
        if self.dry_run:
            yield _NOT_WRITTEN

    def _counts(self, observations: int, users: int, items: int) -> str:
        return f"{count(observations, 'observations')}, {_sides(self.graph, self.nouns, users, items)}"


@dataclass(frozen=True)
class ExclusionReport(Result):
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

    def blocks(self) -> Iterator[Block]:
        if self.unknown_ids:
            yield Caution(f"{count(len(self.unknown_ids), 'ids')} matched nothing: {some(self.unknown_ids)}")
        entities, observations = count(self.entities, self.noun), count(self.observations, "observations")
        if self.undone:
            yield Headline(
                f"{'Would take' if self.dry_run else 'Took'} back {entities}, with {observations}."
            )
        else:
            verb, stop = ("Would exclude", "would stop") if self.dry_run else ("Excluded", "stopped")
            yield Headline(f"{verb} {entities}: {observations} {stop} counting.")
        yield Sentence(f"Excluded in all: {count(self.excluded[self.side], self.noun)}.")
        if self.tasks_retired:
            yield Sentence(f"Tasks no longer needed: {self.tasks_retired:,}.")
        if self.dry_run:
            yield _NOT_WRITTEN
        elif not self.undone:
            yield from _how_to_undo("exclude", self.exclusion)


def _sides(graph: str, nouns: dict[str, str], users: int, items: int) -> str:
    if graph != "bipartite":
        return f"{count(users, 'nodes')} ({graph})"
    return f"{count(users, nouns['users'])} and {count(items, nouns['items'])}"


def _how_to_undo(command: str, number: int | None) -> list[Block]:
    return [] if number is None else [NextStep(command, {"undo_number": number}, purpose="To undo it")]
