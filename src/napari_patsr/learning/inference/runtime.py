"""Running a stored network, without Keras."""

from functools import lru_cache
from pathlib import Path

import numpy as np

from ...core.arrays import Floats, to_numpy
from ...core.errors import PatsrError
from ...io.paths import file_errors
from ...kernels.device import Backend
from ..networks.array_layers import ArrayLayers
from ..networks.network import Network
from ..store.arrays import load_weights
from ..store.cards import model_card
from ..store.catalogue import CARD, WEIGHTS, stamp_of

_BYTES_A_PIXEL = 512  # of a network's features, for sizing a batch: a judgement


def run_network(folder: Path, backend: Backend, inputs: list[Floats]) -> list[Floats]:
    """Return the outputs of the network in `folder` for `inputs`, each ``(frame, row, column, channel)``."""
    with file_errors(folder / WEIGHTS):
        stamps = stamp_of(folder / CARD), stamp_of(folder / WEIGHTS)
    network, layers = _loaded(folder, backend, stamps)
    frames, rows, columns, _ = inputs[0].shape
    at_once = backend.frames_at_once(_BYTES_A_PIXEL * rows * columns)
    parts = []
    for first in range(0, frames, at_once):
        batch = [backend.take(np.asarray(array[first : first + at_once], np.float32)) for array in inputs]
        try:
            parts.append([to_numpy(output) for output in network.outputs(layers, batch)])
            layers.require_all_used()
        except PatsrError as error:
            raise PatsrError(f"{folder.name}/{WEIGHTS}: {error}") from error
    return [np.concatenate(output) for output in zip(*parts, strict=True)]


@lru_cache(maxsize=8)
def _loaded(folder: Path, backend: Backend, _stamps: object) -> tuple[Network, ArrayLayers]:
    recipe = model_card(folder).recipe
    network = recipe.architecture.network_class(recipe.architecture, len(recipe.families))
    return network, ArrayLayers(load_weights(folder), backend)
