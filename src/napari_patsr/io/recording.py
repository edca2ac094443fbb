"""What a file holds before anyone has said how it was taken."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.acquisition import REQUIRED, Acquisition, AcquisitionFields
from ..core.arrays import Array, require_finite, require_planes
from ..core.channels import check_channels
from ..core.errors import PatsrError, check_choice
from ..core.geometry import Geometry, recognise
from ..core.provenance import Settings, with_settings
from ..core.scan import Scan
from ..core.units import SAMPLING_RATE
from .description import Description, ReadOptions

_LONG = 512  # samples; an axis this long could be time in its own right


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals from a file, with whatever the file says about them.

    Attributes
    ----------
    variable
        The signals' name, in a file that can hold several arrays.
    stated
        What the file says of the acquisition.
    extras
        Other arguments of `Scan` that it gives, such as the axes and the pulse energies.
    ordered
        Whether the axes are known to be ``(..., detector, time)``.
    column_major
        Whether the file stores the first axis fastest, as MATLAB does.
    counts
        Whether the file holds whole numbers, so that none can be NaN.
    time
        The axis of time, if the file tells.
    stacked
        How many of the last axes the file says are frames, as a MATLAB cell array does.
    why_no_ring
        The refusal of a `Ring`, where the traces are known not to go round in order.
    first_labels
        For a table, where the evenly spaced labels of its rows and its columns start, in steps.
    opened_with
        The options that the file was opened with.
    history
        How the stored scan was made.
    """

    path: Path
    signals: Array = field(repr=False)
    variable: str | None = None
    stated: AcquisitionFields = field(default_factory=AcquisitionFields)
    ordered: bool = False
    column_major: bool = False
    counts: bool = False
    time: int | None = None
    stacked: int = 0
    why_no_ring: str | None = None
    first_labels: tuple[float, float] = (0.0, 0.0)
    opened_with: ReadOptions = ReadOptions()
    extras: Mapping[str, Any] = field(default_factory=dict)
    history: Settings = field(default_factory=Settings, repr=False)
    _arranged: dict[object, Array] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        signals = self.signals if self.ordered else self.signals.squeeze()
        require_planes("scan", signals, "(detector, time)")
        object.__setattr__(self, "signals", signals)

    @property
    def complete(self) -> bool:
        """Whether the file says all that a scan needs."""
        return self.ordered and all(name in self.stated for name in REQUIRED)

    @cached_property
    def shown(self) -> Array:
        """The signals with the axes of a stored frame last."""
        return self.signals.T if self.column_major and self.signals.ndim > 2 else self.signals

    def time_axis(self, count: int | None = None) -> int | None:
        """Return the axis of time if the file or the shape settles it.

        It is by far the longest axis that is not `count` long. In a stack with as many frames as samples,
        it is the one along which a frame is stored.
        """
        shape = list(self.signals.shape[: self.signals.ndim - self.stacked])
        if self.ordered or self.time is not None:
            return len(shape) - 1 if self.time is None else self.time
        if count in shape and shape.count(count) == 1:
            shape[shape.index(count)] = 0
        second, longest = sorted(shape)[-2:]
        clear = shape.index(longest) if longest >= 2 * second else None
        across, along = sorted(
            (0, 1) if self.column_major else (len(shape) - 2, len(shape) - 1), key=shape.__getitem__
        )
        if len(shape) == 2 or shape[along] < max(_LONG, 2 * shape[across]):
            return clear
        return along if clear in (None, along) else None

    def scan(self, description: Description | None = None) -> Scan:
        """Return the scan, with what a `description` states in place of what the file does."""
        description = description or Description()
        given = description.stated.copy()
        stated = self.stated | given
        _require_stated(stated)
        detectors = recognise(stated["detectors"])
        if self.why_no_ring and "radius" in detectors.stored_fields():
            raise PatsrError(self.why_no_ring)
        dead = description.options.leave_out or ()
        detector_axes, time_axis = self._axes(
            self._trace_count(detectors, dead), description.options.time_axis
        )
        signals = self._arrange(detector_axes, time_axis)
        if not self.ordered and signals.ndim == 2 == self.signals.ndim and self.first_labels[time_axis]:
            rate = SAMPLING_RATE.check("sampling rate", stated["sampling_rate"])
            stated.setdefault("time_offset", self.first_labels[time_axis] / rate)
        signals, stated["detectors"] = self._without(signals, detectors, dead)
        scan = Scan(signals, acquisition=Acquisition(**stated), **self.extras)
        if isinstance(scan.signals, np.ndarray) and not self.counts:
            require_finite("scan", scan.signals)
        if "sound_speed" not in self.stated:
            given["sound_speed"] = scan.sound_speed
        options = replace(
            self.opened_with, time_axis=None if self.ordered else time_axis, leave_out=dead or None
        )
        return with_settings(scan, self.history.then("read", path=str(self.path), **given, **vars(options)))

    def _trace_count(self, detectors: Geometry, dead: tuple[int, ...]) -> int | None:
        """Return how many traces to look for. The detectors may be all channels, or those that are kept."""
        if detectors.count is None or self.ordered:
            return None
        counts = detectors.count, len(detectors.channels), detectors.count + len(dead)
        return next((count for count in counts if count in self.signals.shape), detectors.count)

    def _without(self, signals: Array, detectors: Geometry, dead: tuple[int, ...]) -> tuple[Array, Geometry]:
        """Return the traces that are kept, and the detectors with the others masked."""
        traces = signals.shape[-2]
        own = self.stated.get("detectors")
        if own and own.dead and detectors.count in (None, own.count):  # stored without its dead channels
            detectors = detectors.with_count(own.count).with_dead((*detectors.dead, *own.dead, *dead))
            return signals[..., np.flatnonzero(detectors.mask[own.channels]), :], detectors
        if dead and detectors.count == traces - len(dead):  # the positions are those of the kept ones
            return signals[..., np.delete(np.arange(traces), check_channels(dead, traces)), :], detectors
        return signals, detectors.with_count(detectors.count or traces).with_dead((*detectors.dead, *dead))

    def _arrange(self, detector_axes: tuple[int, ...], time_axis: int) -> Array:
        """Return ``(..., detector, time)`` in float32, with one copy at most."""
        if (key := (detector_axes, time_axis)) not in self._arranged:
            moved = np.moveaxis(self.signals, (*detector_axes, time_axis), range(-len(detector_axes) - 1, 0))
            if not isinstance(moved, np.ndarray):
                moved = moved.astype(np.float32)
            elif not (self.ordered and moved.dtype == np.float32):
                with np.errstate(over="ignore"):  # what overflows becomes infinite, and is refused as such
                    moved = np.ascontiguousarray(moved, np.float32)
            self._arranged.clear()
            self._arranged[key] = moved.reshape(-1, moved.shape[-1]) if len(detector_axes) > 1 else moved
        return self._arranged[key]

    def _axes(self, count: int | None, time_axis: int | None) -> tuple[tuple[int, ...], int]:
        """Return the axes of the detectors, slowest first, and that of time."""
        shape = self.signals.shape[: self.signals.ndim - self.stacked]
        if self.ordered:
            return (len(shape) - 2,), len(shape) - 1
        # A multiplexed probe stores its elements as channels by firings.
        folded = count not in shape and len(shape) == 3 and count == math.prod(sorted(shape)[:2])
        if count is not None and count not in shape and not folded:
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
        others = [axis for axis in range(len(shape)) if axis != time_axis]
        if folded:
            return tuple(others[:: -1 if self.column_major else 1]), time_axis
        others = [axis for axis in others if count in (None, shape[axis])]
        if self.column_major and time_axis < 2 and 1 - time_axis in others:  # frames come last
            return (1 - time_axis,), time_axis
        if len(others) != 1 and not (others and time_axis == len(shape) - 1):
            raise PatsrError(
                f"With time along axis {time_axis} of the shape {shape}, no one axis is the detectors'. "
                "Give the right number of detectors."
            )
        return (others[-1],), time_axis


def _require_stated(stated: AcquisitionFields) -> None:
    examples = {"detectors": "pat.Ring(radius=45e-3)", "sampling_rate": "50e6"}
    if missing := [name for name in REQUIRED if name not in stated]:
        raise PatsrError(
            f"The file does not state its {' or '.join(name.replace('_', ' ') for name in missing)}. "
            f"Give them, for example {', '.join(f'{name}={examples[name]}' for name in missing)}."
        )
