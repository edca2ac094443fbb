"""From an architecture to a Keras model."""

from typing import Any

import keras

from ..architecture import CHANNELS, SIDE, Architecture
from .comparisons import deunet, plain_unet, ynet
from .dudounet import autoencoder, dudounet
from .dunet import dunet
from .layers import Layers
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


def build(architecture: Architecture, classes: int = 3, *, seed: int = 0, precision: str = "float32") -> Any:
    """Return an untrained model from a list of arrays to a list of arrays, of which the first is its answer.

    Images are ``(frame, row, column, channel)``. Only a classifier's size is fixed.
    """
    make, network = Layers(precision, seed), architecture.network
    image = keras.Input((*[SIDE if network == "unetc" else None] * 2, CHANNELS[architecture.view]))
    if network == "recurrent":
        memory = keras.Input((None, None, architecture.widths[0]))
        return keras.Model([image, memory], recurrent(image, memory, architecture, make))
    if network == "unetc":
        return keras.Model([image], [unetc(image, architecture, make, classes)])
    return keras.Model([image], keras.tree.flatten(_OF_IMAGES[network](image, architecture, make)))


def gpu_name() -> str | None:
    """Name Keras's backend if it will use a GPU."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow

        return "TensorFlow" if tensorflow.config.list_physical_devices("GPU") else None
    found = keras.backend.backend() == "jax" and any(
        "gpu" in name for name in keras.distribution.list_devices()
    )
    return "JAX" if found else None
