"""The guesses from which a transducer's response is fitted: an amplitude, and the phases that suit it."""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.scan import Scan
from ..core.traces import tukey
from ..signals.minimum_phase import minimum_phase
from ..signals.noise_floor import noise_spectrum

# These were chosen on the simulated rigs of tests/rigs.py, with seed 0. The signals of a typical object rise
# with this power of the frequency below the band, and fall with that one above it, for 3D waves.
_OBJECT_SLOPES = (0.15, -0.7)
_POINT_SLOPE = 0.85  # below the band, the signals of points rise with this much higher a power,
_POINT_KNEE = 0.05  # from this share of the mean frequency on
_SMOOTHING = (0.02, 0.06)  # of the mean frequency, and of the frequency itself
_NOISE_MARGIN = 1.3  # power counts above so many times the noise floor, which is a low quantile,
_CLEAR_OF_NOISE = 2  # and only where it is so many times that floor
_UNDER_NOISE = 0.2  # of the power: what is taken for signal below the band, where drift hides it
LEAST_GAIN = 3e-3

# Judgements.
_LONGEST_WAVE = 0.15  # of the mean frequency: a short response cannot rise below it, so that is drift
_NOTCH_WIDTH = 1 / 15  # of the spectrum
_NOTCH_DEPTH = 0.25  # of the power of the weaker lobe,
_WEAKEST_LOBE = 0.02  # which has at least this share of the stronger one's
_WIDEST_PITCH = 2  # wavelengths
_PERIODS = 32  # of the mean frequency, in the response
_MOST_SAMPLES = 4096
_MOST_TRACES = 64
_TAPER = 0.05  # of the record
_WEIGHTS_AT_ONCE = 2**18  # all those of an oscilloscope's long record would take gigabytes


def first_amplitude(frame: Floats, scan: Scan) -> tuple[Floats, Floats]:
    """Return the frequencies of a response, and there a `frame`'s spectrum over that of a typical object."""
    traces = frame[:: math.ceil(len(frame) / _MOST_TRACES)]
    tapered = traces * tukey(scan.samples, _TAPER).astype(np.float32)
    power = (np.abs(scipy.fft.rfft(tapered)) ** 2).mean(axis=0, dtype=float) / scan.samples
    cycles = np.fft.rfftfreq(scan.samples)
    spectrum = noise_spectrum(frame)
    noise = np.interp(cycles, spectrum.cycles, spectrum.noise)

    if line := scan.detectors.line:
        power[_end_of_focus(power, cycles * line.pitch / scan.sample_length) :] = 0

    # Weighting by the frequency keeps drift from drawing the mean down.
    weights = np.maximum(power - _CLEAR_OF_NOISE * noise, 0) * cycles
    middle = float(np.average(cycles, weights=weights if weights.any() else cycles))
    half = scipy.fft.next_fast_len(math.ceil(min(_PERIODS / middle, _MOST_SAMPLES) / 2), real=True)
    own = np.fft.rfftfreq(2 * half)

    longest = cycles.searchsorted(_LONGEST_WAVE * middle)
    without_drift = power.copy()
    without_drift[:longest] = np.minimum(power[:longest], power[longest : 2 * longest + 1].mean())
    with_drift, total, floor = _smoothed(np.array([power, without_drift, noise]), cycles, own, middle)
    is_clear = with_drift > _CLEAR_OF_NOISE * floor
    amplitude = np.sqrt(np.maximum(total - _NOISE_MARGIN * floor, _UNDER_NOISE * total))
    amplitude *= scipy.ndimage.gaussian_filter1d(1.0 * (is_clear | (own < middle)), 1)

    ratios = np.maximum(own / middle, _LONGEST_WAVE)
    below, above = np.subtract(_OBJECT_SLOPES, 0.5 * (scan.waves == 2))
    amplitude /= ratios**below * np.hypot(1, ratios) ** (above - below)
    return own * scan.sampling_rate, np.maximum(amplitude / amplitude.max(), LEAST_GAIN)


def _smoothed(spectra: Floats, frequencies: Floats, centres: Floats, middle: float) -> Floats:
    """Return the averages of `spectra` about some `centres`, over more frequencies the higher they are."""

    def about(centres: Floats) -> Floats:
        widths = np.maximum(_SMOOTHING[0] * middle + _SMOOTHING[1] * centres, frequencies[1])
        weights = np.exp(-0.5 * np.minimum(((frequencies[:, None] - centres) / widths) ** 2, 100))
        return np.asarray(spectra @ weights / weights.sum(axis=0))

    parts = np.array_split(centres, math.ceil(len(centres) * len(frequencies) / _WEIGHTS_AT_ONCE))
    return np.concatenate([about(part) for part in parts], axis=-1)


def _end_of_focus(power: Floats, pitches: Floats) -> int:
    """Return where a line's band ends, given its `power` and its pitch in wavelengths at each frequency.

    No probe is built with elements two wavelengths apart. A second lobe up there is an alias or another mode.
    """
    power = scipy.ndimage.uniform_filter1d(power, math.ceil(len(power) * _NOTCH_WIDTH))
    rims = np.minimum(np.maximum.accumulate(power), np.maximum.accumulate(power[::-1])[::-1])
    depths = power / (rims + np.finfo(float).tiny)
    notch = int(np.where(rims > _WEAKEST_LOBE * power.max(), depths, 1).argmin())
    if depths[notch] < _NOTCH_DEPTH and np.average(pitches[notch:], weights=power[notch:]) > _WIDEST_PITCH:
        return notch
    return len(power)


def for_points(amplitude: Floats) -> Floats:
    """Return a first `amplitude` as it is if the sources are points, which send few long waves."""
    terms = np.arange(len(amplitude))
    ratios = terms / np.average(terms, weights=amplitude**2)
    tilted = amplitude * np.minimum(ratios + _POINT_KNEE, 1) ** -_POINT_SLOPE
    return np.asarray(tilted / tilted.max())


def first_responses(amplitude: Floats) -> Floats:
    """Return responses with this `amplitude`, of which one has about the right phase.

    A real transducer has about the minimum phase, and a simulated one often none. Either may be inverted, and
    an error in the amplitude's slope shifts the minimum phase by a constant.
    """
    causal = minimum_phase(amplitude)
    return np.array([causal, 1j * causal, -causal, -1j * causal, amplitude, -amplitude])
