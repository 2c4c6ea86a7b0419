"""Counts of the two sides, in the data's own nouns."""

from collections.abc import Mapping
from typing import Any

from curator.text import count


def both_sides(kind: str, nouns: Mapping[Any, str], users: float, items: float) -> str:
    """As in "943 users and 1,682 items". An undirected graph has one side."""
    first = count(users, nouns["users"])
    return first if kind == "undirected" else f"{first} and {count(items, nouns['items'])}"


def exclusions(kind: str, nouns: Mapping[Any, str], excluded: Mapping[Any, int]) -> str:
    return f"Excluded: {both_sides(kind, nouns, excluded['users'], excluded['items'])}."
