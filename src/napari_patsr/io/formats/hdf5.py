"""Datasets of any HDF5 file."""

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
from ..variables import Variable, choose, kind_of, unused_labels

_SIEVE = 4096  # bytes, one page; with HDF5's own, a frame that is spread over the file would read all of it


def require_own(stored: h5py.h5d.DatasetID) -> None:
    """Refuse a dataset whose values come from other files, which could be any of the user's."""
    creation = stored.get_create_plist()
    if creation.get_external_count() or creation.get_layout() == h5py.h5d.VIRTUAL:
        name = h5py.Dataset(stored).name
        raise PatsrError(f"The values of {name} are in other files. Save them into this one.")


def open_file(path: Path) -> h5py.File:
    """Open a file to read single frames from it."""
    access = h5py.h5p.create(h5py.h5p.FILE_ACCESS)
    access.set_sieve_buf_size(_SIEVE)
    return h5py.File(h5py.h5f.open(bytes(path), h5py.h5f.ACC_RDONLY, access))


@contextmanager
def _opened(name: str, path: Path) -> Iterator[Any]:
    with open_file(path) as file:
        stored = file[name]
        require_own(stored.id)
        yield stored


def dataset(path: Path, name: str, plane: tuple[int, ...] | None = None) -> Array:
    """Return a dataset, lazily if it is a large stack."""
    return fetch(path, partial(_opened, name), plane)


def small_array(group: h5py.Group, name: str) -> Floats | None:
    """Return a small dataset in its own shape, if it is there and holds numbers."""
    try:  # h5py's low level is several times as fast
        stored = h5py.h5d.open(group.id, name.encode())
    except KeyError:
        return None
    shape = stored.shape
    if shape is None or 0 in shape or stored.get_type().get_class() not in (h5py.h5t.INTEGER, h5py.h5t.FLOAT):
        return None
    require_own(stored)
    require_room(shape, 8)
    values = np.empty(shape)
    stored.read(h5py.h5s.ALL, h5py.h5s.ALL, values, h5py.h5t.NATIVE_DOUBLE)
    return values


def numbers(group: h5py.Group, *names: str) -> Floats | None:
    """Return the first of these small datasets that holds only finite numbers, flattened."""
    for name in names:
        if (values := small_array(group, name)) is not None and np.isfinite(values).all():
            return values.ravel()
    return None


def text_attribute(item: h5py.HLObject, name: str) -> str:
    """Return an attribute as text, which is empty if it is absent."""
    value = item.attrs.get(name, "")
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)


def matlab_class(item: h5py.HLObject) -> str:
    """Return the class of what MATLAB saved, or else nothing."""
    return text_attribute(item, "MATLAB_class")


def variable_of(stored: h5py.Dataset) -> Variable:
    """Return a dataset's shape and kind as its author sees them. MATLAB stores the axes in reverse."""
    shape = stored.shape or ()
    if not (stated := matlab_class(stored)):
        return Variable(shape, kind_of(stored.dtype, shape))
    if stored.attrs.get("MATLAB_empty"):  # it holds its own shape
        return Variable((0, 0), "empty")
    numeric = stated in ("double", "single") or stated.removeprefix("u").startswith("int")
    kind = "text" if stated == "char" else stated
    return Variable(shape[::-1], kind_of(stored.dtype, shape[::-1]) if numeric else kind)


def _variables(file: h5py.File) -> dict[str, Variable]:
    variables = {}

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.shape is not None and name[0] != "#":
            variables[name] = variable_of(item)

    file.visititems(note)
    return variables


def _array(path: Path, file: h5py.File, name: str) -> Array:
    values = dataset(path, name)
    return values.T if matlab_class(file[name]) else values


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return each matrix that could be a sinogram."""
    with h5py.File(path, "r") as file:
        found = _variables(file)
        return [
            Recording(
                path,
                _array(path, file, name),
                name,
                column_major=bool(matlab_class(file[name])),
                notes=unused_labels(name, found),
            )
            for name in choose(found, variable)
        ]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the real datasets whose shapes are `wanted`."""
    with h5py.File(path, "r") as file:
        found = _variables(file).items()
        return {
            name: _array(path, file, name) for name, one in found if one.kind == "real" and wanted(one.shape)
        }


FORMAT = Format(load, arrays)
