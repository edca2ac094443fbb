"""Many products of a few vectors and a matrix each.

Reading the matrices is all the work, so the CPU keeps them in 16 bits, good to 3e-5 of the peak.
"""

from functools import partial

import numpy as np

from ..core.arrays import Array, Floats, on_gpu
from .threads import compiled, parallel_for


class Matrices:
    """A stack of float32 matrices, on either device."""

    def __init__(self, matrices: Array) -> None:
        self._shape = matrices.shape
        self._values = matrices
        if not on_gpu(matrices):
            self._scales = np.abs(matrices).max(axis=(1, 2), keepdims=True) / 32767 + np.float32(1e-37)
            padded = np.pad(matrices / self._scales, ((0, 0), (0, -matrices.shape[1] % 4), (0, 0)))
            self._values = np.ascontiguousarray(np.rint(padded), np.int16)

    def times(self, vectors: Array, *, transposed: bool = False) -> Array:
        """Return ``vectors @ matrices``, or the same with each matrix transposed."""
        if on_gpu(vectors):
            return vectors @ (self._values.swapaxes(1, 2) if transposed else self._values)
        count, *sides = self._values.shape
        takes, gives = sides[:: -1 if transposed else 1]
        scaled = np.zeros((*vectors.shape[:2], takes), np.float32)
        np.multiply(vectors, self._scales, out=scaled[..., : vectors.shape[2]])
        result = np.zeros((*vectors.shape[:2], gives), np.float32)
        parallel_for(
            partial(_dots if transposed else _sums, scaled, self._values, result), count, pieces_each=1
        )
        return result[..., : self._shape[2 - transposed]]


@compiled
def _sums(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(0, matrices.shape[1], 4):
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
def _dots(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(0, matrices.shape[1], 4):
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
