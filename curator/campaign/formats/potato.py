"""Potato: items and a config out, and its annotations back."""

import html
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from curator.campaign.form import Form
from curator.campaign.formats.interface import ExportFormat, Place, Reply, as_text
from curator.campaign.renderer import render


def _write_items(path: Path, form: Form, tasks: pl.DataFrame) -> None:
    # Potato shows an item's text as HTML.
    text = form.shown.map_elements(lambda text: html.escape(text, quote=False), pl.String)
    items = tasks.select(id="task_id", text=text, item="item", assigned_annotators=pl.concat_list("name"))
    path.write_text(items.write_ndjson(), encoding="utf-8", newline="")


def _write_config(path: Path, form: Form, item_files: Sequence[str]) -> None:
    path.write_text(render("potato.yaml", form=form, item_files=item_files), encoding="utf-8", newline="")


def _read(where: Place, record: Mapping[str, Any]) -> Iterator[Reply] | None:
    return _annotation_replies(where, record) if "instance_id" in record and "task_id" not in record else None


def _annotation_replies(where: Place, record: Mapping[str, Any]) -> Iterator[Reply]:
    """From JSON Lines, with `labels` by question and label, or from CSV, with `question.label` columns."""
    given: dict[str, list[str]] = {}
    for question, value in _answers(record):
        if as_text(value).strip():
            given.setdefault(question, []).append(as_text(value))
    skipped, predicate = bool(given.pop("decline", None)), given.pop("predicate", [""])[0]
    # The curator may have swapped the question for one of another name.
    texts = given.get("value") or [text for texts in given.values() for text in texts]
    for text in texts or [""]:
        yield Reply(where, as_text(record["instance_id"]), text, predicate, skipped)


def _answers(record: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for question, labels in (record.get("labels") or {}).items():
        yield from ((question, value) for value in labels.values())
    for column, value in record.items():
        if "." in column:
            yield column.partition(".")[0], value


FORMAT = ExportFormat(
    ".jsonl",
    _write_items,
    stem="items",
    advice="In {folder}, run `potato start {config_name}`. That file explains the links.",
    config=("config.yaml", _write_config),
    read=_read,
)
