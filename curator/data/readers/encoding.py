"""Which encoding a file's bytes are in."""

import re

# With every encoding to choose from, the detector takes short Western files for Central European ones.
_RECOGNISED = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "gb18030", "cp932"]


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
