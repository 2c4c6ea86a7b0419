"""Blocks as HTML and as Markdown. A user's text stays text in both."""

import html
import re
from collections.abc import Iterable, Sequence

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


def as_html(blocks: Iterable[Block], source: Sequence[object] | None = None, level: int = 2) -> str:
    """Next steps are shown only with the `source` that they are to run on."""
    return "\n".join(_html(block, source, level) for block in arranged(blocks))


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
    heads = "".join(f'<th role="columnheader">{heading}</th>' for heading in headings)
    lines.append(f'<thead><tr role="row">{heads}</tr></thead><tbody>')
    for first, *others in rows:
        cells = "".join(
            f'<td role="cell" data-heading="{heading}">{_html_cell(cell)}</td>'
            for heading, cell in zip(headings[1:], others, strict=True)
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
