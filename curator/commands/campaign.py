"""Running a campaign: handing tasks out, taking answers back, and seeing where it stands."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from annotated_types import Interval

from curator.campaign.formats import FORMATS
from curator.commands.declaration import Stage, Takes, command
from curator.commands.plan import PlanCommands
from curator.errors import InputError
from curator.options import Count, DryRun, Option, with_checked_options
from curator.output.blocks import Headline
from curator.output.result import Outcome, Result
from curator.text import count

if TYPE_CHECKING:
    from curator.campaign.collection import Collection
    from curator.campaign.export import Export
    from curator.campaign.form import Form
    from curator.campaign.status import Status
    from curator.campaign.withdrawal import Withdrawal

MAX_DAYS = 36_500
FormatName: Any = Literal[tuple(FORMATS)]
WORDING, PRIVACY = "The question", "Privacy"

# fmt: off
Question = Annotated[str | None, Option(
    "TEXT", "What to ask. It stays for later exports, and `auto` goes back to inferring it.",
    WORDING, "Question")]
ScaleName = Annotated[str | None, Option(
    "SCALE", "stars, half-stars, agree, yes-no, text, a range (1..7, 0..10:0.5, -1..1:any) or a list "
    "(cat,dog).", WORDING, "Answers allowed")]
Labels = Annotated[str | Sequence[str] | None, Option("A,B,C", "Names for the scale's choices.", WORDING)]


class CampaignCommands(PlanCommands):
    @with_checked_options
    def form(self, *, question: Question = None, scale: ScaleName = None, labels: Labels = None) -> "Form":
        """The question and scale that `export` would use with these options."""
        from curator.campaign.form import FormSettings, build_form, current_settings

        with self._database.reading() as connection:
            return build_form(connection, current_settings(connection, FormSettings(question, scale, labels)))

    @command("export", Stage.ASK, Takes.PROJECT, is_one_change=True)
    def export(
        self,
        format: Annotated[FormatName | None, Option(
            "FORMAT", f"One of {', '.join(FORMATS)}. By default it follows --out's ending.",
            label="Format")] = None,
        out: Annotated[Path | None, Option(
            "PATH", "A file, or a new folder for several files.", label="Write to")] = None,
        *,
        per_person: Annotated[bool, Option(
            "", "Write a file for each person, with only their own tasks.", label="One per person")] = False,
        pseudonyms: Annotated[bool, Option(
            "", "Replace people's ids. `collect` maps them back.", PRIVACY, "Hide people's ids")] = False,
        key: Annotated[Path | None, Option(
            "FILE", "Also write who is behind each file or pseudonym.", PRIVACY)] = None,
        question: Question = None,
        scale: ScaleName = None,
        labels: Labels = None,
        round: Annotated[Count | None, Option(
            "N", "Write what is still out from this round, as a reminder.", "Reminders", "Remind of round",
            "no")] = None,
        include_unmoderated: Annotated[bool, Option("", "Also send items whose `moderated` is 0.")] = False,
    ) -> "Export":
        """Write the latest plan's tasks for people to answer, and mark them sent."""
        from curator.campaign.export import ExportOptions, export_tasks
        from curator.campaign.form import FormSettings

        if out is None:
            raise InputError("There is nowhere to write the tasks.", "Name a file or a folder with --out.")
        ending = out.suffix.lower().removeprefix(".")
        options = ExportOptions(
            format or (ending if ending in FORMATS else "csv"),
            self._output(out),
            per_person,
            pseudonyms,
            key and self._output(key),
            FormSettings(question, scale, labels),
            round,
            include_unmoderated,
        )
        return export_tasks(self._snapshot(), options)

    @command("collect", Stage.ASK, Takes.PROJECT, is_one_change=True)
    def collect(
        self,
        files: Annotated[Sequence[Path], Option(
            "FILE...", "Returned files, or folders of them.", label="Answers", positional=True)] = (),
        *,
        dry_run: DryRun = False,
        skip_problems: Annotated[bool, Option("", "Take the good answers, and name the rest.")] = False,
        keep: Annotated[Literal["first", "latest"] | None, Option(
            "first|latest", "Which stands when a person has given two answers.", None, "If answers differ",
            "stop and ask")] = None,
        wording: Annotated[str | None, Option(
            "NAME", "What people saw, where the scale has changed and their files do not say.")] = None,
        encoding: Annotated[str | None, Option(
            "E", "Text encoding, if not UTF-8, UTF-16 or Windows-1252.")] = None,
        undo: Annotated[bool, Option("", "Take the latest collection out again.")] = False,
        collection: Annotated[Count | None, Option(
            "N", "The collection to undo, as `status` lists them.", None, "Collection",
            "the latest")] = None,
    ) -> "Collection":
        """Take answers back: all of them, or on any problem none.

        A dry run returns its problems instead of raising.
        """
        from curator.campaign.collection import collect_files, undo_collection

        if undo and files:
            raise InputError("--undo takes no files.", "Name an earlier collection with --collection N.")
        if collection is not None and not undo:
            raise InputError("--collection names a collection to undo.", "Add --undo.")
        if undo:
            return undo_collection(self._database, collection, dry_run)
        return collect_files(
            self._database, [file.expanduser() for file in files], dry_run=dry_run,
            skip_problems=skip_problems, keep=keep, encoding=encoding, wording=wording,
        )

    @with_checked_options
    def expire(
        self,
        *,
        round: Annotated[Count | None, Option("N", "Only this round's tasks.")] = None,
        older_than: Annotated[float, Interval(ge=0, le=MAX_DAYS), Option(
            "DAYS", "Only tasks sent so long ago.", label="Older than, in days")] = 0,
        user: Annotated[Sequence[str] | None, Option(
            "ID", "Only this person's tasks.", None, "Person", "everyone",
            repeats=True)] = None,
    ) -> int:
        """Give up on tasks that are still out, and count them."""
        from curator.campaign.people import user_nums
        from curator.store.rounds import expire_tasks, plan_of_round

        with self._database.writing() as connection:
            if round is not None:
                plan_of_round(connection, round)
            nums = None if user is None else user_nums(connection, user)
            return expire_tasks(connection, round, older_than, nums)

    @command("withdraw", Stage.ASK, Takes.PROJECT, is_one_change=True)
    def withdraw(
        self, user: Annotated[str, Option("ID", "The person who has asked for it.", positional=True)]
    ) -> "Withdrawal":
        """Remove a person's answers for good, at their request. It cannot be undone."""
        from curator.campaign.withdrawal import withdraw_now

        return withdraw_now(self._database, user)

    @command("status", Stage.ASK, Takes.PROJECT)
    def status(
        self,
        *,
        group: Annotated[str | None, Option("ATTRIBUTE", "Show the response per group.")] = None,
        everyone: Annotated[bool, Option("", "List every person who was asked.")] = False,
        owed: Annotated[Path | None, Option(
            "FILE", "Write what each person is owed, by round, as CSV.", label="Write to")] = None,
    ) -> "Status":
        """Show the rounds, the response, the money spent, and promised against realised coverage."""
        from curator.campaign.status import campaign_status

        status = campaign_status(self._snapshot(), group)
        if owed is not None:
            from curator.output.spreadsheet import write_table

            write_table(self._output(owed), status.owed, private=True)
        return replace(status, _lists_everyone=everyone, _owed_file=owed)


@command("expire", Stage.ASK, Takes.PROJECT, options_of=[CampaignCommands.expire], is_one_change=True)
def expire(
    project: CampaignCommands,
    *,
    hand_over: Annotated[bool, Option(
        "", "With --user: plan the same items for other people.", label="Ask others instead")] = False,
    **options: Any,
) -> Result:
    """Give up on unanswered tasks, so that the next plan no longer counts on them."""
    if not hand_over:
        expired = project.expire(**options)
        said = Headline(f"Expired {count(expired, 'tasks')}. Late answers can still be collected.")
        return Outcome([said], {"expired": expired})
    if not options.get("user") or "round" in options or options.get("older_than"):
        raise InputError("--hand-over takes all of a person's tasks.", "Give it with --user ID alone.")
    plan = project.hand_over(options["user"])
    return Outcome(list(plan.blocks()), {"expired": plan.handed_over, **plan.to_dict()})
# fmt: on
