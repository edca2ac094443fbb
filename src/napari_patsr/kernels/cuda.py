"""Spread and gather on a GPU: the launches of the kernels in ``kernels.cu``."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from ..core.arrays import Array
from .rays import Rays

DEPTHS = (8, 2, 1)
NAMES = ("spread", *(f"gather<{depth}>" for depth in DEPTHS))
_SIDE = 16
_MOST_BLOCKS = 65_535  # along a launch's z
_BUSY = 4096  # blocks that keep a large GPU occupied


def source() -> str:
    """Return the CUDA source."""
    return files(__package__).joinpath("kernels.cu").read_text(encoding="utf-8")


class Kernels:
    """The two loops, given CuPy and a way to get a compiled kernel by its name."""

    def __init__(self, xp: Any, kernel: Callable[[str], Callable[..., None]]) -> None:
        self._xp = xp
        self._kernels = {name: kernel(name) for name in NAMES}

    def gather(self, traces: Array, rays: Rays) -> Array:
        """Do what `cpu.gather` does."""
        traces = self._xp.ascontiguousarray(traces, np.float32)
        images = self._xp.empty((len(traces), *rays.shape), np.float32)
        points, tiles, geometry = self._describe(rays, traces.shape[-1])
        done = 0
        while left := len(traces) - done:
            depth = next(depth for depth in DEPTHS if depth <= left)
            groups = min(left // depth, _MOST_BLOCKS)
            arguments = (traces[done:], points, images[done:], *geometry)
            self._kernels[f"gather<{depth}>"]((*tiles, groups), (_SIDE**2,), arguments)
            done += groups * depth
        return images

    def spread(self, images: Array, rays: Rays, bins: int) -> Array:
        """Do what `cpu.spread` does."""
        images = self._xp.ascontiguousarray(images, np.float32)
        histograms = self._xp.zeros((len(images), len(rays.points), bins), np.float32)
        points, tiles, geometry = self._describe(rays, bins)
        runs = min(-(-_BUSY // (tiles[0] * tiles[1] * len(images))), len(points))
        for done in range(0, len(images), _MOST_BLOCKS):
            frames = min(len(images) - done, _MOST_BLOCKS)
            arguments = (images[done:], points, histograms[done:], *geometry, np.int32(runs))
            self._kernels["spread"]((*tiles, frames * runs), (_SIDE**2,), arguments)
        return histograms

    def _describe(self, rays: Rays, bins: int) -> tuple[Array, tuple[int, int], tuple[Any, ...]]:
        rows, columns = rays.shape
        sizes = map(np.int32, (*rays.points.shape[:2], bins, rows, columns))
        tiles = -(-columns // _SIDE), -(-rows // _SIDE)
        return self._xp.asarray(rays.points), tiles, (*sizes, np.float32(rays.step), np.float32(rays.origin))
