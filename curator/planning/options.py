"""The objectives and every option of a plan, each declared once. Nothing heavy is imported here."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple

from annotated_types import Interval, Predicate
from typing_extensions import TypedDict

from curator.data.predictions.losses import loss_help
from curator.options import (
    MOST,
    Amount,
    Count,
    MinPerItem,
    MinPerUser,
    Option,
    Positive,
    Rank,
    Seconds,
    Seed,
    Share,
)

DEFAULT_SECONDS = 45
ANSWERS, FAIRNESS, LIMITS, SEARCH = "Non-response", "Priorities and fairness", "Limits", "Search"
LIVE, SCORING = "Live dispatch", "Scoring"


def _is_no_number(text: str) -> bool:
    return re.fullmatch(r"[\s\d.,%+-]*(e[+-]?\d+)?", text) is None


class _OrInfinite:
    def __get_pydantic_core_schema__(self, source: Any, handler: Any) -> Any:
        return handler(source) | {"allow_inf_nan": True}


Attribute = Annotated[str, Predicate(_is_no_number)]
Rate = Annotated[float, Interval(gt=0, le=1)]
Dropout = Annotated[float, Interval(ge=0, lt=1)]
Listed = Any  # of ids or of pairs: a path, a frame or a sequence


# fmt: off
class RankOptions(TypedDict, total=False):
    rank: Rank
    min_per_user: MinPerUser
    min_per_item: MinPerItem
    prefer: Annotated[Literal["affinity", "disputed", "none"], Option(
        "WHAT", "Among equal plans: affinity (pairs likely to be known, the default), disputed or none.",
        SEARCH, "Prefer pairs", default="affinity")]


class EffortOptions(TypedDict, total=False):
    time_limit: Annotated[Seconds | None, Option(
        "SECONDS", f"Stop with the best plan so far. {DEFAULT_SECONDS} seconds by default.",
        SEARCH, "Time limit", f"{DEFAULT_SECONDS} s")]
    rounds: Annotated[Positive | None, Option(
        "N", "A work limit in place of the time limit, for the same plan on any run.", SEARCH)]


class LimitOptions(EffortOptions, total=False):
    max_per_user: Annotated[Count | Attribute | None, Option(
        "N|ATTR", "The most tasks for one person in this plan.", None, "Most per {user}", "no cap")]
    max_per_item: Annotated[Count | Attribute | None, Option(
        "N|ATTR", "The most tasks about one item.", LIMITS, "Most per {item}", "no cap")]
    total_per_user: Annotated[Count | Attribute | None, Option(
        "N|ATTR", "The most tasks for one person in the whole campaign. Later plans keep to it.",
        LIMITS, "Total per {user}", "as before")]
    available: Annotated[Listed, Option(
        "FILE", "The people who can be asked, one id a line.", LIMITS, "Who can be asked", "everyone")]
    forbid: Annotated[Listed, Option(
        "FILE", "Pairs of user and item that must not be asked.", LIMITS, "Never ask")]
    strike: Annotated[Sequence[str], Option(
        "TASK", "Leave out this task of an earlier plan.", LIMITS, default=(), repeats=True)]
    match: Annotated[Sequence[str], Option(
        "RULE", "Who may be asked what, by attributes, as in language or 'skill>=level'.",
        LIMITS, "Must match", "nothing", default=(), repeats=True)]
    cost_per_user: Annotated[Amount | Attribute | None, Option(
        "PRICE|ATTR", "A task's price, by its person. The budget is then money.", LIMITS, "Price by {user}")]
    cost_per_item: Annotated[Amount | Attribute | None, Option(
        "PRICE|ATTR", "A task's price, by its item. The two prices add up.", LIMITS, "Price by {item}")]
    include_unmoderated: Annotated[bool, Option(
        "", "Also ask about items that no moderator has looked at.",
        LIMITS, "Unmoderated too", default=False)]
    seed: Annotated[int, Interval(ge=0, lt=2**31), Option(
        "N", "Seed for every random choice.", SEARCH, "Seed", "0", default=0)]


class ExplainOptions(RankOptions, LimitOptions, total=False):
    pass


class BudgetOptions(TypedDict, total=False):
    budget: Annotated[Amount | None, Option(
        "B", "Tasks to ask, or money if tasks have prices.", None, "Budget", "")]
    total_budget: Annotated[Amount | None, Option(
        "B", "Tasks or money for all rounds. With no other goal, `plan grow` spends it in stages.",
        None, "Total budget", "")]


class SpendingOptions(BudgetOptions, LimitOptions, total=False):
    response_rate: Annotated[Rate | Attribute | None, Option(
        "P|ATTR", "The share of tasks that get an answer, such as 0.8. Else forecast from earlier rounds.",
        None, "Will answer", "as so far, or all")]
    dropout: Annotated[Dropout, Option(
        "P", "The share of people who answer nothing at all.", ANSWERS, "Never answer", "nobody", default=0)]
    group: Annotated[str | None, Option(
        "ATTR", "Show each group's coverage and workload. Cross two as in race,gender.", FAIRNESS, "Groups")]
    min_per_group: Annotated[Count | None, Option(
        "N", "Every item needs N answers from each group. In a test, each group gets N tasks.",
        FAIRNESS, "Answers per group", "no rule")]


class CoreOptions(RankOptions, SpendingOptions, total=False):
    coverage: Annotated[Share | None, Option(
        "SHARE", "The share of users plus items to bring into the core.", None, "Coverage", "")]
    pin: Annotated[Listed, Option("FILE", "Pairs of user and item that the plan must hold.", LIMITS)]
    pin_task: Annotated[Sequence[str], Option(
        "TASK", "Keep this task of an earlier plan.", LIMITS, default=(), repeats=True)]
    max_people: Annotated[Positive | None, Option(
        "N", "Ask at most N people, chosen for what they bring. It holds over a campaign's rounds.",
        None, "People to ask", "any number")]
    recruits: Annotated[Count, Option(
        "N", "Allow up to N new people, if the known ones are too few.", LIMITS, "New people", default=0)]
    group_floor: Annotated[Share | None, Option(
        "SHARE", "At least this share of every group must end in the core.",
        FAIRNESS, "Every group to", "no rule")]
    worst_first: Annotated[bool, Option(
        "", "Lift the worst-off group before any other gain.", FAIRNESS, "Worst-off first", default=False)]
    weights: Annotated[str | None, Option(
        "ATTR", "What each user or item is worth: an attribute, or `disagreement`.",
        FAIRNESS, "Worth of each", "equal")]
    must_have_users: Annotated[Listed, Option(
        "FILE", "Users who must end in the core, one id a line.", FAIRNESS)]
    must_have_items: Annotated[Listed, Option(
        "FILE", "Items that must end in the core, one id a line.", FAIRNESS)]
    assurance: Annotated[Share, Option(
        "SHARE", "How much of a goal to expect where all cannot be sure. 0.95 by default.",
        ANSWERS, default=0.95)]
    later_budget: Annotated[Amount, Option(
        "B", "What later rounds may spend, so that this one need not over-ask.",
        ANSWERS, "For later rounds", "nothing", default=0)]


class RaceOptions(TypedDict, total=False):
    predictions: Annotated[Any, Option(
        "FILE...", "The models to compare: a file for each, or one table of items with a column for each.",
        None, "Predictions", "any model")]
    tolerance: Annotated[float | None, Interval(ge=0, le=MOST), Option(
        "T", "Seek the best model in rounds: one that is shown to be no more than T behind any other.",
        None, "Near enough", "")]


class RandomTestOptions(RaceOptions, SpendingOptions, total=False):
    margin: Annotated[float | None, Interval(gt=0, le=MOST), Option(
        "M", "In place of a budget: how near to know each difference, as half of its 95% interval.",
        None, "Margin", "")]
    loss: Annotated[str | None, Option(
        "NAME", f"{loss_help(planned=True)}.",
        None, "Loss", "squared")]
    relevant: Annotated[float | None, Option(
        "VALUE", "For a top K, the least value that is relevant. Else any above the scale's middle.",
        None, "Relevant from", "the upper half")]
    looks: Annotated[Annotated[int, Interval(ge=1, le=1000)] | None, Option(
        "N", "Promise to ask for a verdict at most N times, for a narrower test.",
        LIMITS, "Looks", "any number")]
    candidates: Annotated[Any, Option(
        "FILE", "Draw no tasks yet, but write the cells to score, for a model that cannot score them all.")]
    afresh: Annotated[bool, Option(
        "", "Begin a new test, and not the next round of the last.", None, "New test", default=False)]


class SettleOptions(BudgetOptions, LimitOptions, total=False):
    confidence: Annotated[float, Interval(gt=0, lt=1), Option(
        "SHARE", "A label that is less sure than this is in doubt. 0.9 by default.",
        None, "Confidence", "90%", default=0.9)]


class RehearsalOptions(RaceOptions, total=False):
    min_per_user: MinPerUser
    min_per_item: MinPerItem
    budget: Annotated[Amount | None, Option("B", "Tasks asked, over all the rounds.", None, "Budget", "")]
    rounds: Annotated[int, Interval(ge=1, le=100), Option(
        "N", "The most rounds, each planned from the answers so far.", None, "Rounds", "6", default=6)]
    response_rate: Annotated[Rate | Attribute | None, Option(
        "P|ATTR", "The chance of an answer. By default as seen, else 0.8.",
        None, "Will answer", "as so far, or 80%")]
    dropout: Annotated[Dropout | None, Option(
        "P", "The chance that a person never answers.", ANSWERS, "Never answer", "nobody")]
    taper: Annotated[Rate | None, Option(
        "SHARE", "A round's budget as a share of the one before; 1 makes them equal.", ANSWERS)]
    live: Annotated[bool, Option(
        "", "Rehearse `serve --live` in place of rounds.", LIVE, "Live", default=False)]
    visitors: Annotated[Positive | None, Option(
        "N", "The people who come. 30% by default.", LIVE, "Visitors", "30%")]
    stay: Annotated[Annotated[float, Interval(ge=1), _OrInfinite()] | None, Option(
        "N", "A visit's mean number of tasks, 6 by default; inf for turns.", LIVE)]
    truth: Annotated[Any, Option("FILE", "True values, as a data file or a project.", SCORING, "True values")]
    group: Annotated[str | None, Option("ATTR", "Give the figures for these groups.", SCORING, "Groups")]
    runs: Annotated[int | None, Interval(ge=1, le=1000), Option(
        "N", "How often the whole campaign is played: 5 times by default, and a race up to 40.",
        SCORING, "Runs", "5")]
    max_per_user: Annotated[Count | Attribute | None, Option(
        "N|ATTR", "The most tasks for one person, in all.", LIMITS, "Most per {user}", "no cap")]
    available: Annotated[Listed, Option("FILE", "The people who can be asked, one id a line.", LIMITS)]
    time_limit: Annotated[Seconds, Option("SECONDS", "For each round's plan.", SEARCH, default=3.0)]
    seed: Seed
# fmt: on


class PlanOptions(CoreOptions, RandomTestOptions, SettleOptions, total=False):
    """The keywords of `Project.plan`. Each is its flag's name, and None means that it is not given."""


