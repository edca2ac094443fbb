"""The values in a MATLAB file, as one kind of tree for every version. Version 7.3 is HDF5."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np
import scipy

from ...core.arrays import Array, Floats
from ..stored import Planes, fetch, require_room
from ..variables import Variable, kind_of
from .hdf5 import matlab_class, open_file, require_own, variable_of
from .matlab_elements import Unread, read_variables

Route = tuple[str | int, ...]  # from the top of a file to a value: names, and numbers of cells


class Value(ABC):
    """A variable, or a part of one.

    Attributes
    ----------
    variable
        Its shape, as MATLAB shows it, and its kind. A "struct" has `fields`, and a "cell" has `items`. An
        array of structs is one struct whose fields are cells, as version 7.3 stores it.
    """

    variable: Variable

    @abstractmethod
    def fields(self) -> dict[str, "Value"]:
        """Return a struct's fields."""

    @abstractmethod
    def items(self) -> list["Value"]:
        """Return a cell array's contents, in MATLAB's order."""

    @abstractmethod
    def array(self) -> Floats:
        """Return the numbers, in memory and in MATLAB's shape."""

    @abstractmethod
    def text(self) -> str:
        """Return the characters."""

    @abstractmethod
    def stack(self, values: Sequence["Value"]) -> Array:
        """Return `values`, which are like this one, along a new last axis. A large stack may be lazy."""

    def each(self) -> list["Value"]:
        """Return a field's value in each struct of an array, which may be of just one."""
        return self.items() if self.variable.kind == "cell" else [self]


class _Loaded(Value):
    """What SciPy read from a file of version 7 or older."""

    def __init__(self, value: Any) -> None:
        self._value = value
        if scipy.sparse.issparse(value):
            self.variable = Variable(value.shape, "complex" if value.dtype.kind == "c" else "sparse")
        elif isinstance(value, Unread):
            self.variable = Variable((), value.kind)
        elif isinstance(value, scipy.io.matlab.MatlabOpaque):  # an object within a struct or a cell
            texts = [part.decode() if isinstance(part, bytes) else part for part in value[0].item()]
            self.variable = Variable((), [text for text in texts if isinstance(text, str)][-1])
        elif type(value) is not np.ndarray:  # an older object, or a function
            self.variable = Variable((), "object")
        elif value.dtype.names:
            self.variable = Variable((), "struct")
        else:
            kind = {"O": "cell", "U": "text"}.get(value.dtype.kind) or kind_of(value.dtype, value.shape)
            # SciPy gives logical arrays this type.
            mask = value.dtype == np.uint8 and value.size > 1 and value.max() <= 1
            self.variable = Variable(value.shape, "logical" if mask else kind)

    def fields(self) -> dict[str, Value]:
        value = self._value
        return {
            name: _Loaded(value[name].flat[0] if value.size == 1 else value[name])
            for name in value.dtype.names
        }

    def items(self) -> list[Value]:
        return [_Loaded(item) for item in self._value.ravel(order="F")]

    def array(self) -> Floats:
        if self.variable.kind == "sparse":
            require_room(self.variable.shape, 8)
            self._value.check_format()  # or a damaged index would be written through
            return np.asarray(self._value.toarray())
        return np.asarray(self._value)

    def text(self) -> str:
        return "".join(self._value.flat)

    def stack(self, values: Sequence[Value]) -> Array:
        if len(values) == 1:
            return self.array()[..., None]
        require_room((*self.variable.shape, len(values)), 8)
        return np.stack([value.array().T for value in values]).T


