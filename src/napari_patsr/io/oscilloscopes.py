"""What oscilloscopes put about the table in their text exports.

Most write a header that `headings` understands. These are the ones that keep the time base in their settings,
write settings beside the table, or put several shots in one column.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from ..core.errors import PatsrError
from .delimited import Table, cells_of, is_number, table_in

_NUMBER = r"([-+]?\d+(?:[.,]\d+(?=[eE]))?(?:\.\d*)?(?:[eE][-+]?\d+)?)"
_SETTINGS_BESIDE = re.compile(r'"?Record Length"?([,;\t])')
_SETTING_CELLS = 3  # a name, a value and a unit
_LONGEST_SETTING = 500  # characters; the settings of eight channels side by side fit
_START_AND_INCREMENT = re.compile(r'([,;\t])[ "]*Start[ "]*\1[ "]*Increment', re.IGNORECASE)
_TIMES_IN_HEADER = re.compile(rf"\W+t0\s*=\s*{_NUMBER}\s*s?\W+tInc\s*=\s*{_NUMBER}.*")


@dataclass(frozen=True)
class TimeBase:
    """What an instrument's settings say of a table's rows.

    Attributes
    ----------
    interval
        From one sample to the next, in seconds.
    start
        The time of sample 0 after the trigger, in seconds.
    shots
        How many records follow one another in each column.
    """

    interval: float | None = None
    start: float | None = None
    shots: int = 1


def export_in(lines: Sequence[str]) -> tuple[Table, TimeBase]:
    """Return the table in any text, with the time base if an oscilloscope wrote it."""
    lines = list(lines)
    settings = "".join(_move_settings_aside(lines) or takewhile(_is_setting, lines))
    stated = _rigol_time_base(lines) or TimeBase(
        # Tektronix and Siglent; Keysight's Infiniium
        _setting(settings, "Sample Interval|XInc"),
        _setting(settings, "XOrg"),
    )
    notes = _trim_keysight(lines)
    table = table_in(lines)
    table = replace(table, notes=(*notes, *table.notes))
    # LeCroy's sequence mode; Tektronix's FastFrame
    shots = int(_setting(settings, "Segments(?=.*SegmentSize)|FastFrame Count") or 1)
    each = _setting(settings, r"Segments\W+\d+\W+SegmentSize|Record Length") or 0
    if each == len(table.values):  # one of them was saved
        shots = 1
    if shots > 1 and shots * each != len(table.values):
        raise PatsrError(
            f"It announces {shots:,} segments of {each:,.0f} samples, and holds {len(table.values):,}."
        )
    return table, replace(stated, shots=max(shots, 1))


def _is_setting(line: str) -> bool:
    return len(line) <= _LONGEST_SETTING and not re.match(r'\s*"?[-+.\d]', line)


def _setting(settings: str, names: str) -> float | None:
    """Return the number after one of the `names` at the start of a line, as in "Sample Interval,CH1:2e-9"."""
    found = re.search(rf'^"?(?:{names})[":,;\t ]+(?:CH\d:\s*)?{_NUMBER}', settings, re.MULTILINE)
    return float(found[1].replace(",", ".")) if found else None


def _move_settings_aside(lines: list[str]) -> list[str]:
    """Take out and return the settings that stand to the left of each channel's times and values.

    Tektronix's TDS, TBS and Windows models write them so, and Siglent's older ones.
    """
    if not lines or not (found := _SETTINGS_BESIDE.match(lines[0])):
        return []
    delimiter = found[1]
    first = cells_of(lines[0], delimiter)
    if len(first) < _SETTING_CELLS + 2 or not (is_number(first[3]) or first[3] == "Source"):
        return []
    starts = [i for i, cell in enumerate(first) if cell == "Record Length"]
    settings = [line for line in lines if not line.startswith(delimiter)]
    if len(starts) == 1 and not any('"' in line for line in settings):
        lines[:] = [line.split(delimiter, _SETTING_CELLS)[-1] for line in lines]
        return settings
    aside = {start + i for start in starts for i in range(-1, _SETTING_CELLS)}
    # The column before a channel's settings goes only if it is empty.
    aside -= {i for i, cell in enumerate(first) if i + 1 in starts and cell}
    for number, line in enumerate(lines):
        lines[number] = ";".join(cell for i, cell in enumerate(cells_of(line, delimiter)) if i not in aside)
    return settings


def _rigol_time_base(lines: list[str]) -> TimeBase | None:
    """Take the start and the increment out of a Rigol's header, and return them."""
    for i, line in enumerate(takewhile(_is_setting, lines[:-1])):
        if found := _TIMES_IN_HEADER.search(line):
            closing = ")" if found[0].startswith(")") else ""  # of the last column's unit
            lines[i] = line[: found.start()] + closing
            return TimeBase(float(found[2].replace(",", ".")), float(found[1].replace(",", ".")))
        if found := _START_AND_INCREMENT.search(line):
            return _take_start_and_increment(lines, i, found[1])
    return None


def _take_start_and_increment(lines: list[str], header: int, delimiter: str) -> TimeBase:
    names, units = ([cell.strip() for cell in cells_of(line, delimiter)] for line in lines[header:][:2])
    place = next((i for i, name in enumerate(names) if name.lower() == "start"), len(units))
    if len(numbers := units[place : place + 2]) < 2 or not all(map(is_number, numbers)):
        raise PatsrError(
            f"Line {header + 2} does not give the start and the increment that are named above it."
        )
    start, interval = (float(number.replace(",", ".")) for number in numbers)
    lines[header] = delimiter.join(["Sequence" if names[0] else "", *names[1:place]])
    lines[header + 1] = delimiter.join(["", *units[1:place]])
    return TimeBase(interval, start)


def _trim_keysight(lines: list[str]) -> list[str]:
    """Take out the first and last rows of an InfiniiVision export if they have a time but no values."""
    if not lines or not lines[0].startswith("x-axis,"):
        return []
    empty = re.compile(r"[-+\d.eE]+,+\s*")
    count = 0
    for rows in (range(2, len(lines)), reversed(range(2, len(lines)))):
        for i in takewhile(lambda i: empty.fullmatch(lines[i]), rows):
            lines[i] = ""
            count += 1
    return [f"{count} rows at its ends have a time but no values, and are left out."] if count else []
