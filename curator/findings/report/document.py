"""Putting a report together and saving it."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import date
from pathlib import Path

from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Side
from curator.errors import InputError
from curator.files import written_whole
from curator.findings.report import council, technical
from curator.findings.report.public_results import PublicResults, public_results
from curator.findings.results.answers import UNMODERATED, AnswerSet, load_answers
from curator.findings.results.assembly import usual_group
from curator.notices import notice
from curator.output.blocks import Block, Section, Sentence
from curator.output.documents import as_markdown, as_page
from curator.output.privacy import published
from curator.output.result import Result
from curator.store import rounds
from curator.store.imports import source_files
from curator.store.scale import AGREE
from curator.store.snapshot import Snapshot
from curator.store.standing_answers import time_span
from curator.text import count

MOST_FILES_NAMED = 3


@dataclass(frozen=True)
class ReportRequest:
    html: Path
    markdown: Path
    minimums: Minimums | None
    group: str | None
    audience: str | None
    topic: str | None
    include_unmoderated: bool


@dataclass(frozen=True)
class Report(Result):
    """`filtered` maps a side that looks already filtered to the count of observations at its cut-off."""

    html: Path
    markdown: Path
    filtered: dict[Side, int]
    _opening: tuple[Block, ...] = field(repr=False)

    def blocks(self) -> Iterator[Block]:
        yield from self._opening
        yield Sentence(f"Wrote {self.html}, and the same text as {self.markdown}.")


def write_report(snapshot: Snapshot, request: ReportRequest) -> Report:
    if request.html.resolve() == request.markdown.resolve():
        raise InputError(
            f"The page and the Markdown would both be {request.html}.", "Give --out a name ending in .html."
        )
    if request.audience == "council" and request.minimums:
        raise InputError("A report for a council speaks of no rank.", "Leave out the rank, or --audience.")
    if not snapshot.graph.num_observations:
        raise InputError("There are no observations to report on.", "Add some with `curator import`.")
    with snapshot.database.reading() as connection:
        plan_id = rounds.latest_core_plan_id(connection)
        plan = None if plan_id is None else rounds.load_plan(connection, plan_id)
    answers, cuts = load_answers(snapshot), technical.cut_offs(snapshot)
    group, public = request.group or (plan.request.get("group") if plan else None), None
    are_votes = not request.minimums and answers.scale.values == AGREE.values
    if request.audience == "council" or (request.audience is None and are_votes):
        public = public_results(
            snapshot, answers, group or usual_group(snapshot), request.include_unmoderated
        )
        title, sections = council.TITLE, council.council_sections(snapshot, public)
    else:
        minimums = request.minimums or (plan.minimums if plan else None)
        public = _results_if_any(snapshot, answers, group, request.include_unmoderated)
        sections = technical.technical_sections(snapshot, minimums, group, cuts, plan, public)
        title = technical.TITLE
    sections = [replace(section, blocks=list(published(section.blocks))) for section in sections]
    about = list(_about(snapshot, request.topic))
    with written_whole(request.html) as page, written_whole(request.markdown) as card:
        page.write_text(as_page(title, about, sections), encoding="utf-8")
        card.write_text(as_markdown([Section(title, [*about, *sections])]) + "\n", encoding="utf-8")
    opening = [*sections[0].blocks]
    if public and (unseen := public.hidden.get(UNMODERATED)):
        opening.append(
            Sentence(
                f"Left out, as no moderator has seen them: {count(unseen, snapshot.nouns['items'])}. "
                "Once you have read them, --include-unmoderated publishes them."
            )
        )
    filtered = {side: cut.least for side, cut in cuts.items()}
    return Report(request.html, request.markdown, filtered, tuple(opening))


def _results_if_any(
    snapshot: Snapshot, answers: AnswerSet, group: str | None, include_unmoderated: bool
) -> PublicResults | None:
    if not len(answers) or snapshot.graph.kind != "bipartite":
        return None
    try:
        return public_results(snapshot, answers, group, include_unmoderated)
    except InputError as error:
        notice(f"The report has no results. {error.message}")
        return None


def _about(snapshot: Snapshot, topic: str | None) -> Iterator[Block]:
    """The topic, the source and the dates. No folder is given, nor a file that is named after a person."""
    with snapshot.database.reading() as connection:
        files, (first, last) = source_files(connection), time_span(connection)
    names = sorted({file.name for file in files})
    are_people = (snapshot.rows_of_ids("users", [file.name.partition(".")[0] for file in files]) >= 0).any()
    source = count(len(names), "files") if are_people or len(names) > MOST_FILES_NAMED else ", ".join(names)
    project = snapshot.database.path
    if topic := topic or (project.stem if project else source):
        yield Sentence(f"Topic: {topic}")
    yield Sentence(f"Source: {source or 'answers held in the project'}")
    days = " to ".join(dict.fromkeys(_day(end) for end in (first, last) if end))
    given = f" The answers that have a date are from {days}." if days else ""
    yield Sentence(f"Date: {_day(date.today())}.{given}")


def _day(day: date) -> str:
    return f"{day.day} {day:%B %Y}"
