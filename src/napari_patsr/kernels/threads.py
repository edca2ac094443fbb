"""Work shared between the cores.

numba's own ``parallel=True`` can abort the process when napari runs one of its kernels at the same
time, so the loops release the GIL and run in a plain thread pool.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar, cast

from numba import config, njit

CORES: int = config.NUMBA_NUM_THREADS
Function = TypeVar("Function", bound=Callable[..., object])


def compiled(function: Function) -> Function:
    """Compile a loop that releases the GIL, and keep the result on disk for the next start."""
    return cast(Function, njit(nogil=True, cache=True, fastmath=True, error_model="numpy")(function))


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool: a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(CORES, thread_name_prefix=f"patsr-{process}")


def parallel_for(work: Callable[[int, int], object], count: int, pieces_each: int = 4) -> None:
    """Call ``work(start, stop)`` on pieces of ``range(count)``, on every core."""
    # More pieces than cores, so that a core that the viewer is using takes fewer.
    pieces = min(count, pieces_each * CORES)
    waiting = iter(range(pieces))

    def drain() -> None:
        try:
            for piece in waiting:
                work(count * piece // pieces, count * (piece + 1) // pieces)
        finally:
            list(waiting)  # after an error, nobody starts another piece

    helpers = [_pool(os.getpid()).submit(drain) for _ in range(min(CORES, pieces) - 1)]
    try:
        drain()
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()
