"""Tasks as a table to fill in, and quotas for a platform that chooses the items itself."""

import polars as pl

from curator.campaign.form import Form
from curator.campaign.formats.interface import ExportFormat
from curator.campaign.plan_target import PlanTarget
from curator.compute.graph.sample import SIDES
from curator.output.spreadsheet import write_draft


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


def _quotas(tasks: pl.DataFrame, aim: PlanTarget) -> pl.DataFrame:
    """How many more answers each person and item `needs`, and how many the plan would have `asked`."""
    snapshot, parts = aim.snapshot, []
    for side, end in zip(SIDES, ("user", "item"), strict=True):
        nodes = aim.nodes(side, tasks[f"{end}_num"])
        parts.append(
            tasks.select(
                side=pl.lit("nodes" if snapshot.graph.is_undirected else side),
                id=end,
                title=pl.lit(None, pl.String) if side == "users" else "item_label",
                needs=pl.Series(aim.needs[nodes]),
                is_recruit=pl.Series(nodes < 0),
            )
        )
    # For `identify`, and for a recruit, the need is not a matter of degree: it is the plan's own count.
    by_plan = pl.col("is_recruit").any() | (
        not aim.plan.traits.counts_degrees and aim.plan.traits.aims_at_core
    )
    needs = pl.when(by_plan).then(pl.len()).otherwise(pl.col("needs").first())
    table = pl.concat(parts).group_by("side", "id").agg(pl.col("title").max(), needs=needs, asked=pl.len())
    return table.sort("side", "needs", "asked", "id", descending=[True, True, True, False])


CSV = ExportFormat(".csv", lambda path, form, tasks: write_draft(path, task_table(tasks, form)))
JSONL = ExportFormat(".jsonl", lambda path, form, tasks: write_draft(path, task_table(tasks, form), ".jsonl"))
QUOTAS = ExportFormat(
    ".csv",
    lambda path, form, quotas: write_draft(path, quotas),
    stem="quotas",
    advice="No task was marked sent. Bring the platform's next export back with `curator import`.",
    summarise=_quotas,
)
