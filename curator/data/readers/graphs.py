"""A NetworkX graph as a table of observations."""

from collections import Counter
from dataclasses import replace
from itertools import chain
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind
from curator.data.readers.layouts import Batch, Layout, long_layout
from curator.data.readers.options import ImportOptions
from curator.data.readers.typed import typed_table
from curator.errors import InputError
from curator.text import quoted

_ENDS = ("user", "item")


def is_graph(data: object) -> bool:
    return any(base.__module__.startswith("networkx.") for base in type(data).__mro__)


def graph_kind(graph: Any) -> Kind:
    """Bipartite if every node has NetworkX's `bipartite` attribute, which is 0 for a user."""
    if len(graph) and all(side is not None for _, side in graph.nodes(data="bipartite")):
        return "bipartite"
    return "directed" if graph.is_directed() else "undirected"


def graph_layout(graph: Any, kind: Kind, options: ImportOptions) -> Layout:
    """Edge attributes are columns. A node with no edge joins the domain too."""
    users, items = _sides(graph, kind)
    edges = [
        _from_user(edge, users, items) if kind == "bipartite" else edge for edge in graph.edges(data=True)
    ]
    if kind == "directed" and not graph.is_directed():
        edges += [(second, first, data) for first, second, data in edges if first != second]
    cells = {end: [str(edge[place]) for edge in edges] for place, end in enumerate(_ENDS)}
    for key in {key: None for *_, data in edges for key in data if key not in _ENDS}:
        cells[str(key)] = [str(data.get(key, "")) for *_, data in edges]
    frame = pl.DataFrame(cells, schema=dict.fromkeys(cells, pl.String))
    table = replace(
        typed_table("the graph", "a NetworkX graph", frame.columns, lambda: [frame]),
        unit="edge",
        values_optional=True,
    )
    layout = long_layout(table, replace(options, user="user", item="item"))
    nodes = Batch(pl.DataFrame(), _ids(users), _ids(items))
    return replace(layout, batches=chain([nodes], layout.batches))


def _sides(graph: Any, kind: Kind) -> tuple[dict[Any, None], dict[Any, None]]:
    if kind != "bipartite":
        return dict.fromkeys(graph), {}
    if graph_kind(graph) == "bipartite":
        sides = graph.nodes(data="bipartite")
        return {node: None for node, side in sides if not side}, {node: None for node, side in sides if side}
    if not graph.is_directed():
        raise InputError(
            "The graph does not say which nodes are users.",
            "Give each node the attribute `bipartite`: 0 for a user and 1 for an item.",
        )
    users = {node: None for node in graph if graph.out_degree(node) or not graph.in_degree(node)}
    return users, {node: None for node in graph if graph.in_degree(node)}


def _from_user(
    edge: tuple[Any, Any, Any], users: dict[Any, None], items: dict[Any, None]
) -> tuple[Any, Any, Any]:
    first, second, data = edge
    if first in users and second in items:
        return edge
    if second in users and first in items:
        return second, first, data
    raise InputError(
        f"The edge ({quoted(first)}, {quoted(second)}) joins two nodes of one side.", "Remove it."
    )


def _ids(nodes: dict[Any, None]) -> pl.Series:
    ids = Counter(str(node).strip() for node in nodes)
    if len(ids) < len(nodes):
        raise InputError(
            f"Two nodes are both written {quoted(ids.most_common(1)[0][0])}.", "Ids are text: rename one."
        )
    return pl.Series(list(ids), dtype=pl.String)
