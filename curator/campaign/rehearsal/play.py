"""One campaign, round by round: plan, ask, hear back from some, and plan again."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import NamedTuple, Protocol

import numpy as np

from curator.campaign.rehearsal.strategies import PASSIVE, STRATEGIES
from curator.compute.pairing.market import Market
from curator.control import StopSignal, raise_if_stopped
from curator.errors import InputError
from curator.planning.effort import Effort
from curator.planning.problem import Pairs, Problem, Response
from curator.text import count

MAX_ROUNDS, MAX_RUNS = 100, 1000
# By default a round has the budget to ask again what the one before missed, and this share more.
LEEWAY = 0.05


@dataclass(frozen=True)
class Script:
    """`time_limit` is for each plan. A round's budget is `taper` times that of the round before."""

    rounds: int
    runs: int
    time_limit: float
    seed: int
    taper: float | None = None
    stop: StopSignal | None = None

    def __post_init__(self) -> None:
        for flag, value, most in (("--rounds", self.rounds, MAX_ROUNDS), ("--runs", self.runs, MAX_RUNS)):
            if not (isinstance(value, Integral) and 1 <= value <= most):
                raise InputError(f"{flag} is {value!r}.", f"Give a whole number from 1 to {most:,}.")
        if self.taper is not None and not (isinstance(self.taper, Real) and 0 < self.taper <= 1):
            raise InputError(f"--taper is {self.taper!r}.", "Give a share above 0; 1 makes the rounds equal.")


class Played(NamedTuple):
    """All that a strategy has asked, and had answered, by the end of a round."""

    strategy: str
    round: int
    asked: Pairs
    answered: Pairs


class Contest(Protocol):
    """The strategies to compare. A run of it yields `steps` times."""

    @property
    def steps(self) -> int: ...

    @property
    def keeps_goals(self) -> bool: ...

    def notes(self, problem: Problem) -> list[str]: ...

    def __call__(self, problem: Problem, script: Script, run: int) -> Iterator[Played]: ...


@dataclass(frozen=True)
class InRounds:
    rounds: int
    keeps_goals = False  # The baselines know the limits on who is asked, but no goal besides gain.

    @property
    def steps(self) -> int:
        return self.rounds * len(STRATEGIES)

    def notes(self, problem: Problem) -> list[str]:
        out = len(problem.outstanding)
        late = [f"Every strategy also gets what comes back of {count(out, 'tasks')} still out."] * bool(out)
        return [
            f"The budget is spent over {count(self.rounds, 'rounds')}. Passive data gets it all as answers.",
            *late,
        ]

    def __call__(self, problem: Problem, script: Script, run: int) -> Iterator[Played]:
        for name in STRATEGIES:
            for round, tasks in enumerate(play(problem, name, script, run), 1):
                yield Played(name, round, *tasks)


def play(problem: Problem, strategy: str, script: Script, run: int) -> Iterator[tuple[Pairs, Pairs]]:
    """Everything (asked, answered) so far, after each round. What one round leaves goes to the rest.

    In one run, the same people drop out and the same outstanding tasks come back under every strategy.
    Nobody is asked the same thing twice.
    """
    graph, rng = problem.graph, np.random.default_rng([script.seed, run])
    response = problem.response or Response.uniform(graph, 1.0)
    present = rng.random(graph.num_users) >= response.dropout
    late = problem.outstanding[rng.random(len(problem.outstanding)) < problem.outstanding_chances]
    taper = script.taper or min(1.0, 1 - response.overall + LEEWAY)
    asked, answered, left = Pairs(), Pairs(), problem.budget or 0
    for rounds_left in range(script.rounds, 0, -1):
        budget = math.ceil(left / sum(taper**later for later in range(rounds_left)))
        now = replace(
            _after(problem, asked, late + answered),
            budget=budget,
            later_budget=left - budget,
            response=problem.response and _learned(response, asked, answered),
        )
        effort = replace(Effort.of(script.time_limit, seed=int(rng.integers(2**31))), stop=script.stop)
        tasks = STRATEGIES[strategy](now, effort) if budget else Pairs()
        raise_if_stopped(script.stop)
        # Passive data is counted as it arrives, so none of it goes missing.
        chances = 1 if strategy == PASSIVE else response.rates(tasks) * present[tasks.users]
        asked, answered = asked + tasks, answered + tasks[rng.random(len(tasks)) < chances]
        left -= budget if strategy == PASSIVE else problem.rules.cost(tasks)
        yield asked, late + answered


def _after(problem: Problem, asked: Pairs, answered: Pairs) -> Problem:
    rules = Market(problem.graph, problem.rules).without(asked).rules
    return replace(
        problem,
        graph=answered.added_to(problem.graph),
        rules=replace(rules, forbidden=rules.forbidden + problem.outstanding),
        outstanding=Pairs(),
        outstanding_chances=np.zeros(0),
    )


def _learned(response: Response, asked: Pairs, answered: Pairs) -> Response:
    """Someone who has answered nothing is likelier to have dropped out, by Bayes' rule."""
    size, dropout = len(response.user_rates), response.dropout
    if not dropout:
        return response
    silence = np.ones(size)
    np.multiply.at(silence, asked.users, 1 - response.rates(asked))
    still_here = silence / (dropout + (1 - dropout) * silence)
    still_here[answered.users] = 1
    return replace(response, user_rates=response.user_rates * still_here)
