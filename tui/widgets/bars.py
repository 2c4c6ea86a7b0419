"""The lines above and below every screen."""

import time

from rich.cells import cell_len
from textual import events
from textual.binding import Binding
from textual.strip import Strip

from curator.text import count

from ..host import Host
from ..text import brief
from ..work import RunningJob
from .canvas import DrawnWidget
from .cells import Bar, cut

SPINNER = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"


class TitleBar(DrawnWidget):
    """The project, its size and the rank. A click on either arrow moves the rank."""

    app: Host

    def __init__(self, subject: str = "") -> None:
        super().__init__()
        self._subject = subject

    @property
    def _rank(self) -> str:
        desk = self.app.desk
        return "" if desk is None else f"rank {desk.rank}" + (", a guess" if desk.rank_is_guess else "")

    def draw(self, width: int, height: int) -> list[Strip]:
        brand = (" ▛ Curator  ", "primary bold")
        if self._subject or self.app.desk is None:
            return [self.line(brand, (self._subject, "muted"))]
        desk, view = self.app.desk, self.app.desk.view
        rank = [("‹ ", "muted"), (self._rank, "accent bold"), (" › ", "muted")] if view else []
        name = brief(desk.name, 30) + "  "
        room = width - cell_len(brand[0] + name) - sum(len(text) for text, _ in rank) - 1
        facts = []
        if view:
            facts = [count(view.totals[side], view.nouns[side]) for side in view.sides]
            facts.append(count(view.totals["observations"], "observations"))
        while cell_len(" · ".join(facts)) > max(0, room):
            facts.pop()
        return [self.line(brand, (name, "bold"), *cut(" · ".join(facts), "muted", room + 1), *rank)]

    async def on_click(self, event: events.Click) -> None:
        if self.app.desk and not self._subject:
            from_right = self.size.width - event.x
            rank = len(self._rank) + 3
            if from_right <= rank + 3:
                action = "rank(1)" if from_right <= 3 else "set_rank" if from_right <= rank else "rank(-1)"
                await self.screen.run_action(action)


class Tabs(DrawnWidget):
    """A row of names, the current one underlined. A click runs `action` with the name's key."""

    def __init__(self, names: dict[str, str], current: str, action: str, id: str | None = None) -> None:
        super().__init__(id=id)
        self.names, self.current, self._action = names, current, action

    def choose(self, key: str) -> None:
        self.current = key
        self.redraw()

    def draw(self, width: int, height: int) -> list[Strip]:
        top, rule, gap = [], [], self._gap
        for key, name in self._fitted.items():
            chosen = key == self.current
            top.append((f"{' ' * gap}{name} ", "bold" if chosen else "muted"))
            rule += [
                ("─" * gap, "edge"),
                ("━" * len(name), "primary") if chosen else ("─" * len(name), "edge"),
                ("─", "edge"),
            ]
        return [self.line(*top), self.line(*rule, ("─" * width, "edge"))]

    async def on_click(self, event: events.Click) -> None:
        x = event.x
        for key, name in self._fitted.items():
            if 0 <= x < len(name) + 1 + self._gap:
                await self.screen.run_action(f"{self._action}({key!r})")
            x -= len(name) + 1 + self._gap

    @property
    def _fitted(self) -> dict[str, str]:
        """Where they would not fit, the keys before the names are raised and lose their spaces."""
        if len(" ".join(self.names.values())) <= self.size.width:
            return self.names
        raised = {f"{digit} ": sign for digit, sign in enumerate("¹²³⁴⁵⁶⁷⁸⁹", 1)}
        return {key: raised.get(name[:2], name[:2]) + name[2:] for key, name in self.names.items()}

    @property
    def _gap(self) -> int:
        """The space before each name, which gives way when they would not all fit."""
        return int(sum(len(name) + 2 for name in self.names.values()) <= self.size.width)


class StatusLine(DrawnWidget):
    """The running job, or else the command that does what the screen last did."""

    app: Host
    command = ""

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def draw(self, width: int, height: int) -> list[Strip]:
        if self.app.work.job is not None:
            return [self._job(self.app.work.job, width)]
        if not self.command:
            return []
        keys = self._keys()
        room = width - 4 - sum(len(text) for text, _ in keys)
        if cell_len(self.command) > room:
            keys, room = [], width - 4
        return [self.line((" $ ", "success bold"), *cut(self.command, "muted", room), (" ", ""), *keys)]

    def _keys(self) -> list[tuple[str, str]]:
        """Those that take the command away, unless a text field would swallow them."""
        active = {active.binding.id: active.binding for active in self.screen.active_bindings.values()}
        pieces = []
        for name in ("copy", "script"):
            if name in active:
                pieces += [
                    (f" {self.app.get_key_display(active[name])}", "primary bold"),
                    (f" {name} ", "muted"),
                ]
        return pieces

    def _job(self, job: RunningJob, width: int) -> Strip:
        seconds, report = time.monotonic() - job.started, job.report
        stage = "Stopping" if job.stop.is_set() else report.stage if report else job.title
        bar = Bar(report.done / report.total).pieces(16) if report and report.total else []
        tail = [(f" {seconds:3.0f} s  ", "muted"), ("x", "primary bold"), (" stop ", "muted")]
        room = width - 3 - sum(len(text) for text, _ in bar + tail)
        return self.line(
            (f" {SPINNER[int(seconds * 7) % len(SPINNER)]} ", "accent"), *cut(stage, "", room), *bar, *tail
        )

    async def on_click(self) -> None:
        await self.screen.run_action("stop" if self.app.work.job else "copy")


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
        for active in sorted(
            self.screen.active_bindings.values(), key=lambda one: one.node is not self.screen
        ):
            if active.binding.show and active.enabled:
                shown.setdefault(active.binding.action, active.binding)
        own = [key for key in shown.values() if key.id not in ALWAYS]
        always = [key for name in ALWAYS for key in shown.values() if key.id == name]
        return sorted(own, key=lambda key: key.id == "rank-up"), always

    def _length(self, keys: list[Binding]) -> int:
        return sum(self._piece(key).cell_length for key in keys)

    def _piece(self, key: Binding) -> Strip:
        return self.line((self.app.get_key_display(key), "primary bold"), (f" {key.description}  ", "muted"))
