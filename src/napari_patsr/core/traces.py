"""Tukey's window, detrending, the analytic signal and correlation, along the last axis.

`scipy.signal` has them all, but takes a second to import: as long as a correction takes to run.
"""

import numpy as np
import scipy

from ..core.arrays import Floats


def tukey(length: int, share: float, *, periodic: bool = False) -> Floats:
    """Return a window whose two cosine tapers together take this `share` of it."""
    if length <= 1:
        return np.ones(length)
    places = np.linspace(0, 1, length, endpoint=not periodic)
    rise = np.minimum(2 * np.minimum(places, 1 - places) / share, 1)
    return np.asarray(np.sin(rise * np.pi / 2) ** 2)


def detrended(traces: Floats) -> Floats:
    """Return `traces` less the straight line that fits each best."""
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, traces.shape[-1]), 2))
    return np.asarray(traces - traces @ basis @ basis.T)


def analytic_signal(traces: Floats) -> Floats:
    """Return real `traces` with their Hilbert transform as the imaginary part."""
    length = traces.shape[-1]
    spectra = scipy.fft.rfft(traces)
    spectra[..., 1 : (length + 1) // 2] *= 2
    return np.asarray(scipy.fft.ifft(spectra, length))


def matched(traces: Floats, probe: Floats) -> Floats:
    """Return the product of a `probe` with the `traces` from each sample on. They are zero past their end."""
    samples = traces.shape[-1]
    length = scipy.fft.next_fast_len(samples + len(probe))
    spectra = scipy.fft.fft(traces, length) * scipy.fft.fft(probe.conj(), length).conj()
    return np.asarray(scipy.fft.ifft(spectra)[..., :samples])
