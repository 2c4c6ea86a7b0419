"""Writing the observations out, whole or split for training and testing."""

import sys
from dataclasses import replace
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated, Any, Literal, Unpack, overload

from typing_extensions import TypedDict

from curator.commands.base import ProjectBase
from curator.commands.declaration import Stage, command
from curator.errors import InputError
from curator.notices import notice
from curator.options import (
    MinPerItem,
    MinPerUser,
    OpenShare,
    Option,
    Rank,
    RankNumber,
    Seed,
    with_checked_options,
)
from curator.output.blocks import Block, Headline, Sentence
from curator.output.result import Outcome
from curator.text import count

if TYPE_CHECKING:
    import polars as pl

    from curator.data.split import TrainTestSplit

Format = Literal["csv", "recbole", "lenskit"]
Relevant = Annotated[
    float | None,
    Option(
        "VALUE",
        "For RecBole, keep only the rows with this value or more.",
        "Toolkits",
        "Positive from",
        "yes",
    ),
]


# fmt: off
class DumpOptions(TypedDict, total=False):
    rank: Annotated[RankNumber | None, Option(
        "K", "Only the observations in this rank's core.", None, "Only the core at rank", "everything")]
    min_per_user: MinPerUser
    min_per_item: MinPerItem
    repeats: Annotated[bool, Option(
        "", "Every stored row, not only the latest.", label="With repeats", default=False)]
    passive: Annotated[bool, Option(
        "", "Leave out the answers to tasks.", label="Without answers to tasks", default=False)]
    part: Annotated[Literal["train", "test", "all"], Option(
        "train|test|all", "All but a planned test's answers (the default), those answers with their "
        "probabilities, or everything.", label="Part", default="train")]
    format: Annotated[Format | None, Option(
        "csv|recbole|lenskit", "Make --out a folder, as this program reads it.", "Toolkits", "Folder for")]
    relevant: Relevant
# fmt: on


class DumpCommands(ProjectBase):
    @overload
    def dump(self, out: None = None, **options: Any) -> "pl.DataFrame": ...
    @overload
    def dump(self, out: str | Path | IO[bytes], **options: Any) -> int: ...
    @with_checked_options  # type: ignore[misc]
    def dump(
        self, out: str | Path | IO[bytes] | None = None, **options: Unpack[DumpOptions]
    ) -> "pl.DataFrame | int":
        """The observations with their origin, less a planned test's answers unless `part` says otherwise.

        A solicited answer has a `task_id` and a `round`. With `out`, a path or a binary stream, the rows are
        written there and counted instead of returned.
        """
        rows, _, notes = self._dump(out, options)
        for note in notes:
            notice(note)
        return rows

    def _dump(self, out: Any, options: DumpOptions) -> "tuple[pl.DataFrame | int, int, list[str]]":
        """The rows or their count, how many of a planned test were left out, and what to say of them."""
        import polars as pl

        from curator.compute.graph.minimums import Minimums
        from curator.data import dump

        limits = options.get("rank"), options.get("min_per_user"), options.get("min_per_item")
        minimums = None if limits == (None, None, None) else Minimums.of(*limits)
        repeats, passive = options.get("repeats", False), options.get("passive", False)
        part, format, snapshot = options.get("part", "train"), options.get("format"), self._snapshot()
        dump.check_relevant(format, options.get("relevant"))
        if part == "test":
            from curator.findings.verdict.publication import published_batches

            batches = published_batches(snapshot, is_filtered=bool(minimums or repeats or passive))
        else:
            batches = dump.dump_batches(snapshot, minimums, repeats, passive, part == "train")
        withheld = dump.withheld_pairs(snapshot) if part == "train" else 0
        notes = dump.withheld_notes(withheld)
        if out is None and format is None:
            return pl.concat(batches), withheld, notes
        if format is None:
            target = self._output(out) if isinstance(out, str | Path) else out
            return dump.write_file(batches, target), withheld, notes
        if not isinstance(out, str | Path):
            raise InputError("--format writes a folder, and none is named.", "Give --out FOLDER.")
        if part == "test" and format != "csv":
            raise InputError("A planned test would lose its probabilities.", "Write it as CSV.")
        rows = pl.concat(batches)
        rows, of_scales = (rows, []) if format == "csv" else dump.on_own_scale(snapshot, rows)
        rows, said = dump.rows_for(format, rows, options.get("relevant"))
        dump.write_folder({"": rows}, self._output(out), format)
        return rows.height, withheld, notes + of_scales + said

    @with_checked_options
    def split(
        self,
        rank: Rank = None,
        *,
        min_per_user: MinPerUser = None,
        min_per_item: MinPerItem = None,
        share: Annotated[
            OpenShare, Option("SHARE", "The share of the observations to test on.", label="Share to test on")
        ] = 0.2,
        part: Annotated[
            Literal["train", "all"],
            Option("train|all", "With all, a planned test's answers go into the training part too."),
        ] = "train",
        format: Annotated[
            Format, Option("csv|recbole|lenskit", "The program that will read them.", label="Format")
        ] = "csv",
        relevant: Relevant = None,
        seed: Seed = 0,
        out: str | Path | None = None,
    ) -> "TrainTestSplit":
        """Hold out a random `share` of the observations, all of them in the core of those that remain.

        With `out` the parts are also written to that folder.
        """
        from curator.compute.graph.minimums import Minimums
        from curator.data.dump import check_relevant, write_folder
        from curator.data.split import split

        check_relevant(format, relevant)
        minimums = Minimums.of(rank, min_per_user, min_per_item)
        found = split(self._snapshot(), minimums, share, seed, format, relevant, part == "train")
        return (
            found
            if out is None
            else replace(found, files=write_folder(found.parts, self._output(out), format))
        )


@command("dump", Stage.DATA)
def _dump(
    project: DumpCommands,
    out: Annotated[
        Path | None,
        Option("FILE", "A .csv, .tsv, .jsonl or .parquet file. Else CSV is printed.", label="Write to"),
    ] = None,
    as_json: bool = False,
    **options: Unpack[DumpOptions],
) -> Outcome:
    """Write the observations out for training, with their origin and the round of any task."""
    if out is None:
        if as_json:
            raise InputError("With --json the observations cannot be printed too.", "Give --out.")
        project.dump(sys.stdout.buffer, **options)
        return Outcome([])
    rows, withheld, notes = project._dump(out, options)
    assert isinstance(rows, int)
    said: list[Block] = [Headline(f"Wrote {count(rows, 'rows')} to {out}."), *map(Sentence, notes)]
    return Outcome(said, {"rows": rows, "out": out, "test_answers_left_out": withheld, "notes": notes})


@command("split", Stage.DATA, options_of=[DumpCommands.split])
def _split(
    project: DumpCommands,
    out: Annotated[Path, Option("FOLDER", "Where the parts are written.", label="Folder")],
    **options: Any,
) -> "TrainTestSplit":
    """Write a train/test split whose test rows all lie in the core of the training rows."""
    return project.split(out=out, **options)
