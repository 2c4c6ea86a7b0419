"""An objective and its options, gathered from keywords and a limits file, and checked."""

import difflib
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from pydantic import TypeAdapter, ValidationError

from curator.compute.graph.minimums import Minimums
from curator.data.readers import read_text
from curator.errors import InputError
from curator.planning.objectives import objective_named
from curator.planning.options import DEFAULT_SECONDS, OBJECTIVES, PlanOptions, declared, flag
from curator.text import quoted

GOALS = {"budget", "coverage"}
RANKS = ("rank", "min_per_user", "min_per_item")
_CHECKER = TypeAdapter(PlanOptions)
_WANTED = {  # by metavar
    **dict.fromkeys(("K", "N"), "a whole number"),
    **dict.fromkeys(("B", "PRICE", "SECONDS"), "a number"),
    **dict.fromkeys(("P", "SHARE"), "a share, such as 0.8"),
    "ATTR": "the name of an attribute",
    "": "true or false",
}
_ENDS = {"ge": "at least", "gt": "above", "le": "at most", "lt": "below"}


@dataclass(frozen=True)
class Request:
    """`options` holds every option, at its default if it was not given."""

    objective: str
    options: PlanOptions

    @classmethod
    def of(cls, objective: str, limits: str | Path | None = None, **options: Any) -> "Request":
        """Options that are None or absent come from the `limits` file."""
        if objective not in OBJECTIVES:
            raise InputError(
                f"There is no objective {quoted(objective)}.", f"Use one of {', '.join(OBJECTIVES)}."
            )
        defaults = {name: option.default for name, option in declared().items()}
        request = cls(objective, cast(PlanOptions, defaults | gathered(limits, options)))
        for clash in (*request._clashes(), *objective_named(objective).clashes(request)):
            raise InputError(*clash)
        return request

    def but(self, **changes: Any) -> "Request":
        return Request(self.objective, cast(PlanOptions, {**self.options, **changes}))

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        usual = {name: option.default for name, option in declared().items()}
        return {
            name: value
            for name, value in self.options.items()
            if value is not None and (usual[name] is None or value != usual[name])
        }

    @property
    def minimums(self) -> Minimums | None:
        """None for a plan that needs no rank and was given none."""
        ranks = self.options["rank"], self.options["min_per_user"], self.options["min_per_item"]
        return None if ranks == (None, None, None) else Minimums.of(*ranks)

    @property
    def has_prices(self) -> bool:
        return self.options["cost_per_user"] is not None or self.options["cost_per_item"] is not None

    @property
    def seconds(self) -> float | None:
        """A work limit alone lifts the time limit, so that the plan does not depend on the machine."""
        return self.options["time_limit"] or (None if self.options["rounds"] else DEFAULT_SECONDS)

    def _clashes(self) -> Iterator[tuple[str, str]]:
        given = self.given()
        for name in sorted(given.keys() - declared(OBJECTIVES[self.objective].options).keys()):
            yield f"`plan {self.objective}` has no {flag(name)}.", "Leave it out."
        if "group" not in given and (
            {"group_floor", "worst_first"} & given.keys() or given.get("min_per_group")
        ):
            yield "Fairness needs groups.", "Give --group ATTRIBUTE."
        if not self.has_prices and any(given.get(name, 0) % 1 for name in given if name.endswith("budget")):
            money = "For a budget in money give --cost-per-user or --cost-per-item."
            yield "The budget counts tasks, and is not a whole number.", money


def gathered(limits: str | Path | None, options: Mapping[str, Any]) -> dict[str, Any]:
    """The file's options and then the given ones, each checked on its own. One goal displaces the other."""
    given = _known({name: value for name, value in options.items() if value is not None}, "")
    filed = _read_limits(Path(limits).expanduser()) if limits else {}
    given = {name: filed[name] for name in filed if not (name in GOALS and given.keys() & GOALS)} | given
    try:
        checked = _CHECKER.validate_python(given)
    except ValidationError as error:
        name, limit = str(error.errors()[0]["loc"][0]), error.errors()[0].get("ctx", {})
        wanted = [_WANTED.get(kind, "a name") for kind in declared()[name].metavar.split("|")]
        wanted[0] = limit.get("expected", wanted[0])
        wanted[0] += "".join(f", {_ENDS[end]} {limit[end]:,.0f}" for end in _ENDS if end in limit)
        raise InputError(f"{flag(name)} is {quoted(given[name])}.", f"Give {', or '.join(wanted)}.") from None
    return {name: _tidied(name, value, given[name]) for name, value in checked.items()}


def _tidied(name: str, value: Any, given: Any) -> Any:
    if isinstance(given, bool) and declared()[name].metavar:
        raise InputError(f"{flag(name)} is {quoted(given)}.", "Give it a value; it is no switch.")
    if declared()[name].default == ():
        return (value,) if isinstance(value, str) else tuple(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _known(options: Mapping[str, Any], where: str) -> dict[str, Any]:
    known = {key.lower().strip("-").replace("-", "_"): value for key, value in options.items()}
    for name in sorted(known.keys() - declared().keys()):
        hints = [f"Did you mean {close}?" for close in difflib.get_close_matches(name, declared(), 1)]
        hints.append("The options are the flags of `curator plan grow --help`.")
        raise InputError(f"{where}There is no option {quoted(name)}.", hints[0])
    return known


def _read_limits(path: Path) -> dict[str, Any]:
    """Tables only group the keys. Paths count from the file's own folder."""
    try:
        content = tomllib.loads(read_text(path).replace("\r\n", "\n").replace("\r", "\n"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = 'Write one option a line, with straight quotes and decimal points, as in group = "age".'
        raise InputError(f"{path} is not TOML: {error}.", hint) from error
    flat: dict[str, Any] = {}
    for key, value in content.items():
        flat |= value if isinstance(value, dict) else {key: value}
    limits = _known(flat, f"{path}: ")
    files = (name for name in limits if declared()[name].metavar == "FILE" and isinstance(limits[name], str))
    return limits | {name: path.parent / Path(limits[name]).expanduser() for name in files}
