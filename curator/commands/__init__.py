"""The methods of `Project`, a module for each area. They join the store to the computations."""
