"""Random samples with known probabilities, and estimates from them. Arrays only: no ids, files or SQL."""

# An interval needs so many answers. When people drop out whole, they too must be many enough.
FEWEST_ANSWERS, FEWEST_PEOPLE = 10, 5
