"""The layers that the networks share."""

from functools import partial
from typing import Any

import keras
from keras import ops

Tensor = Any


class Transposed(keras.layers.Layer):  # type: ignore[misc]
    """A transposed convolution, done as a plain one whose features are then spread over the finer pixels.

    Its gradient then needs only the ordinary convolutions that every backend runs fast.
    """

    def __init__(
        self, width: int, size: int, stride: int, *, use_bias: bool, kernel_initializer: Any, dtype: str
    ) -> None:
        super().__init__(dtype=dtype)
        self._sizes, self._use_bias, self._initializer = (width, size, stride), use_bias, kernel_initializer

    def build(self, shape: tuple[int, ...]) -> None:
        """Make the weights."""
        width, size, _ = self._sizes
        self.kernel = self.add_weight((size, size, shape[-1], width), self._initializer)
        self.bias = self.add_weight((width,), "zeros") if self._use_bias else None

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """Return the enlarged shape."""
        width, _, stride = self._sizes
        return shape[0], *(length and length * stride for length in shape[1:3]), width

    def call(self, x: Tensor) -> Tensor:
        """Enlarge `x`."""
        width, size, stride = self._sizes
        taps = -(-size // stride)
        kernel = ops.pad(self.kernel, [(taps * stride - size, 0)] * 2 + [(0, 0)] * 2)
        kernel = ops.flip(ops.flip(ops.reshape(kernel, (taps, stride, taps, stride, -1)), 0), 2)
        kernel = ops.transpose(
            ops.reshape(kernel, (taps, stride, taps, stride, -1, width)), (0, 2, 4, 1, 3, 5)
        )
        rows, columns = ops.shape(x)[1:3]
        x = ops.conv(x, ops.reshape(kernel, (taps, taps, -1, stride**2 * width)), padding="same")
        x = ops.transpose(ops.reshape(x, (-1, columns, stride, stride * width)), (0, 2, 1, 3))
        x = ops.reshape(x, (-1, rows * stride, columns * stride, width))
        return x if self.bias is None else x + self.bias


class Layers:
    """Makes layers with one precision, and with seeds drawn in turn from one."""

    def __init__(self, precision: str, seed: int) -> None:
        self.precision = precision
        self._seed = seed * 10_007 % 2**30

    def _next_seed(self) -> int:
        self._seed += 1
        return self._seed

    def _options(self) -> dict[str, Any]:
        return {
            "kernel_initializer": keras.initializers.GlorotNormal(self._next_seed()),
            "dtype": self.precision,
        }

    def convolve(
        self, x: Tensor, width: int, size: int, stride: int = 1, *, up: bool = False, kind: str = "relu"
    ) -> Tensor:
        """Convolve, then apply nothing ("linear"), a ReLU ("relu"), or batch norm and a ReLU ("normal")."""
        layer = Transposed if up else partial(keras.layers.Conv2D, padding="same")
        x = layer(width, size, stride, use_bias=kind != "normal", **self._options())(x)
        if kind == "normal":
            x = keras.layers.BatchNormalization(momentum=0.95, dtype=self.precision)(x)
        return x if kind == "linear" else ops.relu(x)

    def twice(self, x: Tensor, width: int) -> Tensor:
        """Apply two 3 × 3 convolutions, each with its ReLU."""
        return self.convolve(self.convolve(x, width, 3), width, 3)

    def dense(self, x: Tensor, width: int) -> Tensor:
        """Connect fully, with no activation."""
        return keras.layers.Dense(width, **self._options())(x)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        """Drop features while training."""
        return keras.layers.Dropout(rate, seed=self._next_seed(), dtype=self.precision)(x) if rate else x

    def stem(self, x: Tensor, width: int, fold: int, kind: str) -> Tensor:
        """Apply the first convolution, which shrinks the image by `fold`."""
        return self.convolve(x, width, 3 if fold == 1 else 2 * fold, fold, kind=kind)

    def head(self, x: Tensor, fold: int) -> Tensor:
        """Apply the last convolution, to one feature at full size."""
        return ops.cast(self.convolve(x, 1, fold, fold, up=fold > 1, kind="linear"), "float32")


def join(*features: Tensor) -> Tensor:
    """Concatenate features."""
    return ops.concatenate(features, axis=-1)


def bounded(x: Tensor, top: float | None = None) -> Tensor:
    """Clip `x` to between 0 and `top`, but let gradients through.

    A plain ReLU goes blank on sparse objects and never recovers.
    """
    return x + ops.stop_gradient((ops.relu(x) if top is None else ops.clip(x, 0, top)) - x)
