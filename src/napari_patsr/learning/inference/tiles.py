"""Running a network on a large field in tiles of the size that it was trained on."""

import itertools
import math
from collections.abc import Callable

import numpy as np

from ...core.arrays import Floats
from ...phantoms.random_objects import SIDE

_STRIDE = SIDE // 2  # at most, so that nearly every pixel is well inside some tile


def in_tiles(network: Callable[[Floats], Floats], inputs: Floats) -> Floats:
    """Return the image that `network` makes of `inputs`, ``(row, column, channel)``, in overlapping tiles.

    `network` takes ``(tile, row, column, channel)`` to ``(tile, row, column)``. A tile's weight falls
    toward its edges, so that no seam shows.
    """
    rows, columns, _ = inputs.shape
    padded = np.pad(inputs, ((0, max(SIDE - rows, 0)), (0, max(SIDE - columns, 0)), (0, 0)))
    places = list(itertools.product(*map(_spans, padded.shape[:2])))
    tiles = network(np.array([padded[place] for place in places]))
    taper = np.sin(np.pi * (np.arange(SIDE, dtype=np.float32) + 0.5) / SIDE) ** 2
    window = np.outer(taper, taper)
    total, weights = np.zeros((2, *padded.shape[:2]), np.float32)
    for place, tile in zip(places, tiles, strict=True):
        total[place] += window * tile
        weights[place] += window
    return np.asarray((total / weights)[:rows, :columns])


def _spans(length: int) -> list[slice]:
    starts = np.linspace(0, length - SIDE, math.ceil((length - SIDE) / _STRIDE) + 1)
    return [slice(round(start), round(start) + SIDE) for start in starts]
