"""What is installed, and whether each device multiplies matrices as precisely as worlds need."""

import platform
import re
import shutil
from dataclasses import asdict, dataclass
from importlib import metadata
from typing import Any

from curator.compute.worlds.settings import DEVICES
from curator.errors import InputError

DISTRIBUTION = "kcore-curator"


@dataclass(frozen=True)
class DeviceCheck:
    """A missing package's version, and the name of a missing device, are None."""

    python: str
    system: str
    versions: dict[str, str | None]
    devices: dict[str, str | None]
    notes: list[str]
    problems: list[str]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


def diagnose() -> DeviceCheck:
    versions = {name: _version(name) for name in (DISTRIBUTION, *_requirements(), "jaxlib")}
    problems = [
        f"{name} is missing. Install Curator again."
        for name, version in versions.items()
        if version is None and name != DISTRIBUTION
    ]
    devices = {kind: _device(kind, problems) for kind in DEVICES}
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
    if _version(DISTRIBUTION) is None:
        return ["numpy", "jax"]
    required = (each for each in metadata.requires(DISTRIBUTION) or () if "extra ==" not in each)
    return [re.split(r"[^\w.-]", each)[0] for each in required]


def _version(name: str) -> str | None:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return None
