"""An unrolled network's images as they improve, and the input that it is given of them at each step."""

from functools import lru_cache

import numpy as np

from ...core.arrays import Floats, to_numpy
from ...core.geometry import Geometry
from ...core.grid import Grid
from ...reconstruction.iterative.priors import bright_level
from ...reconstruction.iterative.problem import InverseProblem
from ..networks.architecture import Architecture
from ..networks.inputs import RESIDUAL
from ..networks.recurrent import CHANGE_GAIN

# The features are shifted and scaled to be of order 1. The numbers are judgements, and the shipped
# "recurrent" was trained with them.
_USUAL_CHANGE = 0.03  # its root mean square, over the image's level
_LEAST_CHANGE = 1e-6
_NOISE_RANGE = (1e-6, 1)  # of its power over the signal's: 60 to 0 dB
_USUAL_NOISE_DECADE = -4  # the benchmark's 40 dB
_USUAL_COVERAGE = np.array([1.5, 0.6, 0], np.float32)  # the angle in radians, and its two moments
_COVERAGE_GAIN = np.float32(1.5)
_NEAREST_SQUARED = 1 / 16  # of a detector's width squared, added to each distance so that none is zero

# What a mirror does to each feature: it reverses only the last, the moment in sin 2θ.
_MIRROR_SIGNS = np.array([1] * (RESIDUAL.channels - 1) + [-1], np.float32)


class Estimate:
    """The images of an inverse problem's frames. A network sees them scaled to a level of about 1.

    Attributes
    ----------
    memory
        The network's last features, for so many `copies` of each frame.
    """

    def __init__(self, problem: InverseProblem, architecture: Architecture, copies: int = 1) -> None:
        self.problem = problem
        self.images = to_numpy(problem.fidelity.zeros())
        rows, columns = (length // architecture.fold for length in problem.grid.shape)
        self.memory = np.zeros((copies * len(self.images), rows, columns, architecture.widths[0]), np.float32)
        self.level = np.ones((len(self.images), 1, 1), np.float32)

    def features(self) -> Floats:
        """Return the network input, ``(frame, row, column, feature)``, and set the level.

        It holds the image; the least change that would make it explain the data; that change's first step of
        conjugate gradients, and the rest; its size; the noise level; and each pixel's angular coverage.
        """
        problem = self.problem
        first_step, change = map(to_numpy, problem.least_changes(problem.backend.take(self.images)))
        self.level = bright_level(np.maximum(self.images + change, 0, dtype=float)).astype(np.float32)
        first_step = first_step / self.level
        change = change / self.level
        size = np.sqrt((change * change).mean(axis=(1, 2), keepdims=True)) + _LEAST_CHANGE
        planes = [
            self.images / self.level,
            CHANGE_GAIN * change,
            first_step / (2 * size),
            (change - first_step) / size,
            np.log(size / _USUAL_CHANGE) / 2,
            (np.log10(np.clip(problem.noise, *_NOISE_RANGE)) - _USUAL_NOISE_DECADE) / 2,
            *_coverage(problem.detectors, problem.grid),
        ]
        return np.stack(np.broadcast_arrays(*planes), axis=-1, dtype=np.float32)

    def update(self, images: Floats, memory: Floats) -> None:
        """Keep a network's outputs for the last `features`."""
        self.images = images[..., 0] * self.level
        self.memory = memory


def mirrored(features: Floats) -> Floats:
    """Return the features of the scene mirrored in x."""
    return features[:, :, ::-1] * _MIRROR_SIGNS


@lru_cache(maxsize=32)
def _coverage(detectors: Geometry, grid: Grid) -> Floats:
    """Return the angle that the detectors subtend at each pixel, and its moments in cos 2θ and sin 2θ."""
    total = np.zeros((3, *grid.shape), np.float32)
    for (x, y), (along_x, along_y) in zip(detectors.positions, detectors.segments, strict=True):
        across = (grid.x - x).astype(np.float32)
        down = (grid.y[:, None] - y).astype(np.float32)
        square = across**2 + down**2 + np.float32((along_x**2 + along_y**2) * _NEAREST_SQUARED)
        angle = np.abs(across * np.float32(along_y) - down * np.float32(along_x)) / square
        total += angle, angle * (down**2 - across**2) / square, angle * 2 * across * down / square
    return np.asarray((total - _USUAL_COVERAGE[:, None, None]) * _COVERAGE_GAIN)
