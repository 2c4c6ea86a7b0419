"""What a stored plan's answers lead to."""

from typing import Any

from curator.output.blocks import NextStep
from curator.store.database import Database

RESULTS = NextStep("results", purpose="To see what the answers say")


def with_files_found(options: dict[str, Any], database: Database) -> dict[str, Any]:
    """A test's models are stored by their paths from the project's folder."""
    if "predictions" not in options or database.path is None:
        return options
    folder = database.path.parent
    return options | {
        "predictions": {name: str(folder / path) for name, path in options["predictions"].items()}
    }


def conclusion(objective: str, options: dict[str, Any]) -> NextStep:
    if objective != "test":
        return RESULTS
    files = list(options.get("predictions", {}).values()) or "FILE"
    return NextStep("verdict", {"predictions": files}, purpose=RESULTS.purpose)
