"""CuPy's Fourier transforms, with inverse real ones that give what SciPy's give.

A real signal's zero-frequency term is real, and at an even length so is its Nyquist term. A phase shift or
a derivative leaves imaginary parts there. SciPy ignores them, but cuFFT's result is then not defined.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..core.arrays import Array


class CudaFFT:
    """What a backend uses in place of the module `fft`, which is ``cupyx.scipy.fft``. `xp` is CuPy."""

    def __init__(self, xp: Any, fft: Any) -> None:
        self._xp = xp
        self._fft = fft

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fft, name)

    def irfft(
        self,
        x: Array,
        n: int | None = None,
        axis: int = -1,
        norm: str | None = None,
        overwrite_x: bool = False,
    ) -> Array:
        """Do what `scipy.fft.irfft` does.

        cuFFT destroys its input, so CuPy would copy `x` to a contiguous array of the right length. Making
        that copy here leaves one small assignment as the only extra work.
        """
        # CuPy copies a view even when it may overwrite it, so none is made without need.
        spectra = x if axis % x.ndim == x.ndim - 1 else x.swapaxes(axis, -1)
        given = spectra.shape[-1]
        length = 2 * (given - 1) if n is None else n
        terms = length // 2 + 1
        dtype = np.result_type(x.dtype, np.complex64)
        if given < terms:
            padded = self._xp.zeros((*spectra.shape[:-1], terms), dtype)
            padded[..., :given] = spectra
            spectra = padded
        elif not (overwrite_x and given == terms and x.dtype == dtype):
            spectra = spectra[..., :terms].astype(dtype, order="C")
        # This stride reaches the Nyquist term at an even length, and passes the last term at an odd one.
        spectra.imag[..., :: (length + 1) // 2] = 0
        return self._fft.irfft(spectra, length, norm=norm, overwrite_x=True).swapaxes(axis, -1)

    def irfft2(
        self,
        x: Array,
        s: Sequence[int] | None = None,
        axes: Sequence[int] = (-2, -1),
        norm: str | None = None,
        overwrite_x: bool = False,
    ) -> Array:
        """Do what `scipy.fft.irfft2` does."""
        return self.irfftn(x, s, axes, norm, overwrite_x)

    def irfftn(
        self,
        x: Array,
        s: Sequence[int] | None = None,
        axes: Sequence[int] | None = None,
        norm: str | None = None,
        overwrite_x: bool = False,
    ) -> Array:
        """Do what `scipy.fft.irfftn` does. The two terms are made real after the other axes' transforms."""
        if axes is None:
            axes = range(-(x.ndim if s is None else len(s)), 0)
        *complex_axes, real_axis = axes
        if complex_axes:
            lengths = None if s is None else s[:-1]
            x = self._fft.ifftn(x, lengths, complex_axes, norm, overwrite_x=overwrite_x)
            overwrite_x = True
        return self.irfft(x, None if s is None else s[-1], real_axis, norm, overwrite_x)
