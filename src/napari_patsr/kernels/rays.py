"""What both inner loops are told about the geometry."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.grid import Grid
from ..core.progress import Progress


class Rays(NamedTuple):
    """The paths from every pixel to every detector, measured in bins of distance.

    A pixel at distance d from a point counts in the two bins either side of ``d − origin``, by linear
    interpolation, with the weight ``gain + min(|normal · (pixel − point)| / d², π)``. Bins outside the trace
    count as zero.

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
    """

    points: Floats
    shape: tuple[int, int]
    step: float
    origin: float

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
        return cls(points, grid.shape, grid.pixel_size / spacing, first / spacing)

    def runs(self, pairs: int, progress: Progress, most: int = 2**31) -> Iterator[tuple[slice, "Rays"]]:
        """Yield the detectors in batches of about so many pixel-point `pairs`, and at `most` so many each."""
        detectors, points_each, _ = self.points.shape
        pairs_per_detector = points_each * self.shape[0] * self.shape[1]
        size = max(min(pairs // pairs_per_detector, most), 1)
        for first in range(0, detectors, size):
            batch = slice(first, first + size)
            yield batch, self._replace(points=self.points[batch])
            progress(min(batch.stop / detectors, 1))
