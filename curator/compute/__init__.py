"""Work on plain arrays, with no ids, files or SQL."""
