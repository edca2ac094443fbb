"""From an architecture to its network."""

from .architecture import Architecture
from .comparisons import deunet, plain_unet, ynet
from .dudounet import autoencoder, dudounet
from .dunet import dunet
from .layers import Layers, Tensor
from .recurrent import recurrent
from .unet import unet, unetc

_OF_IMAGES = {
    "dunet": dunet,
    "unet": unet,
    "dudounet": dudounet,
    "autoencoder": autoencoder,
    "plain-unet": plain_unet,
    "ynet": ynet,
    "deunet": deunet,
}


def connect(inputs: list[Tensor], architecture: Architecture, make: Layers, classes: int) -> list[Tensor]:
    """Return a network's outputs, of which the first is its answer."""
    if architecture.network == "recurrent":
        return recurrent(inputs[0], inputs[1], architecture, make)
    if architecture.network == "unetc":
        return [unetc(inputs[0], architecture, make, classes)]
    outputs = _OF_IMAGES[architecture.network](inputs[0], architecture, make)
    return outputs if isinstance(outputs, list) else [outputs]
