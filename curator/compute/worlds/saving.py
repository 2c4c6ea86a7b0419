"""`worlds.npz`: every world as a dense matrix, written one strip at a time."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from curator.compute.worlds.world import World
from curator.errors import InputError
from curator.files import written_whole

MOST_BYTES = 16 << 30


@contextmanager
def saving(
    path: Path | None, users: Collection[str], items: Collection[str], worlds: int
) -> Iterator[Callable[[World], None] | None]:
    """Yield a function that takes each world. The file appears at the end, with all that it was given."""
    if path is None:
        yield None
        return
    world_bytes = 4 * len(users) * len(items)
    if worlds * world_bytes > MOST_BYTES:
        raise InputError(
            f"Saving {worlds:,} worlds of {len(users):,} by {len(items):,} would take "
            f"{worlds * world_bytes / 2**30:,.0f} GB, and the limit is {MOST_BYTES >> 30} GB.",
            "Ask for fewer --worlds, or leave out --save.",
        )
    if path.is_dir():
        raise InputError(f"{path} is a folder.", "Give --save a file name, such as worlds.npz.")
    with written_whole(path) as draft, tempfile.TemporaryFile(dir=draft.parent) as cells:
        yield lambda world: cells.writelines(strip.data for strip in world.strips())
        # The header needs the number of worlds, which a stop can lower.
        shape = cells.tell() // world_bytes, len(users), len(items)
        cells.seek(0)
        with draft.open("wb") as file:
            np.savez(file, users=np.array(list(users), str), items=np.array(list(items), str))
        with (
            zipfile.ZipFile(draft, "a") as archive,
            archive.open("worlds.npy", "w", force_zip64=True) as entry,
        ):
            np.lib.format.write_array_header_1_0(
                entry, {"descr": "<f4", "fortran_order": False, "shape": shape}
            )
            shutil.copyfileobj(cells, entry, 1 << 22)
