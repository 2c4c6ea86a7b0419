"""The dialogs that more than one screen opens: for an export, and for a report."""

from typing import TYPE_CHECKING, Any

from curator.campaign.formats import FORMATS, suggested_path

from ..desk import declaration, free_path
from ..screens.page import Page
from ..widgets.fields import declared_fields
from .dialog import ResultDialog

if TYPE_CHECKING:
    from curator.campaign.form import Form
    from curator.output.result import Result


def export(page: Page) -> None:
    desk = page.desk

    def named(values: dict[str, Any]) -> dict[str, Any]:
        suggested = suggested_path(values["format"], values["per_person"])
        return values | {"out": values.get("out") or free_path(suggested)}

    def write(values: dict[str, Any], *_: object) -> Any:
        values |= named(values)  # so that the command names the file that was written
        return desk.run("export", values)

    def ask(form: "Form") -> None:
        changes: dict[str, dict[str, Any]] = {
            "format": {"options": [(title, name) for name, (_, title) in FORMATS.items()], "default": "csv"},
            "out": {"blank": "a new name, as below"},
            "question": {"blank": form.question},
            "scale": {"blank": str(form.scale)},
        }
        first = ["format", "out", "per_person", "question", "scale"]
        page.ask(
            "Export the latest plan",
            declared_fields(declaration("export").options, page.view.nouns, first, changes=changes),
            lambda values: _finish(page, "Exported", values["result"]),
            verb="export",
            intro=""
            if page.view.titled["items"]
            else "People will see bare ids: press esc, then A, to add titles.",
            command=lambda values: desk.line("export", named(values)),
            work=write,
        )

    if page.has_file():
        page.app.work.fetch(page, "form", desk.project.form, ask)


def _finish(page: Page, title: str, result: "Result") -> None:
    page.app.reload()
    page.app.push_screen(ResultDialog(title, result.blocks()))
