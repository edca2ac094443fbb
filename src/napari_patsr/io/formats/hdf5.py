"""Datasets of any HDF5 file, MATLAB's version 7.3 included."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import PatsrError
from ..format import Format, ShapeTest
from ..recording import Recording
from ..stored import fetch, require_room
from ..variables import choose


def _own(dataset: h5py.Dataset) -> h5py.Dataset:
    """Refuse a dataset whose values come from other files, which could be any of the user's."""
    if dataset.external or dataset.is_virtual:
        raise PatsrError(f"The values of {dataset.name} are in other files. Save them into this one.")
    return dataset


@contextmanager
def _opened(name: str, path: Path) -> Iterator[Any]:
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(4096)  # or a frame that is spread over the file would read all of it
    with h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, access)) as file:
        yield _own(file[name])


def dataset(path: Path, name: str, plane: tuple[int, ...] | None = None) -> Array:
    """Return a dataset, lazily if it is a large stack."""
    return fetch(path, partial(_opened, name), plane)


def numbers(group: h5py.Group, *names: str) -> Floats | None:
    """Return the first of these small datasets or attributes that holds finite numbers, flattened."""
    for name in names:
        if isinstance(item := group.get(name), h5py.Dataset) and item.dtype.kind in "iuf" and item.size:
            require_room(item.shape, 8)
            values = np.ravel(_own(item)[()])
        else:
            values = np.ravel(group.attrs.get(name, []))
        if values.dtype.kind in "iuf" and values.size and math.isfinite(values.sum(dtype=float)):
            return values.astype(float)
    return None


def shapes_in(file: h5py.File) -> dict[str, tuple[int, ...]]:
    """Return the shapes of the numeric datasets."""
    shapes: dict[str, tuple[int, ...]] = {}

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape and item.dtype.kind in "iuf" and name[0] != "#":
            shapes[name] = item.shape

    file.visititems(note)
    return shapes


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix that could be a sinogram."""
    recordings = []
    with h5py.File(path, "r") as file:
        for name in choose(shapes_in(file), variable):
            signals = dataset(path, name)
            matlab = "MATLAB_class" in file[name].attrs  # MATLAB reverses the axes
            recordings.append(Recording(path, signals.T if matlab else signals, name, column_major=matlab))
    return recordings


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the datasets whose shapes are `wanted`."""
    with h5py.File(path, "r") as file:
        shapes = shapes_in(file)
    return {name: dataset(path, name) for name, shape in shapes.items() if wanted(shape)}


FORMAT = Format(load, arrays)
