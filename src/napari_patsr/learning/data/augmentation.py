"""The flips and quarter turns that make an example into another of the same rig."""

import numpy as np

from ...core.arrays import Floats
from ...reconstruction.direct.symmetry import MOVES, Move, symmetry_of
from ..rigs import Rig

UNMOVED = MOVES[:1]
_MIRROR = Move(swap=False, sign_x=-1, sign_y=1)


def moves_for(rig: Rig) -> tuple[Move, ...]:
    """Return the moves that a rig allows. The first leaves an image as it is."""
    detectors = rig.detectors
    if detectors.is_closed and not detectors.dead:
        return MOVES
    if line := detectors.line:
        is_symmetric = set(line.slots) == set(line.elements - 1 - line.slots)
        return (*UNMOVED, _MIRROR) if is_symmetric else UNMOVED
    symmetry = symmetry_of(detectors, rig.grid)
    return symmetry.moves if symmetry else UNMOVED


def moved(images: Floats, move: Move) -> Floats:
    """Flip or rotate ``(example, row, column, channel)``."""
    swapped = images.swapaxes(1, 2) if move.swap else images
    return np.ascontiguousarray(swapped[:, :: move.sign_y, :: move.sign_x])
