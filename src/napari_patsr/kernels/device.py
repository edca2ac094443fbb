"""The choice between the CPU and a GPU, behind one interface."""

import math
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
from .simd import WIDTH
from .threads import CORES, parallel_for

_BLOCK_VALUES = 2**17  # 512 kB of float32: a block and its spectrum stay near a core's second-level cache

# A step holds several arrays of a batch's size, so a batch is a small part of the memory. On a CPU it is
# still large enough for eight frames of 1,000 × 2,000, which a gather takes together.
_CPU_BATCH_BYTES = 2**26
_GPU_BATCHES_IN_MEMORY = 32
_GPU_MAX_BATCH_BYTES = 2**30  # a launch's overhead is long since negligible

# A core gathers of the order of 10⁹ pairs a second, and an H100 about 10¹² (docs/benchmarks.md).
_CPU_BATCH_PAIRS = 2**30
_GPU_BATCH_PAIRS = 2**36

_SELF_TEST_TOLERANCE = 1e-2  # passes a matrix product in reduced precision, and fails a wrong kernel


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
        if self.xp is np:
            return to_numpy(array)
        return array if isinstance(array, self.xp.ndarray) else self.xp.asarray(array)

    def in_blocks(self, work: Callable[[slice], object], count: int, length: int) -> None:
        """Call `work` on blocks of `count` lines of `length` values: all at once, or sized for a cache."""
        if self.xp is not np:
            work(slice(None))
            return
        # Every core gets as many blocks. SciPy's FFT is vectorised across lines, so a block is whole vectors.
        blocks_per_core = math.ceil(count * length / (CORES * _BLOCK_VALUES))
        size = WIDTH * math.ceil(count / (WIDTH * CORES * blocks_per_core))

        def work_on_blocks(first: int, stop: int) -> None:
            for block in range(first, stop):
                work(slice(block * size, (block + 1) * size))

        parallel_for(work_on_blocks, math.ceil(count / size))

    def require_room(self, size: float, what: str, remedy: str) -> None:
        """Refuse work that needs more than is free on this device, or on the host that prepares it."""
        require_memory(size, what, remedy)
        if self.xp is not np:
            self.xp.get_default_memory_pool().free_all_blocks()
            free, _ = self.xp.cuda.Device().mem_info
            require_memory(size, f"{what} on the {self.name}", remedy, free)

    def frames_at_once(self, values_each: int) -> int:
        """Return how many frames to batch, in whole groups of those that a gather takes together."""
        frames = max(self.batch_bytes // (4 * values_each), 1)
        return frames if frames < WIDTH else frames - frames % WIDTH


CPU = Backend(
    name="CPU (1 core)" if CORES == 1 else f"CPU ({CORES} cores)",
    xp=np,
    fft=scipy.fft,
    rfft=partial(scipy.fft.rfft, workers=CORES),
    irfft=partial(scipy.fft.irfft, workers=CORES),
    gather=cpu.gather,
    spread=cpu.spread,
    batch_bytes=_CPU_BATCH_BYTES,
    batch_pairs=_CPU_BATCH_PAIRS,
)


@cache
def _gpu() -> Backend | str:
    """Return the GPU once it has passed a self-test, or else why it cannot be used."""
    try:
        backend = _cupy_backend()
        return backend if _passes_self_test(backend) else "it gave a wrong answer in a self-test"
    except Exception as error:  # a broken CuPy or driver can raise anything
        return f"{type(error).__name__}: {error}"


def _cupy_backend() -> Backend:
    import cupy
    import cupyx.scipy.fft

    module = cupy.RawModule(code=cuda.source(), name_expressions=cuda.NAMES)
    kernels = cuda.Kernels(cupy, module.get_function)
    fft = CudaFFT(cupy, cupyx.scipy.fft)
    device = cupy.cuda.Device()
    model = cupy.cuda.runtime.getDeviceProperties(device.id)["name"].decode()
    _, memory = device.mem_info
    return Backend(
        name=f"GPU ({model})",
        xp=cupy,
        fft=fft,
        rfft=fft.rfft,
        irfft=fft.irfft,
        gather=kernels.gather,
        spread=kernels.spread,
        batch_bytes=min(memory // _GPU_BATCHES_IN_MEMORY, _GPU_MAX_BATCH_BYTES),
        batch_pairs=_GPU_BATCH_PAIRS,
    )


def _passes_self_test(backend: Backend) -> bool:
    """Use both kernels, the FFT and a matrix product: a partial install fails only when it reaches one."""
    bins = 8
    # One pixel, halfway between two bins. Each gets a half of it, and gives back a half of that.
    rays = Rays(np.array([[[-2.5, 0, 0, 0, 1]]], np.float32), shape=(1, 1), step=1.0, origin=0.0)
    histogram = backend.spread(backend.xp.ones((1, 1, 1)), rays, bins)
    histogram = backend.irfft(backend.rfft(histogram))
    histogram = histogram @ backend.xp.eye(bins, dtype=np.float32)
    pixel = float(backend.gather(histogram, rays).sum())
    return abs(pixel - 0.5) <= _SELF_TEST_TOLERANCE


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
    """Name the device that does the work.

    Parameters
    ----------
    device
        "auto", "cpu" or "cuda". "auto" takes a GPU that passes a self-test.

    Returns
    -------
    str
        The GPU's own name, or one such as "CPU (8 cores)".

    Examples
    --------
    >>> "CPU" in pat.device_name("cpu")
    True
    """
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
