"""The networks as Keras models."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ....core.arrays import Floats
from ...networks.architecture import CHANNELS, SIDE, Architecture
from ...networks.layers import Layers, Tensor, coarse_kernel, enlarged
from ...networks.registry import connect
from . import keras

ops = keras.ops


class Transposed(keras.layers.Layer):  # type: ignore[misc]
    """A transposed convolution, done as a plain one, whose gradient every backend runs fast."""

    def __init__(
        self, width: int, size: int, stride: int, *, use_bias: bool, kernel_initializer: Any, dtype: str
    ) -> None:
        super().__init__(dtype=dtype)
        self._sizes = (width, size, stride)
        self._use_bias = use_bias
        self._initializer = kernel_initializer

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
        stride = self._sizes[2]
        rows, columns = ops.shape(x)[1:3]
        x = ops.conv(x, coarse_kernel(self.kernel, stride, ops), padding="same")
        x = enlarged(x, rows, columns, stride, ops)
        return x if self.bias is None else x + self.bias


class Fourier(keras.layers.Layer):  # type: ignore[misc]
    """`Layers.fourier`, for even sides."""

    def __init__(self, *, inverse: bool = False) -> None:
        super().__init__(dtype="float32")
        self._inverse = inverse

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """Return the same shape."""
        return shape

    def call(self, x: Tensor) -> Tensor:
        """Transform `x`."""
        rows, columns = ops.shape(x)[1:3]
        checks = ops.cast(1 - 2 * ((ops.arange(rows)[:, None] + ops.arange(columns)) % 2), x.dtype)
        gain = checks * ops.rsqrt(ops.cast(rows * columns, x.dtype))
        planes = ops.transpose(x, (0, 3, 1, 2))
        if self._inverse:  # a forward transform, with the real and imaginary parts exchanged
            planes = ops.concatenate(ops.fft2(tuple(ops.split(planes, 2, 1))[::-1])[::-1], 1) * gain
        else:
            planes = ops.concatenate(ops.fft2(tuple(ops.split(planes * gain, 2, 1))), 1)
        return ops.transpose(planes, (0, 2, 3, 1))


class _Trainable(Layers):
    """Makes Keras's layers with one precision, and with seeds drawn in turn from one."""

    xp = ops

    def __init__(self, precision: str, seed: int) -> None:
        self._precision = precision
        self._seed = seed * 10_007 % 2**30
        self.weights: list[Any] = []

    def _next_seed(self) -> int:
        self._seed += 1
        return self._seed

    def _options(self) -> dict[str, Any]:
        initializer = keras.initializers.GlorotNormal(self._next_seed())
        return {"kernel_initializer": initializer, "dtype": self._precision}

    def _through(self, layer: Any, x: Tensor) -> Tensor:
        x = layer(x)
        self.weights += layer.weights
        return x

    def convolve(
        self, x: Tensor, width: int, size: int, stride: int = 1, *, up: bool = False, kind: str = "relu"
    ) -> Tensor:
        layer = Transposed if up else partial(keras.layers.Conv2D, padding="same")
        x = self._through(layer(width, size, stride, use_bias=kind != "normal", **self._options()), x)
        if kind == "normal":
            x = self._through(keras.layers.BatchNormalization(momentum=0.95, dtype=self._precision), x)
        return x if kind == "linear" else ops.relu(x)

    def classify(self, x: Tensor, classes: int) -> Tensor:
        x = ops.reshape(x, (-1, x.shape[1] * x.shape[2] * x.shape[3]))
        return ops.softmax(self.precise(self._through(keras.layers.Dense(classes, **self._options()), x)))

    def pool(self, x: Tensor, *, average: bool = False) -> Tensor:
        return (ops.average_pool if average else ops.max_pool)(x, 2, 2)

    def fourier(self, x: Tensor, *, inverse: bool = False) -> Tensor:
        return Fourier(inverse=inverse)(x)

    def bounded(self, x: Tensor, top: float | None = None) -> Tensor:
        # Gradients pass: a plain ReLU goes blank on sparse objects, and never recovers.
        return x + ops.stop_gradient((ops.relu(x) if top is None else ops.clip(x, 0, top)) - x)

    def sigmoid(self, x: Tensor) -> Tensor:
        return ops.sigmoid(x)

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        return keras.layers.Dropout(rate, seed=self._next_seed(), dtype=self._precision)(x) if rate else x

    def precise(self, x: Tensor) -> Tensor:
        return ops.cast(x, "float32")


class Network(NamedTuple):
    """A Keras model, and its variables in the order in which they are stored."""

    model: Any
    variables: list[Any]

    def weights(self) -> list[Floats]:
        """Return the values to store."""
        return [np.array(variable.numpy()) for variable in self.variables]

    def load(self, weights: list[Floats]) -> None:
        """Take on stored values."""
        for variable, value in zip(self.variables, weights, strict=True):
            variable.assign(value)


def build(
    architecture: Architecture, classes: int = 3, *, seed: int = 0, precision: str = "float32"
) -> Network:
    """Return an untrained network. Only a classifier's size is fixed."""
    make = _Trainable(precision, seed)
    side = SIDE if architecture.network == "unetc" else None
    inputs = [keras.Input((side, side, CHANNELS[architecture.view]))]
    if architecture.network == "recurrent":
        inputs.append(keras.Input((None, None, architecture.widths[0])))
    return Network(keras.Model(inputs, connect(inputs, architecture, make, classes)), make.weights)
