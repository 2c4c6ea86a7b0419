"""The dialog that exports a plan, from the Plan screen or the Campaign screen."""

from typing import TYPE_CHECKING, Any

from curator.campaign.formats import FORMATS, suggested_path

from ..desk import declaration, free_path
from ..screens.page import Page
from ..widgets.fields import declared_fields
from .dialog import ResultDialog

if TYPE_CHECKING:
    from curator.campaign.form import Form

FORMAT_HELP = {
    "csv": "A table to fill in, which any spreadsheet opens.",
    "xlsx": "A workbook whose answer cells accept only the scale.",
    "html": "People answer in a browser, with no network, and send a small file back.",
    "jsonl": "For a program to fill in.",
    "label-studio": "Tasks and a labelling setup for your Label Studio server.",
    "potato": "Items and a config for a Potato server.",
    "quotas": "How many answers each still needs, for a platform that chooses the items itself.",
}


def export(page: Page) -> None:
    desk = page.desk

    def named(values: dict[str, Any]) -> dict[str, Any]:
        suggested = suggested_path(values["format"], values["per_person"])
        return values | {"out": values.get("out") or free_path(suggested)}

    def write(values: dict[str, Any], *_: object) -> Any:
        values |= named(values)  # so that the command names the file that was written
        return desk.run("export", values)

    def finish(values: dict[str, Any]) -> None:
        page.app.reload()
        page.app.push_screen(ResultDialog("Exported", values["result"].blocks()))

    def ask(form: "Form") -> None:
        changes: dict[str, dict[str, Any]] = {
            "format": {
                "options": [(title, name) for name, (_, title) in FORMATS.items()],
                "default": "csv",
                "option_help": FORMAT_HELP,
            },
            "out": {"blank": f"{free_path('tasks.csv')}, or as the format has it"},
            "question": {"blank": form.question},
            "scale": {"blank": str(form.scale)},
        }
        first = ["format", "out", "per_person", "question", "scale"]
        page.ask(
            "Export the latest plan",
            declared_fields(declaration("export").options, page.view.nouns, first, changes=changes),
            finish,
            verb="export",
            intro=""
            if page.view.titled["items"]
            else "People will see bare ids: press esc, then A, to add titles.",
            command=lambda values: desk.line("export", named(values)),
            work=write,
        )

    if page.has_file():
        page.app.work.fetch(page, "form", desk.project.form, ask)
