"""The command palette: every action that applies now, beside its key, the screen's own first."""

from collections.abc import Iterator
from functools import partial

from rich.text import Text
from textual.command import DiscoveryHit, Hit, Hits, Provider
from textual.types import IgnoreReturnCallbackType

from .keys import actions_of
from .theme import ink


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
        for keys, binding in actions_of(self.screen):
            line = Text.assemble((f"{keys:>6}  ", ink(self.app.theme, "primary bold")), binding.tooltip)
            yield binding.tooltip, line, partial(self.screen.run_action, binding.action)
