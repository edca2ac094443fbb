"""Running a stored model."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.arrays import Array, Floats, to_numpy
from ...io.formats.npy import load_arrays
from ...io.paths import file_errors
from ...kernels.device import Backend
from ..networks.architecture import Architecture
from ..networks.array_layers import Direct, folded
from ..networks.registry import connect
from ..recipes import Recipe
from ..store.cards import WEIGHTS, model_card
from ..store.catalogue import CARD

_BRANCHED = ("recurrent", "dudounet", "ynet", "deunet")


def load_weights(folder: Path, architecture: Architecture) -> list[Floats]:
    """Return a model's weights, in the order in which its layers are made."""
    stored = load_arrays(folder / WEIGHTS)
    with file_errors(folder / WEIGHTS):
        weights: list[Floats] = [array.astype(np.float32) for array in stored.values()]
        # Versions 1 and 2 kept Keras's order, which differs where a network has branches.
        if "made 0000" not in stored and architecture.network in _BRANCHED:
            from ..training.fitting.keras_layers import build

            (network := build(architecture)).model.set_weights(weights)
            return network.weights()
        return weights


def predict(folder: Path, backend: Backend, inputs: list[Floats]) -> list[Floats]:
    """Return a model's outputs for `inputs`, each ``(frame, row, column, channel)``."""
    recipe, layers = _loaded(folder, backend, (folder / CARD).stat().st_mtime_ns)
    frames, rows, columns, _ = inputs[0].shape
    at_once = backend.frames_at_once(512 * rows * columns)
    parts = []
    for first in range(0, frames, at_once):
        some = [backend.take(np.asarray(array[first : first + at_once], np.float32)) for array in inputs]
        make = Direct(layers, backend)
        parts.append(list(map(to_numpy, connect(some, recipe.architecture, make, len(recipe.families)))))
        make.require_finished()
    return [np.concatenate(output) for output in zip(*parts, strict=True)]


@lru_cache(maxsize=8)
def _loaded(folder: Path, backend: Backend, _changed: int) -> tuple[Recipe, list[tuple[Array, Array]]]:
    recipe = model_card(folder).recipe
    weights = load_weights(folder, recipe.architecture)
    with file_errors(folder / WEIGHTS):
        layers = [(backend.take(kernel), backend.take(bias)) for kernel, bias in folded(weights)]
    return recipe, layers
