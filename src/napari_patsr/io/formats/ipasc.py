"""The IPASC format (Gröhl et al., Photoacoustics 26, 100339, 2022), as PACFISH writes it.

What the format has no tag for goes into one more dataset, of versioned JSON, that other readers ignore.
"""

import re
import uuid
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ...core.acquisition import FIELDS, AcquisitionFields, AsStored, stated_in
from ...core.arrays import Array, Floats, to_numpy
from ...core.axes import Axis
from ...core.detectors import Detectors
from ...core.errors import PatsrError
from ...core.planes import batches
from ...core.scan import Scan
from ...reconstruction.field_of_view import default_grid
from ..extras import pack, unpack
from ..format import Format
from ..imaging_plane import in_plane
from ..multispectral import stack
from ..recording import Recording
from .hdf5 import dataset, numbers

SIGNALS = "binary_time_series_data"
_NAME = "%010d"  # of a detector
_EXTRAS = "napari_patsr"
_TAGGED = ("sampling_rate", "sound_speed")  # the fields that the format's own tags hold exactly
_KEPT = (*(name for name in FIELDS if name not in _TAGGED), "shots", "arbitrary_units", "cleaned")


def load(path: Path, variable: str | None) -> list[Recording] | None:
    """Return the scan, unless the file is of another format or a `variable` is asked for."""
    with h5py.File(path, "r") as file:
        return [_recording(path, file)] if variable is None and SIGNALS in file else None


def _recording(path: Path, file: h5py.File) -> Recording:
    """Return the scan in an open IPASC file. Frames and wavelengths lead, unless there is only one."""
    if not 2 <= len(shape := file[SIGNALS].shape) <= 4:
        raise PatsrError(f"Its signals have the shape {shape}, not (detector, time, wavelength, frame).")
    signals = dataset(path, SIGNALS, (0, 1))[(..., *[None] * (4 - len(shape)))].transpose(3, 2, 0, 1)
    stated: AcquisitionFields = {}
    if (rate := numbers(file, "meta_data/ad_sampling_rate")) is not None and rate[0] > 0:
        stated["sampling_rate"] = AsStored(rate[0])
    if (speeds := numbers(file, "meta_data/speed_of_sound")) is not None and speeds.all():
        stated["sound_speed"] = float(speeds.mean())

    if _EXTRAS in file:
        fields, leading, history = unpack(file[_EXTRAS][()])
        extras = {name: value for name, value in fields.items() if name not in FIELDS}
        signals = _unfold(signals, leading, extras["axes"])
        return Recording(
            path, signals, stated=stated | stated_in(fields), extras=extras, ordered=True, history=history
        )

    if (detectors := _detectors(file)) is not None:
        stated["detectors"] = detectors
    wavelengths = numbers(
        file, "meta_data/acquisition_wavelengths", "meta_data/acquisition_optical_wavelengths"
    )
    values = None
    if wavelengths is not None and len(wavelengths) == signals.shape[1]:
        values = tuple(wavelengths / (1e9 if wavelengths.max() > 1e-3 else 1))  # some files give nanometres
    return stack(path, signals, stated, Axis("wavelength", values), None)


