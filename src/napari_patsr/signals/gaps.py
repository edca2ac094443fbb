"""Stand-ins for the traces of dead channels, for a method that needs every element of an even array."""

import numpy as np

from ..core.aperture import GAP
from ..core.arrays import Floats


def gap_filler(slots: Floats, elements: int) -> Floats:
    """Return the matrix ``(element, trace)`` that puts traces in their `slots` and interpolates the rest.

    As in back-projection, neighbours cover for a few dead channels, and a wider gap stays empty.
    """
    order = np.argsort(slots)
    filled = slots[order]
    matrix = np.zeros((elements, len(slots)), np.float32)
    matrix[slots, np.arange(len(slots))] = 1
    for i in np.flatnonzero((np.diff(filled) > 1) & (np.diff(filled) < GAP)):
        gap = np.arange(filled[i] + 1, filled[i + 1])
        matrix[gap, order[i + 1]] = (gap - filled[i]) / (filled[i + 1] - filled[i])
        matrix[gap, order[i]] = 1 - matrix[gap, order[i + 1]]
    return matrix
