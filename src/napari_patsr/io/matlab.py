"""MATLAB files up to version 7. Version 7.3 is HDF5."""

from pathlib import Path

import scipy.io

from .recording import Recording, choose, require_room

_NUMERIC = {"double", "single", *(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))}


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix that could be a sinogram."""
    shapes = {name: shape for name, shape, kind in scipy.io.whosmat(path) if kind in _NUMERIC}
    names = choose(shapes, variable)
    for name in names:
        require_room(shapes[name], 8)
    arrays = scipy.io.loadmat(path, variable_names=names)
    return [Recording(path, arrays[name], name) for name in names]
