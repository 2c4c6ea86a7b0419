"""What a stored plan's answers lead to."""

from pathlib import Path
from typing import Any

from curator.output.blocks import NextStep
from curator.planning.options import OBJECTIVES
from curator.store.database import Database

RESULTS = NextStep("results", purpose="To see what the answers say")


def path_from(folder: Path | None, file: str | Path) -> str:
    """Relative if the file lies in the folder, so that the two can move together."""
    given, folder = Path(file).expanduser(), folder and folder.resolve()
    path = given.parent.resolve() / given.name
    return str(path.relative_to(folder) if folder and path.is_relative_to(folder) else path)


def with_files_found(options: dict[str, Any], database: Database) -> dict[str, Any]:
    """A test's models are stored by their paths from the project's folder, and named from the working one."""
    if "predictions" not in options or database.path is None:
        return options
    folder = database.path.parent
    files = {name: path_from(Path.cwd(), folder / path) for name, path in options["predictions"].items()}
    return options | {"predictions": files}


def conclusion(objective: str, options: dict[str, Any]) -> NextStep:
    if not OBJECTIVES[objective].is_random:
        return RESULTS
    files = list(options.get("predictions", {}).values()) or "FILE"
    return NextStep("verdict", {"predictions": files}, purpose=RESULTS.purpose)
