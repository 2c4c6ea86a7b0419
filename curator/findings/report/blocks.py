"""The parts of a report, and their two renderings."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from curator.campaign.templating import render
from curator.output.charts import ResultChart
from curator.text import printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~#{}@]|:(?=//)")


@dataclass(frozen=True)
class Flag:
    """A warning that a reader should not miss."""

    text: str


@dataclass(frozen=True)
class SharesCell:
    """A table's cell with one figure that stands out. The page also draws `shares` as a bar."""

    figure: str
    detail: str
    shares: Sequence[float] = ()
    interval: str = ""

    def __str__(self) -> str:
        return f"{self.figure} {self.interval}".strip() + f", {self.detail}"


@dataclass(frozen=True)
class TableBlock:
    headings: Sequence[str]
    rows: Sequence[Sequence[str | SharesCell]]

    @property
    def has_figures(self) -> bool:
        return any(isinstance(cell, SharesCell) for row in self.rows for cell in row)

    @property
    def is_wide(self) -> bool:
        """Whether a phone must show each row as a card."""
        return len(self.headings) > 5 or self.has_figures


# Only the page has charts, so whatever one shows must also stand in a table or a sentence.
Block = str | Flag | TableBlock | ResultChart


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


def as_html(title: str, sections: Sequence[Section]) -> str:
    return render("report.html", title=title, sections=sections)


def as_markdown(title: str, sections: Sequence[Section]) -> str:
    parts = [f"## {_literal(title)}"]
    for section in sections:
        parts += [f"### {_literal(section.title)}", *filter(None, map(_markdown_block, section.blocks))]
    return "\n\n".join(parts) + "\n"


def _markdown_block(block: Block) -> str:
    match block:
        case Flag(text):
            return f"> **Warning.** {_literal(text)}"
        case TableBlock(headings, rows):
            rule = ["---", *["--:"] * (len(headings) - 1)]
            lines = [map(_literal, headings), rule, *(map(_literal, map(str, row)) for row in rows)]
            return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)
        case ResultChart():
            return ""
    return _literal(block)


def _literal(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(printable(text).split()))
