"""The dialogs that change a project's data or write it out."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.shell import command_line
from curator.text import count, quoted, shortened, some

from ..desk import free_path
from ..screens.base import ProjectScreen
from ..widgets.fields import YES_NO, Field, path, share
from .dialog import Reading

if TYPE_CHECKING:
    import polars as pl

    from curator.data.results import AttributesReport

Values = dict[str, Any]


def _side(page: ProjectScreen, label: str) -> Field:
    return Field("side", label, options=[(page.view.nouns[side], side) for side in page.view.sides])


def _options(values: Values) -> Values:
    return {name: value for name, value in values.items() if value is not None and name != "file"}


def add_attributes(page: ProjectScreen) -> None:
    desk = page.desk
    fields = [
        Field("file", "File", "A row for each user or item. → completes a name.", path, required=True),
        _side(page, "It describes"),
        Field("id", "Id column", "A name, or a position from 1.", blank="as found"),
        Field("label", "Title column", "What people are shown in place of the id.", blank="as found"),
        Field(
            "names",
            "Column names",
            "For a file with no header, as in id,age,region.",
            blank="from the header",
        ),
        Field("encoding", "Encoding", blank="as found"),
        Field("force", "Force", "Store it even if it seems to describe the other side.", options=YES_NO),
    ]

    def store(values: Values, dry_run: bool = False) -> "AttributesReport":
        return desk.project.attributes(values["file"], **_options(values), dry_run=dry_run)

    def command(values: Values) -> str:
        return desk.command("attributes", values.get("file", "FILE"), **_options(values))

    def confirm(values: Values) -> None:
        report = values.pop("result")
        sentences = [
            f"It describes {count(report.entities, report.noun)}: {some(report.attributes, 12) or 'titles'}.",
            *report.warnings,
        ]
        if report.label_column:
            sentences.append(f"Their titles come from {quoted(report.label_column)}.")
        if report.new_entities:
            sentences.append(f"New, with no observations: {count(report.new_entities, report.noun)}.")
        _confirm(page, "Add these attributes?", sentences, "add", command(values), lambda: store(values))

    page.ask(
        "Add titles and attributes",
        fields,
        confirm,
        intro="You will see what the file holds before anything is written.",
        verb="look",
        command=command,
        work=lambda values, *_: store(values, dry_run=True),
        scripted=False,
    )


def take_back(page: ProjectScreen) -> None:
    project = page.desk.project

    def command(values: Values) -> str:
        return page.desk.command("import", undo_number=values["undo"])

    def confirm(values: Values) -> None:
        report, undo = values["result"], partial(project.import_, undo=values["undo"])
        empties = not (report.users or report.items)
        _confirm(page, "Undo it?", report.summary[:-1], "undo", command(values), undo, empties)

    def offer(listed: "pl.DataFrame") -> None:
        if listed.is_empty():
            page.app.tell("There is no import and no file of attributes to undo.")
            return
        rows = listed.reverse().to_dicts()
        options = [
            (f"{row['number']}  {shortened(Path(row['files']).name, 40)}", row["number"]) for row in rows
        ]
        about = {
            row[
                "number"
            ]: f"{row['command']}, {count(row['rows'], 'rows')}, {row['added_at']:%Y-%m-%d %H:%M} UTC"
            for row in rows
        }
        page.ask(
            "Undo an import or a file of attributes",
            [Field("undo", "Take back", options=options, option_help=about)],
            confirm,
            intro="All that came after it stays, and so does every collected answer.",
            verb="look",
            command=command,
            work=lambda values, *_: project.import_(undo=values["undo"], dry_run=True),
            scripted=False,
        )

    page.app.work.fetch(page, "imports", project.imports, offer)


def _confirm(
    page: ProjectScreen,
    title: str,
    sentences: Sequence[str],
    verb: str,
    command: str,
    work: Callable[[], object],
    empties: bool = False,
) -> None:
    def done(_: object) -> None:
        page.did(command)
        if empties:
            page.app.tell("The project is empty now. Open a file to import into it.")
            page.app.switch_mode("start")
        page.app.reload()

    def answered(agreed: bool | None) -> None:
        if agreed:
            page.app.work.start("Writing", lambda *_: work(), done)

    page.app.push_screen(Reading(title, sentences, verb), answered)


def exclude_where(page: ProjectScreen) -> None:
    desk = page.desk
    fields = [
        _side(page, "Among the"),
        Field("where", "Where", "A condition on an attribute, as in moderated!=1.", required=True),
        Field("undo", "Then", options=(("exclude them", False), ("bring them back", True))),
    ]

    def done(values: Values) -> None:
        report = values["result"]
        change = "count again" if report.undone else "stopped counting"
        page.app.tell(
            f"{count(report.entities, report.noun)} {change}, with {report.observations:,} observations."
        )
        page.app.reload()

    page.ask(
        "Exclude by attribute",
        fields,
        done,
        command=lambda values: desk.command("exclude", **values),
        work=lambda values, *_: desk.project.exclude(**values),
    )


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


Values = dict[str, Any]
WHAT = {
    "split": "A random test set, all of it in the core of the training rows.",
    "train": "Everything but a planned test's pairs, so that the test can judge the model.",
    "core": "Only the observations in the core at this rank.",
    "test": "A planned test's answers with their probabilities, ready to publish.",
}


def write_data(page: ProjectScreen) -> None:
    desk = page.desk
    kinds = ("a train/test split", "the training data", "the core", "the planned test")
    fields = [
        Field("what", "Write", options=list(zip(kinds, WHAT, strict=True)), option_help=WHAT),
        Field(
            "share",
            "Test share",
            "",
            share,
            0.2,
            required=True,
            when=lambda chosen: chosen["what"] == "split",
        ),
        Field(
            "format",
            "For",
            options=(("any program (CSV)", "csv"), ("RecBole", "recbole"), ("LensKit", "lenskit")),
        ),
        Field("out", "Folder", "", path, free_path("data"), required=True),
    ]

    def call(values: Values) -> tuple[str, Values]:
        what, keywords = values["what"], {name: values.get(name) for name in ("out", "format")}
        if what == "split":
            return "split", {"rank": desk.rank, "share": values.get("share"), **keywords}
        return "dump", ({"rank": desk.rank} if what == "core" else {"part": what}) | keywords

    def write(values: Values, *_: object) -> tuple[str, ...]:
        verb, keywords = call(values)
        result = getattr(desk.project, verb)(**keywords)
        return result.summary if verb == "split" else (f"Wrote {count(result, 'rows')} to {values['out']}.",)

    def command(values: Values) -> str:
        verb, keywords = call(values)
        return desk.command(verb, **keywords)

    page.ask(
        "Write the data out",
        fields,
        lambda values: page.app.push_screen(Reading("Written", values["result"])),
        verb="write",
        command=command,
        work=write,
    )
