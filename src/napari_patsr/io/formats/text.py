"""Tables of numbers in plain text, as oscilloscopes, MATLAB and spreadsheets save them."""

import csv
import re
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats, require_memory
from ...core.errors import PatsrError
from ..format import Format, ShapeTest, Trace
from ..recording import Recording

_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|[.,]\d+|nan|inf)([eE][-+]?\d+)?\s*", re.IGNORECASE)
_COMMENT = re.compile(r"\s*(%|#(?![A-Z/0]+[!?]|N/A))")  # but not a spreadsheet's #DIV/0! or #N/A
_EDGES = " \t\r;,"

Line = tuple[int, str]


class Table(NamedTuple):
    """A table's values, with where the labels of its rows and columns start, in steps, and those steps."""

    values: Floats
    starts: tuple[float, float]
    steps: tuple[float, float]

    def timing(self, axis: int) -> AcquisitionFields:
        """Return the sampling rate, if the labels along `axis` can only be seconds."""
        step = self.steps[axis]
        return {"sampling_rate": float(f"{1 / step:.6g}")} if 1e-11 <= step <= 1e-6 else {}


class _Labels(NamedTuple):
    start: float
    step: float


def load(path: Path, variable: str | None) -> list[Recording]:
    """Return the table as a sinogram."""
    found = table(path)
    time = next((axis for axis in (0, 1) if found.timing(axis)), None)
    stated = {} if time is None else found.timing(time)
    return [Recording(path, found.values, stated=stated, time=time, first_labels=found.starts)]


def arrays(path: Path, wanted: ShapeTest) -> dict[str, Floats]:
    """Return the table, which has no name, if its shape is `wanted`."""
    values = numbers(path)
    return {"": values} if wanted(values.shape) else {}


def traces(path: Path) -> dict[str, Trace]:
    """Return the table's columns, or its rows if they are longer, by their numbers from 1."""
    found = table(path)
    along = int(found.values.shape[1] > len(found.values))
    return {
        str(number): Trace(values, found.starts[along], found.timing(along))
        for number, values in enumerate(found.values if along else found.values.T, 1)
    }


