"""The directions from which each pixel is seen, and the turn that puts the detectors above the image."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...core.acquisition import Acquisition
from ...core.arrays import Floats
from ...core.transducer import Transducer
from ...reconstruction.iterative.least_squares import LeastSquares

# These are judgements, with which the shipped "universal" was trained.
_PLACES = 12  # along each side of the grid, between which the views are interpolated
_DIRECTIONS = 36  # in half a turn, since opposite detectors record the same waves
_REACH = math.radians(6)  # of a detector, to either side of its own direction
_USUAL = np.array([0.6, 0, 0])[:, None, None]  # these two shift and scale the moments to be of order 1
_GAINS = np.array([2.5, 3, 3])[:, None, None]


class Views(NamedTuple):
    """How a rig sees a grid.

    Attributes
    ----------
    turns
        The quarter turns that make an image upright: the detectors' mean then lies about above it. So a
        network need not learn each rig in four positions.
    moments
        ``(3, row, column)``, upright: the share of directions that are seen, and its moments in cos 2θ and
        sin 2θ.
    """

    turns: int
    moments: Floats

    @classmethod
    def of(cls, problem: LeastSquares, acquisition: Acquisition) -> Self:
        """Return the views of a `problem`'s detectors, allowing for the directivity of their faces."""
        grid = problem.operator.grid
        detectors = acquisition.detectors
        # Vectors are complex numbers, x + iy.
        positions = detectors.positions[problem.detectors] @ (1, 1j)
        tangents = detectors.tangents[problem.detectors] @ (1, 1j)
        x = np.linspace(grid.x[0], grid.x[-1], _PLACES)
        y = np.linspace(grid.y[0], grid.y[-1], _PLACES)
        toward = np.exp(1j * np.angle(positions - (x + 1j * y[:, None])[..., None]))
        frequency = np.average(problem.operator.frequencies, weights=problem.gram + np.finfo(float).tiny)
        width = (acquisition.transducer or Transducer()).width * frequency / acquisition.sound_speed
        gains = np.abs(np.sinc(width * (toward * tangents.conj()).real)).astype(np.float32)

        # Angles are doubled, so that opposite directions are one.
        doubled = np.exp(1j * math.tau * np.arange(_DIRECTIONS) / _DIRECTIONS)
        cosines = ((toward**2).astype(np.complex64)[..., None] * doubled.conj().astype(np.complex64)).real
        nearness = np.maximum(1 - (1 - cosines) / (1 - math.cos(2 * _REACH)), 0)
        seen = (gains[..., None] * nearness).max(axis=2)
        turns = round(np.angle(1j * toward.mean()) / (math.pi / 2)) % 4
        moment = (seen * doubled).mean(axis=-1) * (-1) ** turns
        coarse = (np.array([seen.mean(axis=-1), moment.real, moment.imag]) - _USUAL) * _GAINS
        down, across = (_interpolation(length) for length in grid.shape)
        return cls(turns, np.rot90((down @ coarse @ across.T).astype(np.float32), turns, (1, 2)))

    def upright(self, images: Floats) -> Floats:
        """Turn `images`, ``(frame, row, column)``, as the network takes them."""
        return np.rot90(images, self.turns, (1, 2))

    def turned_back(self, images: Floats) -> Floats:
        """Undo `upright`."""
        return np.rot90(images, -self.turns, (1, 2))


def _interpolation(length: int) -> Floats:
    """Return the matrix that interpolates linearly from the places to so many pixels."""
    distances = np.abs(np.linspace(0, _PLACES - 1, length)[:, None] - np.arange(_PLACES))
    return np.asarray(np.maximum(1 - distances, 0))
