"""Graphs that are not held in memory: their pairs lie on disk or on Spark, and only nodes are kept here."""
