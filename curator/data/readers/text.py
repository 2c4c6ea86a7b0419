"""Bytes to UTF-8 text, in blocks of whole lines."""

import codecs
import re
from collections.abc import Callable, Iterator
from itertools import chain

import numpy as np

from curator.data.readers import limits
from curator.data.readers.archives import File
from curator.data.readers.table import too_large
from curator.errors import InputError
from curator.text import quoted

BLOCK_BYTES = 1 << 21
HEAD_BYTES = 1 << 18
# With every encoding to choose from, the detector takes short Western files for Central European ones.
_RECOGNISED = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "gb18030", "cp932"]
# A quote above it would mean that the fence may be inside a cell.
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?(?:[^"\n]*\n){0,10}? *(```|~~~) ?[\w-]* *\r?\n')
_LARGEST_PASTE = 64 << 20


class Text:
    """A file's text. Its encoding stays open until the first byte that is not ASCII."""

    def __init__(self, file: File, encoding: str | None = None) -> None:
        self.file = file
        self.warnings: list[str] = []
        self._encoding = _checked(encoding) if encoding else None

    def blocks(self) -> Iterator[tuple[int, bytes]]:
        """Each block with the number of its first line. Every line ends in LF."""
        line, rest = 1, b""
        for chunk in self._utf8():
            block = (rest + chunk).removeprefix(codecs.BOM_UTF8) if line == 1 else rest + chunk
            if b"\r" in block:  # A last CR is kept, since its LF may start the next chunk.
                block = block.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n")
                block = block[:-1].replace(b"\r", b"\n") + block[-1:]
            end = block.rfind(b"\n") + 1
            self._check(block, line)
            block, rest = block[:end], block[end:]
            if block:
                yield line, block
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
        if rest := rest.rstrip(b"\x1a\r"):
            yield line, rest + b"\n"

    def whole(self, unfence: bool = True) -> str:
        """All the text, with no limit on a line's length."""
        content = bytearray()
        for chunk in self._utf8() if unfence else self._recoded():
            content += chunk
            if len(content) > limits.MAX_WHOLE_BYTES:
                raise too_large(self.file.name)
        return content.decode("utf-8-sig")

    def opening(self) -> bytes:
        """The start, from the first visible byte."""
        return next(self._utf8(), b"").removeprefix(codecs.BOM_UTF8).lstrip()[:4096]

    def warn(self, what: str) -> None:
        if (warning := f"{self.file.name} {what}") not in self.warnings:
            self.warnings.append(warning)

    def _utf8(self) -> Iterator[bytes]:
        return unfenced(
            self._recoded(), lambda: self.warn("has text outside its code fence, which was left out.")
        )

    def _recoded(self) -> Iterator[bytes]:
        chunks = self.file.chunks(BLOCK_BYTES, HEAD_BYTES)
        for chunk in chunks:
            if self._encoding is None and chunk.isascii():
                yield chunk
            else:
                self._encoding = self._encoding or self._detected(chunk)
                yield from self._decoded(chain([chunk], chunks), self._encoding)

    def _detected(self, chunk: bytes) -> str:
        if (encoding := detected_encoding(chunk)) is None:
            raise self._not_text("is not text in an encoding that Curator recognises")
        if not encoding.lower().startswith("utf"):
            line = next(line for line in chunk.splitlines() if not line.isascii()).decode(encoding, "replace")
            start = next(place for place, letter in enumerate(line + "…") if not letter.isascii())
            self.warn(
                f"is not UTF-8, so it was read as {encoding}, as in {quoted(line[max(0, start - 20) :])}. "
                "If that looks wrong, give --encoding."
            )
        return encoding

    def _decoded(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            yield from map(str.encode, codecs.iterdecode(chunks, encoding))
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 20) : error.end + 20]
            raise self._not_text(f"is not {encoding} text near {quoted(near)}") from error
        except UnicodeError as error:
            raise self._not_text(f"is not {encoding} text: {error}") from error

    def _check(self, block: bytes, line: int) -> None:
        if b"\0" in block:
            raise self._not_text("holds NUL bytes, so it is not text, or is UTF-16 with no byte-order mark")
        if len(block) > limits.MAX_LINE_BYTES and block.find(b"\n", 0, limits.MAX_LINE_BYTES) < 0:
            raise InputError(
                f"{self.file.name}, line {line}: it is over the limit of {limits.MAX_LINE_BYTES >> 20} MB.",
                "Check that the file is a table with one record a line.",
            )

    def _not_text(self, problem: str) -> InputError:
        return InputError(
            f"{self.file.name} {problem}.",
            "Save it as UTF-8, or give --encoding, such as latin-1, gbk or utf-16-le.",
        )


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no text encoding {quoted(encoding)}.", "Try utf-8, utf-16, cp1252, latin-1 or gbk."
        ) from error
    return encoding


def detected_encoding(chunk: bytes) -> str | None:
    import chardet

    sample = _telling_words(chunk)
    return chardet.detect(sample, max_bytes=len(sample), include_encodings=_RECOGNISED)["encoding"]


def _telling_words(chunk: bytes) -> bytes:
    """The detector is made for prose: numbers drown a few accents, and a lone word passes for Cyrillic."""
    if b"\0" in chunk:  # In UTF-16, bytes are not letters.
        return chunk
    words = dict.fromkeys(word for word in re.split(rb"[\s,;]+", chunk) if not word.isascii())
    return b" ".join([b"user item rating", *words])


def unfenced(chunks: Iterator[bytes], on_outside: Callable[[], object]) -> Iterator[bytes]:
    """What is inside the fence, on the lines where it was. `on_outside` hears of text that is left out."""
    first = next(chunks, b"")
    if not (opening := _OPENING.match(first[:4096])):
        yield from chain([first], chunks)
        return
    content = first
    while len(content) < _LARGEST_PASTE and (more := next(chunks, None)) is not None:
        content += more
    above, inside = content[: opening.start(1)], content[opening.end() :]
    closings = list(re.finditer(rb"(?m)^ *%s *\r?$" % opening[1], inside))
    above = above.removeprefix(b"\xef\xbb\xbf").strip()
    if closings:
        inside, below = inside[: closings[-1].start()], inside[closings[-1].end() :]
        if above or below.strip():
            on_outside()
    if closings or not above:
        content = b"\n" * opening[0].count(b"\n") + inside
    yield from chain([content], chunks)
