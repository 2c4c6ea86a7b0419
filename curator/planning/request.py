"""An objective and its options, gathered from keywords and a limits file, and checked."""

import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from curator.compute.graph.minimums import Minimums
from curator.data.readers import read_text
from curator.errors import InputError
from curator.options import checked, declared, flag
from curator.planning.options import DEFAULT_SECONDS, OBJECTIVES, PlanOptions
from curator.text import quoted

GOALS = {"budget", "coverage"}
RANKS = ("rank", "min_per_user", "min_per_item")
OPTIONS = declared(PlanOptions)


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
        defaults = {name: option.default for name, option in OPTIONS.items()}
        request = cls(objective, cast(PlanOptions, defaults | gathered(limits, options)))
        for clash in request._clashes():
            raise InputError(*clash)
        return request

    def but(self, **changes: Any) -> "Request":
        return Request(self.objective, cast(PlanOptions, {**self.options, **changes}))

    def given(self) -> dict[str, Any]:
        """The options that differ from their defaults."""
        usual = {name: option.default for name, option in OPTIONS.items()}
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
    given = checked(OPTIONS, options)
    filed = _read_limits(Path(limits).expanduser()) if limits else {}
    given = {name: filed[name] for name in filed if not (name in GOALS and given.keys() & GOALS)} | given
    return {name: _tidied(name, value) for name, value in given.items()}


def _tidied(name: str, value: Any) -> Any:
    if OPTIONS[name].repeats:
        return tuple(value)
    return int(value) if isinstance(value, float) and value.is_integer() else value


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
    limits = checked(
        OPTIONS, {key.lower().strip("-").replace("-", "_"): flat[key] for key in flat}, f"{path}: "
    )
    files = (name for name in limits if OPTIONS[name].metavar == "FILE" and isinstance(limits[name], str))
    return limits | {name: path.parent / Path(limits[name]).expanduser() for name in files}
