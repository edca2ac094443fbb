"""The peaks of a sampled curve."""

import numpy as np
import scipy

from ..core.arrays import Floats


def peaks(heights: Floats, apart: int, most: int) -> Floats:
    """Return the places of the `most` highest local maxima that are more than `apart`, highest first."""
    found = np.flatnonzero(heights == scipy.ndimage.maximum_filter1d(heights, 2 * apart + 1))
    return found[np.argsort(-heights[found])[:most]]


def vertex(before: float, here: float, after: float) -> float:
    """Return where the parabola through three neighbouring values turns, in steps from the middle one."""
    return (before - after) / (2 * (before + after - 2 * here) or 1)
