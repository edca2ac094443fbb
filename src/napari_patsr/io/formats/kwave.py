"""The HDF5 output of k-Wave's C++ solvers (Treeby, Cox and Jaros, k-Wave user manual 1.1, appendix B).

Its datasets have MATLAB's axes in reverse, and its sensors are in the mask's column-major order.
"""

from contextlib import ExitStack
from pathlib import Path

import h5py
import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats
from ...core.detectors import Detectors
from ...core.errors import PatsrError
from ..format import Format
from ..imaging_plane import in_plane
from ..recording import Recording
from ..stored import require_room
from .hdf5 import dataset, matlab_class, numbers, text_attribute

_SIGNALS = "p"
_GRID = ("Nx", "Ny", "Nz", "Nt", "dt", "dx", "dy")
# In a mask's order, a ring's sensors alternate between its sides, so a trace differs more from the next than
# from the one after. In order round the ring it differs less, and noise differs alike. A judgement.
_ALTERNATING = 1.25
_COMPARED_SAMPLES = 512  # of each trace, which is plenty for that


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return the recorded pressure, unless the file is of another format or `variable` is another."""
    with h5py.File(path, "r") as file, ExitStack() as others:
        kind = text_attribute(file, "file_type")
        declared = kind in ("input", "output", "checkpoint") and "Nx" in file
        if variable not in (None, _SIGNALS) or not (declared or _looks_alike(file)):
            return None
        if kind in ("input", "checkpoint"):
            raise PatsrError(f"It is k-Wave's {kind} file, which holds no signals. Open the output file.")
        if _SIGNALS not in file:
            raise PatsrError("k-Wave did not record the pressure in time. Run it with --p_raw.")
        signals = _pressure(path, file)
        if (step := _setting(file, "dt")) is None:
            raise PatsrError("It does not give dt.")
        stated: AcquisitionFields = {"sampling_rate": 1 / step, "phase": 0.0}
        if (steps := _setting(file, "Nt")) and steps > signals.shape[1]:  # recording started late
            stated["time_offset"] = (steps - signals.shape[1]) * step
        if depth := _setting(file, "Nz"):
            stated["waves"] = 2 if depth == 1 else 3
        sources = [file]
        if (beside := _input_beside(path)) is not None:
            setup = others.enter_context(h5py.File(beside, "r"))
            if all(_setting(setup, name) == _setting(file, name) for name in _GRID):
                sources.append(setup)
        for source in sources:
            if "detectors" not in stated and (detectors := _detectors(source, len(signals))):
                stated["detectors"] = detectors
            if (speeds := numbers(source, "c0")) is not None:
                stated["sound_speed"] = _decimal(np.median(speeds))
    extras = {"arbitrary_units": False, "cleaned": True}
    refusal = _why_no_ring(signals)
    return [Recording(path, signals, _SIGNALS, stated, ordered=True, extras=extras, why_no_ring=refusal)]


def _looks_alike(file: h5py.File) -> bool:
    """Tell whether a file that does not name its type has k-Wave's datasets, in its order of axes."""
    pressure = file.get(_SIGNALS)
    if not isinstance(pressure, h5py.Dataset) or "dt" not in file or matlab_class(pressure):
        return False
    shape = pressure.shape
    return len(shape) == 3 and shape[0] == 1 and ("Nx" in file or shape[1] > shape[2])


def _decimal(value: float) -> float:
    """Return the number that was typed, from its single precision."""
    return float(str(np.float32(value)))


def _setting(file: h5py.File, name: str) -> float | None:
    values = numbers(file, name)
    return _decimal(values[0]) if values is not None and values[0] > 0 else None


def _pressure(path: Path, file: h5py.File) -> Floats:
    """Return (sensor, time). A mask of cuboids has a dataset for each."""
    stored = file[_SIGNALS]
    if isinstance(stored, h5py.Dataset):
        if stored.ndim != 3 or stored.shape[0] != 1:
            raise PatsrError(f"Its p has the shape {stored.shape}, not (1, time, sensor).")
        return np.asarray(dataset(path, _SIGNALS)[0].T)
    names = sorted(stored, key=int)
    cuboids = [dataset(path, f"{_SIGNALS}/{name}", tuple(range(stored[name].ndim))) for name in names]
    return np.vstack([cuboid.reshape(len(cuboid), -1).T for cuboid in cuboids])


def _input_beside(path: Path) -> Path | None:
    """Return the run's input file, if it is named like the output, as k-Wave names them."""
    before, word, after = path.name.rpartition("output")
    beside = path.with_name(f"{before}input{after}")
    return beside if word and h5py.is_hdf5(beside) else None


def _detectors(file: h5py.File, count: int) -> Detectors | None:
    """Return the sensors at k-Wave's own coordinates, if a file has a mask of so many."""
    sizes = np.array([int(_setting(file, f"N{axis}") or 1) for axis in "xyz"])
    steps = [_setting(file, f"d{axis}") if size > 1 else 0 for axis, size in zip("xyz", sizes, strict=True)]
    if None in steps or (sizes[:2] == 1).any():
        return None
    if (indices := numbers(file, "sensor_mask_index")) is not None:
        points = np.column_stack(np.unravel_index(indices.astype(int) - 1, tuple(sizes), order="F"))
    elif (corners := numbers(file, "sensor_mask_corners")) is not None:
        firsts, lasts = corners.astype(int).reshape(-1, 2, 3).swapaxes(0, 1)
        extents = lasts - firsts + 1
        require_room((int(extents.prod(axis=1, dtype=float).sum()), 3), 8)
        offsets = (np.indices(extent).reshape(3, -1, order="F").T for extent in extents)
        points = np.vstack([first - 1 + offset for first, offset in zip(firsts, offsets, strict=True)])
    else:
        return None
    if len(points) != count:
        return None
    positions = (points - sizes // 2) * np.array(steps, float)
    # The grid is the field of view, and a line of sensors faces its middle.
    inward = np.broadcast_to(-positions.mean(axis=0), positions.shape)
    length = np.linalg.norm(inward[0])
    view = np.outer((sizes - 1) * np.array(steps, float), (-0.5, 0.5))
    return in_plane(positions, (inward / length).__getitem__ if length else None, view)


def _why_no_ring(signals: Floats) -> str | None:
    if len(signals) < 4:
        return None
    some = signals[:, :: signals.shape[1] // _COMPARED_SAMPLES + 1].astype(float)
    to_next, to_second = (np.abs(some[lag:] - some[:-lag]).mean() for lag in (1, 2))
    if not to_next > _ALTERNATING * to_second:
        return None
    return (
        "Its sensors are in the column-major order of k-Wave's mask, not in order round a ring. Let the "
        "mask give the detectors: run k-Wave with --copy_sensor_mask, or keep its input file beside this "
        "one. Or else give pat.Detectors in the mask's order."
    )


FORMAT = Format(load)
