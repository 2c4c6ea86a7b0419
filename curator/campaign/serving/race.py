"""A race for the best model while it is served: opening each round, and showing how it stands."""

from curator.errors import InputError, NoPlanError
from curator.notices import notice
from curator.output.blocks import Block, Chart, Headline, Section, Table
from curator.store import verdicts
from curator.store.database import Database
from curator.store.drawn_tests import RaceRound, latest_race_round
from curator.store.snapshot import load_snapshot
from curator.text import count


class RoundOpener:
    """Plans the next round once every task of the last is closed, as `plan next` would."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._tried: RaceRound | None = None

    def is_race(self) -> bool:
        with self._database.reading() as connection:
            return latest_race_round(connection) is not None

    def open_if_due(self) -> bool:
        with self._database.reading() as connection:
            latest = latest_race_round(connection)
        if latest is None or latest.still_open or latest == self._tried:
            return False
        from curator.planning.sequel import NothingToAsk, plan_next

        try:
            plan = plan_next(load_snapshot(self._database), {}, None, None)
        except (InputError, NoPlanError) as error:
            plan = NothingToAsk(str(error))
        self._tried = latest
        if isinstance(plan, NothingToAsk):
            notice(f"The race has no further round. {plan.reason}")
            return False
        notice(f"Opened the race's next round, of {count(plan.size, 'tasks')}.")
        return True


def race_blocks(database: Database) -> list[Block]:
    """As it stood when it was last judged, which is at the end of each round."""
    with database.reading() as connection:
        if (stored := verdicts.latest_race(connection)) is None:
            return []
    from curator.findings.verdict.result import ModelVerdict

    verdict = ModelVerdict(**stored)
    said = [block for block in verdict.blocks() if isinstance(block, Headline | Table | Chart)]
    return [Section(f"The race, after {count(verdict.answers, 'answers')}", said)]
