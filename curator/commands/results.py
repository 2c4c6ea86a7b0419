"""What the answers say."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from curator.commands.base import ProjectBase
from curator.errors import InputError
from curator.files import apart_from

if TYPE_CHECKING:
    from curator.findings.report.document import Report
    from curator.findings.results.result import ItemResults


class ResultsCommands(ProjectBase):
    def results(
        self,
        method: str | None = None,
        *,
        group: str | None = None,
        only: Literal["passive", "solicited"] | None = None,
        gold: Any = None,
        out: str | Path | None = None,
        workers: str | Path | None = None,
    ) -> ItemResults:
        """Each item's mean or label, and its shares: overall, for each group, and solicited beside passive.

        `method` is mean, majority or dawid-skene, and by default follows the data. `gold` is a table of items
        and true labels. `out` and `workers` name files for the items' table and the workers'.
        """
        from curator.findings.results import assembly as assembling
        from curator.findings.results.answers import load_answers
        from curator.output.spreadsheet import table_ending, write_table

        taken, files = [Path(gold).expanduser()] if isinstance(gold, str | Path) else [], {}
        for name, path in (("table", out), ("workers", workers)):
            if path is not None:
                files[name] = apart_from(self._output(path), taken)
                table_ending(files[name])
        if len({path.resolve() for path in files.values()}) < len(files):
            raise InputError(f"--out and --workers are both {out}.", "Give each its own name.")
        snapshot = self._snapshot()
        answers = load_answers(snapshot)
        method = assembling.chosen_method(snapshot, answers, method, gold is not None or workers is not None)
        answers = assembling.of_origin(answers, only)
        found = assembling.sum_up(snapshot, answers, method, gold)
        if group := group or assembling.usual_group(snapshot):
            found = assembling.with_groups(found, snapshot, answers, group)
        for name, path in files.items():
            write_table(path, getattr(found, name))
        return found

    def report(
        self,
        out: str | Path = "report.html",
        *,
        markdown: str | Path | None = None,
        rank: int | None = None,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        group: str | None = None,
        audience: Literal["council", "technical"] | None = None,
    ) -> Report:
        """Write a web page and a Markdown section. Rank and groups default to the latest plan's.

        A council's report says who was heard and what they think. It is the default for votes to agree or
        disagree, when no rank is given.
        """
        from curator.compute.graph.minimums import Minimums
        from curator.findings.report.document import write_report

        given = (rank, min_per_user, min_per_item)
        minimums = None if given == (None, None, None) else Minimums.of(*given)
        page = self._output(out)
        card = self._output(markdown or page.parent / f"{page.stem}.md")
        return write_report(self._snapshot(), page, card, minimums, group, audience)
