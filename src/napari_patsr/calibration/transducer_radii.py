"""The radii of several rotating transducers, from the joins between their parts of a sinogram.

A trace is much like its neighbours. Where one transducer's run of angles meets the next one's, the traces
agree best once one side is delayed by the difference of the two radii.
"""

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.geometry import Geometry
from ..core.scan import Scan
from ..signals.analytic import AnalyticSignals
from ..signals.gaps import gap_filler
from .focus_search import LONGEST_WAVE
from .half_ring_coherence import MOST_DETECTORS

# Judgements, which find the radii of simulated scans of 400 to 800 angles within about 50 µm.
_NEAR = 4  # traces on each side of a join
_FEWEST_ANGLES = 3 * _NEAR  # for each transducer
_WIDEST = 0.15  # of the radius, between neighbouring transducers
_SMOOTHING = 1 / 60  # of the spectrum's length, and one term more
_LEAST_EIGENVALUE = 0.02  # of the largest at the same wavenumber
_LOADING = 1e-3  # of the peak power, added to every eigenvalue
_TRIALS_PER_WAVELENGTH = 100
_CLOSURE = 1 / 3  # wavelengths: round a closed ring, the steps must add up to less


def radial_offsets(frame: Floats, scan: Scan, transducers: int) -> tuple[float, ...]:
    """Return each transducer's radius less their mean. A single one has none."""
    if transducers == 1:
        return ()
    detectors = scan.detectors
    radius = detectors.require_circle().radius
    if detectors.dead:
        frame = gap_filler(detectors.channels, len(detectors.mask)) @ frame
    if len(frame) % transducers or len(frame) // transducers < _FEWEST_ANGLES:
        raise PatsrError(
            f"{len(frame)} angles do not divide into {transducers} equal runs of {_FEWEST_ANGLES} or more."
        )
    each = len(frame) // transducers
    group = max(len(frame) // MOST_DETECTORS, 1)
    runs = frame.reshape(transducers, each, -1)
    ends = (runs[:, : each // group * group], runs[:, each % group :])
    heads, tails = (end.reshape(transducers, -1, group, frame.shape[1]).mean(axis=2) for end in ends)
    traces = np.concatenate([heads, tails]).reshape(-1, frame.shape[1])
    signals = AnalyticSignals.of(traces, 0, scan.sample_length, radius * LONGEST_WAVE)
    heads, tails = signals.spectra.reshape(2, transducers, -1, len(signals.wavenumbers)).astype(complex)

    # How neighbouring traces vary together at each wavenumber, going by those within the runs.
    lags = [
        (heads[:, lag:] * heads[:, : heads.shape[1] - lag].conj()).real.mean(axis=(0, 1))
        for lag in range(2 * _NEAR)
    ]
    covariances = scipy.ndimage.gaussian_filter1d(lags, len(signals.wavenumbers) * _SMOOTHING + 1, axis=1)
    places = np.arange(2 * _NEAR)
    values, vectors = np.linalg.eigh(covariances.T[:, np.abs(places[:, None] - places)])
    values = np.maximum(values, _LEAST_EIGENVALUE * values.max(axis=1, keepdims=True))
    values += _LOADING * covariances[0].max()
    precision = ((vectors / values[:, None]) @ vectors.swapaxes(1, 2))[:, :_NEAR, _NEAR:]
    cross_spectra = np.einsum(
        "tak,kab,tbk->tk", tails[:, -_NEAR:].conj(), -precision, np.roll(heads, -1, axis=0)[:, :_NEAR]
    )
    closed = detectors.is_closed
    widest = _WIDEST * radius
    trials = np.arange(-1, 1, signals.wavelength / _TRIALS_PER_WAVELENGTH / widest) * widest
    joins = transducers if closed else transducers - 1
    scores = (cross_spectra[:joins] @ np.exp(1j * signals.wavenumbers[:, None] * trials)).real
    steps = trials[scores.argmax(axis=1)]
    if closed and abs(steps.sum()) > _CLOSURE * signals.wavelength:
        raise PatsrError(
            "The transducers' parts of the sinogram do not join up, so nothing was changed. Check their "
            "number and order; with few angles, neighbouring traces may be too unlike."
        )
    if closed:
        steps -= steps.mean()
    offsets = np.concatenate([[0], np.cumsum(steps)])[:transducers]
    return tuple((offsets - offsets.mean()).round(7).tolist())


def at_mean_radius(frame: Floats, detectors: Geometry, sample_length: float) -> Floats:
    """Return `frame` about as it would be with every transducer at the mean radius."""
    if not (offsets := detectors.offsets):
        return frame
    runs = np.split(frame, np.cumsum(detectors.mask.reshape(len(offsets), -1).sum(axis=1))[:-1])
    shifts = np.divide(offsets, -sample_length)
    return np.concatenate(
        [scipy.ndimage.shift(run, (0, shift)) for run, shift in zip(runs, shifts, strict=True)]
    )
