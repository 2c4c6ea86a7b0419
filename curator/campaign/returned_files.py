"""Which files a collection reads, and in what order, since that settles replies that carry no time."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime
from itertools import accumulate, pairwise
from pathlib import Path
from typing import NamedTuple

from curator.errors import InputError
from curator.store.standing import as_copy

JSON_ENDINGS = (".json", ".jsonl", ".ndjson")
WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xls", ".ods")
EXPECTED = "Give files from `curator export`, filled in, or an export of Label Studio or Potato."
_ENDINGS = (".csv", ".tsv", ".txt", *WORKBOOK_ENDINGS, *JSON_ENDINGS)
# Files that were copied or unpacked together have times this close, which say nothing of their order.
_TOGETHER_SECONDS = 2


class ReturnedFile(NamedTuple):
    """One that is `nested` was found in a subfolder, where much else may lie."""

    path: Path
    nested: bool = False


def returned_files(paths: Sequence[Path]) -> tuple[list[ReturnedFile], list[Path]]:
    """The files to read, earliest first, and the other files in the folders."""
    files, others = [], []
    for path in paths:
        if not path.is_dir():
            files.append(ReturnedFile(path))
            continue
        inside = _visible_files(path)
        if not (readable := [file for file in inside if file.suffix.lower() in _ENDINGS]):
            raise InputError(f"The folder {path} holds no table and no JSON file.", EXPECTED)
        files += [ReturnedFile(file, file.parent != path) for file in _as_saved(readable)]
        others += [file for file in inside if file.suffix.lower() not in _ENDINGS]
    return _copies_in_order(list(dict.fromkeys(files))), others


def saved_at(path: Path) -> datetime:
    """In UTC. A sheet or a member of an archive has the time of its file."""
    seconds = next(place for place in (path, *path.parents) if place.exists()).stat().st_mtime
    return datetime.fromtimestamp(max(seconds, 0), UTC).replace(tzinfo=None)


def _copies_in_order(files: list[ReturnedFile]) -> list[ReturnedFile]:
    """Copies of one file swap places as needed, since a shell lists `answers (1).csv` first."""
    families = [(file.path.parent, as_copy(file.path.name)[0]) for file in files]
    waiting: dict[tuple[Path, str], list[ReturnedFile]] = {}
    for family, file in sorted(zip(families, files, strict=True), key=lambda f: as_copy(f[1].path.name)[1]):
        waiting.setdefault(family, []).append(file)
    return [waiting[family].pop(0) for family in families]


def _visible_files(folder: Path) -> list[Path]:
    # Office leaves lock files beside an open sheet, and macOS its own beside any file.
    return [
        file
        for file in sorted(folder.rglob("*"))
        if file.is_file() and not any(part.startswith((".", "~$")) for part in file.relative_to(folder).parts)
    ]


def _as_saved(files: Iterable[Path]) -> list[Path]:
    timed = sorted((file.stat().st_mtime, file) for file in files)
    gaps = (later - earlier > _TOGETHER_SECONDS for (earlier, _), (later, _) in pairwise(timed))
    batches = dict(zip((file for _, file in timed), accumulate(gaps, initial=0), strict=True))
    return sorted(batches, key=lambda file: (batches[file], _naturally(file)))


def _naturally(file: Path) -> str:
    """So that `week-9` comes before `week-10`, and `ann` before `ann-corrected`."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(file.with_suffix("")))
