"""Running a stored model."""

import threading
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from ..io.files import blaming
from .cards import CARD, WEIGHTS, load_arrays, model_card
from .networks.building import build

_LOCK = threading.Lock()  # widgets and the console may ask for one model at once


def load_weights(model: Any, folder: Path) -> None:
    """Give `model` the weights in `folder`."""
    weights = load_arrays(folder / WEIGHTS)
    with blaming(folder / WEIGHTS):
        model.set_weights([array.astype(np.float32) for array in weights.values()])


def predict(folder: Path, inputs: Floats) -> Floats:
    """Return a model's answers to `inputs`, ``(frame, row, column, channel)``."""
    # Batches are even: on AVX2 processors, oneDNN takes a batch of one down a path 300 times as slow.
    at_once = 2 * max(2**17 // (inputs.shape[1] * inputs.shape[2]), 1)
    even = np.concatenate([inputs, inputs[:1]]) if len(inputs) % 2 else inputs
    with _LOCK:
        model = _loaded(folder, (folder / CARD).stat().st_mtime_ns)
        answers = [model.predict_on_batch(even[i : i + at_once]) for i in range(0, len(even), at_once)]
    return np.concatenate(answers)[: len(inputs)]


@lru_cache(maxsize=8)
def _loaded(folder: Path, _changed: int) -> Any:
    recipe = model_card(folder).recipe
    model = build(recipe.architecture, len(recipe.families))
    load_weights(model, folder)
    return model
