"""A measured trace's DC offset and laser spike, and the typical frame of a stack, which shows them."""

from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np

from ..core.arrays import Array, Floats, smooth_step, to_numpy
from ..core.planes import Index, batches, index_of, plane_reader
from ..core.scan import Scan, has_signal, require_signal

# Judgements of accuracy against time.
_OFFSET_SAMPLES = 256  # about so many of a trace give its median
_TYPICAL_FRAMES = 31
_FRAMES_AT_ONCE = 8
_RANKED_FRAMES = 5
_FEW_TRACES = 31

# Judgements, made with the spikes of the measured discs and letter T in view.
_FADE = 0.2e-6  # seconds over which a gate opens,
_FADE_SAMPLES = 10  # or so many samples if that is sooner
_EARLY_RADIUS = 0.25  # On a ring, a spike is within this share of the radius,
_EARLY_TIME = 2e-6  # elsewhere within so many seconds,
_EARLY_RECORD = 1 / 3  # and always within this share of the record.
_SPIKE_ON_RING = 0.25  # times the peak of all that follows
_SPIKE_ELSEWHERE = 3  # the same where skin could be taken for it
_DIED_DOWN = 0.03  # A spike ends under this share of its peak,
_NEAR_NOISE = 4  # or under so many times the record's median level.


def median(values: Array, xp: Array) -> Array:
    """Take the median along the last axis. Sorting is vectorised, and so several times as fast."""
    ordered = xp.sort(values, axis=-1)
    count = values.shape[-1]
    return ordered[..., (count - 1) // 2] / 2 + ordered[..., count // 2] / 2


def trace_offsets(signals: Array, xp: Array) -> Array:
    """Return each trace's median, which neither pulses nor the spike move, with an axis for time."""
    # An odd stride takes in both halves of an interleaved digitiser.
    stride = signals.shape[-1] // _OFFSET_SAMPLES | 1
    return median(signals[..., ::stride], xp)[..., None]


def without_offset(signals: Array, xp: Array) -> Array:
    """Subtract each trace's DC offset."""
    return signals - trace_offsets(signals, xp)


def typical_frame(scan: Scan) -> Floats:
    """Return the mean of some frames, less its offsets. A stack's one calibration comes from it."""
    return normalised(summed_frame(scan))


def median_frame(scan: Scan) -> tuple[Index, Floats]:
    """Return a frame of middling power, with a peak of 1, and its index. A mean would be less noisy."""
    leading = scan.signals.shape[:-2]
    read = plane_reader(scan.signals)

    def with_signal(numbers: Iterable[int]) -> Iterator[tuple[Index, Floats]]:
        for number in numbers:
            index = index_of(number, leading)
            if has_signal(frame := to_numpy(read(index)).astype(np.float32, copy=False)):
                yield index, frame

    spread = np.linspace(0, scan.frames - 1, min(scan.frames, _RANKED_FRAMES)).round().astype(int)
    found = list(with_signal(spread)) or list(islice(with_signal(range(scan.frames)), 1))
    require_signal(bool(found))
    index, frame = sorted(found, key=lambda pair: pair[1].std(dtype=float))[len(found) // 2]
    return index, frame / np.abs(frame).max()


def summed_frame(scan: Scan) -> Floats:
    """Return the sum of some frames. Of a single one, that may be the scan's own array."""
    total = None
    found = False
    for _, batch in batches(scan.signals, _FRAMES_AT_ONCE, most=_TYPICAL_FRAMES):
        found |= has_signal(batch)
        some = batch[0] if len(batch) == 1 else batch.sum(axis=0)
        total = some if total is None else total + some
    require_signal(found)
    return to_numpy(total)


def normalised(traces: Floats) -> Floats:
    """Return `traces` less their offsets, with a peak of 1, so that their squares cannot overflow."""
    frame: Floats = without_offset(traces, np)
    frame /= max(frame.max(), -frame.min()) or 1
    return frame


def few_traces(frames: Array) -> Array:
    """Return evenly spaced traces, enough to judge what they all share."""
    return frames[..., :: -(-frames.shape[-2] // _FEW_TRACES), :]


def spike_period(scan: Scan) -> float:
    """Return the time after the laser shot within which its spike is looked for."""
    circle = scan.detectors.circle
    return _EARLY_RADIUS * circle.radius / scan.sound_speed if circle else _EARLY_TIME


def spike_end(frame: Floats, scan: Scan) -> float | None:
    """Return the time at which the laser's spike has died down, if there is one.

    The spike is early, strong and in every trace at once. Inside a ring, nothing else is. Skin under a
    line is too, so there a spike must start with the shot and tower over all that follows.
    """
    level = median(np.abs(few_traces(frame)).T, np)
    times = scan.times
    circle = scan.detectors.circle
    early = times < min(spike_period(scan), times[-1] * _EARLY_RECORD)
    if not early.any() or early.all():
        return None
    peak = level[early].max()
    if peak < (_SPIKE_ON_RING if circle else _SPIKE_ELSEWHERE) * level[~early].max():
        return None
    during = times[early & (level > max(_DIED_DOWN * peak, _NEAR_NOISE * np.median(level)))]
    if not during.size or (not circle and during[0] > _FADE):
        return None
    return float(during[-1] + 1 / scan.sampling_rate)


def without_spike(frame: Floats, scan: Scan) -> Floats:
    """Return a `frame` in which the laser's spike is silenced, unless the scan is clean."""
    end = None if scan.cleaned else spike_end(frame, scan)
    return frame if end is None else frame * gate_gain(scan, end, np.inf)


def gate_gain(scan: Scan, start: float, stop: float) -> Floats:
    """Return a gain that is zero outside two times and rises smoothly inside them."""
    fade = min(_FADE, _FADE_SAMPLES / scan.sampling_rate)
    inside = np.minimum(scan.times - start, stop - scan.times) / fade
    gain: Floats = smooth_step(inside)
    return gain.astype(np.float32)
