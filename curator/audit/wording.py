"""An audit in plain words, for every front end."""

from typing import TYPE_CHECKING

from curator.compute.graph.sample import Kind, Side
from curator.text import count, percent, singular

if TYPE_CHECKING:
    from curator.audit.result import Audit

RANK_IS_ASSUMED = (
    "The rank is how many hidden factors you take the data to have. It is an assumption, and held-out error "
    "cannot settle it: a test set comes from the same thinly covered sample. Look across ranks."
)
PROJECTION = (
    "Coverage is of subject × object, whatever the predicate. That projection assumes rank one in the "
    "predicate mode; a predicate's own core is what its facts support without that assumption."
)


def both_sides(kind: Kind, nouns: dict[Side, str], users: float, items: float) -> str:
    """As in "943 users and 1,682 items". An undirected graph has one side."""
    first = count(users, nouns["users"])
    return first if kind == "undirected" else f"{first} and {count(items, nouns['items'])}"


def exclusions(kind: Kind, nouns: dict[Side, str], excluded: dict[Side, int]) -> str:
    return f"Excluded: {both_sides(kind, nouns, excluded['users'], excluded['items'])}."


def condition(audit: "Audit") -> str:
    if audit.rank is not None:
        return f"rank {audit.rank}"
    user, item = (singular(audit.nouns[side]) for side in ("users", "items"))
    return f"{audit.min_per_user} per {user} and {audit.min_per_item} per {item}"


def summary(audit: "Audit") -> tuple[str, ...]:
    domain = both_sides(audit.graph, audit.nouns, audit.users.total, audit.items.total)
    reach = (
        "everything passes the core condition up to that rank"
        if audit.connectivity
        else "some have no observation at all"
    )
    return (
        f"{count(audit.observations, 'observations')} of {domain}. "
        + exclusions(audit.graph, audit.nouns, audit.excluded),
        f"The connectivity is {audit.connectivity}: {reach}. "
        f"The deepest core is {audit.max_core}: above that rank nothing passes.",
        *(_verdict(audit) if audit.coverage is not None else [RANK_IS_ASSUMED]),
    )


def _verdict(audit: "Audit") -> list[str]:
    users, items = (share.total - (share.in_core or 0) for share in (audit.users, audit.items))
    enough = f"at least {audit.rank} observations" if audit.rank else "its minimum of observations"
    meaning = (
        f"The core is the largest part of the data in which each member has {enough} with other members. "
        "Outside it, very different models fit the data equally well, and no test set drawn from the data "
        "can tell them apart. Passing the core condition is necessary, but not sufficient."
    )
    if not users and not items:
        return [f"At {condition(audit)} everything passes the core condition.", meaning]
    return [
        f"At {condition(audit)}, {both_sides(audit.graph, audit.nouns, users, items)} cannot be validated, "
        f"and with them {percent(1 - (audit.cell_coverage or 0))} of all cells.",
        meaning,
    ]
