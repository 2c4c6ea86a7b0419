"""From a path to the bytes behind it: plain, compressed, or a member of an archive."""

import bz2
import gzip
import io
import lzma
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO, Any

from curator.data.readers import limits
from curator.data.readers.table import too_large
from curator.errors import InputError
from curator.text import quoted, some

_COMPRESSED: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_TAR_ENDINGS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, tarfile.TarError, RuntimeError)
NOT_DATA = ("readme", "license", "licence", ".")


@dataclass(frozen=True)
class File:
    """A file on disk, with the archive's member or the workbook's sheet that is meant."""

    path: Path
    member: str | None = None
    content: bytes | None = None  # in place of the file's

    @property
    def name(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def is_archived(self) -> bool:
        return _is_archive(self.path)

    @property
    def is_packed(self) -> bool:
        return self.is_archived or self.path.suffix.lower() in _COMPRESSED

    @property
    def suffix(self) -> str:
        """The format's ending: `.csv` for `all.zip/ratings.csv.gz`."""
        name = self._inner_name
        return (name.with_suffix("") if name.suffix in _COMPRESSED else name).suffix

    @property
    def _inner_name(self) -> PurePosixPath:
        return PurePosixPath((self.member if self.member and self.is_archived else self.path.name).lower())

    def chunks(self, size: int, first: int | None = None) -> Iterator[bytes]:
        """The unpacked content. In an 8-bit encoding each chunk ends with a line."""
        with _explained(self.name), ExitStack() as stack:
            packed = stack.enter_context(
                self.path.open("rb") if self.content is None else io.BytesIO(self.content)
            )
            stream, total = self._unpacked(packed, stack), 0
            while chunk := stream.read(size if total else first or size):
                if b"\0" not in chunk[:1024]:
                    chunk += stream.readline(size)
                total += len(chunk)
                check_expansion(self.name, packed.tell(), total)
                yield chunk

    def whole(self) -> bytes:
        content = bytearray()
        for chunk in self.chunks(1 << 22):
            content += chunk
            if len(content) > limits.MAX_WHOLE_BYTES:
                raise too_large(self.name)
        return bytes(content)

    def _unpacked(self, stream: Any, stack: ExitStack) -> IO[bytes]:
        if self.member and self.path.suffix.lower() == ".zip":
            zipped = stack.enter_context(zipfile.ZipFile(stream))
            member = zipped.getinfo(self.member)
            check_expansion(self.name, member.compress_size, member.file_size)
            stream = stack.enter_context(zipped.open(member))
        elif self.member and self.is_archived:
            archive = stack.enter_context(tarfile.TarFile.open(fileobj=stream))
            stream = archive.extractfile(self.member)
        unpack = _COMPRESSED.get(self._inner_name.suffix)
        return stack.enter_context(unpack(stream)) if unpack else stream


def locate(path: str | Path) -> File:
    """The file that a path means. `all.zip/ratings.csv` names a member, and `book.xlsx/Spring` a sheet."""
    given = Path(path).expanduser()
    with _explained(str(given)):
        outer = next((part for part in (given, *given.parents) if part.exists()), None)
        if outer is None or (outer != given and outer.is_dir()):
            raise InputError(f"There is no file {given}.", "Check the name and the working folder.")
        if not (outer.is_file() or outer.is_dir()):
            raise InputError(f"{outer} is a pipe or a device.", "Save its content to a file first.")
        member = None if outer == given else given.relative_to(outer).as_posix()
        return File(outer, _choose_member(outer, member) if _is_archive(outer) else member)


def files_within(path: str | Path) -> list[str]:
    """The files directly in a folder, or anywhere in an archive, as paths that `locate` takes."""
    given = Path(path).expanduser()
    with _explained(str(given)):
        if given.is_dir():
            names = [file.name for file in given.iterdir() if file.is_file()]
        else:
            names = _members(given) if given.is_file() and _is_archive(given) else []
    return [f"{given}/{name}" for name in sorted(names) if not PurePosixPath(name).name.startswith(".")]


def check_expansion(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(limits.ALWAYS_EXPANDED_BYTES, limits.MAX_EXPANSION * packed):
        raise InputError(
            f"{name} unpacks to over {limits.MAX_EXPANSION} times its size, which is the limit.",
            "If you trust it, unpack it yourself and name the file inside.",
        )


def _is_archive(path: Path) -> bool:
    return path.name.lower().endswith((".zip", *_TAR_ENDINGS))


def _members(path: Path) -> list[str]:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            return [member.filename for member in archive.infolist() if not member.is_dir()]
    names = []
    with tarfile.open(path) as tar:
        for member in tar:
            check_expansion(str(path), path.stat().st_size, member.offset_data + member.size)
            if member.isfile():
                names.append(member.name)
    return names


def _choose_member(path: Path, wanted: str | None) -> str:
    members = _members(path)
    data = [name for name in members if not PurePosixPath(name).name.lower().startswith(NOT_DATA)]
    if wanted in members:
        return str(wanted)
    found = data if wanted is None else [name for name in members if name.endswith(f"/{wanted}")]
    if len(found) == 1:
        return found[0]
    if not data:
        raise InputError(f"{path} holds no data files.", "Check that it is the right archive.")
    problem = "holds several files" if found else f"has no member {quoted(wanted)}"
    choices = found or data
    example = next((name for name in choices if "rating" in name.lower()), choices[0])
    raise InputError(f"{path} {problem}.", f"Name one, as in {path}/{example}. It has: {some(choices, 20)}.")


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(
            f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.",
            "Check that it is a whole, readable file of the kind that its name says.",
        ) from error
