"""Pulses that are in every channel at once, and are not sound: pickup, or a laser spike after a pre-trigger.

A round object about the ring's centre is in every channel at once too. But each detector hears its near
side and its far side, mirrored in time about the centre's echo, and a point at the centre is its own mirror
image. So a common pulse with no mirror image is no object. That takes opposing views: skin under a line,
or under an arc, has no far side.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Array, Floats
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..kernels.device import Backend
from ..signals.artefacts import EARLY_RADIUS, gate_gain, median
from .focus_search import find_focus

_SPREAD_TRACES = 10  # about so many show how much the channels differ: a judgement of accuracy against time

# These were set on the simulated scans of benchmarks/cleaning.py.
_SMOOTHING = 0.01  # of the radius: power is averaged over so much travel
_BASELINE = 0.06  # of the radius: slower changes are drift, or a large body's interior
_COMMON = 0.7  # A pulse is common where its amplitude is so many times that of the channels' differences,
_FAINTEST = 0.15  # and this share of their greatest.
_EDGE = 0.03  # It lasts while it is above this share of its peak,
_EDGE_NOISE = 0.35  # and so many times the differences: twice what the median of a few traces leaves of them.
_TAIL = 0.25  # of that length is added at each end
_FADING = 2 * _TAIL / (1 + 2 * _TAIL)  # the share of the whole that those ends are
_MIRRORED = 0.25  # of its amplitude, at least, in its mirror image: the far side's sound is the weaker
_MIRROR_TOLERANCE = 0.015  # of the radius, for a body with a sound speed of its own
_SOUND_MARGIN = 2  # the sound during a pulse may have so many times the power of that beside it
_REMOTE = 0.5  # of the radius: a pulse from farther off the centre needs its mirror image within the record


class _Pulse(NamedTuple):
    samples: slice
    peak: int


class _Shape(NamedTuple):
    """A pulse's waveform, and how to find its height in a trace.

    Attributes
    ----------
    probe
        Its product with a trace is that height, whatever the trace's offset and slope.
    unevenness
        The share of the heights' variance over the channels that is the pulse's, and not the sound's.
    """

    samples: slice
    waveform: Floats
    probe: Floats
    unevenness: float

    @classmethod
    def of(cls, frame: Floats, samples: slice) -> "_Shape":
        length = samples.stop - samples.start
        around = np.arange(max(samples.start - length, 0), min(samples.stop + length, frame.shape[1]))
        inside = (around >= samples.start) & (around < samples.stop)
        mean = frame[:, around].mean(axis=0)
        # Drift is as the mean is beside the pulse, and the ends fade, so that no step is left behind.
        drift = np.polyval(np.polyfit(around, mean, 1, w=np.where(inside, 1e-3, 1)), around)
        waveform = (mean - drift)[inside] * scipy.signal.windows.tukey(length, _FADING)
        probe = scipy.signal.detrend(waveform)
        probe = (probe / (probe @ (mean - drift)[inside] + 1e-30)).astype(np.float32)
        beside = [
            start for start in (samples.start - length, samples.stop) if 0 <= start <= frame.shape[1] - length
        ]
        of_sound = max(((frame[:, start : start + length] @ probe).var() for start in beside), default=0)
        unevenness = 1 - _SOUND_MARGIN * of_sound / ((frame[:, samples] @ probe).var() + 1e-30)
        return cls(samples, waveform.astype(np.float32), probe, max(float(unevenness), 0))


@dataclass(frozen=True, eq=False)
class CommonPulses:
    """The pulses that are to be taken out of every trace.

    Attributes
    ----------
    times
        Of their peaks, after the laser shot.
    window
        The gain along time that silences those far from the object's sound.
    shapes
        Those of the others, which are subtracted.
    """

    times: tuple[float, ...]
    window: Floats
    shapes: tuple[_Shape, ...]

    def removed(self, frames: Array, backend: Backend) -> Array:
        """Return `frames`, ``(..., detector, time)``, each less its own multiples of the `shapes`."""
        frames = frames.copy() if self.shapes else frames
        for samples, waveform, probe, unevenness in self.shapes:
            heights = (frames[..., samples] * backend.take(probe)).sum(axis=-1, keepdims=True)
            mean = heights.mean(axis=-2, keepdims=True)
            frames[..., samples] -= (mean + unevenness * (heights - mean)) * backend.take(waveform)
        return frames


def find_common_pulses(few: Floats, whole: Callable[[], Floats], scan: Scan) -> CommonPulses | None:
    """Return a scan's common pulses that are no object, if it has any.

    A `few` traces of a typical frame show whether the `whole` frame is needed.
    """
    if not scan.detectors.has_opposing_views:
        return None
    radius = scan.detectors.require_circle().radius
    screened = _CommonPart(few, scan)
    if all(screened.is_sound(pulse, radius) for pulse in screened.pulses):
        return None
    frame = whole()
    common = _CommonPart(frame, scan)
    # The stated radius may be wrong. What differs between the channels finds the true one.
    try:
        path = find_focus((frame - common.trace) * _silencing(common.pulses, scan), scan).path
    except PatsrError:
        path = None
    if path is None:  # all may be one round object, so only what is too early for it goes
        strays = [pulse for pulse in common.pulses if common.is_before_the_others(pulse)]
    else:
        strays = [pulse for pulse in common.pulses if not common.is_sound(pulse, path)]
    if not strays:
        return None
    remote = [pulse for pulse in strays if common.is_remote(pulse, path or radius)]
    shapes = tuple(_Shape.of(frame, pulse.samples) for pulse in strays if pulse not in remote)
    return CommonPulses(
        tuple(float(scan.times[pulse.peak]) for pulse in strays), _silencing(remote, scan), shapes
    )


class _CommonPart:
    """The median of some traces, and the pulses in which it outweighs their differences."""

    def __init__(self, traces: Floats, scan: Scan) -> None:
        self._radius = scan.detectors.require_circle().radius
        self._sample_length = scan.sample_length
        self._travel = scan.times * scan.sound_speed
        self.trace = median(np.ascontiguousarray(traces.T), np)
        self._fast = self.trace - self._mean(self.trace, _BASELINE)
        self._amplitude = self._level(self._fast**2)
        differences = traces[:: max(len(traces) // _SPREAD_TRACES, 1)] - self.trace
        spread = self._level(((differences - self._mean(differences, _BASELINE)) ** 2).mean(axis=0))
        strong = self._amplitude > np.maximum(_COMMON * spread, _FAINTEST * spread.max())
        strong &= self._travel > EARLY_RADIUS * self._radius  # what is earlier was looked at as the spike
        self.pulses: list[_Pulse] = []
        while strong.any():
            peak = int(np.argmax(self._amplitude * strong))
            lasting = self._amplitude > np.maximum(_EDGE * self._amplitude[peak], _EDGE_NOISE * spread)
            for pulse in self.pulses:
                lasting[pulse.samples] = False
            ends = np.flatnonzero(~np.pad(lasting, 1))
            after = int(ends.searchsorted(peak + 1))
            start, stop = int(ends[after - 1]), int(ends[after]) - 1
            tail = math.ceil(_TAIL * (stop - start))
            self._add(_Pulse(slice(max(start - tail, 0), min(stop + tail, len(strong))), peak))
            strong[self.pulses[-1].samples] = False
        self.pulses.sort(key=lambda pulse: pulse.peak)

    def _add(self, new: _Pulse) -> None:
        """Append a pulse, joined with the stronger ones that it overlaps: it is their flank."""
        joined = [
            old
            for old in self.pulses
            if old.samples.start <= new.samples.stop and new.samples.start <= old.samples.stop
        ]
        self.pulses = [old for old in self.pulses if old not in joined]
        joined.append(new)
        samples = slice(min(one.samples.start for one in joined), max(one.samples.stop for one in joined))
        self.pulses.append(_Pulse(samples, max((one.peak for one in joined), key=self._amplitude.item)))

    def _mean(self, values: Floats, share: float) -> Floats:
        size = min(int(share * self._radius / self._sample_length), len(self._travel)) | 1
        return np.asarray(scipy.ndimage.uniform_filter1d(values, max(size, 3)))

    def _level(self, power: Floats) -> Floats:
        return np.asarray(np.sqrt(np.maximum(self._mean(power, _SMOOTHING), 0)))

    def is_remote(self, pulse: _Pulse, path: float) -> bool:
        """Tell whether a pulse would have come from far off a centre that is `path` away."""
        return bool(abs(self._travel[pulse.peak] - path) > _REMOTE * min(self._radius, path))

    def is_sound(self, pulse: _Pulse, path: float) -> bool:
        """Tell whether a pulse can be from a round object about a centre that is `path` away."""
        mirrored = 2 * path - self._travel[pulse.peak]
        if not self._travel[0] < mirrored < self._travel[-1]:
            return not self.is_remote(pulse, path)
        near = np.abs(self._travel - mirrored) < max(_MIRROR_TOLERANCE * self._radius, self._sample_length)
        return bool(self._amplitude[near].max() > _MIRRORED * self._amplitude[pulse.peak])

    def is_before_the_others(self, pulse: _Pulse) -> bool:
        """Tell whether a pulse is too early to be from the same object as any other."""
        others = self._travel[[other.peak for other in self.pulses if other != pulse]]
        is_apart = others.size and others.min() - self._travel[pulse.peak] > _REMOTE * self._radius
        return bool(
            is_apart and self.is_remote(pulse, self._radius) and not self.is_sound(pulse, self._radius)
        )


def _silencing(pulses: list[_Pulse], scan: Scan) -> Floats:
    """Return the gain along time that is zero during the `pulses`."""
    gain = np.ones(scan.samples, np.float32)
    for pulse in pulses:
        first, last = scan.times[[pulse.samples.start, pulse.samples.stop - 1]]
        gain *= gate_gain(scan, -np.inf, first) + gate_gain(scan, last, np.inf)
    return gain
