"""The sizes past which input is refused. docs/importing.md states them."""

MAX_LINE_BYTES = 16 << 20
MAX_COLUMNS = 50_000
MAX_ROWS = 500_000_000
MAX_ID_CHARACTERS = 4_096

# What is read in one piece: attributes, answers, lists, JSON and the inside of a workbook.
MAX_WHOLE_BYTES = 2 << 30
MAX_SHEET_CELLS = 100_000_000

# Cells that short rows leave out, in one block of text.
MAX_ABSENT_CELLS = 20_000_000

# Ratings pack about 3 to 1, and a wide table that is nearly all blank several hundred to 1.
MAX_EXPANSION = 500
ALWAYS_EXPANDED_BYTES = 64 << 20

MAX_PARTS = 100_000  # files in a folder
MAX_MATRIX_SIDE = 50_000_000  # what a Matrix Market size line may claim
