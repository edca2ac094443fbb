"""Least squares of absorbers' spectra to each pixel's, and the noise that it works against."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.optics import Spectrum, in_nanometres
from ..signals.noise_floor import GAUSSIAN_MAD

MOST_NON_NEGATIVE = 10  # absorbers: the work doubles with each
_SINGULAR = 1e6  # a condition number at which the rounding of single precision is a tenth of the answer
_PIXELS_AT_ONCE = 2**14  # so that the search's arrays stay in the cache. A judgement.
_NOISE_SAMPLES = 2000  # the median absolute value of so many Gaussian ones is good to 3 %
_FEWEST_PAIRS = 200  # of pixels, to find the principal components from. A judgement.


class SpectralFit:
    """Some spectra at some wavelengths.

    Attributes
    ----------
    inverse
        ``(absorber, wavelength)``: the pseudo-inverse.
    condition
        The condition number of the spectra, each scaled to unit length so that their units do not count.
    """

    def __init__(self, spectra: Sequence[Spectrum], wavelengths: Floats) -> None:
        names = ", ".join(spectrum.name for spectrum in spectra)
        if len(wavelengths) < len(spectra):
            raise PatsrError(
                f"{len(spectra)} absorbers ({names}) need at least {len(spectra)} wavelengths, and there "
                f"are only {len(wavelengths)}: {in_nanometres(wavelengths)}. Choose fewer absorbers."
            )
        matrix = np.column_stack([spectrum.at(wavelengths) for spectrum in spectra])
        lengths = np.linalg.norm(matrix, axis=0)
        if not lengths.all():
            dark = spectra[int(lengths.argmin())].name
            raise PatsrError(f"{dark} does not absorb at {in_nanometres(wavelengths)}. Leave it out.")
        self._lengths = lengths[:, None]
        self._unit = matrix / lengths
        self.condition = float(np.linalg.cond(self._unit))
        if self.condition > _SINGULAR:
            raise PatsrError(
                f"{names} cannot be told apart at {in_nanometres(wavelengths)}: one's spectrum is a mixture "
                "of the others'. Leave one out."
            )
        self.inverse: Floats = np.linalg.pinv(self._unit) / self._lengths

    def linear(self, values: Floats, amounts: Floats) -> None:
        """Fill `amounts`, of shape ``(absorber, pixel)``, from `values` of shape ``(wavelength, pixel)``."""
        np.matmul(self.inverse.astype(np.float32), values, out=amounts)

    def non_negative(self, values: Floats, amounts: Floats) -> None:
        """Fill them with the amounts that fit best with none below zero."""
        self.linear(values, amounts)
        pixels = np.flatnonzero((amounts < 0).any(axis=0) & np.isfinite(amounts.sum(axis=0)))
        for first in range(0, len(pixels), _PIXELS_AT_ONCE):
            some = pixels[first : first + _PIXELS_AT_ONCE]
            amounts[:, some] = self._best_subset(self._unit.T @ values[:, some]) / self._lengths

    def _best_subset(self, projections: Floats) -> Floats:
        """Solve exactly: the answer is the plain fit of some subset of the absorbers, so try each.

        A plain fit x lowers the squared residual by x · Aᵀy, and the `projections` are Aᵀy.
        """
        count = len(projections)
        gram = self._unit.T @ self._unit
        best = np.zeros_like(projections)
        most = np.zeros(projections.shape[1])
        for size in range(1, count):
            for subset in map(list, combinations(range(count), size)):
                own = projections[subset]
                amounts = np.linalg.inv(gram[np.ix_(subset, subset)]) @ own
                explained = (amounts * own).sum(axis=0)
                better = np.flatnonzero((explained > most) & (amounts.min(axis=0) >= 0))
                most[better] = explained[better]
                best[:, better] = 0
                best[np.array(subset)[:, None], better] = amounts[:, better]
        return best


def noise_level(planes: Floats, relative: Floats, absorbers: int, lag: int) -> float:
    """Estimate the standard deviation of a frame's noise, as a multiple of each wavelength's `relative` one.

    Differences between pixels `lag` apart drop what is smooth. Edges remain, but they share a few spectra,
    and noise has all. So the strongest principal components go, one for each absorber while one is left, and
    the median of the rest is taken. Pixels that a reconstruction set to zero say nothing of noise.
    """
    values = planes.reshape(len(planes), -1)
    lag = min(lag, planes.shape[-1] - 1)
    count = values.shape[1] - lag
    components = max(len(planes) - absorbers, 1)
    pairs = max(_NOISE_SAMPLES // components, 2 * _FEWEST_PAIRS)
    odd_stride = count // pairs | 1
    for stride in (odd_stride, 1):  # the second, if the image is nearly empty
        left = values[:, :count:stride]
        right = values[:, lag::stride]
        differences = (left - right) / relative[:, None]
        usable = left.any(axis=0) & right.any(axis=0) & np.isfinite(differences.sum(axis=0))
        if usable.sum() > _FEWEST_PAIRS:
            break
    if not usable.any():
        return 0.0
    differences = differences[:, usable]
    weakest_first = np.linalg.eigh(differences @ differences.T)[1]
    rest = weakest_first[:, :components].T @ differences
    return float(np.median(abs(rest)) / GAUSSIAN_MAD / np.sqrt(2))
