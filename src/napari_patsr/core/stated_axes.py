"""What a user states of a stack's leading axes: its wavelengths, and its steps in space and time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from .axes import POSITION, TIME, WAVELENGTH, Axis, axis_of
from .errors import PatsrError, check_type
from .optics import OPTICAL_WAVELENGTH
from .options import Option, Options, options_of
from .provenance import with_settings
from .repeats import along, frame_axis
from .scan import Scan
from .units import Range

_SLICE_STEP = Range(-0.1, 0.1, "metres", "mm", 1e-3)
_INTERVAL = Range(1e-6, 1e6, "s")
_MOST_IN_RANGE = 10_000  # wavelengths; more come from a mistyped step


def parse_wavelengths(text: str) -> tuple[float, ...]:
    """Return in metres a list such as "700, 730, 850" or "700:50:900", which is typed in nanometres."""
    nanometres: list[float] = []
    for item in text.replace(",", " ").replace(";", " ").replace("nm", " ").split():
        try:
            nanometres += _range(*map(float, item.split(":"))) if ":" in item else [float(item)]
        except (ValueError, TypeError):
            raise PatsrError(
                f"{item!r} is no wavelength. List them in nm, as in 700, 730, 850, or as 700:50:900."
            ) from None
    return tuple(OPTICAL_WAVELENGTH.from_shown("wavelength", value) for value in nanometres)


def _range(first: float, step: float, last: float) -> list[float]:
    if not step or not 0 <= (steps := round((last - first) / step, 6)) < _MOST_IN_RANGE:
        raise ValueError
    return [first + step * i for i in range(int(steps) + 1)]


def spell_wavelengths(wavelengths: Sequence[float]) -> str:
    """Undo `parse_wavelengths`."""
    return ", ".join(f"{wavelength / OPTICAL_WAVELENGTH.scale:.9g}" for wavelength in wavelengths)


@dataclass(frozen=True, kw_only=True)
class AxisOptions(Options):
    """The options of `set_axes`, which `read` takes too."""

    wavelengths: Annotated[
        tuple[float, ...] | None,
        Option(
            "Wavelengths",
            "Of a stack's frames in nm, in the order of one sweep, such as 700,730,850 or 700:50:900",
            unset="the file's",
            parse=parse_wavelengths,
        ),
    ] = None
    slice_step: Annotated[
        float | None,
        Option(
            "Slice step", "From one slice of a stack to the next", _SLICE_STEP, unset="the file's", step=0.1
        ),
    ] = None
    frame_interval: Annotated[
        float | None,
        Option(
            "Frame interval",
            "From one frame, or one sweep of wavelengths, to the next",
            _INTERVAL,
            unset="the file's",
            step=0.1,
        ),
    ] = None

    def of_axes(self) -> "AxisOptions":
        """Return these options without any that a subclass adds."""
        return AxisOptions(**{name: getattr(self, name) for name in options_of(AxisOptions)})


def set_axes(
    scan: Scan,
    *,
    wavelengths: Sequence[float] | None = None,
    slice_step: float | None = None,
    frame_interval: float | None = None,
) -> Scan:
    """Say what the frames of a stack are: wavelengths, slices, or moments in time.

    Parameters
    ----------
    scan
        What is given takes the place of what it states.
    wavelengths
        In metres, in the order of one sweep. They go to the last unnamed axis of that length. A single
        row of several sweeps becomes ``(frame, wavelength)``.
    slice_step
        In metres, along the last axis that is still unnamed. The first slice is at 0.
    frame_interval
        In seconds, along the first. If the slices have taken the only one, it gives their times.

    Returns
    -------
    Scan
        With the same signals, and their `axes` and `shots`.

    Examples
    --------
    >>> scan = pat.Scan(np.zeros((6, 64, 500)), pat.Ring(20e-3), sampling_rate=40e6)
    >>> scan = pat.set_axes(scan, wavelengths=(700e-9, 850e-9), slice_step=0.5e-3)
    >>> scan.signals.shape, scan.axes[0]
    ((3, 2, 64, 500), Axis(name='position', values=(0.0, 0.0005, 0.001)))
    """
    options = AxisOptions.among(locals())
    check_type("scan", scan, Scan)
    stated = replace(with_axes(scan, options))
    return with_settings(stated, scan.settings.then("set_axes", **options.arguments()))


def with_axes(scan: Scan, options: AxisOptions) -> Scan:
    """Return what `set_axes` does, without its record."""
    if options.wavelengths is not None:
        scan = _with_wavelengths(
            scan, tuple(OPTICAL_WAVELENGTH.check("wavelength", one) for one in options.wavelengths)
        )
    if options.slice_step == 0:
        raise PatsrError("The slice step cannot be 0. Leave it out for frames of one slice.")
    if options.slice_step is not None:
        scan = _with_steps(scan, POSITION, options.slice_step, _unnamed(scan)[::-1])
    if options.frame_interval is not None:
        scan = _with_steps(scan, TIME, options.frame_interval, _unnamed(scan))
    return scan


def _unnamed(scan: Scan) -> list[int]:
    return [i for i, axis in enumerate(scan.axes) if axis.quantity not in (WAVELENGTH, POSITION, TIME)]


def _with_axis(scan: Scan, number: int, axis: Axis) -> Scan:
    return replace(scan, axes=(*scan.axes[:number], axis, *scan.axes[number + 1 :]))


def _with_wavelengths(scan: Scan, wavelengths: tuple[float, ...]) -> Scan:
    *leading, traces, samples = scan.signals.shape
    count = len(wavelengths)
    axis = Axis(WAVELENGTH, wavelengths)
    own = axis_of(scan.axes, WAVELENGTH)
    free = range(len(leading)) if len(leading) == 1 else _unnamed(scan)
    if fitting := [i for i in (free if own is None else [own]) if leading[i] == count]:
        return _with_axis(scan, fitting[-1], axis)
    if own is None and count == 1:
        return replace(scan, shots=replace(scan.shots, wavelengths=np.array(wavelengths[0])))
    if own is not None or len(leading) != 1 or not count or leading[0] % count:
        frames = " × ".join(map(str, leading)) or "1"
        raise PatsrError(
            f"{count} wavelengths do not fit a stack of {frames} frames. List those of one sweep."
        )
    shots = scan.shots.rearranged(lambda values: values.reshape(-1, count))
    shots = replace(shots, wavelengths=None)
    signals = scan.signals.reshape(-1, count, traces, samples)
    return replace(scan, signals=signals, axes=(frame_axis(along(shots, 0)), axis), shots=shots)


def _with_steps(scan: Scan, quantity: str, step: float, unnamed: list[int]) -> Scan:
    """Return `scan` with even steps along the axis of a `quantity`, or else along the first of `unnamed`."""
    other = axis_of(scan.axes, TIME if quantity == POSITION else POSITION)
    choices = (axis_of(scan.axes, quantity), *unnamed, other)
    if (number := next((i for i in choices if i is not None), None)) is None:
        noun = "slice step" if quantity == POSITION else "frame interval"
        raise PatsrError(f"A {noun} needs a stack with more frames than wavelengths.")
    values = np.round(step * np.arange(scan.signals.shape[number]), 12) + 0.0
    if quantity == TIME and number == other:
        times = values.reshape(-1, *[1] * (len(scan.axes) - number - 1))
        return replace(scan, shots=replace(scan.shots, times=times))
    return _with_axis(scan, number, Axis(quantity, tuple(values)))
