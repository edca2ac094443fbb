"""The detectors of an IPASC file, and the poses that move them between measurements."""

import math
import re
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import h5py
import numpy as np
import scipy

from ...core.arrays import Floats
from ...core.detectors import Detectors
from ...core.scan import Scan
from ..imaging_plane import Orientations, axis_across, plane_of
from .hdf5 import numbers

DETECTORS = "meta_data_device/detectors"
_NAME = "%010d"  # of a detector
_RESPONSE_POINTS = 256  # a judgement: enough to interpolate a narrow or two-lobed band
_SAME_PLACE = 1e-6  # m; a judgement, far under any pixel
_LARGEST_ANGLE = 2 * math.pi * 1.001  # a full turn in radians, and its rounding


class Views(NamedTuple):
    """The detectors of each frame, which joins `joined` measurements, and the frames' `positions`."""

    detectors: Detectors | None
    joined: int = 1
    positions: Floats | None = None
    note: str | None = None


@dataclass(frozen=True)
class Device:
    """The detectors at rest, in three dimensions, and their field of view."""

    names: list[str]
    positions: Floats
    orientations: Orientations
    view: Floats | None

    def views(self, poses: Floats | None, measurements: int, per_image: int | None) -> Views:
        """Return the frames that the measurements make, given their poses: x, y, z, and angles about them.

        Measurements that move the detectors within one plane are views of one image, unless the file says
        that each is an image. A move across the plane is the next slice.
        """
        single = len(self.positions) == 1 < measurements
        joined = per_image if per_image and per_image > 1 and measurements % per_image == 0 else measurements
        if poses is None or not np.ptp(poses, axis=0).any():
            return Views(None, joined) if single else Views(plane_of(*self._at_rest)[0])
        if np.abs(poses[:, 3:]).max() > _LARGEST_ANGLE:
            note = "Its poses are not used, as their angles go beyond a turn in radians."
            return (
                Views(None, joined, None, note) if single else Views(plane_of(*self._at_rest)[0], note=note)
            )
        if not single:
            detectors, across = plane_of(*self._at_rest)
            slices = Views(detectors, 1, poses[:, across])
            if np.ptp(np.delete(poses, across, axis=1), axis=0).max() < _SAME_PLACE:
                return slices
            if per_image != 1 and (composite := self._composite(poses, joined, across)):
                return composite
            return slices._replace(
                note="Its poses also move or tilt the detectors otherwise than from slice to slice. Each "
                "frame is in the probe's own coordinates, and keeps only its position across its plane."
            )
        note = "Its poses are not used, as they do not put each image's detectors alike in one plane."
        return self._composite(poses, joined, None) or Views(None, joined, None, note)

    @property
    def _at_rest(self) -> tuple[Floats, Orientations, Floats | None]:
        return self.positions, self.orientations, self.view

    def _composite(self, poses: Floats, joined: int, across: int | None) -> Views | None:
        """Return frames of so many measurements each, if all have the same detectors in parallel planes."""
        rotations = scipy.spatial.transform.Rotation.from_euler("xyz", poses[:, 3:]).as_matrix()

        def framed(vectors: Floats) -> Floats:
            """From (measurement, detector, 3) to (frame, trace, 3), with each detector's traces together."""
            grouped = vectors.reshape(-1, joined, len(self.positions), 3).swapaxes(1, 2)
            return grouped.reshape(len(grouped), -1, 3)

        turned = self.positions @ rotations.swapaxes(1, 2)
        shifts = poses[:, None, :3]
        if len(self.positions) == 1:
            # A lone element's pose may be its own place, or its own displacement, and not the device's.
            if np.abs(shifts[0] - self.positions).max() < _SAME_PLACE:
                shifts = shifts - shifts[0]
            repeated = np.abs(turned - self.positions - shifts).max(axis=0) < _SAME_PLACE
            turned = np.where(repeated, self.positions, turned)
        placed = framed(turned + shifts)
        normals = self.orientations(np.arange(len(self.positions)))
        normals = None if normals is None else framed(normals @ rotations.swapaxes(1, 2))[0]
        if axis_across(placed[0]) is None:
            return None
        detectors, found = plane_of(placed[0], None if normals is None else normals.__getitem__, self.view)
        drift = np.ptp(np.delete(placed, found, axis=2), axis=0).max()
        if across not in (None, found) or drift > _SAME_PLACE:
            return None
        return Views(detectors, joined, placed[:, :, found].mean(axis=1) if len(placed) > 1 else None)


def read_device(file: h5py.File) -> Device | None:
    """Return the detectors, if the file gives all their places. It must stay open while they are used."""
    if not (group := file.get(DETECTORS)):
        return None
    names = sorted(group, key=lambda name: [int(digits) for digits in re.findall(r"\d+", name)])
    if not names or (positions := _vectors(group, names, "detector_position", range(len(names)))) is None:
        return None
    view = numbers(file, "meta_data_device/general/field_of_view")
    view = view.reshape(3, 2) if view is not None and len(view) == 6 else None
    return Device(names, positions, partial(_vectors, group, names, "detector_orientation"), view)


def _vectors(group: h5py.Group, names: list[str], tag: str, chosen: Any) -> Floats | None:
    vectors = np.empty((len(chosen), 3))
    for number, vector in zip(chosen, vectors, strict=True):
        try:  # h5py's low level is several times as fast for so many small datasets
            stored = h5py.h5d.open(group.id, f"{names[number]}/{tag}".encode())
            if stored.get_space().get_simple_extent_npoints() != 3:
                return None
            stored.read(h5py.h5s.ALL, h5py.h5s.ALL, vector, h5py.h5t.NATIVE_DOUBLE)
        except (KeyError, OSError, TypeError):  # absent, or the text "None"
            return None
    return vectors if np.isfinite(vectors).all() else None


def write_detectors(file: h5py.File, scan: Scan) -> None:
    """Write each detector. What they have in common is stored once."""
    group = file.create_group(DETECTORS)
    positions = scan.detectors.positions
    transducer = scan.transducer
    frequencies = np.linspace(0, scan.sampling_rate / 2, _RESPONSE_POINTS)
    response: Floats = np.empty((2, 0))
    if transducer and scan.states_band:
        response = np.array([frequencies, abs(transducer.response(frequencies))])
    shared: dict[str, Any] = {
        "detector_geometry_type": "CUBOID",
        "detector_geometry": np.array([transducer.width if transducer else np.nan, 0, 0]),
        "frequency_response": response,
        "angular_response": np.empty((2, 0)),
    }
    first = _NAME % 0
    group.create_group(first).update(shared)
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
