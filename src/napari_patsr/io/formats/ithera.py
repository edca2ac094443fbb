"""The folders of iThera's MSOT scanners: XML in ``.msot``, signals in ``.bin``, the response in ``.irf``.

The layout follows the maker's MATLAB library (``loadMSOT`` and ``loadMSOTSignals``).
"""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Array, Floats
from ...core.detectors import Detectors
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.impulse_response import MOST_SAMPLES
from ...core.repeats import SAME_POSITION
from ...core.transducer import Transducer
from ...core.units import DETECTOR_COUNT, TEMPERATURE, check_count, water_speed
from ..format import Format
from ..imaging_plane import in_plane
from ..multispectral import from_ithera_clock, image_like, recorded_shots, stack, usable_energies
from ..recording import Recording
from ..scanner_responses import WITHOUT_ITHERA_RESPONSE, centred_response, ithera_fields, unless_unusable
from ..stored import Planes, fetch
from ..variables import unused
from . import raw

_COUNTS = np.dtype("<u2")
_ULTRASOUND = np.dtype("<f4")
_RESPONSE = np.dtype("<f8")
_RESPONSE_MARK = 1000  # some .irf files have this added to their first value; PATATO's loader removes it too


class _Listing(NamedTuple):
    """A ``.msot`` file, its shots with their wavelengths and positions, and their `order` in the stack."""

    root: Element
    shots: list[Element]
    wavelengths: Floats
    positions: Floats
    order: Floats


