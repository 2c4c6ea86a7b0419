"""From the findings of `curator.compute.worlds` to a report's figures, tables and notes."""

from typing import Any

import polars as pl

from curator.audit.disagreement_inputs import Valued
from curator.compute.graph.sample import SIDES
from curator.compute.worlds.experiment import Findings, Part, Quality
from curator.compute.worlds.settings import Settings
from curator.compute.worlds.statistics import Distribution
from curator.store.snapshot import Snapshot
from curator.text import count


def figures(
    found: Findings, settings: Settings, snapshot: Snapshot, valued: Valued, group: str | None
) -> dict[str, Any]:
    """The fields of a `WorldsReport` that are stored as JSON."""
    quality, medians = found.quality, [pair.median for pair in found.pairs] or [0.0]
    notes = fitting_notes(quality, settings, valued)
    if found.stopped:
        notes.append(f"Stopped after {found.worlds} of {settings.worlds} worlds.")
    if not found.parts:
        notes.append("Every cell is observed, so there is nothing to disagree on.")
    elif found.sampled:
        notes.append(f"Estimated from {count(found.parts['all'].worst.cells, 'cells')} drawn at random.")
    notes.append("The disagreement found is a lower bound. Finding none proves nothing.")
    return {
        "rank": int(settings.rank),
        "worlds": found.worlds,
        "seed": int(settings.seed),
        "link": settings.link,
        "device": quality.device,
        "value_range": (found.scale.low, found.scale.high),
        "fit_error": quality.fit_error,
        "rank_error": quality.rank_error,
        "fit_tolerance": quality.fit_tolerance,
        "rank_tolerance": quality.rank_tolerance,
        "best_rank_error": quality.best_rank_error,
        "met": quality.met,
        "stopped": found.stopped,
        "sampled": found.sampled,
        "one_value": quality.one_value,
        "condition": "core" if settings.link == "identity" else "degree",
        "median_max_nae": found.parts["all"].worst.median if found.parts else 0.0,
        "pairwise_medians": (min(medians), max(medians)),
        "graph": snapshot.graph.kind,
        "nouns": snapshot.nouns,
        "excluded": snapshot.excluded,
        "notes": notes,
        "group": group,
        "splits": {name: _part_figures(part) for name, part in found.parts.items()},
        "groups": {name: _part_figures(part) for name, part in found.groups.items()},
        "pair_curves": [list(pair.curve) for pair in found.pairs],
    }


def tables(found: Findings, snapshot: Snapshot) -> dict[str, pl.DataFrame]:
    """The fields of a `WorldsReport` that are frames."""

    def named(columns: dict[str, Any]) -> pl.DataFrame:
        ids = {"user": snapshot.ids("users")[columns["user"]], "item": snapshot.ids("items")[columns["item"]]}
        return pl.DataFrame(columns | ids).cast({pl.Float32: pl.Float64})

    frames = {"disputed": named(found.disputed), "map": named(found.tiles)}
    for place, side in enumerate(SIDES):
        columns = {"id": snapshot.ids(side), "label": snapshot.labels(side), "in_core": found.inside[place]}
        entities = pl.DataFrame(columns | {"disagreement": found.entities[place]})
        frames[side] = entities.sort("disagreement", descending=True, maintain_order=True)
    return frames


def fitting_notes(quality: Quality, settings: Settings, valued: Valued) -> list[str]:
    """What a reader must know about how the worlds were found."""
    notes = []
    if not quality.met:
        notes.append(
            f"The tolerances could not be met at rank {settings.rank}: the best fit found has rank error "
            f"{quality.best_rank_error:.3g}, and the worlds stay near it. "
            "Try a higher --rank or --rank-tolerance."
        )
    if quality.one_value:
        notes.append("The observations have no numbers that differ. That pins little down, even in the core.")
    if valued.is_lopsided:
        notes.append(
            "Nearly all values lie at one end of the range. That pins little down, but leaves the search "
            "little room, so expect far more disagreement than it found."
        )
    if valued.left_out:
        notes.append(f"Left out {count(valued.left_out, 'observations')} with no number for a value.")
    if settings.link != "identity":
        notes.append(
            f"Rank and errors are on the {settings.link} scale, where only the degree condition carries over."
        )
    if quality.errors_sampled:
        notes.append("The rank errors are estimated, from every observed cell and a sample of the others.")
    return notes


def _part_figures(part: Part) -> dict[str, Any]:
    return {"cells": part.worst.cells} | _named("max", part.worst) | _named("pairwise", part.pairwise)


def _named(kind: str, found: Distribution | None) -> dict[str, Any]:
    names = {
        "median": f"median_{kind}_nae",
        "median_interval": f"median_{kind}_nae_interval",
        "area": f"area_{kind}_nae",
        "area_interval": f"area_{kind}_nae_interval",
        "curve": f"{kind}_curve",
    }
    values = {name: getattr(found, field, None) for field, name in names.items()}
    return {name: list(value) if isinstance(value, tuple) else value for name, value in values.items()}
