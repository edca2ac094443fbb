"""The IPASC format (Gröhl et al., Photoacoustics 26, 100339, 2022), as PACFISH writes it.

What the format has no tag for goes into one more dataset, of versioned JSON, that other readers ignore.
"""

import math
import uuid
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...core.acquisition import FIELDS, AcquisitionFields, AsStored, stated_in
from ...core.arrays import Array, Floats, to_numpy
from ...core.axes import WAVELENGTH, Axis, axis_of
from ...core.errors import PatsrError
from ...core.planes import batches
from ...core.scan import Scan
from ...core.shots import Shots
from ...core.units import SAMPLE_COUNT
from ...reconstruction.seen_region import seen_grid
from ...signals.artefacts import trace_offsets
from ..extras import pack, unpack
from ..format import Format
from ..multispectral import in_metres, recorded_shots, stack, usable_energies
from ..recording import Recording
from ..stored import require_room
from .hdf5 import dataset, numbers, small_array
from .ipasc_device import Views, read_device, write_detectors
from .ipasc_transducer import transducer_of

SIGNALS = "binary_time_series_data"
_EXTRAS = "napari_patsr"
_PADDING = "padding"  # an attribute of the extras: the samples that were put before the first recorded one
_PRETRIGGER = "napari_patsr_pretrigger"  # the samples from before the laser shot
_TAGGED = ("sampling_rate", "sound_speed")  # the fields that the format's own tags hold exactly
_KEPT = (
    *(name for name in FIELDS if name not in _TAGGED),
    "shots",
    "arbitrary_units",
    "cleaned",
    "phase_shift",
)
_POSES = "measurement_spatial_poses"


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return the scan, unless the file is of another format or a `variable` is asked for."""
    with h5py.File(path, "r") as file:
        if variable is not None or SIGNALS not in file:
            return None
        if not 2 <= len(shape := file[SIGNALS].shape) <= 4:
            raise PatsrError(f"Its signals have the shape {shape}, not (detector, time, wavelength, frame).")
        stated: AcquisitionFields = {}
        if (rate := numbers(file, "meta_data/ad_sampling_rate")) is not None and rate[0] > 0:
            stated["sampling_rate"] = AsStored(rate[0])
        if (speeds := numbers(file, "meta_data/speed_of_sound")) is not None and speeds.all():
            stated["sound_speed"] = float(speeds.mean())
        return [_our_scan(path, file, stated) if _EXTRAS in file else _other_scan(path, file, stated, shape)]


def _sinograms(path: Path, name: str, rank: int, *, reverse: bool = False, whole: bool = False) -> Array:
    """Return ``(measurement, wavelength, detector, time)``. A `whole` dataset is not read frame by frame."""
    plane = (rank - 2, rank - 1) if reverse else (0, 1)
    stored = dataset(path, name, tuple(range(rank)) if whole else plane)
    return (stored.T if reverse else stored)[(..., *[None] * (4 - rank))].transpose(3, 2, 0, 1)


def _our_scan(path: Path, file: h5py.File, stated: AcquisitionFields) -> Recording:
    """Return a scan that `save` wrote."""
    stored = file[_EXTRAS]
    fields, leading, history = unpack(stored[()])
    extras = {name: value for name, value in fields.items() if name not in FIELDS}
    signals = _sinograms(path, SIGNALS, 4)
    if _PADDING in stored.attrs:
        signals = signals[..., int(stored.attrs[_PADDING]) :]
    elif fields.get("time_offset", 0) < 0 and _PRETRIGGER in file:
        signals = np.concatenate([_sinograms(path, _PRETRIGGER, 4), signals], axis=-1)
        if not isinstance(signals, np.ndarray):
            signals = signals.rechunk((1, 1, -1, -1))
    signals = _unfold(signals, leading, extras["axes"])
    stated |= stated_in(fields)
    return Recording(path, signals, stated=stated, extras=extras, ordered=True, history=history)


def _other_scan(path: Path, file: h5py.File, stated: AcquisitionFields, stored: tuple[int, ...]) -> Recording:
    """Return a scan from the standard tags alone."""
    device = read_device(file)
    reverse = _is_reversed(stored, None if device is None else len(device.positions), file)
    count, _, *rest = stored[::-1] if reverse else stored
    wavelengths = numbers(
        file, "meta_data/acquisition_wavelengths", "meta_data/acquisition_optical_wavelengths"
    )
    width, measurements = (*rest, 1, 1)[:2]  # the width is the number of wavelengths
    if len(rest) == 1 and wavelengths is not None and len(wavelengths) == 1:  # its axis was squeezed out
        measurements = width
        width = 1
    notes: list[str] = []
    tags = _Tags(file, (measurements, width), reverse, notes)

    per_image = numbers(file, "meta_data/measurements_per_image")
    views = Views(None)
    if device is not None:
        views = device.views(tags.poses(), measurements, None if per_image is None else int(per_image[0]))
    if views.note:
        notes.append(views.note)
    if views.detectors is not None:
        stated["detectors"] = views.detectors
    if device is not None and (transducer := transducer_of(file, device, stated, notes)):
        stated["transducer"] = transducer
    positions = None if views.positions is None else views.positions[:, None]

    signals = _sinograms(path, SIGNALS, len(stored), reverse=reverse, whole=views.joined > 1)
    signals = signals.reshape(measurements, width, *signals.shape[2:])
    signals = _joined(signals, views.joined)
    energies = usable_energies(tags.energies(count), notes)
    if energies is not None:
        signals, energies = _one_energy_a_frame(signals, energies, count, views.joined)
    times = tags.each("measurement_timestamps")
    wavelengths = tags.wavelengths(wavelengths)
    if wavelengths is not None and np.ptp(wavelengths.reshape(-1, views.joined, width), axis=1).any():
        raise PatsrError("The measurements that make up one image are at different wavelengths.")
    wavelengths, times = (
        None if values is None else values[:: views.joined] for values in (wavelengths, times)
    )
    return stack(path, signals, stated, recorded_shots(wavelengths, times, positions, energies), notes)


def _is_reversed(shape: tuple[int, ...], count: int | None, file: h5py.File) -> bool:
    """Tell whether the axes are stored last to first, as MATLAB stores them."""
    if (shape[0] == count) != (shape[-1] == count):
        return shape[-1] == count
    if len(shape) == 4:  # no scan has more wavelengths than samples
        return shape[2] > shape[1]
    sizes = numbers(file, "meta_data/sizes")
    return sizes is not None and tuple(sizes[: len(shape)]) == shape[::-1] != shape


def _joined(traces: Array, joined: int) -> Array:
    """Make one frame of every so many measurements, with each detector's traces together."""
    if joined == 1:
        return traces
    _, width, count, samples = traces.shape
    grouped = traces.reshape(-1, joined, width, count, samples).transpose(0, 2, 3, 1, 4)
    return grouped.reshape(-1, width, count * joined, samples)


