"""Blocks as HTML and as Markdown. A user's text stays text in both."""

import html
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from string import Template

from curator.output.blocks import (
    Block,
    Caution,
    Chart,
    Headline,
    NextStep,
    Section,
    Sentence,
    SharesCell,
    Table,
    arranged,
)
from curator.text import printable

_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~#{}@]|:(?=//)")
_ROWS_OF_A_DETAIL = 10
# A wide table becomes a card for each row: on a phone, or with more figures than a page has room for.
_CARDS = """
TABLE, TABLE tbody, TABLE caption { display: block; }
TABLE thead { position: absolute; width: 1px; height: 1px; overflow: hidden; clip-path: inset(50%); }
TABLE tbody tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(8.5rem, 1fr));
  padding: .5rem 0; border-bottom: 1px solid #d0d5dc; }
TABLE tbody th { grid-column: 1 / -1; border: 0; font-size: 1rem; }
TABLE td { padding: .2rem .4rem; border: 0; text-align: left; overflow-wrap: anywhere; }
TABLE td::before { content: attr(data-heading); display: block; color: #565f6b; font-size: .75rem; }
"""
_PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>$title</title>
<style>
body { max-width: 60rem; margin: auto; padding: 1rem 1rem 3rem; background: #fff; color: #1c2128;
  font: 1rem/1.5 system-ui, sans-serif; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.2; }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #d0d5dc; font-size: 1.25rem; }
header p { margin: .2rem 0; color: #565f6b; }
nav { margin-top: 1rem; padding: .7rem .9rem; background: #f3f5f7; }
nav ol { margin: .3rem 0 0; columns: 16rem; }
a { color: #005a8c; }
$style</style>
</head>
<body>
<header>
<h1>$title</h1>
$about
</header>
<nav aria-label="Contents"><strong>Contents</strong><ol>$contents</ol></nav>
<main>
$body
</main>
</body>
</html>
"""


def as_html(blocks: Iterable[Block], source: Sequence[object] | None = None, level: int = 2) -> str:
    """Next steps are shown only with the `source` that they are to run on."""
    return "\n".join(_html(block, source, level) for block in arranged(blocks))


def style_sheet() -> str:
    """For a page that holds `as_html`."""
    plain = Path(__file__).with_name("blocks.css").read_text(encoding="utf-8")
    many, wide = (_CARDS.replace("TABLE", kind) for kind in (".many", ".wide"))
    return f"{plain}{many}@media screen and (max-width: 40rem) {{{wide}}}\n"


def as_page(title: str, about: Iterable[Block], sections: Sequence[Section]) -> str:
    """A page that needs no other file, with a list of its sections."""
    kept = [section for section in sections if arranged([section])]
    links = (f'<li><a href="#part-{at}">{_escaped(one.title)}</a></li>' for at, one in enumerate(kept, 1))
    parts = (f'<div id="part-{at}">{as_html([one])}</div>' for at, one in enumerate(kept, 1))
    return Template(_PAGE).substitute(
        title=_escaped(title),
        style=style_sheet(),
        about=as_html(about),
        contents="".join(links),
        body="\n".join(parts),
    )


def notebook_html(blocks: Iterable[Block]) -> str:
    # The classes keep a notebook from reading a user's dollar signs as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{as_html(blocks, level=4)}</div>'


def as_markdown(blocks: Iterable[Block], level: int = 2) -> str:
    return "\n\n".join(filter(None, (_markdown(block, level) for block in arranged(blocks))))


def _html(block: Block, source: Sequence[object] | None, level: int) -> str:
    match block:
        case Headline(text):
            return f"<p><strong>{_escaped(text)}</strong></p>"
        case Sentence(text):
            return f"<p>{_escaped(text)}</p>"
        case Caution(text):
            return f'<p class="flag"><strong>Warning.</strong> {_escaped(text)}</p>'
        case NextStep():
            return "" if source is None else f"<p><code>{_escaped(block.line(source))}</code></p>"
        case Chart(_, chart):
            words = _escaped(chart.description)
            picture = f'<div role="img" aria-label="{words}">{chart.svg}</div>'
            return f"<figure>{picture}<figcaption>{words}</figcaption></figure>"
        case Section(title, blocks):
            heading = f"<h{level}>{_escaped(title)}</h{level}>"
            return f"<section>{heading}\n{as_html(blocks, source, level + 1)}</section>"
    return _html_table(block)


def _html_table(table: Table) -> str:
    """The classes let a style sheet show a wide table's rows as cards, and the roles keep it a table then."""
    most = _most_rows(table)
    rows, headings = table.cells(most), [_escaped(heading) for heading in table.headings]
    has_figures = any(isinstance(cell, SharesCell) for row in rows for cell in row)
    classes = {
        "wide": has_figures or len(headings) > 5,
        "figures": has_figures,
        "many": has_figures and len(headings) > 6,
    }
    lines = [f'<table role="table" class="{" ".join(name for name in classes if classes[name])}">']
    if table.title:
        lines.append(f"<caption>{_escaped(table.title)}</caption>")
    aligned = [' class="text"' if column.is_text else "" for column in table.columns]
    heads = "".join(
        f'<th role="columnheader"{side}>{heading}</th>'
        for heading, side in zip(headings, aligned, strict=True)
    )
    lines.append(f'<thead><tr role="row">{heads}</tr></thead><tbody>')
    for first, *others in rows:
        cells = "".join(
            f'<td role="cell" data-heading="{heading}"{side}>{_html_cell(cell)}</td>'
            for heading, side, cell in zip(headings[1:], aligned[1:], others, strict=True)
        )
        lines.append(f'<tr role="row"><th role="rowheader"><bdi>{_html_cell(first)}</bdi></th>{cells}</tr>')
    lines.append("</tbody></table>")
    if footnote := table.footnote(most):
        lines.append(f"<p><small>{_escaped(footnote)}</small></p>")
    return "\n".join(lines)


def _html_cell(cell: str | SharesCell) -> str:
    if isinstance(cell, str):
        return _escaped(cell)
    parts = "".join(f'<i style="flex:{share:.3f}"></i>' for share in cell.shares)
    bar = f'<span class="bar">{parts}</span>' if parts else ""
    figure = f'<b>{_escaped(cell.figure)}</b> <small class="interval">{_escaped(cell.interval)}</small>'
    return f"{figure}{bar}<small>{_escaped(cell.detail)}</small>"


def _markdown(block: Block, level: int) -> str:
    match block:
        case Headline(text):
            return f"**{_literal(text)}**"
        case Sentence(text):
            return _literal(text)
        case Caution(text):
            return f"> **Warning.** {_literal(text)}"
        case Section(title, blocks):
            return f"{'#' * level} {_literal(title)}\n\n{as_markdown(blocks, level + 1)}"
        case Table():
            return _markdown_table(block)
    return ""


def _markdown_table(table: Table) -> str:
    most = _most_rows(table)
    rule = ["---", *("---" if column.is_text else "--:" for column in table.columns[1:])]
    rows = ([_literal(str(cell)) for cell in row] for row in table.cells(most))
    grid = "\n".join(f"| {' | '.join(cells)} |" for cells in (map(_literal, table.headings), rule, *rows))
    return "\n\n".join(filter(None, (_literal(table.title), grid, _literal(table.footnote(most)))))


def _most_rows(table: Table) -> int | None:
    return _ROWS_OF_A_DETAIL if table.shown == 0 else table.shown


def _escaped(text: str) -> str:
    return html.escape(printable(text))


def _literal(text: str) -> str:
    return _MARKDOWN_SIGNS.sub(r"\\\g<0>", " ".join(printable(text).split()))
