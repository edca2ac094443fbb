"""The limited-view paper's DuDoUnet (Zhang et al., section 2), and its auxiliary autoencoder.

A spectrum's features are the real parts and then the imaginary parts, with zero frequency in the middle.
"""

from itertools import pairwise

import keras
from keras import ops

from ..architecture import Architecture
from .layers import Layers, Tensor, bounded, join
from .unet import decode, encode

_EPSILON = 1.0


class Fourier(keras.layers.Layer):  # type: ignore[misc]
    """The unitary 2D Fourier transform of complex features, or its inverse."""

    def __init__(self, *, inverse: bool = False) -> None:
        super().__init__(dtype="float32")
        self._inverse = inverse

    def compute_output_shape(self, shape: tuple[int | None, ...]) -> tuple[int | None, ...]:
        """Return the same shape."""
        return shape

    def call(self, x: Tensor) -> Tensor:
        """Transform `x`, whose sides are even."""
        rows, columns = ops.shape(x)[1:3]
        checks = ops.cast(1 - 2 * ((ops.arange(rows)[:, None] + ops.arange(columns)) % 2), x.dtype)
        scale = ops.rsqrt(ops.cast(rows * columns, x.dtype))
        planes = ops.transpose(x, (0, 3, 1, 2))
        if self._inverse:  # a forward transform, with the real and imaginary parts exchanged
            planes = ops.concatenate(ops.fft2(tuple(ops.split(planes, 2, 1))[::-1])[::-1], 1) * (
                checks * scale
            )
        else:
            planes = ops.concatenate(ops.fft2(tuple(ops.split(planes * (checks * scale), 2, 1))), 1)
        return ops.transpose(planes, (0, 2, 3, 1))


def dudounet(images: Tensor, architecture: Architecture, make: Layers) -> list[Tensor]:
    """Return the corrected image, the encoder's latent z₂, and the mean μ(z₂) of equation 5."""
    widths = architecture.widths

    def narrow(width: int) -> int:
        return max(width // 8, 1) * 2

    def spectrum_of(x: Tensor, width: int) -> Tensor:
        return Fourier()(make.convolve(x, narrow(width), 1, kind="linear"))

    x = make.stem(images[..., :1], widths[0], architecture.fold, "linear")
    k = Fourier()(make.stem(images[..., 1:], narrow(widths[0]), architecture.fold, "linear"))
    skips = []
    for width, deeper in pairwise(widths):  # an Information Sharing Block, then pooling
        skips.append(low := make.twice(x, width))
        images_in = x, make.convolve(low, width, 3), make.twice(Fourier(inverse=True)(k), 2 * narrow(width))
        spectra_in = k, make.twice(k, narrow(width)), make.twice(spectrum_of(x, width), narrow(width))
        x = ops.max_pool(make.convolve(join(*images_in), deeper, 1), 2, 2)
        k = make.convolve(join(*spectra_in), narrow(deeper), 1, kind="linear")
        k = Fourier()(ops.average_pool(Fourier(inverse=True)(k), 2, 2))
    latent = make.twice(join(x, Fourier(inverse=True)(k)), widths[-1])
    mean = make.convolve(make.convolve(latent, widths[-1], 1), widths[-1], 1, kind="linear")
    answer = bounded(make.head(decode(latent, skips, architecture, make), architecture.fold), 1)
    return [answer, ops.cast(latent, "float32"), ops.cast(mean, "float32")]


def autoencoder(truth: Tensor, architecture: Architecture, make: Layers) -> list[Tensor]:
    """Return a copy of the truth, and the latent z₁ that it is made from."""
    *levels, x = encode(truth, architecture, make)
    latent = ops.sigmoid(make.convolve(x, architecture.widths[-1], 1, kind="linear"))
    copy = make.head(decode(4 * latent - 2, [None] * len(levels), architecture, make), architecture.fold)
    return [bounded(copy, 1), ops.cast(latent, "float32")]


def information_loss(wanted: Tensor, latent: Tensor, mean: Tensor) -> Tensor:
    """Return ``−log q(z₁ | z₂)`` of equations 6 and 7, with means for their sums and without the constant."""
    spread = ops.sigmoid(-ops.mean(latent, axis=(1, 2))) + _EPSILON
    return ops.mean(ops.mean(ops.square(wanted - mean), axis=(1, 2)) / (2 * spread**2) + ops.log(spread))
