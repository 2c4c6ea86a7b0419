"""Writing the observations out: as one file, or as a folder that a recommender toolkit reads."""

import json
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from curator.compute.graph.cores import core_mask
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import SIDES
from curator.data.readers.table import text_of
from curator.errors import InputError
from curator.files import written_whole
from curator.output.spreadsheet import table_ending
from curator.store.dump import count_tested, observation_batches
from curator.store.forms import scales_in_use
from curator.store.snapshot import Snapshot
from curator.text import count, printable, quoted

# By the part's name, which is "" for data that is not split.
Parts = Mapping[str, pl.DataFrame]
# RecBole reads through pandas, which takes these for no id at all.
_MISSING_TO_PANDAS = r"^(#N/A( N/A)?|#NA|-?1\.#(IND|QNAN)|-?NaN|-?nan|<NA>|N/A|NA|NULL|None|n/a|null)$"
_YES = ("yes", "y", "true", "agree", "like", "positive", "relevant", "accept", "1")
_NO = ("no", "n", "false", "disagree", "dislike", "negative", "irrelevant", "not relevant", "reject")
_NOT_YES = (*_NO, "pass", "unsure", "not sure", "maybe", "neutral", "0", "-1")

Writers = dict[str, Callable[[Path], object]]


def dump_batches(
    snapshot: Snapshot, minimums: Minimums | None, repeats: bool, passive: bool, training: bool
) -> Iterator[pl.DataFrame]:
    graph = snapshot.graph
    kept = (
        np.ones(graph.num_nodes, bool) if minimums is None else core_mask(graph, minimums.thresholds(graph))
    )
    rows = {side: np.flatnonzero(kept[graph.nodes(side)]) for side in SIDES}
    with snapshot.database.reading() as connection:
        for batch in observation_batches(connection, snapshot, rows, repeats, training):
            yield batch.filter(pl.col("task_id").is_null()) if passive else batch


def withheld_pairs(snapshot: Snapshot) -> int:
    with snapshot.database.reading() as connection:
        return count_tested(connection)


def withheld_notes(pairs: int) -> list[str]:
    if not pairs:
        return []
    return [
        f"Left out {count(pairs, 'answers')} of a planned test, since a model trained on them cannot be "
        "judged by them. --part all gives everything."
    ]


def write_file(batches: Iterator[pl.DataFrame], out: Path | IO[bytes]) -> int:
    """A stream gets CSV, and a file the format that its name ends in."""
    if not isinstance(out, Path):
        return write_batches(batches, out, ".csv")
    ending = table_ending(out)
    with written_whole(out) as draft, draft.open("wb") as stream:
        return write_batches(batches, stream, ending)


def write_batches(batches: Iterator[pl.DataFrame], stream: IO[bytes], suffix: str) -> int:
    """Write them in the format that the suffix names, and count their rows. The first batch is empty."""
    import pyarrow.parquet as pq

    empty, rows = next(batches), 0
    separator = "\t" if suffix == ".tsv" else ","
    parquet = pq.ParquetWriter(stream, empty.to_arrow().schema) if suffix == ".parquet" else None
    if suffix in (".csv", ".tsv"):
        stream.write(empty.write_csv(separator=separator).encode())
    for batch in batches:
        rows += batch.height
        if parquet:
            parquet.write_table(batch.to_arrow())
        elif suffix == ".jsonl":
            stream.write(batch.write_ndjson().encode())
        else:
            text = _plain_numbers(batch).write_csv(
                include_header=False, separator=separator, datetime_format="%Y-%m-%dT%H:%M:%S%.f"
            )
            stream.write((printable(text) if stream.isatty() else text).encode())
    if parquet:
        parquet.close()
    return rows


def _plain_numbers(batch: pl.DataFrame) -> pl.DataFrame:
    """A rating of 4 is written as it came, not as 4.0."""
    return batch.with_columns(text_of(batch["value"])) if "value" in batch else batch


def check_relevant(format: str | None, relevant: float | None) -> None:
    if relevant is not None and format != "recbole":
        raise InputError("--relevant chooses RecBole's positives.", "Give --format recbole with it.")


def on_own_scale(snapshot: Snapshot, rows: pl.DataFrame) -> tuple[pl.DataFrame, list[str]]:
    """A trainer reads one column of values, so those on other scales than the data's own are left out."""
    if "scale" not in rows:
        return rows, []
    with snapshot.database.reading() as connection:
        own = str(next(iter(scales_in_use(connection).values())))
    kept = rows.filter(pl.col("scale").fill_null(own) == own).drop("scale")
    left_out = f"Left out {count(rows.height - kept.height, 'answers')} on other scales than {own}."
    return kept, [left_out] if kept.height < rows.height else []


