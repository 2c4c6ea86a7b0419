"""Long tables, adjacency lists and NetworkX graphs, each as batches with a column for each role."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import PurePath
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind
from curator.data.readers import separators
from curator.data.readers.archives import locate
from curator.data.readers.attributes import describing_columns, further_name
from curator.data.readers.delimited import first_lines
from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import FILE_NAME, check_one_question, find_roles, usable_columns
from curator.data.readers.table import LINE, InputTable
from curator.data.readers.text import Text
from curator.data.readers.tools import exploded, listed_cells
from curator.data.readers.typed import typed_table
from curator.errors import InputError
from curator.text import quoted

_ENDS = ("user", "item")


@dataclass(frozen=True)
class Batch:
    """A batch of observations, and the entities that it names whether or not they have any."""

    frame: pl.DataFrame
    users: pl.Series | None = None
    items: pl.Series | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    table: InputTable
    batches: Iterator[Batch]
    roles: dict[str, str]
    unused: list[str] = field(default_factory=list)
    value_heading: str = ""
    titles: dict[str, str] = field(default_factory=dict)  # by item
    # The unused columns that may describe a user or an item, with those roles. Batches hold them too.
    further: dict[str, list[str]] = field(default_factory=dict)


def long_layout(table: InputTable, options: ImportOptions) -> Layout:
    roles = find_roles(table, options)
    if roles["user"] not in table.columns:
        table = _with_file_names(table)
    if lists := _parallel_lists(table, roles):
        table = exploded(table, lists)
    unused = [name for name in table.columns if name not in roles.values()]
    usable = [name for name in usable_columns(table, options) if name in unused]
    check_one_question(table, roles, usable)
    further = describing_columns(table, roles, usable)
    columns = roles | {LINE: LINE} | {further_name(name): name for name in further}
    batches = (
        Batch(pl.DataFrame({role: batch[column] for role, column in columns.items()}))
        for batch in table.batches()
    )
    heading = "label" if table.tool == "Curator" else roles.get("value", "")  # A dump spells as it means.
    return Layout(
        "long", table, chain(batches, _bare_entities(table)), roles, unused, heading, further=further
    )


def _with_file_names(table: InputTable) -> InputTable:
    def named(batch: pl.DataFrame) -> pl.DataFrame:
        part = table.part_at(batch[LINE][0])[1]
        path = PurePath(part).relative_to(table.name) if table.parts else PurePath(PurePath(part).name)
        name = re.sub(r"(?i)\.\w+(\.(gz|bz2|xz))?$", "", path.as_posix())
        return batch.drop(LINE).with_columns(pl.lit(name).alias(FILE_NAME), batch[LINE])

    return table.changed(named, columns=[*table.columns, FILE_NAME])


def _parallel_lists(table: InputTable, roles: dict[str, str]) -> list[str]:
    """The columns that hold a list in each cell, if those of users or items have a value for each member."""
    if "value" not in roles:
        return []
    head = table.head(200)
    if not head[roles["value"]].str.contains(r"^\[|\|").any():
        return []
    sizes = {column: listed_cells(head[column]).list.len() for column in roles.values()}
    lists = [column for column in sizes if sizes[column].equals(sizes[roles["value"]])]
    has_lists = any(head[roles[end]].str.contains(r"^\[|\|").any() for end in _ENDS if roles[end] in lists)
    return lists if has_lists else []


def _bare_entities(table: InputTable) -> Iterator[Batch]:
    for users, items in table.domain:
        yield Batch(pl.DataFrame(), users, items)


def adjacency_layout(path: str, options: ImportOptions) -> Layout:
    for role in ("user", "item", "value", "time", "predicate", "skip_columns"):
        if getattr(options, role) not in (None, (), []):
            flag = role.replace("_", "-")
            raise InputError(f"--{flag} has no meaning in an adjacency list.", "Leave it out.")
    text = Text(locate(path), options.encoding)
    separator = separators.given_separator(options.separator) if options.separator else _list_separator(text)
    form = separators.described(separator)
    table = InputTable(
        text.file.name, ["1", "2"], False, lambda: _lists(text, separator, options.header), form
    )
    batches = (
        Batch(
            batch.select(LINE, user="1", item="2")
            .explode("item")
            .filter(pl.col("item").str.strip_chars() != ""),
            batch["1"],
        )
        for batch in table.batches()
    )
    return Layout("adjacency", replace(table, warnings=text.warnings), batches, {})


def _list_separator(text: Text) -> str:
    lines = [line for line in first_lines(text) if not line.startswith(("#", "%"))]
    used = (
        mark for mark in ("::", ";", ",", "\t", "|") if sum(mark in line for line in lines) * 3 > len(lines)
    )
    separator = next(used, " ")
    # `user<TAB>item item item`
    return " " if separator == "\t" and all(line.count("\t") <= 1 for line in lines) else separator


def _lists(text: Text, separator: str, header: bool | None) -> Iterator[pl.DataFrame]:
    started, skip = False, bool(header)
    for line, block in text.blocks():
        lines = pl.DataFrame({"text": block.decode().split("\n")}).with_row_index(LINE, line)
        lines = lines.with_columns(pl.col("text").str.strip_chars(), pl.col(LINE).cast(pl.Int64))
        lines = lines.filter(pl.col("text").str.strip_chars(separator) != "")
        if not started:
            lines = lines.filter((~pl.col("text").str.contains("^[#%]")).cum_max()).slice(skip)
            started = lines.height > 0
        content = pl.col("text")
        cells = content.str.extract_all(r"\S+") if separator == " " else content.str.split(separator)
        cells = cells.list.eval(pl.element().str.strip_chars('"'))
        yield lines.select(cells.list.first().alias("1"), cells.list.slice(1).alias("2"), LINE)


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
