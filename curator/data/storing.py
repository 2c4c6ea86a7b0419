"""An import's second half: its sources into the store, as one addition that can be undone."""

from dataclasses import dataclass, field, replace

from curator.compute.graph.sample import Kind, distinct_sides
from curator.data.attributes import describe_entities, respelled
from curator.data.reports import SourceReport
from curator.data.sources import Nouns, ReadSource, Watcher, content_digest
from curator.errors import InputError
from curator.store import additions, imports
from curator.store.database import Connection, bump_revision
from curator.store.snapshot import stored_nouns, stored_side
from curator.store.withdrawals import settle_import
from curator.text import quoted, some


@dataclass
class StoredSources:
    reports: list[SourceReport] = field(default_factory=list)
    files: list[str] = field(default_factory=list)  # those that changed anything
    source_ids: list[int] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    tasks: tuple[int, int] = (0, 0)  # answered, retired
    number: int | None = None


def store_sources(
    connection: Connection, kind: Kind, sources: list[ReadSource], nouns: Nouns, watcher: Watcher
) -> StoredSources:
    """Empties `sources` as it goes, to free their memory."""
    imports.set_kind(connection, kind)
    stored, nouns_before = StoredSources(), list(stored_nouns(connection).values())
    while sources:
        _store(connection, kind, sources.pop(0), watcher, stored)
    if imports.set_nouns(connection, nouns) or stored.files:
        bump_revision(connection)
    if stored.files:
        stored.number, stored.tasks = additions.next_addition(connection), settle_import(connection)
        additions.record_addition(
            connection, "import", ", ".join(stored.files), stored.source_ids, nouns_before
        )
    else:
        additions.forget_unrecorded(connection)
    return stored


def _store(
    connection: Connection, kind: Kind, source: ReadSource, watcher: Watcher, stored: StoredSources
) -> None:
    digest = content_digest(source.read)
    earlier = imports.source_with(connection, digest)
    stored.reports.append(replace(source.report, duplicate_of=earlier))
    if not earlier:
        stored.warnings += _check_values(connection, source.report, source.options.get("classes", False))
        for side, ids in zip(
            distinct_sides(kind), (source.read.user_ids, source.read.item_ids), strict=False
        ):
            stored.warnings += respelled(connection, stored_side(kind, side), ids, source.report.name)
        source_id = imports.add_source(connection, source.kind, source.report.name, digest, source.options)
        stored.source_ids.append(source_id)
        stored.files.append(source.report.name)
        imports.add_observations(
            connection, kind, source_id, source.read, watcher.stage("Storing", source.report.rows)
        )
    for side, read in source.descriptions:
        if describe_entities(connection, stored_side(kind, side), read)[1] and earlier:
            stored.files.append(read.name)


def _check_values(connection: Connection, source: SourceReport, mixing_allowed: bool) -> list[str]:
    """Refuse words where the project has numbers, and the reverse. Gives warnings of lesser doubts."""
    if not (source.classes or source.value_range):
        return []
    low, high, word = imports.stored_values(connection)
    mend = "If they answer tasks, use `curator collect`. To keep both kinds of value, give --classes."
    if source.classes and word is None and low is not None and not mixing_allowed:
        raise InputError(
            f"{source.name} has words as values ({some(source.classes, 3)}), but the project's values are "
            f"numbers from {low:g} to {high:g}.",
            f"Write them as numbers on that scale, or give --missing for a word that means no value. {mend}",
        )
    if not source.classes and word is not None and low is None and not mixing_allowed:
        raise InputError(
            f"{source.name} has numbers as values, but the project's are words such as {quoted(word)}.",
            f"Write them as those words, or name another column with --value. {mend}",
        )
    if source.value_range and low is not None and high is not None and low < high:
        least, most = source.value_range
        if max(high, most) - min(low, least) >= 2 * (high - low):
            return [
                f"The values in {source.name} run from {least:g} to {most:g}, and the project's from {low:g} "
                f"to {high:g}. If they are on another scale, undo this import."
            ]
    return []
