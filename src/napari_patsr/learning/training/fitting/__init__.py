"""The Keras side of training. It keeps to `keras.ops`, so that any of its backends will do."""

import os
import platform

from ....core.errors import PatsrError
from ..backend import NO_BACKEND

# Either backend would otherwise take nearly all of a GPU's memory, and leave CuPy none.
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# TensorFlow turns oneDNN on by itself only for some processors. On AMD's it trains two to four times as fast.
if platform.machine().lower() in ("x86_64", "amd64"):
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")

try:
    import keras
except ImportError as error:  # Keras is there, say, but not the backend that it is set to use
    raise PatsrError(f"{NO_BACKEND} ({error})") from error

__all__ = ["keras"]
