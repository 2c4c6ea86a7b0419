"""Processor time to collect 5,000 returned files of 5 answers each, beside reading them with Polars.

python benchmarks/collection.py [FILES]
"""

import sys
import tempfile
import time
from pathlib import Path

import polars as pl

from curator import Project

EACH = 5


def main(people: int) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        project, back = Project(Path(scratch, "p.duckdb")), Path(scratch, "back")
        project.import_(pl.DataFrame({"user": range(people), "item": 0, "rating": 3}))
        project.attributes(pl.DataFrame({"id": range(50)}), "items")
        project.plan("connect", min_per_user=EACH + 1, min_per_item=0)
        project.export("csv", back, per_person=True)
        for sheet in back.iterdir():
            sheet.write_text(sheet.read_text().replace(",\n", ",4\n"))
        started = time.process_time()
        answered = project.collect(back).answered
        ours = time.process_time() - started
        rows = sum(len(pl.read_csv(sheet, infer_schema=False)) for sheet in back.iterdir())
        peer = time.process_time() - started - ours
    assert answered == rows == EACH * people
    print(
        f"collect: {ours:.1f} s for {people:,} files, {ours / peer:.1f} times Polars' reading ({peer:.1f} s)"
    )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 5_000)
