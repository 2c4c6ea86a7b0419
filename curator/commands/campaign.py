"""Running a campaign."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from curator.commands.base import ProjectBase
from curator.commands.data import DataVerbs
from curator.compute.graph.sample import Kind
from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.store.rounds import expire_tasks, plan_of_round
from curator.store.signature import looks_like_project

if TYPE_CHECKING:
    from curator.campaign.form import Form
    from curator.campaign.rehearsal.simulation import Rehearsal
    from curator.campaign.results import Collection, Export
    from curator.campaign.status import Status

MAX_DAYS = 36_500


class CampaignVerbs(ProjectBase):
    def form(
        self,
        *,
        question: str | None = None,
        scale: str | None = None,
        labels: str | Sequence[str] | None = None,
    ) -> Form:
        """The question and scale that `export` would use with these options."""
        from curator.campaign.form import FormSettings, build_form, current_settings

        with self._database.reading() as connection:
            return build_form(connection, current_settings(connection, FormSettings(question, scale, labels)))

    def export(
        self,
        format: str,
        out: str | Path,
        *,
        per_person: bool = False,
        pseudonyms: bool = False,
        key: str | Path | None = None,
        question: str | None = None,
        scale: str | None = None,
        labels: str | Sequence[str] | None = None,
        round: int | None = None,
        include_unmoderated: bool = False,
    ) -> Export:
        """Write the latest plan's open tasks for people to answer, and mark them sent.

        With `round`, write what is still out from that round, as a reminder. `question`, `scale` and `labels`
        are inferred from the data, and stay as they were last set.
        """
        from curator.campaign.exporting import ExportOptions, export_tasks
        from curator.campaign.form import FormSettings

        options = ExportOptions(
            format,
            self._output(out),
            per_person,
            pseudonyms,
            None if key is None else self._output(key),
            FormSettings(question, scale, labels),
            round,
            include_unmoderated,
        )
        return export_tasks(self._snapshot(), options)

    def collect(
        self,
        files: str | Path | Iterable[str | Path] = (),
        *,
        dry_run: bool = False,
        skip_problems: bool = False,
        keep: Literal["first", "latest"] | None = None,
        encoding: str | None = None,
        undo: bool = False,
        collection: int | None = None,
    ) -> Collection:
        """Take the answers in these files or folders: all of them, or on any problem none.

        A dry run returns its problems instead of raising. `undo` takes a collection out again, by default
        the latest.
        """
        from curator.campaign.collecting import collect_files, undo_collection

        paths = [
            Path(file).expanduser() for file in ([files] if isinstance(files, str | PathLike) else files)
        ]
        if undo and paths:
            raise InputError("--undo takes no files.", "Name an earlier collection with --collection N.")
        if collection is not None and not undo:
            raise InputError("--collection names a collection to undo.", "Add --undo.")
        if undo:
            return undo_collection(self._database, collection, dry_run)
        return collect_files(
            self._database, paths, dry_run=dry_run, skip_problems=skip_problems, keep=keep, encoding=encoding
        )

    def expire(
        self, *, round: int | None = None, older_than: float = 0, user: str | Iterable[str] | None = None
    ) -> int:
        """Give up on the tasks sent at least `older_than` days ago, and count them. `user` names whose."""
        from curator.campaign.people import user_nums

        if math.isnan(older_than) or not 0 <= older_than <= MAX_DAYS:
            raise InputError(
                f"--older-than is {older_than}.", f"Give a number of days from 0 to {MAX_DAYS:,}."
            )
        with self._database.writing() as connection:
            if round is not None:
                plan_of_round(connection, round)
            nums = None if user is None else user_nums(connection, user)
            return expire_tasks(connection, round, older_than, nums)

    def status(self, *, group: str | None = None, owed: str | Path | None = None) -> Status:
        """Tasks by state, the rounds, the response per person and group, money, and coverage.

        `owed` names a CSV file for the table of what each person is owed.
        """
        from curator.campaign.people import write_owed
        from curator.campaign.status_figures import campaign_status

        status = campaign_status(self._snapshot(), group)
        if owed is not None:
            write_owed(self._output(owed), status.owed)
        return status

    def simulate(
        self,
        rank: int | None = None,
        *,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        budget: float | None = None,
        rounds: int = 4,
        taper: float | None = None,
        response_rate: float | str | None = None,
        dropout: float | None = None,
        live: bool = False,
        visitors: int | None = None,
        stay: float | None = None,
        runs: int = 5,
        truth: Any = None,
        group: str | None = None,
        max_per_user: int | str | None = None,
        available: Any = None,
        limits: str | Path | None = None,
        time_limit: float = 3.0,
        seed: int = 0,
        progress: OnProgress | None = None,
        stop: StopSignal | None = None,
    ) -> Rehearsal:
        """Play a whole campaign `runs` times under each strategy, without touching the project.

        `budget` is for all the rounds, each `taper` times the one before, and `time_limit` for each plan.
        `truth` holds the true values: a project, or anything that `import_` reads with no options.
        With `live`, so many `visitors` come one after another, for `stay` tasks on average.
        """
        from curator.campaign.rehearsal.rounds import InRounds, Script
        from curator.campaign.rehearsal.simulation import run_rehearsal
        from curator.campaign.rehearsal.visits import Visiting
        from curator.planning.request import Request

        if not live and (visitors, stay) != (None, None):
            raise InputError("--visitors and --stay go with --live.", "Add --live, or leave them out.")
        request = Request.of(
            "grow",
            limits,
            rank=rank,
            min_per_user=min_per_user,
            min_per_item=min_per_item,
            budget=budget,
            response_rate=response_rate,
            dropout=dropout,
            group=group,
            max_per_user=max_per_user,
            available=available,
            time_limit=time_limit,
            seed=seed,
        )
        script = Script(rounds, runs, time_limit, seed, taper, stop)
        snapshot = self._snapshot()
        complete = None if truth is None else _as_project(truth, snapshot.graph.kind)._snapshot()
        contest = Visiting(visitors, stay) if live else InRounds(rounds)
        return run_rehearsal(snapshot, request, contest, script, complete, progress)


def _as_project(data: Any, kind: Kind) -> ProjectBase:
    """A project as it is, or else data read into one in memory."""
    if isinstance(data, ProjectBase):
        return data
    if isinstance(data, str | PathLike) and looks_like_project(Path(data).expanduser()):
        return ProjectBase.open(Path(data))
    project = DataVerbs()
    project.import_(data, graph=kind)
    return project
