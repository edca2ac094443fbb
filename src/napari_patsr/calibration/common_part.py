"""What all of a scan's traces have in common, and the pulses in which that outweighs their differences."""

import math
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.scan import Scan
from ..core.traces import analytic_signal, detrended
from ..signals.artefacts import median, spike_period
from ..signals.noise_floor import noise_floor

_SPREAD_TRACES = 10  # about so many show how much the channels differ: a judgement of accuracy against time

# These were set on the simulated scans of benchmarks/cleaning.py. The rig's size is its radius, or else
# half the record's length.
_SMOOTHING = 0.01  # of the rig's size: power is averaged over so much travel
_BASELINE = 0.06  # of the rig's size: slower changes are drift, or a large body's interior
_COMMON = 0.7  # A pulse is common where its amplitude is so many times that of the channels' differences,
_FAINTEST = 0.15  # and this share of their greatest.
_DYNAMIC_RANGE = 0.02  # of the strongest pulse: what is fainter does not count
_NOISE_MARGIN = 2  # Differences are sound above so many times their noise.
_EDGE = 0.03  # It lasts while it is above this share of its peak,
_EDGE_NOISE = 0.35  # and so many times the differences: twice what the median of a few traces leaves of them.
TAIL = 0.25  # of that length is added at each end
_GROUPS = 6  # of neighbouring channels, in each of which
_UNEVENNESS = 0.3  # pickup is the common pulse to within this share, in height and in phase
MIRRORED = 0.25  # of its amplitude, at least, is in its mirror image: the far side's sound is the weaker
_CENTRE_TOLERANCE = 0.004  # of the radius, by which a mirror image may be out of place,
_SPEED_TOLERANCE = 0.15  # and this share of its distance from the centre, for a body's own sound speed,
_MOST_TOLERANCE = 0.015  # but no more than this share of the radius
_REMOTE = 0.5  # of the radius: a pulse from farther off the centre needs its mirror image within the record


class Pulse(NamedTuple):
    """The samples of a common pulse, and the one at which it is strongest."""

    samples: slice
    peak: int


