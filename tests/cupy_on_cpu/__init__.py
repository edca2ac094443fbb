"""A strict stand-in for CuPy, which computes with NumPy and SciPy and runs CUDA source on the CPU.

Every name and call is checked against the real package, which imports without a GPU. Where CuPy is lenient
only by accident, as when its ``dot`` is given two NumPy arrays, the stand-in refuses.
"""

from types import SimpleNamespace

import cupy
import cupyx.scipy.fft
import numpy as np

from . import fft
from .arrays import Checked, array, asarray, empty, empty_like, ndarray
from .kernels import COMPILER, RawModule

__all__ = ["COMPILER", "MODULES"]

_MEMORY = 2**33  # bytes: a small GPU's


def _device(device=None):
    return Checked(cupy.cuda.Device, SimpleNamespace(id=0, mem_info=(_MEMORY, _MEMORY)))


def _memory_pool():
    return Checked(cupy.cuda.MemoryPool, SimpleNamespace(free_all_blocks=lambda stream=None: None))


def _generator(seed=None):
    # For the same seed, CuPy's random numbers are not NumPy's.
    return Checked(cupy.random.Generator, np.random.Generator(np.random.Philox(seed)))


_cupy = Checked(
    cupy,
    np,
    ndarray=ndarray,
    array=array,
    asarray=asarray,
    asnumpy=lambda a: a.get() if isinstance(a, ndarray) else np.asarray(a),
    empty=empty,
    empty_like=empty_like,
    fft=Checked(cupy.fft, np.fft, irfft=fft.irfft, irfft2=fft.irfft2, irfftn=fft.irfftn),
    random=SimpleNamespace(default_rng=_generator),
    RawModule=lambda **arguments: Checked(cupy.RawModule, RawModule(**arguments)),
    get_default_memory_pool=_memory_pool,
    cuda=SimpleNamespace(
        Device=_device, runtime=SimpleNamespace(getDeviceProperties=lambda device: {"name": b"stand-in"})
    ),
)
ndarray.namespace = _cupy
_fft = Checked(cupyx.scipy.fft, fft.TRANSFORMS)
_scipy = Checked(cupyx.scipy, None, fft=_fft)

MODULES = {
    "cupy": _cupy,
    "cupyx": Checked(cupyx, None, scipy=_scipy),
    "cupyx.scipy": _scipy,
    "cupyx.scipy.fft": _fft,
}
