"""A folder with one file an angle, as an oscilloscope writes them."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...core.units import SAMPLE_COUNT
from ..angles import in_degrees
from ..contents import trace_in, traces_in
from ..delimited import MOST_INPUTS
from ..description import ReadOptions
from ..format import Trace
from ..headings import VOLTS
from ..recording import Recording
from ..stored import require_room

_FEWEST_FILES = 4
_MOST_NAMED = 4  # files in a note; the rest are counted
_EARLIEST_TIME = 10_000  # 01:00:00 as a number; a count starts lower
# What an oscilloscope saves beside its waveforms, with numbers from the same counter.
_COMPANIONS = (".png", ".bmp", ".jpg", ".jpeg", ".gif", ".set", ".scp", ".stp", ".lss")
_SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_COPY = re.compile(r" ?\((\d+)\)$")  # as in "shot (2)"
_TIME_OF_DAY = re.compile(r"(?<!\d)(?:\d{8})?(?!00)(?:[01]\d|2[0-3])([-_.:]?)[0-5]\d\1[0-5]\d(?!\d)")
_NUMBER = r"([^-\d]?)(-*)(\d+(?:\.\d+)?)"  # with the character and the dashes before it
_DEGREES = re.compile(rf"{_NUMBER}[ _]?(?:deg|°)")
_GAP = 1.9  # usual steps between two numbers; angles that are rounded in a name step by less
_SAME_RATE = 1e-4  # between the files of a scan, whose times are printed with few digits


def _files(folder: Path) -> list[Path]:
    return sorted(
        file
        for file in folder.iterdir()
        if not file.name.startswith((".", "~$")) and file.name.lower() not in _SYSTEM_FILES and file.is_file()
    )


def _pattern(stem: str) -> str:
    """Return what is left of a name without its numbers."""
    return re.sub(r"[-.\d]", "", _COPY.sub("", stem.lower()))


def _groups(files: Sequence[Path], suffixes: Collection[str] | None) -> list[list[Path]]:
    """Return the series of files that are named alike but for their numbers, longest first."""
    groups = defaultdict(list)
    for file in files:
        if suffixes is None or file.suffix.lower() in suffixes:
            groups[_pattern(file.stem), _pattern(file.suffix)].append(file)
    series = [group for group in groups.values() if len(group) >= _FEWEST_FILES]
    if not (series := [group for group in series if group[0].suffix.lower() not in _COMPANIONS]):
        raise PatsrError(
            "It holds no iThera scan, and no series of four or more numbered files, one an angle."
        )
    return sorted(series, key=len, reverse=True)


def named_alike(folder: Path, suffixes: Collection[str] | None) -> list[Path]:
    """Return the most files that are named alike but for their numbers. None of them is opened."""
    return _groups(_files(folder), suffixes)[0]


def load(folder: Path, suffixes: Collection[str] | None, options: ReadOptions) -> Recording:
    """Return the traces of a folder's numbered files as one sinogram."""
    every = _files(folder)
    groups = _groups(every, suffixes)
    if len(groups) > 1:  # one may be of settings
        groups = [group for group in groups if _trace_lengths(group[0], options)] or groups[:1]
    if len(groups) > 1:
        raise _two_series(groups[0][0], groups[1][0])
    files = _in_order(groups[0])
    first = trace_in(files[0], options)
    notes = _others(every, files, len(first.values), suffixes, options)
    require_room((len(files), len(first.values)), 0)
    signals = np.empty((len(files), len(first.values)), np.float32)
    units = []
    angles = []
    for row, file in zip(signals, files, strict=True):
        trace = first if file is files[0] else trace_in(file, options)
        _require_alike(trace, file, first, files[0])
        units.append(VOLTS.get(trace.name.unit))
        angles.append(trace.angle)
        with np.errstate(over="ignore"):
            row[:] = trace.values
    if len(set(units)) > 1 and None not in units:  # a PicoScope's unit follows its range
        signals *= np.array(units, np.float32)[:, None]
        notes.append("Its files have different units, and are all read in volts.")
    degrees = _degrees_in(files)
    if first.angle and all(angles):
        degrees = in_degrees(np.array([angle[0] for angle in angles if angle]), first.angle[1])
    notes += [f"In {files[0].name} and others like it: {note}" for note in first.notes]
    return Recording(
        folder,
        signals,
        stated=first.stated,
        time=1,
        first_labels=(0.0, first.start),
        angles=degrees,
        notes=tuple(notes),
    )


