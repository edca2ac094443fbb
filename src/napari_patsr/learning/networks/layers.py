"""The layers that the networks are made of."""

from abc import ABC, abstractmethod
from typing import Any

Tensor = Any  # (frame, row, column, feature)


class Layers(ABC):
    """Applies layers. A model's weights are stored in the order of these calls.

    Attributes
    ----------
    xp
        A module with NumPy's functions.
    """

    xp: Any

    @abstractmethod
    def convolve(
        self, x: Tensor, width: int, size: int, stride: int = 1, *, up: bool = False, kind: str = "relu"
    ) -> Tensor:
        """Convolve, then apply nothing ("linear"), a ReLU ("relu"), or batch norm and a ReLU ("normal")."""

    @abstractmethod
    def classify(self, x: Tensor, classes: int) -> Tensor:
        """Connect every feature to each class, and return their probabilities."""

    @abstractmethod
    def pool(self, x: Tensor, *, average: bool = False) -> Tensor:
        """Keep the greatest of each 2 × 2 pixels, or their `average`."""

    @abstractmethod
    def fourier(self, x: Tensor, *, inverse: bool = False) -> Tensor:
        """Apply the unitary 2D Fourier transform, or its inverse.

        The features are the real parts and then the imaginary parts, and zero frequency is in the middle.
        """

    @abstractmethod
    def bounded(self, x: Tensor, top: float | None = None) -> Tensor:
        """Clip `x` to between 0 and `top`."""

    @abstractmethod
    def sigmoid(self, x: Tensor) -> Tensor:
        """Apply the logistic function."""

    def dropout(self, x: Tensor, rate: float) -> Tensor:
        """Drop features, if training."""
        return x

    def precise(self, x: Tensor) -> Tensor:
        """Return `x` in float32, if it is not."""
        return x

    def join(self, *features: Tensor) -> Tensor:
        """Concatenate features."""
        return self.xp.concatenate(features, axis=-1)

    def twice(self, x: Tensor, width: int) -> Tensor:
        """Apply two 3 × 3 convolutions, each with its ReLU."""
        return self.convolve(self.convolve(x, width, 3), width, 3)

    def stem(self, x: Tensor, width: int, fold: int, kind: str) -> Tensor:
        """Apply the first convolution, which shrinks the image by `fold`."""
        return self.convolve(x, width, 3 if fold == 1 else 2 * fold, fold, kind=kind)

    def head(self, x: Tensor, fold: int) -> Tensor:
        """Apply the last convolution, to one feature at full size."""
        return self.precise(self.convolve(x, 1, fold, fold, up=fold > 1, kind="linear"))


def coarse_kernel(kernel: Tensor, stride: int, xp: Any) -> Tensor:
    """Turn a transposed convolution's kernel into a plain one's, with features for each finer pixel."""
    size, _, _, width = kernel.shape
    taps = -(-size // stride)
    kernel = xp.pad(kernel, [(taps * stride - size, 0)] * 2 + [(0, 0)] * 2)
    kernel = xp.flip(xp.flip(xp.reshape(kernel, (taps, stride, taps, stride, -1)), 0), 2)
    kernel = xp.transpose(xp.reshape(kernel, (taps, stride, taps, stride, -1, width)), (0, 2, 4, 1, 3, 5))
    return xp.reshape(kernel, (taps, taps, -1, stride**2 * width))


def enlarged(x: Tensor, rows: Any, columns: Any, stride: int, xp: Any) -> Tensor:
    """Share out the features of a convolution with a `coarse_kernel` among the finer pixels."""
    width = x.shape[-1] // stride**2
    x = xp.transpose(xp.reshape(x, (-1, columns, stride, stride * width)), (0, 2, 1, 3))
    return xp.reshape(x, (-1, rows * stride, columns * stride, width))
