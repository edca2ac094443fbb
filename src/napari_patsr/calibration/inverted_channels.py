"""Channels whose polarity is reversed.

Neighbouring detectors record the same pulses, up to their spacing apart. So the cross-correlation of their
whitened traces (Knapp and Carter, IEEE Trans. Acoust. 24, 320, 1976) has a sharp peak within that delay,
whose sign is the product of their polarities. That holds on arrays that are too sparse for the traces
themselves to be alike.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats, smooth_step
from ..signals.noise_floor import noise_floor

# These were set on the simulated scans of benchmarks/cleaning.py, from the seeds 0 and 1000.
_TAPER = 0.1  # of the record is faded, so that its ends are no pulse
_WHOLE = 0.7  # of a trace's energy must survive that: a pulse that an end cuts off shows no polarity
_LOWEST = 150e3  # Hz; what is slower may be drift, whose sign is each channel's own
_SMOOTHING = 0.01  # of the spectrum, over which its power is averaged
_NOISE_MARGIN = 2  # power counts above so many times the noise floor,
_WHITENING_DEPTH = 1e-4  # and is evened out down to this share of its peak
_FEWEST_TERMS = 12  # of the spectrum must then count, or they would agree by chance
_LOW_BAND = 1 / 30  # of the spectrum; above it the weights fall as 1 / f, as long waves are the most alike
_SPARE_LAGS = 4  # samples beyond the delay that the spacing allows
_NEARBY_PAIRS = 9  # whose median agreement is the usual one
_WIDE_PAIRS = 25  # Polarity shows where, over so many pairs,
_LEAST_AGREEMENT = 0.12  # the median agreement is this at least,
_MOST_SCATTER = 0.3  # and the median deviation from the usual one is no more than this share.
_REVERSED = -0.4  # A pair is reversed under so many times the usual agreement,
_DEVIATIONS = 4  # if it deviates in size by no more than so many times that median,
_LEAST_DEVIATION = 0.15  # and this share more,
_AGREEING = 0.1  # and if the pairs beside it have this share or are reversed too,
_GUARD_PAIRS = 3  # so many on each side
_MOST_REVERSALS = 2  # among all those pairs: one at each end of a run
_CONFIRMING = -0.4  # times their usual agreement, that of the second neighbours across a run's ends


def find_inverted(traces: Floats, delays: Floats, linked: Floats, sampling_rate: float) -> list[int]:
    """Return the places of the inverted ones among `traces`, which are in their order along the array.

    Pair i is of the traces i and i + 1, and the last of the last and the first. `delays` has each pair's
    spacing in samples of travel, and `linked` whether they are neighbours.
    """
    pairs = np.flatnonzero(linked)
    if len(pairs) < _NEARBY_PAIRS:
        return []
    spectra = _whitened(traces, sampling_rate)
    agreement = _agreement(spectra, 1, delays[pairs].max())[pairs]
    signs = np.zeros(len(traces), int)
    signs[pairs] = _signs(agreement, "wrap" if linked.all() else "mirror")
    if not (runs := _minority(signs, is_open=not linked[-1])):
        return []
    # Two sources' side lobes can add up to a reversal by chance, but not again at twice the spacing.
    second = _agreement(spectra, 2, 2 * delays[pairs].max())
    return [int(place) for run in runs if _is_confirmed(run, second, linked) for place in run]


def _signs(agreement: Floats, mode: str) -> Floats:
    """Return 1 for each pair that agrees, −1 for each that is surely reversed, and 0 for the others."""
    usual = scipy.ndimage.median_filter(abs(agreement), _NEARBY_PAIRS, mode=mode)
    relative = agreement / (usual + 1e-30)
    deviation = abs(abs(relative) - 1)
    wide = min(_WIDE_PAIRS, len(agreement))
    scatter = scipy.ndimage.median_filter(deviation, wide, mode=mode)
    is_legible = scipy.ndimage.median_filter(agreement, wide, mode=mode) > _LEAST_AGREEMENT
    is_legible &= scatter < _MOST_SCATTER
    # Inverting a channel changes nothing but signs, as two sources that cancel in it would.
    is_reversed = (relative < _REVERSED) & (deviation < _DEVIATIONS * scatter + _LEAST_DEVIATION)
    guard = np.ones(2 * _GUARD_PAIRS + 1, int)
    unclear = scipy.ndimage.convolve1d(1 * (~is_reversed & (relative < _AGREEING)), guard, mode=mode)
    # A row of reversals is what a narrow band gives, where neighbours are half a wave apart.
    reversals = scipy.ndimage.convolve1d(1 * is_reversed, guard, mode="wrap")
    is_sure = is_legible & is_reversed & (unclear == 0) & (reversals <= _MOST_REVERSALS)
    return np.where(is_sure, -1, agreement > 0)


def _whitened(traces: Floats, sampling_rate: float) -> Floats:
    """Return the traces' spectra, evened out above the noise, each with a norm of 1 or else 0."""
    samples = traces.shape[1]
    length = 2 * scipy.fft.next_fast_len(-(-samples // 2), real=True)
    slowest = max(round(sampling_rate / _LOWEST), 3)
    fast = traces - scipy.ndimage.uniform_filter1d(traces, slowest, mode="nearest")
    tapered = fast * _taper(samples)
    is_whole = np.linalg.norm(tapered, axis=1) ** 2 > _WHOLE * np.linalg.norm(fast, axis=1) ** 2
    spectra = scipy.fft.rfft(tapered, length)
    spectra /= np.linalg.norm(spectra, axis=1, keepdims=True) + np.float32(1e-15)
    powers = spectra.real**2 + spectra.imag**2
    terms = powers.shape[1]
    power = scipy.ndimage.uniform_filter1d(powers.mean(axis=0, dtype=float), int(_SMOOTHING * length) | 1)
    weights = np.maximum(1 - _NOISE_MARGIN * noise_floor(power) / np.maximum(power, 1e-30), 0)
    weights /= (power + _WHITENING_DEPTH * power.max()) * (np.arange(terms) + _LOW_BAND * terms)
    weights[: math.ceil(_LOWEST / sampling_rate * length)] = 0
    shares = weights * power
    is_whole &= shares.sum() ** 2 > _FEWEST_TERMS * (shares**2).sum()
    spectra *= np.sqrt(weights).astype(np.float32)
    spectra *= is_whole[:, None] / (np.linalg.norm(spectra, axis=1, keepdims=True) + np.float32(1e-15))
    return np.asarray(spectra)


def _agreement(spectra: Floats, apart: int, most_delay: float) -> Floats:
    """Return each trace's highest correlation with a later one, less the size of its lowest."""
    half = spectra.shape[1] - 1
    correlations = scipy.fft.irfft(spectra * np.roll(spectra, -apart, axis=0).conj()) * half
    most = min(math.ceil(most_delay) + _SPARE_LAGS, half)
    allowed = correlations[:, np.arange(-most, most + 1)]
    return np.asarray(allowed.max(axis=1) + allowed.min(axis=1))


def _is_confirmed(run: Floats, second: Floats, linked: Floats) -> bool:
    """Tell whether the `second` neighbours across the ends of a `run` are opposed, and those near it not."""
    inside = np.isin(np.arange(len(second)), run)
    exists = linked & np.roll(linked, -1)
    across = inside != np.roll(inside, -2)
    nearby = scipy.ndimage.maximum_filter1d(across, _NEARBY_PAIRS, mode="wrap") & ~across & exists
    if not nearby.any() or not (across & exists).any():
        return False
    usual = second[nearby]
    return bool(np.median(usual) > 0 and second[across & exists].mean() < _CONFIRMING * abs(usual).mean())


def _taper(samples: int) -> Floats:
    rise = np.minimum(np.arange(samples) / (_TAPER / 2 * samples), 1)
    return np.asarray(smooth_step(np.minimum(rise, rise[::-1])), np.float32)


def _minority(signs: Floats, *, is_open: bool) -> list[Floats]:
    """Return the runs of the rarer polarity, from each pair's sign: 1, −1, or 0 where it is unknown.

    Polarities compare only between two unknown pairs. A run that reaches one has only its other end for
    evidence, and so is kept, unless the array ends there.
    """
    count = len(signs)
    if signs.all():
        changes = np.flatnonzero(signs < 0)
        if len(changes) % 2 or not len(changes):
            return []
        runs = np.split(np.roll(np.arange(count), -1 - changes[0]), changes[1:] - changes[0])
        return _rarer(runs)
    places = np.roll(np.arange(count), -1 - np.flatnonzero(signs == 0)[-1])
    found = []
    for stretch in np.split(places, np.flatnonzero(signs[places] == 0)[:-1] + 1):
        for run in _rarer(np.split(stretch, np.flatnonzero(signs[stretch] < 0) + 1)):
            ends = {int(run[0]), int(run[-1])} & {int(stretch[0]), int(stretch[-1])}
            if not ends or (is_open and ends <= {0, count - 1}):
                found.append(run)
    return found


def _rarer(runs: list[Floats]) -> list[Floats]:
    """Return every second of some `runs` of alternating polarity: those with the fewer channels."""
    return min(runs[1::2], runs[::2], key=lambda some: sum(map(len, some)))
