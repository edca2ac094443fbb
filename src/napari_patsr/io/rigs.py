"""Rig files: settings that say how to read a lab's files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.detectors import Detectors, Line, Ring
from ..core.errors import PatsrError, check_type
from ..core.scan import Scan
from ..core.settings import Settings
from .paths import PathLike, blaming, existing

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
    with blaming(path):
        if (file := existing(path)).stat().st_size > _MOST_BYTES:
            raise PatsrError("It is too large to be settings.")
        return Settings.from_json(file.read_text(encoding="utf-8-sig"))


def rig_of(scan: Scan) -> Settings:
    """Return how to read another file from a scan's rig, as it is calibrated now. `write` stores that."""
    check_type("scan", scan, Scan)
    arguments: dict[str, Any] = {}
    left_out: list[tuple[int, ...]] = []
    for function, given in scan.settings.steps:
        if function == "read":
            arguments, left_out = (
                {k: v for k, v in given.items() if k != "path"},
                [given.get("leave_out", ())],
            )
        left_out += [given["channels"]] if function == "leave_out" else []
        if "average" in given:
            raise PatsrError("This scan's shots were averaged. Take the rig from the scan before that.")
    kept = every = np.arange(len(scan.detectors.positions) + sum(map(len, left_out)))
    for channels in left_out:
        kept = np.delete(kept, channels)
    detectors, dead = scan.detectors, tuple(np.setdiff1d(every, kept).tolist())
    if dead and isinstance(
        whole := arguments.get("detectors"), Ring | Line | Detectors
    ):  # say it briefly if that is the same
        whole = whole if isinstance(whole, Detectors) else replace(whole, count=len(every))
        whole = (
            whole.with_radius(round(detectors.circle.radius, 10))
            if isinstance(whole, Ring) and detectors.circle
            else whole
        )
        detectors = (
            whole
            if whole.count == len(every) and np.allclose(whole.positions[kept], detectors.positions, 0, 1e-9)
            else detectors
        )
    if (
        not isinstance(detectors, Detectors)
        and not dead
        and not getattr(arguments.get("detectors"), "count", True)
    ):
        detectors = replace(detectors, count=None)  # any number of angles
    steps = scan.settings.steps
    changed = {name for _, given in steps for name in (*given, given.get("solve"))}
    # A table's own time column goes on counting in the next table.
    timing = [
        name for name in ("sampling_rate", "time_offset") if name in changed or "time_axis" not in arguments
    ]
    arguments |= {name: float(getattr(scan, name)) for name in ("sound_speed", *timing)}
    arguments |= {"detectors": detectors, "transducer": scan.transducer, "leave_out": dead or None}
    return Settings().then("read", **arguments)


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