def _one_energy_a_frame(signals: Array, energies: Floats, count: int, joined: int) -> tuple[Array, Floats]:
    """Scale traces that each had a laser shot of their own to their frame's mean energy, and return that."""
    if energies.shape[2] == joined == 1:
        return signals, energies[..., 0]
    each = _joined(np.broadcast_to(energies, (*energies.shape[:2], count))[..., None], joined)
    means = each.mean(axis=2, keepdims=True)
    return signals * (means / each).astype(np.float32), means[..., 0, 0]


class _Tags:
    """The tags that describe measurements, each brought to the `shape` (measurement, wavelength)."""

    def __init__(self, file: h5py.File, shape: tuple[int, int], reverse: bool, notes: list[str]) -> None:
        self._notes = notes
        self._file = file
        self._shape = shape
        self._reverse = reverse

    def _stored(self, tag: str) -> Floats | None:
        values = small_array(self._file, f"meta_data/{tag}")
        # Zeros stand for nothing, or for "accounted for".
        if values is None or not np.nan_to_num(values).any():
            return None
        return values.T if self._reverse else values

    def _note_wrong_shape(self, tag: str, values: Floats) -> None:
        measurements, width = self._shape
        self._notes.append(
            f"Its {tag} is not used: the shape {values.shape} does not fit {measurements} "
            f"measurements at {width} wavelengths."
        )

    def each(self, tag: str) -> Floats | None:
        """Return a tag with a value for each shot, measurement or wavelength, or with one for all."""
        if (stored := self._stored(tag)) is None:
            return None
        values = stored.squeeze()
        measurements, width = self._shape
        if values.shape == (width, measurements):
            return values.T
        if values.shape in (self._shape, (measurements * width,)):
            return values.reshape(self._shape)
        if values.shape == (measurements,):
            return np.broadcast_to(values[:, None], self._shape)
        if values.shape in ((), (width,)):
            return np.broadcast_to(values, self._shape)
        self._note_wrong_shape(tag, stored)
        return None

    def energies(self, count: int) -> Floats | None:
        """Return ``(measurement, wavelength, detector)``, with one detector if all share a shot."""
        stored = self._stored("pulse_energy")
        measurements, width = self._shape
        if stored is not None and count not in (1, width) and stored.shape == (count, measurements):
            return np.broadcast_to(stored.T[:, None], (*self._shape, count))
        values = self.each("pulse_energy")
        return None if values is None else values[..., None]

    def wavelengths(self, stored: Floats | None) -> Floats | None:
        """Return each shot's wavelength. Without an axis for it, it may change with the measurement."""
        if stored is None or not (stored > 0).all():
            return None
        measurements, width = self._shape
        if len(stored) != width and (len(stored), width) != (measurements, 1):
            self._note_wrong_shape("acquisition_wavelengths", stored)
            return None
        return np.broadcast_to(in_metres(stored).reshape(-1, width), self._shape)

    def poses(self) -> Floats | None:
        """Return a shift and three angles for each measurement, if there are several."""
        poses = self._stored(_POSES)
        measurements = self._shape[0]
        if poses is None or measurements == 1 or not np.isfinite(poses).all():
            return None
        for table in (poses, poses.T):
            if table.shape in ((measurements, 6), (measurements, 3)):
                return np.pad(table, ((0, 0), (0, 6 - table.shape[1])))
        self._note_wrong_shape(_POSES, poses)
        return None


