"""One label for each item from many workers' labels, on plain arrays. Knows no ids, files or SQL."""
