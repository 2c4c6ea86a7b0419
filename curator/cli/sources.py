"""SOURCE: a project, or data files read into memory with `import`'s options."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from curator.control import OnProgress, StopSignal
from curator.errors import InputError
from curator.notices import notice
from curator.options import flag
from curator.store.signature import looks_like_project

if TYPE_CHECKING:
    from curator.project import Project


def project_among(source: Sequence[Path], reading: Mapping[str, Any]) -> Path | None:
    """The project that SOURCE names, or None if it names data files."""
    projects = [path for path in source if looks_like_project(path.expanduser())]
    if not projects or "query" in reading:
        return None
    if len(source) > 1:
        raise InputError(
            f"{projects[0]} is a project, which cannot be read together with other files.",
            "Add them to it with `curator import`.",
        )
    if reading:
        flags = ", ".join(map(flag, reading))
        raise InputError(f"{source[0]} is a project, so it is not read with {flags}.", "Leave that out.")
    return source[0]


def open_source(
    source: Sequence[Path],
    reading: Mapping[str, Any],
    engine: Mapping[str, Any],
    may_be_files: bool = True,
    progress: OnProgress | None = None,
    stop: StopSignal | None = None,
) -> "Project":
    from curator.project import Project

    if path := project_among(source, reading) if may_be_files else source[0]:
        return Project.open(path, **engine)
    project = Project(**engine)
    for warning in project.import_(*source, **reading, progress=progress, stop=stop).warnings:
        notice(f"Warning: {warning}")
    return project
