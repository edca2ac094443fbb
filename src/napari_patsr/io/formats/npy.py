"""NumPy's .npy files. Pickles are refused."""

from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np

from ...core.arrays import Array, Floats, require_memory
from ..format import Format, ShapeTest
from ..paths import atomic_write, file_errors
from ..recording import Recording
from ..stored import fetch
from ..variables import unused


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
    return [Recording(path, signals, column_major=column_major, notes=unused(variable))]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the one array, which has no name, if its shape is `wanted`."""
    values, _ = array(path)
    return {"": values} if wanted(values.shape) else {}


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


FORMAT = Format(load, arrays)
