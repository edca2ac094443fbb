"""SciPy's transforms of NumPy arrays, with cuFFT's and CuPy's departures from them."""

from functools import partial
from types import SimpleNamespace

import numpy as np
import scipy.fft

from .arrays import spoil


def irfft(x, n=None, axis=-1, norm=None):
    """Let the imaginary parts of the first and last terms leak into the result.

    cuFFT takes them to be zero, and what it gives otherwise is not defined. SciPy ignores them.
    """
    n = 2 * (x.shape[axis] - 1) if n is None else n
    terms = np.moveaxis(x, axis, -1).copy()
    terms[..., :1] += terms[..., :1].imag
    if n % 2 == 0:
        terms[..., n // 2 : n // 2 + 1] += terms[..., n // 2 : n // 2 + 1].imag
    return np.moveaxis(scipy.fft.irfft(terms, n, norm=norm), -1, axis)


def irfftn(x, s=None, axes=None, norm=None):
    axes = range(-(x.ndim if s is None else len(s)), 0) if axes is None else axes
    if len(axes) > 1:
        x = scipy.fft.ifftn(x, s and s[:-1], axes[:-1], norm)
    return irfft(x, s and s[-1], axes[-1], norm)


def irfft2(x, s=None, axes=(-2, -1), norm=None):
    return irfftn(x, s, axes, norm)


def _transform(function, x, *args, overwrite_x=False, **kwargs):
    if not isinstance(x, np.ndarray):
        raise TypeError("The input array must be a cupy.ndarray")
    result = function(x, *args, **kwargs)
    if overwrite_x:
        spoil(x)
    return result


def _cosine_transform(function, x, type=2, *args, **kwargs):
    if type not in (2, 3):
        raise NotImplementedError("CuPy has only the types II and III.")
    return _transform(function, x, type, *args, **kwargs)


TRANSFORMS = SimpleNamespace(
    **{function.__name__: partial(_transform, function) for function in (irfft, irfft2, irfftn)},
    **{
        name: partial(_transform, getattr(scipy.fft, name))
        for name in ("fft", "fft2", "fftn", "ifft", "ifft2", "ifftn", "rfft", "rfft2", "rfftn")
    },
    **{
        name: partial(_cosine_transform, getattr(scipy.fft, name))
        for name in ("dct", "dctn", "dst", "dstn", "idct", "idctn", "idst", "idstn")
    },
    **{
        name: getattr(scipy.fft, name)
        for name in ("fftfreq", "rfftfreq", "fftshift", "ifftshift", "next_fast_len")
    },
)
