"""The report's section on the latest verdict."""

from collections.abc import Iterator

from curator.findings.report.blocks import Block, Flag, TableBlock
from curator.findings.verdict.result import text_tables, verdict_of
from curator.findings.verdict.wording import headlines, sentences_of
from curator.output.privacy import FEWEST_PEOPLE
from curator.store import drawn_tests
from curator.store.snapshot import Snapshot

METHOD = (
    "The test's cells were drawn at random with known probabilities, and each answer is weighted by the "
    "inverse of its own. So these figures assume nothing about rank or tails. A pair counts as settled only "
    "after allowing for the number of pairs, groups and looks."
)


def verdict_part(snapshot: Snapshot) -> Iterator[Block]:
    """Nothing, if there is neither a verdict nor a test."""
    with snapshot.database.reading() as connection:
        stored, tests = drawn_tests.latest_verdict(connection), drawn_tests.handed_out_tests(connection)
    if stored is None:
        if tests:
            yield "A random test has been handed out, and no models have been judged by it yet."
        return
    figures, is_stale = stored
    groups = {
        name: own
        for name, own in figures["groups"].items()
        if own["people"] >= FEWEST_PEOPLE and name in figures["publishable_groups"]
    }
    is_thin = any(
        half["people"] < FEWEST_PEOPLE for half in (figures["core"] or {}).values() if isinstance(half, dict)
    )
    if figures["people"] < FEWEST_PEOPLE:
        yield "The verdict rests on fewer than five people, so it is not shown."
        return
    # The reasons for not judging a model name a person's cell.
    models = {
        name: own | {"not_judged": own["not_judged"] and "its predictions do not cover the test."}
        for name, own in figures["models"].items()
    }
    public = figures | {"models": models, "groups": groups, "core": None if is_thin else figures["core"]}
    leading = headlines(public)
    yield from leading
    yield from (TableBlock(*table) for table in text_tables(public))
    yield from verdict_of(public).charts.values()
    for sentence in sentences_of(public)[len(leading) :]:
        yield Flag(sentence.removeprefix("Warning: ")) if sentence.startswith("Warning: ") else sentence
    if len(groups) < len(figures["groups"]):
        yield "A group is not shown if fewer than five of it answered, or if it would give others' away."
    if is_stale:
        yield "The data has changed since this verdict was given."
    yield METHOD
