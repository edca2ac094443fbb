"""A table as a sinogram: its frames, its timing and its detectors, from its labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..core.axes import WAVELENGTH, Axis
from ..core.errors import PatsrError
from ..core.units import SAMPLING_RATE
from .angles import in_degrees, is_ring, leaves_span_open
from .delimited import Table
from .description import Description
from .format import Trace
from .headings import SECONDS, VOLTS, Heading, Role
from .labels import Ramp, first_uneven, is_numbering, period_of, ramp_of
from .multispectral import optical
from .oscilloscopes import TimeBase
from .recording import Recording
from .table_labels import FEWEST_ROWS, OF_DETECTORS, OF_TIME, LabelledTable, Labels
from .variables import unused

_PRECEDENCE: tuple[Role | None, ...] = ("time", "sample", "angle", "channel", None, "index")
_SAME_INTERVAL = 1e-3  # between a setting and a column of times, which is printed with fewer digits


def recording_in(
    path: Path, table: Table, base: TimeBase, variable: str | None, description: Description | None = None
) -> Recording:
    """Return a table as a sinogram. Without a `description`, what is in doubt gets its likelier reading."""
    recording = _Reading(table, base, description).recording(path, variable)
    if description is not None:
        return recording
    return replace(recording, reread=partial(recording_in, path, table, base, variable))


def traces_in(table: Table, base: TimeBase) -> dict[str, Trace]:
    """Return a table's columns, or its rows if they are longer, by their numbers from 1."""
    return _Reading(table, base, None).traces()


