"""Detector positions in three dimensions, or in a file of their own."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError, check_choice

UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6}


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


def is_list(shape: tuple[int, ...]) -> bool:
    """Tell whether an array of this shape could be positions."""
    return len(shape) == 2 and min(shape) in (2, 3) and max(shape) > 3


def from_arrays(arrays: Mapping[str, Floats], unit: str) -> Detectors:
    """Return the one list of positions among a file's `arrays`."""
    check_choice("unit", unit, UNITS)
    lists = {name: array for name, array in arrays.items() if is_list(array.shape)}
    if len(lists) != 1:
        raise PatsrError(
            f"It holds several lists of positions: {', '.join(lists)}. Name the variable to read."
            if lists
            else "It holds no list of positions: x, y and perhaps z for each detector."
        )
    (array,) = lists.values()
    positions = np.asarray(array if len(array) > 3 else array.T, float) * UNITS[unit]
    if not np.abs(positions).max() <= 1:
        raise PatsrError(
            f"Read in {unit}, its positions reach {np.abs(positions).max():g} m. Give their unit, such as mm."
        )
    return in_plane(positions)