def table(path: Path) -> Table:
    """Return the table, less any title, header, footer and labels of rows or columns."""
    values, columns = _read(path)
    rows = _labels(values[1:, 0]) if values.shape[1] > 1 else None
    if columns is None and len(values) > 1 and (columns := _labels(values[0, rows is not None :])):
        values = values[1:]
    # Times may also come last, or before each channel.
    some = values[:: len(values) // 16 + 1]
    rising: Any = np.flatnonzero((np.diff(some, axis=0) >= 0).all(axis=0)) if values.shape[1] > 1 else []
    ramps = {int(i): labels for i in {*rising, *[0] * bool(rows)} if (labels := _labels(values[:, i]))}
    rows = ramps[min(ramps)] if ramps else None
    values = (
        values[:, 1:] if list(ramps) == [0] else np.delete(values, list(ramps), axis=1) if ramps else values
    )
    starts, steps = zip(*(labels or _Labels(0.0, 0.0) for labels in (rows, columns)), strict=True)
    return Table(values, starts, steps)


def numbers(path: Path) -> Floats:
    """Return the table with its even columns, such as a line's x. A count of the rows goes."""
    values, _ = _read(path)
    counted = values.shape[1] > 2 and values[0, 0] in (0, 1) and (np.diff(values[:, 0]) == 1).all()
    if counted and values.shape[1] == 3:
        raise PatsrError("Its first column could count the rows or be x. Remove it, or add a column for z.")
    return values[:, 1:] if counted else values


def is_ramp(values: Floats) -> bool:
    """Tell evenly spaced labels, such as times, from a signal."""
    return _labels(values.astype(float)) is not None


def _read(path: Path) -> tuple[Floats, _Labels | None]:
    """Return the numbers, and the labels in a header that has a corner cell."""
    require_memory(6 * path.stat().st_size, "This table", "Save it as .npy or .mat.")
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        plain = (
            line.rstrip("\n").replace("\N{MINUS SIGN}", "-").replace("\N{NO-BREAK SPACE}", " ")
            for line in file
        )
        lines = [(number, line) for number, line in enumerate(plain, 1) if line.strip(_EDGES + '"')]
    if any("\0" in line for _, line in lines):
        raise PatsrError(
            "It is not UTF-8 text. Save it as CSV UTF-8, or give a binary file its own extension."
        )
    lines = [(number, line) for number, line in lines if not _COMMENT.match(line)]
    if not lines:
        raise PatsrError("It holds no table of numbers.")
    middle = len(lines) // 2
    delimiter = _delimiter(max((line for _, line in lines[middle : middle + 3]), key=len))
    width = max(len(_cells(line, delimiter)) for _, line in lines[middle : middle + 3])

    def is_data(line: Line) -> bool:
        """Tell a row of the table, even a damaged one, from a line of prose or of settings."""
        cells = _cells(line[1], delimiter)
        return 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > min(width, max(len(cells), 6))

    first = next((i for i, line in enumerate(lines) if is_data(line)), None)
    if first is None:
        raise PatsrError("It holds no table of numbers.")
    names = _cells(lines[first - 1][1], delimiter) if first and delimiter else []
    if width < len(names) <= len(lines[first][1].split(delimiter)):
        raise PatsrError(
            f"The column {names[width].strip()[:40]!r} is empty. Fill a dead channel with zeros."
        )
    lines = lines[first : next(i for i in range(len(lines), 0, -1) if is_data(lines[i - 1]))]

    # A numeric header has an empty or named corner, or none; labels of rows may be names.
    corners = [_NUMBER.fullmatch(_cells(line, delimiter)[0]) for _, line in lines[:2] + lines[-1:]]
    header = _cells(lines[0][1], delimiter)[1:]
    columns = None
    if not corners[0] and all(map(_NUMBER.fullmatch, header)):
        columns = _labels(np.array([float(cell.replace(",", ".")) for cell in header]))
        lines = lines[columns is not None :]
    return _parse(lines, delimiter, named_rows=not any(corners[1:])), columns


def _delimiter(line: str) -> str | None:
    """Return what separates the cells of a typical `line`. None is any run of blanks."""
    line = re.sub(r'"[^"]*"', "0", line).strip(_EDGES)
    if found := next((mark for mark in ";|" if mark in line), None):
        return found
    return "," if "," in line and not re.search(r"\d\s+[-+\d]", line) else "\t" if "\t" in line else None


def _cells(line: str, delimiter: str | None) -> list[str]:
    line = line.rstrip(_EDGES)
    if '"' in line:
        return next(csv.reader([line], delimiter=delimiter or " ", skipinitialspace=True))
    return line.split(delimiter)


def _parse(lines: list[Line], delimiter: str | None, *, named_rows: bool) -> Floats:
    rows = [line.rstrip(_EDGES) for _, line in lines]
    if named_rows or any('"' in row for row in rows):
        rows = [";".join(_cells(row, delimiter)[named_rows:]) for row in rows]
        delimiter = ";"
    if delimiter != "," and any("," in row for row in rows):
        _require_decimal_commas(rows, lines, delimiter)
        rows = [row.replace(",", ".") for row in rows]
    try:
        # Between a generator's rows, a window's thread can have Python's lock.
        return np.loadtxt((row for row in rows), delimiter=delimiter, comments=None, ndmin=2)
    except ValueError as error:
        width = len(rows[len(rows) // 2].split(delimiter))
        for (number, _), row in zip(lines, rows, strict=True):
            if len(cells := row.split(delimiter)) != width:
                raise PatsrError(
                    f"Line {number} has {len(cells)} values, but other rows have {width}."
                ) from error
            if (
                bad := next((c for c in cells if not _NUMBER.fullmatch(c) or c.count(".") > 1), None)
            ) is not None:
                raise PatsrError(
                    f"Line {number} holds {bad.strip()[:40]!r}, which is not a number."
                ) from error
        raise


def _require_decimal_commas(rows: list[str], lines: list[Line], delimiter: str | None) -> None:
    """Refuse commas that may be separating thousands."""
    mixed = any("." in row for row in rows)
    if not mixed and any(re.search(r"(?<!\d)0?,|\d{4},|,(?!\d{3}(?![\deE]))", row) for row in rows):
        return
    cells = (
        (number, cell) for (number, _), row in zip(lines, rows, strict=True) for cell in row.split(delimiter)
    )
    number, cell = next((number, cell) for number, cell in cells if "," in cell)
    raise PatsrError(
        f"Line {number} holds {cell.strip()[:40]!r}, whose comma could mark decimals or thousands. "
        "Save the table with decimal points and no thousands separators."
    )


def _labels(labels: Floats) -> _Labels | None:
    """Return where evenly spaced `labels` start, in steps from zero, and their step; None for a signal."""
    if len(labels) < 8 or not np.isfinite(labels).all() or labels[-1] == labels[0]:
        return None
    even, step = np.linspace(labels[0], labels[-1], len(labels), retstep=True)
    if np.abs(labels - even).max() <= 0.25 * abs(step):
        counted = labels[0] == 1 and step == 1
        return _Labels(0.0 if counted else round(float(labels[0] / step), 3), float(step))
    # Labels printed with too few digits climb in stairs. They give no exact step.
    stairs = np.diff(labels)
    if stairs.min() < 0 or not np.abs(labels - even).max() <= stairs.max() < np.ptp(labels) / 7:
        return None
    step, start = np.polyfit(np.arange(len(labels)), labels, 1)
    return _Labels(0.0 if labels[0] == 0 else round(start / step, 1), 0.0)


FORMAT = Format(load, arrays, traces)
