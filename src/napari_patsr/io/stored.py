"""Arrays that stay in their files until a frame is needed."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Array, Floats, require_memory
from ..core.errors import PatsrError

_EAGER = 2**26  # bytes; a smaller stack is read at once. A judgement: it takes well under a second.
MOST_FRAMES = 10**6

Opener = Callable[[Path], AbstractContextManager[Any]]


def require_room(shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array that a header announces, if it and its float32 copy would not fit."""
    size = (itemsize + 4) * math.prod(map(float, shape))
    require_memory(size, f"An array of shape {shape}", "Split the file.")


class Planes:
    """Planes that lie apart in a file, indexed as one array. Only those asked for are read.

    Parameters
    ----------
    numbers
        Each plane's number in the file, with the shape of the leading axes.
    plane, dtype
        Of each plane.
    read
        Returns the planes with these numbers.
    """

    def __init__(
        self, numbers: Floats, plane: tuple[int, ...], dtype: Any, read: Callable[[list[int]], Any]
    ) -> None:
        self._numbers = numbers
        self._plane = plane
        self._read = read
        self.shape = (*numbers.shape, *plane)
        self.dtype = np.dtype(dtype)

    def __getitem__(self, index: tuple[Any, ...]) -> Floats:
        leading = self._numbers.ndim
        chosen = self._numbers[index[:leading]]
        planes = np.reshape(self._read(chosen.ravel().tolist()), (*chosen.shape, *self._plane))
        return np.asarray(planes[(*[slice(None)] * chosen.ndim, *index[leading:])])


class _Source:
    """Opens the file for each read, so that it holds no lock and no pages, and can travel to a worker."""

    def __init__(self, path: Path, opener: Opener, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        self._path = path
        self._opener = opener
        self._stamp = _stamp(path)
        self.shape = shape
        self.dtype = dtype
        self.ndim = len(shape)

    def __getitem__(self, index: Any) -> Floats:
        if not self._path.exists() or _stamp(self._path) != self._stamp:
            raise PatsrError(f"{self._path.name} was changed or moved after it was opened. Open it again.")
        try:
            with self._opener(self._path) as array:
                return np.array(array[index], self.dtype)
        except OSError as error:
            raise PatsrError(
                f"{self._path.name}: A frame cannot be read ({error}). It may be damaged."
            ) from error


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


def _whole(array: Any, dtype: np.dtype[Any], plane: tuple[int, ...]) -> Floats:
    """Read all of an array. HDF5 would interleave the chunks of frames that come last one value at a time."""
    chunks = getattr(array, "chunks", None)
    if not chunks or plane != (0, 1) or set(chunks[2:]) != {1}:
        return np.asarray(array[()], dtype)
    frames = np.empty(array.shape[:1:-1] + array.shape[:2], dtype)
    for index in np.ndindex(frames.shape[:-2]):
        frames[index] = array[:, :, *(slice(i, i + 1) for i in index[::-1])].reshape(array.shape[:2])
    return frames.T.swapaxes(0, 1)


def fetch(path: Path, opener: Opener, plane: tuple[int, ...] | None = None, *, floats: bool = False) -> Array:
    """Return the array that `opener` gives: in memory, or for a large stack as a Dask array of frames.

    A frame is the axes `plane`, by default the last two that are longer than 1. With `floats`, a mapped array
    that is read at once becomes float32 in the same pass.
    """
    with opener(path) as array:
        shape = tuple(array.shape)
        dtype = np.dtype(array.dtype).newbyteorder("=")
        if dtype.kind not in "biuf":
            raise PatsrError(f"It must hold real numbers, not {dtype}.")
        plane = plane or tuple(axis for axis, length in enumerate(shape) if length > 1)[-2:]
        frames = math.prod(length for axis, length in enumerate(shape) if axis not in plane)
        if frames == 1 or math.prod(shape) * dtype.itemsize <= _EAGER:
            require_room(shape, dtype.itemsize)
            if isinstance(array, np.memmap):
                return np.array(array, np.float32 if floats and dtype.kind != "f" else dtype)
            return _whole(array, dtype, plane)
    require_room(tuple(shape[axis] for axis in plane), dtype.itemsize)
    if frames > MOST_FRAMES:
        raise PatsrError(f"An array of shape {shape} is too large: the limit is {MOST_FRAMES:,} frames.")
    from dask import array as lazy

    chunks = tuple(length if axis in plane else 1 for axis, length in enumerate(shape))
    source = _Source(path, opener, shape, dtype)
    meta = np.empty((0,) * len(shape), dtype)
    return lazy.from_array(source, chunks, name=False, meta=meta)  # type: ignore[no-untyped-call,unused-ignore]
