"""Choosing each question when a person asks for it. docs/live.md explains the method."""
