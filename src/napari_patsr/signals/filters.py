"""Zero-phase band-pass filters and phase shifts along time."""

import math

import numpy as np
import scipy

from ..core.acquisition import Acquisition
from ..core.arrays import Array, Floats
from ..kernels.device import CPU, Backend

# The phase shift that makes ideal pressure signals symmetric pulses, for each kind of waves.
WAVE_PHASE = {None: 0, 2: 45, 3: 90}

# Judgements: a steep low-pass keeps the most detail, and a gentle high-pass rings the least.
_LOW_PASS_ORDER = 8
_HIGH_PASS_ORDER = 2
_PADDING_SHARE = 1 / 4  # of the record,
_PADDING_SAMPLES = 64  # and so many samples more


def padded_frequencies(samples: int, sampling_rate: float) -> Floats:
    """Return the frequencies of a record that is padded so that its ends do not wrap into each other."""
    padded = samples * (1 + _PADDING_SHARE) + _PADDING_SAMPLES
    half = scipy.fft.next_fast_len(int(padded / 2), real=True)
    return np.fft.rfftfreq(2 * half, 1 / sampling_rate)


def band_gain(frequencies: Floats, low: float, high: float) -> Floats:
    """Return a gain that is a half at `low` and at `high`: Butterworth's, run forward and backward."""
    gain: Floats = 1 / (1 + np.minimum(frequencies / high, 1e3) ** (2 * _LOW_PASS_ORDER))
    return gain * (1 - 1 / (1 + (frequencies / low) ** (2 * _HIGH_PASS_ORDER))) if low > 0 else gain


def phase_shift(degrees: float) -> complex:
    """Return the gain that makes cos(ωt) into cos(ωt − degrees); 90 is the Hilbert transform."""
    return complex(math.cos(math.radians(degrees)), -math.sin(math.radians(degrees)))


def phase_equaliser(acquisition: Acquisition, frequencies: Floats) -> Floats:
    """Return the all-pass gain that undoes the phase of a transducer's impulse response, if it has one."""
    if (response := acquisition.impulse_response) is None:
        return np.ones(len(frequencies))
    return np.asarray(np.exp(-1j * np.angle(response.at(frequencies))))


def with_gain(traces: Array, gain: Floats, backend: Backend) -> Array:
    """Do what `apply_gain` does, on one core."""
    length = 2 * (len(gain) - 1)
    spectra = backend.fft.rfft(traces, length)
    spectra *= backend.take(gain.astype(np.complex64))
    return backend.fft.irfft(spectra, length, overwrite_x=True)[..., : traces.shape[-1]]


def apply_gain(signals: Array, gain: Floats, backend: Backend) -> Array:
    """Filter `signals` with a `gain` given at their `padded_frequencies`."""
    traces = signals.reshape(-1, signals.shape[-1])
    result = backend.xp.empty(traces.shape, np.float32)

    def fill(rows: slice) -> None:
        result[rows] = with_gain(traces[rows], gain, backend)

    backend.in_blocks(fill, *traces.shape)
    return result.reshape(signals.shape)


def equalised(frame: Floats, acquisition: Acquisition) -> Floats:
    """Return a `frame` on the host without the phase and the delay of a stated impulse response."""
    if acquisition.impulse_response is None:
        return frame
    frequencies = padded_frequencies(frame.shape[-1], acquisition.sampling_rate)
    return np.asarray(apply_gain(frame, phase_equaliser(acquisition, frequencies), CPU))


def phase_shifted(signals: Array, degrees: float, backend: Backend) -> Array:
    """Return `signals` with every frequency given the same `phase_shift`."""
    return apply_gain(
        signals, np.full(len(padded_frequencies(signals.shape[-1], 1)), phase_shift(degrees)), backend
    )
