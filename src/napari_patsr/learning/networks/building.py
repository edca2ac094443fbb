"""From an architecture to a Keras model."""

from typing import Any

import keras

from ..architecture import CHANNELS, SIDE, Architecture
from .dunet import dunet
from .layers import Layers
from .unet import unet, unetc


def build(architecture: Architecture, classes: int = 3, *, seed: int = 0, precision: str = "float32") -> Any:
    """Return an untrained model of ``(frame, row, column, channel)``. Only a classifier's size is fixed."""
    make, classifies = Layers(precision, seed), architecture.network == "unetc"
    image = keras.Input((*[SIDE if classifies else None] * 2, CHANNELS[architecture.view]))
    if classifies:
        return keras.Model(image, unetc(image, architecture, make, classes))
    return keras.Model(image, {"dunet": dunet, "unet": unet}[architecture.network](image, architecture, make))


def gpu_name() -> str | None:
    """Name Keras's backend if it will use a GPU."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow

        return "TensorFlow" if tensorflow.config.list_physical_devices("GPU") else None
    found = keras.backend.backend() == "jax" and any(
        "gpu" in name for name in keras.distribution.list_devices()
    )
    return "JAX" if found else None
