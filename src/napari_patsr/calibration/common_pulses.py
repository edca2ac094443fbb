"""Pulses that are in every channel at once, and are not sound: pickup, or a laser spike after a pre-trigger.

A round object about the ring's centre is in every channel at once too. But each detector records its near
side and its far side, mirrored in time about the centre's echo, and a point at the centre is its own mirror
image. So on a ring, a common pulse with no mirror image is no object. limited_view_pulses.py has the rule for
lines and short arcs.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Array, Floats, smooth_step
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..core.traces import detrended, tukey
from ..kernels.device import Backend
from ..signals.artefacts import few_traces, gate_gain
from .common_part import MIRRORED, TAIL, CommonPart, Pulse
from .focus_search import PLAUSIBLE, find_focus
from .limited_view_pulses import classify_pulses

_FADING = 2 * TAIL / (1 + 2 * TAIL)  # the share of a pulse that its tails are
_FEWEST_CHANNELS = 8  # a judgement: fewer have no median to speak of
_MOST_INTERPOLATED = 2000  # samples in and beside a pulse; a judgement of accuracy against time
_DAMPING = 1e-4  # of the sound's power, added as noise so that the interpolation is stable; a judgement

# These were set on the simulated scans of benchmarks/cleaning.py.
_SOUND_MARGIN = 2  # the sound during a pulse may have so many times the power of that beside it
_LIKE_SIDES = 0.8  # the correlation of the amplitude spectra of a round object's two sides, at least,
_LIKENESS_MARGIN = 0.02  # and no more than this under that of any other two pulses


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
        sound = _sound_during(mean - drift, inside, _autocorrelation(frame, samples, len(around)))
        waveform = ((mean - drift)[inside] - sound) * tukey(length, _FADING)
        probe = detrended(waveform)
        probe = (probe / (probe @ (mean - drift)[inside] + 1e-30)).astype(np.float32)
        beside = [
            start for start in (samples.start - length, samples.stop) if 0 <= start <= frame.shape[1] - length
        ]
        of_sound = max(((frame[:, start : start + length] @ probe).var() for start in beside), default=0)
        unevenness = 1 - _SOUND_MARGIN * of_sound / ((frame[:, samples] @ probe).var() + 1e-30)
        return cls(samples, waveform.astype(np.float32), probe, max(float(unevenness), 0))


def _autocorrelation(frame: Floats, pulse: slice, lags: int) -> Floats:
    """Return that of the sound in a `frame`, from what differs between its traces apart from a `pulse`."""
    traces = few_traces(frame) - frame.mean(axis=0)
    distance = np.abs(np.arange(frame.shape[1]) - (pulse.start + pulse.stop) / 2) / (pulse.stop - pulse.start)
    traces *= smooth_step(distance - 0.5)
    power = (np.abs(np.fft.rfft(traces, 2 * frame.shape[1])) ** 2).mean(axis=0, dtype=float)
    return np.fft.irfft(power)[:lags]


def _sound_during(mean: Floats, inside: Floats, autocorrelation: Floats) -> Floats:
    """Return the Wiener estimate of the sound in a `mean` trace `inside` a pulse, from that beside it.

    A plain gap would hold frequencies that the transducer does not pass, which a model-based fit amplifies.
    """
    if len(mean) > _MOST_INTERPOLATED or not autocorrelation[0] > 0:
        return np.zeros(np.count_nonzero(inside))
    covariance = scipy.linalg.toeplitz(autocorrelation / autocorrelation[0]) + _DAMPING * np.eye(len(mean))
    weights = np.linalg.solve(covariance[~inside][:, ~inside], mean[~inside])
    return np.asarray(covariance[inside][:, ~inside] @ weights)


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
    doubtful
        The times of those that may be sound, and stay.
    unpaired
        The gain that silences both sides of a round object if one was lost in a pulse. In a search for
        focus, the other would pass for a point at the centre.
    """

    times: tuple[float, ...]
    window: Floats
    shapes: tuple[_Shape, ...]
    doubtful: tuple[float, ...]
    unpaired: Floats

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
    detectors = scan.detectors
    if len(few) < _FEWEST_CHANNELS or (detectors.circle is None and detectors.facing is None):
        return None
    screened = CommonPart(few, scan)
    if all(_is_plainly_round(screened, pulse, scan) for pulse in screened.pulses):
        return None
    frame = whole()
    common = CommonPart(frame, scan)
    remote: list[Pulse] = []
    unpaired: list[Pulse] = []
    if not detectors.has_opposing_views:
        strays, doubtful = classify_pulses(common, frame, scan)
    elif (path := _focus_of_differences(common, frame, scan)) is None:
        strays, doubtful = _unexplained(common)
        remote = [pulse for pulse in strays if common.is_remote(pulse, common.size)]
    else:
        strays = [
            pulse
            for pulse in common.pulses
            if not common.may_be_round(pulse, path)
            and (common.is_remote(pulse, path) or common.is_even(pulse, frame))
        ]
        doubtful = []
        remote = [pulse for pulse in strays if common.is_remote(pulse, path)]
        for pulse, stray in product(common.pulses, strays):
            if pulse not in strays and common.mirror_falls_in(pulse, path, stray):
                unpaired += [pulse, stray]
    if not strays and not doubtful:
        return None
    return CommonPulses(
        _times(strays, scan),
        _silencing(remote, scan),
        tuple(_Shape.of(frame, pulse.samples) for pulse in strays if pulse not in remote),
        _times(doubtful, scan),
        _silencing(unpaired, scan),
    )


