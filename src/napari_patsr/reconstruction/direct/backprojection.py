"""Linear back-projection: a filter along time, then a gather weighted by angle.

Each method is ``(2 / Ω) Σ ΔΩ b(|x − x_d| / c)`` over the detectors at x_d, where ΔΩ is the angle that a
detector subtends at the pixel and Ω the whole aperture's. They differ in b:

    "das"   p                 the first term of "ubp"
    "ubp"   p − t ∂p/∂t       for 3D waves (Xu and Wang, Phys. Rev. E 71, 016706, 2005)
    "fbp"   −r² q(r)          exact for 2D waves and a full ring; see abel.py
"""

import numpy as np

from ...core.arrays import Array
from ...core.grid import Grid
from ...core.progress import Progress
from ...core.scan import Scan
from ...kernels.device import Backend
from ...kernels.rays import Rays
from ...physics.operators.uniform import require_reach
from ..field_of_view import aperture
from .abel import abel_filter
from .symmetry import symmetry_of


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
        distances = grid.distances(positions)
        require_reach(scan.reach, distances)
        first, last = ((distance - scan.reach[0]) / scan.sample_length for distance in distances)
        self._heard = slice(max(int(first) - 2, 0), int(last) + 3)
        segments = scan.detectors.segments
        self._rays = Rays.between(grid, positions, scan.reach[0], scan.sample_length, segments=segments)
        self._scale = 2 / aperture(scan.detectors)
        self._symmetry = symmetry_of(scan.detectors, grid)

    def __call__(self, traces: Array, backend: Backend, progress: Progress) -> Array:
        """Back-project filtered `traces`, ``(frame, detector, time)``."""
        # A GPU is held back by its launches, not by the distances; a stack shares them already.
        if (symmetry := self._symmetry) and backend.xp is np and len(traces) == 1:
            rays = self._rays._replace(
                points=self._rays.points[symmetry.detectors[0]], origin=self._rays.origin + self._heard.start
            )
            stack = symmetry.fold(traces[0, :, self._heard])
            images = symmetry.unfold(_summed(stack, rays, backend, progress))[None]
        else:
            images = _summed(traces, self._rays, backend, progress)
        images *= self._scale
        return images


def _summed(traces: Array, rays: Rays, backend: Backend, progress: Progress) -> Array:
    images = None
    for run, some in rays.runs(backend.batch_pairs // len(traces), progress):
        part = backend.gather(traces[:, run], some)
        images = part if images is None else images + part
    return images
