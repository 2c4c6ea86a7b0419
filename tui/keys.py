"""A screen's actions: their keys, the palette that lists them, and keys that are typed ahead."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

from rich.text import Text
from textual import events
from textual.app import App
from textual.binding import Binding
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.message_pump import MessagePump
from textual.screen import Screen
from textual.types import IgnoreReturnCallbackType
from textual.widget import Widget

from .theme import ink

# A project's screens, and the commands that are run on each.
PAGES = {
    "coverage": (),
    "groups": (),
    "entities": ("mark", "explain"),
    "worlds": ("worlds",),
    "plan": ("plan",),
    "campaign": ("export", "collect", "expire", "status"),
    "studies": ("tails", "waiting", "evaluate", "simulate"),
    "results": ("results", "report"),
    "verdict": ("verdict",),
}


def key(keys: str, action: str, footer: str, about: str, **more: object) -> Binding:
    """With no `footer` word the key shows only in the help and the palette.

    The action names it in keys.toml.
    """
    name = action.replace("('", "-").replace("')", "").replace("_", "-")
    settings = {"id": name, **more}
    return Binding(keys, action, footer or about, show=bool(footer), tooltip=about, **settings)  # type: ignore[arg-type]


def screen_for(command: str) -> tuple[str, str] | None:
    """The key and the name of the screen on which a command is run."""
    for place, (name, commands) in enumerate(PAGES.items(), 1):
        if command.split()[0] in commands:
            return str(place), name.title()
    return None


def actions_of(screen: Screen) -> list[tuple[str, Binding, Widget]]:
    """Each action that applies now: its keys as the user has mapped them, and what runs it.

    The screen's own come first, then those of the part with the focus, then those of every screen.
    """
    found: dict[str, tuple[str, Binding, Widget]] = {}
    nodes = [node for node in (screen.focused or screen).ancestors_with_self if isinstance(node, Widget)]
    owners = [(screen, type(screen)), *((node, owner) for node in nodes for owner in type(node).__mro__)]
    for node, owner in owners:
        for binding in vars(owner).get("BINDINGS", ()):
            if isinstance(binding, Binding) and binding.id and binding.tooltip:
                keys = screen.app.keymap.get(binding.id, binding.key)  # type: ignore[attr-defined]
                shown = (screen.app.get_key_display(one) for one in Binding.make_bindings([(keys, "")]))
                if node.check_action(binding.action.partition("(")[0], ()):
                    found.setdefault(binding.id, (" ".join(shown), binding, node))
    return list(found.values())


class Actions(Provider):
    async def discover(self) -> Hits:
        for about, line, run in self._actions():
            yield DiscoveryHit(line, run, about)

    async def search(self, query: str) -> Hits:
        matcher = self.matcher(query)
        for about, line, run in self._actions():
            if score := matcher.match(about):
                yield Hit(score, line, run, about)

    def _actions(self) -> Iterator[tuple[str, Text, IgnoreReturnCallbackType]]:
        for keys, binding, node in actions_of(self.screen):
            line = Text.assemble((f"{keys:>6}  ", ink(self.app.theme, "primary bold")), binding.tooltip)
            yield binding.tooltip, line, partial(node.run_action, binding.action)


PATIENCE_SECONDS = 2  # for a widget that closes with our question still in its queue


class TypeAhead:
    def __init__(self, app: App) -> None:
        self._app = app
        self._held: deque[events.Event] = deque()
        self._released: events.Event | None = None
        self.is_idle = True

    def holds(self, event: events.Event) -> bool:
        """Whether the event must wait. If so, it is posted again in its turn."""
        if not isinstance(event, events.Key | events.Paste) or event.is_forwarded or event is self._released:
            return False
        if not self.is_idle:
            self._held.append(event)
            return True
        self.is_idle = False
        self._app.run_worker(self._pace())
        return False

    async def _pace(self) -> None:
        await self._settle()
        while self._held:
            self._released = self._held.popleft()
            self._app.post_message(self._released)
            await self._settle()
        self.is_idle = True

    async def _settle(self) -> None:
        """A key bubbles up from the focus, then so does the message that it causes, and a screen opens."""
        await _caught_up(self._app)
        for _ in range(3):
            if self._app.screen_stack:
                for node in (self._app.focused or self._app.screen).ancestors_with_self:
                    await _caught_up(node)


async def _caught_up(pump: MessagePump) -> None:
    reached = asyncio.Event()
    if pump.call_later(reached.set):
        with suppress(TimeoutError):
            await asyncio.wait_for(reached.wait(), PATIENCE_SECONDS)
