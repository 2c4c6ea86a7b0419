"""Groups of users or items, from their attributes.

A group is named as `[users:|items:]ATTRIBUTE[:HOW]`, where HOW is `values`, `split=SEPARATOR`, `bins=N` or
edges such as `18,25,35`. Flag columns are named as `A,B,C`, as `FIRST..LAST`, by a pattern, or as `flags`.
`degree`, and for items `popularity`, need no attribute. Several, with commas between, are crossed.
"""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase

import polars as pl

from curator.audit import partitions
from curator.compute.graph.memo import remembered
from curator.compute.graph.sample import SIDES, Ints, Side, distinct_sides
from curator.errors import InputError
from curator.store.audit import passive_degrees
from curator.store.snapshot import Snapshot
from curator.text import quoted

ALL_FLAGS = "flags"
MAX_SUGGESTED_GROUPS = 60
_EDGE = re.compile(r"\s*[-+−]?[\d.]+(e[-+]?\d+)?\s*", re.IGNORECASE)
DEGREE_NAMES = {"users": ["degree"], "items": ["degree", "popularity"]}


@dataclass(frozen=True, eq=False)
class Grouping:
    """The rows of each group. Every row is in a group, and with lists or flags it may be in several."""

    side: Side
    members: dict[str, Ints]

    @property
    def named(self) -> dict[str, Ints]:
        """The groups that must be heard: all but the rows with a blank."""
        return {name: rows for name, rows in self.members.items() if name != partitions.BLANK}


@remembered
def grouping(snapshot: Snapshot, spec: str) -> Grouping:
    """Where both sides have the attribute, the users are meant unless `spec` starts with `items:`."""
    names = {side: snapshot.attribute_names(side) for side in SIDES}
    prefix, _, rest = spec.partition(":")
    readings = [(side, spec) for side in SIDES]
    readings += [(side, rest) for side in SIDES if prefix.strip().lower() in (side, snapshot.nouns[side])]
    for read in (_crossed, *_READERS):
        for side, text in readings:
            if (members := read(snapshot, side, names[side], text)) is not None:
                return Grouping(side, members)
    if len(parts := crossed_parts(spec, [*names["users"], *names["items"]])) > 1:
        sides = {part: grouping(snapshot, part).side for part in parts}
        whose = " and ".join(
            f"{quoted(part)} describes the {snapshot.nouns[side]}" for part, side in sides.items()
        )
        raise InputError(
            f"Groups cannot be crossed between the sides: {whose}.", "Name attributes of one side."
        )
    have = [f"The {snapshot.nouns[side]} have: {', '.join(names[side])}." for side in SIDES if names[side]]
    raise InputError(
        f"There is no attribute {quoted(spec)} to group by.",
        " ".join(have or ["Add some with `curator attributes`."]) + " `degree` and `popularity` need none.",
    )


def is_binned(snapshot: Snapshot, spec: str) -> bool:
    """Whether one of `suggested_groups` puts numbers in bins."""
    side, name = grouping(snapshot, spec).side, spec.partition(":")[2]
    if name in snapshot.attribute_names(side):
        return partitions.falls_into_bins(snapshot.attribute(side, name))
    return name != ALL_FLAGS


def crossed_parts(spec: str, names: list[str]) -> list[str]:
    """`race,age:18,35` as `race` and `age:18,35`. A comma in one of `names` or in a HOW parts nothing."""
    parts = list[str]()
    for piece in re.findall(_piece_pattern(names), f"{spec},"):
        if parts and ":" in parts[-1] and (not piece.strip() or _EDGE.fullmatch(piece)):
            parts[-1] += f",{piece}"
        else:
            parts.append(piece)
    return parts


def _piece_pattern(names: list[str]) -> str:
    """Up to the next comma that is no part of a name."""
    with_commas = sorted((name for name in names if "," in name), key=len, reverse=True)
    return f"(?i)((?:{'|'.join([*map(re.escape, with_commas), '[^,]'])})*),"