def _listing(path: Path) -> _Listing:
    root = _parsed(path)
    listed = root.findall(".//ScanFrames/DataModelScanFrame")
    if not listed:
        raise PatsrError("It lists no shots.")
    cycle = _all(root, "WAVELENGTHS/WAVELENGTH") / 1e9
    wavelengths = _wavelengths(listed, cycle)
    positions = _each(listed, "Frame/Z-POS") * 1e-3
    return _Listing(root, listed, wavelengths, positions, _sweeps(wavelengths, cycle, positions))


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the scan that a ``.msot`` file describes."""
    root, listed, wavelengths, positions, order = _listing(path)
    notes = [*unused(variable)]
    if unfinished := len(listed) - order.size:
        notes.append(f"Its last {unfinished} shots are left out, as an unfinished sweep of wavelengths.")
    detectors = _detectors(root)
    plane = (len(detectors.positions), check_count("RECORDED-LENGTH", _number(root, "RECORDED-LENGTH")))
    signals = _signals(path.with_suffix(".bin"), _each(listed, "IDOffset"), order, plane, notes)

    rate = _sampling_rate(root)
    stated: AcquisitionFields = {"detectors": detectors, "sampling_rate": rate}
    stated |= ithera_fields(_transducer(path.with_suffix(".irf"), plane[1], rate, notes))
    if (speed := _sound_speed(root, _each(listed, "Frame/TEMPERATURE"))) is not None:
        stated["sound_speed"] = speed
    energies = _each(listed, "Frame/POWER")
    if not (energies > 0).any():
        energies = _each(listed, "Frame/OverallCorrectionFactor")
    ticks = np.array([float(next(shot.iter("Frame")).get("timestamp", "nan")) for shot in listed])
    times = from_ithera_clock(np.where(ticks > 0, ticks, np.nan))
    shots = recorded_shots(
        wavelengths[order], times[order], positions[order], usable_energies(energies[order], notes)
    )
    recording = stack(path, signals, stated, shots, notes)
    return [replace(recording, counts=True, without_response=WITHOUT_ITHERA_RESPONSE)]


def images(path: Path, recording: Recording) -> dict[str, Image]:
    """Return each shot's image from the ``.us`` file, if there is one, as PATATO's reader lays them."""
    file = path.with_suffix(".us")
    if not file.is_file() or not file.stat().st_size:
        return {}
    listing = _listing(path)
    grid = _ultrasound_grid(listing.root)
    held, spare = divmod(file.stat().st_size, _ULTRASOUND.itemsize * grid.size)
    frames = (next(shot.iter("Frame")) for shot in listing.shots)
    # A shot from before the first image has -1.
    offsets = np.array([max(int(frame.get("ultraSound-frame-offset", 0)), 0) for frame in frames])
    places = offsets[listing.order]
    if spare or places.max() >= held:
        raise PatsrError(f"{file.name} does not hold {places.max() + 1} whole images of {grid.shape} pixels.")
    data = fetch(file, partial(_scattered, places, (held, *grid.shape), _ULTRASOUND), (2, 3))
    return {"Ultrasound": image_like(recording, data, grid)}


def _ultrasound_grid(root: Element) -> Grid:
    if (field := root.find(".//ULTRA-SOUND-FIELD-OF-VIEW")) is None:
        side = check_count("ULTRA-SOUND-RESOLUTION", _number(root, "ULTRA-SOUND-RESOLUTION"))
        return Grid((side, side), _number(root, "UltraSoundPixelSize"))
    side = check_count("ultrasound's PixelCount", _number(field, "PixelCount/X"))
    if not set(_all(field, "PixelCount/*")) <= {0, 1, side}:
        raise PatsrError("Its ultrasound images are not square, and how those are stored is not known.")
    return Grid((side, side), _number(field, "Extents/X") / side)


def response_in(file: Path) -> Floats:
    """Return the samples of an ``.irf`` file. The middle one is time zero."""
    size = file.stat().st_size
    if not 0 < size <= MOST_SAMPLES * _RESPONSE.itemsize or size % _RESPONSE.itemsize:
        raise PatsrError(f"Its {size:,} bytes are not up to {MOST_SAMPLES:,} numbers of 8 bytes each.")
    values = np.fromfile(file, _RESPONSE)
    if values[0] > _RESPONSE_MARK / 2:
        values[0] -= _RESPONSE_MARK
    return values


def timing_beside(file: Path) -> AcquisitionFields:
    """Return the sampling rate of the scan that an ``.irf`` file lies beside, if there is one."""
    header = file.with_suffix(".msot")
    return {"sampling_rate": _sampling_rate(_parsed(header))} if header.is_file() else {}


def _parsed(path: Path) -> Element:
    root = ElementTree.parse(path).getroot()
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]  # only some are in a namespace
    return root


def _sampling_rate(root: Element) -> float:
    return _number(root, "SAMPLING-FREQUENCY") * 1e6


def _transducer(file: Path, samples: int, rate: float, notes: list[str]) -> Transducer | None:
    if not file.is_file():
        return None
    with unless_unusable(f"impulse response, {file.name},", notes):
        if len(values := response_in(file)) != samples:
            raise PatsrError(f"It has {len(values)} samples, where a trace has {samples}.")
        return centred_response(values, rate)
    return None


def _all(root: Element, where: str) -> Floats:
    return np.array([float(element.text or "nan") for element in root.iterfind(f".//{where}")])


def _number(root: Element, name: str) -> float:
    """Return a number that must be there, as an element or as an attribute."""
    if not (text := root.findtext(f".//{name}") or root.get(name)):
        raise PatsrError(f"It does not give {name}.")
    return float(text)


def _each(shots: list[Element], where: str) -> Floats:
    """Return a value for each shot, or NaN where it has none."""
    return np.array([float(shot.findtext(where) or "nan") for shot in shots])


def _wavelengths(shots: list[Element], cycle: Floats) -> Floats:
    """Return each shot's own wavelength in metres. Where none has one, they follow the scan's `cycle`."""
    own = _each(shots, "Frame/WAVELENGTH") / 1e9
    if np.isnan(own).all() and len(cycle):
        own = np.resize(cycle, len(shots))
    if not (own > 0).all():
        raise PatsrError(f"It does not give the WAVELENGTH of shot {np.argmin(own > 0)}.")
    return own


def _sweeps(wavelengths: Floats, cycle: Floats, positions: Floats) -> Floats:
    """Return the shots' numbers as ``(frame, wavelength)``, or in one column if they are irregular."""
    count = len(wavelengths)
    if 0 < len(cycle) <= count and np.array_equal(wavelengths, np.resize(cycle, count)):
        return np.arange(count - count % len(cycle)).reshape(-1, len(cycle))
    irregular = np.arange(count)[:, None]
    _, firsts, kinds = np.unique(wavelengths, return_index=True, return_inverse=True)
    columns = np.argsort(np.argsort(firsts))[kinds]  # in the order in which they first come
    # A sweep ends when every wavelength has had as many shots as the others.
    tally = np.cumsum(columns[:, None] == np.arange(len(firsts)), axis=0)
    if not len(ends := np.flatnonzero(np.ptp(tally, axis=1) == 0)):
        return irregular
    length = ends[0] + 1
    sweeps = columns[: count - count % length].reshape(-1, length)
    if (np.sort(sweeps) != np.sort(sweeps[0])).any():
        return irregular
    order = np.argsort(sweeps.ravel(), kind="stable").reshape(len(firsts), -1).T
    # After a lost shot, the sweeps change their order and may straddle two positions.
    straddling = (sweeps != sweeps[0]).any() and (np.ptp(positions[order], axis=1) > SAME_POSITION).any()
    return irregular if straddling else order


