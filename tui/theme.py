"""The two themes, and the roles in which screens ask for their colours."""

from functools import cache

from rich.style import Style
from textual.color import Color
from textual.theme import Theme


def _theme(name: str, dark: bool, edge: str, faint: str, cursor: str, muted: str, **colours: str) -> Theme:
    variables = {
        "edge": edge,
        "faint": faint,
        "cursor": cursor,
        "muted": muted,
        "border": colours["primary"],
        "border-blurred": edge,
        "block-cursor-background": cursor,
        "block-cursor-foreground": colours["foreground"],
        "footer-background": colours["surface"],
        "footer-key-foreground": colours["primary"],
        "footer-description-foreground": muted,
        "scrollbar": edge,
        "scrollbar-background": colours["background"],
    }
    return Theme(name, dark=dark, variables=variables, **colours)  # type: ignore[arg-type]


# Blue and amber stay apart for colour-blind readers. Words, glyphs and dashes repeat whatever they say.
DARK = _theme(
    "curator-dark", True, edge="#343c4c", faint="#525e75", cursor="#2b3d58", muted="#8e99ab",
    primary="#74b3f7", accent="#f0b866", success="#86cfa4", warning="#f0b866", error="#f28b82",
    foreground="#dde3ec", background="#13161c", surface="#1b2029", panel="#262d3a",
)  # fmt: skip
LIGHT = _theme(
    "curator-light", False, edge="#cbc7bb", faint="#a9adb3", cursor="#d3e2f5", muted="#646b76",
    primary="#1b62b5", accent="#a35a00", success="#1f7a48", warning="#a35a00", error="#b3261e",
    foreground="#22272e", background="#fbfaf6", surface="#f0eee6", panel="#e4e1d7",
)  # fmt: skip
THEMES = {theme.name: theme for theme in (DARK, LIGHT)}
SERIES_ROLES = ("primary", "accent", "success", "muted", "error", "foreground")
SIDE_ROLES = {"users": "primary", "items": "accent"}


def colour(theme: str, name: str) -> Color:
    chosen = THEMES[theme]
    return Color.parse(chosen.variables.get(name) or getattr(chosen, name))


@cache
def ink(theme: str, role: str) -> Style:
    """A role is a colour's name, `bold`, both, or nothing."""
    words = role.split()
    name = next((word for word in words if word != "bold"), "foreground")
    return Style(color=colour(theme, name).rich_color, bold="bold" in words or None)
