"""What both inner loops are told about the geometry."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.progress import Progress

CLASSES = (1, 2, 4)  # of a directivity: each must divide the width of a vector


class ExtraPath(NamedTuple):
    """How much longer than in the uniform medium each path is, as a smooth field for each detector.

    It is the travel time times the acquisition's sound speed, less the distance. The kernels interpolate it
    bilinearly, and continue its edges outward.

    Attributes
    ----------
    grid
        Where the values lie. It is usually coarser than the image, and covers it.
    values
        ``(detector, row, column)``, in metres.
    """

    grid: Grid
    values: Floats


class PathField(NamedTuple):
    """An `ExtraPath` as the kernels read it.

    Attributes
    ----------
    values
        Float32, ``(detector, row, column)``, in bins, with two rows and two columns or more. `NO_FIELD` has
        no rows.
    top, left
        The fractional row and column at which the image's pixel ``[0, 0]`` lies.
    step
        The image's pixel size over the field's.
    longest
        The greatest size of any value.
    """

    values: Floats
    top: float
    left: float
    step: float
    longest: float

    @classmethod
    def of(cls, extra_path: ExtraPath, grid: Grid, detectors: int, spacing: float) -> "PathField":
        """Convert the `extra_path` of so many `detectors` for an image's `grid` and bins of a `spacing`."""
        coarse, values = extra_path
        if values.shape != (shape := (detectors, *coarse.shape)):
            raise PatsrError(f"The extra paths must have the shape {shape}, not {values.shape}.")
        longest = float(np.maximum(values.max(), -values.min()))
        if not math.isfinite(longest):
            raise PatsrError("The extra paths must be finite.")
        values = np.broadcast_to(values, np.maximum(shape, (1, 2, 2)))
        top, left = coarse.index(np.array(grid.corner)).tolist()
        in_bins = np.multiply(values, 1 / spacing, dtype=np.float32, order="C")
        return cls(in_bins, top, left, grid.pixel_size / coarse.pixel_size, longest / spacing)


class Directivity(NamedTuple):
    """How a flat face records a pixel at the angle θ to its normal, as a sum over a few classes.

    Each class has a histogram of its own, in which the pixel is weighted by its angle. The classes are then
    filtered along the distance and added. A pixel's distance is the root mean square of those to the face's
    points, ``√(d² + width² / 12)``, also in cos θ.

    Attributes
    ----------
    weights
        Float32, ``(row, class)``, with one of `CLASSES` columns. A pixel takes the row nearest to
        ``(1 − cos θ) * rows_per_cosine``, or the last. `OMNIDIRECTIONAL` has no columns.
    filters
        Float32, ``(class, tap)``: the later half of each even filter, from its middle on.
    rows_per_cosine
        See `weights`.
    width
        In bins.
    """

    weights: Floats
    filters: Floats
    rows_per_cosine: float
    width: float


NO_FIELD = PathField(np.zeros((0, 0, 0), np.float32), 0.0, 0.0, 0.0, 0.0)
OMNIDIRECTIONAL = Directivity(np.zeros((0, 0), np.float32), np.ones((1, 1), np.float32), 0.0, 0.0)


class Rays(NamedTuple):
    """The paths from every pixel to every detector, measured in bins of distance.

    A pixel at distance d from a point counts in the two bins either side of ``d + extra − origin``, by
    linear interpolation, with the weight ``gain + min(|normal · (pixel − point)| / d², π)``. Bins outside the
    trace count as zero.

    Attributes
    ----------
    points
        Float32, ``(detector, point, 5)``: x, y, the normal's x and y, and the gain. Pixel ``[0, 0]`` is
        the origin. A flat detector is several points that share a trace.
    shape
        The image's ``(rows, columns)``.
    step
        The pixel size.
    origin
        The distance of bin 0.
    extra
        Each detector's extra path, which all its points share.
    directivity
        Of every point. With one, the normal is a unit vector and the gain is the only other weight.
    """

    points: Floats
    shape: tuple[int, int]
    step: float
    origin: float
    extra: PathField = NO_FIELD
    directivity: Directivity = OMNIDIRECTIONAL

    @classmethod
    def between(
        cls,
        grid: Grid,
        positions: Floats,
        first: float,
        spacing: float,
        *,
        gains: Floats | float = 0.0,
        segments: Floats | None = None,
        extra_path: ExtraPath | None = None,
    ) -> "Rays":
        """Describe a set-up given in metres, whose bin i is at the distance ``first + i * spacing``.

        `positions` are ``(detector, 2)`` or ``(detector, point, 2)``. With `segments`, a detector is
        weighted by the angle that its segment subtends at the pixel.
        """
        positions = positions.reshape(len(positions), -1, 2)
        points = np.zeros((*positions.shape[:2], 5), np.float32)
        points[..., :2] = (positions - grid.corner) / spacing
        if segments is not None:
            points[..., 2:4] = segments[:, None, ::-1] * (1 / spacing, -1 / spacing)
        points[..., 4] = gains
        extra = NO_FIELD if extra_path is None else PathField.of(extra_path, grid, len(points), spacing)
        return cls(points, grid.shape, grid.pixel_size / spacing, first / spacing, extra)

    def facing(self, normals: Floats, directivity: Directivity) -> "Rays":
        """Return the same paths to faces that look along `normals`, one for each detector."""
        points = self.points.copy()
        points[..., 2:4] = normals[:, None]
        return self._replace(points=points, directivity=directivity)

    def of_detectors(self, chosen: Floats | slice) -> "Rays":
        """Return the paths to some of the detectors."""
        extra = self.extra
        if extra.values.size:
            extra = extra._replace(values=np.ascontiguousarray(extra.values[chosen]))
        return self._replace(points=np.ascontiguousarray(self.points[chosen]), extra=extra)

    def runs(self, pairs: int, progress: Progress, most: int = 2**31) -> Iterator[tuple[slice, "Rays"]]:
        """Yield the detectors in batches of about so many pixel-point `pairs`, and at `most` so many each."""
        detectors, points_each, _ = self.points.shape
        pairs_per_detector = points_each * self.shape[0] * self.shape[1]
        size = max(min(pairs // pairs_per_detector, most), 1)
        for first in range(0, detectors, size):
            batch = slice(first, first + size)
            yield batch, self.of_detectors(batch)
            progress(min(batch.stop / detectors, 1))