def _detectors(root: Element) -> Detectors:
    """Return the listed positions, or else equal steps of angle, in radians, at one radius."""
    if len(listed := _all(root, "FRAME-DESC/PROJECTION/VALUE")):
        return in_plane(listed.reshape(-1, 3))
    equal = root.find(".//FRAME-DESC/EQUAL")
    if equal is None or not (radius := equal.findtext("CONSTANT[@axis-ref='2']")):
        raise PatsrError(
            "Its FRAME-DESC gives the detectors neither by PROJECTION nor by EQUAL with a radius."
        )
    start, step, end = (_number(equal, name) for name in ("START", "STEP", "END"))
    count = int(DETECTOR_COUNT.check("number of detectors", round((end - start) / step) + 1))
    angles = np.linspace(start, end, count)
    return Detectors(float(radius) * np.column_stack([np.cos(angles), np.sin(angles)]))


def _sound_speed(root: Element, temperatures: Floats) -> float | None:
    """Return the scanner's speed: that of its bath, plus an offset of the device's and one of the scan's."""
    known = temperatures[(temperatures > TEMPERATURE.low) & (temperatures < TEMPERATURE.high)]
    if not len(known):
        return None
    trim = _all(root, "SPEED-OF-SOUND-BASE")[:1].sum() + _all(root, "ScanNode/TrimSpeedOfSound")[:1].sum()
    return float(round(water_speed(known.mean()) + trim, 1))


def _signals(binary: Path, offsets: Floats, order: Floats, plane: tuple[int, int], notes: list[str]) -> Array:
    """Return the shots in `order`. Each is at its offset, counted in shots, or without any in its turn."""
    listed = len(offsets)
    offsets = np.arange(listed) if np.isnan(offsets).all() else offsets
    held = binary.stat().st_size // (_COUNTS.itemsize * plane[0] * plane[1]) if binary.is_file() else 0
    if not (offsets >= 0).all() or len(np.unique(offsets)) < listed:
        raise PatsrError("Its shots do not each have an IDOffset of their own.")
    if (last := offsets[order].max()) >= held:
        raise PatsrError(
            f"It lists {listed} shots, up to number {last + 1:.0f}, but {binary.name} holds {held}."
        )
    if held > listed:
        notes.append(f"{binary.name} holds {held} shots, of which only the {listed} described are read.")
    places = offsets[order].astype(int)
    if np.array_equal(places.ravel(), np.arange(places.size)):
        return raw.mapped(binary, _COUNTS, (*places.shape, *plane), 0)
    return fetch(binary, partial(_scattered, places, (held, *plane), _COUNTS), (2, 3))


def _scattered(places: Floats, shape: tuple[int, ...], dtype: np.dtype[Any], path: Path) -> Any:
    return nullcontext(Planes(places, shape[1:], dtype, np.memmap(path, dtype, "r", 0, shape).__getitem__))


FORMAT = Format(load, states_transducer=True, images=images)
