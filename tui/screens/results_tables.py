"""What the Results screen shows of the items, the workers and the groups."""

from dataclasses import dataclass
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from curator.text import count, percent, singular

from ..text import Part, brief, named
from ..widgets.cells import Bar, Column, FrameRows, Made, number

if TYPE_CHECKING:
    from curator.findings.results.result import ItemResults

Row = dict[str, Any]
_ORDERS = {
    "": None,
    "highest first": ("result", True),
    "lowest first": ("result", False),
    "fewest answers first": ("answers", False),
}
_STANDINGS = {"agree": "success", "differ": "accent bold"}


@dataclass(frozen=True, eq=False)
class _ItemRows(FrameRows):
    found: "ItemResults"

    def window(self, offset: int, limit: int) -> list[Row]:
        return self.found.with_parts(self.frame.slice(offset, limit))


def names(found: "ItemResults") -> list[str]:
    return [name for name in ("items", "workers", "groups") if getattr(found, name) is not None]


def headline(found: "ItemResults", is_roomy: bool) -> list[Part]:
    first, *rest = found.summary
    if not is_roomy:
        caveat = "They describe only those who answered. " * (found.method == "mean")
        rest = [f"{caveat}* is too few. Press i for more."]
        if found.by_group is not None and not found.tested:
            rest.append("The groups were formed from these votes, so they are bound to differ.")
    return [(first, "bold"), ("".join(f"\n{line}" for line in rest), "muted")]


def made(found: "ItemResults", name: str, order: int) -> Made:
    return (
        _items(found, order) if name == "items" else _workers(found) if name == "workers" else _groups(found)
    )


def about_item(found: "ItemResults", row: Row) -> list[str]:
    def line(name: str, own: Row) -> str:
        shares = (
            f"{key[6:]}: {share:.0%}" for key, share in own.items() if key.startswith("share:") and share
        )
        return f"{name}: {found.phrase(own)}, from {count(own['answers'], 'answers')}. {', '.join(shares)}"

    parts = (line(name, own) for kind in ("by_group", "by_origin") for name, own in row[kind].items())
    return [row.get("title") or row["item"], line("Everyone", row), *parts]


def _items(found: "ItemResults", order: int) -> Made:
    about, by = list(_ORDERS.items())[order % len(_ORDERS)]
    frame = found.notable_first
    if by:
        frame = frame.sort(by[0], descending=by[1], nulls_last=True)
    if by and by[0] == "result":  # One that rests on too few answers would top the list.
        frame = frame.sort("too_few", maintain_order=True)
    noun, kind = found.nouns["items"], "by_origin" if found.by_group is None else "by_group"
    parts = [] if (cells := getattr(found, kind)) is None else cells[kind[3:]].unique().to_list()
    parts.sort(key=lambda name: (name.startswith("("), name))

    def part(place: int, name: str) -> Column:
        """Two fit on a narrow screen, and more only when the titles have room."""
        needs = 104 + 12 * (place - 2) if place > 1 else 0
        return Column(
            brief(name, 10),
            lambda row: found.phrase(row[kind].get(name, {}), False),
            10,
            right=True,
            needs=needs,
        )

    columns = [
        Column(singular(noun), lambda row: named(row["item"], row.get("title")), 12, grow=1),
        number("answers", itemgetter("answers"), needs=90 * bool(parts)),
        Column("result", lambda row: (found.phrase(row), "muted" * row["too_few"]), 20, right=True),
        *(part(place, name) for place, name in enumerate(parts[:12])),
    ]
    if found.by_group is not None:
        columns.append(
            Column("groups", lambda row: (row["groups"], _STANDINGS.get(row["groups"], "muted")), 7)
        )
    usual = (
        "differences"
        if found.by_group is not None
        else "most answers"
        if found.method == "mean"
        else "doubts"
    )
    return f"{noun.capitalize()}, {about or usual + ' first'} (s to sort)", columns, _ItemRows(frame, found)


def _workers(found: "ItemResults") -> Made:
    assert found.workers is not None
    columns = [
        Column(singular(found.nouns["users"]), itemgetter("user"), 12, grow=1),
        number("answers", itemgetter("answers")),
        Column(
            "estimated", lambda row: "–" if row["accuracy"] is None else percent(row["accuracy"]), right=True
        ),
        Column("", lambda row: Bar(row["accuracy"] or 0), 6, grow=1),
    ]
    if has_gold := "gold_answers" in found.workers:
        columns.append(Column("on gold items", _on_gold, 26, right=True))
    return (
        "Accuracy, lowest first" + " (t adds gold items)" * (not has_gold),
        columns,
        FrameRows(found.workers),
    )


def _on_gold(row: Row) -> str:
    if not row["gold_answers"]:
        return "–"
    interval = f"{100 * row['gold_low']:.0f}–{row['gold_high']:.0%}"
    return f"{row['gold_accuracy']:.0%} ({interval}) of {row['gold_answers']:,}"


def _groups(found: "ItemResults") -> Made:
    assert found.groups is not None
    columns = [
        Column("group", itemgetter("group"), 12, grow=1),
        *(number(name, itemgetter(name), 9) for name in ("members", "people", "answers")),
        *[Column("mean of all", found.phrase, 24, right=True)] * ("result" in found.groups),
    ]
    return "Each group, over all its answers", columns, FrameRows(found.groups)
