"""From detectors in three dimensions to the plane that is imaged."""

import itertools
from collections.abc import Callable

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError

_FLAT = 0.05  # of the array's size: the most that it may spread across its plane. A judgement.
_ALIGNED = np.cos(np.radians(1))  # directions within a degree are the same. A judgement.
_ON_FACE = 1e-6  # m; a field of view may start this far in front of the array, by rounding

# Given detectors' numbers, returns the (x, y, z) along which each looks, if the file says. Formats that
# store each detector apart are slow to read, and a few usually settle the question.
Orientations = Callable[[Floats], Floats | None]


def axis_across(positions: Floats, normals: Floats | None = None, view: Floats | None = None) -> int | None:
    """Return the axis along which `positions` do not spread, if there is one.

    A line lies in two planes. The one imaged holds the `normals`, or else the field of `view`.
    """
    spread = np.ptp(positions, axis=0)
    leaning = np.zeros(3) if normals is None else np.abs(normals).mean(axis=0).round(1)
    thickness = np.zeros(3) if view is None else np.ptp(view, axis=1)
    flat = [axis for axis in (2, 1, 0) if spread[axis] <= _FLAT * spread.max()]
    return min(flat, key=lambda axis: (leaning[axis], thickness[axis], spread[axis]), default=None)


def in_plane(
    positions: Floats, orientations: Orientations | None = None, view: Floats | None = None
) -> Detectors:
    """Return the detectors in the imaging plane. Of x, y and z, the two that lie in it become x and y."""
    return Detectors(positions) if positions.shape[1] == 2 else plane_of(positions, orientations, view)[0]


def plane_of(
    positions: Floats, orientations: Orientations | None, view: Floats | None
) -> tuple[Detectors, int]:
    """Return the detectors in the imaging plane, and the axis across it.

    Parameters
    ----------
    positions
        Of shape ``(detector, 3)``.
    orientations
        Tells which way they look.
    view
        The field of view's start and end on each axis, of shape ``(3, 2)``. Where it lies behind the
        detectors, it overrules their orientations: SIMPA's linear arrays are stored facing away from it.
    """
    count = len(positions)
    sample = np.array([0, count // 3, count - 1])
    normals = orientations(sample) if orientations else None
    if (across := axis_across(positions, normals, view)) is None:
        raise PatsrError(
            "Its detectors do not lie in the x-y, x-z or y-z plane, and napari-patsr images in 2D only."
        )
    kept = [axis for axis in range(3) if axis != across]
    plain = Detectors(positions[:, kept])
    if count < 3 or (normals is None and view is None):
        return plain, across
    normals = _projected(normals, kept)
    view = None if view is None else view[kept]
    if (facing := plain.facing) is not None:
        if _faces_back(plain, facing, normals, view):
            return Detectors(plain.positions, normals=np.tile(-facing, (count, 1))), across
    elif orientations and normals is not None and _are_informative(normals, plain.normals[sample]):
        normals = _projected(orientations(np.arange(count)), kept)
        if normals is not None and (
            view is None or ((view.mean(axis=1) - plain.positions) * normals).sum() > 0
        ):
            return Detectors(plain.positions, normals=normals), across
    return plain, across


def _projected(normals: Floats | None, kept: list[int]) -> Floats | None:
    """Return unit vectors in the plane, unless one has no direction in it."""
    if normals is None or not (lengths := np.hypot(*normals[:, kept].T)).min() > 0:
        return None
    return np.asarray(normals[:, kept] / lengths[:, None])


def _are_informative(normals: Floats, usual: Floats) -> bool:
    """Tell whether a curved array's `normals` are neither the `usual` ones nor one vector for all of it."""
    return bool((normals * usual).sum(axis=1).min() < _ALIGNED and (normals @ normals[0]).min() < _ALIGNED)


def _faces_back(line: Detectors, facing: Floats, normals: Floats | None, view: Floats | None) -> bool:
    """Tell whether a straight array looks the other way from its usual `facing`."""
    if view is not None:
        depths = (np.array(list(itertools.product(*view))) - line.middle) @ facing
        behind = depths.min() < -_ON_FACE
        if behind != (depths.max() > _ON_FACE):
            return bool(behind)
    return normals is not None and bool((normals @ facing).sum() < 0)
