"""The order of a person's tasks, so that stopping early loses least."""

import numpy as np
import polars as pl

from curator.campaign.plan_target import PlanTarget


def in_order_of_use(tasks: pl.DataFrame, aim: PlanTarget) -> pl.DataFrame:
    """Each person's tasks together, first those on the items that the fewest answers complete.

    Everyone gets the same order of items. People who stop early then finish some items between them,
    instead of leaving every item a little short. Tasks that only the person needs come last.

    A test keeps the random order of its draw, or those who stop early would leave a selection unanswered.
    """
    if aim.plan.traits.is_random:
        return tasks.sort("task_id")
    items = aim.nodes("items", tasks["item_num"])
    needs = aim.needs[items]
    asked = np.bincount(items, minlength=len(aim.needs))[items]
    return tasks.sort(
        "user_num", pl.Series(needs == 0), pl.Series(needs), pl.Series(asked), "item_num", "task_id"
    )
