"""The shape of an aperture, worked out from its detectors' positions alone."""

import math
from typing import NamedTuple

import numpy as np

from .arrays import Floats
from .units import SPACING

# Metres that a position may lie from its place on a ring or a line: a file's six digits, at 0.2 m.
TOLERANCE = 2e-7
# A step between neighbours of this many usual steps is a gap in the array, and not up to three dead channels.
GAP = 4.5
# These are judgements.
_ROUNDNESS = 0.01  # of the radius: how far from a circle its detectors may scatter, as a built array's do
_FLATTEST_ARC = 5  # the largest radius of an arc, over its extent; anything flatter counts as straight
_STRAIGHTNESS = 0.2  # the largest spread across a straight array, over that along it
_USUAL_STEP = 75  # the percentile of the steps between neighbours that is their usual length
_LONE_WIDTH = 1e-4  # metres of aperture that a detector with no neighbours stands for


class Circle(NamedTuple):
    """The circle that detectors lie on, with each one's angle in radians."""

    center: tuple[float, float]
    radius: float
    angles: Floats

    def opening(self) -> tuple[float, float]:
        """Return where the covered arc starts, turning from +x toward +y, and its angle, in radians."""
        ordered = np.sort(self.angles % math.tau)
        gaps = np.diff(ordered, append=ordered[0] + math.tau)
        widest = int(gaps.argmax())
        step = (math.tau - gaps[widest]) / max(len(gaps) - 1, 1)
        start = ordered[(widest + 1) % len(gaps)] - step / 2
        return float(start), float(min(step * len(gaps), math.tau))


class LinearArray(NamedTuple):
    """The evenly spaced elements along x, facing +y, that some detectors are among.

    Attributes
    ----------
    slots
        Which element each detector is, counted along +x. They may skip some, and come in any order.
    """

    pitch: float
    elements: int
    center: tuple[float, float]
    slots: Floats

    @property
    def first_x(self) -> float:
        """The x of element 0."""
        return self.center[0] - (self.elements - 1) / 2 * self.pitch

    @property
    def is_complete(self) -> bool:
        """Whether the detectors are all the elements, in order."""
        return bool(np.array_equal(self.slots, np.arange(self.elements)))


def fit_circle(positions: Floats) -> Circle | None:
    """Return the circle that `positions` lie on, if there is one."""
    middle = positions.mean(axis=0)
    points = positions - middle
    # |p − c|² = r² is linear in c and r² − |c|².
    system = np.column_stack([2 * points, np.ones(len(points))])
    solution, _, rank, _ = np.linalg.lstsq(system, (points**2).sum(axis=1), rcond=1e-9)
    x, y = (points - solution[:2]).T
    radii = np.hypot(x, y)
    radius = float(radii.mean())
    curved = radius < _FLATTEST_ARC * np.ptp(points, axis=0).max()
    if rank < 3 or not curved or radii.std() > _ROUNDNESS * radius:
        return None
    center = middle + solution[:2]
    return Circle((float(center[0]), float(center[1])), radius, np.arctan2(y, x))


def fit_line(positions: Floats) -> LinearArray | None:
    """Return the linear array of which `positions` are at least half the elements, if there is one."""
    x, y = positions.T
    if len(x) < 3 or np.ptp(y) > 2 * TOLERANCE or (least := np.diff(np.sort(x)).min()) < SPACING.low:
        return None
    steps = int(np.rint(np.diff(np.sort(x)) / least).sum())
    # Rounding to a picometre and a nanometre gives back the numbers that the user would type.
    pitch = round(float(np.ptp(x)) / steps, 12)
    center = round(float(x.min() + x.max()) / 2, 9) + 0.0, round(float(y.mean()), 9) + 0.0
    line = LinearArray(pitch, steps + 1, center, np.rint((x - x.min()) / pitch).astype(int))
    fits = np.abs(line.first_x + line.slots * pitch - x).max() < TOLERANCE
    return line if fits and pitch <= SPACING.high and line.elements <= 2 * len(x) else None


def straight_normal(positions: Floats) -> Floats | None:
    """Return the way that roughly collinear detectors face: the origin if they miss it, or else +y."""
    middle = positions.mean(axis=0)
    variances, directions = np.linalg.eigh((positions - middle).T @ (positions - middle))
    if variances[0] > _STRAIGHTNESS**2 * variances[1]:
        return None
    normal: Floats = directions[:, 0]
    if abs(normal[0]) < 1e-6:
        return np.array([0.0, 1.0])
    lean = -float(middle @ normal)
    return normal * math.copysign(1, lean if abs(lean) > 1e-6 else normal[1] + 1e-9 * normal[0])


def aperture_segments(positions: Floats, circle: Circle | None) -> Floats:
    """Return each detector's part of the aperture, as a vector along it.

    It reaches half-way to the neighbour on either side, but not across a gap in the array.
    """
    places, inverse, repeats = np.unique(positions, axis=0, return_inverse=True, return_counts=True)
    if len(places) == 1:
        return np.tile((_LONE_WIDTH / len(positions), 0.0), (len(positions), 1))
    points = places - (circle.center if circle else places.mean(axis=0))
    _, spreads, directions = np.linalg.svd(points, full_matrices=False)
    closed = circle is not None or spreads[1] > _STRAIGHTNESS * spreads[0]
    order = np.argsort(np.arctan2(points[:, 1], points[:, 0]) if closed else points @ directions[0])
    to_next = np.roll(points[order], -1, axis=0) - points[order]
    lengths = np.hypot(*to_next.T)
    joined = lengths < GAP * np.percentile(lengths, _USUAL_STEP, method="lower")
    joined[-1] &= closed
    neighbours = joined + np.roll(joined, 1).astype(float)
    steps = to_next * joined[:, None]
    parts = (steps + np.roll(steps, 1, axis=0)) / np.maximum(neighbours, 1)[:, None]
    # A detector far from all others gets an ordinary part, between its neighbours' directions.
    across = (to_next + np.roll(to_next, 1, axis=0))[neighbours == 0]
    parts[neighbours == 0] = across * np.median(lengths) / np.hypot(*across.T)[:, None]
    segments: Floats = (parts[np.argsort(order)] / repeats[:, None])[inverse.ravel()]
    return segments
