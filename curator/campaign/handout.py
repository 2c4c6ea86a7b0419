"""Which of a plan's tasks go out, and what of them a person may see."""

from dataclasses import dataclass

import polars as pl

from curator.campaign.form import Form
from curator.campaign.names import pseudonym, safe_names
from curator.compute.graph.sample import Kind
from curator.errors import InputError
from curator.store import rounds
from curator.store.database import Connection
from curator.text import count


@dataclass(frozen=True, eq=False)
class Handout:
    plan: rounds.PlanRecord
    tasks: pl.DataFrame
    held_back: int
    needless: list[str]
    notes: tuple[str, ...]


def choose_tasks(
    connection: Connection, round: int | None, revision: int, include_unmoderated: bool
) -> Handout:
    """The open tasks of a round, or of the latest plan."""
    plan_id = rounds.latest_plan_id(connection) if round is None else rounds.plan_of_round(connection, round)
    if plan_id is None:
        raise InputError("This project has no plan to export.", "Make one with `curator plan`.")
    plan, tasks = rounds.load_plan(connection, plan_id), rounds.open_tasks(connection, plan_id)
    is_stale = plan.revision != revision
    is_needless = pl.col("task_id").is_in(rounds.needless_tasks(connection) if is_stale else [])
    needless, wanted = tasks.filter(is_needless)["task_id"].to_list(), tasks.filter(~is_needless)
    allowed = include_unmoderated or plan.request.get("include_unmoderated")
    decent = wanted.filter(~pl.col("rejected"))
    moderated = decent if allowed else decent.filter(~pl.col("unmoderated"))
    going = moderated.filter(~pl.col("unavailable"))
    unmoderated, unavailable = len(decent) - len(moderated), len(moderated) - len(going)
    left_out = {
        "Retired {} that the data no longer needs.": len(needless),
        "Held back {} on items whose `moderated` is -1 (rejected) or blank.": len(wanted) - len(decent),
        "Held back {} on items that no moderator has looked at, though voters may well have seen them; "
        "--include-unmoderated sends them.": unmoderated,
        "Held back {} whose person or item is marked unavailable.": unavailable,
    }
    notes = [text.format(count(number, "tasks")) for text, number in left_out.items() if number]
    if going.is_empty():
        hints = [*notes[bool(needless) :], "Plan the next round with `curator plan`."]
        raise InputError(f"Plan {plan_id} has no task left to export.", " ".join(hints))
    if is_stale and (going["state"] == "planned").all():
        notes.append("The data has changed since this plan was made, so a new plan may be smaller.")
    return Handout(plan, going, len(wanted) - len(going), needless, tuple(notes))


def with_pseudonyms(tasks: pl.DataFrame, kind: Kind, secret: str) -> pl.DataFrame:
    """An item keeps its id, by which people find it. In a graph, the other end may be a person too."""
    side, columns = ("users", ["user"]) if kind == "bipartite" else ("nodes", ["user", "item"])
    return tasks.with_columns(
        pl.col(name).replace_strict({id_: pseudonym(secret, side, id_) for id_ in tasks[name].unique()})
        for name in columns
    )


def as_shown(tasks: pl.DataFrame, form: Form) -> pl.DataFrame:
    """The frame that the writers take."""
    title = pl.col("item_label")
    if form.kind != "bipartite":
        ends = pl.coalesce("user_label", "user"), pl.coalesce("item_label", "item")
        title = pl.concat_str(*ends, separator=" → " if form.kind == "directed" else " ↔ ")
    name = pl.col("user").replace_strict(safe_names(tasks["user"].unique()))
    return tasks.select("task_id", "user", "item", title=title, name=name)


def key_table(tasks: pl.DataFrame, shown: pl.DataFrame) -> pl.DataFrame:
    """Who is behind each file, login or pseudonym. It is for the curator alone."""
    people = tasks.select("user", label="user_label", name=shown["name"])
    return people.group_by(pl.all(), maintain_order=True).len("tasks")
