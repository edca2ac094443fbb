"""NumPy's .npy and .npz files. Pickles are refused."""

import zipfile
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats, require_memory
from ..paths import atomic_write, file_errors
from ..recording import Recording, choose
from ..stored import fetch, require_room


def _mapped(path: Path) -> Any:
    """Map the file with its fastest axis last. That refuses pickles, and headers that claim too much."""
    mapped = np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-untyped-call,unused-ignore]
    return nullcontext(mapped if mapped.flags.c_contiguous else mapped.T)


def array(path: Path) -> tuple[Array, bool]:
    """Return the array, and whether its first axis is stored fastest."""
    column_major = not np.lib.format.open_memmap(path, mode="r").flags.c_contiguous  # type: ignore[no-untyped-call,unused-ignore]
    stored = fetch(path, _mapped)
    return stored.T if column_major else stored, column_major


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the one array."""
    signals, column_major = array(path)
    return [Recording(path, signals, column_major=column_major)]


def shapes_in(path: Path) -> dict[str, tuple[int, ...]]:
    """Return the shapes of an archive's numeric arrays, from their headers."""
    shapes = {}
    with zipfile.ZipFile(path) as archive:
        for name in (name for name in archive.namelist() if name.endswith(".npy")):
            with archive.open(name) as file:
                old = np.lib.format.read_magic(file) == (1, 0)  # type: ignore[no-untyped-call,unused-ignore]
                header = np.lib.format.read_array_header_1_0 if old else np.lib.format.read_array_header_2_0
                shape, _, dtype = header(file)
            if dtype.kind in "biuf":
                shapes[name.removesuffix(".npy")] = shape
    return shapes


def member(path: Path, name: str, shape: tuple[int, ...]) -> Array:
    """Return one array of an archive."""
    require_room(shape, 8)
    with path.open("rb") as file, np.load(file, allow_pickle=False) as archive:
        return archive[name]


def load_archive(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix of an archive that could be a sinogram."""
    shapes = shapes_in(path)
    return [Recording(path, member(path, name, shapes[name]), name) for name in choose(shapes, variable)]


def save_arrays(path: Path, arrays: Mapping[str, Floats]) -> None:
    """Store arrays in place of the file at `path`, whole or not at all."""
    with atomic_write(path, (".npz",), overwrite=True) as draft:
        np.savez(draft, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> dict[str, Floats]:
    """Return the arrays of a file, in their order. Pickles are refused."""
    with file_errors(path), path.open("rb") as file, np.load(file, allow_pickle=False) as stored:
        require_memory(
            sum(entry.file_size for entry in stored.zip.infolist()), "This file", "It is no model."
        )
        return dict(stored)