class Goal(NamedTuple):
    """A way to use an objective, as a form offers it: by giving the option `aim`, and none of `unused`."""

    label: str
    help: str
    aim: str = ""
    unused: tuple[str, ...] = ()


_SPENDING = ("worst_first", "weights", "later_budget")
_CHOOSING = (*_SPENDING, "group_floor")


class Listing(NamedTuple):
    """An objective, with all that code elsewhere may know of it. `aim` completes "asks for tasks to"."""

    help: str
    aim: str
    options: Any
    module: str  # whose OBJECTIVE does the work
    goals: tuple[Goal, ...]
    aims_at_core: bool = False  # its plans have a rank, a gain and promises
    counts_degrees: bool = False  # a task is of no use once both its ends are in the core
    chooses_nodes: bool = False  # weights and floors steer it, and a budget buys the most worth
    takes_everyone: bool = False  # nobody may be left out, and a budget lowers the level for all
    is_random: bool = False  # its tasks have probabilities, so none may be chosen, dropped or reordered


OBJECTIVES = {
    "grow": Listing(
        "Bring the most into the core for a budget, or reach a coverage in the fewest tasks.",
        "enlarge the core",
        CoreOptions,
        "curator.planning.objectives.grow",
        (
            Goal(
                "most gain, in rounds",
                "Spend a total in rounds that learn how many answer. The safe choice.",
                "total_budget",
                ("later_budget", "response_rate", "dropout", "group_floor", "min_per_group"),
            ),
            Goal(
                "most gain, in one round",
                "Bring as many as possible into the core, with so many tasks.",
                "budget",
            ),
            Goal(
                "reach a coverage",
                "The fewest tasks that bring a share of both sides into the core.",
                "coverage",
                _SPENDING,
            ),
        ),
        aims_at_core=True,
        counts_degrees=True,
        chooses_nodes=True,
    ),
    "connect": Listing(
        "Bring everyone and everything into the core, or as far as a budget goes.",
        "raise the least observed",
        CoreOptions,
        "curator.planning.objectives.connect",
        (
            Goal(
                "bring everything in", "The fewest tasks that leave nobody outside the core.", "", _CHOOSING
            ),
            Goal(
                "everything in, for a budget",
                "The highest rank at which so many tasks leave nobody outside.",
                "budget",
                (*_CHOOSING, "rank"),
            ),
        ),
        aims_at_core=True,
        counts_degrees=True,
        takes_everyone=True,
    ),
    "identify": Listing(
        "Leave a matrix of this rank no free direction.",
        "pin the matrix down",
        CoreOptions,
        "curator.planning.objectives.identify",
        (
            Goal(
                "pin the matrix down",
                "The fewest tasks after which the data fix a matrix of this rank.",
                "",
                (*_CHOOSING, "response_rate", "dropout", "min_per_group", "max_people", "recruits"),
            ),
        ),
        aims_at_core=True,
    ),
    "test": Listing(
        "Draw a random test that shows which model is really better.",
        "test models",
        RandomTestOptions,
        "curator.planning.objectives.random_test",
        (
            Goal(
                "test models, for a budget",
                "A random test that shows which model is really better.",
                "budget",
            ),
            Goal(
                "test models, to a margin",
                "The smallest random test that should tell models that far apart.",
                "margin",
            ),
            Goal(
                "find the best of many",
                "Rounds of answers, aimed at the leading models, until one is shown to be best.",
                "tolerance",
                ("looks",),
            ),
        ),
        is_random=True,
    ),
    "settle": Listing(
        "Ask the best workers about the items whose labels are still in doubt.",
        "settle doubtful labels",
        SettleOptions,
        "curator.planning.objectives.settle",
        (
            Goal("settle doubtful labels", "More labels for every item in doubt, from the best workers."),
            Goal(
                "settle labels, for a budget", "So many more labels, for the most doubtful items.", "budget"
            ),
        ),
    ),
}


def objectives_that(trait: str) -> str:
    """Their names, as an SQL list."""
    return str([name for name, listing in OBJECTIVES.items() if getattr(listing, trait)])
