"""The planes of a stack, a few at a time, whether it is in memory or lazy."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .arrays import Array, Floats, is_lazy, to_numpy

Index = tuple[int, ...]  # along the leading axes


def index_of(number: int, leading: Index) -> Index:
    """Return the index of the plane with this `number` in the flattened stack."""
    return tuple(map(int, np.unravel_index(number, leading)))


def plane_reader(array: Array) -> Callable[[Index], Array]:
    """Return what gives a stack's plane at an index.

    Dask would look through all its tasks for each plane, so from the second on they are kept in a table.
    """
    if getattr(array, "numblocks", None) != (*array.shape[:-2], 1, 1):
        return lambda index: to_numpy(array[index]) if is_lazy(array) else array[index]
    import dask

    tasks: dict[Any, Any] | None = None

    def plane(index: Index) -> Floats:
        nonlocal tasks
        if tasks is None:
            tasks = {}
            return to_numpy(array[index])
        tasks = table = tasks or dict(array.__dask_graph__())
        key = (array.name, *index, 0, 0)
        get = dask.base.get_scheduler() or dask.get
        needed, _ = dask.optimization.cull(table, [key])
        return np.asarray(get(needed, key, callbacks=())).reshape(array.shape[-2:])  # see `to_numpy`

    return plane


def batches(array: Array, size: int, most: int | None = None) -> Iterator[tuple[slice, Array]]:
    """Yield the planes of a stack, or at `most` so many spread over it, `size` at a time, with their place.

    Each batch is float32 with three axes. A lazy array is read one batch at a time.
    """
    leading = array.shape[:-2]
    read = plane_reader(array)
    count = math.prod(leading)
    chosen = np.linspace(0, count - 1, min(count, most or count)).round().astype(int)
    planes = None if is_lazy(array) or len(chosen) < count else array.reshape(count, *array.shape[-2:])
    for first in range(0, len(chosen), size):
        place = slice(first, min(first + size, len(chosen)))
        if planes is None:
            yield place, _stacked(read, chosen[place], leading)
        else:
            yield place, planes[place]


def runs(array: Array, axis: int) -> Iterator[tuple[Floats, Array]]:
    """Yield each run of planes along a leading `axis`, as float32, with their numbers in the flat stack."""
    leading = array.shape[:-2]
    read = plane_reader(array)
    numbers = np.arange(math.prod(leading)).reshape(leading)
    for run in np.moveaxis(numbers, axis, -1).reshape(-1, leading[axis]):
        yield run, _stacked(read, run, leading)


def _stacked(read: Callable[[Index], Array], numbers: Floats, leading: Index) -> Array:
    indices = (index_of(i, leading) for i in numbers)
    return np.stack(list(map(read, indices))).astype(np.float32, copy=False)
