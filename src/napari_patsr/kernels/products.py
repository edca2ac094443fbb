"""Batched products of a few vectors and a matrix each.

Memory bandwidth sets their speed, so the CPU quantises the matrices to 16 bits, good to 3e-5 of the peak.
"""

from functools import partial

import numpy as np

from ..core.arrays import Array, Floats, on_gpu
from .threads import compiled, parallel_for

_INT16_PEAK = 2**15 - 1
_MIN_SCALE = np.float32(1e-37)  # near the least normal float32: a matrix of zeros is not divided by zero
_UNROLL = 4  # rows that both loops spell out, so that a pass over a vector serves them all


class Matrices:
    """A stack of float32 matrices, on either device."""

    def __init__(self, matrices: Array) -> None:
        self._shape = matrices.shape
        self._values = matrices
        if not on_gpu(matrices):
            peaks = np.abs(matrices).max(axis=(1, 2), keepdims=True)
            self._scales = peaks / _INT16_PEAK + _MIN_SCALE
            extra_rows = -matrices.shape[1] % _UNROLL
            padded = np.pad(matrices / self._scales, ((0, 0), (0, extra_rows), (0, 0)))
            self._values = np.ascontiguousarray(np.rint(padded), np.int16)

    def times(self, vectors: Array, *, transposed: bool = False) -> Array:
        """Return ``vectors @ matrices``, or the same with each matrix transposed."""
        if on_gpu(vectors):
            return vectors @ (self._values.swapaxes(1, 2) if transposed else self._values)
        count, rows, columns = self._values.shape
        scaled = np.zeros((*vectors.shape[:2], columns if transposed else rows), np.float32)
        np.multiply(vectors, self._scales, out=scaled[..., : vectors.shape[2]])
        result = np.zeros((*vectors.shape[:2], rows if transposed else columns), np.float32)
        product = _times_transposed if transposed else _times
        # A product is brief, so more chunks would cost more in Python calls than they balance.
        parallel_for(partial(product, scaled, self._values, result), count, pieces_each=1)
        return result[..., : self._shape[1 if transposed else 2]]


@compiled
def _times(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(0, matrices.shape[1], _UNROLL):
            a = matrices[k, i]
            b = matrices[k, i + 1]
            c = matrices[k, i + 2]
            d = matrices[k, i + 3]
            for v in range(vectors.shape[1]):
                p = vectors[k, v, i]
                q = vectors[k, v, i + 1]
                r = vectors[k, v, i + 2]
                s = vectors[k, v, i + 3]
                total = result[k, v]
                for j in range(len(total)):
                    total[j] += p * a[j] + q * b[j] + r * c[j] + s * d[j]


@compiled
def _times_transposed(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(0, matrices.shape[1], _UNROLL):
            a = matrices[k, i]
            b = matrices[k, i + 1]
            c = matrices[k, i + 2]
            d = matrices[k, i + 3]
            for v in range(vectors.shape[1]):
                vector = vectors[k, v]
                p = q = r = s = np.float32(0)
                for j in range(len(vector)):
                    x = vector[j]
                    p = p + x * a[j]
                    q = q + x * b[j]
                    r = r + x * c[j]
                    s = s + x * d[j]
                result[k, v, i] = p
                result[k, v, i + 1] = q
                result[k, v, i + 2] = r
                result[k, v, i + 3] = s
