"""NumPy's .npy files."""

from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from .recording import Recording, require_room


def array(path: Path) -> Floats:
    """Return the array. Mapping it first refuses pickles, and headers that claim more than the file holds."""
    mapped = np.lib.format.open_memmap(path, mode="r")  # type: ignore[no-untyped-call,unused-ignore]
    require_room(mapped.shape, 0)
    with np.errstate(over="ignore"):
        return np.array(mapped, np.float32 if mapped.dtype.kind in "biuf" else None)


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the one array."""
    return [Recording(path, array(path))]
