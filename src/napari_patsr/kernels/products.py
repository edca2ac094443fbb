"""Many products of a few vectors and a matrix each, which BLAS does slower than memory allows."""

from functools import partial

import numpy as np

from ..core.arrays import Array, Floats, on_gpu
from .threads import compiled, share


def times(vectors: Array, matrices: Array, *, transposed: bool = False) -> Array:
    """Return ``vectors @ matrices`` for float32 stacks, or the same with each matrix transposed."""
    if on_gpu(vectors) or vectors.shape[1] > 8:
        return vectors @ (matrices.swapaxes(1, 2) if transposed else matrices)
    result = np.zeros((*vectors.shape[:2], matrices.shape[2 - transposed]), np.float32)
    loop = _dots if transposed else _sums
    share(partial(loop, np.ascontiguousarray(vectors), matrices, result), len(result), pieces_each=1)
    return result


@compiled
def _sums(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(matrices.shape[1]):
            row = matrices[k, i]
            for v in range(vectors.shape[1]):
                factor, total = vectors[k, v, i], result[k, v]
                for j in range(len(row)):
                    total[j] += factor * row[j]


@compiled
def _dots(vectors: Floats, matrices: Floats, result: Floats, start: int, stop: int) -> None:
    for k in range(start, stop):
        for i in range(matrices.shape[1]):
            row = matrices[k, i]
            for v in range(vectors.shape[1]):
                vector, total = vectors[k, v], np.float32(0)
                for j in range(len(row)):
                    total += vector[j] * row[j]
                result[k, v, i] = total
