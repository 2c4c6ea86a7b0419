"""The keys that apply now. Those that do not fit are left to the help, which is always there."""

from textual import events
from textual.binding import Binding
from textual.strip import Strip

from .drawing import DrawnWidget

ALWAYS = ("help", "palette", "quit")


class KeyFooter(DrawnWidget):
    _spans: tuple[tuple[int, int, str], ...] = ()

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def draw(self, width: int, height: int) -> list[Strip]:
        own, always = self._keys()
        while own and self._length(own + always) > width:
            (always if len(always) > 2 else own).pop()
        pieces, spans, x = [self.line((" ", ""))], [], 1
        for key in own + always:
            gap = max(0, width - self._length(own + always)) if key in always[:1] else 0
            pieces += [self.line((" " * gap, "")), self._piece(key)]
            start, x = x + gap, x + gap + pieces[-1].cell_length
            spans.append((start, x, key.key))
        self._spans = tuple(spans)
        return [Strip.join(pieces)]

    def on_click(self, event: events.Click) -> None:
        for start, end, key in self._spans:
            if start <= event.x < end:
                self.app.simulate_key(key)

    def _keys(self) -> tuple[list[Binding], list[Binding]]:
        """One key for each action: the screen's own with the rank last, and those of every screen."""
        shown: dict[str, Binding] = {}
        for active in self.screen.active_bindings.values():
            if active.binding.show and active.enabled:
                shown.setdefault(active.binding.action, active.binding)
        own = [key for key in shown.values() if key.id not in ALWAYS]
        always = [key for name in ALWAYS for key in shown.values() if key.id == name]
        return sorted(own, key=lambda key: key.id == "rank-up"), always

    def _length(self, keys: list[Binding]) -> int:
        return sum(self._piece(key).cell_length for key in keys)

    def _piece(self, key: Binding) -> Strip:
        return self.line((self.app.get_key_display(key), "primary bold"), (f" {key.description}  ", "muted"))
