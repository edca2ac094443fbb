"""Rig files: settings that say how to read a lab's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.acquisition import FIELDS
from ..core.detectors import Detectors
from ..core.errors import PatsrError, check_type
from ..core.geometry import Geometry
from ..core.options import options_of
from ..core.provenance import Settings
from ..core.scan import Scan
from ..core.steps import Step
from .angles import is_ring
from .description import Description, ReadOptions
from .paths import PathLike, existing, file_errors, open_text

_MOST_BYTES = 2**26  # the positions of the most detectors that a scan may have take less
_CLEANING = ("clean", "autofocus")


def read_settings(path: PathLike) -> Settings:
    """Read a rig file or a batch file. Nothing in it is run.

    Parameters
    ----------
    path
        Of JSON that `write` stored.

    Returns
    -------
    Settings
        For `read` as its rig, or for `run_batch`.

    Examples
    --------
    >>> pat.write("steps.json", pat.phantom("two-point").settings)
    >>> pat.read_settings("steps.json").steps[0].function
    'phantom'
    """
    with file_errors(path):
        if (file := existing(path)).stat().st_size > _MOST_BYTES:
            raise PatsrError("It is too large to be settings.")
        with open_text(file) as text:
            return Settings.from_json(text.read())


def rig_of(scan: Scan) -> Settings:
    """Say how to read another file from a scan's rig, as it is calibrated now.

    Parameters
    ----------
    scan
        Raw, cleaned or focused. Its shots must not have been averaged.

    Returns
    -------
    Settings
        The one step "read". `write` stores it, and `read` takes it as its rig. What a table's labels gave,
        such as its angles and its time offset, is left to the next file's.

    Examples
    --------
    >>> np.save("tuesday.npy", np.zeros((400, 2000)))
    >>> rig = pat.rig_of(pat.Scan(np.zeros((400, 2000)), pat.Ring(43.75e-3), sampling_rate=50e6))
    >>> pat.read("tuesday.npy", rig=rig).detectors.radius
    0.04375
    """
    check_type("scan", scan, Scan)
    steps = scan.settings.steps
    if any("average" in given for _, given in steps):
        raise PatsrError("This scan's shots were averaged. Take the rig from the scan before that.")
    since_read = max((i for i, step in enumerate(steps) if step.function == "read"), default=None)
    read = dict(steps[since_read].arguments) if since_read is not None else {}
    read.pop("path", None)
    steps = steps[since_read:]
    for function, given in steps:
        if function == "set_axes":
            read |= given
    rig: dict[str, Any] = {**scan.acquisition.stated()}
    if scan.cleaned or any(step.function in _CLEANING for step in steps):
        rig |= _before_cleaning(steps)
    # A table's own time column goes on counting in the next table.
    changed = {name for _, given in steps for name in (*given, given.get("solve"))}
    for name in ("sampling_rate", "time_offset"):
        rig[name] = float(rig[name]) if name in changed or "time_axis" not in read else None
    detectors = scan.rig_detectors
    dead = detectors.dead
    if len(left_out := _left_out(len(detectors.positions), steps)) > len(dead):
        # Only the working channels' positions were given, so there is no element to mask for the others.
        detectors = Detectors(detectors.positions)
        dead = left_out
    elif "detectors" in read and not any("detectors" in given for _, given in steps[1:]):
        detectors = _as_briefly_as(read["detectors"], detectors)
    return Settings().then("read", **read | rig | {"detectors": detectors, "leave_out": dead or None})


def _as_briefly_as(stated: Geometry, detectors: Geometry) -> Geometry:
    """Return the calibrated `detectors` less what the user left to the file: their number and angles."""
    count = detectors.count if detectors.dead else stated.count
    if not is_ring(stated) or not (circle := detectors.circle):
        return detectors.with_count(count)
    ring = stated.with_radius(circle.radius).with_count(count)
    return ring.with_offsets(detectors.offsets).with_dead(detectors.dead)


def _before_cleaning(steps: Sequence[Step]) -> dict[str, Any]:
    """Return the waves and the phase that the user stated. The scan's own describe its cleaned signals."""
    found: dict[str, Any] = {"waves": None, "phase": None}
    cleaned = False
    for function, given in steps:
        if function == "clean" and not cleaned:
            found["phase"] = given.get("phase", found["phase"])
        cleaned |= function in _CLEANING
        if function in ("read", "calibrate"):
            found["waves"] = given.get("waves", found["waves"])
            found["phase"] = found["phase"] if cleaned else given.get("phase", found["phase"])
    return found


def _left_out(kept: int, steps: Sequence[Step]) -> tuple[int, ...]:
    """Return the traces of the file that were left out, so that so many are `kept`."""
    lists = [
        given.get("channels" if function == "leave_out" else "leave_out", ()) for function, given in steps
    ]
    every = np.arange(kept + sum(map(len, lists)))
    remaining = every
    for channels in lists:
        remaining = np.delete(remaining, [i for i in channels if i < len(remaining)])
    return tuple(np.setdiff1d(every, remaining).tolist())


def description_in(rig: PathLike | Settings) -> Description:
    """Return what a rig or a rig file says."""
    steps = (rig if isinstance(rig, Settings) else read_settings(rig)).steps
    name = "The rig" if isinstance(rig, Settings) else Path(rig).name
    if [step.function for step in steps] != ["read"]:
        raise PatsrError(f"{name}: It is no rig: a rig has the one step 'read'. Save one with pat.rig_of.")
    if unknown := steps[0].arguments.keys() - {"path", *FIELDS, *options_of(ReadOptions)}:
        raise PatsrError(f"{name}: This release does not know its settings {', '.join(sorted(unknown))}.")
    if empty := [key for key, value in steps[0].arguments.items() if value is None]:
        raise PatsrError(f"{name}: Its {empty[0]} has no value. Give it one, or remove it.")
    return Description.among(steps[0].arguments)
