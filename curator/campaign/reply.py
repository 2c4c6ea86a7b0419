"""One reply as a file gives it, before it is checked."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple


class Place(NamedTuple):
    file: Path
    number: int
    unit: str = "line"

    def __str__(self) -> str:
        return f"{self.file}, {self.unit} {self.number}"


class Reply(NamedTuple):
    """`time` is the tool's own ISO stamp, which spreadsheets lack, and `saved` is when the file was saved.

    `action` is the page's word for what the person did: answer, decline or clear. `wording` is its name, or
    in a sheet of an earlier release the question.
    """

    where: Place
    task_id: str
    text: str = ""
    predicate: str = ""
    skipped: bool = False
    time: str = ""
    action: str = ""
    wording: str = ""
    saved: datetime = datetime.min


def as_text(value: Any) -> str:
    """A JSON value as a person would have typed it."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    # JSON can spell half of a character, such as an emoji that was cut, and nothing can store that.
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
