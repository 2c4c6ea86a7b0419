"""One source's observations as arrays, whatever its format and layout."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind
from curator.data.readers.archives import File
from curator.data.readers.gathering import Gatherer, Observations
from curator.data.readers.graphs import RDF_SUFFIXES
from curator.data.readers.headers import HeaderHints, check_first_row, check_last_row
from curator.data.readers.layouts import (
    Layout,
    adjacency_layout,
    graph_kind,
    graph_layout,
    is_graph,
    long_layout,
)
from curator.data.readers.opening import is_path, open_table
from curator.data.readers.options import ImportOptions
from curator.data.readers.potato import by_question, is_potato_export
from curator.data.readers.table import Table, check_rows
from curator.data.readers.wide import is_polis_matrix, is_qualtrics, wide_layout
from curator.errors import InputError


def open_source(data: Any, options: ImportOptions) -> Table:
    if options.layout == "adjacency" and is_path(data):
        return adjacency_layout(data, options).table
    hints = HeaderHints(options.header, options.named_columns, options.layout == "wide", options.graph)
    table = open_table(
        data, hints, encoding=options.encoding, separator=options.separator, query=options.query
    )
    return by_question(table, options) if is_potato_export(table) else table


def own_kind(data: Any) -> Kind | None:
    """The kind of graph that the source itself says it is."""
    if is_graph(data):
        return graph_kind(data)
    return "directed" if is_path(data) and File(Path(data)).suffix in RDF_SUFFIXES else None


def open_layout(data: Any, kind: Kind, options: ImportOptions) -> Layout:
    if is_graph(data):
        return graph_layout(data, kind, options)
    if options.layout == "adjacency":
        if not is_path(data):
            raise InputError("Only a text file can be an adjacency list.", "Give one observation a row.")
        return adjacency_layout(data, options)
    options = replace(options, graph=kind)
    table = open_source(data, options)
    is_unasked = options.layout is None and options.item is None
    wide = options.layout == "wide" or (is_unasked and (is_polis_matrix(table) or is_qualtrics(table)))
    return (wide_layout if wide else long_layout)(table, options)


def read_observations(
    data: Any, kind: Kind, options: ImportOptions, on_rows: Callable[[int], None], spill: int | None = None
) -> Observations:
    """`on_rows` hears how many rows have been read so far, and may raise to stop.

    With `spill`, at most so many rows are in memory at once.
    """
    layout, last = open_layout(data, kind, options), pl.DataFrame()
    check_rows(layout.table.name, layout.table.rows)
    with ThreadPoolExecutor(1) as helper:
        if spill:
            from curator.data.readers.spilling import DiskGatherer

        gatherer = (
            DiskGatherer(kind, options, layout.table, spill, on_rows, helper)
            if spill
            else Gatherer(kind, options, helper)
        )
        for cells in layout.batches:
            last = cells.frame.tail(1) if cells.frame.height else last
            gatherer.add(cells)
            on_rows(gatherer.rows)
            check_rows(layout.table.name, gatherer.rows)
    if not gatherer.rows:
        raise InputError(
            f"{layout.table.name} holds no observations.", "Check that it has rows below its header."
        )
    check_last_row(layout.table, last)
    if layout.name == "long" and options.header is None and not layout.table.has_header:
        check_first_row(layout.table, gatherer.rows)
    return gatherer.finish(layout)
