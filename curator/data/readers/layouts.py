"""What every layout is read into: batches of cells, with a column for each role."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain

import polars as pl

from curator.data.readers.options import ImportOptions
from curator.data.readers.roles import find_roles
from curator.data.readers.table import LINE, Table


@dataclass(frozen=True)
class Batch:
    """A batch of observations, and the entities that it names whether or not they have any."""

    frame: pl.DataFrame
    users: pl.Series | None = None
    items: pl.Series | None = None


@dataclass(frozen=True)
class Layout:
    name: str
    table: Table
    batches: Iterator[Batch]
    roles: dict[str, str]
    unused: list[str] = field(default_factory=list)
    nouns: tuple[str, str] | None = None
    titles: dict[str, str] = field(default_factory=dict)  # by item


def long_layout(table: Table, options: ImportOptions) -> Layout:
    roles = find_roles(table, options)
    columns = roles | {LINE: LINE}
    batches = (
        Batch(pl.DataFrame({role: batch[column] for role, column in columns.items()}))
        for batch in table.batches()
    )
    unused = [name for name in table.columns if name not in roles.values()]
    return Layout("long", table, chain(batches, _bare_entities(table)), roles, unused)


def _bare_entities(table: Table) -> Iterator[Batch]:
    for users, items in table.domain:
        yield Batch(pl.DataFrame(), users, items)
