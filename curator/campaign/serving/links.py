"""Making, listing and revoking links."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import polars as pl

from curator.campaign.serving.fold import asked_tasks
from curator.campaign.serving.settings import load_settings
from curator.errors import InputError
from curator.output.blocks import Block, Sentence
from curator.output.result import NOT_IN_JSON, Result, figure
from curator.output.spreadsheet import write_table
from curator.store import links
from curator.store.database import Connection, Database
from curator.store.exclusions import attribute_values
from curator.store.forms import kind_and_nouns
from curator.store.rounds import needless_tasks, retire_tasks
from curator.store.snapshot import attribute_named, stored_side
from curator.text import count, quoted

LOCAL_ADDRESS = "http://127.0.0.1:8000"
_ENDS_IN_TOKEN = re.compile(r"/(?:t|join|organiser)/([0-9a-f]{32})/?$")


@dataclass(frozen=True, eq=False)
class Links(Result):
    """`people` has a `user` and a `url` for each. `join_url` is None unless the settings open joining."""

    people: pl.DataFrame = field(repr=False, metadata=NOT_IN_JSON)
    out: Path | None
    organiser_url: str = field(repr=False)
    join_url: str | None = field(repr=False)
    revoked: int
    reissued: int
    retired: int

    @figure
    def links(self) -> int:
        return len(self.people)

    def blocks(self) -> Iterator[Block]:
        if self.revoked:
            yield Sentence(f"Revoked: {count(self.revoked, 'links')}.")
        if self.reissued:
            yield Sentence(f"Issued again: {count(self.reissued, 'links')}.")
        if self.retired:
            yield Sentence(f"Retired {count(self.retired, 'tasks')} that the data no longer needs.")
        if self.out:
            yield Sentence(
                f"Wrote {count(self.links, 'links')} to {self.out}. Send each person only their own."
            )
        yield Sentence(f"Your private page: {self.organiser_url}")
        if self.join_url:
            yield Sentence(f"Anyone can join at: {self.join_url}")
        if not self.out:
            yield Sentence("To write people's own links, add --out FILE.")


@dataclass(frozen=True)
class LinkRequest:
    base_url: str | None
    out: Path | None
    everyone: bool
    remind: bool
    attributes: Sequence[str]
    revoke: Sequence[str]
    reissue: Sequence[str]


def make_links(database: Database, request: LinkRequest) -> Links:
    is_joining = load_settings(database.path).joining.open
    with database.writing() as connection:
        if request.base_url is not None:
            links.remember_address(connection, _checked_base(request.base_url))
        base = links.address(connection) or LOCAL_ADDRESS
        known = links.people(connection)
        revoked, reissued = (_named(connection, known, names) for names in (request.revoke, request.reissue))
        links.revoke(connection, revoked)
        links.issue(connection, reissued)
        retired = retire_tasks(connection, needless_tasks(connection)) if request.remind else 0
        listed = _listed(connection, request, is_joining)
        links.issue(connection, listed.filter(pl.col("issued_at").is_null())["num"].to_list())
        people = links.people(connection).join(listed, on="num", how="semi", maintain_order="left")
        table = _table(connection, people.drop_nulls("token"), base, request.attributes)
        organiser, joining = links.shared_tokens(connection)
        if request.out and table.is_empty() and not (request.remind or request.everyone):
            raise InputError("Nobody has a task.", "Make a plan with `curator plan`, or add --everyone.")
    if request.out:
        write_table(request.out, table, private=True)
    join_url = f"{base}/join/{joining}" if is_joining else None
    return Links(
        table,
        request.out,
        f"{base}/organiser/{organiser}",
        join_url,
        len(request.revoke),
        len(request.reissue),
        retired,
    )


def change_link(database: Database, name: str, reissue: bool) -> str | None:
    """Stop one link working. Return the path of its successor, which a shared link always has."""
    with database.writing() as connection:
        before = links.shared_tokens(connection)
        nums = _named(connection, links.people(connection), [name])
        for kind, old, new in zip(
            ("organiser", "join"), before, links.shared_tokens(connection), strict=True
        ):
            if new != old:
                return f"{kind}/{new}"
        links.revoke(connection, nums)
        if not reissue:
            return None
        links.issue(connection, nums)
        return f"t/{links.people(connection).filter(num=nums[0])['token'].item()}"


def _checked_base(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        is_good = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_good = False
    if not is_good or re.search(r"[\s?#]", url):
        raise InputError(
            f"--base-url is {quoted(url)}, which is not the address of a server.",
            "Give it as volunteers reach it, such as https://example.org/survey.",
        )
    return url.rstrip("/")


def _named(connection: Connection, people: pl.DataFrame, names: Sequence[str]) -> list[int]:
    """The people with these ids or links. A shared link among them is dropped, to be made anew."""
    nums = []
    for name in names:
        token = link[1] if (link := _ENDS_IN_TOKEN.search(name)) else ""
        found = people.filter((pl.col("user") == name) | (pl.col("token") == token))["num"]
        if token in links.shared_tokens(connection):
            links.drop_shared_token(connection, token)
        elif found.is_empty():
            raise InputError(f"Nobody has the id or the link {quoted(name)}.", "Nothing was changed.")
        nums += found.to_list()
    return sorted(set(nums))


def _listed(connection: Connection, request: LinkRequest, is_joining: bool) -> pl.DataFrame:
    has_tasks = pl.col("user").is_in(asked_tasks(connection)["user"].unique().implode())
    if request.everyone:
        wanted = ~pl.col("pending") & ~(pl.col("has_replied") & request.remind)
    else:
        wanted = pl.col("has_replied_to_latest") & (not request.remind)
    # While joining is open, the places that a plan keeps for recruits go to walk-ins.
    is_kept = pl.col("pending") & pl.col("issued_at").is_null() & is_joining
    is_out = pl.col("is_excluded") | pl.col("is_unavailable") | pl.col("withdrawal").is_not_null()
    return links.people(connection).filter(has_tasks | wanted, ~is_kept, ~is_out)


def _table(
    connection: Connection, people: pl.DataFrame, base: str, attributes: Sequence[str]
) -> pl.DataFrame:
    kind, noun, _ = kind_and_nouns(connection)
    side, labels = stored_side(kind, "users"), ["label"] * people["label"].is_not_null().any()
    table = people.select("num", "user", (f"{base}/t/" + pl.col("token")).alias("url"), *labels)
    for name in dict.fromkeys(attribute_named(connection, side, noun, wanted) for wanted in attributes):
        values = attribute_values(connection, side, name)
        column = f"{name}_attribute" if name in table.columns else name
        table = table.join(values.rename({"value": column}), on="num", how="left", maintain_order="left")
    return table.drop("num")
