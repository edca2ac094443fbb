"""Reading by file name."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors, Geometry
from ..core.errors import PatsrError
from ..core.image import Image
from ..core.scan import Scan
from ..core.settings import Settings
from ..core.transducer import Transducer
from . import folder, hdf5, ipasc, ithera, labview, matlab, npy, ome, patato, positions, raw, text, tiff
from .paths import HDF5, TIFF, PathLike, blaming, existing
from .pictures import read_image
from .recording import Recording
from .rigs import LAYOUT, OF_SCAN, arguments_of, overridden

_TEXT = (".txt", ".csv", ".tsv", ".dat")
_LABVIEW = (".tdms", ".lvm")


def _load_hdf5(path: Path, variable: str | None) -> list[Recording]:
    with h5py.File(path, "r") as file:
        if variable is None and ipasc.SIGNALS in file:
            return [ipasc.load(path, file)]
        if variable is None and patato.SIGNALS in file and "GEOMETRY" in file:
            return [patato.load(path, file)]
        return hdf5.load(path, file, variable)


LOADERS = {
    ".mat": lambda path, variable: (_load_hdf5 if h5py.is_hdf5(path) else matlab.load)(path, variable),
    ".npy": npy.load,
    ".npz": npy.load_archive,
    ".msot": ithera.load,
    **dict.fromkeys((*HDF5, ".hdf", ".he5"), _load_hdf5),
    **dict.fromkeys(_TEXT, text.load),
    **dict.fromkeys(_LABVIEW, labview.load),
    **dict.fromkeys(TIFF, tiff.load),
}


def read(
    path: PathLike,
    *,
    rig: PathLike | Settings | None = None,
    detectors: Geometry | None = None,
    sampling_rate: float | None = None,
    sound_speed: float | None = None,
    time_offset: float | None = None,
    transducer: Transducer | None = None,
    waves: int | None = None,
    phase: float | None = None,
    variable: str | None = None,
    time_axis: int | None = None,
    leave_out: Sequence[int] | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    header: int | None = None,
) -> Scan | Image:
    """Read a scan from a file or a folder, or an image that `write` stored.

    IPASC, PATATO and iThera scans say how they were taken. A bare matrix needs `detectors` and
    `sampling_rate`, or a `rig`. A stack of over 64 MB stays in its file, as a Dask array.

    Parameters
    ----------
    rig
        A rig file, or what `rig_of` returned. It stands in for the arguments below that are not given.
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves, phase
        As in `Scan`. They take the place of what the file says. Sound speed defaults to 1500 m/s.
    variable
        Which matrix to take from a file that holds several; for a folder, which trace of each file.
    time_axis
        Of a bare matrix, not counting axes of length 1. By default the number of detectors settles it, or
        else time is the axis that is at least twice as long as the other.
    leave_out
        Dead channels, counted from 0.
    dtype, shape, header
        For raw binary: the type of the values, such as "int16"; their shape, with the axis that is stored
        fastest last and -1 for one length; and the number of bytes before them.
    """
    given: dict[str, Any] = {name: value for name, value in locals().items() if value is not None}
    given = given if rig is None else overridden(arguments_of(rig), given)
    if is_image(path):
        return read_image(path)
    recording = one_recording(path, given.get("variable"), **{name: given.get(name) for name in LAYOUT})
    with blaming(path):
        return recording.scan(**{name: given.get(name) for name in OF_SCAN})


def is_image(path: PathLike) -> bool:
    """Tell whether a file is an image that `write` stored."""
    with blaming(path):
        return Path(path).suffix.lower() in TIFF and not Path(path).is_dir() and ome.is_ours(existing(path))


def recordings(
    path: PathLike,
    variable: str | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    header: int | None = None,
) -> list[Recording]:
    """Return everything in a file or a folder that could be a sinogram. The arguments are those of `read`."""
    with blaming(path):
        if dtype is None and (shape is not None or header is not None):
            raise PatsrError(
                "A shape and a header describe raw binary, which also needs the type of its values."
            )
        layout = {
            "dtype": dtype and str(dtype if isinstance(dtype, str) else np.dtype(dtype).str),
            "header": header,
        }
        if (place := Path(path).expanduser().absolute()).is_dir():
            if described := [file for file in sorted(place.iterdir()) if _is_msot(file)]:
                if len(described) > 1:
                    raise PatsrError("It holds several iThera scans. Open one's .msot file.")
                return [replace(one, path=place) for one in ithera.load(described[0], None)]
            files = folder.series(place, None if dtype else LOADERS)
            found = folder.load(place, files, partial(_trace, variable=variable, dtype=dtype, header=header))
            return [replace(found, variable=variable, layout=layout)]
        file = existing(path)
        if dtype is not None:
            if shape is None:
                raise PatsrError(
                    "Raw binary needs its shape, such as (128, -1) for 128 traces one after another."
                )
            return [
                Recording(
                    file, raw.array(file, dtype, shape, header), layout=layout | {"shape": tuple(shape)}
                )
            ]
        if _is_msot(file.with_suffix(".msot")) and file.suffix.lower() == ".bin":
            file = file.with_suffix(".msot")
        if (load := LOADERS.get(file.suffix.lower())) is None:
            raise PatsrError(
                f"Scans are read from {', '.join(LOADERS)} files. For raw binary, give its type and shape."
            )
        every = load(file, variable)
        # The next file's only matrix may have another name.
        return [replace(every[0], variable=variable)] if len(every) == 1 else every


def is_one_scan(place: Path, arguments: Mapping[str, Any]) -> bool:
    """Tell whether a folder is an iThera scan, or has one file an angle, given the `arguments` of `read`."""
    variable, dtype, header = (arguments.get(name) for name in ("variable", "dtype", "header"))
    if any(map(_is_msot, place.iterdir())):
        return True
    try:
        _trace(folder.named_alike(place, None if dtype else LOADERS)[0], variable, dtype, header)
    except PatsrError:
        return False
    return "shape" not in arguments


def one_recording(
    path: PathLike,
    variable: str | None = None,
    dtype: str | None = None,
    shape: Sequence[int] | None = None,
    header: int | None = None,
) -> Recording:
    """Return a file's only sinogram, or the one named `variable`."""
    first, *others = found = recordings(path, variable, dtype, shape, header)
    if others:
        names = ", ".join(f"{item.variable} {item.signals.shape}" for item in found)
        raise PatsrError(f"{Path(path).name}: It holds several matrices: {names}. Name the variable to read.")
    return first


