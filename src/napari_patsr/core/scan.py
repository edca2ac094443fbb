"""Recorded signals, and how they were taken."""

from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

import numpy as np

from .arrays import Array, Floats, as_planes, require_finite
from .axes import Axis, name_axes
from .detectors import Detectors, Geometry, Line, Ring, recognise
from .errors import PatsrError, check_choice, check_type
from .provenance import Settings
from .transducer import Transducer
from .units import ANGLE, RADIUS, SAMPLING_RATE, SOUND_SPEED, SPACING, TIME, WATER

TIMING = ("sampling_rate", "sound_speed", "time_offset")


class AsStored(float):
    """A sampling rate as a file states it. The file opens whatever that is; `require_scan` judges it."""


@dataclass(frozen=True, eq=False)
class Scan:
    """Signals and the rig that recorded them.

    Parameters
    ----------
    signals
        Of shape ``(..., detector, time)``: NumPy, CuPy or a lazy array such as Dask's.
    detectors
        A `Ring`, a `Line` or `Detectors`. Rings and lines are recognised in bare positions.
    sampling_rate
        In hertz.
    sound_speed
        In metres a second.
    time_offset
        The time of the first sample after the laser shot, in seconds.
    transducer
        The detectors' band and face, if known.
    waves
        2 for the cylindrical waves of a 2D simulation, 3 for spherical ones, None if unknown.
    phase
        The turn in degrees that undoes the rig's own phase: 0 for none, 90 for the Hilbert transform,
        180 for inverted signals. None if unknown; `clean` then estimates it.
    pulse_energies
        The laser's energy for each frame, in any unit and in the order of a flattened stack. `clean`
        evens them out.
    axes
        Names and values of the leading axes.
    arbitrary_units
        Whether the signals are known only up to a gain, as volts are.

    Attributes
    ----------
    settings
        How the scan was made.
    """

    signals: Array = field(repr=False)
    detectors: Geometry
    sampling_rate: float
    sound_speed: float = WATER
    _: KW_ONLY
    time_offset: float = 0.0
    transducer: Transducer | None = None
    waves: int | None = None
    phase: float | None = None
    pulse_energies: tuple[float, ...] | None = field(default=None, repr=False)
    axes: tuple[Axis, ...] = ()
    arbitrary_units: bool = True
    settings: Settings = field(default_factory=Settings, init=False, repr=False)

    def __post_init__(self) -> None:
        signals = as_planes("scan", self.signals, "(..., detector, time)")
        count, samples = signals.shape[-2:]
        detectors = recognise(self.detectors)
        if detectors.count is None and not isinstance(detectors, Detectors):
            detectors = replace(detectors, count=count)
        if detectors.count != count:
            remedy = "Transpose them." if detectors.count == samples else "Correct the count."
            raise PatsrError(
                f"There are {detectors.count} detectors, but the signals, (..., detector, time), "
                f"have the shape {signals.shape}. {remedy}"
            )
        if samples < 4:
            raise PatsrError(f"The signals have only {samples} samples each. Time must be the last axis.")
        if self.transducer is not None:
            check_type("transducer", self.transducer, Transducer)
        check_choice("kind of waves", self.waves, (2, 3, None))
        rate = self.sampling_rate
        checked = {
            "signals": signals,
            "detectors": detectors,
            "sampling_rate": rate
            if isinstance(rate, AsStored)
            else SAMPLING_RATE.check("sampling rate", rate),
            "sound_speed": SOUND_SPEED.check("sound speed", self.sound_speed),
            "time_offset": TIME.check("time offset", self.time_offset),
            "phase": None if self.phase is None else ANGLE.check("phase", self.phase),
            "axes": name_axes(self.axes, signals.shape[:-2]),
        }
        if self.pulse_energies is not None:
            energies = np.ravel(np.array(self.pulse_energies, float))
            if (
                len(energies) != np.prod(signals.shape[:-2])
                or not (np.isfinite(energies) & (energies > 0)).all()
            ):
                raise PatsrError("There must be one positive pulse energy for each frame.")
            checked["pulse_energies"] = tuple(energies.tolist())
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def __str__(self) -> str:
        *frames, count, samples = self.signals.shape
        detectors = self.detectors
        if isinstance(detectors, Ring):
            layout = f"on {detectors.span:g}° at {RADIUS.spell(detectors.radius)}"
        else:
            layout = (
                f"{SPACING.spell(detectors.pitch)} apart"
                if isinstance(detectors, Line)
                else "at given positions"
            )
        stack = "".join(f"{length} {axis.name}s of " for length, axis in zip(frames, self.axes, strict=True))
        late = f", from {TIME.spell(self.time_offset)}" if self.time_offset else ""
        return (
            f"{stack}{count} detectors {layout}, "
            f"{samples} samples at {self.sampling_rate / 1e6:g} MHz{late}, "
            f"{SOUND_SPEED.spell(self.sound_speed)}"
        )

    @property
    def cleaned(self) -> bool:
        """Whether the signals are known to be free of offset, laser spike and drift, with no turn to come."""
        steps = (step.function for step in self.settings.steps)
        return not self.phase and any(function in ("simulate", "clean", "autofocus") for function in steps)

    @property
    def samples(self) -> int:
        """The length of each trace."""
        return int(self.signals.shape[-1])

    @property
    def times(self) -> Floats:
        """Each sample's time after the laser shot."""
        return self.time_offset + np.arange(self.samples) / self.sampling_rate

    @property
    def timing(self) -> dict[str, Any]:
        """The arguments of `Scan` and `simulate` that relate samples to distances."""
        return {name: getattr(self, name) for name in TIMING}

    @property
    def sample_length(self) -> float:
        """How far sound travels between two samples."""
        return self.sound_speed / self.sampling_rate

    @property
    def reach(self) -> tuple[float, float]:
        """How far sound has travelled at the first sample and at the last."""
        first = self.sound_speed * self.time_offset
        return first, first + (self.samples - 1) * self.sample_length


def require_scan(scan: Scan) -> None:
    """Refuse what cannot be imaged: something else than a scan, or one from a file with an absurd rate."""
    check_type("scan", scan, Scan)
    SAMPLING_RATE.check("sampling rate", scan.sampling_rate)


def has_signal(batch: Array) -> bool:
    """Tell whether any trace varies. NaNs and infinities are refused."""
    # The sum is the cheapest pass that every NaN and infinity shows in.
    with np.errstate(all="ignore"):
        if not np.isfinite(float(batch.sum())):
            require_finite("scan", batch)
    first = batch[(0,) * (batch.ndim - 1)]
    return bool((first != first[0]).any() or (batch != batch[..., :1]).any())


def require_signal(found: bool) -> None:
    """Refuse a scan in which no signal was `found`."""
    if not found:
        raise PatsrError(
            "The scan is flat: every trace is constant. Check that the right file or variable was read."
        )
