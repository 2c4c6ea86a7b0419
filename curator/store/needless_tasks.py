"""Finding the open tasks whose purpose other observations have served."""

from curator.compute.graph.sample import SampleGraph
from curator.planning.options import objectives_that
from curator.store.database import Connection, frame, scalar
from curator.store.graph_cache import graph_of_query

# Only tasks that were planned to bring one of their ends into the core. The other objectives, a quota
# of answers from each group, and a pin all ask for more than that.
_FOR_THE_CORE = f"""
    SELECT task_id, user_num, item_num, min_per_user, min_per_item FROM tasks JOIN plans USING (plan_id)
    WHERE state IN ('planned', 'sent') AND objective IN {objectives_that("counts_degrees")}
        AND coalesce(request ->> 'min_per_group', '0') = '0' AND reason NOT ILIKE 'pinned%'"""


def needless_tasks(connection: Connection) -> list[str]:
    """Tasks between two members of their plan's core. No answer to one can bring anything else in."""
    tasks = frame(connection, _FOR_THE_CORE)
    if tasks.is_empty():
        return []
    from curator.compute.graph.cores import core_mask

    graph, needless = _graph_by_number(connection), []
    for (per_user, per_item), alike in tasks.group_by("min_per_user", "min_per_item"):
        core = core_mask(graph, graph.thresholds(per_user, per_item))
        inside = core[alike["user_num"].to_numpy()] & core[alike["item_num"].to_numpy() + graph.item_offset]
        needless += alike.filter(inside)["task_id"].to_list()
    return needless


def _graph_by_number(connection: Connection) -> SampleGraph:
    """Rows are the stored numbers, and an excluded entity has no pairs."""
    kind = scalar(connection, "SELECT graph FROM project")
    sides = ["users", "items"] if kind == "bipartite" else ["nodes", "nodes"]
    query = """
        SELECT user_num, item_num FROM observations
        ANTI JOIN exclusions users ON users.side = ? AND users.num = user_num
        ANTI JOIN exclusions items ON items.side = ? AND items.num = item_num"""
    sizes = [scalar(connection, "SELECT count(*) FROM entities WHERE side = ?", side) for side in sides]
    return graph_of_query(connection, kind, sizes[0], sizes[1], query, *sides)
