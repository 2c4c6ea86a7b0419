"""What `results` finds, and its words, tables and charts."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from curator.compute.graph.sample import Kind, Side
from curator.findings.results.answers import ACCEPTED, REJECTED, ScaleUse
from curator.findings.results.labels import GoldScore
from curator.findings.results.tallies import ENOUGH_ANSWERS, ENOUGH_LABELS, WIDE
from curator.output.blocks import Block, Caution, Chart, Column, Headline, NextStep, Row, Sentence, Table
from curator.output.charts import ResultChart, bar_chart, interval_chart
from curator.output.result import NOT_IN_JSON, Result, Sentences, figure, json_form
from curator.store.scale import Value, as_value
from curator.text import count, exclusions, percent, shortened, singular, some

SURE = 0.9
LISTED, PARTS_BESIDE, CHARTED, GROUPS_CHARTED = 10, 3, 15, 6
_METHODS = {"majority": "by majority", "dawid-skene": "by Dawid-Skene, which trusts good workers more"}
_BANDS = {"90% or more": SURE, "80% to 90%": 0.8, "70% to 80%": 0.7, "50% to 70%": 0.5, "under 50%": 0}
_ROWS = json_form(lambda frame: [] if frame is None else frame)
_BY_NAME = json_form(
    lambda frame: {} if frame is None else frame.rows_by_key("group", named=True, unique=True)
)


@dataclass(frozen=True, eq=False)
class ItemResults(Result):
    """`items` has a row for every item, and `by_group` and `by_origin` one for each part that answered it.

    `result` is a mean, between `low` and `high`, or a label with its `confidence`. `share:X`, `low:X` and
    `high:X` are of the answer X. `groups` has each group over all items, and `workers` each one's accuracy.
    `tested` says whether "differ" in the items' column `groups` means beyond chance. `unheard` counts, for a
    group, the items with enough answers on which it gave too few.
    """

    method: str
    graph: Kind = field(metadata=NOT_IN_JSON)
    nouns: dict[Side, str] = field(metadata=NOT_IN_JSON)
    excluded: dict[Side, int]
    answers: int
    solicited: int
    people: int
    items: pl.DataFrame = field(repr=False)
    by_origin: pl.DataFrame | None = field(repr=False, metadata=_ROWS)
    workers: pl.DataFrame | None = field(repr=False, metadata=_ROWS)
    gold: GoldScore | None
    krippendorff_alpha: float | None
    measurement: str | None  # how alpha reads the answers: nominal or interval
    scales: tuple[ScaleUse, ...]
    _names: dict[Value, str] = field(repr=False)
    _by_shares: bool = field(repr=False)
    _only_answer: str | None = field(repr=False)
    group: str | None = None
    tested: bool = False
    unheard: dict[str, int] = field(default_factory=dict)
    groups: pl.DataFrame | None = field(default=None, repr=False, metadata=_BY_NAME)
    by_group: pl.DataFrame | None = field(default=None, repr=False, metadata=_ROWS)
    _written: tuple[Path, ...] = field(default=(), repr=False)

    @figure
    def summary(self) -> Sentences:
        return super().summary

    @cached_property
    def table(self) -> pl.DataFrame:
        """Every figure, a row for each item. `result[north]` is a group's, `passive_result` an origin's."""
        columns = self.items.get_columns()
        for key, spelling in (("origin", "{1}_{0}"), ("group", "{0}[{1}]")):
            for name, part in self._parts(key).items():
                own = _for_items(part, self.items).drop("item", key, "too_few")
                own = own.with_columns(pl.col("answers").fill_null(0))
                own = own if self._by_shares else own.select(pl.exclude("^.*:.*$"))
                columns += [column.alias(spelling.format(column.name, name)) for column in own]
        return pl.DataFrame({column.name: column for column in columns})

    @cached_property
    def notable_first(self) -> pl.DataFrame:
        """The items: where groups differ most, else the most doubtful labels, else the most answered."""
        if self.by_group is not None:
            order = pl.col("groups").replace_strict({"differ": 0, "agree": 1, "unclear": 2}, default=3)
            return self.items.sort(
                order, -pl.col("gap") * (order == 0), -pl.col("answers"), maintain_order=True
            )
        if "confidence" in self.items:
            return self.items.sort("confidence", nulls_last=True, maintain_order=True)
        return self.items.sort("answers", descending=True, maintain_order=True)

    def phrase(self, row: Row | None, interval: bool = True) -> str:
        """A row of `items`, `groups`, `by_group` or `by_origin` in a few words. A star marks too few."""
        if row is None or row.get("result") is None:
            return "-"
        return self._words(row, interval) + ("*" if row.get("too_few") else "")

    def name_of(self, label: Any) -> str:
        """A label as people know it: Agree for 1."""
        return self._names.get(label) or self._names[as_value(label)]

    def blocks(self) -> Iterator[Block]:
        people, things = self.nouns.values()
        how = _METHODS.get(self.method) or f"as {'shares' if self._by_shares else 'means'} with 95% intervals"
        yield Headline(
            f"{count(self.answers, 'answers')} from {count(self.people, people)} on "
            f"{count(len(self._answered), things)}, summed up {how}."
        )
        yield from self.other_scales()
        yield from self._about_groups()
        yield from self._about_labels()
        yield from self._about_the_data()
        yield from (Sentence(f"Wrote {path}.", private=True) for path in self._written)
        yield self._item_table()
        yield from self._worker_blocks()
        if self.groups is not None:
            columns = [Column(name.capitalize(), name) for name in ("group", "members", "people", "answers")]
            mean = [Column("Mean of all", self.phrase, sort="result")] if "result" in self.groups else []
            yield Table("Groups", [*columns, *mean], self.groups, private=True)
        yield from self._mean_charts() if self.method == "mean" else self._confidence_chart()

    def item_blocks(self, item: str) -> Iterator[Block]:
        """Every figure of one item: for everyone, each group and each origin."""
        whole = self.items.row(by_predicate=pl.col("item") == item, named=True)
        rows = [whole | {"who": "Everyone"}]
        for key in ("group", "origin"):
            if (parts := getattr(self, f"by_{key}")) is not None:
                rows += [row | {"who": row[key]} for row in parts.filter(item=item).to_dicts()]
        names = [name for name in self._names.values() if f"share:{name}" in whole]
        columns = [Column("Who", "who"), Column("Answers", "answers"), Column("Result", self.phrase)]
        yield Headline(_title(whole))
        yield Table(
            "Every figure",
            [*columns, *(Column(name, f"share:{name}", "{:.0%}".format) for name in names)],
            rows,
        )

    def other_scales(self) -> Iterator[Block]:
        for use in self.scales:
            if not use.counted:
                counted = next(use.scale for use in self.scales if use.counted)
                yield Caution(
                    f"Scales cannot be pooled. These figures are on one ({counted}), and leave out "
                    f"{count(use.answers, 'answers')} on another ({use.scale})."
                )
                yield NextStep("results", {"scale_number": use.number}, purpose="For those left out")

    @cached_property
    def _answered(self) -> pl.DataFrame:
        return self.items.filter(pl.col("answers") > 0)

    def _parts(self, key: str) -> dict[str, pl.DataFrame]:
        """The rows of each group, or of each origin."""
        cells = getattr(self, f"by_{key}")
        return {} if cells is None else {part[key][0]: part for part in cells.partition_by(key)}

    def _words(self, row: Row, interval: bool) -> str:
        if self.method == "mean":
            name = next(iter(self._names.values()), "")
            if not (self._by_shares and f"share:{name}" in row):
                mean, low, high = in_like_digits(row["result"], row["low"], row["high"])
                return f"{mean} ({low} to {high})" if interval else mean
        else:
            name = self.name_of(row["result"])
            if row.get("confidence") is not None:
                return f"{name}, {min(row['confidence'], 0.99):.0%} sure"
            if "confidence" in row or f"share:{name}" not in row:
                return name
        share, low, high = (row[f"{figure}:{name}"] for figure in ("share", "low", "high"))
        return f"{share:.0%} {name} ({100 * low:.0f}–{high:.0%})" if interval else f"{share:.0%} {name}"

    def _about_groups(self) -> Iterator[Block]:
        if self.by_group is None:
            return
        things = self.nouns["items"]
        agree, differ, unclear, thin = (
            int((self.items["groups"] == word).sum()) for word in ("agree", "differ", "unclear", "too few")
        )
        yield Sentence(
            f"By {self.group}, the groups agree on {count(agree, things)} and differ on {differ:,}. It is "
            f"unclear on {unclear:,}." + (f" On {thin:,} they gave too few answers." if thin else "")
        )
        if self.unheard:
            worst = sorted(self.unheard.items(), key=lambda group: -group[1])
            gaps = some([f"“{shortened(name, 24)}” on {number:,}" for name, number in worst])
            yield Sentence(f"A group is compared only where five of it answered. Not heard: {gaps}.")
        alike = "most in each group gave the same answer" if self._by_shares else "their means are close"
        wide = f"{100 * WIDE:.0f} points" if self._by_shares else f"{WIDE:.0%} of the scale"
        apart = (
            "a gap beyond chance, allowing for the number of comparisons."
            if self.tested
            else f"a clear gap of {wide} or more. These groups were formed from the same votes, so they are "
            "bound to differ."
        )
        yield Sentence(f"Agree means that {alike}. Differ means {apart}")

    def _about_labels(self) -> Iterator[Block]:
        if self._only_answer is not None and self.answers > 1:
            yield Sentence(
                f"Everyone gave the same label, {shortened(self._only_answer)}, so there is no disagreement "
                "to measure anything by.",
                private=True,
            )
        elif "confidence" in self.items and (confidence := self._answered["confidence"]).has_nulls():
            yield Sentence(
                "No item has two labels, so nothing measures the workers, and there is no confidence."
            )
        elif "confidence" in self.items:
            mean, unsure = confidence.to_numpy().mean(), int((confidence < SURE).sum())
            basis = (
                "It is fitted to the gold items." if self.gold else "Without gold items it is kept cautious."
            )
            yield Sentence(
                f"Confidence is the estimated chance that a label is right. It is {mean:.0%} on "
                f"average, and under {SURE:.0%} for {count(unsure, self.nouns['items'])}. " + basis
            )
        if gold := self.gold:
            yield Sentence(
                f"The labels are right on {gold.right:,} of {count(gold.items, 'gold items')}: "
                f"{percent(gold.accuracy)} (95% interval {percent(gold.low)} to {percent(gold.high)})."
            )
        if (alpha := self.krippendorff_alpha) is not None:
            yield Sentence(
                f"Agreement, as Krippendorff's alpha ({self.measurement}), is {alpha:.3f}: "
                "1 is full agreement, and 0 is chance.",
                private=alpha == 1 or len(self._answered) < LISTED,  # It could then tell people's answers.
            )

    def _about_the_data(self) -> Iterator[Block]:
        things = self.nouns["items"]
        if few := int(self.items["too_few"].sum()):
            enough = ENOUGH_ANSWERS if self.method == "mean" else ENOUGH_LABELS
            empty = (
                f", of which {none:,} with none" if (none := len(self.items) - len(self._answered)) else ""
            )
            text = f"A star marks fewer than {enough} answers, too few to trust: {count(few, things)}{empty}."
            yield Sentence(text, private=True)
        if "moderation" in self.items and (held := int((self.items["moderation"] != ACCEPTED).sum())):
            rejected = len(self.items.filter(moderation=REJECTED))
            yield Sentence(
                f"Moderators rejected {count(rejected, things)}, and have not seen {held - rejected:,}. "
                "These are marked here, and left out of reports.",
                private=True,
            )
        if self.by_origin is not None:
            yield Sentence(
                f"{count(self.solicited, 'answers')} were solicited by tasks. The rest are passive."
            )
        if self.solicited < self.answers:
            yield Sentence("People choose what to answer, so a result describes only those who answered.")
        elif self.method == "mean":
            yield Sentence(
                "The results describe those who were asked and answered, not those who stayed silent."
            )
        if any(self.excluded.values()):
            yield Sentence(exclusions(self.graph, self.nouns, self.excluded))

    def _item_table(self) -> Table:
        parts = self._parts("origin" if self.by_group is None else "group")
        heard = (name for name, part in parts.items() if self.by_group is None or not part["too_few"].all())
        names = sorted(heard, key=lambda name: (name.startswith("("), name))
        # A result that rests on too few answers would otherwise top the list.
        rows = self.notable_first.with_columns(reliable=pl.when(~pl.col("too_few")).then("result"))
        columns = [
            Column(singular(self.nouns["items"]).capitalize(), _title, sort="item"),
            Column("Result", self.phrase, sort="reliable"),
        ]
        if self.by_group is not None:
            columns.append(Column("Groups", _standing, is_text=True, sort="groups"))
        for place, name in enumerate(names if len(names) <= PARTS_BESIDE else []):
            rows = rows.with_columns(_for_items(parts[name], rows).to_struct(f"part {place}"))
            columns.append(Column(name, f"part {place}", lambda part: self.phrase(part, interval=False)))
        columns.append(Column("Answers", "answers"))
        rest = "" if self._written else "--out results.csv writes them all, with every figure."
        return Table(self.nouns["items"].capitalize(), columns, rows, LISTED, rest, private=True)

    def _worker_blocks(self) -> Iterator[Block]:
        if self.workers is None:
            return
        people, has_gold = self.nouns["users"], "gold_answers" in self.workers
        columns = [
            Column(singular(people).capitalize(), "user", side="users"),
            Column("Answers", "answers"),
            Column("Estimated accuracy", "accuracy", percent),
            *([Column("On gold items", _on_gold, sort="gold_accuracy")] if has_gold else []),
        ]
        yield Table(
            people.capitalize(), columns, self.workers, LISTED, "--workers accuracy.csv writes them all."
        )
        if len(rated := self.workers.drop_nulls("accuracy")):
            series = {"estimated": (rated["accuracy"],) * 3}
            if has_gold:
                series["on gold items"] = rated["gold_accuracy"], rated["gold_low"], rated["gold_high"]
            about = "Each worker's accuracy, the lowest first."
            chart = interval_chart(about, list(rated["user"]), series, "Accuracy", shares=True)
            yield Chart("workers", chart, private=True)

    def _confidence_chart(self) -> Iterator[Block]:
        if "confidence" in self.items and not (confidence := self._answered["confidence"]).has_nulls():
            reaching = pl.Series([0, *(int((confidence >= least).sum()) for least in _BANDS.values())])
            counts, things = {"": reaching.diff()[1:]}, self.nouns["items"].capitalize()
            yield Chart("confidence", bar_chart("How sure the labels are.", list(_BANDS), counts, things))

    def _mean_charts(self) -> Iterator[Block]:
        things, reliable = self.nouns["items"], self.items.filter(~pl.col("too_few")).drop_nulls("result")
        if len(top := reliable.sort("answers", descending=True, maintain_order=True).head(CHARTED)):
            about = f"The {things} with most answers, with 95% intervals."
            yield Chart("items", self._estimates(about, top, {"": top}))
        if origins := self._parts("origin"):
            asked = origins["solicited"].sort("answers", descending=True, maintain_order=True).head(CHARTED)
            about = f"Passive beside solicited answers, on the {things} most asked about."
            yield Chart("origins", self._estimates(about, _for_items(self.items, asked), origins))
        if self.by_group is not None and len(top := self.notable_first.drop_nulls("gap").head(CHARTED)):
            parts = {name: part.filter(~pl.col("too_few")) for name, part in self._parts("group").items()}
            names = sorted((name for name in parts if len(parts[name])), key=lambda name: -len(parts[name]))
            cut = f" These are {GROUPS_CHARTED} of them." if len(names) > GROUPS_CHARTED else ""
            about = f"Each group, with 95% intervals. Differences come first.{cut}"
            yield Chart(
                "groups", self._estimates(about, top, {name: parts[name] for name in names[:GROUPS_CHARTED]})
            )

    def _estimates(self, about: str, top: pl.DataFrame, parts: Mapping[str, pl.DataFrame]) -> ResultChart:
        name = next(iter(self._names.values()), "")
        columns = (
            [f"{end}:{name}" for end in ("share", "low", "high")]
            if self._by_shares
            else ["result", "low", "high"]
        )
        series: dict[str, Any] = {
            part: _for_items(rows, top).select(columns).get_columns() for part, rows in parts.items()
        }
        titles = [row.get("title") or row["item"] for row in top.to_dicts()]
        return interval_chart(
            about, titles, series, name if self._by_shares else "Mean", shares=self._by_shares
        )


def in_like_digits(*numbers: float) -> list[str]:
    """A mean and its limits, to three digits of the largest, and under 100 to at least two decimals."""
    size = max(map(abs, numbers)) or 1
    decimals = max(2 - math.floor(math.log10(size)), 2 if size < 100 else 0)
    return [f"{number:,.{decimals}f}" for number in numbers]


def _for_items(part: pl.DataFrame, items: pl.DataFrame) -> pl.DataFrame:
    """The part's rows in the order of these items, blank where it has none."""
    return items.select("item").join(part, on="item", how="left", maintain_order="left")


def _title(row: Row) -> str:
    title, moderated = " ".join((row.get("title") or row["item"]).split()), row.get("moderation", ACCEPTED)
    return title if moderated == ACCEPTED else f"({moderated}) {title}"


def _standing(row: Row) -> str:
    is_partial = row["groups"] == "agree" and row["unheard"]
    return f"agree, {row['unheard']} unheard" if is_partial else row["groups"]


def _on_gold(row: Row) -> str | None:
    if not row["gold_answers"]:
        return None
    interval = f"{100 * row['gold_low']:.0f}–{row['gold_high']:.0%}"
    return f"{row['gold_accuracy']:.0%} ({interval}) of {row['gold_answers']:,}"
