"""The results in plain words and charts, for every front end."""

import math
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import polars as pl

from curator.campaign.spelling import as_value
from curator.findings.results.tallies import ENOUGH_ANSWERS, ENOUGH_LABELS, WIDE
from curator.output.charts import ResultChart, bar_chart, interval_chart
from curator.text import count, exclusions, percent

if TYPE_CHECKING:
    from curator.findings.results.result import ItemResults

SURE = 0.9
CHARTED, GROUPS_CHARTED = 15, 6
_METHODS = {"majority": "by majority", "dawid-skene": "by Dawid-Skene, which trusts good workers more"}


def summary(results: "ItemResults") -> Iterator[str]:
    items, (people, things) = results.items, results.nouns.values()
    answered = items.filter(pl.col("answers") > 0)
    how = (
        _METHODS.get(results.method) or f"as {'shares' if results._by_shares else 'means'} with 95% intervals"
    )
    yield (
        f"{count(results.answers, 'answers')} from {count(results.people, people)} on "
        f"{count(len(answered), things)}, summed up {how}."
    )
    if few := int(items["too_few"].sum()):
        enough, none = (
            ENOUGH_ANSWERS if results.method == "mean" else ENOUGH_LABELS,
            len(items) - len(answered),
        )
        empty = f", of which {none:,} with none" * bool(none)
        yield f"A star marks fewer than {enough} answers, too few to rely on: {count(few, things)}{empty}."
    yield from _labels(results, answered["confidence"]) if results.method != "mean" else ()
    yield from _groups(results) if results.by_group is not None else ()
    if results.by_origin is not None:
        yield f"{results.solicited:,} answers were solicited, that is, asked for. The rest are passive."
    if results.method == "mean" or results.solicited < results.answers:
        yield caveat(results)
    if any(results.excluded.values()):
        yield exclusions(results.graph, results.nouns, results.excluded)


def caveat(results: "ItemResults") -> str:
    if results.solicited == results.answers:
        return "The results describe those who were asked and answered, not those who stayed silent."
    return (
        "People choose what to answer, so a result or an interval from passive answers describes only those "
        "who answered. The others may think differently."
    )


def _labels(results: "ItemResults", confidence: pl.Series) -> Iterator[str]:
    if confidence.has_nulls():
        yield "No item has two labels, so nothing measures the workers, and there is no confidence."
    else:
        mean, unsure = confidence.to_numpy().mean(), int((confidence < SURE).sum())
        yield (
            f"Confidence is the estimated chance that a label is right. It is {mean:.0%} on average, and "
            f"under {SURE:.0%} for {count(unsure, results.nouns['items'])}. It cannot see a mistake that "
            "most workers share."
        )
    if gold := results.gold:
        yield (
            f"The labels are right on {gold.right:,} of {count(gold.items, 'gold items')}: "
            f"{percent(gold.accuracy)} (95% interval {percent(gold.low)} to {percent(gold.high)})."
        )
        if gold.confidence is not None and gold.confidence > gold.high:
            yield f"Their confidence averages {gold.confidence:.0%}, so on this job it is too high."


def _groups(results: "ItemResults") -> Iterator[str]:
    found = {
        name: int((results.items["groups"] == name).sum())
        for name in ("agree", "differ", "unclear", "too few")
    }
    yield (
        f"By {results.group}, the groups agree on {count(found['agree'], results.nouns['items'])} and "
        f"differ on {found['differ']:,}. It is unclear on {found['unclear']:,}."
        + f" On {found['too few']:,} they gave too few answers."
        * bool(found["too few"])
    )
    agree = (
        "most in every group gave the same answer" if results._by_shares else "every group's mean is close"
    )
    wide = f"{100 * WIDE:.0f} points" if results._by_shares else f"{WIDE:.0%} of the scale"
    yield f"Agree means that {agree}. " + (
        "Differ means a gap beyond chance, allowing for the number of comparisons."
        if results.tested
        else f"Differ means a gap of {wide} or more, with answers enough to see it. These groups were formed "
        "from the same votes, so they are bound to differ, and no gap is evidence of anything more."
    )


