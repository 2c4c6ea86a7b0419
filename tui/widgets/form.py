"""A form of labelled fields, one to a line."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import takewhile
from typing import Any, ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.message import Message
from textual.screen import ModalScreen
from textual.suggester import Suggester
from textual.widgets import Input, Select, Static

from curator.errors import CuratorError, InputError
from curator.text import quoted

from ..host import Host
from ..text import one_line, rich
from .fields import Field, Options, path


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            names = sorted(
                f"{child.name}/" if child.is_dir() else child.name for child in path(folder + slash).iterdir()
            )
        except (OSError, ValueError):
            return None
        return next((folder + slash + name for name in names if start and name.startswith(start)), None)


class Menu(Select, inherit_bindings=False):
    """A menu that the left and right keys step through, which leaves up and down to the form."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "show_overlay", show=False),
        Binding("left,h", "step(-1)", show=False, id="left"),
        Binding("right,l", "step(1)", show=False, id="right"),
    ]

    def __init__(self, options: Options, value: Any = None, id: str | None = None) -> None:
        self.values = [option for _, option in options]
        chosen = value if value in self.values else self.values[0]
        super().__init__(_literal(options), allow_blank=False, value=chosen, compact=True, id=id)

    def offer(self, options: Options, value: Any) -> None:
        """Replace the options, without announcing a change."""
        with self.prevent(Select.Changed):
            self.values = [option for _, option in options]
            self.set_options(_literal(options))
            self.value = value if value in self.values else self.values[0]
            self.mutate_reactive(Select.value)  # type: ignore[misc]  # the same value may have a new label

    def action_step(self, by: int) -> None:
        self.value = self.values[(self.values.index(self.value) + by) % len(self.values)]


def _literal(options: Options) -> list[tuple[Text, Any]]:
    return [(Text(one_line(label), no_wrap=True, overflow="ellipsis"), value) for label, value in options]


class _Fields(VerticalScroll, can_focus=False, inherit_bindings=False):
    """It scrolls with the focus, and leaves up and down to the form."""


