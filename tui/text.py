"""Text for the screen. Stored text goes through here, so that it is never read as markup or obeyed."""

from collections.abc import Mapping
from typing import Any

from rich.cells import cell_len, set_cell_size
from textual.content import Content

from curator.output.blocks import plain
from curator.text import printable

Part = str | tuple[str, str]  # text, or text with a role from the theme


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def brief(text: str, width: int) -> str:
    """On one line of at most that many terminal cells, of which a Chinese character takes two."""
    text = one_line(text[:1000])
    return text if cell_len(text) <= width else set_cell_size(text, max(0, width - 1)) + "…"[:width]


def rich(*parts: Part) -> Content:
    """Join literal pieces of text, some of them with a role."""
    pairs = ((part, "") if isinstance(part, str) else part for part in parts)
    return Content.assemble(*((printable(text).expandtabs(4), _style(role)) for text, role in pairs))


def press(key: str, purpose: str) -> list[Part]:
    """The next step, with its key picked out."""
    return [("Press ", "muted"), (key, "primary bold"), (f" to {purpose}", "muted")]


def prompt(command: str) -> list[Part]:
    return [("$ ", "success bold"), command]


def named(id_: str, label: str | None, width: int = 1000) -> str:
    return brief(label or id_, width)


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def figure(value: object) -> str:
    return "–" if value is None or value != value else plain(value)


def _style(role: str) -> str:
    return " ".join(word if word == "bold" else f"${word}" for word in role.split())


def group_title(spec: str, nouns: Mapping[Any, str]) -> str:
    """`users:region` as "region (readers)"."""
    side, _, rest = spec.partition(":")
    name = "yes/no columns" if rest == "flags" else rest
    return f"{name} ({nouns[side]})" if side in nouns and rest else spec
