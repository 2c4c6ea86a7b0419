"""Matrix Market files. Rows and columns are numbered from 1, and the size line gives the domain."""

import io
from dataclasses import replace

import numpy as np
import polars as pl

from curator.data.readers import limits
from curator.data.readers.table import Table
from curator.data.readers.text import Text
from curator.data.readers.typed import batch_rows, typed_table
from curator.errors import InputError
from curator.text import shortened

SIGNATURE = rb"(?i)%%?MatrixMarket"


def matrix_table(text: Text, undirected: bool) -> Table:
    from scipy.io import mminfo, mmread

    name, content = text.file.name, text.whole().strip().encode() + b"\n"
    try:
        height, width, entries, _, field, symmetry = mminfo(io.BytesIO(content))
        if max(height, width) > limits.MAX_MATRIX_SIDE:
            raise ValueError(f"a side is over the limit of {limits.MAX_MATRIX_SIDE:,}")
        if entries > 2 * len(content):  # SciPy would first set aside room for them all.
            raise ValueError("its size line promises more entries than it has")
        if field == "complex":
            raise ValueError("its values are complex numbers")
        matrix = mmread(io.BytesIO(content), spmatrix=False)
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"Cannot read {name} as Matrix Market: {shortened(str(error), 120).rstrip('.')}.",
            "Check that it is whole, and that its size line matches its entries.",
        ) from error
    is_dense = isinstance(matrix, np.ndarray)
    users, items = np.indices(matrix.shape).reshape(2, -1) if is_dense else matrix.coords
    cells = pl.DataFrame({"user": users + 1, "item": items + 1})
    if field != "pattern":
        cells = cells.with_columns(value=matrix.ravel() if is_dense else matrix.data)
    if undirected and symmetry != "general":
        cells = cells.filter(users >= items)
    table = typed_table(name, "Matrix Market", cells.columns, lambda: cells.iter_slices(batch_rows(3)))
    domain = [(pl.int_range(1, height + 1, eager=True), pl.int_range(1, width + 1, eager=True))]
    return replace(table, unit="entry", domain=domain)
