"""Rig files: settings that say how to read a lab's files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.detectors import Detectors, Geometry, Ring
from ..core.errors import PatsrError, check_type
from ..core.provenance import Settings
from ..core.scan import Scan
from .paths import PathLike, existing, file_errors

# The arguments of `read` that open a file, and those that make a scan of it.
LAYOUT = ("dtype", "shape", "header")
OF_SCAN = (
    "detectors",
    "sampling_rate",
    "sound_speed",
    "time_offset",
    "transducer",
    "waves",
    "phase",
    "time_axis",
    "leave_out",
)
_MOST_BYTES = 2**26


def read_settings(path: PathLike) -> Settings:
    """Read a rig file or a batch file. Nothing in it is run."""
    with file_errors(path):
        if (file := existing(path)).stat().st_size > _MOST_BYTES:
            raise PatsrError("It is too large to be settings.")
        return Settings.from_json(file.read_text(encoding="utf-8-sig"))


def rig_of(scan: Scan) -> Settings:
    """Return how to read another file from a scan's rig, as it is calibrated now. `write` stores that."""
    check_type("scan", scan, Scan)
    steps = scan.settings.steps
    if any("average" in given for _, given in steps):
        raise PatsrError("This scan's shots were averaged. Take the rig from the scan before that.")
    arguments: dict[str, Any] = {}
    left_out: list[tuple[int, ...]] = []
    for function, given in steps:
        if function == "read":
            arguments = {name: value for name, value in given.items() if name != "path"}
            left_out = [given.get("leave_out", ())]
        left_out += [given["channels"]] if function == "leave_out" else []
    detectors, dead = _as_stated(scan.detectors, arguments.get("detectors"), left_out)
    changed = {name for _, given in steps for name in (*given, given.get("solve"))} | {"sound_speed"}
    # A table's own time column goes on counting in the next table.
    timing = {
        name: float(v) for name, v in scan.timing.items() if name in changed or "time_axis" not in arguments
    }
    rig = {"detectors": detectors, "transducer": scan.transducer, "leave_out": dead or None}
    return Settings().then("read", **arguments | timing | rig)


def _as_stated(
    detectors: Geometry, stated: Geometry | None, left_out: list[tuple[int, ...]]
) -> tuple[Geometry, tuple[int, ...]]:
    """Return the detectors in the brief form that was `stated`, if that still fits, and the dead channels."""
    kept = every = np.arange(len(detectors.positions) + sum(map(len, left_out)))
    for channels in left_out:
        kept = np.delete(kept, channels)
    dead = tuple(np.setdiff1d(every, kept).tolist())
    if stated is None:
        return detectors, dead
    if not dead:
        if stated.count is None and not isinstance(detectors, Detectors):
            detectors = replace(detectors, count=None)  # any number of angles
        return detectors, dead
    whole = stated if isinstance(stated, Detectors) else replace(stated, count=len(every))
    if isinstance(whole, Ring) and detectors.circle:
        whole = whole.with_radius(round(detectors.circle.radius, 10))
    fits = whole.count == len(every) and np.allclose(whole.positions[kept], detectors.positions, 0, 1e-9)
    return whole if fits else detectors, dead


def overridden(rig: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return a rig's arguments with the `given` ones in their place."""
    dead = set(rig.get("leave_out", ()))
    other = "detectors" not in given and set(given.get("leave_out", dead)) != dead
    if dead and other and isinstance(rig.get("detectors"), Detectors):
        raise PatsrError(
            "This rig's positions go with its own dead channels. To leave out others, give the detectors too."
        )
    return rig | given


def arguments_of(rig: PathLike | Settings) -> dict[str, Any]:
    """Return the arguments of `read` in a rig or a rig file."""
    steps = (rig if isinstance(rig, Settings) else read_settings(rig)).steps
    name = "The rig" if isinstance(rig, Settings) else Path(rig).name
    if [step.function for step in steps] != ["read"]:
        raise PatsrError(f"{name}: It is no rig: a rig has the one step 'read'. Save one with pat.rig_of.")
    if unknown := steps[0].arguments.keys() - {"path", "variable", *LAYOUT, *OF_SCAN}:
        raise PatsrError(f"{name}: This release does not know its settings {', '.join(sorted(unknown))}.")
    return {key: value for key, value in steps[0].arguments.items() if key != "path"}
