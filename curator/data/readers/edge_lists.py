"""Edge lists as NetworkX writes them, with each edge's attributes in braces: a b {'weight': 3}."""

import re
from contextlib import suppress
from typing import Any

import polars as pl

from curator.data.readers.table import LINE, Table, column_names
from curator.data.readers.text import Text
from curator.errors import InputError

SIGNATURE = rb"(#.*\n\s*)*[^\n{\"]+?(?P<separator>[ \t,;|])\{('[^\n]*)?\}[ \t\r]*(\n|$)"


def edge_table(text: Text) -> Table:
    import networkx as nx

    edges: list[dict[str, Any]] = []

    class InOrder(nx.Graph):
        """A graph would lose the order, the direction and the repeats."""

        def add_edge(self, first: str, second: str, /, **data: Any) -> None:
            cells = {key: None if value is None else str(value) for key, value in data.items()}
            "".join([*cells, *filter(None, cells.values())]).encode()  # Half of a \u pair is no text.
            edges.append(cells | {"source": first, "target": second, LINE: line})

    opening = re.match(SIGNATURE, text.opening())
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
    return Table(
        text.file.name,
        columns,
        True,
        lambda: iter([cells]),
        "an edge list",
        warnings=text.warnings,
        roles={"user": "source", "item": "target"},
        values_optional=True,
    )
