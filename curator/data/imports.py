"""An import: read every source, store them all in one transaction, and take it back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from curator.compute.graph.sample import SIDES, Kind, distinct_sides
from curator.control import raise_if_stopped
from curator.data.attributes import describe_entities, respelled
from curator.data.readers.observations import header_nouns, open_layout, open_source, own_kind
from curator.data.readers.options import ImportOptions
from curator.data.readers.table import LINE
from curator.data.reports import ImportReport, Preview, SourceReport, UndoReport
from curator.data.sources import Nouns, ReadSource, Watcher, content_digest, read_source
from curator.errors import InputError
from curator.store import additions, imports
from curator.store.database import Connection, Database, bump_revision
from curator.store.engines.engine import release
from curator.store.engines.spark_session import is_spark_frame
from curator.store.engines.streamed import graph_of
from curator.store.entities import count_entities
from curator.store.graph_cache import refresh_cache
from curator.store.snapshot import Snapshot, read_snapshot, stored_nouns, stored_side
from curator.store.withdrawals import settle_import
from curator.text import quoted, some

_GRAPH_NOUNS: dict[str, Nouns] = {"directed": ("subjects", "objects"), "undirected": ("nodes", "nodes")}
_LISTED = "See what can be undone with --list."


def import_sources(
    database: Database,
    data: Sequence[Any],
    options: ImportOptions,
    dry_run: bool,
    watcher: Watcher,
) -> tuple[ImportReport, Snapshot]:
    if not data:
        raise InputError("There is nothing to import.", "Name at least one file.")
    asked = options.graph or own_kind(data[0])
    kind, in_empty_memory = asked or "bipartite", database.is_blank and database.path is None
    if not database.is_blank:
        with database.reading() as connection:
            kind = _kind(connection, asked)
    given = _given_nouns(options.nouns, kind)
    engine, frames = database.engine, [each for each in data if is_spark_frame(each)]
    if in_empty_memory and not dry_run and (engine.is_spark or frames):
        engine.name, engine.session = "spark", frames[0].sparkSession if frames else engine.session
        engine.spark()
        from curator.data.spark import import_on_spark

        if imported := import_on_spark(database, data, kind, options, partial(_first_nouns, kind, given)):
            reports, warnings, after = imported
            return _report(reports, None, after, (0, 0), warnings, False), after
    sources = [read_source(each, kind, options, watcher, engine) for each in data]
    release()
    warnings = [warning for source in sources for warning in source.read.layout.table.warnings]
    first_nouns = _first_nouns(kind, given, header_nouns(sources[0].read.layout))
    if in_empty_memory and len(sources) == 1 and not sources[0].adds_entities:
        after = _hold_in_memory(database, kind, sources[0], first_nouns, dry_run)
        report = _report([sources[0].report], None, after, (0, 0), warnings, dry_run)
        return replace(report, number=1), after
    with database.writing(keep=not dry_run) as connection:
        _kind(connection, kind)
        before = read_snapshot(database, connection)
        unnamed = not before.stored_pairs and before.nouns == {side: side for side in SIDES}
        stored = store_sources(connection, kind, sources, first_nouns if unnamed else given, watcher)
        if database.path and not dry_run:
            refresh_cache(
                connection, kind, *(count_entities(connection, stored_side(kind, side)) for side in SIDES)
            )
        after = read_snapshot(database, connection)
        raise_if_stopped(watcher.stop)
    report = _report(stored.reports, before, after, stored.tasks, warnings + stored.warnings, dry_run)
    return replace(report, number=stored.number), after


def preview_source(data: Any, options: ImportOptions, rows: int) -> Preview:
    options = replace(options, graph=options.graph or own_kind(data))
    table = open_source(data, options)
    head = table.head(rows).drop(LINE)
    try:
        layout = open_layout(data, options.graph or "bipartite", options)
    except InputError as error:
        return Preview(head, table.has_header, options.layout or "long", {}, str(error))
    return Preview(head, table.has_header, layout.name, layout.roles, None)


def _kind(connection: Connection, asked: Kind | None) -> Kind:
    stored = imports.stored_kind(connection)
    if stored and asked and stored != asked:
        raise InputError(
            f"The project's graph is {stored}, and this data is to be read as {asked}.",
            f"Give --graph {stored}, or import it into a new project.",
        )
    return stored or asked or "bipartite"


def _given_nouns(nouns: str | Sequence[str] | None, kind: Kind) -> Nouns:
    given = [
        noun.strip() for noun in (nouns.split(",") if isinstance(nouns, str) else nouns or ()) if noun.strip()
    ]
    if not given:
        return None, None
    if kind != "bipartite" and len(given) == 1:
        given *= 2
    if len(given) != 2 or not all(0 < len(noun) <= 30 and noun.isprintable() for noun in given):
        raise InputError(f"--nouns is {quoted(nouns)}.", "Give two short plurals, as in voters,comments.")
    return given[0], given[1]


def _first_nouns(kind: Kind, given: Nouns, in_header: Nouns) -> Nouns:
    inferred = _GRAPH_NOUNS.get(kind, in_header)
    return given[0] or inferred[0], given[1] or inferred[1]


def _hold_in_memory(
    database: Database, kind: Kind, source: ReadSource, nouns: Nouns, dry_run: bool
) -> Snapshot:
    """An audit needs only the graph, so the tables are not filled until something asks for them."""
    read = source.read
    if not dry_run:
        database.defer(1, lambda connection: store_sources(connection, kind, [source], nouns, Watcher()))
    graph = graph_of(database.engine, read.pairs(), len(read.user_ids), len(read.item_ids), kind)
    named = {side: noun or side for side, noun in zip(SIDES, nouns, strict=True)}
    has_predicates = any(cells.count() for cells in read.column("predicate"))
    return Snapshot.of_graph(database, 1, graph, named, has_predicates, bool(source.descriptions))


def _report(
    sources: list[SourceReport],
    before: Snapshot | None,
    after: Snapshot,
    tasks: tuple[int, int],
    warnings: list[str],
    dry_run: bool,
) -> ImportReport:
    totals = _totals(after)
    new = totals - _totals(before) if before else totals
    return ImportReport(
        sources=sources,
        graph=after.graph.kind,
        nouns={str(side): noun for side, noun in after.nouns.items()},
        users=after.graph.num_users,
        items=after.graph.num_items,
        observations=after.graph.num_observations,
        excluded={str(side): count for side, count in after.excluded.items()},
        new_users=int(new[0]),
        new_items=int(new[1]),
        new_observations=int(new[2]),
        repeats=sum(source.rows for source in sources if source.duplicate_of is None) - int(new[3]),
        tasks_answered=tasks[0],
        tasks_retired=tasks[1],
        warnings=list(dict.fromkeys(warnings)),
        dry_run=dry_run,
    )


def _totals(snapshot: Snapshot) -> np.ndarray:
    graph = snapshot.graph
    return np.array([graph.num_users, graph.num_items, graph.num_observations, snapshot.stored_pairs])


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
        read, on_rows = source.read, watcher.stage("Storing", source.report.rows)
        batches = (batch.rename({LINE: "position"}) for batch in read.rows)
        imports.add_observations(connection, kind, source_id, read.user_ids, read.item_ids, batches, on_rows)
    for side, described in source.descriptions:
        if describe_entities(connection, stored_side(kind, side), described)[1] and earlier:
            stored.files.append(described.name)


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


def undo_addition(database: Database, command: str, number: int | None, dry_run: bool) -> UndoReport:
    """Undo the addition with this number, or the latest that `command` made."""
    with database.writing(keep=not dry_run) as connection:
        listed = {row["number"]: row for row in additions.list_additions(connection).to_dicts()}
        if number is None:
            number = max((known for known in listed if listed[known]["command"] == command), default=None)
            if number is None:
                what = "import" if command == "import" else "file of attributes"
                raise InputError(f"There is no {what} to undo.", _LISTED)
        if number not in listed:
            raise InputError(f"There is nothing to undo with the number {number}.", _LISTED)
        before, names = read_snapshot(database, connection), additions.described_names(connection, number)
        reopened, retired = additions.remove_addition(connection, number)
        after = read_snapshot(database, connection)
        if database.path and not dry_run:
            kind = after.graph.kind
            sizes = (count_entities(connection, stored_side(kind, side)) for side in after.nouns)
            refresh_cache(connection, kind, *sizes)
    return UndoReport(
        number=number,
        command=listed[number]["command"],
        files=listed[number]["files"],
        graph=before.graph.kind,
        nouns={str(side): noun for side, noun in before.nouns.items()},
        attributes=names,
        removed_users=before.graph.num_users - after.graph.num_users,
        removed_items=before.graph.num_items - after.graph.num_items,
        removed_observations=before.graph.num_observations - after.graph.num_observations,
        users=after.graph.num_users,
        items=after.graph.num_items,
        observations=after.graph.num_observations,
        tasks_reopened=reopened,
        tasks_retired=retired,
        dry_run=dry_run,
    )
