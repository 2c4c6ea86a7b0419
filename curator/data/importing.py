"""An import: read every source, then store them all in one transaction."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl

from curator.compute.graph.sample import SIDES, Kind, SampleGraph, pieces
from curator.control import raise_if_stopped
from curator.data.readers.observations import open_layout, open_source, own_kind
from curator.data.readers.options import ImportOptions, listed
from curator.data.readers.polis import polis_export
from curator.data.readers.table import LINE
from curator.data.reading import ReadSource, Watcher, read_sources
from curator.data.reporting import import_report
from curator.data.results import ImportReport, Preview
from curator.data.storing import Nouns, store_sources
from curator.errors import InputError
from curator.store import imports
from curator.store.database import Connection, Database
from curator.store.engines.spark_session import is_spark_frame
from curator.store.entities import count_entities
from curator.store.graph_cache import refresh_cache
from curator.store.snapshot import Snapshot, read_snapshot, stored_side
from curator.text import quoted

_GRAPH_NOUNS: dict[str, Nouns] = {"directed": ("subjects", "objects"), "undirected": ("nodes", "nodes")}


def import_sources(
    database: Database,
    data: Sequence[Any],
    options: ImportOptions,
    nouns: str | Sequence[str] | None,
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
    given = _given_nouns(nouns, kind)
    engine, frames = database.engine, [each for each in data if is_spark_frame(each)]
    if in_empty_memory and not dry_run and (engine.is_spark or frames):
        engine.name, engine.session = "spark", frames[0].sparkSession if frames else engine.session
        engine.spark()
        from curator.data.spark_import import import_on_spark

        if imported := import_on_spark(database, data, kind, options, partial(_first_nouns, kind, given)):
            return imported
    sources = read_sources(data, kind, options, watcher, database.engine)
    warnings = [warning for source in sources for warning in source.read.layout.table.warnings]
    first_nouns = _first_nouns(kind, given, sources[0].read.nouns)
    if in_empty_memory and len(sources) == 1 and not sources[0].descriptions:
        after = _hold_in_memory(database, kind, sources[0], first_nouns, dry_run)
        report = import_report([sources[0].report], None, after, (0, 0), warnings, dry_run)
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
    report = import_report(stored.reports, before, after, stored.tasks, warnings + stored.warnings, dry_run)
    return replace(report, number=stored.number), after


def preview_source(data: Any, options: ImportOptions, rows: int) -> Preview:
    if export := polis_export(data, options.encoding):
        data = export.votes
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
    given = [str(noun).strip() for noun in listed(nouns)]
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
    sizes, engine = (len(read.user_ids), len(read.item_ids)), database.engine
    if engine.streams:
        pairs = ((read.users[rows], read.items[rows]) for rows in pieces(len(read.users), engine.rows))
        graph = engine.graph_of(pairs, *sizes, kind)
    else:
        graph = SampleGraph.from_pairs(read.users, read.items, *sizes, kind)
    named = {side: noun or side for side, noun in zip(SIDES, nouns, strict=True)}
    predicates = pl.Series() if read.predicates is None else read.predicates
    has_predicates = any(predicates[rows].count() for rows in pieces(len(predicates)))
    return Snapshot.of_graph(database, 1, graph, named, has_predicates)
