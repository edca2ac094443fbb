"""Leaving out the frames of a stack that breathing has moved, and averaging its repeats."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from ..core.arrays import Array, Floats, is_lazy, to_numpy
from ..core.axes import WAVELENGTH, Axis
from ..core.errors import PatsrError
from ..core.options import Option, Options
from ..core.planes import Index, plane_reader
from ..core.progress import Progress
from ..core.provenance import Settings, with_settings
from ..core.repeats import along, frame_axis, repeats_of
from ..core.scan import Scan, require_scan
from ..core.shots import Shots
from ..core.stacks import lazy_stack
from ..core.steps import Step
from ..core.units import Range
from .breathing import find_breathing


@dataclass(frozen=True)
class FrameOptions(Options):
    """What a command or a widget is to do with repeated frames."""

    leave_out_breathing: Annotated[
        bool, Option("Leave out breathing", "Find the shots in which the body had moved, and leave them out")
    ] = False
    average_repeats: Annotated[
        bool, Option("Average repeats", "Average the frames of each position and wavelength")
    ] = False
    repeats: Annotated[
        int | None,
        Option(
            "Repeats",
            "Average only so many frames at a time",
            Range(2, 2**31 - 1),
            noun="number of repeats",
            unset="all",
        ),
    ] = None

    def steps(self) -> list[Step]:
        """Return the step that does it, if anything is asked for."""
        if self.average_repeats or self.repeats:
            arguments = {"repeats": self.repeats, "without_breathing": self.leave_out_breathing}
            return [Step("average_repeats", arguments)]
        return [Step("leave_out_breathing", {})] if self.leave_out_breathing else []


def leave_out_breathing(scan: Scan, *, progress: Progress | None = None) -> Scan:
    """Drop the frames of a stack in which `find_breathing` finds motion, at any of their wavelengths.

    Parameters
    ----------
    scan
        Raw or clean. A lazy stack stays lazy.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Scan
        Its frames keep their times and positions, and its `findings` name those that are gone.

    See Also
    --------
    average_repeats : Leaves out single shots, for sweeps of wavelengths that each take a breath or longer.

    Examples
    --------
    >>> still = pat.simulate(pat.phantom("vasculature"), pat.Ring(20e-3, 32), sampling_rate=20e6)
    >>> frames = [np.roll(still.signals, shift, axis=-1) for shift in (0, 0, 3, 0, 0)]
    >>> print(pat.leave_out_breathing(pat.Scan(frames, acquisition=still.acquisition)).findings)
    Left out for breathing: frame 2.
    """
    moved = find_breathing(scan, progress=progress)
    axis = repeats_of(scan, 1).axis
    breathing = _frames_with(moved, axis)
    if not len(kept := np.delete(np.arange(moved.shape[axis]), breathing)):
        raise PatsrError(
            "Every sweep has a shot in motion. Average the repeats, which leaves out single shots."
        )
    axes = list(scan.axes)
    if (values := axes[axis].values) is not None:
        axes[axis] = replace(axes[axis], values=tuple(np.take(values, kept)))
    shots = scan.shots.rearranged(lambda values: values.take(kept, axis))
    still = replace(scan, signals=scan.signals[(*[slice(None)] * axis, kept)], axes=tuple(axes), shots=shots)
    return with_settings(still, _with_breathing(breathing, scan.settings.then("leave_out_breathing")))


def average_repeats(
    scan: Scan,
    repeats: int | None = None,
    *,
    without_breathing: bool = False,
    progress: Progress | None = None,
) -> Scan:
    """Average the frames of a stack that have one position and wavelength.

    Parameters
    ----------
    scan
        Raw or clean. A lazy stack stays lazy.
    repeats
        How many frames in a row make one; the last may have fewer. By default all do, which leaves one frame
        for each position.
    without_breathing
        Whether to leave out the shots that `find_breathing` finds. A frame for which no shot of some
        wavelength is left is dropped.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Scan
        Each frame has the mean time, position and pulse energy of its shots. Their axis is named for what
        changes along it, and is gone if one frame is left.

    Examples
    --------
    >>> shots = pat.Shots(positions=[0, 0, 0, 1e-3, 1e-3, 1e-3])
    >>> scan = pat.Scan(np.ones((6, 64, 500)), pat.Ring(20e-3), sampling_rate=40e6, shots=shots)
    >>> pat.average_repeats(scan).axes
    (Axis(name='position', values=(0.0, 0.001)),)
    """
    options = FrameOptions.checked(repeats=repeats, leave_out_breathing=without_breathing)
    require_scan(scan)
    axis, groups = repeats_of(scan, 2)
    leading = scan.signals.shape[:-2]
    moved = (
        find_breathing(scan, progress=progress) if options.leave_out_breathing else np.zeros(leading, bool)
    )
    size = options.repeats or leading[axis]
    runs = [group[first : first + size] for group in groups for first in range(0, len(group), size)]
    runs = sorted((run for run in runs if not moved.take(run, axis).all(axis).any()), key=min)
    if not runs:
        raise PatsrError(f"No {size} frames in a row have a shot at rest for each wavelength. Average more.")
    shots = _mean_shots(scan.shots, runs, moved, axis)
    signals = _mean_signals(scan.signals, runs, moved, axis)
    axes = [*scan.axes[:axis], _axis_of(along(shots, axis)), *scan.axes[axis + 1 :]]
    if len(runs) == 1:
        del axes[axis]
        signals = signals[(*[slice(None)] * axis, 0)]
        shots = shots.rearranged(lambda values: values.take(0, axis))
    record = scan.settings.then(
        "average_repeats", repeats=options.repeats, without_breathing=options.leave_out_breathing or None
    )
    averaged = replace(scan, signals=signals, axes=tuple(axes), shots=shots)
    return with_settings(averaged, _with_breathing(_frames_with(moved, axis), record))


def _frames_with(moved: Floats, axis: int) -> list[int]:
    """Return the places along an `axis` at which any shot has `moved`."""
    return sorted(set(moved.nonzero()[axis].tolist()))


def _with_breathing(breathing: list[int], record: Settings) -> Settings:
    if not breathing:
        return record
    return replace(record, findings=replace(record.findings, breathing=tuple(breathing)))


def _axis_of(shots: Shots) -> Axis:
    wavelengths = shots.wavelengths
    if wavelengths is not None and len(np.unique(wavelengths)) == len(wavelengths):
        return Axis(WAVELENGTH, tuple(wavelengths))
    return frame_axis(shots)


def _mean_shots(shots: Shots, runs: list[Floats], moved: Floats, axis: int) -> Shots:
    """Return the shots of the averages. Only the energy is that of the still ones, so times stay even."""

    def mean(values: Floats, counted: Floats) -> Floats:
        means = []
        for run in runs:
            some = values.take(run, axis)
            first = some.take([0], axis)  # about which equal values have exactly their own mean
            means.append(first + (some - first).mean(axis, where=counted.take(run, axis), keepdims=True))
        return np.concatenate(means, axis)

    every = np.ones_like(moved)
    averaged = shots.rearranged(lambda values: mean(values, every))
    return averaged if shots.energies is None else replace(averaged, energies=mean(shots.energies, ~moved))


def _mean_signals(signals: Array, runs: list[Floats], moved: Floats, axis: int) -> Array:
    read: Callable[[Index], Array] = plane_reader(signals)
    leading = (*moved.shape[:axis], len(runs), *moved.shape[axis + 1 :])

    def mean(index: Index) -> Floats:
        shots = [(*index[:axis], int(frame), *index[axis + 1 :]) for frame in runs[index[axis]]]
        still = [shot for shot in shots if not moved[shot]]
        total = np.zeros(signals.shape[-2:])
        for shot in still:
            total += to_numpy(read(shot))
        return (total / len(still)).astype(np.float32)

    if is_lazy(signals):
        return lazy_stack(leading, signals.shape[-2:], mean)
    return np.array([mean(index) for index in np.ndindex(leading)]).reshape(*leading, *signals.shape[-2:])
