"""The one pulse in a trace, such as a transducer's impulse response in an oscilloscope's record."""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from .noise_floor import noise_floor

# All are judgements, tried on the responses of tests/rigs.py and on the measured mouse's and point target's.
_SMOOTHING_CYCLES = 2  # of the strongest frequency, over which the power is averaged
_NOISE_MARGIN = 4  # the pulse lasts while its power is above so many times the noise floor,
_FAINTEST = 1e-6  # and this share of its peak: 60 dB down
_FADE = 0.25  # of that length is added at each end, and faded
_END = 0.1  # of a trace is an end of it,
_QUIET_END = 1 / 6  # and one end of a pulse is under this share of its peak


def dies_away(trace: Floats) -> bool:
    """Tell whether a trace is quiet at one end at least, as noise or a steady tone is not."""
    count = math.ceil(_END * len(trace))
    centred = trace - np.median(trace)
    quieter = min(np.mean(end**2) for end in (centred[:count], centred[-count:]))
    return bool(math.sqrt(quieter) < _QUIET_END * np.abs(centred).max())


def pulse_window(trace: Floats, earliest: int = 0, faintest: float = _FAINTEST) -> Floats:
    """Return a gain that is 1 during the strongest pulse from the sample `earliest` on, and fades to 0.

    The pulse ends in the noise, or where its power falls to the share `faintest` of its peak.
    """
    centred = trace - np.median(trace)
    peak = earliest + int(np.abs(centred[earliest:]).argmax())
    power = scipy.ndimage.uniform_filter1d(centred**2, _SMOOTHING_CYCLES * _period(centred, peak) | 1)
    level = max(_NOISE_MARGIN * noise_floor(power).item(), faintest * power[peak])
    before, beyond = _nearest_about(power < min(level, power[peak] / _NOISE_MARGIN), peak)
    places = np.arange(len(trace))
    outside = np.maximum(before - places, places - beyond) / (_FADE * (beyond - before))
    return np.asarray(np.where(outside < 1, np.cos(np.pi / 2 * np.maximum(outside, 0)) ** 2, 0))


def _period(trace: Floats, peak: int) -> int:
    """Return the samples in a cycle about the `peak`. A sine is above half its height for a third of one."""
    before, beyond = _nearest_about(trace / trace[peak] < 0.5, peak)
    return 3 * (beyond - before)


def _nearest_about(is_low: Floats, peak: int) -> tuple[int, int]:
    """Return the nearest low sample on each side of a `peak`. Those just outside the trace count as low."""
    low = np.flatnonzero(np.pad(is_low, 1, constant_values=True)) - 1
    after = int(low.searchsorted(peak))
    return int(low[after - 1]), int(low[after])
