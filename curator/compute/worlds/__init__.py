"""Possible worlds: matrices of rank k that all fit the observations and disagree elsewhere.

This package knows no ids and needs only NumPy and JAX. JAX is loaded for a GPU or a shared run alone.
"""
