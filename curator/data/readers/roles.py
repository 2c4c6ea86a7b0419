"""Which column of a long table holds the user, the item, the value, the time and the predicate.

The options decide first, then the tool that wrote the table, then its headings. A column is taken by its
place only where no heading says otherwise, and where two could be meant the user is asked.
"""

import re
from collections.abc import Sequence

import polars as pl

from curator.data.readers.names import (
    LABELS,
    ROLES,
    WEAK,
    best_named,
    first_named,
    is_index,
    plain,
    snaked,
    stem,
)
from curator.data.readers.numbers import parse_numbers
from curator.data.readers.options import ROLE_NAMES, ImportOptions
from curator.data.readers.table import InputTable
from curator.errors import InputError
from curator.text import quoted, some

FILE_NAME = "file name"  # in place of a column, where each file is one person's
_MOST_UNNAMED_COLUMNS = 8
_CONTENT = (*LABELS[1:], "sentence", "prompt", "url", "filename", "file", "imageurl")
_PERSON = ("email", "emailaddress", "name")
_NO_ANSWER = re.compile(
    r"(rank(ing)?|rnk|position|pos|order|year|age|duration|seconds|leadtime|confidence|propensity|round|fold|split"
    r"|(gold|true|groundtruth)(label|answer|class)?|truth|status|notes?)$"
)
# A value that the row's user did not give: `avg_rating`, `model_score`.
_DERIVED = re.compile(r"(avg|average|mean|median|total|pred[a-z]*|model|confidence|gold|true)_.+")
_OCCASION = re.compile(
    r"(.+_)?(round|attempt|trial|version|revision|session|wave|batch|time|date|day|at)(_.+)?"
)
_ROWS_COMPARED, _MOST_COMPARED = 50_000, 50
_PART = re.compile(r"(?i)(^|[\W_])(part|shard|chunk|batch|train|test|valid(ation)?|dev)([\W_\d]|$)|\d{5}")


def usable_columns(table: InputTable, options: ImportOptions) -> list[str]:
    skipped = {table.column(column, "--skip-columns") for column in options.skip_columns}
    return [column for column in table.columns if column not in skipped and column not in table.aside]


def one_column(table: InputTable, candidates: Sequence[str], what: str, hint: str) -> str | None:
    """The only candidate, or the first of several that hold the same cells. Else the user must choose."""
    if len(candidates) > 1:
        head = table.head(2_000)
        if not all(head[other].equals(head[candidates[0]]) for other in candidates[1:]):
            raise _undecided(table, candidates, what, hint)
    return candidates[0] if candidates else None


def find_roles(table: InputTable, options: ImportOptions) -> dict[str, str]:
    roles = _given_roles(table, options)
    free = [column for column in usable_columns(table, options) if column not in roles.values()]
    for role, meant in table.roles.items():
        meant = [column for column in meant if column in free or column == FILE_NAME]
        if role not in roles and (column := one_column(table, meant, role, f"Give --{role}.")):
            roles[role] = column
    unnamed = not roles and not first_named(free, (*ROLES["item"], *ROLES["value"], *ROLES["predicate"]))
    if unnamed and (relation := _relation_column(table, free, options.graph in ("directed", "undirected"))):
        roles["predicate"] = relation
    free = [column for column in free if column not in roles.values()]
    if len(table.columns) < 2:
        raise InputError(
            f"{table.name} has only one column, and an observation needs a user and an item.",
            "Check the separator, or give it with --separator.",
        )
    if table.has_header:
        _by_name(table, roles, [column for column in free if not is_index(column)])
    else:
        _by_order(table, roles, free)
    if absent := [role for role in ("user", "item") if role not in roles]:
        raise _unknown_roles(table, absent)
    return {role: roles[role] for role in ROLE_NAMES if role in roles}


def check_one_question(table: InputTable, roles: dict[str, str], unused: list[str]) -> None:
    """Where a column tells a pair's rows apart, they answer different questions, and none is the latest."""
    columns = [column for column in unused if not _OCCASION.fullmatch(snaked(column))]
    if not (table.has_header and columns and "value" in roles) or "predicate" in roles:
        return
    head, pair = table.head(_ROWS_COMPARED), [roles["user"], roles["item"]]
    pairs = head.n_unique(pair)
    if pairs > 0.75 * head.height or head.n_unique([*pair, roles["value"]]) == pairs:
        return
    for column in columns[:_MOST_COMPARED]:
        if 2 * head[column].n_unique() <= head.height and head.n_unique([*pair, column]) > 0.99 * head.height:
            kinds = some(head[column].drop_nulls().unique(maintain_order=True).to_list())
            raise InputError(
                f"{table.name} has a value for each {quoted(column)} ({kinds}), and a project holds one for "
                "a user and an item.",
                "Keep the rows of one, or make it a part of the item's id. If the latest row should stand, "
                f"give --skip-columns {quoted(column)}.",
            )


def _given_roles(table: InputTable, options: ImportOptions) -> dict[str, str]:
    roles: dict[str, str] = {}
    for role in ROLE_NAMES:
        if (wanted := getattr(options, role)) is not None:
            is_file = (role, wanted) == ("user", FILE_NAME) and wanted not in table.columns
            column = FILE_NAME if is_file else table.column(wanted, f"--{role}")
            if other := next((other for other in roles if roles[other] == column), None):
                raise InputError(
                    f"--{other} and --{role} both name the column {quoted(column)}.", table.listing()
                )
            roles[role] = column
    return roles


