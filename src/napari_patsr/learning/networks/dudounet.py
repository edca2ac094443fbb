"""The limited-view paper's DuDoUnet (Zhang et al., section 2), and its auxiliary autoencoder."""

from collections.abc import Sequence
from itertools import pairwise

from typing_extensions import override

from .inputs import DECONVOLVED, DUAL_DOMAIN, TRUTH
from .layers import Layers, Tensor
from .unet import UnetBase


class DuDoUnet(UnetBase):
    """Returns the corrected image, the encoder's latent z₂, and the mean μ(z₂) of equation 5."""

    name = "dudounet"
    network_inputs = (DUAL_DOMAIN, DECONVOLVED)
    has_latent = True

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        finest = self.widths[0]
        deepest = self.widths[-1]
        image = layers.stem("stem.image", inputs[0][..., :1], finest, self.fold, relu=False)
        spectrum = layers.stem("stem.spectrum", inputs[0][..., 1:], _spectral(finest), self.fold, relu=False)
        spectrum = layers.fourier(spectrum)
        skips = []
        for level, (width, deeper) in enumerate(pairwise(self.widths)):
            skip, image, spectrum = _information_sharing(
                layers, f"sharing.{level}", image, spectrum, width, deeper
            )
            skips.append(skip)
            image = layers.pool(image)
            spectrum = layers.fourier(layers.pool(layers.fourier(spectrum, inverse=True), average=True))
        latent = layers.twice("latent", layers.join(image, layers.fourier(spectrum, inverse=True)), deepest)
        mean = layers.convolve("mean.first", latent, deepest, 1)
        mean = layers.convolve("mean.second", mean, deepest, 1, relu=False)
        return [self.bounded_image(layers, latent, skips), layers.precise(latent), layers.precise(mean)]


def _spectral(width: int) -> int:
    """Return a spectrum's features beside an image's `width`: a quarter, in real and imaginary pairs."""
    return max(width // 8, 1) * 2


def _information_sharing(
    layers: Layers, name: str, image: Tensor, spectrum: Tensor, width: int, deeper: int
) -> tuple[Tensor, Tensor, Tensor]:
    """Apply an Information Sharing Block. Return the skip to the decoder, the image and the spectrum."""
    narrow = _spectral(width)
    skip = layers.twice(f"{name}.skip", image, width)
    deep_image = layers.convolve(f"{name}.deep_image", skip, width, 3)
    from_spectrum = layers.twice(f"{name}.from_spectrum", layers.fourier(spectrum, inverse=True), 2 * narrow)
    deep_spectrum = layers.twice(f"{name}.deep_spectrum", spectrum, narrow)
    from_image = layers.fourier(layers.convolve(f"{name}.narrow_image", image, narrow, 1, relu=False))
    from_image = layers.twice(f"{name}.from_image", from_image, narrow)
    image = layers.convolve(f"{name}.image", layers.join(image, deep_image, from_spectrum), deeper, 1)
    spectrum = layers.join(spectrum, deep_spectrum, from_image)
    return skip, image, layers.convolve(f"{name}.spectrum", spectrum, _spectral(deeper), 1, relu=False)


class Autoencoder(UnetBase):
    """Returns a copy of the truth, and the latent z₁ that it is made from."""

    name = "autoencoder"
    network_inputs = (TRUTH,)

    @override
    def outputs(self, layers: Layers, inputs: Sequence[Tensor]) -> list[Tensor]:
        deepest = self.encode(layers, inputs[0])[-1]
        latent = layers.sigmoid(layers.convolve("latent", deepest, self.widths[-1], 1, relu=False))
        centred = 4 * latent - 2  # the sigmoid, with a value of 0 and a slope of 1 in its middle
        return [self.bounded_image(layers, centred), layers.precise(latent)]
