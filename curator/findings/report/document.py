"""Putting a report together and saving it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from curator.audit.result import survey
from curator.campaign.scale_choice import AGREE
from curator.campaign.status_figures import campaign_status
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES, Side
from curator.errors import InputError
from curator.files import written_whole
from curator.findings.report import council, sections
from curator.findings.report.blocks import Block, Flag, Section, TableBlock, as_html, as_markdown
from curator.findings.report.filtering import CutOff, cut_off
from curator.findings.report.groups import groups_part
from curator.findings.report.item_tables import results_part
from curator.findings.report.published import public_results
from curator.findings.results.answers import AnswerSet, load_answers
from curator.findings.results.assembly import usual_group
from curator.findings.verdict.publication import public_verdict
from curator.notices import notice
from curator.output.blocks import Table
from curator.output.showing import Sentences, Shown
from curator.store import responses, rounds
from curator.store.snapshot import Snapshot
from curator.text import quoted

TITLE = "Where this data cannot validate a model"


@dataclass(frozen=True)
class Report(Shown):
    """`filtered` maps a side that looks already filtered to the count of observations at its cut-off."""

    html: Path
    markdown: Path
    filtered: dict[Side, int]
    summary: Sentences

    def to_dict(self) -> dict[str, Any]:
        return {"html": str(self.html), "markdown": str(self.markdown), "filtered": self.filtered}


def write_report(
    snapshot: Snapshot,
    html: Path,
    markdown: Path,
    minimums: Minimums | None,
    group: str | None,
    audience: str | None,
) -> Report:
    if html.resolve() == markdown.resolve():
        raise InputError(
            f"The page and the Markdown would both be {html}.", "Give --out a name ending in .html."
        )
    if audience not in (None, "council", "technical"):
        raise InputError(f"--audience is {quoted(audience)}.", "Give council or technical.")
    if audience == "council" and minimums:
        raise InputError("A report for a council speaks of no rank.", "Leave out the rank, or --audience.")
    if not snapshot.graph.num_observations:
        raise InputError("There are no observations to report on.", "Add some with `curator import`.")
    with snapshot.database.reading() as connection:
        plan_id = rounds.latest_core_plan_id(connection)
        plan = None if plan_id is None else rounds.load_plan(connection, plan_id)
    answers, cut_offs = load_answers(snapshot), _cut_offs(snapshot)
    group = group or (plan.request.get("group") if plan else None)
    if audience == "council" or (audience is None and not minimums and answers.scale.values == AGREE.values):
        public = public_results(snapshot, answers, group or usual_group(snapshot))
        title, parts, purpose = council.TITLE, council.council_sections(snapshot, public), "as plain text"
    else:
        minimums = minimums or (plan.minimums if plan else None)
        parts = _technical(snapshot, answers, minimums, group, plan, cut_offs)
        title, purpose = TITLE, "for a dataset card"
    with written_whole(html) as page, written_whole(markdown) as card:
        page.write_text(as_html(title, parts), encoding="utf-8")
        card.write_text(as_markdown(title, parts), encoding="utf-8")
    summary = [block.text if isinstance(block, Flag) else str(block) for block in parts[0].blocks]
    summary.append(f"Wrote {html}, and {markdown} {purpose}.")
    return Report(html, markdown, {side: cut.least for side, cut in cut_offs.items()}, Sentences(summary))


def _technical(
    snapshot: Snapshot,
    answers: AnswerSet,
    minimums: Minimums | None,
    group: str | None,
    plan: rounds.PlanRecord | None,
    cut_offs: dict[Side, CutOff],
) -> list[Section]:
    graph, audit, status = snapshot.graph, survey(snapshot, minimums, group), campaign_status(snapshot, group)
    degrees = {snapshot.nouns[side]: graph.degrees[graph.nodes(side)] for side in SIDES}
    parts: dict[str, Iterable[Block]] = {
        "Summary": sections.overview(audit, minimums, cut_offs),
        "Coverage across ranks": [*sections.across_ranks(audit), *sections.spread(degrees)],
        "Groups": [
            "No groups' coverage was compared, which takes a rank and an attribute. The shares above can "
            "hide one that is left out."
        ],
    }
    if audit.groups and minimums:
        parts["Groups"] = groups_part(snapshot, audit, minimums, status)
    if verdict := public_verdict(snapshot, minimums):
        tables = (TableBlock(one.headings, one.cells()) for one in verdict.blocks() if isinstance(one, Table))
        parts["Which model is better"] = [*verdict.summary, *tables, *verdict.charts.values()]
    if plan is not None:
        parts["Plan"] = sections.plan(plan, plan.revision != snapshot.revision)
    if plan is not None or any(status.tasks.values()):
        parts["Progress"] = sections.progress(status)
    else:
        parts["Plan and progress"] = ["No new observations have been planned."]
    if len(answers) and graph.kind == "bipartite":
        try:
            parts["Results"] = results_part(public_results(snapshot, answers, group))
        except InputError as error:
            parts["Results"] = ["The answers are not summed up here."]
            notice(f"The report has no results. {error.message}")
    parts |= {"Method": sections.METHOD, "Caveats": sections.CAVEATS}
    return [Section(title, list(blocks)) for title, blocks in parts.items()]


def _cut_offs(snapshot: Snapshot) -> dict[Side, CutOff]:
    """Judged without the campaign's own answers, which pile entities up at the rank on purpose."""
    graph, degrees = snapshot.graph, snapshot.graph.degrees.copy()
    with snapshot.database.reading() as connection:
        tallies = responses.by_entity(connection, "user"), responses.by_entity(connection, "item")
    for side, tally in zip(SIDES, tallies, strict=True):
        rows = snapshot.rows_of_nums(side, tally["num"].to_numpy())
        degrees[graph.nodes(side)][rows[rows >= 0]] -= tally["answered"].to_numpy()[rows >= 0]
    partners = {"users": graph.num_items - graph.is_undirected, "items": graph.num_users}
    sides = SIDES[:1] if graph.is_undirected else SIDES
    return {side: cut for side in sides if (cut := cut_off(degrees[graph.nodes(side)], partners[side]))}
