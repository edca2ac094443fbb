"""The limited-view paper's DuDoUnet (Zhang et al., section 2), and its auxiliary autoencoder."""

from itertools import pairwise

from .architecture import Architecture
from .layers import Layers, Tensor
from .unet import decode, encode


def dudounet(images: Tensor, architecture: Architecture, make: Layers) -> list[Tensor]:
    """Return the corrected image, the encoder's latent z₂, and the mean μ(z₂) of equation 5."""
    widths = architecture.widths

    def narrow(width: int) -> int:
        return max(width // 8, 1) * 2

    def spectrum_of(x: Tensor, width: int) -> Tensor:
        return make.fourier(make.convolve(x, narrow(width), 1, kind="linear"))

    x = make.stem(images[..., :1], widths[0], architecture.fold, "linear")
    k = make.fourier(make.stem(images[..., 1:], narrow(widths[0]), architecture.fold, "linear"))
    skips = []
    for width, deeper in pairwise(widths):  # an Information Sharing Block, then pooling
        skips.append(low := make.twice(x, width))
        images_in = (
            x,
            make.convolve(low, width, 3),
            make.twice(make.fourier(k, inverse=True), 2 * narrow(width)),
        )
        spectra_in = k, make.twice(k, narrow(width)), make.twice(spectrum_of(x, width), narrow(width))
        x = make.pool(make.convolve(make.join(*images_in), deeper, 1))
        k = make.convolve(make.join(*spectra_in), narrow(deeper), 1, kind="linear")
        k = make.fourier(make.pool(make.fourier(k, inverse=True), average=True))
    latent = make.twice(make.join(x, make.fourier(k, inverse=True)), widths[-1])
    mean = make.convolve(make.convolve(latent, widths[-1], 1), widths[-1], 1, kind="linear")
    answer = make.bounded(make.head(decode(latent, skips, architecture, make), architecture.fold), 1)
    return [answer, make.precise(latent), make.precise(mean)]


def autoencoder(truth: Tensor, architecture: Architecture, make: Layers) -> list[Tensor]:
    """Return a copy of the truth, and the latent z₁ that it is made from."""
    *levels, x = encode(truth, architecture, make)
    latent = make.sigmoid(make.convolve(x, architecture.widths[-1], 1, kind="linear"))
    copy = make.head(decode(4 * latent - 2, [None] * len(levels), architecture, make), architecture.fold)
    return [make.bounded(copy, 1), make.precise(latent)]
