"""What a file holds before anyone has said how it was taken."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..core.acquisition import (
    REQUIRED,
    Acquisition,
    AcquisitionFields,
    phased_response,
    stated_in,
    with_own_phase,
)
from ..core.arrays import Array, Floats, require_finite, require_planes
from ..core.channels import check_channels
from ..core.errors import PatsrError, check_choice
from ..core.geometry import Geometry, recognise
from ..core.provenance import Settings, with_settings
from ..core.scan import Scan
from ..core.stated_axes import with_axes
from ..core.units import SAMPLING_RATE
from .angles import at_angles, is_ring
from .description import Description, ReadOptions
from .paths import log_note
from .time_axis import time_axis_of

_FEW_CHANNELS = 3  # so few beside more shots may be a signal and its trigger, and no array; a judgement


@dataclass(frozen=True, eq=False)
class Recording:
    """Signals from a file, with whatever the file says about them.

    Attributes
    ----------
    variable
        The signals' name, in a file that can hold several arrays.
    stated
        What the file says of the acquisition.
    without_response
        What holds in place of a scanner's impulse response, where that is not used.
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
    angles
        Of each detector in degrees, if the file gives them. A `Ring` then need only give the radius.
    absent
        The channels that the file lacks. Their traces are empty, and they are dead.
    notes
        What was left out or put in order, a sentence each. `scan` logs them as warnings.
    reread
        For a table, whose unnamed labels depend on the rig: gives the recording for a description.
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
    angles: Floats | None = field(default=None, repr=False)
    absent: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    reread: "Callable[[Description], Recording] | None" = field(default=None, repr=False)
    opened_with: ReadOptions = ReadOptions()
    extras: Mapping[str, Any] = field(default_factory=dict)
    without_response: AcquisitionFields = field(default_factory=AcquisitionFields)
    history: Settings = field(default_factory=Settings, repr=False)
    _arranged: dict[object, Array] = field(default_factory=dict, init=False, repr=False)
    _logged: set[str] = field(default_factory=set, init=False, repr=False)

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

    def time_axis(self, count: int | None = None, notes: list[str] | None = None) -> int | None:
        """Return the axis of time, if the file or the signals settle it. A guess adds to the `notes`."""
        return self._time_axis(count, self.stated, [] if notes is None else notes)

    def _time_axis(self, count: int | None, stated: AcquisitionFields, notes: list[str]) -> int | None:
        if self.ordered or self.time is not None:
            return self.signals.ndim - self.stacked - 1 if self.time is None else self.time
        frame = self.signals[(..., *[0] * self.stacked)]
        return time_axis_of(frame, count, stated, notes, column_major=self.column_major)

    def time_axis_in(self, description: Description, notes: list[str]) -> int:
        """Return the axis of time on the rig of a `description`, or ask for it."""
        return self._axes(self._stated_with(description), description.options, notes)[1]

    def stated_under(self, description: Description) -> AcquisitionFields:
        """Return what the file says, less a transducer that the `description` sets aside."""
        own = self.stated.get("transducer")
        if own is None or not self.sets_response_aside(description):
            return self.stated
        aside = dict.fromkeys(("transducer", "waves", "phase") if phased_response(own) else ("transducer",))
        return stated_in({**self.stated, **aside}) | self.without_response

    def sets_response_aside(self, description: Description) -> bool:
        """Tell whether a `description` leaves the file's own transducer out."""
        wanted = description.options.file_response
        if wanted is False or not self.without_response:
            return wanted is False
        if transducer := description.stated.get("transducer"):
            return not phased_response(transducer)
        # A stated phase stands in for the scanner's response, as in older rig files.
        return wanted is None and "phase" in description.stated

    def _stated_with(self, description: Description) -> AcquisitionFields:
        stated = self.stated_under(description) | with_own_phase(description.stated)
        _require_stated(stated, has_angles=self.angles is not None)
        stated["detectors"] = recognise(stated["detectors"])
        return stated

    def scan(self, description: Description | None = None) -> Scan:
        """Return the scan, with what a `description` states in place of what the file does."""
        description = description or Description()
        recording = self
        if self.reread:
            recording = replace(self.reread(description), opened_with=self.opened_with)
        notes = [*recording.notes, *recording._unused_time_axis(description.options.time_axis)]
        try:
            return recording._scan(description, notes)
        finally:  # as a note may explain a refusal
            for note in notes:
                if note not in self._logged:
                    log_note(self.path, note)
            self._logged.update(notes)

    def _unused_time_axis(self, given: int | None) -> list[str]:
        if self.time is None or given in (None, self.time, self.time - self.signals.ndim):
            return []
        return [f"It says that time runs along axis {self.time}, so the time axis {given} is not used."]

    def _scan(self, description: Description, notes: list[str]) -> Scan:
        given = description.stated.copy()
        stated = self._stated_with(description)
        file_response = description.options.file_response if "transducer" in self.stated else None
        if "transducer" in self.stated and "transducer" not in stated and file_response is None:
            notes.append("Its impulse response is not used, as a phase is given in its place.")
        if self.why_no_ring and is_ring(stated["detectors"]):
            raise PatsrError(self.why_no_ring)
        dead = description.options.leave_out or ()
        detector_axes, time_axis = self._axes(stated, description.options, notes)
        signals = self._arrange(detector_axes, time_axis)
        in_table = time_axis - (self.signals.ndim - 2)  # a table's rows and columns are the last two axes
        if in_table >= 0 and (start := self.first_labels[in_table]):
            stated.setdefault(
                "time_offset", start / SAMPLING_RATE.check("sampling rate", stated["sampling_rate"])
            )
        traces = signals.shape[-2]
        signals, detectors = self._without(signals, stated["detectors"], (*dead, *self.absent))
        if self.angles is not None and len(self.angles) == traces and is_ring(given.get("detectors")):
            angles = self.angles if detectors.count == traces else np.delete(self.angles, dead)
            detectors = at_angles(detectors, angles)
        stated["detectors"] = detectors
        scan = Scan(signals, acquisition=Acquisition(**stated), **self.extras)
        axes = description.options.of_axes()
        scan = with_axes(scan, axes)
        if isinstance(scan.signals, np.ndarray) and not self.counts:
            require_finite("scan", scan.signals)
        if "sound_speed" not in self.stated:
            given["sound_speed"] = scan.sound_speed
        options = replace(
            self.opened_with,
            time_axis=None if self.ordered else time_axis,
            leave_out=dead or None,
            file_response=file_response,
            **vars(axes),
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
        key = detector_axes, time_axis
        if key not in self._arranged:
            moved = np.moveaxis(self.signals, (*detector_axes, time_axis), range(-len(detector_axes) - 1, 0))
            if not isinstance(moved, np.ndarray):
                moved = moved.astype(np.float32)
            elif not (self.ordered and moved.dtype == np.float32):
                with np.errstate(over="ignore"):  # what overflows becomes infinite, and is refused as such
                    moved = np.ascontiguousarray(moved, np.float32)
            self._arranged.clear()
            self._arranged[key] = moved.reshape(-1, moved.shape[-1]) if len(detector_axes) > 1 else moved
        return self._arranged[key]

    def _axes(
        self, stated: AcquisitionFields, options: ReadOptions, notes: list[str]
    ) -> tuple[tuple[int, ...], int]:
        """Return the axes of the detectors, slowest first, and that of time."""
        shape = self.signals.shape[: self.signals.ndim - self.stacked]
        if self.ordered:
            return (len(shape) - 2,), len(shape) - 1
        count = self._trace_count(stated["detectors"], options.leave_out or ())
        time_axis = options.time_axis if self.time is None else self.time
        # A multiplexed probe stores its elements as channels by firings.
        folded = count not in shape and len(shape) == 3 and count == math.prod(sorted(shape)[:2])
        if count is not None and count not in shape and not folded:
            raise PatsrError(
                f"There are {count} detectors, but the array's shape is {shape}. Correct the count."
            )
        if time_axis is None and (time_axis := self._time_axis(count, stated, notes)) is None:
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
        # MATLAB's frames come last. So do the firings of a multiplexed probe, which only its count tells.
        settled = count is not None or is_ring(stated["detectors"])
        if settled and self.column_major and time_axis < 2 and 1 - time_axis in others:
            return (1 - time_axis,), time_axis
        if len(others) != 1 and not (others and time_axis == len(shape) - 1):
            raise PatsrError(
                f"With time along axis {time_axis} of the shape {shape}, no one axis is the detectors'. "
                "Give the right number of detectors."
            )
        if shape[others[-1]] <= _FEW_CHANNELS < max(shape[axis] for axis in others):
            raise PatsrError(
                f"Of its shape {shape}, either the shots or the {shape[others[-1]]} channels could be the "
                "detectors. Give the number of detectors."
            )
        return (others[-1],), time_axis


def _require_stated(stated: AcquisitionFields, *, has_angles: bool) -> None:
    examples = {"detectors": "pat.Ring(radius=45e-3)", "sampling_rate": "50e6"}
    if missing := [name for name in REQUIRED if name not in stated]:
        nouns = {
            "detectors": "detectors' radius" if has_angles else "detectors",
            "sampling_rate": "sampling rate",
        }
        pronoun = "them" if "detectors" in missing else "it"
        raise PatsrError(
            f"The file does not state its {' or '.join(nouns[name] for name in missing)}. "
            f"Give {pronoun}, for example {', '.join(f'{name}={examples[name]}' for name in missing)}."
        )
