"""An import's second half: its sources into the store, as one addition that can be undone."""

from dataclasses import dataclass, field, replace

from curator.compute.graph.sample import Kind, distinct_sides
from curator.data.describing import describe_entities
from curator.data.mistakes import check_values, respelled
from curator.data.results import SourceReport
from curator.data.sources import ReadSource, Watcher, content_digest
from curator.store import additions, imports
from curator.store.database import Connection, bump_revision
from curator.store.snapshot import stored_nouns, stored_side
from curator.store.withdrawals import settle_import

Nouns = tuple[str | None, str | None]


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
        stored.warnings += check_values(connection, source.report, source.options.get("classes", False))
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
