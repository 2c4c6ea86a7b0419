"""Tasks as one web page that needs no network."""

import hashlib
from pathlib import Path

import polars as pl

from curator.campaign.answer_page import answer_page
from curator.campaign.form import Form
from curator.campaign.formats.declaring import ExportFormat
from curator.campaign.scale import CANT_ANSWER
from curator.campaign.serving.settings import ServeSettings


def write_page(path: Path, form: Form, tasks: pl.DataFrame) -> None:
    rows, people = tasks.with_columns(title=form.shown).to_dicts(), tasks["name"].unique()
    is_shared = len(people) > 1 and form.kind == "bipartite"
    shown = [
        {
            "id": row["task_id"],
            "key": _storage_key(form, row["task_id"]),
            "title": row["title"],
            "titles": None,
            "person": row["user"] if is_shared else None,
        }
        for row in rows
    ]
    page = answer_page(
        "tasks-offline.html",
        ["tasks-offline.js"],
        form,
        ServeSettings().page_languages(form.question),
        tasks=shown,
        person=rows[0]["user"] if len(people) == 1 else None,
        answers_file=f"answers-{people[0]}-{rows[0]['task_id']}.csv",
        wording=form.wording,
        cant_answer=CANT_ANSWER,
    )
    path.write_text(page.html, encoding="utf-8", newline="")


def _storage_key(form: Form, task_id: str) -> str:
    """Browsers share one storage among local files, so the key holds all that an answer is an answer to."""
    asked = (form.project, form.question, form.scale.to_json(), task_id)
    return hashlib.sha256(repr(asked).encode()).hexdigest()[:24]


FORMAT = ExportFormat(
    ".html",
    write_page,
    advice="Send {what}. It saves the file that `curator collect` reads.",
    for_one_person=True,
)