class _Stored(Value):
    """A group or a dataset in an open file of version 7.3."""

    def __init__(self, path: Path, file: h5py.File, item: Any, route: Route) -> None:
        self._path = path
        self._file = file
        self._item = item
        self.route = route
        if isinstance(item, h5py.Dataset):
            cell = h5py.check_ref_dtype(item.dtype) is not None
            self.variable = Variable(item.shape[::-1], "cell") if cell else variable_of(item)
        elif "MATLAB_sparse" in item.attrs:
            shape = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1)
            real = "data" not in item or item["data"].dtype.names is None
            self.variable = Variable(shape, "sparse" if real else "complex")
        else:
            self.variable = Variable((), "struct" if matlab_class(item) in ("struct", "") else "object")

    def _part(self, item: Any, step: str | int) -> Value:
        return _Stored(self._path, self._file, item, (*self.route, step))

    def fields(self) -> dict[str, Value]:
        # MATLAB makes no links, and one could lead to any other file.
        names = [name for name in self._item if isinstance(self._item.get(name, getlink=True), h5py.HardLink)]
        return {name: self._part(self._item[name], name) for name in names if name[0] != "#"}

    def items(self) -> list[Value]:
        return [self._part(self._file[reference], i) for i, reference in enumerate(_whole(self._item).flat)]

    def array(self) -> Floats:
        if self.variable.kind == "empty":
            return np.empty((0, 0))
        if self.variable.kind != "sparse":
            return _whole(self._item).T
        require_room(self.variable.shape, 8)
        dense = np.zeros(self.variable.shape, order="F")
        if "data" in self._item:
            values, rows, starts = (_whole(self._item[name]).ravel() for name in ("data", "ir", "jc"))
            columns = np.searchsorted(starts, np.arange(starts[-1]), side="right") - 1
            dense[rows[: len(columns)], columns] = values[: len(columns)]
        return dense

    def text(self) -> str:
        return "".join(map(chr, self.array().flat))

    def stack(self, values: Sequence[Value]) -> Array:
        if self.variable.kind == "sparse":
            return np.stack([value.array().T for value in values]).T
        routes = [value.route for value in values if isinstance(value, _Stored)]
        if len(routes) == 1:
            return fetch(self._path, partial(opened_at, self.route)).T[..., None]
        dtype = np.result_type(*{value._item.dtype for value in values if isinstance(value, _Stored)})
        shape = self._item.shape
        # Cells of single traces are one sinogram, and so are read at once.
        first = 1 if self.variable.is_matrix else 0
        return fetch(self._path, partial(_cells, routes, shape, dtype), tuple(range(first, len(shape) + 1))).T


def _whole(stored: h5py.Dataset) -> Floats:
    require_own(stored.id)
    require_room(stored.shape, stored.dtype.itemsize)
    return np.asarray(stored[()])


def _follow(file: h5py.File, route: Route) -> h5py.Dataset:
    item = file
    for step in route:
        item = item[step] if isinstance(step, str) else file[item[np.unravel_index(step, item.shape)]]
    require_own(item.id)
    return item


@contextmanager
def opened_at(route: Route, path: Path) -> Iterator[h5py.Dataset]:
    """Yield the dataset at the end of a `route`, whose axes are MATLAB's in reverse."""
    with open_file(path) as file:
        yield _follow(file, route)


@contextmanager
def _cells(routes: list[Route], shape: tuple[int, ...], dtype: np.dtype[Any], path: Path) -> Iterator[Planes]:
    with open_file(path) as file:
        yield Planes(
            np.arange(len(routes)), shape, dtype, lambda some: [_follow(file, routes[i])[()] for i in some]
        )


def route_of(value: Value) -> Route | None:
    """Return where `opened_at` finds a value, or None if it is in memory."""
    return value.route if isinstance(value, _Stored) else None


@contextmanager
def workspace(path: Path, names: Sequence[str] | None = None) -> Iterator[dict[str, Value]]:
    """Yield a file's variables, or at least those of these `names`. HDF5 that is not MATLAB's has none."""
    if not h5py.is_hdf5(path):
        yield {name: _Loaded(value) for name, value in read_variables(path, names).items()}
        return
    with h5py.File(path, "r") as file:
        ours = any(matlab_class(item) for item in file.values() if item is not None)
        yield _Stored(path, file, file, ()).fields() if ours else {}
