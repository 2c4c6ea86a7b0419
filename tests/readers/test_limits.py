import gzip
import zipfile

import openpyxl
import polars as pl
import pytest

from curator import InputError
from curator.data.readers import limits, read_table, read_text


def test_a_line_without_end(read, saved):
    with pytest.raises(InputError, match="line 2: it is over the limit of 16 MB"):
        read(saved(b"user,item\n" + b"a" * (20 << 20)))


def test_too_many_columns(read, saved):
    with pytest.raises(InputError, match="50,001 columns"):
        read(saved("1," * 50_000 + "1\n"))


def test_short_rows_are_not_padded_without_bound(read, saved):
    header = ",".join(["user", *(f"i{place}" for place in range(20_000))])
    with pytest.raises(InputError, match="far shorter"):
        read(saved(header + "\n" + "a,1\n" * 100_000), layout="wide", separator=",", header=True)


def test_archives_that_unpack_too_far(saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ALWAYS_EXPANDED_BYTES", 1 << 20)
    content = b"a,b\n" * (1 << 22)
    with zipfile.ZipFile(tmp_path / "big.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("big.csv", content)
    for path in (saved(gzip.compress(content), "big.csv.gz"), tmp_path / "big.zip"):
        with pytest.raises(InputError, match="over 500 times its size"):
            read_text(path)


def test_a_stray_cell_in_a_sheets_far_corner(read, tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "x"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="reaches to XFD1000000"):
        read(tmp_path / "far.xlsx")


def test_too_many_rows_or_bytes(read, saved, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    monkeypatch.setattr(limits, "MAX_WHOLE_BYTES", 10)
    frame = pl.DataFrame({"user": [1, 2, 3], "item": [1, 2, 3]})
    frame.write_parquet(tmp_path / "data.parquet")
    for source in (tmp_path / "data.parquet", saved(frame.write_csv())):
        with pytest.raises(InputError, match="over 2 rows"):
            read(source)
    with pytest.raises(InputError, match="read in one piece"):
        read_table(tmp_path / "data.csv")


def test_json_nested_without_end(read, saved):
    with pytest.raises(InputError, match="nested too deeply"):
        read(saved('{"user": ' + "[" * 100_000, "data.jsonl"))