def _by_name(table: InputTable, roles: dict[str, str], free: list[str]) -> None:
    derived: list[str] = []
    for role in ROLE_NAMES:
        if role not in roles and (named := best_named(free, role)):
            roles[role] = _chosen(table, named, role)
            free.remove(roles[role])
            if role == "value" and _DERIVED.match(snaked(named[0])):
                derived = named[:1]
    guessed = _ends_by_guess(table, roles, free)
    free = [column for column in free if column not in guessed.values()]
    if derived:
        one_column(table, [*derived, *filter(_says_nothing, free)], "value", "Give --value.")
    by_order = bool(guessed) and len(table.columns) <= 4
    if "value" not in roles and (len(free) == 1 or (free and by_order)) and _may_be_value(table, free[0]):
        guessed["value"] = free[0]
    roles |= guessed
    if guessed:
        taken = ", ".join(f"{quoted(column)} as the {role}" for role, column in guessed.items())
        table.warn(f"Took {taken}, by the order and the cells of the columns in {table.name}.")


def _chosen(table: InputTable, named: list[str], role: str) -> str:
    """Two times, or two kinds of id for the same people, give the same data. So either will do."""
    if len(named) == 1 or role == "time":
        return named[0]
    if role in ("user", "item"):
        head = table.head(2_000).select(named)
        if all(column.n_unique() == head.n_unique() for column in head):
            return named[0]
    return one_column(table, named, role, f"Give --{role}.") or named[0]


def _ends_by_guess(table: InputTable, roles: dict[str, str], free: list[str]) -> dict[str, str]:
    """The columns for a user or an item that no heading names, where only one reading is left."""
    unnamed = [role for role in ("user", "item") if role not in roles]
    if not unnamed:
        return {}
    unknown = [column for column in free if _says_nothing(column)]
    if not unknown and len(unnamed) == 2 and not _hinted_at(table, free, "user"):
        # An `id` beside a text is that text's, and no person's.
        item = {"item": hinted[0]} if (hinted := _hinted_at(table, free, "item")) else {}
        return item | ({"user": FILE_NAME} if item and _is_file_each(table) else {})
    if len(unnamed) == 1 and (hinted := _hinted_at(table, free, unnamed[0])):
        return {unnamed[0]: _chosen(table, hinted, unnamed[0])}
    if unnamed == ["user"] and not unknown and _is_file_each(table):
        return {"user": FILE_NAME}
    if len(unnamed) == 1 and len({column.rstrip("0123456789") for column in unknown}) < len(unknown):
        return {}  # as q1 and q2 are, in a wide table
    placed = [column for role, column in roles.items() if role != "predicate"]
    order = [column for column in table.columns if column in free or column in placed]
    if len(order) > 4:
        return {}
    if len(unknown) == len(unnamed) == 1:
        return {unnamed[0]: unknown[0]}
    places = dict(zip(("user", "item", "value", "time"), order, strict=False))
    fits = all(places.get(role) == roles[role] for role in ("user", "item") if role in roles)
    guessed = {role: places.get(role, "") for role in unnamed}
    is_open = all(
        column in unknown or (column in free and _may_name(column, role)) for role, column in guessed.items()
    )
    return guessed if fits and is_open else {}


def _says_nothing(column: str) -> bool:
    known = (name for names in (*ROLES.values(), _CONTENT, _PERSON, ["id"]) for name in names)
    name = stem(re.sub(r"(?<=[A-Za-z]{4})[ _.-]*\d+$", "", column))
    return (name not in known or name in WEAK) and not _NO_ANSWER.match(plain(column))


def _may_name(column: str, role: str) -> bool:
    return stem(column) in ("id", *(_PERSON if role == "user" else _CONTENT))


def _hinted_at(table: InputTable, free: list[str], role: str) -> list[str]:
    """An `id` that repeats, else a person's name or an item's content. Other ids may number the rows."""
    head = table.head(2_000)
    ids = [column for column in free if plain(column) == "id"]
    named = [column for column in free if _may_name(column, role) and column not in ids]
    if role == "user":
        return named
    repeating = [column for column in (*ids, *named) if head[column].n_unique() < head.height]
    if repeating and repeating[0] in ids:
        return ids
    return repeating or ([*ids, *named] if named or not any(map(_says_nothing, free)) else [])


def _is_file_each(table: InputTable) -> bool:
    table.head(1)  # which finds a folder's first part
    return bool(table.parts) and not _PART.search(table.parts[0][1].removeprefix(table.name))


def _may_be_value(table: InputTable, column: str) -> bool:
    cells = table.head(200)[column]
    is_id = re.search(r"(^|[\W_])(?i:id)$|[a-z]I[dD]$", column)
    return _says_nothing(column) and not is_id and parse_numbers(cells, ",").count() > 0.9 * len(cells)


def _undecided(table: InputTable, candidates: Sequence[str], what: str, hint: str) -> InputError:
    return InputError(
        f"Cannot tell which column of {table.name} holds the {what}: it could be {some(candidates, 20)}.",
        hint,
    )


def _unknown_roles(table: InputTable, roles: list[str]) -> InputError:
    files = f" If each file is one person's, give --user '{FILE_NAME}'." if roles == ["user"] else ""
    return InputError(
        f"Cannot tell which column of {table.name} holds the {roles[0]}.",
        f"Give --{' and --'.join(roles)}, or --layout wide if each column is an item or a person.{files} "
        f"{table.listing()}",
    )


def _holds_dates(cells: pl.Series) -> bool:
    return cells.count() > 0 and bool(cells.str.contains(r"^\d{4}-\d\d-\d\d").all())


def _by_order(table: InputTable, roles: dict[str, str], free: list[str]) -> None:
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


def _relation_column(table: InputTable, columns: list[str], is_graph: bool) -> str | None:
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
