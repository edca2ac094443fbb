"""The histograms of distances from the pixels to detectors with flat faces.

Far away, a face of the width w records a wave from the angle θ with the gain sinc(k w sin θ / 2). Over the
angles and the band in use that is a sum of a few products of a weight for θ and a filter for k, which the
kernels take as a `Directivity`, and one ray stands for the face. A wider face is cut into equal parts. Close
to a face the far field does not hold, and Gauss-Legendre points on it take over.
"""

import copy
import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np
import scipy

from ...core.arrays import Array, Floats
from ...core.geometry import Geometry
from ...core.grid import Grid
from ...core.progress import Progress
from ...kernels.device import Backend
from ...kernels.rays import CLASSES, Directivity, ExtraPath, Rays

_SPARE_POINTS = 3  # these keep the signals within 0.2 % of closed forms; tests/physics holds that
SPARE_TAPS = 3  # at each end of a filter, besides the face's own length

# Judgements.
BAND_POINTS = 48  # wavenumbers at which a directivity is fitted
_CUTOFF_COSINE = -0.25  # 14° behind a face, where its gain has fallen to 0 from 1 at its side
_ROWS = 1024  # of a directivity
_LEAST_SPAN = 0.01  # of their cosines, so that rounding in float32 stays far under a row
_FITTED_ROWS = 32  # of those, one in so many chooses the filters
_RIDGE = 1e-4  # of the band's norm: keeps the filters' gain small outside the band
_BLEND = 6  # shortest half waves over which the far field takes over
_TILE_REACH = 32  # pixels by which the kernels' tiles overhang the near field

# The time of a ray with so many classes, over that of a point detector: for a ring of 256, on an AMD Zen 3.
_COSTS = {1: 1.0, 2: 1.5, 4: 1.75}


class Accuracy(NamedTuple):
    """How well faces must be modelled.

    Attributes
    ----------
    wavenumbers, amplitudes
        A pixel's pulse at `BAND_POINTS` wavenumbers, evenly spaced up to the highest.
    tolerance
        The error in that pulse from any angle, over its norm on the axis.
    closest
        The distance from which on the tolerance holds.
    """

    wavenumbers: Floats
    amplitudes: Floats
    tolerance: float
    closest: float = 0.0


class Bins(NamedTuple):
    """So many distances, of which number i is ``first + i * spacing``."""

    first: float
    spacing: float
    length: int


class _FarField(NamedTuple):
    """A face as so many equal parts with one directivity, which holds from a distance on."""

    parts: int
    directivity: Directivity
    start: float


class _Zone(NamedTuple):
    """The rays for a range of distances, and each of its bins' share in the whole histogram."""

    rays: Rays
    shares: Array


