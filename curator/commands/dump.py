"""Writing the observations out, whole or split for training and testing."""

from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any, overload

from curator.commands.base import ProjectBase
from curator.compute.graph.minimums import Minimums
from curator.errors import InputError
from curator.files import written_whole
from curator.text import quoted

if TYPE_CHECKING:
    import polars as pl

    from curator.data.splitting import TrainTestSplit


class DumpVerbs(ProjectBase):
    @overload
    def dump(self, out: None = None, **options: Any) -> "pl.DataFrame": ...
    @overload
    def dump(self, out: str | Path | IO[bytes], **options: Any) -> int: ...
    def dump(  # type: ignore[misc]
        self,
        out: str | Path | IO[bytes] | None = None,
        *,
        rank: int | None = None,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        repeats: bool = False,
        passive: bool = False,
        part: str | None = None,
        format: str | None = None,
    ) -> "pl.DataFrame | int":
        """The observations with their origin: all of them, or given a rank the core's.

        A solicited answer has a `task_id` and a `round`, and `passive` leaves those out. With `out`, a path
        or a binary stream, they are written there and counted instead of returned.

        `part` is "test" for a planned test's answers with their probabilities, or "train" for all the rest.
        With a `format` ("csv", "recbole" or "lenskit") `out` is a folder.
        """
        import polars as pl

        from curator.data.dumping import dump_batches, dump_format, write_batches
        from curator.data.toolkits import write_folder

        limits = (rank, min_per_user, min_per_item)
        minimums = None if limits == (None, None, None) else Minimums.of(*limits)
        if part not in (None, "train", "test"):
            raise InputError(f"--part is {quoted(part)}.", "Give train or test.")
        if part == "test":
            from curator.findings.verdict.publishing import published_batches

            batches = published_batches(self._snapshot(), is_filtered=bool(minimums or repeats or passive))
        else:
            batches = dump_batches(self._snapshot(), minimums, repeats, passive, part == "train")
        if format is not None:
            if not isinstance(out, str | Path):
                raise InputError("--format writes a folder, and none is named.", "Give --out FOLDER.")
            if part == "test" and format != "csv":
                raise InputError("A planned test would lose its probabilities.", "Write it as CSV.")
            write_folder({"": (rows := pl.concat(batches))}, self._output(out), format)
            return rows.height
        if out is None:
            return pl.concat(batches)
        if not isinstance(out, str | Path):
            return write_batches(batches, out, ".csv")
        with written_whole(self._output(out)) as draft, draft.open("wb") as stream:
            return write_batches(batches, stream, dump_format(Path(out)))

    def split(
        self,
        rank: int | None = None,
        *,
        min_per_user: int | None = None,
        min_per_item: int | None = None,
        share: float = 0.2,
        seed: int = 0,
        out: str | Path | None = None,
        format: str = "csv",
    ) -> "TrainTestSplit":
        """Hold out a random `share` of the observations, all of them in the core of those that remain.

        With `out` the parts are also written to that folder, as "csv", "recbole" or "lenskit".
        """
        from curator.audit.options import whole
        from curator.data.splitting import split
        from curator.data.toolkits import write_folder

        minimums = Minimums.of(rank, min_per_user, min_per_item)
        if not (isinstance(share, Real) and 0 < share < 1):
            raise InputError(
                f"--share is {quoted(share)}.", "Give a share between 0 and 1, such as 0.2 for 20%."
            )
        seed = whole(seed, "--seed", 0, 2**31 - 1)
        found = split(self._snapshot(), minimums, share, seed, with_valid=format == "recbole")
        return (
            found
            if out is None
            else replace(found, files=write_folder(found.parts, self._output(out), format))
        )