class CommonPart:
    """The median of some traces, and its pulses.

    Attributes
    ----------
    trace, fast
        That median, and the same without drift.
    amplitude, spread
        At each sample: the level of the median, and that of the traces' differences from it.
    travel
        How far sound has travelled at each sample.
    size
        The rig's, in metres.
    pulses
        In the order of time.
    """

    def __init__(self, traces: Floats, scan: Scan) -> None:
        circle = scan.detectors.circle
        self._sample_length = scan.sample_length
        self.size = circle.radius if circle else scan.samples * scan.sample_length / 2
        self.travel = scan.times * scan.sound_speed
        self.trace = median(np.ascontiguousarray(traces.T), np)
        self.fast = self.trace - self._moving_mean(self.trace, _BASELINE)
        self.amplitude = self._level(self.fast**2)
        differences = traces[:: max(len(traces) // _SPREAD_TRACES, 1)] - self.trace
        fast_differences = differences - self._moving_mean(differences, _BASELINE)
        self.spread = self._level((fast_differences**2).mean(axis=0))
        is_common = self.amplitude > _COMMON * self.spread
        is_common &= self.travel > scan.sound_speed * spike_period(scan)  # what is earlier is the spike's
        self._is_apart = np.ones(scan.samples, bool)  # from every pulse
        self.pulses: list[Pulse] = []
        while (strong := is_common & self._is_apart & (self.amplitude > self._faintest())).any():
            self._add(self._pulse_about(int(np.argmax(self.amplitude * strong))))
            self._is_apart[self.pulses[-1].samples] = False
        self.pulses.sort(key=lambda pulse: pulse.peak)

    def _faintest(self) -> float:
        """Return the least amplitude that counts. Uneven pickup differs between channels, but is no sound."""
        strongest = max((self.amplitude[pulse.peak] for pulse in self.pulses), default=0)
        return float(max(_FAINTEST * self.spread[self._is_apart].max(initial=0), _DYNAMIC_RANGE * strongest))

    @property
    def has_other_sound(self) -> bool:
        """Whether the channels differ by more than noise, apart from the pulses."""
        level = max(_NOISE_MARGIN * noise_floor(self.spread).item(), _DYNAMIC_RANGE * self.amplitude.max())
        return bool((self.spread[self._is_apart] > level).any())

    def _pulse_about(self, peak: int) -> Pulse:
        lasting = self.amplitude > np.maximum(_EDGE * self.amplitude[peak], _EDGE_NOISE * self.spread)
        for pulse in self.pulses:
            lasting[pulse.samples] = False
        ends = np.flatnonzero(~np.pad(lasting, 1))
        after = int(ends.searchsorted(peak + 1))
        start = int(ends[after - 1])
        stop = int(ends[after]) - 1
        tail = math.ceil(TAIL * (stop - start))
        return Pulse(slice(max(start - tail, 0), min(stop + tail, len(lasting))), peak)

    def _add(self, new: Pulse) -> None:
        """Append a pulse, joined with the stronger ones that it overlaps: it is their flank."""
        joined = [
            old
            for old in self.pulses
            if old.samples.start <= new.samples.stop and new.samples.start <= old.samples.stop
        ]
        self.pulses = [old for old in self.pulses if old not in joined]
        joined.append(new)
        samples = slice(min(one.samples.start for one in joined), max(one.samples.stop for one in joined))
        self.pulses.append(Pulse(samples, max((one.peak for one in joined), key=self.amplitude.item)))

    def _moving_mean(self, values: Floats, share: float) -> Floats:
        size = min(int(share * self.size / self._sample_length), len(self.travel)) | 1
        return np.asarray(scipy.ndimage.uniform_filter1d(values, max(size, 3)))

    def _level(self, power: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self._moving_mean(power, _SMOOTHING), 0)))

    def middle(self, pulse: Pulse) -> float:
        """Return how far sound has travelled at the centroid of a pulse's energy."""
        return float(np.average(self.travel[pulse.samples], weights=self.amplitude[pulse.samples] ** 2))

    def probe(self, pulse: Pulse) -> Floats:
        """Return a pulse's matched filter: its product with a trace is the pulse's complex height there."""
        analytic = analytic_signal(detrended(self.fast[pulse.samples]))
        probe = detrended(analytic.conj())
        return np.asarray(probe / (probe @ self.trace[pulse.samples] + 1e-30), np.complex64)

    def is_even(self, pulse: Pulse, frame: Floats) -> bool:
        """Tell whether a pulse is alike, and at the same time, from one end of the array to the other."""
        heights = frame[:, pulse.samples] @ self.probe(pulse)
        means = np.array([group.mean() for group in np.array_split(heights, _GROUPS)])
        return bool(np.abs(means - 1).max() < _UNEVENNESS)

    def is_remote(self, pulse: Pulse, path: float) -> bool:
        """Tell whether a pulse would have come from far off a centre that is `path` away."""
        return bool(abs(self.travel[pulse.peak] - path) > _REMOTE * min(self.size, path))

    def mirror_falls_in(self, pulse: Pulse, path: float, other: Pulse) -> bool:
        """Tell whether a pulse's mirror image about a centre that is `path` away is during the `other`."""
        during = self.travel[other.samples]
        return bool(during[0] <= 2 * path - self.travel[pulse.peak] <= during[-1])

    def may_be_round(self, pulse: Pulse, path: float) -> bool:
        """Tell whether a pulse can be from a round object about a centre that is `path` away."""
        if self.travel[0] < 2 * path - self.travel[pulse.peak] < self.travel[-1]:
            return self.is_mirrored(pulse, path)
        return not self.is_remote(pulse, path)

    def is_mirrored(self, pulse: Pulse, path: float) -> bool:
        """Tell whether the record holds a pulse's mirror image about a centre that is `path` away."""
        offset = self.travel[pulse.peak] - path
        tolerance = min(
            _CENTRE_TOLERANCE * self.size + _SPEED_TOLERANCE * abs(offset), _MOST_TOLERANCE * self.size
        )
        near = np.abs(self.travel - path + offset) < max(tolerance, self._sample_length)
        return bool(self.amplitude[near].max(initial=0) > MIRRORED * self.amplitude[pulse.peak])

    def is_before_the_others(self, pulse: Pulse) -> bool:
        """Tell whether a pulse is too early to be from the same object as any other."""
        others = self.travel[[other.peak for other in self.pulses if other != pulse]]
        is_apart = others.size and others.min() - self.travel[pulse.peak] > _REMOTE * self.size
        return bool(is_apart and self.is_remote(pulse, self.size) and not self.may_be_round(pulse, self.size))
