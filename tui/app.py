"""The application: it holds the open project, moves between screens, and reports failures."""

import importlib
from contextlib import ExitStack, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from textual import events
from textual.binding import Binding, BindingType
from textual.screen import Screen

from curator.control import OnProgress, StopSignal
from curator.errors import CuratorError, Stopped
from curator.notices import notices_to
from curator.text import printable

from . import settings
from .desk import Desk
from .dialogs.dialog import Dialog, ProblemDialog
from .host import Host
from .keys import PAGES, Actions, TypeAhead
from .screens.base import Base
from .theme import DARK, LIGHT, THEMES
from .widgets.blocks import ResultView
from .work import Work

if TYPE_CHECKING:
    from curator.browse.view import View

WATCH_SECONDS = 0.5


def _screen(name: str) -> Screen:
    """Each screen is imported and built when it is first shown."""
    return getattr(importlib.import_module(f"curator_tui.screens.{name}"), f"{name.title()}Screen")()


class CuratorApp(Host, inherit_bindings=False):
    TITLE = "Curator"
    CSS_PATH = "curator.tcss"
    COMMANDS = {Actions}  # noqa: RUF012
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (120, "-wide")]  # noqa: RUF012
    VERTICAL_BREAKPOINTS = [(0, "-short"), (36, "-tall")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+q", "quit", show=False, priority=True)]

    def __init__(self, desk: Desk | None = None) -> None:
        super().__init__()
        self.desk = None
        self._first = desk
        self.settings = settings.Preferences()
        self.keymap = {}
        self.script = []
        self.work = Work(self, self.fail, self._tick)
        self.type_ahead = TypeAhead(self)
        self._styled_for = ""
        self._listening = ExitStack()
        self.animation_level = "none"
        for theme in THEMES.values():
            self.register_theme(theme)
        self.theme = self.settings.theme if self.settings.theme in THEMES else DARK.name

    async def on_mount(self) -> None:
        self._listening.enter_context(notices_to(self._warn))
        self.add_mode("start", partial(_screen, "start"))
        self.set_interval(WATCH_SECONDS, self._notice_changes)
        await (self.open(self._first) if self._first else self.switch_mode("start"))
        try:
            self.keymap = settings.keymap()
            self.set_keymap(self.keymap)
        except CuratorError as error:
            self.fail(error)

    def on_unmount(self) -> None:
        self._listening.close()
        self._remember()

    async def on_event(self, event: events.Event) -> None:
        if not self.type_ahead.holds(event):
            await super().on_event(event)

    def refresh_css(self, animate: bool = True) -> None:
        """Textual parses the style sheets again for each new screen, which only a new theme needs."""
        if self._styled_for != self.theme:
            self._styled_for = self.theme
            super().refresh_css(animate)

    async def run_action(self, *arguments: Any, **keywords: Any) -> bool:
        """Even a fault of ours becomes a message, and the app stays up."""
        try:
            return await super().run_action(*arguments, **keywords)
        except Exception as error:
            self.fail(error)
            return True

    @property
    def page(self) -> Any:
        return next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Base)), None)

    async def open(self, desk: Desk) -> None:
        """Show Coverage at once, and fill it in when the data has been read."""
        self._remember()
        if self.desk is not None:
            await self.switch_mode("start")
            for name in PAGES:
                await self.remove_mode(name)
        self.desk = desk
        for name in PAGES:
            self.add_mode(name, partial(_screen, name))
        await self.switch_mode("coverage")

        def read(progress: OnProgress, stop: StopSignal) -> "View":
            from curator.project import Project

            desk.stamp = desk.present_stamp()
            desk.project = Project.open(desk.path) if desk.path else Project()
            if desk.path is None:
                desk.project.import_(list(desk.files), **desk.options, progress=progress, stop=stop)
            return desk.project.view()

        def give_up(error: Exception) -> None:
            self.switch_mode("start")
            self.call_later(self.fail, error)

        self.call_after_refresh(
            self.work.start, f"Reading {desk.name}", read, partial(self._take, desk), failed=give_up
        )

    def reload(self) -> None:
        """Look at the project again, after this program or another has changed it."""
        if (desk := self.desk) is not None and desk.view is not None:
            desk.stamp = desk.present_stamp()
            self.work.fetch(self, "view", desk.project.view, partial(self._take, desk))

    def set_rank(self, rank: int) -> None:
        if self.desk is not None:
            self.desk.rank = max(1, min(rank, self.desk.view.max_rank))
            self.desk.rank_is_guess = False
            self.page.catch_up()

    def fail(self, error: Exception) -> None:
        if isinstance(error, Stopped):
            self.tell(str(error))
        elif not (
            self.work.closing
            or (isinstance(self.screen, ProblemDialog) and str(self.screen.error) == str(error))
        ):
            self.push_screen(ProblemDialog(error))

    def copy_to_clipboard(self, text: str) -> None:
        """Through the terminal, which reaches across SSH, and through the system, as some terminals need."""
        super().copy_to_clipboard(text)
        if not self.is_headless:
            self.work.fetch(self, "clipboard", partial(_copy_natively, text), lambda _: None)

    def on_result_view_opened(self, event: ResultView.Opened) -> None:
        from .dialogs.entity import RowDialog

        self.push_screen(RowDialog(event.table, event.row))

    def action_toggle_dark(self) -> None:
        self.settings.theme = self.theme = LIGHT.name if self.theme == DARK.name else DARK.name
        self.settings.save()

    async def action_quit(self) -> None:
        """Running work is stopped first, so that it keeps its best result and ends its process."""
        self.work.close()
        self._tick()

    def _warn(self, message: str) -> None:
        self.notify(printable(message), severity="warning", markup=False, timeout=15)

    def _take(self, desk: Desk, view: "View") -> None:
        if desk.view is None:
            remembered = self.settings.rank_of(desk.path)
            self.settings.remember(desk.path, remembered)
            desk.rank = remembered or view.planned_rank or view.telling_rank()
            desk.rank_is_guess = not remembered
        desk.rank_is_guess &= desk.rank != view.planned_rank
        desk.view = view
        for screen in {self.page, self.screen}:
            if isinstance(screen, Base | Dialog):
                screen.catch_up()

    def _notice_changes(self) -> None:
        if self.desk is not None and self.work.job is None and self.desk.stamp != self.desk.present_stamp():
            self.reload()

    def _tick(self) -> None:
        if self.work.closing and self.work.job is None:
            self.exit()
        elif self.page is not None:
            self.page.redraw_status()
            self._notice_changes()  # what a job wrote is taken at once, and not later under the user's keys

    def _remember(self) -> None:
        if self.desk is not None and self.desk.view is not None:
            self.settings.remember(self.desk.path, 0 if self.desk.rank_is_guess else self.desk.rank)


def _copy_natively(text: str) -> None:
    import pyperclip

    with suppress(pyperclip.PyperclipException):
        pyperclip.copy(text)
