"""Trained layers, applied to NumPy's or CuPy's arrays. That needs no Keras, and so starts at once."""

import numpy as np
from typing_extensions import override

from ...core.arrays import Array
from ...kernels.device import Backend
from .layers import Layers, coarse_kernel, enlarged
from .weights import Weights, require_all_used, weight_named, weight_names

_EPSILON = 1e-3  # of Keras's batch normalisation
_PATCH_VALUES = 2**18  # that a CPU lays out at once: a megabyte, to stay in its cache


class ArrayLayers(Layers):
    """Layers with one model's `weights`. Each is checked and put on the `backend` when it is first used."""

    def __init__(self, weights: Weights, backend: Backend) -> None:
        self.xp = backend.xp
        self._backend = backend
        self._weights = weights
        self._used: set[str] = set()
        self._ready: dict[tuple[str, tuple[int, ...]], tuple[Array, Array]] = {}
        self._at_once = _PATCH_VALUES if backend.xp is np else backend.batch_bytes // 4

    def _kernel_and_bias(
        self, layer: str, shape: tuple[int, ...], *, batch_norm: bool = False
    ) -> tuple[Array, Array]:
        """Return a layer's weights, with any batch normalisation folded in."""
        if (layer, shape) not in self._ready:
            names = weight_names(layer, batch_norm=batch_norm)
            kernel = weight_named(self._weights, names[0], shape)
            vectors = [weight_named(self._weights, name, shape[-1:]) for name in names[1:]]
            if batch_norm:
                gamma, beta, mean, variance = vectors
                gain = gamma / np.sqrt(variance + _EPSILON)
                kernel = kernel * gain
                bias = beta - mean * gain
            else:
                (bias,) = vectors
            self._used.update(names)
            self._ready[layer, shape] = self._backend.take(kernel), self._backend.take(bias)
        return self._ready[layer, shape]

    def require_all_used(self) -> None:
        """Refuse weights that are left over after a pass through the network."""
        require_all_used(self._weights, self._used)

    @override
    def convolve(
        self,
        name: str,
        x: Array,
        width: int,
        size: int,
        stride: int = 1,
        *,
        up: bool = False,
        batch_norm: bool = False,
        relu: bool = True,
    ) -> Array:
        kernel, bias = self._kernel_and_bias(name, (size, size, x.shape[-1], width), batch_norm=batch_norm)
        if up:
            x = self._correlate(x, coarse_kernel(kernel, stride, self.xp), 1)
            x = enlarged(x, x.shape[1], x.shape[2], stride, self.xp)
        else:
            x = self._correlate(x, kernel, stride)
        x += bias
        return self.xp.maximum(x, 0, out=x) if relu else x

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
        padded = xp.zeros((frames, rows + size - stride, columns + size - stride, depth), np.float32)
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

    @override
    def classify(self, name: str, x: Array, classes: int) -> Array:
        kernel, bias = self._kernel_and_bias(name, (x[0].size, classes))
        scores = x.reshape(len(x), -1) @ kernel + bias
        odds = self.xp.exp(scores - scores.max(axis=1, keepdims=True))
        return odds / odds.sum(axis=1, keepdims=True)

    @override
    def pool(self, x: Array, *, average: bool = False) -> Array:
        combine = self.xp.add if average else self.xp.maximum
        x = combine(x[:, ::2], x[:, 1::2])
        return combine(x[:, :, ::2], x[:, :, 1::2]) / (4 if average else 1)

    @override
    def fourier(self, x: Array, *, inverse: bool = False) -> Array:
        real, imaginary = self.xp.split(x, 2, axis=-1)
        fft = self._backend.fft
        axes = (1, 2)
        if inverse:
            x = fft.ifft2(self.xp.fft.ifftshift(real + 1j * imaginary, axes), axes=axes, norm="ortho")
        else:
            x = self.xp.fft.fftshift(fft.fft2(real + 1j * imaginary, axes=axes, norm="ortho"), axes)
        return self.join(x.real, x.imag)

    @override
    def bounded(self, x: Array, top: float | None = None) -> Array:
        return x.clip(0, top)

    @override
    def sigmoid(self, x: Array) -> Array:
        return (1 + self.xp.tanh(x / 2)) / 2
