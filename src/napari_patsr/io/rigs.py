"""Rig files: settings that say how to read a lab's files."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..core.acquisition import FIELDS
from ..core.detectors import Detectors
from ..core.errors import PatsrError, check_type
from ..core.options import options_of
from ..core.provenance import Settings
from ..core.scan import Scan
from ..core.steps import Step
from .description import Description, ReadOptions
from .paths import PathLike, existing, file_errors

_MOST_BYTES = 2**26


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
        return Settings.from_json(file.read_text(encoding="utf-8-sig"))


def rig_of(scan: Scan) -> Settings:
    """Say how to read another file from a scan's rig, as it is calibrated now.

    Parameters
    ----------
    scan
        Raw, cleaned or focused. Its shots must not have been averaged.

    Returns
    -------
    Settings
        The one step "read". `write` stores it, and `read` takes it as its rig.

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
    rig: dict[str, Any] = {**scan.acquisition.stated(), **_of_raw_signals(steps)}
    # A table's own time column goes on counting in the next table.
    changed = {name for _, given in steps for name in (*given, given.get("solve"))}
    for name in ("sampling_rate", "time_offset"):
        rig[name] = float(rig[name]) if name in changed or "time_axis" not in read else None
    detectors = scan.detectors
    dead = _left_out(len(detectors.positions), steps)
    if len(dead) > len(detectors.dead):  # the positions of some are not known
        detectors = Detectors(detectors.positions)
    elif not (dead := detectors.dead) and "detectors" in read and read["detectors"].count is None:
        detectors = detectors.with_count(None)  # any number of angles
    return Settings().then("read", **read | rig | {"detectors": detectors, "leave_out": dead or None})


def _of_raw_signals(steps: Sequence[Step]) -> dict[str, Any]:
    """Return the waves and the phase that the user stated. Cleaning changes both in the scan."""
    found: dict[str, Any] = {"waves": None, "phase": None}
    cleaned = False
    for function, given in steps:
        if function == "clean" and not cleaned:
            found["phase"] = given.get("phase", found["phase"])
        cleaned |= function in ("clean", "autofocus")
        if function in ("read", "calibrate"):
            found["waves"] = given.get("waves", found["waves"])
            found["phase"] = found["phase"] if cleaned else given.get("phase", found["phase"])
    return found


def _left_out(kept: int, steps: Sequence[Step]) -> tuple[int, ...]:
    """Return the traces of the file that were left out, so that so many are `kept`."""
    lists = [
        given.get("channels" if function == "leave_out" else "leave_out", ()) for function, given in steps
    ]
    remaining = every = np.arange(kept + sum(map(len, lists)))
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
    return Description.among(steps[0].arguments)