def _is_plainly_round(common: CommonPart, pulse: Pulse, scan: Scan) -> bool:
    """Tell whether a pulse has a separate mirror image at the stated radius, which chance would not give."""
    radius = common.size
    is_round = scan.detectors.circle is not None and common.may_be_round(pulse, radius)
    return is_round and not common.mirror_falls_in(pulse, radius, pulse)


def _focus_of_differences(common: CommonPart, frame: Floats, scan: Scan) -> float | None:
    """Return the true path from the centre, by what differs between the channels, if that has a focus."""
    try:
        return find_focus((frame - common.trace) * _silencing(common.pulses, scan), scan).path
    except PatsrError:
        return None


def _unexplained(common: CommonPart) -> tuple[list[Pulse], list[Pulse]]:
    """Return the stray pulses and the doubtful ones of a ring whose object may be round and centred.

    The centre is the one that explains the most pulses: a pair as two sides, or one as a point.
    """
    pulses = common.pulses
    if len(pulses) == 1:  # a point at the centre, or pickup beside an object that has no focus
        return [], pulses if common.has_other_sound else []
    if pulses and common.is_before_the_others(pulses[0]):  # the laser's spike, after a pre-trigger
        return pulses[:1], []
    pairs = {
        (common.middle(one) + common.middle(other)) / 2: (one, other)
        for one, other in combinations(pulses, 2)
    }
    likeness = {path: _likeness(common, *pair) for path, pair in pairs.items()}
    least = max(_LIKE_SIDES, max(likeness.values(), default=0) - _LIKENESS_MARGIN)
    sides = {path: pair for path, pair in pairs.items() if likeness[path] > least}
    centres = sides or {common.middle(pulse): (pulse, pulse) for pulse in pulses}
    strays = {
        path: [pulse for pulse in pulses if pulse not in own and not common.is_mirrored(pulse, path)]
        for path, own in centres.items()
    }
    if not strays or not all(strays.values()):
        return [], []
    fewest = min(map(len, strays.values()))
    best = [path for path in centres if len(strays[path]) == fewest]
    if sides and len(best) == 1:
        return strays[best[0]], []
    # Only the stated radius is left to decide, and it may be rough.
    plausible = [path for path in best if PLAUSIBLE[0] < path / common.size < PLAUSIBLE[1]]
    if plausible == [min([*best, *pairs], key=lambda path: abs(path - common.size))]:
        return strays[plausible[0]], []
    return [], pulses


def _likeness(common: CommonPart, one: Pulse, other: Pulse) -> float:
    """Return the correlation of two pulses' amplitude spectra, or 0 unless they are about as strong."""
    weaker, stronger = sorted(common.amplitude[[one.peak, other.peak]])
    length = 2 * max(pulse.samples.stop - pulse.samples.start for pulse in (one, other))
    first, second = (np.abs(np.fft.rfft(common.fast[pulse.samples], length)) for pulse in (one, other))
    likeness = first @ second / (np.linalg.norm(first) * np.linalg.norm(second))
    return float(likeness * (weaker > MIRRORED * stronger))


def _times(pulses: list[Pulse], scan: Scan) -> tuple[float, ...]:
    return tuple(float(scan.times[pulse.peak]) for pulse in pulses)


def _silencing(pulses: list[Pulse], scan: Scan) -> Floats:
    """Return the gain along time that is zero during the `pulses`."""
    gain = np.ones(scan.samples, np.float32)
    for pulse in pulses:
        first, last = scan.times[[pulse.samples.start, pulse.samples.stop - 1]]
        gain *= gate_gain(scan, -np.inf, first) + gate_gain(scan, last, np.inf)
    return gain
