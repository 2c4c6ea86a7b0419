"""Published tables of items, and the technical report's part on the results."""

from collections.abc import Iterator, Mapping
from typing import Any

import polars as pl

from curator.audit.partitions import BLANK
from curator.findings.report.blocks import Block, SharesCell, TableBlock
from curator.findings.report.published import PublicResults
from curator.findings.results.result import ItemResults
from curator.output.privacy import DAGGER, FEWEST_PEOPLE
from curator.text import count, singular

LISTED, GROUPS_BESIDE, MOST_IN_A_BAR = 20, 5, 5


def group_name(name: str) -> str:
    return "In no group" if name == BLANK else f"Group {name}" if name.rstrip(DAGGER).isdecimal() else name


def title_of(results: ItemResults, row: Mapping[str, Any]) -> str:
    return row.get("title") or f"{singular(results.nouns['items']).capitalize()} {row['item']}"


def figures(results: ItemResults, row: Mapping[str, Any] | None, mark: str = "") -> str | SharesCell:
    if row is None or row["answers"] < FEWEST_PEOPLE:
        return "too few"
    answers, names = count(row["answers"], "answers") + mark, list(results._names.values())
    if not results._by_shares or len(names) > MOST_IN_A_BAR:
        return SharesCell(results.phrase(row), answers)
    shares = [row[f"share:{name}"] for name in names]
    low, high = row[f"low:{names[0]}"], row[f"high:{names[0]}"]
    first, *rest = (f"{share:.0%}\N{NO-BREAK SPACE}{name}" for name, share in zip(names, shares, strict=True))
    return SharesCell(first, f"{', '.join(rest)};\n{answers}", shares, f"({100 * low:.0f}–{high:.0%})")


def item_table(public: PublicResults, items: pl.DataFrame, groups: list[str]) -> TableBlock:
    results = public.results

    def cell(item: str, group: str) -> str | SharesCell:
        if (item, group) in public.withheld:
            return "withheld"
        return figures(
            results, public.cells.get((item, group)), f" {DAGGER}" * ((item, group) in public.grown)
        )

    return TableBlock(
        [singular(results.nouns["items"]).capitalize(), "Everyone", *map(group_name, groups)],
        [
            [title_of(results, row), figures(results, row), *(cell(row["item"], group) for group in groups)]
            for row in items.to_dicts()
        ],
    )


def protection(public: PublicResults) -> str:
    return (
        "To protect people, no figure is shown that rests on fewer than five of them: it reads “too few”."
        + " One that would give such a figure away by subtraction reads “withheld”." * bool(public.withheld)
        + f" A figure marked {DAGGER} includes up to four answers from outside its group, to hide them."
        * bool(public.grown)
    )


def results_part(public: PublicResults) -> Iterator[Block]:
    """Labels and workers stay with the curator: only their totals are published."""
    results = public.results
    yield from (line.replace("A star marks fewer", "Fewer") for line in results.summary)
    if results.method != "mean":
        yield from [results.charts["confidence"]] if "confidence" in results.charts else ()
    elif len(items := results.notable_first.filter(pl.col("answers") >= FEWEST_PEOPLE).head(LISTED)):
        groups = list(public.members) if len(public.members) <= GROUPS_BESIDE else []
        yield results.charts.get("groups") or results.charts["items"]
        order = "where the groups differ" if results.by_group is not None else "with most answers"
        yield f"The {results.nouns['items']} {order} come first. {protection(public)} {public.note}".strip()
        yield item_table(public, items, groups)
