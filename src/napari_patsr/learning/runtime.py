"""Running a stored model."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..io.paths import blaming
from .cards import CARD, WEIGHTS, load_arrays, model_card
from .networks import keras
from .networks.building import build

_LOCK = threading.Lock()  # widgets and the console may ask for one model at once


def load_weights(model: Any, folder: Path) -> None:
    """Give `model` the weights in `folder`."""
    weights = load_arrays(folder / WEIGHTS)
    with blaming(folder / WEIGHTS):
        model.set_weights([array.astype(np.float32) for array in weights.values()])


def load_model(folder: Path) -> Any:
    """Return the Keras model in `folder`."""
    recipe = model_card(folder).recipe
    model = build(recipe.architecture, len(recipe.families))
    load_weights(model, folder)
    return model


def predict(folder: Path, inputs: list[Floats]) -> list[Floats]:
    """Return a model's outputs for `inputs`, each ``(frame, row, column, channel)``."""
    # Batches are even: on AVX2 processors, oneDNN takes a batch of one down a path 300 times as slow.
    frames, rows, columns, _ = inputs[0].shape
    at_once = 2 * max(2**17 // (rows * columns), 1)
    even = [np.concatenate([array, array[:1]]) if frames % 2 else array for array in inputs]
    with _LOCK:
        model = _loaded(folder, (folder / CARD).stat().st_mtime_ns)
        parts = [
            keras.tree.flatten(model.predict_on_batch([array[i : i + at_once] for array in even]))
            for i in range(0, frames, at_once)
        ]
    return [np.concatenate(output)[:frames] for output in zip(*parts, strict=True)]


@lru_cache(maxsize=8)
def _loaded(folder: Path, _changed: int) -> Any:
    return load_model(folder)