@remembered
def suggested_groups(snapshot: Snapshot) -> list[str]:
    """The specs that give a readable number of groups, for a menu."""
    specs = []
    for side in distinct_sides(snapshot.graph.kind):
        names = snapshot.attribute_names(side)
        columns = {name: snapshot.attribute(side, name) for name in names}
        flags = [name for name in names if _is_flag(columns[name])]
        if len(flags) > 1 and ALL_FLAGS not in names:
            specs.append(f"{side}:{ALL_FLAGS}")
            names = [name for name in names if name not in flags]
        specs += [f"{side}:{name}" for name in names if _is_readable(columns[name])]
    for side in distinct_sides(snapshot.graph.kind):
        name = DEGREE_NAMES[side][-1]
        if len(snapshot.nums[side]) and not _find(snapshot.attribute_names(side), name):
            specs.append(f"{side}:{name}")
    return specs


def _is_flag(values: pl.Series) -> bool:
    """Polis's `group-id` may hold only 0 and 1, which then name two groups."""
    return partitions.is_flag(values) and not re.search(r"(?i)(^|[\W_])id$|group|cluster", values.name)


def _is_readable(values: pl.Series) -> bool:
    try:
        return 1 < len(partitions.by_nature(values)) <= MAX_SUGGESTED_GROUPS
    except InputError:
        return False


def _find(names: list[str], text: str) -> str | None:
    """The attribute with that name, in any letter case."""
    alike = (name for name in names if name.casefold() == text.strip().casefold())
    return text if text in names else next(alike, None)


def _crossed(snapshot: Snapshot, side: Side, names: list[str], text: str) -> dict[str, Ints] | None:
    """Flag columns alone are not crossed: they name a group each."""
    parts = crossed_parts(text, names)
    runs = [_run_of_names(names, part) for part in parts]
    if len(parts) < 2 or all(run and _are_flags(snapshot, side, run) for run in runs):
        return None
    factors = []
    for part in dict.fromkeys(part.strip().removeprefix(f"{side}:") for part in parts):
        readings = (read(snapshot, side, names, part) for read in _READERS)
        if (members := next((found for found in readings if found is not None), None)) is None:
            return None
        factors.append(members)
    return partitions.crossed(factors, text)


def _are_flags(snapshot: Snapshot, side: Side, names: list[str]) -> bool:
    columns = (snapshot.attribute(side, name) for name in names)
    return all(partitions.is_flag(column) or not column.count() for column in columns)


def _one_attribute(snapshot: Snapshot, side: Side, names: list[str], text: str) -> dict[str, Ints] | None:
    if name := _find(names, text):
        return partitions.by_nature(snapshot.attribute(side, name))
    if len(crossed_parts(text, names)) > 1:
        return None
    for place in reversed([place for place, letter in enumerate(text) if letter == ":"]):
        if name := _find(names, text[:place]):
            return partitions.as_told(snapshot.attribute(side, name), text[place + 1 :])
    return None


def _flag_columns(snapshot: Snapshot, side: Side, names: list[str], text: str) -> dict[str, Ints] | None:
    if text.strip().lower() == ALL_FLAGS:
        columns = [values for name in names if _is_flag(values := snapshot.attribute(side, name))]
    else:
        runs = [_run_of_names(names, part) for part in crossed_parts(text, names)]
        chosen = dict.fromkeys(name for run in runs for name in run) if all(runs) else {}
        columns = [snapshot.attribute(side, name) for name in chosen]
    return partitions.by_flags(columns) if columns else None


def _by_degree(snapshot: Snapshot, side: Side, names: list[str], text: str) -> dict[str, Ints] | None:
    """Answers to tasks do not count, or being asked would move an entity to another group."""
    word, _, how = text.partition(":")
    if not (name := _find(DEGREE_NAMES[side], word)) or len(crossed_parts(text, names)) > 1:
        return None
    degrees = pl.Series(name, passive_degrees(snapshot)[snapshot.graph.nodes(side)]).cast(pl.String)
    return partitions.as_told(degrees, how or f"bins={partitions.DEFAULT_BINS}")


_READERS = (_one_attribute, _flag_columns, _by_degree)


def _run_of_names(names: list[str], text: str) -> list[str]:
    if name := _find(names, text):
        return [name]
    first, last = (_find(names, end) for end in text.partition("..")[::2])
    if first and last:
        low, high = sorted((names.index(first), names.index(last)))
        return names[low : high + 1]
    return [name for name in names if fnmatchcase(name.casefold(), text.strip().casefold())]
