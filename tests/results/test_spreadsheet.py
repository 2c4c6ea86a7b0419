import csv
from pathlib import Path

import polars as pl
import pytest

from curator.output.spreadsheet import write_table

ACTIVE = ["=1+1", "+44 20", "-2+3", "@home", " =1", "\t1", "＝1", "+4420"]
HARMLESS = ["-1", "-0.5", "+", "--", "007", "a=b", "café"]


def cells(path, separator=","):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter=separator))


@pytest.mark.parametrize(("name", "separator"), [("t.csv", ","), ("t.tsv", "\t"), ("t.txt", ",")])
def test_only_text_that_would_run_is_guarded(name, separator, tmp_path):
    table = pl.DataFrame({"=heading": ACTIVE + HARMLESS, "number": -1.5})
    table = table.with_columns(kind=pl.col("=heading").cast(pl.Categorical))
    write_table(tmp_path / name, [table.clear(), table[:3], table[3:]])
    expected = [f"'{text}" for text in ACTIVE] + HARMLESS
    rows = [[text, "-1.5", text] for text in expected]
    assert cells(tmp_path / name, separator) == [["'=heading", "number", "kind"], *rows]
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbf")


@pytest.mark.parametrize(("name", "read"), [("t.jsonl", pl.read_ndjson), ("t.parquet", pl.read_parquet)])
def test_formats_that_no_spreadsheet_opens_are_verbatim(name, read, tmp_path):
    table = pl.DataFrame({"id": ACTIVE})
    write_table(tmp_path / name, [table[:2], table[2:]])
    assert read(tmp_path / name).equals(table)


def test_tables_for_people_are_guarded_and_those_for_programs_are_not(cli):
    Path("a.csv").write_text("user,item,value\n=u,@i,=x\nb,@i,=x\nb,j,y\n")
    cli("import", "a.csv", "--into", "p.duckdb")
    cli("results", "p.duckdb", "--out", "items.csv", "--workers", "workers.csv")
    cli("audit", "p.duckdb", "--rank", 1, "--entities", "entities.csv")
    for name, guarded in [("items", "'@i"), ("workers", "'=u"), ("entities", "'=u")]:
        written = [cell for row in cells(f"{name}.csv") for cell in row]
        assert guarded in written
        assert not any(cell.startswith(("=", "@")) for cell in written)
    cli("dump", "p.duckdb", "--out", "dump.csv")
    assert ["=u", "@i"] in [row[:2] for row in cells("dump.csv")]