def phrase(results: "ItemResults", row: Mapping[str, Any], interval: bool) -> str:
    if row.get("result") is None:
        return "-"
    star = "*" * bool(row.get("too_few"))
    if results.method != "mean":
        value = row["result"]
        name = results._names.get(value) or results._names[as_value(value)]
        if "confidence" in row:
            return (
                name
                + ("" if row["confidence"] is None else f", {min(row['confidence'], 0.99):.0%} sure")
                + star
            )
    else:
        name = next(iter(results._names.values()), "")
    if results._by_shares and f"share:{name}" in row:
        share, low, high = (row[f"{figure}:{name}"] for figure in ("share", "low", "high"))
        return f"{share:.0%} {name}{f' ({100 * low:.0f}–{high:.0%})' * interval}{star}"
    if results.method != "mean":
        return name + star
    size = max(abs(row["low"]), abs(row["high"])) or 1
    mean, low, high = (
        f"{row[key]:,.{max(0, 2 - math.floor(math.log10(size)), 2 * (size < 100))}f}"
        for key in ("result", "low", "high")
    )
    return f"{mean}{f' ({low} to {high})' * interval}{star}"


def titles(items: pl.DataFrame) -> list[str]:
    return (items["title"].fill_null(items["item"]) if "title" in items else items["item"]).to_list()


def charts(results: "ItemResults") -> dict[str, ResultChart]:
    found: dict[str, ResultChart] = {}
    things = results.nouns["items"]
    if results.method == "mean":
        top = (
            results.items.filter(~pl.col("too_few"))
            .sort("answers", descending=True, maintain_order=True)
            .head(CHARTED)
        )
        about = f"The {things} with most answers, with 95% intervals."
        found |= {"items": _estimates(results, about, top, {"": top})} if len(top) else {}
        if results.by_origin is not None:
            asked = (
                results.by_origin.filter(origin="solicited").sort("answers", descending=True).head(CHARTED)
            )
            top = asked.select("item").join(results.items, on="item", maintain_order="left")
            about = f"Passive beside solicited answers, on the {things} most asked about."
            found["origins"] = _estimates(results, about, top, _parts(results.by_origin, "origin", top))
        if results.by_group is not None and len(top := results.notable_first.drop_nulls("gap").head(CHARTED)):
            parts = _parts(results.by_group.filter(~pl.col("too_few")), "group", top)
            about = (
                "Each group, with 95% intervals. Differences come first."
                + f" These are {GROUPS_CHARTED} of them." * (len(parts) > GROUPS_CHARTED)
            )
            found["groups"] = _estimates(results, about, top, dict(list(parts.items())[:GROUPS_CHARTED]))
    elif not (confidence := results.items.filter(pl.col("answers") > 0)["confidence"]).has_nulls():
        bands = {
            "99% or more": 0.99,
            "90% to 99%": SURE,
            "70% to 90%": 0.7,
            "50% to 70%": 0.5,
            "under 50%": 0,
        }
        reaching = pl.Series([0, *(int((confidence >= least).sum()) for least in bands.values())])
        counts = {"": reaching.diff()[1:]}
        found["confidence"] = bar_chart("How sure the labels are.", list(bands), counts, things.capitalize())
    if results.workers is not None and len(workers := results.workers.drop_nulls("accuracy")):
        series = {"estimated": (workers["accuracy"],) * 3}
        if "gold_accuracy" in workers:
            series["on gold items"] = workers["gold_accuracy"], workers["gold_low"], workers["gold_high"]
        about = "Each worker's accuracy, the lowest first."
        found["workers"] = interval_chart(about, list(workers["user"]), series, "Accuracy", shares=True)
    return found


def _parts(cells: pl.DataFrame, key: str, top: pl.DataFrame) -> dict[str, pl.DataFrame]:
    """Each part's rows for these items, the part with most answers first."""
    parts = sorted(cells.partition_by(key), key=lambda part: -part["answers"].sum())
    return {
        part[key][0]: top.select("item").join(part, on="item", how="left", maintain_order="left")
        for part in parts
    }


def _estimates(
    results: "ItemResults", about: str, top: pl.DataFrame, parts: Mapping[str, pl.DataFrame]
) -> ResultChart:
    name = next(iter(results._names.values()), "")
    columns = (
        [f"{figure}:{name}" for figure in ("share", "low", "high")]
        if results._by_shares
        else ["result", "low", "high"]
    )
    series = {part: (rows[columns[0]], rows[columns[1]], rows[columns[2]]) for part, rows in parts.items()}
    return interval_chart(
        about, titles(top), series, name if results._by_shares else "Mean", shares=results._by_shares
    )
