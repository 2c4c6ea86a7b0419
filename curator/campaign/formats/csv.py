"""Tasks as a CSV file to fill in."""

from pathlib import Path

import polars as pl

from curator.campaign.form import Form
from curator.campaign.formats.declaring import ExportFormat
from curator.campaign.formats.tables import task_table
from curator.output.spreadsheet import write_draft


def _write(path: Path, form: Form, tasks: pl.DataFrame) -> None:
    write_draft(path, task_table(tasks, form))


FORMAT = ExportFormat(".csv", _write)
