"""What a file holds before anyone has said how it was taken."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats, as_planes, require_finite, require_memory
from ..core.detectors import Geometry, recognise
from ..core.errors import SAMPLING_RATE, PatsrError, check_choice
from ..core.scan import Scan
from ..core.settings import Settings, stamped


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals from a file, with whatever the file says about them.

    Attributes
    ----------
    variable
        The signals' name, in a file that can hold several arrays.
    stated
        Arguments of `Scan` that the file gives.
    ordered
        Whether the axes are known to be ``(..., detector, time)``.
    first_labels
        For a table, where the evenly spaced labels of its rows and its columns start, in steps.
    history
        How the stored scan was made.
    """

    path: Path
    signals: Floats = field(repr=False)
    variable: str | None = None
    stated: Mapping[str, Any] = field(default_factory=dict)
    ordered: bool = False
    first_labels: tuple[float, float] = (0.0, 0.0)
    history: Settings = field(default_factory=Settings, repr=False)

    def __post_init__(self) -> None:
        signals = as_planes(
            "scan", self.signals if self.ordered else np.squeeze(self.signals), "(detector, time)"
        )
        require_finite("scan", signals)
        object.__setattr__(self, "signals", signals)

    def time_axis(self, count: int | None = None) -> int | None:
        """Return the axis of time if the shape settles it: by far the longest that is not `count` long."""
        shape = list(self.signals.shape)
        if self.ordered:
            return len(shape) - 1
        if count in shape and shape.count(count) == 1:
            shape[shape.index(count)] = 0
        second, longest = sorted(shape)[-2:]
        return shape.index(longest) if longest >= 2 * second else None

    def scan(self, time_axis: int | None = None, **given: Any) -> Scan:
        """Return the scan, with the `given` arguments of `Scan` in place of the file's."""
        given = {name: value for name, value in given.items() if value is not None}
        rig = {**self.stated, **given}
        if missing := [name for name in ("detectors", "sampling_rate") if name not in rig]:
            examples = {
                "detectors": "detectors=pat.Ring(radius=45e-3)",
                "sampling_rate": "sampling_rate=50e6",
            }
            raise PatsrError(
                f"The file does not state its {' or '.join(name.replace('_', ' ') for name in missing)}. "
                f"Give them, for example {', '.join(examples[name] for name in missing)}."
            )
        signals = self.signals
        if not self.ordered:
            detector_axis, time_axis = self._axes(recognise(rig["detectors"]), time_axis)
            signals = np.ascontiguousarray(np.moveaxis(signals, (detector_axis, time_axis), (-2, -1)))
            given["time_axis"] = time_axis
            if signals.ndim == 2 and self.first_labels[time_axis]:
                rate = SAMPLING_RATE.check("sampling rate", rig["sampling_rate"])
                rig.setdefault("time_offset", self.first_labels[time_axis] / rate)
        scan = Scan(signals, **rig)
        given["sound_speed"] = scan.sound_speed
        return stamped(scan, self.history.then("read", path=str(self.path), variable=self.variable, **given))

    def _axes(self, detectors: Geometry, time_axis: int | None) -> tuple[int, int]:
        shape, count = self.signals.shape, detectors.count
        if count is not None and count not in shape:
            raise PatsrError(
                f"There are {count} detectors, but the array's shape is {shape}. Correct the count."
            )
        if time_axis is None and (time_axis := self.time_axis(count)) is None:
            raise PatsrError(
                f"Time could run along more than one axis of an array of shape {shape}. "
                "Give the number of detectors, or the time axis."
            )
        check_choice("time axis", time_axis, range(-len(shape), len(shape)))
        time_axis = int(time_axis) % len(shape)
        others = [axis for axis in range(len(shape)) if axis != time_axis and count in (None, shape[axis])]
        if len(others) != 1 and not (others and time_axis == len(shape) - 1):
            raise PatsrError(
                f"With time along axis {time_axis} of the shape {shape}, no one axis is the detectors'. "
                "Give the right number of detectors."
            )
        return others[-1], time_axis


def require_room(shape: tuple[int, ...], itemsize: int) -> None:
    """Refuse an array that a header announces, if it and its float32 copy would not fit."""
    size = (itemsize + 4) * float(np.prod(shape, dtype=float))
    require_memory(size, f"An array of shape {shape}", "Split the file.")


def choose(shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> list[str]:
    """Return `variable`, or else the names of all the arrays that could be sinograms."""
    listed = ", ".join(f"{name} {shape}" for name, shape in list(shapes.items())[:12]) or "none"
    if variable is not None:
        if variable not in shapes:
            raise PatsrError(f"There is no numeric variable {variable!r}. Its numeric variables: {listed}.")
        return [variable]
    # Axes, settings and lists of positions are three wide at most.
    if not (names := [name for name, shape in shapes.items() if sum(length > 3 for length in shape) >= 2]):
        raise PatsrError(f"It holds no matrix of signals. Its numeric variables: {listed}.")
    return names
