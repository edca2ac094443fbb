"""The layers that the networks share."""

from typing import Any

import keras
from keras import ops

Tensor = Any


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
        """Convolve, then nothing ("linear"), a ReLU ("relu"), or batch normalisation and a ReLU ("normal")."""
        layer = keras.layers.Conv2DTranspose if up else keras.layers.Conv2D
        x = layer(width, size, stride, "same", use_bias=kind != "normal", **self._options())(x)
        if kind == "normal":
            x = keras.layers.BatchNormalization(momentum=0.95, dtype=self.precision)(x)
        return x if kind == "linear" else ops.relu(x)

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