class Faces:
    """Spread and gather between a grid and detectors of a `width`, with `gains` ``(detector, 1)``.

    A face looks toward the grid, and records nothing from behind.
    """

    def __init__(
        self,
        grid: Grid,
        detectors: Geometry,
        width: float,
        bins: Bins,
        accuracy: Accuracy,
        backend: Backend,
        gains: Floats,
        extra_path: ExtraPath | None = None,
    ) -> None:
        self._backend = backend
        self._length = bins.length
        self._near: _Zone | None = None
        self._far_shares: Array | None = None

        points, shares = face_points(detectors, width, grid, accuracy.wavenumbers[-1])

        def rays_to(places: Floats, weights: Floats | float) -> Rays:
            return Rays.between(grid, places, *bins[:2], gains=gains * weights, extra_path=extra_path)

        if width == 0:
            self.rays = rays_to(points, shares)
            return
        normals = _normals_toward(grid, detectors)
        cosines = np.linspace(1, _least_cosine(grid, points, normals), _ROWS)
        nearest, farthest = distances_to_faces(grid, detectors, width)
        blend = _BLEND * math.pi / accuracy.wavenumbers[-1]

        def needs_near_field(far: _FarField) -> bool:
            return far.start > max(nearest, accuracy.closest)

        def cost(far: _FarField) -> float:
            reach = far.start + blend + _TILE_REACH * grid.pixel_size - nearest
            near = min(reach / (farthest - nearest + blend), 1) if needs_near_field(far) else 0
            return far.parts * _COSTS[len(far.directivity.filters)] + near * len(shares)

        far = None
        for parts in range(1, len(shares) + 1):
            least = len(shares) if far is None else cost(far)
            if parts >= least:
                break
            if (other := _far_field(width, parts, cosines, bins.spacing, accuracy)) and cost(other) < least:
                far = other

        if far is None or needs_near_field(far):
            exact = rays_to(points, shares)
            if cosines[-1] < 0:
                point = _directivity(_in_front(cosines)[:, None], np.ones((1, 1)), cosines, 0)
                exact = exact.facing(normals, point)
            self.rays = exact
        if far is None:
            return
        along = ((np.arange(far.parts) + 0.5) / far.parts - 0.5) * width
        middles = detectors.positions[:, None] + detectors.tangents[:, None] * along[:, None]
        self.rays = rays_to(middles, 1 / far.parts).facing(normals, far.directivity)
        if needs_near_field(far):
            past = (bins.first + np.arange(bins.length) * bins.spacing - far.start) / blend
            far_shares = np.sin(np.pi / 2 * past.clip(0, 1), dtype=np.float32) ** 2
            self._far_shares = backend.take(far_shares)
            self._near = _Zone(exact, backend.take(1 - far_shares[: max(np.count_nonzero(past < 1), 2)]))

    @property
    def detectors(self) -> int:
        """Their number."""
        return len(self.rays.points)

    def of_detectors(self, chosen: Floats | slice) -> Self:
        """Return the same for some of the detectors."""
        other = copy.copy(self)
        other.rays = self.rays.of_detectors(chosen)
        if self._near:
            other._near = self._near._replace(rays=self._near.rays.of_detectors(chosen))
        return other

    def runs(self, frames: int, progress: Progress) -> Iterator[tuple[slice, Self]]:
        """Yield the detectors in runs that are short in time and small in memory."""
        values = frames * self._length * len(self.rays.directivity.filters)
        most = self._backend.batch_bytes // (4 * values)
        for run, _ in self.rays.runs(self._backend.batch_pairs // frames, progress, most):
            yield run, self.of_detectors(run)

    def spread(self, images: Array) -> Array:
        """Return the histograms of `images`, ``(frame, detector, bin)``."""
        histograms = self._backend.spread(images, self.rays, self._length)
        if self._near:
            rays, shares = self._near
            histograms *= self._far_shares
            histograms[..., : len(shares)] += self._backend.spread(images, rays, len(shares)) * shares
        return histograms

    def gather(self, histograms: Array) -> Array:
        """Apply the transpose of `spread`."""
        if not self._near:
            return self._backend.gather(histograms, self.rays)
        rays, shares = self._near
        images = self._backend.gather(histograms * self._far_shares, self.rays)
        images += self._backend.gather(histograms[..., : len(shares)] * shares, rays)
        return images


def distances_to_faces(grid: Grid, detectors: Geometry, width: float) -> tuple[float, float]:
    """Return bounds on the distance from any pixel to any point of a face."""
    nearest, farthest = grid.distances(detectors.positions)
    return max(nearest - width / 2, 0), farthest + width / 2


def face_points(detectors: Geometry, width: float, grid: Grid, top: float) -> tuple[Floats, Floats]:
    """Return the points that stand for each detector's face, and their shares of its signal.

    They are enough for wavenumbers up to `top`.
    """
    positions = detectors.positions
    if width == 0:
        return positions[:, None], np.ones(1)
    along = detectors.tangents
    # Gauss-Legendre needs a node for each four radians that the most oblique wave turns across the face.
    away = grid.center - positions
    extent = math.dist(grid.center, grid.corner) + width / 2
    sine = (np.abs((away * along).sum(axis=1)) + extent) / np.maximum(np.hypot(*away.T) - extent, 1e-9)
    nodes, weights = scipy.special.roots_legendre(
        math.ceil(top * width * min(sine.max(), 1) / 4) + _SPARE_POINTS
    )
    return positions[:, None] + along[:, None] * nodes[:, None] * width / 2, weights / 2


def _normals_toward(grid: Grid, detectors: Geometry) -> Floats:
    """Return the normals, each turned round if the grid lies behind it, as it does for a convex array."""
    target = (grid.center[0], grid.y[-1]) if detectors.line else grid.center
    normals = detectors.normals
    ahead = ((target - detectors.positions) * normals).sum(axis=1, keepdims=True)
    return np.where(ahead < 0, -normals, normals)


def _least_cosine(grid: Grid, points: Floats, normals: Floats) -> float:
    """Return the cosine of the widest angle at which any of a face's `points` records a pixel."""
    corners = np.array([(x, y) for x in grid.x[[0, -1]] for y in grid.y[[0, -1]]])
    away = corners[:, None, None] - points
    cosines = (away * normals[:, None]).sum(axis=-1) / np.maximum(np.linalg.norm(away, axis=-1), 1e-12)
    least = float(cosines.min())
    # Only in front of a face is the widest angle always at a corner.
    return min(least, 1 - _LEAST_SPAN) if least > 0 else _CUTOFF_COSINE


def _in_front(cosines: Floats) -> Floats:
    """Return the gain that is left at the side of a face and behind it."""
    return np.asarray(np.cos(np.pi / 2 * np.clip(cosines / _CUTOFF_COSINE, 0, 1)) ** 2)


def _directivity(weights: Floats, filters: Floats, cosines: Floats, width: float) -> Directivity:
    return Directivity(
        weights=np.ascontiguousarray(weights, np.float32),
        filters=np.ascontiguousarray(filters, np.float32),
        rows_per_cosine=float(1 / (cosines[0] - cosines[1])),
        width=float(width),
    )


def _far_field(
    whole: float, parts: int, cosines: Floats, spacing: float, accuracy: Accuracy
) -> _FarField | None:
    """Return the far field of a face in so many `parts` with the fewest classes that serve, if any do."""
    width = whole / parts
    k = accuracy.wavenumbers
    band = accuracy.amplitudes / (np.linalg.norm(accuracy.amplitudes) or 1)
    sines = np.sqrt(1 - cosines.clip(0) ** 2)[:, None]
    phases = k * sines * width / 2
    if phases[-1, -1] > CLASSES[-1] * math.pi:  # each lobe takes a class
        return None
    pulses = np.sinc(phases / math.pi) * band

    # The filters are fitted to the pulses' first singular vectors, and the weights then to the filters.
    taps = np.arange(math.ceil(width * sines[-1, 0] / 2 / spacing) + SPARE_TAPS)
    waves = np.cos(np.outer(k * spacing, taps)) * np.where(taps, 2, 1) * band[:, None]
    some = slice(None, None, -_FITTED_ROWS)
    vectors = np.linalg.svd(pulses[some], full_matrices=False)[2][: CLASSES[-1]]
    filters = np.linalg.solve(waves.T @ waves + _RIDGE**2 * np.eye(len(taps)), waves.T @ vectors.T).T
    for classes in CLASSES:
        spectra = filters[:classes] @ waves.T
        weights = pulses @ np.linalg.pinv(spectra, _RIDGE)
        if np.linalg.norm(weights @ spectra - pulses, axis=1).max() <= accuracy.tolerance:
            break
    else:
        return None

    # A point u off the middle is u² cos²θ / 2r farther than in the far field, and the kernels add w² / 24r.
    # What that leaves falls as 1 / r at an angle, and as 1 / r² on the axis.
    phases = phases[some]
    squares = sines[some] ** 2
    oblique = squares * np.sinc(phases / math.pi) + 2 * (1 - squares) * scipy.special.spherical_jn(2, phases)
    first = np.linalg.norm(oblique * k * band, axis=1).max() * width**2 / 24
    second = np.linalg.norm(k**2 * band) * width**4 / 360 + width**2 / 8
    start = max(first / accuracy.tolerance, math.sqrt(second / accuracy.tolerance))
    weights *= _in_front(cosines)[:, None]
    return _FarField(parts, _directivity(weights, filters[:classes], cosines, width / spacing), float(start))
