"""A menu, and the completion of paths."""

from typing import Any, ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.suggester import Suggester
from textual.widgets import Select

from ..wording import one_line
from .fields import Options, path


class PathSuggester(Suggester):
    def __init__(self) -> None:
        super().__init__(use_cache=False, case_sensitive=True)

    async def get_suggestion(self, value: str) -> str | None:
        folder, slash, start = value.rpartition("/")
        try:
            names = sorted(child.name + "/" * child.is_dir() for child in path(folder + slash).iterdir())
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
