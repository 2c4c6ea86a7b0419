"""The fields of the plan's form, made from the options' declarations."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from curator.planning.options import ANSWERS, FAIRNESS, LIMITS, OBJECTIVES, SEARCH, Option, declared
from curator.text import singular

from ..widgets.fields import YES_NO, Field, amount, path, paths, share, whole

if TYPE_CHECKING:
    from curator.browse.view import View

GOALS = (
    ("most gain for a budget", "grow budget"),
    ("reach a coverage", "grow coverage"),
    ("bring everything in", "connect"),
    ("best connectivity for a budget", "connect budget"),
    ("pin the matrix down", "identify"),
    ("test models, for a budget", "test budget"),
    ("test models, to a margin", "test margin"),
    ("settle doubtful labels", "settle"),
    ("settle labels, for a budget", "settle budget"),
)
GOAL_HELP = {
    "grow budget": "Bring as many as possible into the core, with so many tasks.",
    "grow coverage": "The fewest tasks that bring a share of both sides into the core.",
    "connect": "The fewest tasks that leave nobody outside the core.",
    "connect budget": "The highest rank at which so many tasks leave nobody outside.",
    "identify": "The fewest tasks that leave a matrix of this rank no free direction.",
    "test budget": "A random test of so many tasks, which shows which model is really better.",
    "test margin": "The smallest random test that should tell the models apart to within a margin.",
    "settle": "More labels for every item that is in doubt, from the workers who have proved good.",
    "settle budget": "So many more labels for the most doubtful items, from the best workers.",
}
NO_GROUPS = ("none", None)
_HEADINGS = {ANSWERS: "How many will answer?", FAIRNESS: "Fairness", LIMITS: "Limits", SEARCH: "More"}
_MENUS = {
    "group": [NO_GROUPS],
    "prefer": (
        ("likely to be known", None),
        ("disputed by the worlds", "disputed"),
        ("no preference", "none"),
    ),
}
_PARSERS: dict[str, Callable[[str], Any]] = {  # by metavar
    "N": whole,
    "FILE": path,
    "FILE...": paths,
    **dict.fromkeys(("B", "M", "PRICE", "SECONDS", "VALUE"), amount),
    **dict.fromkeys(("P", "SHARE"), share),
}
# A field shows only for the goals that hold this text.
_FOR_GOALS = {
    "budget": "budget",
    "coverage": "coverage",
    "margin": "margin",
    "group_floor": "grow",
    **dict.fromkeys(("worst_first", "weights", "later_budget"), "grow budget"),
}
_OF_GROUPS = ("group_floor", "worst_first", "min_per_group")
_NOT_TO_IDENTIFY = ("response_rate", "dropout", "min_per_group")


def plan_fields(view: "View", rank: int) -> list[Field | str]:
    nouns = {side[:-1]: singular(view.nouns[side]) for side in ("users", "items")}
    aims = {"budget": view.first_budget(rank), "coverage": "90%", "margin": None}
    options = {name: option for name, option in declared().items() if option.label}
    leading = ("predictions", "loss", "looks", "confidence")

    def section(panel: str) -> Iterator[Field | str]:
        yield _HEADINGS[panel]
        for name, option in options.items():
            if name not in (*aims, *leading) and (option.panel or SEARCH) == panel:
                yield _field(name, option, nouns)
        if panel == LIMITS:
            yield Field("limits", "Limits file", "A TOML file of further options.", path, blank="none")

    return [
        Field("goal", "Objective", options=GOALS, option_help=GOAL_HELP),
        *(replace(_field(name, options[name], nouns), default=aims[name], required=True) for name in aims),
        *(_field(name, options[name], nouns) for name in leading),
        *(field for panel in _HEADINGS for field in section(panel)),
    ]


def _field(name: str, option: Option, nouns: Mapping[str, str]) -> Field:
    def applies(choices: Mapping[str, Any]) -> bool:
        return (
            _FOR_GOALS.get(name, "") in choices["goal"]
            and name in declared(OBJECTIVES[choices["goal"].split()[0]].options)
            and not (name in _NOT_TO_IDENTIFY and choices["goal"] == "identify")
            and not (name in _OF_GROUPS and choices["group"] is None)
        )

    kind, _, attribute = option.metavar.partition("|")
    parse = _PARSERS.get(kind, str)
    return Field(
        name,
        option.label.format(**nouns),
        option.help.removesuffix(" Can be repeated."),
        _or_attribute(parse) if attribute else parse,
        blank=option.blank,
        options=_MENUS.get(name, ()) if kind else YES_NO,
        when=applies,
    )


def _or_attribute(parse: Callable[[str], Any]) -> Callable[[str], Any]:
    def either(text: str) -> Any:
        return parse(text) if not text.strip(" 0123456789.,%-") else text

    either.__doc__ = f"{parse.__doc__}, or an attribute's name"
    return either
