"""Small projects whose plans are written by hand, so that a test knows every task."""

import csv
import json

import polars as pl

from curator import Project
from curator.store.derivation import derive
from curator.store.rounds import note_tasks

ACTIVE_PAIRS = [("=1+1", "<b>hi</b>"), ("@home", 'it\'s; "so"'), ("../up", "[/x]"), ("../up", "<b>hi</b>")]
ACTIVE_ROWS = [("=1+1", "[/x]", 1), ("@home", "<b>hi</b>", 2), ("../up", 'it\'s; "so"', 3)]
FILM_ROWS = [
    *(
        (user, item, 1 + (3 * u + i) % 5)
        for u, user in enumerate(["ann", "bob", "007"])
        for i, item in enumerate("ab")
    ),
    ("ann", "0042", 4),
    ("NA", "a", 2),
    ("NA", "d", 5),
]
FILM_PAIRS = [("bob", "0042"), ("007", "d"), ("NA", "b"), ("007", "0042"), ("bob", "d")]
TITLES = {"a": "Alien", "b": "Brazil", "0042": 'Amélie, "the" film', "d": "千と千尋\nの神隠し"}


def observed(rows, columns=("user", "item", "rating")):
    return pl.DataFrame([[str(cell) for cell in row] for row in rows], schema=list(columns), orient="row")


def project_of(rows, path=None, **options):
    project = Project(path)
    project.import_(observed(rows, options.pop("columns", ("user", "item", "rating"))), **options)
    return project


def describe(project, side, **columns):
    project.attributes(
        pl.DataFrame(columns), side=side, id="id", label="title" if "title" in columns else None
    )


def films(path=None):
    """Five tasks, T1-1 to T1-5, in the order of FILM_PAIRS."""
    project = project_of(FILM_ROWS, path)
    describe(project, "items", id=list(TITLES), title=list(TITLES.values()))
    describe(
        project, "users", id=["ann", "bob", "007", "NA"], town=["Secretville", "Secretville", "Hull", "Hull"]
    )
    add_plan(project, FILM_PAIRS, promised={"users": ["NA"], "items": ["0042", "d"]})
    return project


def add_plan(project, pairs, rank=2, promised=None, cost=None, objective="connect", request=None):
    """Store a plan of these pairs, as the planner would, and return its task ids."""
    with project._database.writing() as connection:
        kind, revision = connection.execute("SELECT graph, revision FROM project").fetchall()[0]
        nums = {
            (side, id_): num
            for side, id_, num in connection.execute("SELECT side, id, num FROM entities").fetchall()
        }

        def num(side, id_):
            return nums[side if kind == "bipartite" else "nodes", id_]

        (plan_id,) = connection.execute("SELECT coalesce(max(plan_id), 0) + 1 FROM plans").fetchall()[0]
        promises = [(plan_id, side, num(side, id_)) for side, ids in (promised or {}).items() for id_ in ids]
        result = {"tasks": len(pairs), "gain": len(promises), "bound": len(pairs), "optimal": False}
        result |= {"bound_on": "tasks", "coverage_after": 0.75}
        note_tasks(connection, "replaced", "state = 'planned'")
        connection.execute(
            "INSERT INTO plans VALUES (?, now(), ?, ?, ?, ?, ?, ?)",
            [plan_id, objective, rank, rank, revision, json.dumps(request or {}), json.dumps(result)],
        )
        for promise in promises:
            connection.execute("INSERT INTO promises VALUES (?, ?, ?)", promise)
        task_ids = [f"T{plan_id}-{number + 1}" for number in range(len(pairs))]
        for task_id, (user, item) in zip(task_ids, pairs, strict=True):
            connection.execute(
                "INSERT INTO tasks (task_id, plan_id, user_num, item_num, state, cost, reason) "
                "VALUES (?, ?, ?, ?, 'planned', ?, '')",
                [task_id, plan_id, num("users", user), num("items", item), cost],
            )
        derive(connection)
    return task_ids


def query(project, sql):
    with project._database.reading() as connection:
        return connection.execute(sql).fetchall()


def states(project):
    return dict(query(project, "SELECT task_id, state FROM tasks"))


def answers(project):
    """The value that stands on each solicited pair, by its ids."""
    sql = """
        SELECT users.id, items.id, value, value_text FROM observations
        JOIN entities users ON users.side <> 'items' AND users.num = user_num
        JOIN entities items ON items.side <> 'users' AND items.num = item_num
        WHERE task_id IS NOT NULL ORDER BY time NULLS FIRST, source_id"""
    return {(user, item): text if value is None else value for user, item, value, text in query(project, sql)}


def contents(project):
    """Everything that a collection may change, but the revision."""
    tables = ("observations", "tasks", "rounds", "replies", "reply_log", "task_log", "sources", "entities")
    return {table: query(project, f"FROM {table} ORDER BY ALL") for table in tables}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows):
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def reply_file(path, *replies):
    return write_csv(
        path, [dict(zip(("task_id", "value", "predicate"), reply, strict=False)) for reply in replies]
    )
