"""MATLAB files up to version 7. Version 7.3 is HDF5."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy

from ...core.arrays import Floats
from ..format import Format, ShapeTest
from ..recording import Recording
from ..stored import require_room
from ..variables import choose

_NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def _variables(path: Path, variable: str | None = None) -> dict[str, Floats]:
    """Return the numeric arrays, or at least `variable`. A struct's fields are named ``data.signal``."""
    listed = {name: shape for name, shape, kind in scipy.io.whosmat(path) if kind in {*_NUMERIC, "struct"}}
    names = [variable] if variable and variable in listed else list(listed)
    require_room((sum(int(np.prod(listed[name], dtype=object)) for name in names),), 8)
    stored = scipy.io.loadmat(path, variable_names=names, simplify_cells=True)
    return dict(found for name in names for found in _fields(name, stored[name]))


def _fields(name: str, value: Any) -> Iterator[tuple[str, Floats]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _fields(f"{name}.{key}", item)
    elif isinstance(value, np.ndarray) and value.dtype.kind in "iufc":
        yield name, value


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return each matrix that could be a sinogram."""
    if h5py.is_hdf5(path):
        return None
    found = _variables(path, variable)
    names = choose(
        {name: array.shape for name, array in found.items() if variable or array.dtype.kind != "c"}, variable
    )
    return [Recording(path, found[name], name, column_major=True) for name in names]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats] | None:
    """Return the numeric arrays whose shapes are `wanted`."""
    if h5py.is_hdf5(path):
        return None
    return {name: array for name, array in _variables(path).items() if wanted(array.shape)}


FORMAT = Format(load, arrays)