class _Reading(LabelledTable):
    """What a table's labels and an instrument's settings say of the scan."""

    def __init__(self, table: Table, base: TimeBase, description: Description | None) -> None:
        super().__init__(table, description)
        self.base = base

    def _settle_odd_columns(self, rows: Labels | None) -> None:
        if not (odd := [column for column in self.kept if self._is_odd(column, self.kept)]):
            return
        assert self.series is not None
        others = len(self.kept) - len(odd)
        if len(self.kept) in self.counts and others not in self.counts:
            self.column_labels = Labels(np.arange(len(self.kept), dtype=float), Heading(role="channel"), "")
            return
        are_samples = (rows and rows.role in OF_DETECTORS) or self.series.first.role in OF_TIME
        if not are_samples and not self.counts & {others, len(self.values)}:
            self._ask(
                f"The {self._called(odd[0])} is not named like the {others} others, such as "
                f"{self.series.first.text!r}, and may be no signal. "
                "Give the number of detectors, or remove it."
            )
        self.auxiliary += odd
        self.kept = [column for column in self.kept if column not in odd]

    def _main_labels(self) -> Labels | None:
        """Return the row labels that say most. A time beside changing angles is that of each shot."""
        ordered = sorted(self.row_labels, key=lambda labels: _PRECEDENCE.index(labels.role))
        varying = [labels for labels in ordered if (labels.values != labels.values[0]).any()]
        times = [labels for labels in ordered if labels.role == "time"]
        across = self.column_labels and self.column_labels.role in OF_TIME
        in_shots = times and (self.base.shots > 1 or period_of(times[0].values) < len(self.values))
        if times and not in_shots and (across or any(labels.role in OF_DETECTORS for labels in varying)):
            self.notes.append(f"The {times[0].where} is taken for the time of each shot, and is left out.")
            return next((labels for labels in varying if labels not in times), None)
        for other in times[1:]:
            step = np.ptp(times[0].values) / len(self.values)
            if other.name.unit == times[0].name.unit and np.abs(other.values - times[0].values).max() > step:
                raise PatsrError(f"The {times[0].where} and the {other.where} have different time bases.")
        return next(iter(times + varying), None)

    def _shots(self, rows: Labels | None) -> int:
        """Return the number of equal blocks of rows: frames, or the shots of a few channels."""
        total = len(self.values)
        if self.base.shots > 1:
            return self.base.shots
        if rows and rows.role != "angle" and (period := period_of(rows.values)) < total:
            return total // period
        if self.frames:
            starts = np.flatnonzero(np.diff(self.frames.values)) + 1
            lengths = set(np.diff([0, *starts, total]).tolist())
            recurs = len(np.unique(self.frames.values)) <= len(starts)
            if len(lengths) > 1 or recurs:
                raise PatsrError(
                    f"The {self.frames.where} does not part the rows into equal blocks. Sort by it."
                )
            return 1 if lengths == {1} else len(starts) + 1
        blocks = list(self.table.blocks or [total])
        blocks[0] -= sum(blocks) - total  # the first row may be labels
        blocks = [length for length in blocks if length]
        if len(blocks) == 1 or max(blocks) < FEWEST_ROWS or total in self.counts:
            return 1
        equal = len(set(blocks)) == 1
        if rows:
            repeats = equal and np.array_equal(rows.values[: blocks[0]], rows.values[-blocks[0] :])
            return len(blocks) if repeats else 1
        if equal and (self.table.titled or blocks[0] in self.counts):
            return len(blocks)
        if not equal and len(self.kept) in self.counts:
            return 1
        line = self.table.lines[self.table.blocks[0]]
        remedy = ", or put a title such as '# frame 2' above each frame" if equal else ""
        listed = ", ".join(map(str, blocks[:4])) + (", …" if len(blocks) > 4 else "")
        self._ask(
            f"Breaks, the first before line {line}, part it into blocks of {listed} rows, which could be "
            f"frames or one table. Give the number of detectors, or remove the breaks{remedy}."
        )
        return 1

    def _signals(self, columns: Sequence[int]) -> Floats:
        """Return some columns, all in volts if their units differ."""
        if not columns:
            raise PatsrError("It holds labels, but no signals.")
        adjacent = columns[-1] - columns[0] == len(columns) - 1
        signals = self.values[:, columns[0] : columns[-1] + 1] if adjacent else self.values[:, columns]
        scales = [VOLTS.get(self.headings[column].unit) for column in columns]
        return signals * np.array(scales) if len(set(scales)) > 1 and None not in scales else signals

    def recording(self, path: Path, variable: str | None) -> Recording:
        """Return the sinogram."""
        rows = self._main_labels()
        self._settle_odd_columns(rows)
        if self.auxiliary:
            left_out = ", the ".join(map(self._called, sorted(self.auxiliary)))
            self.notes.append(f"Left out as no signal: the {left_out}.")
        shots = self._shots(rows)
        if shots > 1 and variable is not None:
            self.kept = [self.kept[self._place_of(variable)]]
            self.column_labels = None
        else:
            self.notes += unused(variable)
        signals = self._signals(self.kept)
        signals = signals.reshape(shots, -1, len(self.kept))
        labels = [rows and replace(rows, values=rows.values[: signals.shape[1]]), self.column_labels]
        time = self._time_axis(path, signals, labels)
        if time == 1 and len(self.kept) == 1:
            raise PatsrError(
                "Its rows go from one detector to the next, and hold one value each. "
                "Sort them by detector and then by time, or give each detector a column."
            )
        for axis, own in enumerate(labels):
            if own and (order := _order(own)) is not None:
                signals = signals.take(order, axis + 1)
                labels[axis] = replace(own, values=own.values[order])
                self.kept = [self.kept[place] for place in order] if axis else self.kept
                self.notes.append(
                    f"The {(self.row, self.column)[axis]}s are put in the order of the {own.where}."
                )
        if time is None:  # the description will tell
            starts = [ramp.start() if own and (ramp := ramp_of(own.values)) else 0.0 for own in labels]
            return self._recording(path, signals, None, starts)
        if time == 0:
            self._explain_leave_out()
        start = self._start(labels[time], signals.shape[2 - time], is_rows=time == 0)
        across = labels[1 - time]
        extras = self._frames_axis(signals.shape[0], signals.shape[2 - time])
        if shots > 1 and time == 0 and (of_shots := self._labels_of_shots(signals.shape[1])):
            signals = signals.T
            across = of_shots
            extras = {}
        found = self._detectors(across, signals, 2 - time)
        found["extras"] = extras
        starts = [start, 0.0] if time == 0 else [0.0, start]
        return self._recording(path, time=time, starts=starts, **found)

    def _frames_axis(self, frames: int, traces: int) -> dict[str, Any]:
        """Return the scan's axis of frames, if a column gives each its wavelength."""
        could_be_detectors = traces == 1 or (frames in self.counts and traces not in self.counts)
        if self.frames is None or frames == 1 or could_be_detectors:
            return {}
        each = self.frames.values.reshape(frames, -1)
        is_named = not {"wavelength", "lambda"}.isdisjoint(self.frames.name.stem.split())
        if is_named and (each == each[:, :1]).all() and (wavelengths := optical(each[:, 0])) is not None:
            return {"axes": (Axis(WAVELENGTH, tuple(wavelengths)),)}
        return {}

    def _explain_leave_out(self) -> None:
        """Say which channels are masked, if the user may have meant the trigger, which is not counted."""
        dead = self.description.options.leave_out or () if self.description else ()
        columns = sorted(self.kept + self.auxiliary)
        meant = [column for place, column in enumerate(columns) if place in dead and column in self.auxiliary]
        has_gaps = self.column_labels and _has_gaps(self.column_labels.values)  # which leave_out counts too
        if not meant or has_gaps:
            return
        remedy = f"If it stands for the {self._called(meant[0])}, drop that from it and from the count"
        if max(dead) >= len(self.kept):
            raise PatsrError(f"leave_out counts only its {len(self.kept)} signals, from 0. {remedy}.")
        masked = ", the ".join(self._called(self.kept[place]) for place in dead)
        self.notes.append(f"leave_out counts only the signals, and so masks the {masked}. {remedy}.")

    def _place_of(self, variable: str) -> int:
        names = [self.headings[column].text for column in self.kept]
        numbers = [str(place + 1) for place in range(len(names))]
        if variable not in numbers + names:
            raise PatsrError(f"There is no {self.column} {variable!r}. It holds {', '.join(names)}.")
        return numbers.index(variable) if variable in numbers else names.index(variable)

    def _labels_of_shots(self, samples: int) -> Labels | None:
        """Return the angle or the channel of each block of samples, as a table in long form has them."""
        for labels in sorted(self.row_labels, key=lambda labels: labels.role != "angle"):
            each = labels.values.reshape(-1, samples)
            if labels.role in OF_DETECTORS and (each == each[:, :1]).all() and np.ptp(each) > 0:
                if labels.role == "channel" and (np.diff(each[:, 0]) <= 0).any():
                    raise PatsrError(
                        f"The {labels.where} does not rise from each trace to the next. Sort by it."
                    )
                return replace(labels, values=each[:, 0])
        return None

    def _time_axis(self, path: Path, signals: Floats, labels: Sequence[Labels | None]) -> int | None:
        """Return 0 if time runs down the rows, and 1 if along them."""
        told = {
            axis if own.role in OF_TIME else 1 - axis: own
            for axis, own in enumerate(labels)
            if own and own.role in (*OF_TIME, *OF_DETECTORS)
        }
        if len(told) > 1:
            what = "time" if told[0].role in OF_TIME else "the detectors"
            raise PatsrError(
                f"Both the {told[0].where} and the {told[1].where} stand for {what}. Rename one."
            )
        if told:
            return next(iter(told))
        if self.base != TimeBase():  # an instrument writes a row for each sample
            return 0
        if 1 in signals.shape[1:]:
            return 1 if signals.shape[1] == 1 else 0
        if self.description is None:
            return None
        if self.counts and self.counts.isdisjoint(signals.shape[1:]):  # channels may be missing
            for axis, own in enumerate(labels):
                if own and _has_gaps(own.values):
                    return 1 - axis
        axis = self._recording(path, signals[:1], None, [0.0, 0.0]).time_axis_in(self.description, self.notes)
        return 1 - axis if self.transposed else axis

    def _start(self, labels: Labels | None, traces: int, *, is_rows: bool) -> float:
        """State the sampling rate if the file gives it, and return the first sample's time in samples."""
        interval = self.base.interval if is_rows else None
        if interval and SAMPLING_RATE.low * interval <= 1 <= SAMPLING_RATE.high * interval:
            self.stated["sampling_rate"] = float(f"{1 / interval:.9g}")
        origin = round((self.base.start or 0.0) / interval, 3) if interval else 0.0
        if labels is None:
            return origin
        if labels.doubtful and traces not in self.counts:
            self._ask(
                f"The {labels.where} changes evenly, but not as the times of samples do. Give the number of "
                "detectors if it is a channel that drifts, or else name it, as in 'time (us)'."
            )
        if not labels.values.any():  # no digit of the times is left
            return origin
        if (ramp := ramp_of(labels.values)) is None:
            if labels.doubtful and self.description is None:
                return origin
            place = first_uneven(labels.values)
            at = f" at line {self._line(place)}" if is_rows and self.table.lines else ""
            raise PatsrError(
                f"The {labels.where} is not evenly spaced{at}, where it holds {labels.values[place]:g}. "
                "Restore any missing samples, or resample the signals."
            )
        if ramp.is_count and labels.name.unit not in SECONDS:
            return origin + float(ramp.values[0]) if self.base.start is not None else ramp.start()
        return self._start_of_times(labels, ramp)

    def _line(self, row: int) -> int:
        return self.table.lines[row + len(self.table.values) - len(self.values)]

    def _start_of_times(self, labels: Labels, ramp: Ramp) -> float:
        unit = SECONDS.get(labels.name.unit) or (1.0 if ramp.is_seconds else None)
        unit = unit or (ramp.unit_at(self.rate) if self.rate else None)
        if unit is None and labels.role == "time" and not self.rate and "sampling_rate" not in self.stated:
            self._ask(
                f"The {labels.where} has no unit. Name one, as in 'time (us)', or give the sampling rate."
            )
        if unit is None or labels.doubtful:
            return ramp.start()
        setting = self.stated.pop("sampling_rate", None)
        agrees = setting and abs(ramp.step * unit * setting - 1) <= max(ramp.error, _SAME_INTERVAL)
        rate = setting if agrees else ramp.rate(unit)
        if rate and (labels.name.unit in SECONDS or ramp.is_seconds):
            self.stated["sampling_rate"] = rate
        elif not self.rate:
            cause = "has too few digits" if SAMPLING_RATE.low * ramp.step * unit <= 1 else "is too slow"
            self._ask(
                f"The {labels.where}, in steps of about {ramp.step * unit:.3g} s, {cause} to give the "
                "sampling rate. Give that."
            )
        rate = rate or (self.rate if self.rate and ramp.unit_at(self.rate) == unit else None)
        return ramp.start(1 / (rate * unit) if rate else None)

    def _detectors(self, labels: Labels | None, signals: Floats, axis: int) -> dict[str, Any]:
        """Return the signals, with what the `labels` along their `axis` say of the detectors."""
        if labels is None or ("detectors" in self.stated and labels.role != "angle"):
            return {"signals": signals}
        values = labels.values
        if labels.role == "angle":
            return {"signals": signals, "angles": in_degrees(values, labels.name)}
        if labels.role is None:
            rising = bool((np.diff(values) > 0).all())
            listed = self.detectors is not None and self.detectors.is_listed
            even = rising and ramp_of(values) is not None
            if leaves_span_open(self.detectors) or not (even or listed or is_ring(self.detectors)):
                self._ask(
                    f"The {labels.where} runs from {values[0]:g} to {values[-1]:g}, and may say where the "
                    "detectors are. Name it, as in 'angle (deg)', or give the ring's span or the positions."
                )
            self.notes.append(f"The {labels.where} is taken for labels, and is left out.")
        elif _has_gaps(values) and len(values) not in self.counts:
            return self._with_absent(labels, signals, axis)
        return {"signals": signals}

    def _with_absent(self, labels: Labels, signals: Floats, axis: int) -> dict[str, Any]:
        """Return the signals with an empty trace for each channel whose number is missing."""
        numbers = labels.values.astype(int)
        lowest = min(numbers.min(), 1)
        count = self.detectors.count if self.detectors else None
        if count is None or count < numbers.max() - lowest + 1:
            skipped = int(numbers[(np.diff(numbers) > 1).argmax()]) + 1
            self._ask(
                f"Channel {skipped} is missing from the {labels.where}. Give the number of detectors: "
                f"{numbers.max() - lowest + 1} or more to leave gaps, or {len(numbers)} to close them."
            )
            return {"signals": signals}
        filled = np.zeros((*signals.shape[:axis], count, *signals.shape[axis + 1 :]))
        filled.swapaxes(0, axis)[numbers - lowest] = signals.swapaxes(0, axis)
        absent = tuple(np.setdiff1d(np.arange(count), numbers - lowest).tolist())
        self.notes.append(f"{len(absent)} of the {count} channels are not in it, and are taken for dead.")
        return {"signals": filled, "absent": absent}

    def _recording(
        self, path: Path, signals: Floats, time: int | None, starts: Sequence[float], **found: Any
    ) -> Recording:
        """Return ``(block, row, column)`` as the file has it, or a stack as ``(..., detector, time)``."""
        if len(signals) == 1 and 1 in signals.shape[1:]:
            raise PatsrError("It holds a single trace. For a scan with one file an angle, open the folder.")
        transpose = self.transposed if len(signals) == 1 or time is None else time == 0
        if transpose:
            signals = signals.swapaxes(1, 2)
        axis = None if time is None else signals.squeeze().ndim - 2 + (time ^ transpose)
        first, second = starts[:: -1 if transpose else 1]
        return Recording(
            path,
            signals,
            stated=self.stated,
            time=axis,
            first_labels=(first, second),
            notes=tuple(self.notes),
            **found,
        )

    def traces(self) -> dict[str, Trace]:
        """Return each signal, and each auxiliary channel such as a trigger."""
        rows = self._main_labels()
        if (shots := self._shots(rows)) > 1:
            raise PatsrError(f"It holds {shots} shots, where a file in a folder must hold one.")
        columns = sorted(self.kept + self.auxiliary)
        if len(columns) > len(self.values):
            start = self._start(self.column_labels, 0, is_rows=False)
            signals = self._signals(self.kept)
            return {str(i): Trace(values, start, self.stated) for i, values in enumerate(signals, 1)}
        start = self._start(rows, 0, is_rows=True)
        angles = (
            labels for labels in self.row_labels if labels.role == "angle" and not np.ptp(labels.values)
        )
        angle = next(((float(labels.values[0]), labels.name) for labels in angles), None)
        return {
            str(number): Trace(
                self.values[:, column],
                start,
                self.stated,
                self.headings[column],
                angle,
                tuple(self.notes),
                ramp_of(rows.values) if rows else None,
            )
            for number, column in enumerate(columns, 1)
        }


def _has_gaps(numbers: Floats) -> bool:
    return is_numbering(numbers) and bool(np.ptp(numbers) >= len(numbers))


def _order(labels: Labels) -> Floats | None:
    """Return the order that puts numbered channels or falling times right, if they are not."""
    values = labels.values
    if not np.isfinite(values).all():
        return None
    if labels.role in ("channel", "index", "sample") and len(np.unique(values)) == len(values):
        return np.argsort(values) if (np.diff(values) < 0).any() else None
    falling = labels.role == "time" and values[0] > values[-1] and ramp_of(values)
    return np.arange(len(values))[::-1] if falling else None
