"""A table that was pasted with the code fence around it."""

import re
from collections.abc import Callable, Iterator
from itertools import chain

# A quote above it would mean that the fence may be inside a cell.
_OPENING = re.compile(rb'(?:\xef\xbb\xbf)?(?:[^"\n]*\n){0,10}? *(```|~~~) ?[\w-]* *\r?\n')
_LARGEST_PASTE = 64 << 20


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