def save(path: Path, scan: Scan) -> None:
    """Write `scan`, with the imaging plane as x and y. What it does not know is empty, NaN or "unknown"."""
    *leading, count, samples = scan.signals.shape
    colour = _wavelength_axis(scan.axes)
    places = np.arange(int(np.prod(leading))).reshape(leading)
    places = (
        places.reshape(-1, 1)
        if colour is None
        else np.moveaxis(places, colour, -1).reshape(-1, leading[colour])
    )
    shape = (count, samples, *places.shape[::-1])
    grid = default_grid(scan)
    device = str(uuid.uuid4())
    wavelengths = None if colour is None else scan.axes[colour].values
    unknown = ("pulse_energy", "time_gain_compensation", "element_dependent_gain", "temperature_control")
    acquisition: dict[str, Any] = {
        "uuid": str(uuid.uuid4()),
        "encoding": "raw",
        "compression": "none",
        "data_type": "float32",
        "dimensionality": "time",
        "sizes": np.array(shape),
        "ad_sampling_rate": float(scan.sampling_rate),
        "speed_of_sound": scan.sound_speed,
        "photoacoustic_imaging_device_reference": device,
        "acquisition_wavelengths": np.array(wavelengths or [np.nan] * shape[2]),
        "overall_gain": 1.0,
        "measurements_per_image": 1,
        "measurement_spatial_poses": np.empty((0, 6)),
        **dict.fromkeys((*unknown, "frequency_domain_filter", "measurement_timestamps"), np.empty(0)),
        **dict.fromkeys(("acoustic_coupling_agent", "scanning_method"), "unknown"),
    }
    general = {
        "unique_identifier": device,
        "field_of_view": np.array([*grid.x[[0, -1]], *grid.y[[0, -1]], 0, 0]),
        "num_detectors": count,
        "num_illuminators": 0,
    }
    with h5py.File(path, "w") as file:
        signals = file.create_dataset(
            SIGNALS, shape, np.float32, chunks=(count, samples, 1, 1) if places.size > 1 else None
        )
        frames, colours = np.divmod(np.argsort(places.ravel()), places.shape[1])
        for place, (plane,) in batches(scan.signals, 1):
            signals[:, :, colours[place.start], frames[place.start]] = to_numpy(plane)
        file[_EXTRAS] = pack(scan, _KEPT, tuple(leading))
        file.create_group("meta_data").update(acquisition)
        file.create_group("meta_data_device/general").update(general)
        for name in ("meta_data/regions_of_interest", "meta_data_device/illuminators"):
            file.create_group(name)
        _describe(file.create_group("meta_data_device/detectors"), scan)


def _describe(group: h5py.Group, scan: Scan) -> None:
    """Write each detector. What they have in common is stored once."""
    positions = scan.detectors.positions
    transducer = scan.transducer
    frequencies = np.linspace(0, scan.sampling_rate / 2, 64)
    shared: dict[str, Any] = {
        "detector_geometry_type": "CUBOID",
        "detector_geometry": np.array([transducer.width if transducer else np.nan, 0, 0]),
        "frequency_response": np.array([frequencies, transducer.response(frequencies)])
        if transducer
        else np.empty((2, 0)),
        "angular_response": np.empty((2, 0)),
    }
    group.create_group(first := _NAME % 0).update(shared)
    vectors = {b"detector_position": positions, b"detector_orientation": scan.detectors.normals}
    vectors = {name: np.pad(values, ((0, 0), (0, 1))) for name, values in vectors.items()}
    space = h5py.h5s.create_simple((3,))
    # h5py's low level is several times as fast for so many small datasets.
    for i in range(len(positions)):
        element = h5py.h5g.create(group.id, (_NAME % i).encode()) if i else group[first].id
        for name in shared if i else ():
            element.links.create_hard(name.encode(), group.id, f"{first}/{name}".encode())
        for label, values in vectors.items():
            h5py.h5d.create(element, label, h5py.h5t.IEEE_F64LE, space).write(space, space, values[i].copy())


def _wavelength_axis(axes: tuple[Axis, ...]) -> int | None:
    return next((i for i, axis in enumerate(axes) if axis.name == "wavelength"), None)


def _unfold(signals: Array, shape: tuple[int, ...], axes: tuple[Axis, ...]) -> Array:
    """Undo `save`'s folding of any leading axes into frames and wavelengths."""
    if (colour := _wavelength_axis(axes)) is None:
        return signals.reshape(*shape, *signals.shape[2:])
    others = shape[:colour] + shape[colour + 1 :]
    return np.moveaxis(signals.reshape(*others, *signals.shape[1:]), -3, colour)


def _detectors(file: h5py.File) -> Detectors | None:
    """Return the detectors in the imaging plane, if the file gives all their places."""
    group = file.get("meta_data_device/detectors", {})
    names = sorted(group, key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])
    positions: Floats = np.empty((len(names), 3))
    for name, position in zip(names, positions, strict=True):
        try:  # h5py's low level is several times as fast for so many small datasets
            stored = h5py.h5d.open(group.id, f"{name}/detector_position".encode())
            if stored.get_space().get_simple_extent_npoints() != 3:
                return None
            stored.read(h5py.h5s.ALL, h5py.h5s.ALL, position)
        except (KeyError, OSError, TypeError):  # absent, or the text "None"
            return None
    view = numbers(file, "meta_data_device/general/field_of_view")
    thickness = np.abs(view[1::2] - view[::2]) if view is not None and len(view) == 6 else None
    return in_plane(positions, thickness) if names else None


FORMAT = Format(load)
