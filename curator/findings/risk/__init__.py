"""A model's test score, beside the range of its true risk over possible worlds."""
