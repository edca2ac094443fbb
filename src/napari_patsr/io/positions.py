"""Detector positions in a file of their own."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError, check_choice
from .contents import small_arrays
from .imaging_plane import in_plane
from .paths import PathLike, existing, file_errors

UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6}


def read_positions(path: PathLike, *, variable: str | None = None, unit: str = "m") -> Detectors:
    """Read the detectors from a list of x, y and perhaps z in a MATLAB, NumPy, HDF5 or text file.

    Parameters
    ----------
    unit
        Of the file's numbers: "m", "cm", "mm" or "µm".
    """
    with file_errors(path):
        check_choice("unit", unit, UNITS)
        found = small_arrays(
            existing(path), lambda shape: len(shape) == 2 and 2 <= min(shape) <= 3 < max(shape)
        )
        return _only({name: array for name, array in found.items() if variable in (None, name)}, unit)


def _only(lists: Mapping[str, Floats], unit: str) -> Detectors:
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
