"""Arrays that may be NumPy's, CuPy's or lazy, and the memory that they take."""

import math
from typing import Any, TypeAlias

import numpy as np
import psutil

from .errors import PatsrError

# NumPy, CuPy and lazy arrays (Dask, h5py) share no static type.
Array: TypeAlias = Any
Floats: TypeAlias = np.ndarray[Any, np.dtype[Any]]

_ALWAYS_FITS = 2**28  # bytes; asking the system takes longer than a small job


def on_gpu(array: Array) -> bool:
    """Tell whether `array` is CuPy's."""
    return hasattr(array, "__cuda_array_interface__")


def to_numpy(array: Array) -> Floats:
    """Bring any array to the host."""
    if hasattr(array, "__dask_graph__"):
        # Dask's global callbacks hold napari's cache while it slices, which two threads cannot share.
        return np.asarray(array.compute(callbacks=()))
    return np.asarray(array.get() if on_gpu(array) else array)


def as_planes(name: str, array: Array, axes: str) -> Array:
    """Return `array` as float32 with at least two axes. A lazy array stays as it is."""
    if not hasattr(array, "dtype") or np.ma.isMaskedArray(array) or isinstance(array, np.matrix):
        try:
            array = np.asarray(np.ma.asarray(array, dtype=np.float32).filled(np.nan))
        except (TypeError, ValueError) as error:
            raise PatsrError(f"The {name} must be an array of real numbers, {axes}.") from error
    require_planes(name, array, axes)
    if array.dtype == np.float32 or is_lazy(array):
        return array
    require_memory(4 * array.size, f"A {name} of shape {array.shape}", "Pass fewer frames at a time.")
    with np.errstate(over="ignore"):  # what overflows becomes infinite, and is refused as such
        return array.astype(np.float32)


def require_planes(name: str, array: Array, axes: str) -> None:
    """Refuse an array that is not of real numbers on two or more axes."""
    if np.dtype(array.dtype).kind not in "biuf":
        raise PatsrError(f"The {name} must hold real numbers, not {array.dtype}.")
    if len(array.shape) < 2:
        raise PatsrError(f"The {name} must have the shape {axes}, not {array.shape}.")
    if 0 in array.shape:
        raise PatsrError(f"The {name} is empty: its shape is {array.shape}.")


def is_lazy(array: Array) -> bool:
    """Tell whether `array` is computed or read only when asked for."""
    return not (on_gpu(array) or isinstance(array, np.ndarray))


def visible_range(plane: Floats) -> tuple[float, float]:
    """Return the values to show as black and white: from zero to the peak, or for decibels up to zero."""
    low = float(np.nanmin(plane, initial=0))
    high = float(np.nanmax(plane, initial=0))
    if high > 0:
        return 0, high
    return (low, 0) if low < 0 else (0, 1)


def require_finite(name: str, array: Array) -> None:
    """Refuse NaNs and infinities: one would spread over the whole result."""
    if array.dtype.kind == "f" and not math.isfinite(float(array.max()) - float(array.min())):
        bad = np.argwhere(~np.isfinite(to_numpy(array)))
        raise PatsrError(
            f"The {name} holds {len(bad):,} NaN or infinite values, the first in row {bad[0][-2]}, "
            f"column {bad[0][-1]}. Replace them first, for example with numpy.nan_to_num."
        )


def require_memory(size: float, what: str, remedy: str, free: float | None = None) -> None:
    """Refuse work that needs more than the free memory, before any is taken."""
    if size <= _ALWAYS_FITS:
        return
    free = psutil.virtual_memory().available if free is None else free
    if size > free:
        raise PatsrError(
            f"{what} is too large: it needs {size / 1e9:,.1f} GB of memory, "
            f"and {free / 1e9:,.1f} GB is free. {remedy}"
        )


def smooth_step(places: Floats) -> Floats:
    """Return a gain that rises as sin² from 0 to 1 over those `places`, and is level outside them."""
    return np.asarray(np.sin(np.pi / 2 * np.clip(places, 0, 1)) ** 2)
