"""RDF: N-Triples, N-Quads and Turtle. A fact whose object is a literal joins no two entities."""

import io
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

import polars as pl

from curator.data.readers.table import Table
from curator.data.readers.text import Text
from curator.data.readers.typed import batch_rows, typed_table
from curator.errors import InputError
from curator.text import shortened

SUFFIXES = (".nt", ".nq", ".ttl")
SIGNATURE = rb"(#.*\n\s*)*(<\S*>|_:\S+)[ \t]+<\S*>[ \t]+[<_\"].*\.[ \t\r]*(\n|$)"
_COLUMNS = ("subject", "predicate", "object")


def triples_table(text: Text) -> Table:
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
