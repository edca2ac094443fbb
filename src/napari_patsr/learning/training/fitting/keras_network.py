"""The networks as Keras models."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from typing_extensions import override

from ...networks.architecture import Architecture
from ...networks.layers import Layers, Tensor, coarse_kernel, enlarged
from ...networks.weights import Weights, require_all_used, weight_named, weight_names
from ...recipes import FAMILIES
from . import keras

ops = keras.ops

_NORM_MOMENTUM = 0.95  # under Keras's 0.99, so that the statistics settle in a short run: a judgement
_SEED_STRIDE = 10_007  # a prime above any network's number of layers, so that two runs share no layer's seed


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


class _KerasLayers(Layers):
    """Makes Keras's layers with one precision, and with seeds drawn in turn from one.

    Attributes
    ----------
    variables
        The weights, and the states of random generators, by name.
    """

    xp = ops

    def __init__(self, precision: str, seed: int) -> None:
        self._precision = precision
        self._seed = seed * _SEED_STRIDE % 2**30
        self.variables: dict[str, Any] = {}

    def _next_seed(self) -> int:
        self._seed += 1
        return self._seed

    def _options(self) -> dict[str, Any]:
        initializer = keras.initializers.GlorotNormal(self._next_seed())
        return {"kernel_initializer": initializer, "dtype": self._precision}

    def _name(self, names: list[str], variables: list[Any]) -> None:
        if names[0] in self.variables:
            raise ValueError(f"Two layers would store {names[0]!r}. Give each a name of its own.")
        self.variables.update(zip(names, variables, strict=True))

    @override
    def convolve(
        self,
        name: str,
        x: Tensor,
        width: int,
        size: int,
        stride: int = 1,
        *,
        up: bool = False,
        batch_norm: bool = False,
        relu: bool = True,
    ) -> Tensor:
        kind = Transposed if up else partial(keras.layers.Conv2D, padding="same")
        layer = kind(width, size, stride, use_bias=not batch_norm, **self._options())
        x = layer(x)
        if batch_norm:
            norm = keras.layers.BatchNormalization(momentum=_NORM_MOMENTUM, dtype=self._precision)
            x = norm(x)
            variables = [layer.kernel, norm.gamma, norm.beta, norm.moving_mean, norm.moving_variance]
        else:
            variables = [layer.kernel, layer.bias]
        self._name(weight_names(name, batch_norm=batch_norm), variables)
        return ops.relu(x) if relu else x

    @override
    def classify(self, name: str, x: Tensor, classes: int) -> Tensor:
        layer = keras.layers.Dense(classes, **self._options())
        x = layer(ops.reshape(x, (-1, x.shape[1] * x.shape[2] * x.shape[3])))
        self._name(weight_names(name, batch_norm=False), [layer.kernel, layer.bias])
        return ops.softmax(self.precise(x))

    @override
    def pool(self, x: Tensor, *, average: bool = False) -> Tensor:
        return (ops.average_pool if average else ops.max_pool)(x, 2, 2)

    @override
    def fourier(self, x: Tensor, *, inverse: bool = False) -> Tensor:
        return Fourier(inverse=inverse)(x)

    @override
    def bounded(self, x: Tensor, top: float | None = None) -> Tensor:
        # Gradients pass: a plain ReLU goes blank on sparse objects, and never recovers.
        return x + ops.stop_gradient((ops.relu(x) if top is None else ops.clip(x, 0, top)) - x)

    @override
    def sigmoid(self, x: Tensor) -> Tensor:
        return ops.sigmoid(x)

    @override
    def dropout(self, name: str, x: Tensor, rate: float) -> Tensor:
        if not rate:
            return x
        layer = keras.layers.Dropout(rate, seed=self._next_seed(), dtype=self._precision)
        self._name([f"{name}.seed"], layer.variables)
        return layer(x)

    @override
    def precise(self, x: Tensor) -> Tensor:
        return ops.cast(x, "float32")


class KerasNetwork:
    """An untrained network.

    Attributes
    ----------
    model
        Keras's, from a list of inputs to a list of outputs.
    variables
        The weights, and the states of random generators, by name and in Keras's order.
    """

    def __init__(
        self,
        architecture: Architecture,
        classes: int = len(FAMILIES),
        *,
        seed: int = 0,
        precision: str = "float32",
    ) -> None:
        network = architecture.network_class(architecture, classes)
        layers = _KerasLayers(precision, seed)
        inputs = [keras.Input(shape) for shape in network.input_shapes()]
        self.model = keras.Model(inputs, network.outputs(layers, inputs))
        names = {id(variable): name for name, variable in layers.variables.items()}
        self.variables = {names[id(variable)]: variable for variable in self.model.variables}
        self._weights = {names[id(variable)]: variable for variable in self.model.weights}

    def weights(self) -> Weights:
        """Return the values that a model stores, in Keras's order."""
        return values_of(self._weights)

    def load(self, weights: Weights) -> None:
        """Take on stored values."""
        assign(self._weights, weights)


def values_of(variables: Mapping[str, Any]) -> Weights:
    """Return a copy of each variable's value."""
    return {name: np.array(variable.numpy()) for name, variable in variables.items()}


def assign(variables: Mapping[str, Any], values: Weights) -> None:
    """Give each variable the value of its name. One that is missing, misshapen or left over is refused."""
    for name, variable in variables.items():
        variable.assign(weight_named(values, name, tuple(variable.shape)))
    require_all_used(values, variables)
