"""The choice between the CPU and a GPU, behind one interface."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, get_args

import numpy as np
import scipy

from ..core.arrays import Array, on_gpu, require_memory, to_numpy
from ..core.choices import Device
from ..core.errors import PatsrError, check_choice
from . import cpu, cuda
from .cuda_fft import CudaFFT
from .rays import Rays
from .threads import CORES, parallel_for

_BLOCK = 2**17  # values


@dataclass(frozen=True, eq=False)
class Backend:
    """A device's array and FFT modules, transforms along the last axis on every core, and inner loops.

    Attributes
    ----------
    batch_bytes
        How much a step should take on at once.
    batch_pairs
        How many pixel-detector pairs take a fraction of a second: the time between reports of progress.
    """

    name: str
    xp: Any
    fft: Any
    rfft: Callable[..., Array]
    irfft: Callable[..., Array]
    gather: Callable[[Array, Rays], Array]
    spread: Callable[[Array, Rays, int], Array]
    batch_bytes: int
    batch_pairs: int

    def take(self, array: Array) -> Array:
        """Bring `array` to this device."""
        return (
            to_numpy(array)
            if self.xp is np
            else array
            if isinstance(array, self.xp.ndarray)
            else self.xp.asarray(array)
        )

    def in_blocks(self, work: Callable[[slice], object], count: int, length: int) -> None:
        """Call `work` on runs of `count` lines of so many values: all at once, or sized for a cache."""
        if self.xp is not np:
            work(slice(None))
            return
        size = 8 * -(-count // (8 * CORES * -(-count * length // (CORES * _BLOCK))))
        parallel_for(
            lambda first, last: [work(slice(i * size, (i + 1) * size)) for i in range(first, last)],
            -(-count // size),
        )

    def require_room(self, size: float, what: str, remedy: str) -> None:
        """Refuse work that needs more than is free on this device, or on the host that prepares it."""
        require_memory(size, what, remedy)
        if self.xp is not np:
            self.xp.get_default_memory_pool().free_all_blocks()
            require_memory(size, f"{what} on the {self.name}", remedy, self.xp.cuda.Device().mem_info[0])

    def frames_at_once(self, values_each: int) -> int:
        """Return how many frames to batch, in whole groups of the eight that share distances."""
        frames = max(self.batch_bytes // (4 * values_each), 1)
        return frames if frames < 8 else frames - frames % 8


CPU = Backend(
    f"CPU ({CORES} core{'s' * (CORES > 1)})",
    np,
    scipy.fft,
    partial(scipy.fft.rfft, workers=CORES),
    partial(scipy.fft.irfft, workers=CORES),
    cpu.gather,
    cpu.spread,
    batch_bytes=2**26,
    batch_pairs=2**30,
)


@cache
def _gpu() -> Backend | str:
    """Return the GPU once it has given a right answer, or else why it cannot be used."""
    try:
        import cupy
        import cupyx.scipy.fft

        fft = CudaFFT(cupy, cupyx.scipy.fft)
        module = cupy.RawModule(code=cuda.source(), name_expressions=cuda.NAMES)
        kernels = cuda.Kernels(cupy, module.get_function)
        # A partial install fails only when it first reaches for the FFT or matrix library.
        rays = Rays(np.array([[[-2.5, 0, 0, 0, 1]]], np.float32), (1, 1), 1.0, 0.0)
        histogram = fft.irfft(fft.rfft(kernels.spread(cupy.ones((1, 1, 1)), rays, 8)))
        if abs(float(kernels.gather(histogram @ cupy.eye(8, dtype=np.float32), rays).sum()) - 0.5) > 1e-2:
            return "it gave a wrong answer in a self-test"
        device = cupy.cuda.Device()
        name = cupy.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
        batch_bytes = min(device.mem_info[1] // 32, 2**30)
    except Exception as error:  # a broken CuPy or driver can raise anything
        return f"{type(error).__name__}: {error}"
    return Backend(
        f"GPU ({name})", cupy, fft, fft.rfft, fft.irfft, kernels.gather, kernels.spread, batch_bytes, 2**36
    )


def backend_for(device: Device) -> Backend:
    """Return the backend that `device` names. "auto" is a working GPU, or else the CPU."""
    check_choice("device", device, get_args(Device))
    if device == "cpu":
        return CPU
    if isinstance(gpu := _gpu(), Backend):
        return gpu
    if device == "cuda":
        raise PatsrError(
            f'No GPU can be used ({gpu}). Install the cuda12 or cuda13 extra, or use device="cpu".'
        )
    return CPU


def home_of(array: Array) -> Backend:
    """Return the backend that holds `array`, and so the results made from it."""
    return backend_for("cuda") if on_gpu(array) else CPU


def device_name(device: Device = "auto") -> str:
    """Name the device that would do the work, such as "CPU (8 cores)"."""
    return backend_for(device).name


@contextmanager
def memory_guard() -> Iterator[None]:
    """Turn running out of memory, on either device, into a refusal."""
    try:
        yield
    except MemoryError as error:
        traceback.clear_frames(error.__traceback__)  # or the refusal would keep the job's arrays alive
        raise PatsrError(
            f'The job is too large for the memory ({error}). Use fewer pixels or frames, or device="cpu".'
        ) from error
