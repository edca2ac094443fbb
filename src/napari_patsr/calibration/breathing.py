"""Finding the shots in which the body had moved, from their signals alone."""

from collections import deque
from collections.abc import Iterable

import numpy as np
import scipy

from ..core.arrays import Floats, require_finite, to_numpy
from ..core.planes import plane_reader
from ..core.progress import Progress, ignore
from ..core.repeats import repeats_of
from ..core.scan import Scan, require_scan
from ..signals.noise_floor import GAUSSIAN_MAD

# All are judgements, tried on simulated stacks and on the measured mouse with its signals shifted.
_FEWEST_REPEATS = 3  # of two that differ, either could be the one at rest
_NEIGHBOURS = 15  # to either side, that a frame is compared with. A breath must take under half of them all.
_WHOLE_SIDE = 8  # so many neighbours on one side are enough to judge by, as after a sudden lasting change
_TRACES = 16  # spread over the array; motion in any direction shows in some
_BASELINE = 65  # samples: what is slower hardly changes with motion
_LOUDEST = 99  # percentile at which a trace is clipped, so that the laser's spike does not outweigh the body
_DEVIATIONS = 5  # of the frames' own scatter, by which a breath lowers the correlation
_LEAST_DROP = 0.02  # of the correlation at rest, where there is hardly any scatter
_WEAKEST_PULSE = 0.3  # under the others. By this share of what noise takes, it lowers the correlation too.


def find_breathing(scan: Scan, *, progress: Progress | None = None) -> Floats:
    """Find the shots of a stack that were taken during a breath, or any other passing motion.

    Such a shot correlates less with the repeats around it than they do with each other. Pulse energy does
    not count, and nor does a lasting change, such as a dye's arrival. The body must be at rest in most of
    any 31 repeats in a row.

    Parameters
    ----------
    scan
        Raw or clean, with three or more frames of one position and wavelength. A lazy stack is read a frame
        at a time.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    numpy.ndarray
        With the shape of the leading axes: true for a shot in motion.

    Examples
    --------
    >>> still = pat.simulate(pat.phantom("vasculature"), pat.Ring(20e-3, 32), sampling_rate=20e6)
    >>> frames = [np.roll(still.signals, shift, axis=-1) for shift in (0, 0, 3, 0, 0)]
    >>> pat.find_breathing(pat.Scan(frames, acquisition=still.acquisition)).tolist()
    [False, False, True, False, False]
    """
    require_scan(scan)
    axis, groups = repeats_of(scan, _FEWEST_REPEATS)
    groups = [group for group in groups if len(group) >= _FEWEST_REPEATS]
    report = progress or ignore
    read = plane_reader(scan.signals)
    moved = np.zeros(scan.signals.shape[:-2], bool)
    series = np.moveaxis(moved, axis, -1)
    done = 0

    def pattern(others: tuple[int, ...], frame: int) -> Floats:
        nonlocal done
        report(done / scan.frames)
        done += 1
        return _pattern(to_numpy(read((*others[:axis], int(frame), *others[axis:]))))

    for others in np.ndindex(series.shape[:-1]):
        scores = [_likeness((pattern(others, frame) for frame in group), len(group)) for group in groups]
        series[others][np.concatenate(groups)] = _outliers(scores)
    return moved


def _pattern(sinogram: Floats) -> Floats:
    """Return the part of a sinogram that motion changes, as a vector of length 1."""
    traces = sinogram[:: -(-len(sinogram) // _TRACES)].astype(np.float32)
    require_finite("scan", traces)
    traces -= np.median(traces, axis=1, keepdims=True)
    limit = np.percentile(np.abs(traces), _LOUDEST) or np.inf
    clipped = traces.clip(-limit, limit).astype(float)
    pattern = (clipped - scipy.ndimage.uniform_filter1d(clipped, _BASELINE)).ravel()
    return np.asarray(pattern / (np.linalg.norm(pattern) or 1))


def _likeness(patterns: Iterable[Floats], count: int) -> Floats:
    """Return each of `count` repeats' median correlation with its neighbours, or with one side of them."""
    earlier = np.full((count, _NEIGHBOURS), np.nan)
    later = earlier.copy()
    recent: deque[Floats] = deque(maxlen=_NEIGHBOURS)
    for i, pattern in enumerate(patterns):
        for lag, other in enumerate(recent):
            earlier[i, lag] = later[i - lag - 1, lag] = pattern @ other
        recent.appendleft(pattern)
    scores = _upper_median(np.hstack([earlier, later]))
    for side in (earlier, later):
        is_whole = np.isfinite(side).sum(axis=1) >= _WHOLE_SIDE
        scores[is_whole] = np.maximum(scores[is_whole], _upper_median(side[is_whole]))
    return scores


def _upper_median(rows: Floats) -> Floats:
    """Return each row's median, or the higher of its two middle values. NaNs do not count."""
    middle = np.isfinite(rows).sum(axis=1) // 2
    return np.asarray(np.sort(rows, axis=1)[np.arange(len(rows)), middle])


def _outliers(scores: list[Floats]) -> Floats:
    """Tell which frames, one group after another, are less like their neighbours than those are."""
    usual = []
    allowances = []
    for group in scores:
        padded = np.pad(group, _NEIGHBOURS, constant_values=np.nan)
        level = _upper_median(np.lib.stride_tricks.sliding_window_view(padded, 2 * _NEIGHBOURS + 1))
        usual.append(level)
        least = level * (_LEAST_DROP + _WEAKEST_PULSE * (1 - level))
        # While the contrast changes quickly, all frames are less alike, and unevenly so.
        allowances.append(least + level.max() - level)
    drops = np.concatenate(usual) - np.concatenate(scores)
    scatter = np.median(np.abs(drops - np.median(drops))) / GAUSSIAN_MAD
    return np.asarray(drops > np.maximum(_DEVIATIONS * scatter, np.concatenate(allowances)))
