"""Random bare scans from the forward model of tests/rigs.py, which shares no code with training's."""

import sys
from typing import NamedTuple

import numpy as np

import napari_patsr as pat

from ..timing import HERE

sys.path.insert(0, str(HERE.parent / "tests"))
import rigs

LAYOUTS = (*rigs.LAYOUTS, rigs.IRREGULAR)
KINDS = (*rigs.OBJECTS, rigs.LARGE_DISCS, rigs.POINTS)
PIXELS = 112
SCALES = (0.2, 12)  # of all frequencies, whose centres are 2 to 4.5 MHz before


class Drawn(NamedTuple):
    """A scan, its truth, and what it is of."""

    scan: pat.Scan
    truth: pat.Image
    layout: str
    kind: str
    band: str


def drawn(seed):
    """Return a scan at a scale of its own. Runs of 30 seeds have every layout with every kind of object."""
    rng = np.random.default_rng(seed)
    names = LAYOUTS[seed % len(LAYOUTS)], KINDS[seed % len(KINDS)], str(rng.choice(rigs.BANDS))
    case = rigs.case(*names, seed, PIXELS)
    scale = np.exp(rng.uniform(*np.log(SCALES)))
    detectors = case.scan.detectors
    normals = detectors.normals if names[0] == rigs.IRREGULAR else None
    signals = case.scan.signals.copy()
    if rng.random() < 0.25:
        signals[rng.choice(len(signals), len(signals) // 16, replace=False)] = 0
    scan = pat.Scan(signals, pat.Detectors(detectors.positions / scale, normals=normals), rigs.RATE * scale)
    grid = case.truth.grid
    scaled = pat.Grid(grid.shape, grid.pixel_size / scale, tuple(np.divide(grid.center, scale)))
    return Drawn(scan, pat.Image(case.truth.data, scaled), *names)


def squared_error(image, truth):
    """Return the squared error after a fitted gain, over the truth's energy."""
    found, true = (one.data.ravel().astype(float) for one in (image, truth))
    return 1 - max(found @ true, 0) ** 2 / ((found @ found or 1) * (true @ true))
