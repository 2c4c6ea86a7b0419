"""Files, frames and graphs to tables. Knows nothing of the store."""

from curator.data.readers.formats import read_table, read_text
from curator.data.readers.lists import read_ids
from curator.data.readers.table import LINE

__all__ = ["LINE", "read_ids", "read_table", "read_text"]
