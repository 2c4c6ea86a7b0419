"""Files of graphs: NetworkX's edge lists, Matrix Market and RDF."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from curator.data.readers import limits
from curator.data.readers.table import LINE, InputTable, column_names
from curator.data.readers.text import Text
from curator.data.readers.typed import batch_rows, typed_table
from curator.errors import InputError
from curator.text import shortened

EDGES_SIGNATURE = rb"(#.*\n\s*)*[^\n{\"]+?(?P<separator>[ \t,;|])\{('[^\n]*)?\}[ \t\r]*(\n|$)"
MATRIX_SIGNATURE = rb"(?i)%%?MatrixMarket"
RDF_SUFFIXES = (".nt", ".nq", ".ttl")
RDF_SIGNATURE = rb"(#.*\n\s*)*(<\S*>|_:\S+)[ \t]+<\S*>[ \t]+[<_\"].*\.[ \t\r]*(\n|$)"
_COLUMNS = ("subject", "predicate", "object")


def edge_table(text: Text) -> InputTable:
    import networkx as nx

    edges: list[dict[str, Any]] = []

    class InOrder(nx.Graph):
        """A graph would lose the order, the direction and the repeats."""

        def add_edge(self, first: str, second: str, /, **data: Any) -> None:
            cells = {key: None if value is None else str(value) for key, value in data.items()}
            "".join([*cells, *filter(None, cells.values())]).encode()  # Half of a \u pair is no text.
            edges.append(cells | {"source": first, "target": second, LINE: line})

    opening = re.match(EDGES_SIGNATURE, text.opening())
    separator = opening["separator"].decode().strip(" ") if opening else ""
    graph = InOrder()
    for line, content in enumerate(text.whole().split("\n"), start=1):
        if not content.strip() or (content.startswith("#") and not content.rstrip().endswith("}")):
            continue
        known = len(edges)
        with suppress(TypeError, UnicodeError):
            nx.parse_edgelist([content.strip()], None, separator or None, graph)
        if len(edges) == known:
            raise InputError(
                f"{text.file.name}, line {line}: it is not two ids and their attributes.",
                "Write it like a b {'weight': 3}. If ids hold spaces, write the list with delimiter='\\t'.",
            )
    keys = list(
        {"source": None, "target": None} | {key: None for edge in edges for key in edge if key != LINE}
    )
    columns = column_names(keys, text.file.name)
    cells = pl.DataFrame(edges, dict.fromkeys(keys, pl.String) | {LINE: pl.Int64})
    cells.columns = [*columns, LINE]
    return InputTable(
        text.file.name,
        columns,
        True,
        lambda: iter([cells]),
        "an edge list",
        warnings=text.warnings,
        roles={"user": ["source"], "item": ["target"]},
        values_optional=True,
    )


def matrix_table(text: Text, undirected: bool) -> InputTable:
    from scipy.io import mminfo, mmread

    name, content = text.file.name, text.whole().strip().encode() + b"\n"
    try:
        height, width, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if max(height, width) > limits.MAX_MATRIX_SIDE:
            raise ValueError(f"a side is over the limit of {limits.MAX_MATRIX_SIDE:,}")
        if entries > 2 * len(content):  # SciPy would first set aside room for them all.
            raise ValueError("its size line promises more entries than it has")
        if field == "complex":
            raise ValueError("its values are complex numbers")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {name} as Matrix Market: {shortened(str(error), 120).rstrip('.')}.",
            "Check that it is whole, and that its size line matches its entries.",
        ) from error
    is_dense = isinstance(matrix, np.ndarray)
    users, items = np.indices(matrix.shape).reshape(2, -1) if is_dense else matrix.coords
    cells = pl.DataFrame({"user": users + 1, "item": items + 1})
    if field != "pattern":
        cells = cells.with_columns(value=matrix.ravel() if is_dense else matrix.data)
    if undirected and symmetry != "general":
        cells = cells.filter(users >= items)
    table = typed_table(name, "Matrix Market", cells.columns, lambda: cells.iter_slices(batch_rows(3)))
    domain = [(pl.int_range(1, height + 1, eager=True), pl.int_range(1, width + 1, eager=True))]
    return replace(table, unit="entry", domain=domain)


def triples_table(text: Text) -> InputTable:
    skipped: dict[str, int] = {}
    domain: list[tuple[pl.Series, pl.Series | None]] = []

    def read() -> Iterator[pl.DataFrame]:
        facts, skipped["literals"] = _facts(text), 0
        domain.clear()
        while batch := list(islice(facts, batch_rows(10))):
            cells = pl.DataFrame(batch, dict.fromkeys(_COLUMNS, pl.String), orient="row")
            skipped["literals"] += cells["object"].null_count()
            domain.append(
                (cells["subject"].filter(cells["object"].is_null()).unique(maintain_order=True), None)
            )
            yield cells.drop_nulls()

    table = typed_table(text.file.name, "RDF triples", _COLUMNS, read)
    return replace(table, unit="triple", warnings=text.warnings, domain=domain, skipped=skipped)


def _facts(text: Text) -> Iterator[tuple[str | None, ...]]:
    from pyoxigraph import BlankNode, NamedNode, RdfFormat, parse

    def id_of(term: Any) -> str | None:
        return (
            term.value if isinstance(term, NamedNode) else str(term) if isinstance(term, BlankNode) else None
        )

    is_turtle = text.file.suffix == ".ttl"
    for line, block in [(1, text.whole().encode())] if is_turtle else text.blocks():
        try:
            for quad in parse(
                io.BytesIO(block), RdfFormat.TURTLE if is_turtle else RdfFormat.N_QUADS, lenient=True
            ):
                yield id_of(quad.subject), quad.predicate.value, id_of(quad.object)
        except SyntaxError as error:
            cause = shortened(error.msg.partition(": ")[2] or error.msg, 120)
            raise InputError(
                f"{text.file.name}, line {line + (error.lineno or 1) - 1}: it is not RDF ({cause}).",
                "Mend that line. A fact is written <subject> <predicate> <object> and a full stop.",
            ) from error
