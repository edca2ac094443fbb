"""The networks, in Keras layers and `keras.ops` alone, so that weights move between its backends."""

import os

# Either backend would otherwise take nearly all of a GPU's memory, and leave CuPy none.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")

import keras

__all__ = ["keras"]
