"""Which column of a long table holds the user, the item, the value, the time and the predicate."""

import polars as pl

from curator.data.readers.names import ROLES, first_named, is_index
from curator.data.readers.numbers import parse_numbers
from curator.data.readers.options import ROLE_NAMES, ImportOptions
from curator.data.readers.table import Table
from curator.errors import InputError
from curator.text import quoted

_MOST_UNNAMED_COLUMNS = 8


def usable_columns(table: Table, options: ImportOptions) -> list[str]:
    skipped = {table.column(column, "--skip-columns") for column in options.skip_columns}
    return [column for column in table.columns if column not in skipped]


def find_roles(table: Table, options: ImportOptions) -> dict[str, str]:
    """Options decide first, then known header names, then the order user, item, value, time."""
    roles = _given_roles(table, options)
    free = [column for column in usable_columns(table, options) if column not in roles.values()]
    roles = {role: column for role, column in table.roles.items() if column in free} | roles
    unnamed = not roles and not first_named(free, (*ROLES["item"], *ROLES["value"], *ROLES["predicate"]))
    if unnamed and (relation := relation_column(table, free, options.graph in ("directed", "undirected"))):
        roles["predicate"] = relation
    free = [column for column in free if column not in roles.values()]
    if table.has_header:
        _by_name(table, roles, [column for column in free if not is_index(column)], options)
    else:
        _by_order(table, roles, free)
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} has only one column, and an observation needs a user and an item.",
            "Check the separator, or give it with --separator.",
        )
    if absent := [role for role in ("user", "item") if role not in roles]:
        raise _unknown_roles(table, absent)
    return {role: roles[role] for role in ROLE_NAMES if role in roles}


def _given_roles(table: Table, options: ImportOptions) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in ROLE_NAMES:
        if (wanted := getattr(options, role)) is not None:
            column = table.column(wanted, f"--{role}")
            if other := next((other for other in roles if roles[other] == column), None):
                raise InputError(
                    f"--{other} and --{role} both name the column {quoted(column)}.", table.listing()
                )
            roles[role] = column
    return roles


def _by_name(table: Table, roles: dict[str, str], free: list[str], options: ImportOptions) -> None:
    for role in ROLE_NAMES:
        if role not in roles and (column := first_named(free, ROLES[role])):
            roles[role] = column
            free.remove(column)
    unnamed = [role for role in ("user", "item") if role not in roles]
    if unnamed and len(free) + len(roles) > 4:
        raise _unknown_roles(table, unnamed)
    guessed = dict(zip(unnamed, free, strict=False))
    free = free[len(guessed) :]
    if "value" not in roles and free and (len(free) == 1 or guessed) and _holds_numbers(table, free[0]):
        guessed["value"] = free[0]
    roles |= guessed
    if guessed:
        taken = ", ".join(f"{quoted(column)} as the {role}" for role, column in guessed.items())
        table.warnings.append(f"Took {taken}, by the order of the columns in {table.name}.")


def _unknown_roles(table: Table, roles: list[str]) -> InputError:
    return InputError(
        f"Cannot tell which column of {table.name} holds the {roles[0]}.",
        f"Give --{' and --'.join(roles)}, or --layout wide if each column is an item. {table.listing()}",
    )


def _holds_numbers(table: Table, column: str) -> bool:
    cells = table.head(200)[column]
    return parse_numbers(cells, ",").count() > 0.9 * len(cells)


def _holds_dates(cells: pl.Series) -> bool:
    return cells.count() > 0 and bool(cells.str.contains(r"^\d{4}-\d\d-\d\d").all())


def _by_order(table: Table, roles: dict[str, str], free: list[str]) -> None:
    if len(free) > _MOST_UNNAMED_COLUMNS and not ("user" in roles and "item" in roles):
        raise InputError(
            f"{table.name} has {len(table.columns):,} columns and no header.",
            "Give --layout wide if each column is an item, --layout adjacency if each line is an id followed "
            "by others, or else --user and --item.",
        )
    head = table.head(200)
    if "item" not in roles and len(free) > 2 and not head[free[1]].count():  # Two tabs part the columns.
        free = [column for column in free if head[column].count()]
    for role in ("user", "item"):
        if role not in roles and free:
            roles[role] = free.pop(0)
    later = [
        column for column in free if int(column) > max(int(roles.get(role, 0)) for role in ("user", "item"))
    ]
    if "time" not in roles and later and _holds_dates(head[later[0]]):
        roles["time"] = later.pop(0)
    if "value" not in roles and later and int(later[0]) < int(roles.get("time", len(table.columns) + 1)):
        roles["value"] = later.pop(0)
    if "time" not in roles and len(table.columns) <= 4 + ("predicate" in roles) and "value" in roles:
        roles |= dict(
            zip(["time"], [place for place in later if int(place) > int(roles["value"])], strict=False)
        )


def relation_column(table: Table, columns: list[str], is_graph: bool) -> str | None:
    """The second of the first three, if it holds relations. Where that is only likely, it warns instead."""
    if len(columns) not in (3, 4):
        return None
    head = table.head(5_000)
    first, second, third = (set(head[column].drop_nulls()) for column in columns[:3])
    # Subjects come up again as objects, and neither is ever a relation.
    rejoins = len(first & third) > len(first & second)
    are_words = parse_numbers(head[columns[2]], ",").count() < 0.5 * head.height
    if is_graph and are_words and (rejoins or (len(second) <= len(third) and not first & second)):
        table.warnings.append(
            f"Read {table.name} as subject, relation, object. "
            "If the second column holds the objects, give --item 2."
        )
        return columns[1]
    looks_alike = rejoins and len(second) < len(third)
    if (is_graph and are_words and not first & second) or (looks_alike and (is_graph or are_words)):
        table.warnings.append(
            f"Column {quoted(columns[2])} of {table.name} was read as the value. If the rows are subject, "
            "relation and object, give --graph directed --predicate 2."
        )
    return None
