"""Telling subject, relation, object from user, item, value, where no header does."""

from curator.data.readers.numbers import parse_numbers
from curator.data.readers.table import Table
from curator.text import quoted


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
