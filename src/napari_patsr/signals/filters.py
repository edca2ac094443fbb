"""Zero-phase bands and turns of phase along time."""

import math

import numpy as np
import scipy

from ..core.arrays import Array, Floats
from ..kernels.device import Backend


def padded_frequencies(samples: int, sampling_rate: float) -> Floats:
    """Return the frequencies of a record that is padded so that its ends do not wrap into each other."""
    half = scipy.fft.next_fast_len(samples * 5 // 8 + 32, real=True)
    return np.fft.rfftfreq(2 * half, 1 / sampling_rate)


def band_gain(frequencies: Floats, low: float, high: float) -> Floats:
    """Return a gain that is a half at `low` and at `high`: Butterworth's, run forward and backward."""
    gain: Floats = 1 / (1 + np.minimum(frequencies / high, 1e3) ** 16)
    return gain * (1 - 1 / (1 + (frequencies / low) ** 4)) if low > 0 else gain


def phase_shift(degrees: float) -> complex:
    """Return the gain that turns cos(ωt) into cos(ωt − degrees); 90 is the Hilbert transform."""
    return complex(math.cos(math.radians(degrees)), -math.sin(math.radians(degrees)))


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


def phase_shifted(signals: Array, degrees: float, backend: Backend) -> Array:
    """Return `signals` with every frequency given the same `phase_shift`."""
    return apply_gain(
        signals, np.full(len(padded_frequencies(signals.shape[-1], 1)), phase_shift(degrees)), backend
    )


# The turn that makes ideal pressure signals symmetric pulses, for each kind of waves.
WAVE_PHASE = {None: 0, 2: 45, 3: 90}
