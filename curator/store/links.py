"""People's links, and the two that belong to nobody: the organiser's and the one for joining."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

import polars as pl

from curator.store.database import Connection, frame, now, scalar
from curator.store.entities import incoming
from curator.text import count

USER_SIDE = "(SELECT if(graph IN ('directed', 'undirected'), 'nodes', 'users') FROM project)"
_REPLIED = "SELECT user_num FROM tasks WHERE state IN ('answered', 'declined')"


@dataclass(frozen=True)
class LinkTurnout:
    """Counts of people. `linked` have a link that works, and `finished` have replied to all their tasks."""

    linked: int
    started: int
    finished: int
    walk_ins: int
    withdrawn: int

    @property
    def share(self) -> float:
        return self.started / max(self.linked, 1)

    def __str__(self) -> str:
        more = {"finished": self.finished, "walked in": self.walk_ins, "withdrew": self.withdrawn}
        started = f"{self.started:,} of {count(self.linked, 'people')} with links have started"
        return ", ".join([started, *(f"{number:,} {verb}" for verb, number in more.items() if number)])


def new_token() -> str:
    """128 random bits, in letters and digits, which no mail program takes for the end of a link."""
    return secrets.token_hex(16)


def shared_tokens(connection: Connection) -> tuple[str, str]:
    """The organiser's and the joining token. Making them needs a connection that writes."""
    query = """
        UPDATE serving
        SET organiser_token = coalesce(organiser_token, ?), join_token = coalesce(join_token, ?)"""
    tokens = connection.execute("SELECT organiser_token, join_token FROM serving").fetchall()[0]
    if all(tokens):
        return tokens
    connection.execute(query, [new_token(), new_token()])
    return shared_tokens(connection)


def drop_shared_token(connection: Connection, token: str) -> None:
    query = """
        UPDATE serving
        SET organiser_token = nullif(organiser_token, $1), join_token = nullif(join_token, $1)"""
    connection.execute(query, [token])


def address(connection: Connection) -> str | None:
    """The one with which links were last made."""
    return scalar(connection, "SELECT base_url FROM serving")


def remember_address(connection: Connection, url: str) -> None:
    connection.execute("UPDATE serving SET base_url = $1 WHERE base_url IS DISTINCT FROM $1", [url])


def people(connection: Connection) -> pl.DataFrame:
    """Everyone, with their link if they have had one and what decides whether they should."""
    query = f"""
        SELECT num, id AS user, label, pending, token, issued_at, consent, effect::VARCHAR AS withdrawal,
            coalesce(is_walk_in, false) AS is_walk_in,
            num IN (SELECT num FROM exclusions WHERE side = {USER_SIDE}) AS is_excluded,
            num IN (SELECT num FROM marks WHERE side = {USER_SIDE} AND mark = 'unavailable')
                AS is_unavailable,
            num IN ({_REPLIED}) AS has_replied,
            num IN (
                SELECT user_num FROM tasks
                WHERE plan_id = (SELECT max(plan_id) FROM plans) AND state IN ('answered', 'declined')
            ) AS has_replied_to_latest
        FROM entities LEFT JOIN (links FULL JOIN withdrawals USING (user_num)) ON user_num = num
        WHERE side = {USER_SIDE} ORDER BY num"""
    return frame(connection, query)


def issue(connection: Connection, nums: Sequence[int]) -> None:
    """New tokens, in place of any that they have."""
    tokens = pl.DataFrame([(num, new_token()) for num in nums], {"num": int, "token": str}, orient="row")
    with incoming(connection, tokens):
        connection.execute("UPDATE links SET token = incoming.token FROM incoming WHERE user_num = num")
        query = """
            INSERT INTO links (user_num, token, issued_at)
            SELECT num, token, ? FROM incoming WHERE num NOT IN (SELECT user_num FROM links)"""
        connection.execute(query, [now()])


def revoke(connection: Connection, nums: Sequence[int]) -> None:
    query = """
        MERGE INTO links USING (SELECT unnest(?::INTEGER[]) AS num) ON user_num = num
        WHEN MATCHED THEN UPDATE SET token = NULL
        WHEN NOT MATCHED THEN INSERT (user_num, issued_at) VALUES (num, ?)"""
    connection.execute(query, [nums, now()])


def add_walk_in_links(connection: Connection, rows: Sequence[tuple[int, str, datetime]]) -> None:
    with incoming(connection, pl.DataFrame(rows, ["num", "token", "issued_at"], orient="row")):
        connection.execute("DELETE FROM links WHERE user_num IN (SELECT num FROM incoming)")
        connection.execute(
            "INSERT INTO links (user_num, token, issued_at, is_walk_in) SELECT *, true FROM incoming"
        )


def record_consents(connection: Connection, rows: Sequence[tuple[str, str, datetime]]) -> None:
    with incoming(connection, pl.DataFrame(rows, ["id", "text", "given_at"], orient="row")):
        connection.execute(f"""
            UPDATE links SET consent = text, consented_at = given_at FROM incoming JOIN entities USING (id)
            WHERE side = {USER_SIDE} AND num = user_num""")


def turnout(connection: Connection) -> LinkTurnout | None:
    """None when nobody has had a link."""
    if not scalar(connection, "SELECT count(*) FROM links"):
        return None
    query = f"""
        SELECT count(*) FILTER (works), count(*) FILTER (works AND started),
            count(*) FILTER (works AND started AND NOT waiting),
            count(*) FILTER (works AND is_walk_in), (SELECT count(*) FROM withdrawals)
        FROM (
            SELECT *, user_num IN ({_REPLIED}) AS started,
                user_num IN (SELECT user_num FROM tasks WHERE state IN ('planned', 'sent')) AS waiting,
                token IS NOT NULL AND user_num NOT IN (SELECT user_num FROM withdrawals)
                    AND user_num NOT IN (SELECT num FROM exclusions WHERE side = {USER_SIDE}) AS works
            FROM links)"""
    return LinkTurnout(*connection.execute(query).fetchall()[0])


def walk_ins(connection: Connection) -> pl.DataFrame:
    """Those who joined and still count, latest first, with what they said about themselves."""
    query = f"""
        SELECT id AS user, issued_at AS joined_at,
            (SELECT count(*) FROM tasks WHERE tasks.user_num = e.num AND state = 'answered') AS answers,
            (SELECT coalesce(string_agg(value, ', ' ORDER BY name), '') FROM attributes a
                WHERE a.side = e.side AND a.num = e.num) AS about
        FROM links JOIN entities e ON side = {USER_SIDE} AND num = user_num
        ANTI JOIN exclusions USING (side, num) WHERE is_walk_in ORDER BY issued_at DESC"""
    return frame(connection, query)
