"""Storing a table of attributes, and stopping the likely mistakes first."""

from dataclasses import replace
from typing import Any

import polars as pl

from curator.compute.graph.sample import SIDES, Mask, Side
from curator.data.readers.attributes import Attributes, read_attributes
from curator.data.readers.ids import loosened
from curator.data.readers.lists import first_words
from curator.data.readers.names import names_side, noun_of
from curator.data.reports import AttributesReport
from curator.errors import InputError
from curator.store import additions, entities, imports
from curator.store.database import Connection, Database, bump_revision
from curator.store.snapshot import stored_nouns, stored_side
from curator.text import count, quoted

_MOST_COMPARED = 500_000


def read_for_project(database: Database, side: Side, data: Any, **options: Any) -> Attributes:
    """The project's own ids settle what a file with no header leaves open."""

    def known(ids: pl.Series) -> Mask:
        with database.reading() as connection:
            stored = stored_side(imports.stored_kind(connection) or "bipartite", side)
            return entities.find_entities(connection, stored, ids.head(50)) >= 0

    if (
        len(options["names"]) < 2
        and options["id"] is None
        and (words := first_words(data, options)) is not None
    ):
        options["spaces"] = bool(known(words).mean() >= 0.5)
    read = read_attributes(data, side, **options)
    if read.has_header or options["names"] or options.get("header") is not None or len(read.ids) < 2:
        return read
    found = known(read.ids)
    is_heading = not (found[0] or any(map(str.isdigit, read.ids[0]))) and found[1:].mean() >= 0.9
    options["header"] = True
    return read_attributes(data, side, **options) if is_heading else read


def store_attributes(
    database: Database, side: Side, read: Attributes, force: bool, dry_run: bool
) -> AttributesReport:
    with database.writing(keep=not dry_run) as connection:
        kind = imports.stored_kind(connection) or "bipartite"
        read = replace(read, ids=entities.unguarded(connection, stored_side(kind, side), read.ids))
        if kind == "bipartite" and not force:
            check_side(connection, side, read)
        imports.set_kind(connection, kind)
        stored, nouns = stored_side(kind, side), stored_nouns(connection)
        if nouns[side] == side and not entities.count_domain(connection, stored):
            noun = noun_of(read.id_column, side)
            imports.set_nouns(connection, (noun, None) if side == "users" else (None, noun))
        warnings = read.warnings + respelled(connection, stored, read.ids, read.name)
        new, changed = describe_entities(connection, stored, read)
        number = additions.next_addition(connection) if changed else None
        if changed:
            additions.record_addition(connection, "attributes", read.name, [], [nouns[one] for one in SIDES])
            bump_revision(connection)
        else:
            additions.forget_unrecorded(connection)
        noun = stored_nouns(connection)[side]
        not_named = entities.count_domain(connection, stored) - len(read.ids)
    if len(read.ids) - new < min(new, not_named):
        warnings.append(
            f"Most ids in {read.name} match none of the project's {noun}. Check --side and --id, and "
            "whether a spreadsheet has dropped leading zeros."
        )
    return AttributesReport(
        side=side,
        noun=noun,
        id_column=read.id_column,
        label_column=read.label_column,
        attributes=[values.name for values in read.values],
        entities=len(read.ids),
        new_entities=new,
        not_named=not_named,
        warnings=warnings,
        number=number,
        dry_run=dry_run,
    )


def describe_entities(connection: Connection, side: str, read: Attributes) -> tuple[int, bool]:
    """Store the table as part of the next addition. Count the new entities, and say if anything changed."""
    nums, new = entities.add_entities(connection, side, read.ids)
    additions.mention(connection, side, nums)
    changed = new
    for values in read.values:
        changed += entities.set_attribute(connection, side, nums, values)
        additions.note_description(connection, side, nums, values.name, values)
    if read.labels is not None:
        changed += entities.set_labels(connection, side, nums, read.labels)
        additions.note_description(connection, side, nums, None, read.labels)
    return new, changed > 0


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
