"""From detector positions in three dimensions to the plane that is imaged."""

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError


def in_plane(positions: Floats, thickness: Floats | None = None) -> Detectors:
    """Drop the axis along which `positions` do not spread.

    A line lies in two planes. The one imaged is that across which the field of view has least `thickness`.
    """
    if positions.shape[1] == 2:
        return Detectors(positions)
    spread = np.ptp(positions, axis=0)
    flat = [axis for axis in (2, 1, 0) if spread[axis] <= 0.05 * spread.max()]
    if not flat:
        raise PatsrError("Its detectors do not lie in a plane, and napari-patsr images in 2D only.")
    return Detectors(
        np.delete(positions, min(flat, key=lambda a: 0 if thickness is None else thickness[a]), axis=1)
    )
