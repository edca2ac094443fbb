"""The HDF5 files of PATATO (Else et al., JOSS 9, 5686, 2024)."""

from dataclasses import replace
from pathlib import Path

import h5py

from ...core.acquisition import AcquisitionFields, AsStored
from ...core.axes import Axis
from ...core.errors import PatsrError
from ..format import Format
from ..imaging_plane import in_plane
from ..multispectral import stack
from ..recording import Recording
from . import raw
from .hdf5 import dataset, numbers
from .ithera import PHASE

SIGNALS = "raw_data"


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return the scan, unless the file is of another format or a `variable` is asked for."""
    with h5py.File(path, "r") as file:
        return (
            [_recording(path, file)] if variable is None and SIGNALS in file and "GEOMETRY" in file else None
        )


def _recording(path: Path, file: h5py.File) -> Recording:
    """Return the scan in an open file."""
    stored = file[SIGNALS]
    offset = _offset(stored, file)
    signals = raw.mapped(path, stored.dtype, stored.shape, offset) if offset else dataset(path, SIGNALS)
    if signals.ndim != 4:
        raise PatsrError(
            f"Its signals have the shape {signals.shape}, not (frame, wavelength, detector, time)."
        )
    stated: AcquisitionFields = {}
    holders = stored.attrs, file.attrs
    rate, speed = (
        next(filter(None, (one.get(tag) for one in holders)), None) for tag in ("fs", "speedofsound")
    )
    if rate:
        stated["sampling_rate"] = AsStored(rate)
    if speed:
        stated["sound_speed"] = float(speed)
    if (positions := numbers(file, "GEOMETRY")) is not None:
        stated["detectors"] = in_plane(positions.reshape(signals.shape[2], -1))
    if numbers(file, "irf") is not None:  # it came from an iThera scanner
        stated["phase"] = PHASE
    wavelengths = numbers(file, "wavelengths")
    colour = Axis("wavelength", None if wavelengths is None else tuple(wavelengths / 1e9))
    energies = numbers(file, "OverallCorrectionFactor", "POWER")
    return replace(stack(path, signals, stated, colour, energies), counts=stored.dtype.kind in "iu")


def _offset(stored: h5py.Dataset, file: h5py.File) -> int | None:
    """Return where the signals start, if the file holds them whole and just as NumPy would."""
    plain = stored.id.get_type() == h5py.h5t.py_create(stored.dtype) and stored.file == file
    return stored.id.get_offset() if plain and stored.id.get_storage_size() == stored.nbytes else None


FORMAT = Format(load)