def _two_series(one: Path, other: Path) -> PatsrError:
    return PatsrError(
        f"It holds two series of files, such as {one.name} and {other.name}. Give each its own folder."
    )


def _trace_lengths(file: Path, options: ReadOptions) -> set[int]:
    """Return those of a file that could be a shot; none for notes, settings or a whole sinogram."""
    try:
        traces = traces_in(file, options)
    except PatsrError:
        return set()
    lengths = {len(trace.values) for trace in traces.values() if len(trace.values) >= SAMPLE_COUNT.low}
    return lengths if len(traces) <= MOST_INPUTS else set()


def _others(
    every: Sequence[Path],
    series: Sequence[Path],
    samples: int,
    suffixes: Collection[str] | None,
    options: ReadOptions,
) -> list[str]:
    """Return the note on the files outside the `series`, or refuse one that could be a shot of it."""
    others = sorted(set(every) - set(series))
    stems = {file.stem.lower() for file in series}
    suffix = series[0].suffix.lower()
    start = re.match(r"\D*", _COPY.sub("", series[0].stem.lower()))[0]  # type: ignore[index]
    for file in others:
        name = file.name.lower()
        is_other_form = file.stem.lower() in stems and file.suffix.lower() != suffix  # of the same shot
        if is_other_form or file.suffix.lower() in _COMPANIONS:
            continue
        numbered = re.match(rf"{re.escape(start)}[ (]*-?\d", name) and (start or suffix in name)
        if suffixes is None:  # any bytes are raw values
            like_a_shot = file.stat().st_size == series[0].stat().st_size
        else:
            like_a_shot = file.suffix.lower() in suffixes and samples in _trace_lengths(file, options)
        if numbered or like_a_shot:
            raise PatsrError(
                f"{file.name} may be a shot, but is not named like the others, such as {series[0].name}. "
                "Rename it to its place among them, or move it out."
            )
    names = ", ".join(file.name for file in others[:_MOST_NAMED])
    if len(others) > _MOST_NAMED:
        names += f" and {len(others) - _MOST_NAMED} more"
    return [f"Left out as no shot: {names}."] if others else []


def _numbers_in(files: Sequence[Path]) -> Floats:
    """Return the numbers in the names, as ``(file, number)``. They may be angles, such as 1.25 and -10."""
    stems = [file.name if file.suffix[1:].isdecimal() else file.stem for file in files]  # "shot.001"
    copies = {int(found[1]) for stem in stems if (found := _COPY.search(stem))}
    if copies:  # the original, which has no number, comes before its copies
        first = 0 if 1 in copies else 1
        stems = [stem if _COPY.search(stem) else f"{stem} ({first})" for stem in stems]
    timed = _are_timed(files)
    fields = [re.findall(r"([^-\d]?)(-*)(\d+)" if timed else _NUMBER, stem) for stem in stems]
    for file, own in zip(files, fields, strict=True):
        if len(own) != len(fields[0]):
            raise PatsrError(f"{files[0].name} and {file.name} are not numbered alike. Renumber them.")
    return np.array([_signed(field) for field in zip(*fields, strict=True)]).reshape(-1, len(files)).T


def _signed(field: Sequence[Sequence[str]]) -> Floats:
    """Return one number of each name, given with the character and the dashes before it.

    Dashes that every name has are hyphens, unless a separator stands before them, as in "at_-10".
    """
    numbers = np.array([float(digits) for _, _, digits in field])
    dashes = np.array([len(dashes) for _, dashes, _ in field])
    all_negative = (dashes == 1).all() and numbers.all() and field[0][0] in ("_", " ", "=")
    return np.where((dashes > dashes.min()) | all_negative, -numbers, numbers)


