"""A result's blocks and their renderings. Knows no command."""
