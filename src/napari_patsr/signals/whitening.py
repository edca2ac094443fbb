"""Pulses made as short as a frame's own spectrum allows, with no knowledge of the transducer."""

import numpy as np
import scipy

from ..core.arrays import Floats
from ..kernels.device import CPU
from .filters import apply_gain, padded_frequencies
from .minimum_phase import minimum_phase
from .noise_floor import noise_floor, power_above

# Chosen from three sets, with the weights of calibration/polarity.py.
_WHITENED_RANGE = 1e-3  # of the peak power: weaker frequencies are raised no further
_PHASE_RANGE = 1e-4  # of the peak power: weaker frequencies do not add to the minimum phase

# Judgements.
_SMOOTHING = 0.06  # of the mean frequency: the standard deviation of the spectrum's smoothing
_NOISE_MARGIN = 1.2  # power counts above so many times the noise floor
_MEAN_NOISE_MARGIN = 2  # the same for the mean frequency, before the power is smoothed


def whitened(frame: Floats) -> tuple[Floats, Floats]:
    """Return a frame with a flat spectrum down to the noise; and that less a transducer's dispersion too.

    A real transducer is close to minimum phase, so its dispersion follows from the spectrum. The delay of its
    envelope's peak and its mean phase are left in: both results have the frame's timing and phase.
    """
    frequencies = padded_frequencies(frame.shape[1], 1)
    power = (np.abs(CPU.rfft(frame, 2 * len(frequencies) - 2)) ** 2).mean(axis=0, dtype=float)
    rough_sound = power_above(power, _MEAN_NOISE_MARGIN * noise_floor(power))
    mean_term = np.average(np.arange(len(power)), weights=rough_sound)
    power = scipy.ndimage.gaussian_filter1d(power, _SMOOTHING * mean_term + 1)
    noise = noise_floor(power)
    sound = power_above(power, _NOISE_MARGIN * noise)
    gain = np.sqrt(sound) / (sound + _WHITENED_RANGE * sound.max() + noise)

    phases = np.angle(minimum_phase(np.sqrt(sound + _PHASE_RANGE * sound.max())))
    # Back-projection spreads each frequency over a circle, so its share of an image falls as 1 / f.
    mean_phase = np.angle((np.exp(1j * phases) * sound / np.maximum(frequencies, frequencies[1])).sum())
    gain /= gain.max()
    return apply_gain(frame, gain, CPU), apply_gain(frame, gain * np.exp(1j * (mean_phase - phases)), CPU)
