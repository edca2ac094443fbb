"""Drift: a trace's slow baseline, found without taking a large object's long waves for it.

The baseline is a Whittaker smoother of the trace's means about evenly spaced knots. With equal weights,
subtracting it is a zero-phase Butterworth high-pass. The long waves of a body lie in the same band as drift,
but only between the body's first arrival and its last. So where the rig records long waves, the knots between
those times lose their weight, and the baseline bridges them.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
import scipy

from ..core.arrays import Array, Floats
from ..core.scan import Scan
from ..kernels.device import CPU, Backend
from .noise_floor import noise_floor

_CUTOFF = 50e3  # Hz; it removes the amplifier's recovery from the measured discs and letter T

# Judgements of accuracy against time.
_KNOT_SPACING = 1e-6  # seconds,
_KNOTS = (32, 512)  # unless that gives fewer or more than these

# Set on simulated discs and bodies of 2 to 30 mm, with and without a transducer's band.
_LONG_WAVES = 4  # times the cutoff: up to here, waves tell whether the rig records those under it
_NEGLIGIBLE = 1e-3  # of the sound's power; weaker long waves are not worth keeping
_NO_TRACE = _NEGLIGIBLE / 5  # weaker still, they would change no weight by more than 4 %
_NOISE_MARGIN = 2  # power counts above so many times the noise floor
_OUTSIDE = 0.002  # of the sound's energy comes before its first arrival, and as much after its last
_MARGIN = 1  # knots more on each side
_LEAST_WEIGHT = 1e-5  # of a knot that is bridged
# The weight of the baseline's slope beside its curvature. It keeps a bridge from swinging with the slopes
# at its ends. At 0.1 the baseline of the measured mouse, whose echoes fill the record, ran away.
_TENSION = 0.5
# Of the last knot, where echoes leave a bridge no other far end. Set on the measured mouse. Its water is at
# 0.35 of its bright parts' level with a weight of 0, and at 0 with a weight of 1; but its ratio of 730 to
# 700 nm then falls from 0.966 to 0.933, and its stored image has 0.965.
_ECHO_WEIGHT = 0.15


@dataclass(frozen=True, eq=False)
class Baseline:
    """A linear estimate of the drift in any trace of one scan.

    Attributes
    ----------
    hats
        ``(2, sample)``: over the samples between two knots, the share of the earlier and of the later.
    window
        The gain along time with which the samples count.
    smoother
        ``(knot, knot)``: from a trace's sums about the knots to its baseline at them.
    """

    hats: Floats
    window: Floats
    smoother: Floats

    @classmethod
    def of(cls, traces: Floats, scan: Scan, window: Floats | None) -> "Baseline":
        """Fit the weights to a few typical `traces` of a scan. What a `window` silences does not count."""
        sampling_rate = scan.sampling_rate
        samples = traces.shape[1]
        intervals = np.clip(samples / sampling_rate / _KNOT_SPACING, *_KNOTS)
        spacing = max(math.ceil(samples / intervals), 2)
        later = (np.arange(spacing, dtype=np.float32) + 0.5) / spacing
        window = np.ones(samples, np.float32) if window is None else window
        plain = cls(np.stack([1 - later, later]), window, np.empty(0))
        counts = np.maximum(plain._sums(np.ones((1, samples), np.float32), CPU)[0], 1e-6).astype(float)
        cutoff = math.tau * _CUTOFF * spacing / sampling_rate  # in radians from knot to knot
        weights = counts / spacing

        means = plain._sums(traces, CPU) / counts
        smoother, finer = (_smoother(weights, times * cutoff) for times in (1, _LONG_WAVES))
        slow = means @ smoother
        long_power = ((means @ finer - slow) ** 2).mean(axis=0)
        power = plain._mean_power(traces - plain._between(slow.astype(np.float32), CPU)) / counts
        if weights @ long_power > _NO_TRACE * (weights @ power):
            # Differences leave the drift out, and show even a smooth body's edges.
            during = _arrivals(plain._mean_power(np.diff(traces, prepend=traces[:, :1])) / counts, weights)
            long_energy = _above_noise(long_power, weights)[during].sum()
            share = long_energy / ((weights * power)[during].sum() + 1e-30)
            trust = max(1 / (1 + (share / _NEGLIGIBLE) ** 2), _LEAST_WEIGHT)
            bridged = np.where(during, trust * weights, weights)
            if _ends_in_echoes(during, scan) and window[-1]:
                bridged[-1] = max(bridged[-1], _ECHO_WEIGHT)
            smoother = _smoother(bridged, cutoff, (1 - trust) * _TENSION)
        return replace(plain, smoother=(smoother / counts[:, None]).astype(np.float32))

    def removed(self, traces: Array, backend: Backend) -> Array:
        """Return `traces`, ``(trace, time)``, less their baselines and so less their offsets."""
        knots = self._sums(traces, backend) @ backend.take(self.smoother)
        baselines = self._between(knots, backend)
        return backend.xp.subtract(traces, baselines, out=baselines)

    def _mean_power(self, traces: Floats) -> Floats:
        return np.asarray(self._sums((traces**2).mean(axis=0, keepdims=True), CPU)[0])

    def _sums(self, traces: Array, backend: Backend) -> Array:
        """Return each trace's sum about each knot, weighted by nearness."""
        xp = backend.xp
        count, samples = traces.shape
        spacing = self.hats.shape[1]
        intervals = -(-samples // spacing)
        padded = xp.zeros((count, intervals * spacing), np.float32)
        xp.multiply(traces, backend.take(self.window), out=padded[:, :samples])
        halves = padded.reshape(count, intervals, spacing) @ backend.take(self.hats.T.copy())
        sums = xp.zeros((count, intervals + 1), np.float32)
        sums[:, :-1] = halves[..., 0]
        sums[:, 1:] += halves[..., 1]
        return sums

    def _between(self, knots: Array, backend: Backend) -> Array:
        """Return the values at the `knots`, joined by straight lines."""
        ends = backend.xp.stack([knots[:, :-1], knots[:, 1:]], axis=-1)
        return (ends @ backend.take(self.hats)).reshape(len(knots), -1)[:, : len(self.window)]


@lru_cache(maxsize=4)
def _roughness(knots: int) -> tuple[Floats, ...]:
    """Return the matrices of the summed squares of first and of second differences."""
    differences = (np.diff(np.eye(knots), order, axis=0) for order in (1, 2))
    return tuple(matrix.T @ matrix for matrix in differences)


def _smoother(weights: Floats, cutoff: float, tension: float = 0) -> Floats:
    """Return the matrix that smooths a row of weighted values. With equal weights it halves `cutoff`."""
    slopes, bends = _roughness(len(weights))
    penalty = bends / cutoff**4 + slopes * (tension / cutoff) ** 2
    return np.asarray(np.linalg.solve(np.diag(weights) + penalty, np.diag(weights)).T)


def _above_noise(power: Floats, weights: Floats) -> Floats:
    floor = noise_floor(power[weights > weights.max() / 2])
    return np.asarray(weights * np.maximum(power - _NOISE_MARGIN * floor, 0))


def _arrivals(power: Floats, weights: Floats) -> Floats:
    """Tell for each knot whether it lies between the first arrival of sound and the last."""
    excess = _above_noise(power, weights)
    # What only dies away from the start is the ringing of the laser's spike.
    first = int(np.argmax(weights > weights.max() / 2))
    excess[: first + int(np.argmax(np.diff(power[first:], append=np.inf) >= 0))] = 0
    so_far = np.cumsum(excess)
    during = (so_far > _OUTSIDE * so_far[-1]) & (so_far - excess < (1 - _OUTSIDE) * so_far[-1])
    return np.asarray(scipy.ndimage.maximum_filter1d(during, 2 * _MARGIN + 1))


def _ends_in_echoes(during: Floats, scan: Scan) -> bool:
    """Tell whether sound lasts to the end of a ring's record, though a body's own would be over by then.

    That ends as long after the centre's echo as it began before it.
    """
    start, end = scan.reach
    first = start + (end - start) * during.argmax() / len(during)
    circle = scan.detectors.circle
    return bool(during[-1] and circle and first < circle.radius and 2 * circle.radius - first < end)
