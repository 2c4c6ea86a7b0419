"""Fetching a dataset from its publisher. No file is kept until every checksum has been met."""

import hashlib
import http.client
import shutil
import tarfile
import tempfile
import urllib.request
import zipfile
from pathlib import Path

from curator.control import OnProgress, Progress, StopSignal, raise_if_stopped
from curator.errors import InputError
from curator_datasets.card import Card, Download

MAX_BYTES = 100_000_000  # for a download whose card gives no size
TIMEOUT_SECONDS = 30


def fetch(
    card: Card, folder: Path, progress: OnProgress | None = None, stop: StopSignal | None = None
) -> list[Path]:
    """Put the card's files into `folder`, and return their paths. Nothing there is overwritten."""
    if not card.downloads:
        raise InputError(
            f"{card.name} has no stable address with a known checksum.", f"Get it yourself from {card.home}"
        )
    targets = [folder / name for download in card.downloads for name in download.file_names]
    if taken := [target for target in targets if target.exists()]:
        raise InputError(
            f"{taken[0]} is already there.", "Use that copy, or choose another folder with --into."
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".curator-", dir=folder) as scratch:
            for download in card.downloads:
                _receive(download, Path(scratch), progress, stop)
                _unpack(download, Path(scratch) / download.name, Path(scratch))
            return [(Path(scratch) / target.name).rename(target) for target in targets]
    except (OSError, http.client.HTTPException) as error:
        raise InputError(
            f"Cannot fetch {card.name} into {folder}: {getattr(error, 'reason', error)}.",
            f"Check the connection and the folder, or get it yourself from {card.home}",
        ) from error


def _unpack(download: Download, archive: Path, folder: Path) -> None:
    """Take the card's members out of a zip or tar archive. Their names come from the card, never from it."""
    for member, name in zip(download.members, download.file_names, strict=False):
        with (folder / name).open("wb") as target:
            if zipfile.is_zipfile(archive):
                with zipfile.ZipFile(archive) as zipped:
                    shutil.copyfileobj(zipped.open(member), target)
            else:
                with tarfile.open(archive) as tarred:
                    shutil.copyfileobj(tarred.extractfile(member), target)  # type: ignore[misc]


def _receive(download: Download, folder: Path, progress: OnProgress | None, stop: StopSignal | None) -> None:
    algorithm, expected = download.checksum.split(":")
    digest, received = hashlib.new(algorithm, usedforsecurity=False), 0
    with (
        urllib.request.urlopen(download.url, timeout=TIMEOUT_SECONDS) as reply,
        (folder / download.name).open("wb") as target,
    ):
        total = download.size or reply.length
        while received <= (download.size or MAX_BYTES) and (chunk := reply.read(1 << 16)):
            raise_if_stopped(stop)
            digest.update(chunk)
            received += target.write(chunk)
            if progress:
                progress(Progress(f"Fetching {download.name}", received, total))
    if digest.hexdigest() != expected:
        raise InputError(
            f"{download.url} does not match its checksum, so nothing was kept.",
            "Try again. If it fails again, the publisher has changed the file.",
        )
