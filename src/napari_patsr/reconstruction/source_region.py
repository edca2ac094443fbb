"""Where a scan's sources lie, going by when their pulses arrive.

Every source is at least as far from a detector as the first pulse that it records, and no farther than the
last. What nearly all the detectors allow holds all but the faintest sources, whatever the object is.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..core.scan import Scan
from ..signals.noise_floor import noise_floor
from .field_of_view import default_grid, widened

# All are judgements.
_MOST_TRACES = 64
_MAP_PIXELS = 128  # along a side of the map on which the detectors vote
_SMOOTHING = 1 / 100  # of the record
_NOISE_MARGIN = 4  # energy counts above so many times the noise floor
_LOST_ENERGY = 0.02  # of a trace's, at each end
_AGREEMENT = 0.8  # the share of the detectors that must allow a place; the others may face away from it
_MARGIN = 0.08  # of the region's longer side


def source_region(frame: Floats, scan: Scan) -> Grid:
    """Return a coarse grid that holds the sources of a clean `frame` of `scan`."""
    seen = widened(scan, default_grid(scan, pixels=_MAP_PIXELS), _MAP_PIXELS, beyond=True)
    chosen = slice(None, None, math.ceil(len(frame) / _MOST_TRACES))
    energy = scipy.ndimage.uniform_filter1d(frame[chosen] ** 2, math.ceil(scan.samples * _SMOOTHING))
    so_far = np.cumsum(np.maximum(energy - _NOISE_MARGIN * noise_floor(energy), 0), axis=1, dtype=float)
    travel = scan.sound_speed * scan.times
    first, last = (
        travel[(so_far >= share * so_far[:, -1:]).argmax(axis=1), None, None]
        for share in (_LOST_ENERGY, 1 - _LOST_ENERGY)
    )
    x, y = scan.detectors.positions[chosen].T[..., None, None]
    away = np.hypot(seen.x - x, seen.y[:, None] - y)
    votes = ((away > first - seen.pixel_size) & (away < last + seen.pixel_size)).sum(axis=0)
    if not votes.any():
        return seen
    rows, columns = np.nonzero(votes >= _AGREEMENT * votes.max())
    spare = math.ceil(_MARGIN * max(np.ptp(rows), np.ptp(columns))) + 1
    ys, xs = (
        places[max(found.min() - spare, 0) : found.max() + spare + 1]
        for places, found in ((seen.y, rows), (seen.x, columns))
    )
    return Grid((len(ys), len(xs)), seen.pixel_size, (float(xs.mean()), float(ys.mean())))
