"""The dialogs that hand tasks out and take answers back."""

from typing import TYPE_CHECKING, Any

from curator.campaign.formats import FORMATS, suggested_path
from curator.campaign.people import owed_sentence
from curator.campaign.results import Collection
from curator.errors import InputError
from curator.text import count

from ..desk import free_path
from ..screens.page import Page
from ..widgets.fields import YES_NO, Field, amount, path, whole
from .collection import CollectionPreview
from .dialog import Reading

if TYPE_CHECKING:
    from curator.campaign.form import Form

Values = dict[str, Any]
FORMAT_MENU = tuple((title, name) for name, (_, title) in FORMATS.items())
AUDIENCES = (("a technical reader", "technical"), ("a council", "council"))
KEEP = (("refuse them", None), ("keep the first", "first"), ("keep the latest", "latest"))


def _finish(page: Page, title: str, sentences: list[str]) -> None:
    page.app.reload()
    page.app.push_screen(Reading(title, sentences))


def export(page: Page) -> None:
    desk = page.desk

    def keywords(values: Values) -> Values:
        return values | {
            "out": values.get("out") or free_path(suggested_path(values["format"], values["per_person"]))
        }

    def write(values: Values, *_: object) -> Any:
        values |= keywords(values)  # so that the command names the file that was written
        return desk.project.export(**values)

    def ask(form: "Form") -> None:
        fields = [
            Field("format", "Format", "Left and right change it.", options=FORMAT_MENU),
            Field(
                "out",
                "Write to",
                "A file, or a new folder for several files.",
                path,
                blank="a new name, as below",
            ),
            Field(
                "per_person", "One per person", "A person's file holds only their own tasks.", options=YES_NO
            ),
            Field("pseudonyms", "Pseudonyms", "Hide people's ids. Collect maps them back.", options=YES_NO),
            Field("question", "Question", "What people are asked.", blank=form.question),
            Field(
                "scale",
                "Scale",
                "stars, half-stars, agree, yes-no, text, 1..7, or cat,dog.",
                blank=str(form.scale),
            ),
            Field(
                "round", "Remind of round", "Write again what is still out from a round.", whole, blank="no"
            ),
        ]
        page.ask(
            "Export the latest plan",
            fields,
            lambda values: _finish(page, "Exported", values["result"].summary),
            verb="export",
            command=lambda values: desk.command("export", **keywords(values)),
            work=write,
        )

    if page.has_file():
        page.app.work.fetch(page, "form", desk.project.form, ask)


def collect(page: Page) -> None:
    desk = page.desk
    fields = [
        Field(
            "files",
            "Answers",
            "A returned file, or a folder of them. → completes a name.",
            path,
            required=True,
        ),
        Field("keep", "Conflicts", "When a task has two answers, or a later skip or clearing.", options=KEEP),
    ]

    def take(values: Values, skip_problems: bool | None) -> None:
        if skip_problems is None:
            return
        keywords = {"keep": values["keep"], "skip_problems": skip_problems}

        def done(result: Collection) -> None:
            page.did(desk.command("collect", values["files"], **keywords))
            page.app.tell(" ".join(result.summary))
            page.app.reload()

        page.app.work.start("Collecting", lambda *_: desk.project.collect(values["files"], **keywords), done)

    if page.has_file():
        page.ask(
            "Collect answers",
            fields,
            lambda values: page.app.push_screen(
                CollectionPreview(values["result"]), lambda skip: take(values, skip)
            ),
            verb="preview",
            command=lambda values: desk.command(
                "collect", values.get("files", "FILE"), keep=values["keep"], dry_run=True
            ),
            work=lambda values, *_: desk.project.collect(**values, dry_run=True),
            scripted=False,
        )


def expire(page: Page) -> None:
    desk = page.desk

    def work(values: Values, *_: object) -> list[str]:
        if values["hand_over"]:
            if not values["user"] or values["older_than"]:
                raise InputError(
                    "Handing over takes all of one person's tasks.", "Give a person, and no age."
                )
            plan = desk.project.hand_over(values["user"])
            return [*plan.summary, f"Export plan {plan.plan_id} to send them."]
        expired = desk.project.expire(older_than=values["older_than"], user=values["user"])
        return [f"{count(expired, 'tasks')} expired."]

    page.ask(
        "Give up on tasks that are still out",
        [
            Field(
                "older_than",
                "Older than, in days",
                "Late answers can still be collected.",
                amount,
                0,
                required=True,
            ),
            Field("user", "Person", "An id, to give up on that person's tasks alone.", blank="everyone"),
            Field("hand_over", "Hand over", "Plan all that person's items for others.", options=YES_NO),
        ],
        lambda values: _finish(page, "Given up", values["result"]),
        verb="expire",
        command=lambda values: desk.command("expire", **values),
        work=work,
    )


def owed(page: Page) -> None:
    desk = page.desk
    about = "A row for each person, with the price of their answers in each round."
    page.ask(
        "Write what each person is owed",
        [Field("owed", "Write to", about, path, free_path("owed.csv"), required=True)],
        lambda values: _finish(page, "Written", [owed_sentence(values["result"].owed, values["owed"])]),
        verb="write",
        command=lambda values: desk.command("status", **values),
        work=lambda values, *_: desk.project.status(**values),
    )


def undo(page: Page) -> None:
    desk = page.desk
    page.ask(
        "Undo a collection",
        [
            Field(
                "collection",
                "Collection",
                "Its answers leave the data. The files can be collected again.",
                whole,
                blank="the latest",
            )
        ],
        lambda values: _finish(page, "Undone", values["result"].summary),
        verb="undo",
        command=lambda values: desk.command("collect", undo=True, **values),
        work=lambda values, *_: desk.project.collect(undo=True, **values),
    )


def report(page: Page, group: str | None = None) -> None:
    desk = page.desk

    def ask(form: "Form") -> None:
        usual = "council" if form.scale.values == [1, 0, -1] else "technical"
        fields = [
            Field(
                "out",
                "Write to",
                "The Markdown goes beside it.",
                path,
                free_path("report.html"),
                required=True,
            ),
            Field(
                "audience",
                "For",
                "A council's report has no ranks and cores.",
                default=usual,
                options=AUDIENCES,
            ),
            Field(
                "rank", "Rank", "", whole, desk.rank, when=lambda choices: choices["audience"] == "technical"
            ),
            Field("group", "Groups", "An attribute.", default=group, blank="the latest plan's, or Polis's"),
        ]
        page.ask(
            "Write a report",
            fields,
            lambda values: _finish(page, "Written", values["result"].summary),
            verb="write",
            command=lambda values: desk.command("report", **values),
            work=lambda values, *_: desk.project.report(**values),
        )

    page.app.work.fetch(page, "form", desk.project.form, ask)
