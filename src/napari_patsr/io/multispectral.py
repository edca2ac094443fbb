"""Scans of frames by wavelengths, with what scanners record of each shot."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.acquisition import AcquisitionFields
from ..core.arrays import Array, Floats
from ..core.axes import FRAME, WAVELENGTH, Axis
from ..core.grid import Grid
from ..core.image import Image
from ..core.optics import OPTICAL_WAVELENGTH
from ..core.repeats import along, frame_axis
from ..core.shots import Shots, shots_for
from .recording import Recording

_LONGEST_LIGHT = 1e-3  # m; a larger number is in nanometres
_EARLIEST_DATE = 1e8  # s; three years, so that no duration is taken for a date
_TICK = 1e-7  # s; iThera's clock is .NET's, which counts these from the year 1
_YEAR_1970 = 62_135_596_800  # s on that clock


def from_ithera_clock(times: Floats) -> Floats:
    """Return seconds since 1970. Versions of PATATO keep that clock's ticks, or its seconds, or their own."""
    seconds = times * _TICK if times.max() > _YEAR_1970 / _TICK else times
    return seconds - _YEAR_1970 if seconds.max() > _YEAR_1970 else seconds


def in_metres(wavelengths: Floats) -> Floats:
    """Return optical wavelengths that are given in metres or in nanometres."""
    return wavelengths / (1e9 if wavelengths.max() > _LONGEST_LIGHT else 1)


def optical(numbers: Floats) -> Floats | None:
    """Return the `numbers` in metres, if they could be wavelengths of light."""
    wavelengths = in_metres(numbers)
    is_light = OPTICAL_WAVELENGTH.low <= wavelengths.min() and wavelengths.max() <= OPTICAL_WAVELENGTH.high
    return wavelengths if is_light else None


def usable_energies(energies: Floats | None, notes: list[str]) -> Floats | None:
    """Return pulse energies, if any is known. A shot without one gets the others' median, and a note."""
    if energies is None or not (known := np.isfinite(energies) & (energies > 0)).any():
        return None
    if not known.all():
        missing = np.flatnonzero(~known)
        notes.append(
            f"{len(missing)} of {known.size} shots have no pulse energy, the first being shot "
            f"{missing[0]} (from 0). They get the others' median, so their amplitudes may be wrong."
        )
    return np.where(known, energies, np.median(energies[known]))


def recorded_shots(
    wavelengths: Floats | None, times: Floats | None, positions: Floats | None, energies: Floats | None
) -> Shots:
    """Return what a file states of every shot. `times` that are seconds since 1970 count from the first."""
    wavelengths, times, positions = (
        values if values is not None and np.isfinite(values).all() else None
        for values in (wavelengths, times, positions)
    )
    start = None
    if times is not None and times.min() > _EARLIEST_DATE:
        start = float(times.min())
        times = np.round(times - start, 6)  # a date in floating point has no finer digits
    return Shots(wavelengths, times, positions, energies, start)


def from_a_scanner(stated: AcquisitionFields) -> AcquisitionFields:
    """Return what a scanner's file states, with its radius fixed: a scanner knows where its elements are."""
    is_round = "detectors" in stated and stated["detectors"].circle is not None
    return stated | {"fixed_radius": True} if is_round else stated


def stack(path: Path, signals: Array, stated: AcquisitionFields, shots: Shots, notes: list[str]) -> Recording:
    """Return ``(frame, wavelength, detector, time)``, less any leading axis that has only one value.

    The `shots` broadcast to the leading axes. The frames' axis is named for what changes along it.
    """
    leading = signals.shape[:2]
    shots = shots_for(shots, (), leading)
    wavelengths = None if shots.wavelengths is None else tuple(shots.wavelengths[0])
    both = (frame_axis(along(shots, 0)), Axis(WAVELENGTH, wavelengths))
    axes = tuple(axis for axis, length in zip(both, leading, strict=True) if length > 1)
    index = tuple(slice(None) if length > 1 else 0 for length in leading)
    extras = {"axes": axes, "shots": shots.rearranged(lambda values: values[index])}
    return Recording(
        path, signals[index], stated=from_a_scanner(stated), extras=extras, ordered=True, notes=tuple(notes)
    )


def image_like(recording: Recording, data: Array, grid: Grid, wavelengths: Floats | None = None) -> Image:
    """Return ``(frame, wavelength, row, column)`` from a recording's file, with its axes if they fit.

    The `wavelengths` are the image's own, if it states any.
    """
    leading = data.shape[:2]
    data = data[tuple(slice(None) if length > 1 else 0 for length in leading)]
    shots = replace(recording.extras.get("shots", Shots()), energies=None)
    own = None if wavelengths is None else in_metres(wavelengths)
    is_alike = own is None or shots.wavelengths is None or np.isin(own, shots.wavelengths).all()
    if is_alike and data.shape[:-2] == recording.signals.shape[:-2]:
        return Image(data, grid, axes=recording.extras.get("axes", ()), shots=shots, unit="arbitrary")
    both = (Axis(FRAME), Axis(WAVELENGTH, None if own is None else tuple(own)))
    axes = [axis for axis, length in zip(both, leading, strict=True) if length > 1]
    return Image(data, grid, axes=axes, unit="arbitrary")
