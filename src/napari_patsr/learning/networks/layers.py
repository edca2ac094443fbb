"""The layers that the networks are made of."""

from abc import ABC, abstractmethod
from typing import Any

Tensor = Any  # (frame, row, column, feature)


class Layers(ABC):
    """Applies layers. One that has weights has a name of its own, under which they are stored.

    Attributes
    ----------
    xp
        A module with NumPy's functions.
    """

    xp: Any

    @abstractmethod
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
        """Convolve to `width` features, with a kernel of `size` pixels a side.

        The `stride` shrinks the image, or with `up` enlarges it, as a transposed convolution does.
        """

    @abstractmethod
    def classify(self, name: str, x: Tensor, classes: int) -> Tensor:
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

    def dropout(self, name: str, x: Tensor, rate: float) -> Tensor:
        """Drop features, if training."""
        return x

    def precise(self, x: Tensor) -> Tensor:
        """Return `x` in float32, if it is not."""
        return x

    def join(self, *features: Tensor) -> Tensor:
        """Concatenate features."""
        return self.xp.concatenate(features, axis=-1)

    def twice(self, name: str, x: Tensor, width: int) -> Tensor:
        """Apply two 3 × 3 convolutions, each with its ReLU."""
        x = self.convolve(f"{name}.first", x, width, 3)
        return self.convolve(f"{name}.second", x, width, 3)

    def stem(
        self, name: str, x: Tensor, width: int, fold: int, *, batch_norm: bool = False, relu: bool = True
    ) -> Tensor:
        """Apply a first convolution, which shrinks the image by `fold`."""
        size = 3 if fold == 1 else 2 * fold
        return self.convolve(name, x, width, size, fold, batch_norm=batch_norm, relu=relu)

    def head(self, name: str, x: Tensor, fold: int) -> Tensor:
        """Apply a last convolution, to one feature at full size."""
        return self.precise(self.convolve(name, x, 1, fold, fold, up=fold > 1, relu=False))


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
