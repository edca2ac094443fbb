"""One rig about a training-sized patch of its field, so that a large rig's examples cost no more."""

import math
from dataclasses import replace

import numpy as np

from ...core.geometry import Geometry
from ...core.grid import Grid
from ...phantoms.random_objects import SIDE
from ..rigs import Rig

# These are judgements.
_QUIET = 0.3 * SIDE  # pixels of travel at each end of a record, as for the random rigs
_DETECTORS = (16, 160)  # that thinning leaves: the fewest and the most
_TRIES = 1000  # to find a patch whose middle is recorded; the record may reach only a little of the field


def patch_rig(rig: Rig, rng: np.random.Generator) -> Rig:
    """Return a `rig` with a patch somewhere in its field, and its record cut to that patch."""
    detectors = _thinned(rig.detectors, SIDE / math.sqrt(rig.grid.size))
    grid = _recorded_patch(rig, rng)
    quiet = _QUIET * grid.pixel_size
    start, _ = rig.acquisition.reach(rig.samples)
    nearest, farthest = np.subtract(grid.distances(detectors.positions), start)
    first = max(math.floor((nearest - quiet) / rig.acquisition.sample_length), 0)
    last = min(math.ceil((farthest + quiet) / rig.acquisition.sample_length), rig.samples)
    time_offset = rig.time_offset + first / rig.sampling_rate
    acquisition = replace(rig.acquisition, detectors=detectors, time_offset=time_offset)
    return replace(rig, acquisition=acquisition, grid=grid, samples=last - first)


def _thinned(detectors: Geometry, share: float) -> Geometry:
    """Return about a `share` of the detectors, which surround a patch as densely as all do the field.

    A line stays whole, since its pitch decides where its grating lobes fall.
    """
    channels = detectors.channels
    count = int(np.clip(round(share * len(channels)), *_DETECTORS))
    if detectors.line or count >= len(channels):
        return detectors
    kept = (2 * np.arange(count) + 1) * len(channels) // (2 * count)
    return detectors.with_dead([*detectors.dead, *np.delete(channels, kept).tolist()])


def _recorded_patch(rig: Rig, rng: np.random.Generator) -> Grid:
    """Return a patch that the record reaches, and that lies in front of a line."""
    start, end = rig.acquisition.reach(rig.samples)
    for _ in range(_TRIES):
        x, y = rig.draw(rng).grid.center
        if line := rig.detectors.line:
            y = max(y, line.center[1] + (SIDE + 1) / 2 * rig.grid.pixel_size)
        distances = np.hypot(*(rig.detectors.positions - (x, y)).T)
        if ((distances > start) & (distances < end)).any():
            break
    return Grid((SIDE, SIDE), rig.grid.pixel_size, (x, y))