def read_positions(path: PathLike, *, variable: str | None = None, unit: str = "m") -> Detectors:
    """Read the detectors from a list of x, y and perhaps z in a MATLAB, NumPy, HDF5 or text file.

    Parameters
    ----------
    unit
        Of the file's numbers: "m", "cm", "mm" or "µm".
    """
    with blaming(path):
        found = _small_arrays(existing(path), positions.is_list)
        return positions.from_arrays({k: v for k, v in found.items() if variable in (None, k)}, unit)


def _is_msot(file: Path) -> bool:
    return file.suffix.lower() == ".msot" and not file.name.startswith(".") and file.is_file()


def _small_arrays(file: Path, wanted: Any) -> dict[str, Floats]:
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
    if suffix not in (".mat", ".npy", *_TEXT):
        raise PatsrError("It is no MATLAB, NumPy, HDF5 or text file.")
    found = (
        matlab.arrays(file)
        if suffix == ".mat"
        else {"": npy.array(file)[0] if suffix == ".npy" else text.numbers(file)}
    )
    return {name: array for name, array in found.items() if wanted(array.shape)}


def _trace(file: Path, variable: str | None, dtype: str | None, header: int | None) -> folder.Trace:
    """Return the one trace of a file in a folder. A table's columns are named by their numbers, from 1."""
    with blaming(file):
        start, suffix = 0.0, existing(file).suffix.lower()
        stated: dict[str, Any] = {}
        if dtype is not None:
            return raw.array(file, dtype, None, header), start, stated
        if suffix in _TEXT:
            table = text.table(file)
            along = int(table.values.shape[1] > len(table.values))
            rows, start, stated = (
                table.values if along else table.values.T,
                table.starts[along],
                table.timing(along),
            )
            traces = {str(i): row for i, row in enumerate(rows, 1)}
        elif suffix in _LABVIEW:
            groups = list((labview.lvm if suffix == ".lvm" else labview.tdms)(file).values())
            every = [row for values, _ in groups for row in values.reshape(-1, values.shape[-1])]
            traces, stated = {str(i): row for i, row in enumerate(every, 1)}, groups[0][1] if groups else {}
        else:
            found = _small_arrays(file, lambda shape: sum(n > 1 for n in shape) == 1 and max(shape) > 3)
            traces = {name: array.ravel() for name, array in found.items() if not text.is_ramp(array.ravel())}
        if len(chosen := [trace for name, trace in traces.items() if variable in (None, name)]) != 1:
            raise PatsrError(
                f"It must hold one trace, and holds {len(traces)}: {', '.join(list(traces)[:8]) or 'none'}. "
                "Name one as the variable."
            )
        return chosen[0], start, stated
