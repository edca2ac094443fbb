"""Linear back-projection: a filter along time, then a gather weighted by angle.

Each method is ``(2 / Ω) Σ ΔΩ b(|x − x_d| / c)`` over the detectors at x_d, where ΔΩ is the angle that a
detector subtends at the pixel and Ω the whole aperture's. They differ in b:

    "das"   p                 the first term of "ubp"
    "ubp"   p − t ∂p/∂t       for 3D waves (Xu and Wang, Phys. Rev. E 71, 016706, 2005)
    "fbp"   −r² q(r)          exact for 2D waves and a full ring; see abel.py
"""

import numpy as np

from ..core.arrays import Array, Progress
from ..core.grid import Grid
from ..core.scan import Scan
from ..kernels.device import Backend
from ..kernels.rays import Rays
from ..physics.operator import require_reach
from .abel import abel_filter
from .field import aperture


def filtered(signals: Array, scan: Scan, method: str, backend: Backend) -> Array:
    """Return b for some of a scan's frames. It does not depend on where the detectors are."""
    first = scan.time_offset * scan.sampling_rate
    if method == "fbp":
        return abel_filter(signals, first, backend)
    if method == "ubp":
        travel = backend.take((first + np.arange(scan.samples)).astype(np.float32))
        return signals - travel * backend.xp.gradient(signals, axis=-1)
    return signals


class Projection:
    """The sum over a scan's detectors, onto one grid."""

    def __init__(self, scan: Scan, grid: Grid) -> None:
        positions = scan.detectors.positions
        require_reach(scan.reach, grid.distances(positions))
        segments = scan.detectors.segments
        self._rays = Rays.between(grid, positions, scan.reach[0], scan.sample_length, segments=segments)
        self._scale = 2 / aperture(scan.detectors)

    def __call__(self, traces: Array, backend: Backend, progress: Progress) -> Array:
        """Back-project filtered `traces`, ``(frame, detector, time)``."""
        images = None
        for run, rays in self._rays.runs(backend.batch_pairs // len(traces), progress):
            part = backend.gather(traces[:, run], rays)
            images = part if images is None else images + part
        return backend.xp.multiply(images, self._scale, out=images)
