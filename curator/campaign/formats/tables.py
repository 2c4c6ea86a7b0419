"""What the tabular formats share."""

import polars as pl

from curator.campaign.form import Form


def task_table(tasks: pl.DataFrame, form: Form) -> pl.DataFrame:
    """The columns of every tabular format. The ones to fill in come last."""
    titles = ["title"] if tasks["title"].is_not_null().any() else []
    blanks = ["predicate", "value"] if form.predicates else ["value"]
    return tasks.select(
        "task_id",
        "user",
        "item",
        *titles,
        wording=pl.lit(form.wording),
        question=pl.lit(form.prompt),
        **{name: pl.lit(None, pl.String) for name in blanks},
    )
