"""Taking entities out of the domain, and putting them back."""

import polars as pl

from curator.compute.graph.sample import Ints
from curator.store.database import Connection, frame, scalar
from curator.store.entities import incoming

# The reasons that Curator gives itself.
FALSE_SIGN_UP, WITHDREW = "false sign-up", "withdrew"


def add_exclusion(connection: Connection, side: str, nums: Ints, reason: str) -> int | None:
    """The new exclusion's number, or None if these very entities are already out for this reason."""
    with incoming(connection, pl.DataFrame({"num": nums})):
        query = """
            SELECT count(*) FROM incoming
            WHERE num NOT IN (SELECT num FROM exclusions WHERE side = ? AND reason = ?)"""
        if not scalar(connection, query, side, reason):
            return None
        number = scalar(connection, "SELECT coalesce(max(exclusion_id), 0) + 1 FROM exclusions")
        connection.execute("INSERT INTO exclusions SELECT ?, ?, num, ? FROM incoming", [number, side, reason])
    return number


def remove_exclusion(connection: Connection, number: int) -> None:
    connection.execute("DELETE FROM exclusions WHERE exclusion_id = ?", [number])


def readmit(connection: Connection, side: str, nums: Ints) -> int:
    """Take these entities out of every exclusion."""
    with incoming(connection, pl.DataFrame({"num": nums})):
        return scalar(connection, "DELETE FROM exclusions WHERE side = ? AND num IN (FROM incoming)", side)


def list_exclusions(connection: Connection) -> pl.DataFrame:
    query = """
        SELECT exclusion_id AS exclusion, side, count(*) AS entities, reason
        FROM exclusions GROUP BY ALL ORDER BY 1"""
    return frame(connection, query)


def attribute_values(connection: Connection, side: str, name: str) -> pl.DataFrame:
    """Every entity's `num` and `value`, excluded or not."""
    query = """
        SELECT num, value FROM (SELECT num FROM entities WHERE side = $1 AND NOT pending)
        LEFT JOIN (SELECT num, value FROM attributes WHERE side = $1 AND name = $2) USING (num)
        ORDER BY num"""
    return frame(connection, query, side, name)
