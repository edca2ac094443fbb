"""Radii proposed by the sinogram alone.

Opposite detectors hear the same object mirrored in time about R/c. With S(n, k) the sinogram's spectrum
over angle and time, ``Σₙ (−1)ⁿ S(n, k) S(−n, k)`` therefore transforms to a curve with a peak at 2R,
once each term is turned back by twice the phase of the Hankel function Hₙ(kR) less its linear part.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..signals.analytic import AnalyticSignals

_MOST_ORDERS = 256
_FIELD = 0.8  # of the radius: an order n comes from sources at least n / k from the centre


def symmetry_curve(
    pulses: AnalyticSignals,
    angles: Floats,
    low: float,
    high: float,
    radius: float | None,
    field: float = math.inf,
) -> tuple[Floats, Floats]:
    """Return paths to the centre from `low` to `high`, and the complex mirror sum at each.

    The wavefronts' curvature is that of `radius` if it is given, and else that of each path. Only
    sources within `field` of the centre count.
    """
    wavenumbers = pulses.wavenumbers[1:]
    orders = np.arange(min(int(wavenumbers[-1] * min(high * _FIELD, field)) + 1, _MOST_ORDERS))[:, None]
    turns = np.exp(-1j * orders * angles).astype(np.complex64)
    products = (turns @ pulses.spectra[:, 1:]) * (turns.conj() @ pulses.spectra[:, 1:])
    products *= np.where(orders == 0, 1, 2 * (-1) ** orders).astype(np.float32)

    # The sum repeats in 2R every padded record, so it is read off round the circle.
    length = scipy.fft.next_fast_len(8 * len(wavenumbers))
    spacing = np.pi / (wavenumbers[0] * length)
    places = np.arange(np.ceil(low / spacing), high / spacing).astype(int)
    paths = places * spacing
    trials = np.array([radius]) if radius else np.geomspace(low, high, 2 + int(6 * np.log(high / low)))
    curve = np.zeros(len(paths), complex)
    for i, trial in enumerate(trials):
        argument = (wavenumbers * trial).astype(np.float32)
        sine = np.minimum(orders.astype(np.float32) / argument, _FIELD)
        # Debye's form of the Hankel function.
        phase = 2 * argument * (np.sqrt(1 - sine**2) - 1 + sine * np.arcsin(sine))
        terms = (products * (np.cos(phase) + 1j * np.sin(phase))).sum(
            axis=0, where=sine < min(_FIELD, field / trial)
        )
        sums = scipy.fft.ifft(np.append(0, terms / wavenumbers), length)
        curve += np.interp(paths, trials, np.arange(len(trials)) == i) * sums[places % length]
    return paths, curve


def peaks(heights: Floats, apart: int, most: int) -> Floats:
    """Return the places of the `most` highest local maxima, highest first."""
    found = np.flatnonzero(heights == scipy.ndimage.maximum_filter1d(heights, 2 * apart + 1))
    return found[np.argsort(-heights[found])[:most]]
