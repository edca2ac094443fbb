"""What a measured trace holds besides sound: an offset, and the laser's spike."""

import numpy as np

from ..core.arrays import Array, Floats, to_numpy
from ..core.planes import batches
from ..core.scan import Scan, has_signal, require_signal

_FADE = 0.2e-6  # seconds


def _median(values: Array, xp: Array) -> Array:
    """Take the median along the last axis. Sorting is vectorised, and so several times as fast."""
    ordered = xp.sort(values, axis=-1)
    count = values.shape[-1]
    return ordered[..., (count - 1) // 2] / 2 + ordered[..., count // 2] / 2


def without_offset(signals: Array, xp: Array) -> Array:
    """Subtract each trace's median, which neither pulses nor the spike move."""
    stride = signals.shape[-1] // 256 | 1  # odd, to take in both halves of an interleaved digitiser
    return signals - _median(signals[..., ::stride], xp)[..., None]


def typical_frame(scan: Scan, *, sparse: bool = False) -> Floats:
    """Return the mean of up to 31 frames, less its offsets. A stack's one calibration comes from it.

    A `sparse` one has only the traces that `spike_end` looks at.
    """
    total = 0.0
    found = False
    for _, batch in batches(scan.signals, 8, most=31):
        found |= has_signal(batch)
        total = total + (_few(batch) if sparse else batch).sum(axis=0)
    require_signal(found)
    frame: Floats = without_offset(to_numpy(total), np)
    # Squares and products of a unit-free frame cannot overflow, whatever the digitiser's scale.
    frame /= max(frame.max(), -frame.min()) or 1
    return frame


def _few(frames: Array) -> Array:
    return frames[..., :: -(-frames.shape[-2] // 31), :]


def spike_end(frame: Floats, scan: Scan) -> float | None:
    """Return the time at which the laser's spike has died down, if there is one.

    The spike is early, strong and in every trace at once. Inside a ring, nothing else is. Skin under a
    line is too, so there a spike must start with the shot and tower over all that follows.
    """
    level = _median(np.abs(_few(frame)).T, np)
    times = scan.times
    circle = scan.detectors.circle
    early = times < min(0.25 * circle.radius / scan.sound_speed if circle else 2e-6, times[-1] / 3)
    if not early.any() or early.all():
        return None
    peak = level[early].max()
    later = level[~early].max()
    loud = times[early & (level > max(0.03 * peak, 4 * np.median(level)))]
    if not loud.size or peak < (0.25 if circle else 3) * later or (not circle and loud[0] > _FADE):
        return None
    return float(loud[-1] + 1 / scan.sampling_rate)


def gate_gain(scan: Scan, start: float, stop: float) -> Floats:
    """Return a gain that is zero outside two times and rises smoothly inside them."""
    inside = np.minimum(scan.times - start, stop - scan.times) / min(_FADE, 10 / scan.sampling_rate)
    gain: Floats = np.sin(np.pi / 2 * np.clip(inside, 0, 1)) ** 2
    return gain.astype(np.float32)
