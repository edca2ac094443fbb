"""One frame's image as a refiner improves it, and the inputs that the network is given at each step."""

import math
from itertools import islice
from typing import NamedTuple

import numpy as np

from ...calibration.refit import Refit
from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...reconstruction.iterative.data_fidelity import DataFidelity
from ...reconstruction.iterative.least_squares import LeastSquares
from ...reconstruction.iterative.priors import bright_level
from ...reconstruction.iterative.solvers import least_squares_changes
from ..networks.inputs import REFINEMENT
from ..networks.refiner import CHANGE_GAIN
from .views import Views

# The inputs are shifted and scaled to be of order 1. The numbers are judgements, and the shipped "universal"
# was trained with them.
_FAINT = 0.05  # of the level: the compressed images are half saturated there
_USUAL_CHANGE = 0.02  # its root mean square, over the level
_LONGEST_MOMENTUM = 0.25  # of the level; the first step from a blank image is no guide to the next
_USUAL_SHARE = 0.01  # of the data that is unexplained, or is noise
_SHARES = (1e-5, 1)
_USUAL_DETECTORS = 0.4  # for each pixel along the grid's side
_BAND_PROBES = (0.008, 0.02, 0.04, 0.08, 0.15, 0.25, 0.35, 0.45)  # cycles a pixel
_DECADES = 3  # of a frequency's eigenvalue over its damping, either way

# What a mirror does to each feature: it reverses only the last, the moment in sin 2θ.
_MIRROR_SIGNS = np.array([1] * (REFINEMENT.channels - 1) + [-1], np.float32)


class Subset(NamedTuple):
    """The `problem` of some of a rig's detectors, and their `views` of its grid."""

    problem: LeastSquares
    views: Views

    @classmethod
    def of(cls, problem: LeastSquares, acquisition: Acquisition) -> "Subset":
        """Work out the views of a `problem`'s detectors."""
        return cls(problem, Views.of(problem, acquisition))


class Refinement:
    """The state of the iteration, for the `data` of one frame and all detectors.

    Parameters
    ----------
    start
        The image to begin from, ``(1, row, column)``, on the problem's device.
    refit
        It is brought up to date at each step: the gains, and the response too if that `is_estimated`.

    Attributes
    ----------
    image
        The latest, like `start`.
    level
        What the network's images are in units of.
    """

    def __init__(self, data: Array, start: Array, refit: Refit, *, is_estimated: bool) -> None:
        self._data = data
        self._is_estimated = is_estimated
        self._start = self._previous = self.image = start
        self._steps = 0
        self.refit = refit
        self.level = 1.0

    def fidelity(self, problem: LeastSquares) -> DataFidelity:
        """Return that of some of the detectors, with the calibration as it now is."""
        return problem.fidelity(self.refit.undone(problem, problem.own(self._data)))

    def inputs(self, subset: Subset, gradient_steps: int) -> list[Floats]:
        """Return the network's features and conditions, and set the level.

        The features are the image; the change that so many steps of conjugate gradients make to explain the
        data of a `subset`, and their first step; the last change; the same at other scales; the way back to
        the start; and the directions from which each pixel is seen.
        """
        problem = subset.problem
        simulated = problem.operator.forward(self.image)
        if self._steps:
            self.refit.update(problem, problem.own(self._data), simulated, with_response=self._is_estimated)
        fidelity = self.fidelity(problem)
        residual = fidelity.data - simulated
        changes = list(islice(least_squares_changes(fidelity, residual), gradient_steps))
        self.level = bright_level(np.maximum(to_numpy(self.image + changes[-1]), 0, dtype=float)).item()
        image, first, change, previous, start = (
            to_numpy(plane) / np.float32(self.level)
            for plane in (self.image, changes[0], changes[-1], self._previous, self._start)
        )
        size = float(np.sqrt((change * change).mean())) + _SHARES[0]
        planes = [
            image,
            CHANGE_GAIN * change,
            CHANGE_GAIN * first,
            CHANGE_GAIN * (image - previous).clip(-_LONGEST_MOMENTUM, _LONGEST_MOMENTUM),
            first / size,
            (change - first) / size,
            _compressed(image),
            _compressed(image + change),
            CHANGE_GAIN / 2 * (start - image),
        ]
        features = np.stack([*map(subset.views.upright, planes), *subset.views.moments[:, None]], axis=-1)
        left, blank = (problem.power_in_band(part).sum() for part in (residual, fidelity.data))
        conditions = [
            math.log(size / _USUAL_CHANGE) / 1.5,
            _decades(left / (blank or 1)),
            float(self._is_estimated),
            2 / (1 + self._steps) - 1,
            *_rig_conditions(problem),
        ]
        return [features, np.array(conditions, np.float32).reshape(1, 1, 1, -1)]

    def update(self, subset: Subset, output: Floats) -> None:
        """Keep a network's `output` for the last `inputs`."""
        image = subset.views.turned_back(output[..., 0]) * np.float32(self.level)
        self._previous = self.image
        self.image = subset.problem.operator.backend.take(np.ascontiguousarray(image))
        self._steps += 1


def mirrored(features: Floats) -> Floats:
    """Return the features of the scene mirrored in x."""
    return features[:, :, ::-1] * _MIRROR_SIGNS


def _compressed(image: Floats) -> Floats:
    return np.asarray(image / (np.abs(image) + np.float32(_FAINT)))


def _decades(share: float) -> float:
    return math.log10(np.clip(share, *_SHARES) / _USUAL_SHARE)


def _rig_conditions(problem: LeastSquares) -> list[float]:
    """Return the noise's share, the detectors' density, and how well some frequencies are measured."""
    operator = problem.operator
    cycles = operator.frequencies * operator.grid.pixel_size / problem.sound_speed
    clearness = np.log10(np.maximum(problem.gram / problem.damping, 10.0**-_DECADES)).clip(None, _DECADES)
    return [
        _decades(problem.gram @ problem.noise / (problem.gram @ problem.power or 1)),
        math.log(len(problem.detectors) / math.sqrt(operator.grid.size) / _USUAL_DETECTORS),
        *np.interp(_BAND_PROBES, cycles, clearness, right=-_DECADES) * (1.5 / _DECADES),
    ]
