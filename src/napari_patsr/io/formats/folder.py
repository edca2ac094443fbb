"""A folder with one file an angle, as an oscilloscope writes them."""

import re
from collections import Counter
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Any

import numpy as np

from ...core.acquisition import AcquisitionFields
from ...core.errors import PatsrError
from ..format import Trace
from ..recording import Recording
from ..stored import require_room


def named_alike(folder: Path, suffixes: Collection[str] | None) -> list[Path]:
    """Return the files that are named alike but for their numbers."""
    files = [file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$"))]
    files = [file for file in files if suffixes is None or file.suffix.lower() in suffixes]
    stems = {file: "".join(c for c in file.name.lower() if c not in "0123456789.-") for file in files}
    common = Counter(stems.values()).most_common(2)
    if not common or common[0][1] < 4:
        raise PatsrError(
            "It holds no iThera scan, and no series of four or more numbered files, one an angle."
        )
    if len(common) > 1 and common[1][1] >= 4:
        first, second = (next(file.name for file in files if stems[file] == stem) for stem, _ in common)
        raise PatsrError(
            f"It holds two series of files, such as {first} and {second}. Give each its own folder."
        )
    return sorted(file for file in files if stems[file] == common[0][0])


def series(folder: Path, suffixes: Collection[str] | None) -> list[Path]:
    """Return those files in natural order."""
    from natsort import natsort_keygen, ns

    chosen = named_alike(folder, suffixes)
    # Names may hold angles, such as 1.25 and 1.5, or -10 and -5 after a separator.
    signed = any(mark in file.stem for file in chosen for mark in ("_-", " -")) or any(
        f.name[0] == "-" for f in chosen
    )
    decimal = any(re.search(r"\d\.\d", file.stem) for file in chosen)
    key = natsort_keygen(
        lambda file: file.stem.lower(), alg=(ns.FLOAT * decimal) | ns.NOEXP | (ns.SIGNED * signed)
    )
    _require_no_gap(chosen := sorted(chosen, key=key), [key(file)[1::2] for file in chosen])
    return chosen


def _require_no_gap(files: list[Path], numbers: list[tuple[Any, ...]]) -> None:
    """Refuse a count that repeats or skips a number: every later angle would be wrong."""
    for i in range(1, len(files)):
        if numbers[i] == numbers[i - 1]:
            raise PatsrError(f"{files[i - 1].name} and {files[i].name} have the same number. Renumber them.")
    if len({len(each) for each in numbers}) == 1 and numbers[0]:
        for steps in np.diff(numbers, axis=0).T:
            usual = np.median(steps)
            if (
                usual > 0
                and np.isclose(steps, usual).mean() > 0.8
                and steps.min() > 0
                and (gaps := steps > 1.9 * usual).any()
            ):
                before, after = files[gaps.argmax() :][:2]
                raise PatsrError(
                    f"A file is missing between {before.name} and {after.name}. Restore it, or renumber."
                )
            if usual:  # the first number that changes is the count; later ones may be the time of day
                return


def load(folder: Path, files: list[Path], trace_of: Callable[[Path], Trace]) -> Recording:
    """Return the traces of `files` as one sinogram."""
    first, start, stated = trace_of(files[0])
    require_room((len(files), len(first)), 0)
    signals = np.empty((len(files), len(first)), np.float32)
    for row, file in zip(signals, files, strict=True):
        trace, its_start, its_stated = trace_of(file)
        if len(trace) != len(first):
            raise PatsrError(
                f"{file.name} has {len(trace):,} samples, but {files[0].name} has {len(first):,}."
            )
        if abs(its_start - start) > 1 or not _same_time_base(its_stated, stated):
            raise PatsrError(f"{file.name} and {files[0].name} were recorded with different time bases.")
        with np.errstate(over="ignore"):
            row[:] = trace
    return Recording(folder, signals, stated=stated, time=1, first_labels=(0.0, start))


def _same_time_base(one: AcquisitionFields, other: AcquisitionFields) -> bool:
    numbers = [np.array([*stated.values()], float) for stated in (one, other)]
    return one.keys() == other.keys() and np.allclose(numbers[0], numbers[1], rtol=1e-4, atol=1e-12)
