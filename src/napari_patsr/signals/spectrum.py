"""The band of a scan that does not state it."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..core.units import FREQUENCY
from ..kernels.device import CPU
from .artefacts import typical_frame
from .noise_floor import noise_floor, power_above

_MOST_TRACES = 128  # a judgement of accuracy against time
_HELD_POWER = 0.99  # a judgement: what pixels must resolve; a few spurs of interference hold less

# Judgements, which serve the shipped models and "tv" on simulated scans.
_NOISE_MARGIN = 2  # power counts above so many times the noise floor
_BAND_EDGE = 1e-4  # of the peak power: 40 dB down
_LOW_BAND = (0.15, 0.45)  # times the mean frequency
_MIDDLE_BAND = (0.7, 1.3)
_BAND_PROBES = 32  # frequencies in each of those
_BROADBAND_RATIO = 2.5  # of the mean frequency to its standard deviation, at most
# A Gaussian band's full width at half amplitude is 3.3 standard deviations of its power. This is less.
_WIDTH_IN_DEVIATIONS = 2.8
_BANDWIDTHS = (0.4, 2)  # the least and the greatest that is assumed


def spectrum_of(scan: Scan, frame: Floats | None = None) -> tuple[Floats, Floats]:
    """Return the frequencies of a scan, or of one `frame` of it, and its power above the noise at each."""
    frame = typical_frame(scan) if frame is None else frame
    power = _mean_power(frame)
    power = power_above(power, _NOISE_MARGIN * noise_floor(power))
    return np.fft.rfftfreq(scan.samples, 1 / scan.sampling_rate), power


def _mean_power(frame: Floats) -> Floats:
    spectra = CPU.rfft(frame[:: len(frame) // _MOST_TRACES + 1])
    return np.asarray((np.abs(spectra) ** 2).mean(axis=0, dtype=float))


def sound_share(frame: Floats) -> float:
    """Return the share of a frame's power that stands above the noise."""
    power = _mean_power(frame)
    return float(np.maximum(power - _NOISE_MARGIN * noise_floor(power), 0).sum() / (power.sum() or 1))


def band_of(scan: Scan) -> tuple[float, float]:
    """Return the mean frequency of a scan's power above the noise, and its standard deviation."""
    return _moments(*spectrum_of(scan))


def _moments(frequencies: Floats, power: Floats) -> tuple[float, float]:
    middle = max(np.average(frequencies, weights=power), FREQUENCY.low)
    return float(middle), math.sqrt(np.average((frequencies - middle) ** 2, weights=power))


def highest_frequency_of(scan: Scan) -> float:
    """Return the frequency above which a scan has next to no power."""
    frequencies, power = spectrum_of(scan)
    return float(frequencies[max(np.flatnonzero(power >= _BAND_EDGE * power.max())[-1], 1)])


def band_top_of(scan: Scan, frame: Floats) -> float:
    """Return the frequency under which a `frame` has nearly all of its power above the noise."""
    frequencies, power = spectrum_of(scan, frame)
    so_far = np.cumsum(power)
    return float(frequencies[so_far.searchsorted(_HELD_POWER * so_far[-1])])


def with_assumed_transducer(scan: Scan) -> Scan:
    """Return a stack with its one `assumed_transducer`, so that its frames agree when taken alone."""
    return scan.restated(transducer=assumed_transducer(scan))


def is_broadband(scan: Scan, frame: Floats | None = None) -> bool:
    """Tell whether a scan's power reaches down to the longest waves, as that of ideal 2D waves does."""
    frequencies, power = spectrum_of(scan, frame)
    middle, width = _moments(frequencies, power)
    # Their power over the frequency is the source's own spectrum, which is highest for the longest waves.
    own = power[1:] / frequencies[1:]
    low, high = (
        np.interp(np.linspace(*span, _BAND_PROBES) * middle, frequencies[1:], own).mean()
        for span in (_LOW_BAND, _MIDDLE_BAND)
    )
    return bool(low > high and middle < _BROADBAND_RATIO * width)


def assumed_transducer(scan: Scan) -> Transducer:
    """Return a scan's transducer, with a band that is estimated from its spectrum if none is stated."""
    stated = scan.transducer or Transducer()
    if scan.states_band or not scan.arbitrary_units or (scan.waves == 2 and is_broadband(scan)):
        return stated
    middle, width = band_of(scan)
    return Transducer(
        middle, float(np.clip(_WIDTH_IN_DEVIATIONS * width / middle, *_BANDWIDTHS)), stated.width
    )