def save(path: Path, scan: Scan) -> None:
    """Write `scan`, with the imaging plane as x and y. What it does not know is empty, NaN or "unknown".

    The format has no trigger delay, so its first sample is the one nearest to the laser shot: a record that
    starts late is padded, and what came before the shot is kept apart.
    """
    *leading, count, samples = scan.signals.shape
    delay = round(scan.time_offset * scan.sampling_rate)
    if not 0 < samples + delay <= SAMPLE_COUNT.high:
        raise PatsrError(
            f"An IPASC record starts at the laser shot, from which this one would have {samples + delay:,} "
            "samples. Check the time offset."
        )
    require_room((count, samples + delay), 0)
    places = _places(tuple(leading), scan.axes)
    measurements, width = places.shape
    device = str(uuid.uuid4())
    grid = seen_grid(scan)
    unknown = (
        "time_gain_compensation",
        "element_dependent_gain",
        "temperature_control",
        "frequency_domain_filter",
    )
    acquisition: dict[str, Any] = {
        "uuid": str(uuid.uuid4()),
        "encoding": "raw",
        "compression": "none",
        "data_type": "float32",
        "sizes": np.array([count, samples + delay, width, measurements]),
        "ad_sampling_rate": float(scan.sampling_rate),
        "speed_of_sound": scan.sound_speed,
        "photoacoustic_imaging_device_reference": device,
        "overall_gain": 1.0,
        "measurements_per_image": 1,
        **_shot_tags(scan.shots.rearranged(lambda values: values.ravel()[places]), width),
        **dict.fromkeys(unknown, np.empty(0)),
        **dict.fromkeys(("acoustic_coupling_agent", "scanning_method"), "unknown"),
    }
    general = {
        "unique_identifier": device,
        "field_of_view": np.array([*grid.x[[0, -1]], *grid.y[[0, -1]], 0, 0]),
        "num_detectors": count,
        "num_illuminators": 0,
    }
    with h5py.File(path, "w") as file:
        _write_signals(file, scan, places, delay)
        file[_EXTRAS] = pack(scan, _KEPT, tuple(leading))
        if delay > 0:
            file[_EXTRAS].attrs[_PADDING] = delay
        file.create_group("meta_data").update(acquisition)
        file.create_group("meta_data_device/general").update(general)
        for name in ("meta_data/regions_of_interest", "meta_data_device/illuminators"):
            file.create_group(name)
        write_detectors(file, scan)


