"""The dialogs that change a project's data or write it out."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from curator.data.reports import UndoReport
from curator.shell import command_line
from curator.text import count, shortened

from ..desk import declaration, free_path
from ..screens.base import ProjectScreen
from ..widgets.fields import Field, declared_fields, path
from .dialog import ResultDialog

if TYPE_CHECKING:
    import polars as pl

    from curator.output.result import Result

Values = dict[str, Any]


class Output(NamedTuple):
    about: str
    command: str
    part: str | None = None
    takes_rank: bool = False


OUTPUTS = {
    "a train/test split": Output(
        "A random test set, all in the core of the training rows.", "split", None, True
    ),
    "the training data": Output("All but a planned test's answers, so that it can judge the model.", "dump"),
    "the core": Output("Only the observations in the core at this rank.", "dump", None, True),
    "the planned test": Output("Its answers with their probabilities, ready to publish.", "dump", "test"),
    "everything": Output("With a planned test's answers. Do not train on this.", "dump", "all"),
}


def _sides(page: ProjectScreen) -> Values:
    """The field that chooses a side, in the data's own nouns. Items are the likelier to be meant."""
    return {"options": [(page.view.nouns[side], side) for side in reversed(page.view.sides)]}


def add_attributes(page: ProjectScreen) -> None:
    changes = {"data": {"required": True, "blank": ""}, "side": _sides(page)}
    _preview_then_run(
        page, "attributes", "Add titles and attributes", first=["data", "side"], changes=changes
    )


def exclude_where(page: ProjectScreen) -> None:
    undo = {"label": "Then", "help": "", "options": [("exclude them", False), ("bring them back", True)]}
    changes = {"side": _sides(page) | {"label": "Among the"}, "undo": undo}
    _preview_then_run(
        page, "exclude", "Exclude by attribute", first=["side", "where", "undo"], changes=changes
    )


def _preview_then_run(page: ProjectScreen, name: str, title: str, **form: Any) -> None:
    def confirm(report: "Result", values: Values) -> None:
        _confirm(page, title, report, page.desk.line(name, values), partial(page.desk.run, name, values))

    intro = "You will see what it would do before anything is written."
    page.ask_to_run(
        name, title, confirm, fixed={"dry_run": True}, intro=intro, verb="look", scripted=False, **form
    )


def _confirm(page: ProjectScreen, title: str, report: "Result", line: str, work: Callable[[], Any]) -> None:
    def done(result: object) -> None:
        page.did(line)
        if isinstance(result, UndoReport) and not (result.users or result.items):
            page.app.tell("The project is empty now. Open a file to import into it.")
            page.app.switch_mode("start")
        page.app.reload()

    def answered(agreed: bool | None) -> None:
        if agreed:
            page.app.work.start("Writing", lambda *_: work(), done)

    page.app.push_screen(ResultDialog(title, report.blocks(), "do it"), answered)


def take_back(page: ProjectScreen) -> None:
    project, title = page.desk.project, "Undo an import or a file of attributes"

    def line(values: Values) -> str:
        return page.desk.command("import", undo_number=values["undo"])

    def confirm(values: Values) -> None:
        _confirm(page, title, values["result"], line(values), partial(project.import_, undo=values["undo"]))

    def offer(listed: "pl.DataFrame") -> None:
        if listed.is_empty():
            page.app.tell("There is no import and no file of attributes to undo.")
            return
        options, about = [], {}
        for row in listed.reverse().to_dicts():
            number, size = row["number"], count(row["rows"], "rows")
            options.append((f"{number}  {shortened(Path(row['files']).name, 40)}", number))
            about[number] = f"{row['command']}, {size}, {row['added_at']:%Y-%m-%d %H:%M} UTC"
        page.ask(
            title,
            [Field("undo", "Take back", options=options, option_help=about)],
            confirm,
            intro="All that came after it stays, and so does every collected answer.",
            verb="look",
            command=line,
            work=lambda values, *_: project.import_(undo=values["undo"], dry_run=True),
            scripted=False,
        )

    page.app.work.fetch(page, "imports", project.imports, offer)


def keep_as_project(page: ProjectScreen) -> None:
    desk = page.desk
    name = free_path(f"{desk.files[0].name.split('.')[0] or 'project'}.duckdb")

    def save(values: Values, *_: object) -> Any:
        desk.view.save_as(values["into"])
        return type(desk.project).open(values["into"])

    def done(values: Values) -> None:
        desk.path, desk.project = values["into"], values["result"]
        page.app.tell(f"Kept as {desk.path}. You can go on now.")
        page.app.reload()

    page.ask(
        "Keep as a project",
        [Field("into", "Project", "Plans and worlds made so far go with it.", path, name, required=True)],
        done,
        intro="This data is only in memory. Marks, attributes and campaigns need a project file.",
        verb="keep",
        command=lambda values: command_line("import", *desk.files, **values, **desk.options),
        work=save,
    )


def write_data(page: ProjectScreen) -> None:
    desk, about = page.desk, {what: output.about for what, output in OUTPUTS.items()}
    changes: dict[str, Values] = {
        "share": {"when": lambda chosen: OUTPUTS[chosen["what"]].command == "split"},
        "out": {"default": free_path("data")},
    }
    options = {name: declaration("split").options[name] for name in ("share", "format", "out", "relevant")}
    fields = [
        Field("what", "Write", options=[(what, what) for what in OUTPUTS], option_help=about),
        *declared_fields(options, first=["share", "format", "out"], changes=changes),
    ]

    def call(values: Values) -> tuple[str, Values]:
        output, given = OUTPUTS[values["what"]], {name: values[name] for name in options if name in values}
        return output.command, given | ({"rank": desk.rank} if output.takes_rank else {"part": output.part})

    page.ask(
        "Write the data out",
        fields,
        lambda values: page.app.push_screen(ResultDialog("Written", values["result"].blocks())),
        verb="write",
        command=lambda values: desk.line(*call(values)),
        work=lambda values, *_: desk.run(*call(values)),
    )
