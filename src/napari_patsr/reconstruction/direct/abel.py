"""The filter of back-projection for 2D waves (Burgholzer et al., Inverse Problems 23, S65, 2007).

    q(r) = ∫_r^∞ ∂τ(p/τ) / √(τ² − r²) dτ

Taking p/τ as linear between samples makes q a triangular matrix product. Far from its diagonal the
matrix is smooth in r, so a block of rows is computed at a few Chebyshev nodes and interpolated.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats
from ...kernels.device import Backend

_NODES = chebyshev.chebpts1(6)  # these agree with the dense matrix to 1e-4; the tests hold that
_BLOCK_FACTOR = 2.5  # times the square root of the samples, which balances the near work against the far
_SMALLEST_BLOCK = 32


class _Block(NamedTuple):
    rows: slice
    near: Array
    far: Array
    interpolate: Array


def abel_filter(signals: Array, acquisition: Acquisition, backend: Backend) -> Array:
    """Return −r² q(r) at the samples of `signals`."""
    xp = backend.xp
    samples = signals.shape[-1]
    inverse, blocks = _blocks(acquisition.time_offset * acquisition.sampling_rate, samples, backend)
    slopes = xp.diff(signals.reshape(-1, samples) * inverse, axis=1)
    result = xp.zeros((len(slopes), samples), np.float32)
    for rows, near, far, interpolate in blocks:
        split = rows.start + len(near)
        result[:, rows] = slopes[:, rows.start : split] @ near + slopes[:, split:] @ far @ interpolate
    return result.reshape(signals.shape)


@lru_cache(maxsize=4)
def _blocks(first: float, samples: int, backend: Backend) -> tuple[Array, list[_Block]]:
    """Return 1 / τ and the blocks of the matrix, for a record that starts `first` samples after the shot."""
    travel = first + np.arange(samples)
    size = max(round(_BLOCK_FACTOR * math.sqrt(samples)), _SMALLEST_BLOCK)
    blocks = []
    for start in range(max(math.ceil(0.5 - first), 0), samples - 1, size):
        rows = slice(start, min(start + size, samples - 1))
        radii = travel[rows]
        middle = (radii[0] + radii[-1]) / 2
        half = max((radii[-1] - radii[0]) / 2, 0.25)
        split = min(rows.stop + size // 2, samples - 1)
        basis = chebyshev.chebvander((radii - middle) / half, len(_NODES) - 1)
        tables = (
            _weights(radii, travel[start : split + 1]),
            _weights(middle + half * _NODES, travel[split:]),
            np.linalg.solve(chebyshev.chebvander(_NODES, len(_NODES) - 1).T, basis.T),
        )
        blocks.append(_Block(rows, *(backend.take(table.astype(np.float32)) for table in tables)))
    return backend.take((1 / np.maximum(travel, 0.5)).astype(np.float32)), blocks


def _weights(radii: Floats, edges: Floats) -> Floats:
    """Return −r² ∫ dτ / √(τ² − r²) between neighbouring `edges`, as (interval, radius)."""
    weights: Floats = -(radii**2) * np.diff(np.arccosh(np.maximum(edges[:, None] / radii, 1)), axis=0)
    return weights
