"""Tasks as one web page that needs no network."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.answer_page import answer_page
from curator.campaign.form import Form, FormSettings, build_form
from curator.campaign.formats.interface import ExportFormat, Writer
from curator.campaign.serving.cards import ItemCards
from curator.campaign.serving.settings import ItemAttributes, ServeSettings, load_settings
from curator.store import links
from curator.store.database import Connection
from curator.store.scale import CANT_ANSWER


@dataclass(frozen=True)
class PageWriter:
    """`names` are by id, so a pseudonym has none."""

    settings: ServeSettings = field(default_factory=ServeSettings)
    cards: ItemCards | None = None
    names: Mapping[str, str] = field(default_factory=dict)

    def __call__(self, path: Path, form: Form, tasks: pl.DataFrame) -> None:
        rows, people = tasks.with_columns(title=form.shown).to_dicts(), tasks["name"].unique()
        is_shared = len(people) > 1 and form.kind == "bipartite"
        shown = [
            {
                "id": row["task_id"],
                "key": _storage_key(form, row["task_id"]),
                "title": row["title"],
                "titles": self._titles(row),
                "person": self._name(row) if is_shared else None,
            }
            for row in rows
        ]
        page = answer_page(
            "tasks-offline.html",
            ["tasks-offline.js"],
            form,
            self.settings.page_languages(form.question),
            shown,
            person=self._name(rows[0]) if len(people) == 1 else None,
            answers_file=f"answers-{people[0]}-{rows[0]['task_id']}.csv",
            wording=form.wording,
            cant_answer=CANT_ANSWER,
        )
        path.write_text(page.html, encoding="utf-8", newline="")

    def _name(self, row: Mapping[str, Any]) -> str:
        return self.names.get(row["user"], row["user"])

    def _titles(self, row: Mapping[str, Any]) -> dict[str, str] | None:
        """A graph's pseudonyms find no card, and keep the title that they have."""
        card = self.cards.card(row["user"], row["item"]) if self.cards else {}
        return card.get("titles") if card.get("title") == row["title"] else None


def _in_served_languages(
    connection: Connection, project: Path | None, given: FormSettings
) -> tuple[Form, Writer]:
    """The served page's question and scale count where the project has none. Its images need a network."""
    settings = load_settings(project).model_copy(update={"items": ItemAttributes()})
    form = build_form(connection, given.over(settings.form))
    names = dict(links.people(connection).select("user", "label").drop_nulls().iter_rows())
    if not (project and settings.languages):
        return form, PageWriter(settings, names=names)
    cards = ItemCards(connection, form, settings, project.parent, every=False)
    texts = settings.model_dump_json(include={"languages"}, exclude_defaults=True)
    return replace(form, texts=texts), PageWriter(settings, cards, names)


def _storage_key(form: Form, task_id: str) -> str:
    """Browsers share one storage among local files, so the key holds all that an answer is an answer to."""
    asked = (form.project, form.question, form.scale.to_json(), task_id)
    return hashlib.sha256(repr(asked).encode()).hexdigest()[:24]


FORMAT = ExportFormat(
    ".html",
    PageWriter(),
    advice="Send {what}. It saves the file that `curator collect` reads.",
    for_one_person=True,
    for_project=_in_served_languages,
)
