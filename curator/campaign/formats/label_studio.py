"""Label Studio: tasks and a labelling config out, and its JSON export back."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.form import Form
from curator.campaign.formats.interface import ExportFormat, Place, Reply, as_text
from curator.campaign.renderer import render

# Where each kind of control keeps its answer.
_VALUE_KEYS = ("choices", "rating", "number", "text")


def _write_tasks(path: Path, form: Form, tasks: pl.DataFrame) -> None:
    rows = tasks.select("task_id", "user", "item", text=form.shown, wording=pl.lit(form.wording)).iter_rows(
        named=True
    )
    lines = (json.dumps({"data": row}, ensure_ascii=False) for row in rows)
    path.write_text("[\n" + ",\n".join(lines) + "\n]\n", encoding="utf-8", newline="")


def _write_config(path: Path, form: Form, task_files: Sequence[str]) -> None:
    path.write_text(render("label-studio.xml", form=form), encoding="utf-8", newline="")


def _read(where: Place, record: Mapping[str, Any]) -> Iterator[Reply] | None:
    is_task = isinstance(record.get("data"), dict) and "task_id" in record["data"]
    return _task_replies(where, record) if is_task else None


def _task_replies(where: Place, task: Mapping[str, Any]) -> Iterator[Reply]:
    """A reply for each annotation. Drafts and predictions are no replies."""
    task_id, wording = as_text(task["data"]["task_id"]), as_text(task["data"].get("wording"))
    yield Reply(where, task_id)
    for annotation in task.get("annotations") or ():
        controls = {part.get("from_name"): part.get("value") for part in annotation.get("result") or ()}
        declined = bool(control_answers(controls.pop("decline", None)))
        predicate = "".join(control_answers(controls.pop("predicate", None))[:1])
        # The curator may have swapped the control for one of another name.
        values = [controls["value"]] if "value" in controls else controls.values()
        skipped = declined or bool(annotation.get("was_cancelled"))
        for text in [text for value in values for text in control_answers(value)] or [""]:
            time = as_text(annotation.get("updated_at"))
            yield Reply(where, task_id, text, predicate, skipped, time, wording=wording)


def control_answers(value: Any) -> list[str]:
    """The answers in `{"rating": 4}`, `[{"number": 3.5}]`, `{"choices": ["a"]}` or a bare value."""
    if isinstance(value, list):
        return [text for entry in value for text in control_answers(entry)]
    if isinstance(value, dict) and value.keys() & _VALUE_KEYS:
        return control_answers([value.get(key) for key in _VALUE_KEYS])
    return [] if value in (None, "", {}) else [as_text(value)]


FORMAT = ExportFormat(
    ".json",
    _write_tasks,
    advice="Paste {config} into a project's labelling setup, and import the JSON. "
    "Collect its JSON export, the only one that shows skips.",
    config=("config.xml", _write_config),
    read=_read,
)
