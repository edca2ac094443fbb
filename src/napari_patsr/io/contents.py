"""The lists and single traces in a file, whatever its format."""

from collections.abc import Callable
from pathlib import Path

import h5py

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Floats
from ..core.errors import PatsrError
from .formats import folder, hdf5, labview, matlab, npy, raw, text
from .paths import existing, file_errors


def small_arrays(file: Path, wanted: Callable[[tuple[int, ...]], bool]) -> dict[str, Floats]:
    """Return a file's arrays whose shapes are `wanted`."""
    suffix = file.suffix.lower()
    if h5py.is_hdf5(file):
        with h5py.File(file, "r") as opened:
            shapes = hdf5.shapes_in(opened)
        return {name: hdf5.dataset(file, name) for name, shape in shapes.items() if wanted(shape)}
    if suffix == ".npz":
        return {
            name: npy.member(file, name, shape)
            for name, shape in npy.shapes_in(file).items()
            if wanted(shape)
        }
    if suffix not in (".mat", ".npy", *text.SUFFIXES):
        raise PatsrError("It is no MATLAB, NumPy, HDF5 or text file.")
    if suffix == ".mat":
        found = matlab.arrays(file)
    else:
        found = {"": npy.array(file)[0] if suffix == ".npy" else text.numbers(file)}
    return {name: array for name, array in found.items() if wanted(array.shape)}


def trace_in(file: Path, variable: str | None, dtype: str | None, header: int | None) -> folder.Trace:
    """Return the one trace of a file in a folder. A table's columns are named by their numbers, from 1."""
    with file_errors(file):
        start = 0.0
        suffix = existing(file).suffix.lower()
        stated: AcquisitionFields = {}
        if dtype is not None:
            return raw.array(file, dtype, None, header), start, stated
        if suffix in text.SUFFIXES:
            table = text.table(file)
            along = int(table.values.shape[1] > len(table.values))
            start = table.starts[along]
            stated = table.timing(along)
            traces = {str(i): row for i, row in enumerate(table.values if along else table.values.T, 1)}
        elif suffix in labview.SUFFIXES:
            groups = list((labview.lvm if suffix == ".lvm" else labview.tdms)(file).values())
            every = [row for values, _ in groups for row in values.reshape(-1, values.shape[-1])]
            traces = {str(i): row for i, row in enumerate(every, 1)}
            stated = groups[0][1] if groups else {}
        else:
            found = small_arrays(file, lambda shape: sum(n > 1 for n in shape) == 1 and max(shape) > 3)
            traces = {name: array.ravel() for name, array in found.items() if not text.is_ramp(array.ravel())}
        if len(chosen := [trace for name, trace in traces.items() if variable in (None, name)]) != 1:
            raise PatsrError(
                f"It must hold one trace, and holds {len(traces)}: {', '.join(list(traces)[:8]) or 'none'}. "
                "Name one as the variable."
            )
        return chosen[0], start, stated
