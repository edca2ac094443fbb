"""The HDF5 files of PATATO (Else et al., JOSS 9, 5686, 2024)."""

import math
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from ...core.acquisition import AcquisitionFields, AsStored
from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...core.shots import Shots
from ...core.transducer import Transducer
from ..format import Format
from ..imaging_plane import in_plane
from ..multispectral import from_ithera_clock, in_metres, recorded_shots, stack, usable_energies
from ..recording import Recording
from ..scanner_responses import WITHOUT_ITHERA_RESPONSE, centred_response, ithera_fields, unless_unusable
from . import raw
from .hdf5 import dataset, numbers, small_array
from .patato_images import images

SIGNALS = "raw_data"


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return the scan, unless the file is of another format or a `variable` is asked for."""
    with h5py.File(path, "r") as file:
        if variable is not None or SIGNALS not in file or "GEOMETRY" not in file:
            return None
        return [_recording(path, file)]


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
    rate = stored.attrs.get("fs") or file.attrs.get("fs")
    speed = stored.attrs.get("speedofsound") or file.attrs.get("speedofsound")
    if rate:
        stated["sampling_rate"] = AsStored(rate)
    if speed:
        stated["sound_speed"] = float(speed)
    if (positions := numbers(file, "GEOMETRY")) is not None:
        stated["detectors"] = in_plane(positions.reshape(signals.shape[2], -1))
    notes: list[str] = []
    if (response := small_array(file, "irf")) is not None:
        transducer = _transducer(response, rate, notes)
        if np.isfinite(response).all():  # it came from an iThera scanner
            stated |= ithera_fields(transducer)
    shots = _shots(file, signals.shape[:2], notes)
    recording = stack(path, signals, stated, shots, notes)
    return replace(recording, counts=stored.dtype.kind in "iu", without_response=WITHOUT_ITHERA_RESPONSE)


def _transducer(response: Floats, rate: float | None, notes: list[str]) -> Transducer | None:
    with unless_unusable("impulse response, irf,", notes):
        if not rate:
            raise PatsrError("The file gives no sampling rate for it.")
        return centred_response(response, rate)
    return None


def _shots(file: h5py.File, leading: tuple[int, int], notes: list[str]) -> Shots:
    """Return what the file says of each shot."""

    def each(name: str, shape: tuple[int, ...] = leading) -> Floats | None:
        if (values := small_array(file, name)) is None or np.isnan(values).all():
            return None
        if values.size != math.prod(shape):
            notes.append(f"Its {name} is not used: it has the shape {values.shape}, and not {shape}.")
            return None
        return values.reshape(shape)

    energies = each("OverallCorrectionFactor")
    if (energies is None or np.isnan(energies).any()) and (older := each("POWER")) is not None:
        energies = older
    times = each("timestamp")
    wavelengths = each("wavelengths", leading[1:])
    positions = each("Z-POS")
    return recorded_shots(
        None if wavelengths is None else in_metres(wavelengths),
        None if times is None else from_ithera_clock(times),
        None if positions is None else positions * 1e-3,
        usable_energies(energies, notes),
    )


def _offset(stored: h5py.Dataset, file: h5py.File) -> int | None:
    """Return where the signals start, if the file holds them whole and just as NumPy would."""
    plain = stored.id.get_type() == h5py.h5t.py_create(stored.dtype) and stored.file == file
    return stored.id.get_offset() if plain and stored.id.get_storage_size() == stored.nbytes else None


FORMAT = Format(load, states_transducer=True, images=images)
