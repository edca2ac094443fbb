"""The flips and quarter turns that map both a ring and its grid onto themselves.

Detectors that such a move maps onto each other see the same distances, so their traces can be
back-projected together, like the frames of a stack, and the partial images moved into place. On the
CPU that makes a single frame up to three times as fast.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.arrays import Floats
from ...core.geometry import Geometry
from ...core.grid import Grid

_SAME_PLACE = 1e-7  # of the radius: about float32's precision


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
    circle = detectors.circle
    if circle is None or circle.center != (0, 0) or grid.center != (0, 0) or detectors.offsets:
        return None
    if np.ptp(np.hypot(*detectors.positions.T)) > _SAME_PLACE * circle.radius:
        return None
    return _symmetry(circle.angles.tobytes(), grid.shape[0] == grid.shape[1])


@lru_cache(maxsize=8)
def _symmetry(packed_angles: bytes, square: bool) -> Symmetry | None:
    angles = np.frombuffer(packed_angles)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    order = _by_angle(directions)
    if (np.abs(np.diff(directions[order], axis=0)).max(axis=1) < _SAME_PLACE).any():  # more than one turn
        return None
    moves = []
    targets = []
    for move in MOVES[: 8 if square else 4]:
        moved = (directions[:, ::-1] if move.swap else directions) * (move.sign_x, move.sign_y)
        target = order[np.argsort(_by_angle(moved))]
        if np.abs(directions[target] - moved).max() < _SAME_PLACE:
            moves.append(move)
            targets.append(target)
    if len(moves) < 2:
        return None
    groups = np.array(targets)[:, np.min(targets, axis=0) == np.arange(len(angles))]
    return Symmetry(tuple(moves), groups, (1 / (groups == groups[0]).sum(axis=0)).astype(np.float32))


def _by_angle(directions: Floats) -> Floats:
    """Return the order of unit vectors round the circle, from just before +x."""
    return np.argsort((np.arctan2(directions[:, 1], directions[:, 0]) + _SAME_PLACE) % math.tau)
