"""Radii proposed by the sinogram alone.

Opposite detectors record the same object mirrored in time about R/c. With S(n, k) the sinogram's spectrum
over angle and time, ``Σₙ (−1)ⁿ S(n, k) S(−n, k)`` therefore transforms to a curve with a peak at 2R,
once each term is shifted back by twice the phase of the Hankel function Hₙ(kR) less its linear part.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..signals.analytic import AnalyticSignals

# Judgements of accuracy against time, which benchmarks/accuracy.py bears out.
_MOST_ORDERS = 256
_FIELD = 0.8  # of the radius: an order n comes from sources at least n / k from the centre
_OVERSAMPLING = 8  # points of the curve for each wavenumber
_CURVATURES = 6  # for each factor of e in the radius; the curve is interpolated between them
_LAG_OVERSAMPLING = 4  # the same as above, where only the sum's size is wanted
_LAG_MARGIN = 1.0  # radians of padding beyond the lags: off-centre sources are not seen from just opposite


def symmetry_curve(
    signals: AnalyticSignals,
    angles: Floats,
    low: float,
    high: float,
    radius: float | None,
    field: float = math.inf,
) -> tuple[Floats, Floats]:
    """Return paths to the centre from `low` to `high`, and the complex sum at each.

    The wavefronts' curvature is that of `radius` if it is given, and else that of each path. Only
    sources within `field` of the centre count.
    """
    wavenumbers = signals.wavenumbers[1:]
    orders = np.arange(min(int(wavenumbers[-1] * min(high * _FIELD, field)) + 1, _MOST_ORDERS))[:, None]
    harmonics = np.exp(-1j * orders * angles).astype(np.complex64)
    products = (harmonics @ signals.spectra[:, 1:]) * (harmonics.conj() @ signals.spectra[:, 1:])
    products *= np.where(orders == 0, 1, 2 * (-1) ** orders).astype(np.float32)

    # The sum repeats in 2R every padded record, so it is read off round the circle.
    length = scipy.fft.next_fast_len(_OVERSAMPLING * len(wavenumbers))
    spacing = np.pi / (wavenumbers[0] * length)
    places = np.arange(np.ceil(low / spacing), high / spacing).astype(int)
    paths = places * spacing
    curvatures = 1 if radius else 2 + int(_CURVATURES * np.log(high / low))
    trials = np.array([radius]) if radius else np.geomspace(low, high, curvatures)
    curve = np.zeros(len(paths), complex)
    for i, trial in enumerate(trials):
        terms = _as_plane_waves(products, orders, wavenumbers, trial, field).sum(axis=0)
        sums = scipy.fft.ifft(np.append(0, terms / wavenumbers), length)
        curve += np.interp(paths, trials, np.arange(len(trials)) == i) * sums[places % length]
    return paths, curve


def symmetry_by_lag(
    signals: AnalyticSignals, step: float, lags: Floats, radius: float, low: float, high: float
) -> tuple[Floats, Floats]:
    """Return paths from `low` to `high`, and the sum's size, ``(lag, path)``, for traces some `lags` apart.

    The traces are a `step` apart, in radians, and the first is not taken to follow the last. The sum is
    greatest at the lag that is truly half a turn. The wavefronts' curvature is that of `radius`.
    """
    wavenumbers = signals.wavenumbers[1:]
    count = scipy.fft.next_fast_len(len(signals.spectra) + math.ceil((lags.max() + _LAG_MARGIN) / step))
    spectra = scipy.fft.fft(signals.spectra[:, 1:], count, axis=0)
    order_step = math.tau / (count * step)
    terms = np.arange(int(min(wavenumbers[-1] * radius * _FIELD, _MOST_ORDERS) / order_step) + 1)
    orders = terms * order_step
    products = spectra[terms % count] * spectra[-terms % count]
    products = _as_plane_waves(products, orders[:, None], wavenumbers, radius, math.inf)
    weights = np.where(terms == 0, 1, 2) * np.cos(lags[:, None] * orders)
    sums = (weights.astype(np.float32) @ products.view(np.float32)).view(np.complex64)

    length = scipy.fft.next_fast_len(_LAG_OVERSAMPLING * len(wavenumbers))
    spacing = np.pi / (wavenumbers[0] * length)
    places = np.arange(np.ceil(low / spacing), high / spacing).astype(int)
    curves = scipy.fft.ifft(sums / wavenumbers.astype(np.float32), length)
    return places * spacing, np.abs(curves[:, places % length])


def _as_plane_waves(
    products: Floats, orders: Floats, wavenumbers: Floats, radius: float, field: float
) -> Floats:
    """Return ``(order, wavenumber)`` `products` without the curvature at `radius`, and 0 beyond `field`."""
    argument = (wavenumbers * radius).astype(np.float32)
    sine = np.minimum(orders.astype(np.float32) / argument, _FIELD)
    # Debye's form of the Hankel function.
    phase = 2 * argument * (np.sqrt(1 - sine**2) - 1 + sine * np.arcsin(sine))
    return np.asarray(products * (np.cos(phase) + 1j * np.sin(phase)) * (sine < min(_FIELD, field / radius)))
