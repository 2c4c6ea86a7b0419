"""What the answers say."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, command
from curator.errors import InputError
from curator.files import apart_from
from curator.options import MinPerItem, MinPerUser, Option, Positive, Rank

if TYPE_CHECKING:
    from curator.findings.report.document import Report
    from curator.findings.results.result import ItemResults

Group = Annotated[
    str | None, Option("ATTRIBUTE", "Compare these groups.", label="Groups", blank="the usual ones, if any")
]


class ResultsCommands(ProjectBase):
    @command("results", Stage.CONCLUDE)
    def results(
        self,
        method: Annotated[
            Literal["mean", "majority", "dawid-skene"] | None,
            Option("NAME", "How to sum up an item's answers. By default as suits the data."),
        ] = None,
        *,
        group: Group = None,
        only: Annotated[
            Literal["passive", "solicited"] | None,
            Option("ORIGIN", "Count only the answers given unasked, or only the replies to tasks."),
        ] = None,
        scale_number: Annotated[
            Positive | None,
            Option(
                "N",
                "Where rounds used different scales, which to count. By default the one with most answers.",
            ),
        ] = None,
        gold: Annotated[
            Any, Option("FILE", "Items with their true labels, to check the workers by.", label="Gold items")
        ] = None,
        out: Annotated[
            Path | None,
            Option("FILE", "Write every item's figures: CSV, TSV, JSON Lines or Parquet.", label="Write to"),
        ] = None,
        workers: Annotated[
            Path | None,
            Option("FILE", "Write every worker's accuracy, in the same formats.", label="Write to"),
        ] = None,
    ) -> "ItemResults":
        """Say what the answers are: each item's mean, shares or label, and where groups agree or differ."""
        from curator.findings.results import assembly
        from curator.findings.results.answers import load_answers
        from curator.output.spreadsheet import table_ending, write_table

        taken = [Path(gold).expanduser()] if isinstance(gold, str | Path) else []
        files = {
            name: apart_from(self._output(path), taken)
            for name, path in (("table", out), ("workers", workers))
            if path is not None and table_ending(path)
        }
        if len({path.resolve() for path in files.values()}) < len(files):
            raise InputError(f"--out and --workers are both {out}.", "Give each its own name.")
        snapshot = self._snapshot()
        answers = load_answers(snapshot, only, scale_number)
        chosen = assembly.chosen_method(snapshot, answers, method, gold is not None or workers is not None)
        found = assembly.sum_up(snapshot, answers, chosen, gold)
        if group := group or assembly.usual_group(snapshot):
            found = assembly.with_groups(found, snapshot, answers, group)
        for name, path in files.items():
            write_table(path, getattr(found, name))
        return replace(found, _written=tuple(files.values()))

    @command("report", Stage.CONCLUDE)
    def report(
        self,
        out: Annotated[
            Path, Option("FILE", "The web page. The Markdown goes beside it.", label="Write to")
        ] = Path("report.html"),
        *,
        markdown: Annotated[Path | None, Option("FILE", "Another place for the Markdown.")] = None,
        audience: Annotated[
            Literal["council", "technical"] | None,
            Option(
                "WHO",
                "A council's report has no ranks and cores. It is the default for votes, with no rank given.",
                label="For",
                blank="as suits the data",
            ),
        ] = None,
        topic: Annotated[
            str | None, Option("TEXT", "What the data is about.", label="Topic", blank="the project's name")
        ] = None,
        rank: Rank = None,
        min_per_user: MinPerUser = None,
        min_per_item: MinPerItem = None,
        group: Group = None,
        include_unmoderated: Annotated[
            bool, Option("", "Also publish the items that no moderator has seen.", label="Unmoderated too")
        ] = False,
    ) -> "Report":
        """Write a web page with charts, and the same in Markdown, for a council or a dataset card.

        The rank and the groups default to the latest plan's.
        """
        from curator.compute.graph.minimums import Minimums
        from curator.findings.report.document import ReportRequest, write_report

        given = (rank, min_per_user, min_per_item)
        minimums = None if given == (None, None, None) else Minimums.of(*given)
        page = self._output(out)
        card = self._output(markdown or page.parent / f"{page.stem}.md")
        request = ReportRequest(page, card, minimums, group, audience, topic, include_unmoderated)
        return write_report(self._snapshot(), request)