def _in_order(files: Sequence[Path]) -> list[Path]:
    """Return the files in the order of the number that counts them, or else of their time of day."""
    numbers = _numbers_in(files)
    order = sorted(range(len(files)), key=numbers.tolist().__getitem__)
    files = [files[i] for i in order]
    columns = numbers[order].T
    if (same := ~np.diff(columns).any(axis=0)).any():
        one, other = files[int(same.argmax()) :][:2]
        raise PatsrError(f"{one.name} and {other.name} have the same number. Renumber them.")
    counts = [column for column in columns if len(np.unique(column)) == len(files)]
    if _are_timed(files):  # the time of day has gaps, and only a count that follows it can be checked
        counts = [column for column in counts if _is_count(column)]
        if not counts:
            return files
    if not counts:
        first = next(column for column in columns if np.ptp(column))
        last = next(column for column in columns[::-1] if np.ptp(column))
        shorter = min(first, last, key=lambda column: len(np.unique(column)))
        raise _two_series(files[0], files[int((shorter != shorter[0]).argmax())])
    # Beside the count, a name may hold a pulse energy or an angle.
    count = min(counts, key=_unevenness)
    files = [files[i] for i in np.argsort(count)]
    _require_no_gap(files, np.sort(count))
    return files


def _are_timed(files: Sequence[Path]) -> bool:
    """Tell whether the names hold a time of day that changes."""
    times = {tuple(found[0] for found in _TIME_OF_DAY.finditer(file.stem)) for file in files}
    return () not in times and len(times) > 1


def _is_count(numbers: Floats) -> bool:
    steps = np.diff(numbers)
    return bool(steps.min() > 0 and np.median(steps) == 1 and numbers[0] < _EARLIEST_TIME)


def _degrees_in(files: Sequence[Path]) -> Floats | None:
    """Return the angles in names such as "shot_22.5deg"."""
    found = [_DEGREES.search(file.stem.lower()) for file in files]
    if not all(found):
        return None
    degrees = _signed([one.groups() for one in found if one])
    return degrees if np.ptp(degrees) else None


def _unevenness(numbers: Floats) -> float:
    steps = np.diff(np.sort(numbers))
    return float((~np.isclose(steps, np.median(steps))).mean())


def _require_no_gap(files: Sequence[Path], numbers: Floats) -> None:
    """Refuse a count that skips a number or has an extra one: every later angle would be wrong."""
    steps = np.diff(numbers)
    usual = np.quantile(steps, 0.5, method="lower")
    if (gaps := steps > _GAP * usual).any():
        before, after = files[int(gaps.argmax()) :][:2]
        raise PatsrError(
            f"A file is missing between {before.name} and {after.name}. Restore it, or renumber."
        )
    if steps.min() < usual / 2:
        before, after = files[int(steps.argmin()) :][:2]
        raise PatsrError(
            f"{before.name} and {after.name} are numbered closer than the others. Renumber them."
        )


def _require_alike(trace: Trace, file: Path, first: Trace, first_file: Path) -> None:
    if len(trace.values) != len(first.values):
        raise PatsrError(
            f"{file.name} has {len(trace.values):,} samples, but {first_file.name} has {len(first.values):,}."
        )
    # An oscilloscope places the trigger between two samples, anew for each shot.
    if abs(trace.start - first.start) > 1 or not _same_time_base(trace.stated, first.stated):
        raise PatsrError(f"{file.name} and {first_file.name} were recorded with different time bases.")


def _same_time_base(one: AcquisitionFields, other: AcquisitionFields) -> bool:
    if one == other:
        return True
    numbers = [np.array([*stated.values()], float) for stated in (one, other)]
    return one.keys() == other.keys() and np.allclose(numbers[0], numbers[1], rtol=_SAME_RATE, atol=1e-12)