def rows_for(format: str, rows: pl.DataFrame, relevant: float | None) -> tuple[pl.DataFrame, list[str]]:
    """RecBole's ranking models take every row as a positive, and it filters no parts that come split.

    So a "no" is not written. Gives the rows, and what to say of them.
    """
    if format != "recbole" or "value" not in rows:
        return rows, []
    values = rows["value"]
    words = text_of(values).str.to_lowercase()
    if relevant is not None:
        if values.dtype == pl.String:
            raise InputError("--relevant is a number, and the values are words.", "Leave it out.")
        is_positive, what = values >= relevant, f"under {relevant:g}"
    elif words.drop_nulls().is_in([*_YES, *_NOT_YES]).all():
        is_positive, what = words.is_in(_YES), "that are no yes"
    elif len(noes := values.filter(words.is_in(_NO))):
        raise InputError(
            f"RecBole would take {quoted(noes[0])} as a positive, and it is not plain which labels are one.",
            "Give --format csv, and keep the rows that are.",
        )
    elif values.dtype == pl.String:
        return rows, ["RecBole's ranking models take every row as a positive, whatever its label."]
    elif (values <= 0).any() and (values > 0).any():
        low, high = values.drop_nulls().sort().gather([0, -1])
        raise InputError(
            f"RecBole would take every value from {low:g} to {high:g} as a positive.",
            f"Give --relevant with the least value that is one. At {low:g} every row is kept.",
        )
    else:
        return rows, [
            "RecBole's ranking models take every row as a positive. --relevant leaves out the low ones."
        ]
    kept = rows.filter(is_positive.fill_null(True))  # An observation with no value means yes.
    if kept.is_empty():
        raise InputError(
            "No row is a positive, so RecBole would have nothing to learn.", "Give a lower --relevant."
        )
    left_out = (
        f"Left out {count(rows.height - kept.height, 'rows')} {what}, which RecBole would take as positives."
    )
    return kept, [left_out] if kept.height < rows.height else []


def write_folder(parts: Parts, folder: Path, format: str) -> tuple[str, ...]:
    """Gives the files' paths. Other files in the folder stay."""
    writers = _FORMATS[format](parts, folder.resolve())
    try:
        folder.mkdir(exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot make the folder {folder}: {error.strerror}.", "Choose another name."
        ) from error
    for name, write in writers.items():
        with written_whole(folder / name) as draft:
            write(draft)
    return tuple(str(folder / name) for name in writers)


def _csv(parts: Parts, folder: Path) -> Writers:
    def writer(rows: pl.DataFrame) -> Callable[[Path], object]:
        def write(path: Path) -> None:
            with path.open("wb") as stream:
                write_batches(iter([rows.clear(), rows]), stream, ".csv")

        return write

    return {f"{name or 'observations'}.csv": writer(rows) for name, rows in parts.items()}


def _lenskit(parts: Parts, folder: Path) -> Writers:
    return {
        f"{name or 'observations'}.parquet": _interactions(rows).write_parquet for name, rows in parts.items()
    }


def _recbole(parts: Parts, folder: Path) -> Writers:
    if folder.name == "ml-100k":
        raise InputError(
            "RecBole would load its own copy of a dataset named ml-100k.", "Choose another name."
        )
    tables = {name: _interactions(rows) for name, rows in parts.items()}
    # It would fill a blank with its column's mean.
    gapped = {column.name for table in tables.values() for column in table if column.has_nulls()}
    writers: Writers = {}
    for name, whole in tables.items():
        table = whole.drop(gapped)
        if len(
            lost := pl.concat([table["user_id"], table["item_id"]])
            .str.extract(_MISSING_TO_PANDAS)
            .drop_nulls()
        ):
            raise InputError(
                f"RecBole would read the id {quoted(lost[0])} as missing.",
                "Leave it out with `curator exclude`.",
            )
        columns = table.columns
        table.columns = [
            f"{each}:{'token' if table[each].dtype == pl.String else 'float'}" for each in columns
        ]
        file = ".".join(filter(None, [folder.name, name, "inter"]))
        writers[file] = lambda path, table=table: table.write_csv(path, separator="\t")  # type: ignore[misc]
    settings = {"data_path": str(folder.parent), "load_col": {"inter": columns}}
    if "test" in parts:
        settings["benchmark_filename"] = ["train", "valid", "test"]
    # JSON is YAML too.
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    return writers | {f"{folder.name}.yaml": lambda path: path.write_text(text, encoding="utf-8")}


def _interactions(rows: pl.DataFrame) -> pl.DataFrame:
    """Both toolkits know these names, and count time in seconds."""
    columns = {"user_id": rows["user"], "item_id": rows["item"]}
    if "value" in rows:
        columns["label" if rows["value"].dtype == pl.String else "rating"] = rows["value"]
    if "time" in rows:
        columns["timestamp"] = rows["time"].dt.epoch("s")
    return pl.DataFrame(columns)


_FORMATS = {"csv": _csv, "recbole": _recbole, "lenskit": _lenskit}