def _write_signals(file: h5py.File, scan: Scan, places: Floats, delay: int) -> None:
    """Write the frames one at a time. The first sample came `delay` samples after the laser shot."""
    count, samples = scan.signals.shape[-2:]

    def create(name: str, length: int) -> h5py.Dataset:
        chunks = (count, length, 1, 1) if places.size > 1 else None
        return file.create_dataset(name, (count, length, *places.shape[::-1]), np.float32, chunks=chunks)

    signals = create(SIGNALS, samples + delay)
    pretrigger = create(_PRETRIGGER, -delay) if delay < 0 else None
    measurements, columns = np.divmod(np.argsort(places.ravel()), places.shape[1])
    for place, (plane,) in batches(scan.signals, 1):
        index = (slice(None), slice(None), columns[place.start], measurements[place.start])
        traces = to_numpy(plane)
        if pretrigger is not None:
            pretrigger[index] = traces[:, :-delay]
            traces = traces[:, -delay:]
        elif delay:
            # Zeros before a trace with a DC offset would make a step, which other programs would image.
            level = np.zeros((count, 1), np.float32) if scan.cleaned else trace_offsets(traces, np)
            traces = np.hstack([np.broadcast_to(level, (count, delay)), traces])
        signals[index] = traces


def _shot_tags(shots: Shots, width: int) -> dict[str, Any]:
    """Return the tags of shots whose shape is (measurement, wavelength)."""
    tags: dict[str, Any] = {
        "dimensionality": "time",
        "acquisition_wavelengths": np.full(width, np.nan),
        "pulse_energy": np.zeros(1) if shots.normalised else np.empty(0),  # the format's "accounted for"
        "measurement_timestamps": np.empty(0),
        _POSES: np.empty((0, 6)),
    }
    if (wavelengths := shots.wavelengths) is not None:
        if (wavelengths == wavelengths[0]).all():
            tags["acquisition_wavelengths"] = wavelengths[0]
        elif width == 1:
            tags["acquisition_wavelengths"] = wavelengths[:, 0]
    if shots.divisors is not None:
        tags["pulse_energy"] = _compact(shots.divisors)
    if shots.times is not None:
        tags["measurement_timestamps"] = _compact(shots.times + (shots.start or 0))
    if shots.positions is not None and (shifts := shots.positions[:, :1] - shots.positions[0, 0]).any():
        tags[_POSES] = np.pad(shifts, ((0, 0), (2, 3)))
        tags["dimensionality"] = "space" if shots.times is None else "time and space"
    return tags


def _compact(values: Floats) -> Floats:
    """Return a value for each measurement, as the format asks, or else (wavelength, measurement)."""
    if (values == values[:, :1]).all():
        return values[:, 0]
    return values[0] if len(values) == 1 else values.T


def _places(leading: tuple[int, ...], axes: tuple[Axis, ...]) -> Floats:
    """Return each frame's number in the flattened stack, folded into (measurement, wavelength)."""
    places = np.arange(math.prod(leading)).reshape(leading)
    if (number := axis_of(axes, WAVELENGTH)) is None:
        return places.reshape(-1, 1)
    return np.moveaxis(places, number, -1).reshape(-1, leading[number])


def _unfold(signals: Array, shape: tuple[int, ...], axes: tuple[Axis, ...]) -> Array:
    """Undo the folding of `_places`."""
    if signals.shape[1] == 1 or (number := axis_of(axes, WAVELENGTH)) is None:
        return signals.reshape(*shape, *signals.shape[2:])
    others = shape[:number] + shape[number + 1 :]
    return np.moveaxis(signals.reshape(*others, *signals.shape[1:]), -3, number)


FORMAT = Format(load, states_transducer=True)
