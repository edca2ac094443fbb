"""Detector positions in a file of their own."""

from collections.abc import Mapping

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError, check_choice
from .contents import small_arrays, table_of
from .coordinates import LENGTH_ROLES, checked, detectors_at
from .delimited import Table
from .headings import METRES, Heading, series_in
from .labels import full_turn, is_numbering
from .paths import PathLike, existing, file_errors, log_note

UNITS = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6}
_COORDINATES = (*LENGTH_ROLES, "angle")
_NUMBERS = ("channel", "index")


def read_positions(path: PathLike, *, variable: str | None = None, unit: str = "m") -> Detectors:
    """Read the detectors from a list of positions in a MATLAB, NumPy, HDF5 or text file.

    Parameters
    ----------
    path
        Of a matrix with x, y and perhaps z for each detector. In text, names above the columns or before the
        rows give their order and their units, and may be a radius and an angle. A column that numbers the
        elements gives the order of those.
    variable
        Which matrix to take from a file that holds several.
    unit
        Of lengths for which the file names none: "m", "cm", "mm" or "µm".

    Returns
    -------
    Detectors
        In the plane in which they spread.

    Examples
    --------
    >>> np.savetxt("arc.csv", [[40, 0], [40, 45], [40, 90]], delimiter=",", header="r (mm),angle (deg)")
    >>> pat.read_positions("arc.csv").positions.round(4).tolist()
    [[0.04, 0.0], [0.0283, 0.0283], [0.0, 0.04]]
    """
    with file_errors(path):
        check_choice("unit", unit, UNITS)
        file = existing(path)
        if (table := table_of(file)) is not None:
            notes = list(table.notes)
            detectors = _in_table(table, UNITS[unit], notes)
            for note in notes:
                log_note(path, note)
            return detectors
        found = small_arrays(file, _is_list)
        return _only({name: array for name, array in found.items() if variable in (None, name)}, UNITS[unit])


def _is_list(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and 2 <= min(shape) <= 3 < max(shape)


def _only(lists: Mapping[str, Floats], unit: float) -> Detectors:
    if len(lists) != 1:
        raise PatsrError(
            f"It holds several lists of positions: {', '.join(lists)}. Name the variable to read."
            if lists
            else "It holds no list of positions: x, y and perhaps z for each detector."
        )
    (array,) = lists.values()
    positions = np.asarray(array if len(array) > 3 else array.T, float)
    for radius, angles in (positions.T[:2], positions.T[1::-1]):
        if radius[0] > 0 and np.ptp(radius) == 0 and full_turn(angles) is not None:
            raise PatsrError(
                "Its columns could be a radius and an angle, or x and y. Name them in a text file's header."
            )
    return checked(positions * unit)


def _in_table(table: Table, unit: float, notes: list[str]) -> Detectors:
    values = table.values
    headings = table.headings
    if any(name.role in _COORDINATES for name in table.row_headings):
        values = values.T
        headings = table.row_headings
    elif (series := series_in(table.row_headings)) and len(series.numbers or ()) == len(values):
        values = _in_order(values, np.array(series.numbers), "the rows' names", notes)
    if any(name.text for name in headings) and not headings[0].text:  # the index that pandas writes
        headings = [Heading(role="index"), *headings[1:]]
    numbers = [j for j, name in enumerate(headings) if name.role in _NUMBERS and is_numbering(values[:, j])]
    if numbers:
        column = min(numbers, key=lambda j: _NUMBERS.index(headings[j].role))
        values = _in_order(values, values[:, column], f"the column {headings[column].text!r}", notes)
    named = [j for j, name in enumerate(headings) if name.role in _COORDINATES and name.number is None]
    others = [j for j in range(len(headings)) if j not in named + numbers]
    if not named:
        units = {METRES[name.unit] for name in headings if name.unit in METRES}
        if len(units) > 1:
            raise PatsrError("Its columns have different units. Name them x, y and z.")
        values = values[:, others] if numbers else _without_count(values)
        return _only({"": values} if _is_list(values.shape) else {}, units.pop() if units else unit)
    if left_out := [repr(headings[j].text) for j in others]:
        if len(named) == 1:
            raise PatsrError(
                f"Beside {headings[named[0]].text!r}, {left_out[0]} names no axis. Name it x, y or z."
            )
        notes.append(f"Left out as no coordinate: {', '.join(left_out)}.")
    return detectors_at(values[:, named], [headings[j] for j in named], unit)


def _in_order(values: Floats, numbers: Floats, where: str, notes: list[str]) -> Floats:
    """Return the rows in the order of their elements' `numbers`."""
    if (np.diff(numbers) > 0).all():
        return values
    notes.append(f"The detectors are put in the order of {where}.")
    return values[np.argsort(numbers, kind="stable")]


def _without_count(values: Floats) -> Floats:
    """Return unnamed columns without a count of the rows, or ask about a count that could be a position."""
    numbered = values.shape[1] <= 3 and np.array_equal(values[0], np.arange(values.shape[1]))
    if numbered and (values.shape[1] == 3 or (values[1:] != np.round(values[1:])).any(axis=0).all()):
        raise PatsrError("Its first row could number the columns or be a position. Name the columns x and y.")
    counted = values.shape[1] > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all()
    if counted and values.shape[1] == 3:
        raise PatsrError("Its first column could count the rows or be x. Name the columns, or remove it.")
    return values[:, 1:] if counted and len(values) > 3 else values