class Fold(Static, can_focus=True):
    """The line that shows or hides the folded fields."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter,space,left,right,h,l", "toggle_fold", show=False)]
    is_open = False

    class Toggled(Message):
        pass

    def action_toggle_fold(self) -> None:
        self.is_open = not self.is_open
        self.post_message(self.Toggled())

    def on_click(self) -> None:
        self.action_toggle_fold()


class FieldForm(Vertical):
    """A string among the fields is a heading. The focused field's help stands at the foot."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up,k", "step(-1)", show=False, id="up"),
        Binding("down,j", "step(1)", show=False, id="down"),
        Binding("enter", "submit", show=False),
    ]

    app: Host

    class Submitted(Message):
        pass

    class Changed(Message):
        pass

    def __init__(self, fields: Sequence[Field | str], id: str | None = None) -> None:
        super().__init__(id=id)
        self._layout = fields
        self.fields = {field.name: field for field in fields if isinstance(field, Field)}
        self.inputs = {name: _input(field) for name, field in self.fields.items()}
        self._rows: dict[str, Horizontal] = {}
        self._labels: list[Static] = []
        self._headings: dict[int, Static] = {}  # by place in the layout
        self.fold = Fold()
        self._revealed: set[str] = set()  # folded fields that have held something

    def compose(self) -> ComposeResult:
        with _Fields():
            fold_at = next((place for place in range(len(self._layout)) if self._is_folded(place)), None)
            for place, field in enumerate(self._layout):
                if place == fold_at:
                    yield self.fold
                if isinstance(field, str):
                    self._headings[place] = Static(rich(field), classes="section")
                    yield self._headings[place]
                    continue
                label = Static(rich(field.label), classes="label")
                self._labels.append(label)
                self._rows[field.name] = Horizontal(label, self.inputs[field.name], classes="field")
                yield self._rows[field.name]
        yield Static(classes="hint")

    def on_mount(self) -> None:
        self.show_what_applies()
        self.call_after_refresh(self.show_what_applies)

    def values(self) -> dict[str, Any]:
        """The fields that apply. A field that cannot be read takes the focus, and raises `InputError`."""
        values: dict[str, Any] = {}
        for name, field in self.fields.items():
            try:
                values |= {name: self._value(field)} if self._applies(field) else {}
            except InputError:
                self.reveal([name])
                self.inputs[name].focus()
                raise
        return values

    def checked(self) -> dict[str, Any] | None:
        """The values, or None after saying what is wrong with them."""
        try:
            return self.values()
        except InputError as error:
            self.app.fail(error)
            return None

    def draft(self) -> dict[str, Any]:
        """The fields that apply and can be read, while the user is still typing."""
        values: dict[str, Any] = {}
        for name, field in self.fields.items():
            with suppress(InputError):
                values |= {name: self._value(field)} if self._applies(field) else {}
        return values

    def fill(self, **values: Any) -> None:
        for name, value in values.items():
            widget = self.inputs[name]
            if isinstance(widget, Input):
                widget.value = _typed(value)
            elif value in widget.values:
                widget.value = value

    def reveal(self, names: Iterable[str]) -> None:
        """Show these fields though they are folded."""
        self._revealed.update(names)
        self.show_what_applies()

    def choice(self, name: str) -> Menu:
        widget = self.inputs[name]
        assert isinstance(widget, Menu)
        return widget

    @property
    def has_open_menu(self) -> bool:
        return any(isinstance(widget, Menu) and widget.expanded for widget in self.inputs.values())

    def own_words(self, error: Exception) -> Exception:
        if isinstance(error, CuratorError):
            error.message, error.hint = self._with_labels(error.message), self._with_labels(error.hint)
        return error

    def _with_labels(self, text: str) -> str:
        """The library names an option by its flag, and here it has a label."""

        def label(flag: re.Match[str]) -> str:
            if field := self.fields.get(flag[1].replace("-", "_")):
                return f"“{field.label}”"
            return "rank" if flag[1] == "rank" else flag[0]

        return re.sub(r"(?<!\S)--([a-z][a-z-]*)", label, text)

    def focus_first(self) -> None:
        next(iter(self.inputs.values())).focus()

    def action_step(self, by: int) -> None:
        shown = [
            line if line is self.fold else line.children[-1]
            for line in self.query_one(_Fields).children
            if line.display and not line.has_class("section")
        ]
        if self.screen.focused in shown:
            shown[(shown.index(self.screen.focused) + by) % len(shown)].focus()

    def action_submit(self) -> None:
        self.post_message(self.Submitted())

    def on_input_submitted(self, event: Message) -> None:
        event.stop()
        self.action_submit()

    def on_input_changed(self, event: Message) -> None:
        event.stop()
        self.show_what_applies()
        self.post_message(self.Changed())

    def on_select_changed(self, event: Message) -> None:
        self._show_help()
        self.on_input_changed(event)

    def on_fold_toggled(self) -> None:
        self._revealed.clear()
        self.show_what_applies()

    def on_descendant_focus(self) -> None:
        self._show_help()

    def show_what_applies(self) -> None:
        """Nothing that changes the outcome is out of sight: a folded field that holds something is shown."""
        applying = [name for name, field in self.fields.items() if self._applies(field)]
        folded = [name for name in applying if self.fields[name].folded]
        self._revealed |= {name for name in folded if self._is_changed(self.fields[name])}
        hidden = [] if self.fold.is_open else [name for name in folded if name not in self._revealed]
        for name, row in self._rows.items():
            row.display = name in applying and name not in hidden
        width = max((cell_len(self.fields[name].label) for name in applying if name not in hidden), default=0)
        for label in self._labels:
            label.styles.width = width + 2
        for place, heading in self._headings.items():
            under = takewhile(lambda field: isinstance(field, Field), self._layout[place + 1 :])
            names = [field.name for field in under if isinstance(field, Field)]
            heading.display = any(name in applying and name not in hidden for name in names)
        self.fold.display = bool(hidden) or (self.fold.is_open and bool(folded))
        line = "▾ Fewer options" if self.fold.is_open else f"▸ More options ({len(hidden)})"
        if str(self.fold.content) != line:
            self.fold.update(line)
        if self.is_mounted and isinstance(self.screen, ModalScreen):
            # Textual's automatic height would count the rows that scroll, and push a dialog's buttons out.
            rows = self.query_one(_Fields)
            lines = sum(1 + row.has_class("section") for row in rows.children if row.display)
            rows.styles.height = min(lines, max(3, self.app.size.height // 2 - 2))

    def _is_folded(self, place: int) -> bool:
        """A heading goes with the field after it."""
        return next((one.folded for one in self._layout[place:] if isinstance(one, Field)), False)

    def _is_changed(self, field: Field) -> bool:
        widget = self.inputs[field.name]
        if isinstance(widget, Menu):
            return widget.value != (field.default if field.default in widget.values else widget.values[0])
        return widget.value != _typed(field.default)

    def _show_help(self) -> None:
        if self.fold.has_focus:
            self.query_one(".hint", Static).update("Most jobs need none of these. Enter shows or hides them.")
        for name, row in self._rows.items():
            row.set_class(row.has_focus_within, "current")
            if row.has_focus_within:
                field = self.fields[name]
                about = field.option_help[self.choice(name).value] if field.option_help else field.help
                self.query_one(".hint", Static).update(rich(self._with_labels(about)))

    def _applies(self, field: Field) -> bool:
        if field.when is None:
            return True
        return field.when({name: menu.value for name, menu in self.inputs.items() if isinstance(menu, Menu)})

    def _value(self, field: Field) -> Any:
        widget = self.inputs[field.name]
        if isinstance(widget, Menu):
            return widget.value
        text = widget.value.strip()
        try:
            if not text and field.required:
                raise InputError("", field.help or "Fill it in.")
            return field.parse(text) if text else None
        except InputError as error:
            raise InputError(f"{field.label} is {quoted(text) if text else 'blank'}.", error.hint) from None
        except (ValueError, OverflowError):
            wanted = path.__doc__ if field.is_path else field.parse.__doc__
            raise InputError(f"{field.label} is {quoted(text)}.", f"Give {wanted}.") from None


def _typed(value: Any) -> str:
    if isinstance(value, list | tuple):
        return "; ".join(map(_typed, value))
    return "" if value is None else str(value).removesuffix(".0" if isinstance(value, float) else "")


def _input(field: Field) -> Input | Menu:
    if field.options:
        return Menu(field.options, field.default, id=field.name)
    suggester = PathSuggester() if field.is_path or field.parse is path else None
    return Input(_typed(field.default), field.blank, suggester=suggester, compact=True, id=field.name)
