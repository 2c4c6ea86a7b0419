"""The sample graph as integer arrays, and its cores. Knows no ids, files or SQL."""
