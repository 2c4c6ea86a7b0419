"""The options that `worlds` and `evaluate` share: how worlds are found, and where."""

from typing import Annotated, Any

import typer

from curator.cli.options import Seed, option_group
from curator.errors import InputError
from curator.text import quoted


def _finding(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Finding worlds")


def _running(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help, rich_help_panel="Running")


def _search_options(
    group: Annotated[
        str | None, typer.Option(metavar="ATTRIBUTE", help="Also split the results by this attribute.")
    ] = None,
    seed: Seed = 0,
    link: Annotated[str, _finding("NAME", "identity, logit (bounded values) or log (counts).")] = "identity",
    value_range: Annotated[
        str | None, _finding("LOW,HIGH", "What a value can be. Else the observed values decide.")
    ] = None,
    fit_tolerance: Annotated[
        float | None, _finding("E", "Mean squared error allowed on observed cells. Else the fit decides.")
    ] = None,
    rank_tolerance: Annotated[
        float | None, _finding("E", "Mean squared distance allowed from rank K. Else the fit decides.")
    ] = None,
    device: Annotated[str, _running("KIND", "auto, cpu or gpu. Every device of that kind is used.")] = "auto",
    memory: Annotated[int, _running("MB", "The budget for working arrays.")] = 1024,
    coordinator: Annotated[
        str | None, _running("HOST:PORT", "To share a run among processes: where process 0 listens.")
    ] = None,
    processes: Annotated[int | None, _running("N", "How many processes share the run.")] = None,
    process_id: Annotated[int | None, _running("I", "Which of them this is, from 0.")] = None,
) -> dict[str, Any]:
    """Keywords for `Project.worlds` and `Project.evaluate`."""
    if (coordinator, processes, process_id) != (None, None, None):
        from curator.compute.worlds.jax_devices import join

        join(coordinator, processes, process_id, device)
    return {
        "group": group,
        "seed": seed,
        "link": link,
        "value_range": None if value_range is None else _ends(value_range),
        "fit_tolerance": fit_tolerance,
        "rank_tolerance": rank_tolerance,
        "device": device,
        "memory": memory,
    }


with_search = option_group("search", _search_options)


def exit_if_unmet(met: bool, search: dict[str, Any]) -> None:
    """A tolerance that the curator stated is a requirement. A default one is not."""
    if not met and (search["fit_tolerance"] is not None or search["rank_tolerance"] is not None):
        raise typer.Exit(1)


def _ends(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError as error:
        raise InputError(
            f"--value-range is {quoted(text)}.", "Give two numbers, the lower first, such as 1,5."
        ) from error
    return low, high
