"""The one estimate of the noise floor."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Floats

GAUSSIAN_MAD = 0.6745  # the median absolute deviation, in standard deviations

# A digitiser's record holds noise alone at over this share of its frequencies, and of its times. The
# shipped networks were trained on inputs that were scaled with this value.
_QUIET_SHARE = 0.15
# Judgements. A spectrogram's window is short enough to fit between pulses, and long enough to part the bands.
_WINDOWS = 10  # to a record
_WINDOW_SAMPLES = (32, 256)
_HOPS = 3  # to a window
_MOST_TRACES = 64


def noise_floor(power: Floats) -> Floats:
    """Return the power of white noise, from the `power` of signal and noise along the last axis.

    That axis, of frequency or of time, is kept with a length of 1.
    """
    return np.asarray(np.quantile(power, _QUIET_SHARE, axis=-1, keepdims=True))


def power_above(power: Floats, noise: Floats) -> Floats:
    """Return what a power spectrum has above the `noise`; or a flat one, if it holds nothing else."""
    sound: Floats = np.maximum(power - noise, 0)
    return sound if sound[1:].any() else np.ones_like(sound)


class NoiseSpectrum(NamedTuple):
    """For each frequency, in cycles a sample: the mean power of a sample, and that of the noise alone."""

    cycles: Floats
    power: Floats
    noise: Floats


def noise_spectrum(frame: Floats) -> NoiseSpectrum:
    """Return the spectrum of a `frame`'s noise, which need not be white: that of its quietest times."""
    traces = frame[:: math.ceil(len(frame) / _MOST_TRACES)]
    # A gate leaves silence, which is no measure of the noise.
    varying = np.flatnonzero(np.diff(traces, prepend=traces[:, :1]).any(axis=0))
    traces = traces[:, varying[0] : varying[-1] + 1] if len(varying) >= _WINDOW_SAMPLES[0] else traces
    samples = traces.shape[1]
    length = min(int(np.clip(samples // _WINDOWS, *_WINDOW_SAMPLES)), samples)
    length = scipy.fft.prev_fast_len(length, real=True)
    taper = np.sin(np.pi * (np.arange(length, dtype=np.float32) + 0.5) / length) ** 2
    hop = math.ceil(length / _HOPS)
    windows = np.lib.stride_tricks.sliding_window_view(traces, length, axis=1)[:, ::hop]
    power = (np.abs(scipy.fft.rfft(windows * taper)) ** 2).mean(axis=0, dtype=float).T / (taper**2).sum()
    return NoiseSpectrum(np.fft.rfftfreq(length), power.mean(axis=1), noise_floor(power)[:, 0])
