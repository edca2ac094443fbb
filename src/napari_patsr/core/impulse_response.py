"""A detector's measured or estimated response to an impulse of pressure."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from .arrays import Floats, to_numpy
from .errors import PatsrError, check_type
from .serialisation import storable
from .units import SAMPLING_RATE, Range

MOST_SAMPLES = 2**14  # scanners store about 2,000
_FEWEST_SAMPLES = 3
_OVERSAMPLING = 16  # of the spectrum; linear interpolation of it is then within 0.5 %
_HELD_ENERGY = 0.999  # the pulse is the shortest stretch about time zero with this share of the energy


@storable
@dataclass(frozen=True, repr=False)
class ImpulseResponse:
    """Samples of the signal that an impulse of pressure gives. `Transducer.measured` makes one.

    Only its shape counts: the gain is taken as 1 at its strongest frequency.

    Parameters
    ----------
    values
        The samples.
    sampling_rate
        Theirs, in hertz. It need not be the scan's.
    zero
        The sample at which the impulse arrives, counted from 0. By default, the peak of the envelope.
    phase_known
        False for a pulse that was made from an amplitude spectrum alone. Like a Gaussian band, it then says
        nothing of the rig's phase or its waves.

    Examples
    --------
    >>> pat.ImpulseResponse([0, 0.5, -1, 0.5, 0, 0], sampling_rate=20e6).zero
    2.0
    """

    values: tuple[float, ...]
    sampling_rate: float
    zero: float = None  # type: ignore[assignment]  # a number once it is made
    phase_known: bool = True

    def __post_init__(self) -> None:
        check_type("impulse response's phase_known", self.phase_known, bool)
        values = _checked(self.values)
        zero = int(envelope(values).argmax()) if self.zero is None else self.zero
        object.__setattr__(self, "values", tuple(values.tolist()))
        rate = SAMPLING_RATE.check("impulse response's sampling rate", self.sampling_rate)
        object.__setattr__(self, "sampling_rate", rate)
        object.__setattr__(self, "zero", Range(0, len(values) - 1).check("impulse response's zero", zero))

    def __repr__(self) -> str:
        return f"ImpulseResponse(<{len(self.values)} samples>, {self.sampling_rate:g}, zero={self.zero:g})"

    def stored_fields(self) -> dict[str, Any]:
        """Return the arguments that make it again."""
        stored = {"values": self.values, "sampling_rate": self.sampling_rate, "zero": self.zero}
        return stored if self.phase_known else stored | {"phase_known": False}

    @property
    def times(self) -> Floats:
        """Each sample's time after the impulse, in seconds."""
        return (np.arange(len(self.values)) - self.zero) / self.sampling_rate

    @cached_property
    def extent(self) -> tuple[float, float]:
        """How long before time zero the pulse begins, and how long after it it ends, in seconds."""
        energy = np.cumsum(np.square(self.values))
        tail = (1 - _HELD_ENERGY) / 2
        first, last = self.times[energy.searchsorted(energy[-1] * np.array([tail, 1 - tail]))]
        return max(-float(first), 0), max(float(last), 0)

    @cached_property
    def spectrum(self) -> tuple[Floats, Floats]:
        """Closely spaced frequencies, and the complex gain at each."""
        length = scipy.fft.next_fast_len(_OVERSAMPLING * len(self.values), real=True)
        cycles = np.fft.rfftfreq(length)
        whole, fraction = divmod(self.zero, 1)
        from_zero = np.zeros(length)
        from_zero[np.arange(len(self.values)) - int(whole)] = self.values
        gains = scipy.fft.rfft(from_zero)
        if fraction:
            gains *= np.exp(2j * np.pi * cycles * fraction)
        gains *= 1 / np.abs(gains).max()
        return cycles * self.sampling_rate, gains

    def at(self, frequencies: Floats) -> Floats:
        """Return the complex gain at `frequencies`. Above its own Nyquist limit it is zero."""
        return np.asarray(np.interp(frequencies, *self.spectrum, right=0))


def require_varying(values: Floats) -> None:
    """Refuse the samples of an impulse response if they are all the same, or not all finite."""
    if not np.isfinite(values).all():
        raise PatsrError("The impulse response holds NaN or infinite values.")
    if np.ptp(values) == 0:
        raise PatsrError("The impulse response is flat. Check that the right file or variable was read.")


def _checked(given: object) -> Floats:
    try:
        values = np.squeeze(to_numpy(given)).astype(float, casting="same_kind")
    except (TypeError, ValueError) as error:
        raise PatsrError("An impulse response must be a list of real numbers.") from error
    if values.ndim != 1 or not _FEWEST_SAMPLES <= len(values) <= MOST_SAMPLES:
        raise PatsrError(
            f"An impulse response must be one trace of {_FEWEST_SAMPLES} to {MOST_SAMPLES:,} samples, not of "
            f"the shape {values.shape}. Cut it to the pulse."
        )
    require_varying(values)
    offset = _offset(values)
    peaks = (np.abs(np.fft.rfft(values - offset, finer * len(values))).max() for finer in (1, _OVERSAMPLING))
    if all(abs(offset) * len(values) > peak for peak in peaks):  # the quicker look settles most
        raise PatsrError(
            f"The impulse response lies on an offset of about {offset:.3g}, which outweighs its band. "
            "Subtract the offset. If there is none, add a zero at each end."
        )
    return values


def _offset(values: Floats) -> float:
    """Return the level that both ends and most of the samples share: of those three, the nearest to zero."""
    levels = (values[0], np.median(values), values[-1])
    return float(np.clip(0, min(levels), max(levels)))


def envelope(values: Floats) -> Floats:
    """Return the magnitude of a pulse's analytic signal."""
    length = 2 * len(values)  # or the end would wrap into the start
    spectrum = np.fft.rfft(values, length)
    return 2 * np.abs(np.fft.ifft(spectrum, length))[: len(values)]
