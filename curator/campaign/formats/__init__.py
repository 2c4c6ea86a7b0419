"""The files that tasks travel in. A new format is an `ExportFormat` in this package, and a line here."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from curator.campaign.formats.interface import ExportFormat

# Each name with its place and its title in a menu. Modules load late, so that `--help` stays quick.
FORMATS = {
    "csv": ("tables.CSV", "CSV"),
    "xlsx": ("xlsx.FORMAT", "Excel workbook"),
    "html": ("page.FORMAT", "a web page for each person"),
    "jsonl": ("tables.JSONL", "JSON Lines"),
    "label-studio": ("label_studio.FORMAT", "Label Studio"),
    "potato": ("potato.FORMAT", "Potato"),
    "quotas": ("tables.QUOTAS", "quotas, for Polis and the like"),
}
# The hidden tab of an exported workbook, which holds what its cells accept.
CHOICES_TAB = "Choices"


def export_format(name: str) -> "ExportFormat":
    module, _, attribute = FORMATS[name][0].partition(".")
    return getattr(import_module(f"{__name__}.{module}"), attribute)


def suggested_path(name: str, per_person: bool = False) -> str:
    format = export_format(name)
    is_folder = format.sends_tasks and (per_person or format.config or format.for_one_person)
    return f"tasks-{name}" if is_folder else f"{format.stem}{format.ending}"
