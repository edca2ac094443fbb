"""The IPASC format (Gröhl et al., Photoacoustics 26, 100339, 2022), as PACFISH writes it.

What the format has no tag for goes into one more dataset, of versioned JSON, that other readers ignore.
"""

import math
import re
import uuid
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..core.arrays import Floats, to_numpy
from ..core.axes import Axis
from ..core.detectors import Detectors
from ..core.errors import PatsrError
from ..core.scan import AsStored, Scan
from ..reconstruction.field import default_grid
from .extras import pack, unpack
from .recording import Recording, require_room

SIGNALS = "binary_time_series_data"
_EXTRAS = "napari_patsr"
_KEPT = ("detectors", "time_offset", "transducer", "waves", "phase", "arbitrary_units")


def load(path: Path, file: h5py.File) -> Recording:
    """Return the scan in an open IPASC file. Frames and wavelengths lead, unless there is only one."""
    dataset = file[SIGNALS]
    if not 2 <= dataset.ndim <= 4:
        raise PatsrError(
            f"Its signals have the shape {dataset.shape}, not (detector, time, wavelength, frame)."
        )
    require_room(dataset.shape, dataset.dtype.itemsize + 4)
    signals = dataset[()].reshape(dataset.shape + (1,) * (4 - dataset.ndim))
    signals = np.ascontiguousarray(signals.transpose(3, 2, 0, 1))
    stated: dict[str, Any] = {}
    if (rate := _numbers(file, "meta_data/ad_sampling_rate")) is not None and rate[0] > 0:
        stated["sampling_rate"] = AsStored(rate[0])
    if (speeds := _numbers(file, "meta_data/speed_of_sound")) is not None:
        stated["sound_speed"] = float(speeds.mean())

    if _EXTRAS in file:
        extras, shape, history = unpack(file[_EXTRAS][()])
        signals = _unfold(signals, shape, extras["axes"])
        return Recording(path, signals, stated=stated | extras, ordered=True, history=history)

    if (positions := _positions(file)) is not None:
        stated["detectors"] = Detectors(positions)
    wavelengths = _numbers(
        file, "meta_data/acquisition_wavelengths", "meta_data/acquisition_optical_wavelengths"
    )
    if wavelengths is not None and len(wavelengths) == signals.shape[1]:
        values = tuple(wavelengths * (1e-9 if wavelengths.max() > 1e-3 else 1))  # some files give nanometres
    else:
        values = None
    axes = {
        i: axis for i, axis in enumerate((Axis("frame"), Axis("wavelength", values))) if signals.shape[i] > 1
    }
    stated["axes"] = tuple(axes.values())
    signals = signals.reshape(*(signals.shape[i] for i in axes), *signals.shape[2:])
    return Recording(path, signals, stated=stated, ordered=True)


def save(path: Path, scan: Scan) -> None:
    """Write `scan`, with the imaging plane as x and y."""
    signals = to_numpy(scan.signals).astype(np.float32, copy=False)
    leading, colour = signals.shape[:-2], _wavelength_axis(scan.axes)
    stack = signals[..., None, :, :] if colour is None else np.moveaxis(signals, colour, -3)
    stack = stack.reshape(-1, *stack.shape[-3:]).transpose(2, 3, 1, 0)
    grid, positions, device = default_grid(scan), scan.detectors.positions, str(uuid.uuid4())
    tags: dict[str, Any] = {
        SIGNALS: stack,
        "meta_data/uuid": str(uuid.uuid4()),
        "meta_data/encoding": "raw",
        "meta_data/compression": "none",
        "meta_data/data_type": "float32",
        "meta_data/dimensionality": "time",
        "meta_data/sizes": np.array(stack.shape),
        "meta_data/ad_sampling_rate": float(scan.sampling_rate),
        "meta_data/speed_of_sound": scan.sound_speed,
        "meta_data/photoacoustic_imaging_device_reference": device,
        "meta_data_device/general/unique_identifier": device,
        "meta_data_device/general/field_of_view": np.array([*grid.x[[0, -1]], *grid.y[[0, -1]], 0, 0]),
        "meta_data_device/general/num_detectors": len(positions),
        "meta_data_device/general/num_illuminators": 0,
        _EXTRAS: pack(scan, _KEPT, leading),
    }
    if colour is not None and scan.axes[colour].values:
        tags["meta_data/acquisition_wavelengths"] = np.array(scan.axes[colour].values)
    for i, (x, y) in enumerate(positions):
        tags[f"meta_data_device/detectors/{i:010d}/detector_position"] = np.array([x, y, 0])
    with h5py.File(path, "w") as file:
        file.update(tags)
        file.create_group("meta_data_device/illuminators")


def _wavelength_axis(axes: tuple[Axis, ...]) -> int | None:
    return next((i for i, axis in enumerate(axes) if axis.name == "wavelength"), None)


def _unfold(signals: Floats, shape: tuple[int, ...], axes: tuple[Axis, ...]) -> Floats:
    """Undo `save`'s folding of any leading axes into frames and wavelengths."""
    if (colour := _wavelength_axis(axes)) is None:
        return signals.reshape(*shape, *signals.shape[2:])
    others = shape[:colour] + shape[colour + 1 :]
    return np.ascontiguousarray(np.moveaxis(signals.reshape(*others, *signals.shape[1:]), -3, colour))


def _numbers(group: h5py.Group, *names: str) -> Floats | None:
    """Return the first of these tags that holds numbers. An absent value is stored as the text "None"."""
    for name in names:
        item = group.get(name)
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "iuf" and item.size:
            require_room(item.shape, 8)
            if math.isfinite((values := np.ravel(item[()]).astype(float)).sum()):
                return values
    return None


def _positions(file: h5py.File) -> Floats | None:
    """Return the detectors' places in the imaging plane, if the file gives them and they lie in one."""
    group = file.get("meta_data_device/detectors", {})
    names = sorted(group, key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])
    found = [_numbers(group, f"{name}/detector_position") for name in names]
    if not found or any(position is None or len(position) != 3 for position in found):
        return None
    positions = np.array(found)
    spread = np.ptp(positions, axis=0)
    flat = [axis for axis in (2, 1, 0) if spread[axis] <= 0.05 * spread.max()]
    if not flat:
        raise PatsrError("Its detectors do not lie in a plane, and napari-patsr images in 2D only.")
    # A line lies in two planes. The field of view tells which is imaged: it is thinnest across it.
    view = _numbers(file, "meta_data_device/general/field_of_view")
    thickness = np.abs(view[1::2] - view[::2]) if view is not None and len(view) == 6 else np.zeros(3)
    return np.delete(positions, min(flat, key=lambda axis: thickness[axis]), axis=1)
