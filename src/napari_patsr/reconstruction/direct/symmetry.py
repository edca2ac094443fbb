"""The flips and quarter turns that map both a ring and its grid onto themselves.

Detectors that such a move maps onto each other see the same distances, so their traces can be
back-projected together, like the frames of a stack, and the partial images moved into place. On the
CPU that makes a single frame up to three times as fast.
"""

import itertools
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.detectors import Geometry, Ring
from ...core.grid import Grid


class Move(NamedTuple):
    """Swap x and y if asked, then multiply each by a sign."""

    swap: bool
    sign_x: int
    sign_y: int


MOVES = tuple(itertools.starmap(Move, itertools.product((False, True), (1, -1), (1, -1))))


class Symmetry(NamedTuple):
    """The moves, and where each takes one detector out of every group of equivalent ones.

    Attributes
    ----------
    detectors
        ``(move, group)``. The first move is the identity.
    shares
        For each group; under 1 where several moves reach the same detector.
    """

    moves: tuple[Move, ...]
    detectors: Floats
    shares: Floats

    def fold(self, traces: Floats) -> Floats:
        """Turn one frame into a stack with a frame for each move and a detector for each group."""
        stack: Floats = traces[self.detectors]
        shared = self.shares < 1
        stack[:, shared] *= self.shares[shared, None]
        return stack

    def unfold(self, images: Floats) -> Floats:
        """Add up the images of what `fold` returned."""
        total: Floats = np.zeros_like(images[0])
        for (swap, sign_x, sign_y), image in zip(self.moves, images, strict=True):
            total += (image.T if swap else image)[::sign_y, ::sign_x]
        return total


def symmetry_of(detectors: Geometry, grid: Grid) -> Symmetry | None:
    """Return the symmetry that `detectors` and `grid` share, if they do."""
    if not isinstance(detectors, Ring) or detectors.offsets or grid.center != (0, 0):
        return None
    return _symmetry(detectors.with_radius(1.0), grid.shape[0] == grid.shape[1])


@lru_cache(maxsize=8)
def _symmetry(ring: Ring, square: bool) -> Symmetry | None:
    positions = ring.positions
    moves = []
    targets = []
    for move in MOVES[: 8 if square else 4]:
        moved = (positions[:, ::-1] if move.swap else positions) * (move.sign_x, move.sign_y)
        turns = (np.degrees(np.arctan2(moved[:, 1], moved[:, 0])) - ring.start) / ring.span
        target = np.round((turns + 1e-9) % abs(360 / ring.span) * len(positions)).astype(int) % len(positions)
        if np.abs(positions[target] - moved).max() < 1e-7:
            moves.append(move)
            targets.append(target)
    if len(moves) < 2 or abs(ring.span) > 360:
        return None
    groups = np.array(targets)[:, np.min(targets, axis=0) == np.arange(len(positions))]
    return Symmetry(tuple(moves), groups, (1 / (groups == groups[0]).sum(axis=0)).astype(np.float32))
