"""`doctor`: what is installed, and whether each device multiplies matrices as precisely as worlds need."""

import platform
import re
import shutil
from collections.abc import Iterator
from dataclasses import dataclass

from curator.commands.declaration import Stage, Takes, command
from curator.errors import InputError, UnmetError
from curator.output.blocks import Block, Caution, Column, Headline, Sentence, Table
from curator.output.result import Result

DISTRIBUTION = "kcore-curator"


@dataclass(frozen=True)
class DeviceCheck(Result):
    """A missing package's version, and the name of a missing device, are None."""

    python: str
    system: str
    versions: dict[str, str | None]
    devices: dict[str, str | None]
    notes: list[str]
    problems: list[str]

    @property
    def failure(self) -> UnmetError | None:
        return UnmetError("Something is missing or faulty.") if self.problems else None

    def blocks(self) -> Iterator[Block]:
        yield from map(Caution, self.problems)
        yield Headline(f"Python {self.python} on {self.system}")
        yield from map(Sentence, self.notes)
        for title, heading, found in (
            ("Packages", "Version", self.versions),
            ("Devices", "Is", self.devices),
        ):
            rows = [{"name": name, "found": each or "not found"} for name, each in found.items()]
            yield Table(title, [Column("Name", "name"), Column(heading, "found", is_text=True)], rows)


@command("doctor", Stage.START, Takes.NOTHING)
def doctor() -> DeviceCheck:
    """Report the versions of Curator and its libraries, and the devices that `worlds` can use."""
    versions = {name: _version(name) for name in (DISTRIBUTION, *_requirements(), "jaxlib")}
    problems = [
        f"{name} is missing. Install Curator again."
        for name, version in versions.items()
        if version is None and name != DISTRIBUTION
    ]
    devices = {kind: _device(kind, problems) for kind in ("auto", "cpu", "gpu")}
    notes = []
    if devices["gpu"] is None and shutil.which("nvidia-smi"):
        notes.append(
            "An NVIDIA driver is installed, but JAX finds no GPU. "
            "Install Curator's `gpu` extra, or `gpu-cuda12` for a driver below version 580."
        )
    return DeviceCheck(platform.python_version(), platform.platform(), versions, devices, notes, problems)


def _device(kind: str, problems: list[str]) -> str | None:
    try:
        from curator.compute.worlds.devices import chosen_devices

        devices = chosen_devices(kind)
    except (InputError, ImportError) as error:
        if kind != "gpu":
            problems.append(f"--device {kind}: {error}")
        return None
    try:
        devices.check_precision()
    except InputError as error:
        problems.append(str(error))
    return devices.name


def _requirements() -> list[str]:
    from importlib import metadata

    if _version(DISTRIBUTION) is None:
        return ["numpy", "jax"]
    required = (each for each in metadata.requires(DISTRIBUTION) or () if "extra ==" not in each)
    return [re.split(r"[^\w.-]", each)[0] for each in required]


def _version(name: str) -> str | None:
    from importlib import metadata

    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
