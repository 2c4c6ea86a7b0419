"""The likely mistakes, stopped before they are stored."""

import polars as pl

from curator.compute.graph.sample import Side
from curator.data.readers.attributes import Attributes
from curator.data.readers.ids import loosened
from curator.data.readers.names import names_side
from curator.data.results import SourceReport
from curator.errors import InputError
from curator.store import entities, imports
from curator.store.database import Connection
from curator.store.snapshot import stored_nouns
from curator.text import count, quoted, some

_MOST_COMPARED = 500_000


def check_values(connection: Connection, source: SourceReport, mixing_allowed: bool) -> list[str]:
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


def respelled(connection: Connection, side: str, ids: pl.Series, name: str) -> list[str]:
    """Warn of a new id that is a known one as another program saves it, which would make two of one."""
    if not 0 < entities.count_domain(connection, side) <= _MOST_COMPARED or len(ids) > _MOST_COMPARED:
        return []
    given, known = ids[:], entities.domain_ids(connection, side)
    new, absent = given.filter(~given.is_in(known.implode())), known.filter(~known.is_in(given.implode()))
    brought, had = (
        pl.DataFrame({"id": part, "loose": loosened(part).str.replace(r"^0*(\d+?)(\.0)?$", "${1}")})
        for part in (new, absent)
    )
    alike = brought.join(had, on="loose", maintain_order="left")
    if alike.is_empty():
        return []
    return [
        f"{name} brings {count(alike['id'].n_unique(), 'new ids')} like known ones, such as "
        f"{quoted(alike['id'][0])} beside {quoted(alike['id_right'][0])}. If they are the same, "
        "undo this and mend the file."
    ]


def check_side(connection: Connection, side: Side, read: Attributes) -> None:
    """Refuse a file that describes the other side. Ids can mislead, since both sides may count from 1."""
    other: Side = "items" if side == "users" else "users"
    if names_side(read.id_column, side):
        return
    here, fit_here = _match(connection, side, read.ids)
    there, fit_there = _match(connection, other, read.ids)
    if names_side(read.id_column, other):
        mistaken = there >= 0.5
    elif read.ids.str.contains(r"^\d+$").all():
        # A job's first list of workers may well count as far as its list of items.
        mistaken = (
            fit_there >= 0.9 and fit_there > fit_here + 0.1 and entities.count_domain(connection, side) > 0
        )
    else:
        mistaken = there >= 0.5 > here
    column = read.id_column if mistaken else None
    for values in read.values if here < 0.5 else ():
        if names_side(values.name, other) and _match(connection, other, values.unique())[0] >= 0.8:
            column = column or (values.name if values.is_unique().all() else None)
    if column:
        nouns = stored_nouns(connection)
        raise InputError(
            f"{read.name} seems to describe {nouns[other]}, not {nouns[side]}: the ids in its column "
            f"{quoted(column)} match the project's {nouns[other]}.",
            f"Give --side {other}. If it does describe {nouns[side]}, give --force.",
        )


def _match(connection: Connection, side: str, ids: pl.Series) -> tuple[float, float]:
    """The ids that are on this side, as a share of the ids, and of the ids and the side together."""
    found = int((entities.find_entities(connection, side, ids) >= 0).sum())
    return found / len(ids), found / (len(ids) + entities.count_domain(connection, side) - found)
