"""The technical report's part on each group's coverage."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from curator.audit.groups import grouping
from curator.audit.result import Audit
from curator.campaign.status import Status
from curator.compute.graph import coverage
from curator.compute.graph.minimums import Minimums
from curator.compute.graph.sample import Ints
from curator.findings.report.blocks import Block, TableBlock
from curator.output import privacy
from curator.store.snapshot import Snapshot
from curator.text import percent

LISTED = 100


def groups_part(snapshot: Snapshot, audit: Audit, minimums: Minimums, status: Status) -> Iterator[Block]:
    graph, given = snapshot.graph, grouping(snapshot, audit.group or "")
    core = coverage.in_core(graph, minimums)[graph.nodes(given.side)]
    # In a graph of one kind of entity, either end may be a person.
    are_people = given.side == "users" or graph.kind != "bipartite"
    members = privacy.publishable(given.members, len(core)) if are_people else given.members
    note, noun = privacy.note(given.members, members), audit.nouns[given.side]
    if not members:
        yield note
        return
    shares = {name: coverage.Share(len(rows), int(core[rows].sum())) for name, rows in members.items()}
    listed = sorted(shares.items(), key=lambda group: (group[1].share, -group[1].total, group[0]))[:LISTED]
    cut = f" These are the worst {len(listed)} of {len(shares):,}." * (len(listed) < len(shares))
    about = f"The {noun} by {audit.group}, at {minimums}. A small group's share rests on few members."
    yield f"{about}{cut} {note}".strip()
    yield replace(audit, groups=shares).charts["groups"]
    headings = ["Group", noun.capitalize(), "In the core", "Share"]
    rows = [[name, f"{own.total:,}", f"{own.in_core:,}", percent(own.share or 0.0)] for name, own in listed]
    if status.asked and (given.side == "users" or not are_people):
        response = _of_people(snapshot, members, status) if are_people else _of_items(status)
        headings, rows = [*headings, "Tasks answered"], [[*row, response[row[0]]] for row in rows]
    yield TableBlock(headings, rows)


def _of_people(snapshot: Snapshot, members: dict[str, Ints], status: Status) -> dict[str, str]:
    asked, response = snapshot.rows_of_ids("users", status.people["user"]), {}
    safe = privacy.safe_groups(members, asked)
    for name, rows in members.items():
        own = status.people.filter(np.isin(asked, rows))
        hidden = "withheld" if len(own) >= privacy.FEWEST_PEOPLE else "too few asked"
        response[name] = f"{own['answered'].sum():,} of {own['asked'].sum():,}" if name in safe else hidden
    return response


def _of_items(status: Status) -> dict[str, str]:
    groups = [] if status.groups is None else status.groups.to_dicts()
    return {group["group"]: f"{group['answered']:,} of {group['asked']:,}" for group in groups}
