"""Trained layers, applied to NumPy's or CuPy's arrays. That needs no Keras, and so starts at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ...core.arrays import Array, Floats
from ...core.errors import PatsrError
from ...kernels.device import Backend
from .layers import Layers, coarse_kernel, enlarged

_EPSILON = 1e-3  # of Keras's batch normalisation
_PATCHES = 2**18  # values that a CPU lays out at once, to stay in its cache
_MISMATCH = "The model's weights are not those of the network on its card."


def folded(weights: Sequence[Floats]) -> list[tuple[Floats, Floats]]:
    """Return each layer's kernel and bias, with any batch normalisation after it worked in."""
    layers = []
    for start, stop in pairwise([*(i for i, array in enumerate(weights) if array.ndim > 1), len(weights)]):
        kernel, bias, *normal = weights[start:stop]
        if normal:
            gain = bias
            shift, mean, variance = normal
            gain = gain / np.sqrt(variance + _EPSILON)
            kernel = kernel * gain
            bias = shift - mean * gain
        layers.append((kernel, bias))
    return layers


class Direct(Layers):
    """One pass through a network whose `folded` layers are on the `backend`."""

    def __init__(self, layers: Sequence[tuple[Array, Array]], backend: Backend) -> None:
        self.xp = backend.xp
        self._fft = backend.fft
        self._layers = iter(layers)
        self._at_once = _PATCHES if backend.xp is np else backend.batch_bytes // 4

    def _next(self, *shape: int) -> tuple[Array, Array]:
        layer = next(self._layers, None)
        if layer is None or (layer[0].shape, layer[1].shape) != (shape, shape[-1:]):
            raise PatsrError(_MISMATCH)
        return layer

    def require_finished(self) -> None:
        """Refuse weights that are left over."""
        if next(self._layers, None) is not None:
            raise PatsrError(_MISMATCH)

    def convolve(
        self, x: Array, width: int, size: int, stride: int = 1, *, up: bool = False, kind: str = "relu"
    ) -> Array:
        """See `Layers`."""
        kernel, bias = self._next(size, size, x.shape[-1], width)
        if up:
            x = self._correlate(x, coarse_kernel(kernel, stride, self.xp), 1)
            x = enlarged(x, x.shape[1], x.shape[2], stride, self.xp)
        else:
            x = self._correlate(x, kernel, stride)
        x += bias
        return x if kind == "linear" else self.xp.maximum(x, 0, out=x)

    def _correlate(self, x: Array, kernel: Array, stride: int) -> Array:
        """Multiply each pixel's patch by the kernel. Any odd pixel of padding goes last, as in Keras."""
        xp = self.xp
        frames, rows, columns, _ = x.shape
        size, _, depth, width = kernel.shape
        matrix = kernel.reshape(-1, width)
        shape = (frames, rows // stride, columns // stride)
        if size == 1:
            return (x.reshape(-1, depth) @ matrix).reshape(*shape, width)
        before = (size - stride) // 2
        padded = (frames, rows + size - stride, columns + size - stride, depth)
        padded = xp.zeros(padded, np.float32)
        padded[:, before : before + rows, before : before + columns] = x
        frame, down, across, feature = padded.strides
        patches = xp.lib.stride_tricks.as_strided(
            padded, (*shape, size, size * depth), (frame, stride * down, stride * across, down, feature)
        )
        result = xp.empty((*shape, width), np.float32)
        run = max(self._at_once // (shape[2] * len(matrix)), 1)
        group = max(run // shape[1], 1)
        for first in range(0, frames, group):
            for top in range(0, shape[1], run):
                block = slice(first, first + group), slice(top, top + run)
                xp.dot(patches[block].reshape(-1, len(matrix)), matrix, out=result[block].reshape(-1, width))
        return result

    def classify(self, x: Array, classes: int) -> Array:
        """See `Layers`."""
        kernel, bias = self._next(x[0].size, classes)
        scores = x.reshape(len(x), -1) @ kernel + bias
        odds = self.xp.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    def pool(self, x: Array, *, average: bool = False) -> Array:
        """See `Layers`."""
        combine = self.xp.add if average else self.xp.maximum
        x = combine(x[:, ::2], x[:, 1::2])
        return combine(x[:, :, ::2], x[:, :, 1::2]) / (4 if average else 1)

    def fourier(self, x: Array, *, inverse: bool = False) -> Array:
        """See `Layers`."""
        real, imaginary = self.xp.split(x, 2, axis=-1)
        fft = self._fft
        axes = (1, 2)
        if inverse:
            x = fft.ifft2(self.xp.fft.ifftshift(real + 1j * imaginary, axes), axes=axes, norm="ortho")
        else:
            x = self.xp.fft.fftshift(fft.fft2(real + 1j * imaginary, axes=axes, norm="ortho"), axes)
        return self.join(x.real, x.imag)

    def bounded(self, x: Array, top: float | None = None) -> Array:
        """See `Layers`."""
        return x.clip(0, top)

    def sigmoid(self, x: Array) -> Array:
        """See `Layers`."""
        return (1 + self.xp.tanh(x / 2)) / 2
