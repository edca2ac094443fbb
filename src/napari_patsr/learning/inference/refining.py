"""The model for any rig: a refiner takes turns with the operator, from a model-based image to the data."""

import numpy as np
import scipy

from ...calibration.refit import Refit
from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, require_finite, to_numpy
from ...core.progress import Progress, ignore, part_for, part_of
from ...reconstruction.iterative.cross_validated import CrossValidatedSolver
from ...reconstruction.iterative.data_fidelity import DataFidelity
from ...reconstruction.iterative.priors import NonNegative, TotalVariation
from ...reconstruction.iterative.solvers import Fista
from ..networks.inputs import REFINEMENT
from .model import StoredModel
from .refinement import Refinement, Subset, mirrored
from .runtime import run_network

# The numbers of steps are a balance of accuracy and time, on the simulated rigs of tests/rigs.py with the
# seeds 0 and 100 to 144.
_FIRST_STEPS = 3  # with the few detectors
_LAST_STEPS = 4  # with all
_AVERAGED_STEPS = 4
_GRADIENT_STEPS = 3  # in each of those
_DENSE = 128  # detectors, above which there is one gradient step fewer
# The last fit's. Its penalties are in units of the residual's median gradient step, which stands for the
# noise. They were chosen on the same rigs, and so that an erased object of 2 % of the peak comes back.
_FINAL_STEPS = 4
_VARIATION = 2
_SPARSITY = 0.35
# Judgements: the neighbourhoods that give a pixel its spectrum, in pixels, and the share of the shape's
# brightness under which the wider one takes over.
_SPECTRUM_BLURS = (1, 4)
_SPECTRUM_FLOOR = 0.02
_START_SHARE = 0.2  # of a frame's progress
_FINAL_SHARE = 0.15


class RefiningModel(StoredModel):
    """A stored refiner."""

    network_inputs = (REFINEMENT,)

    def refine(self, refinement: Refinement, subset: Subset, steps: int, progress: Progress) -> Array:
        """Take so many `steps` with the detectors of a `subset`, and return the mean of their images.

        Every other step sees the scene mirrored, so that the network's own errors differ and partly cancel.
        """
        images = []
        for number in range(steps):
            self._step(refinement, subset, is_mirrored=number % 2 == 1)
            images.append(refinement.image)
            progress((number + 1) / steps)
        return sum(images[-_AVERAGED_STEPS:]) / len(images[-_AVERAGED_STEPS:])

    def _step(self, refinement: Refinement, subset: Subset, *, is_mirrored: bool) -> None:
        problem = subset.problem
        features, conditions = refinement.inputs(subset, _GRADIENT_STEPS - (len(problem.detectors) > _DENSE))
        _, rows, columns, _ = features.shape
        stride = self.architecture.stride
        margins = [(0, 0), (0, -rows % stride), (0, -columns % stride), (0, 0)]
        features = np.pad(mirrored(features) if is_mirrored else features, margins, "edge")
        (output,) = run_network(self.folder, problem.operator.backend, [features, conditions])
        require_finite("model's prediction", output)
        output = output[:, :rows, :columns]
        refinement.update(subset, output[:, :, ::-1] if is_mirrored else output)


class RefiningSolver:
    """A `model` at work on one rig and grid, from the starts that a `physical` solver gives.

    The frame that settled that solver settles the response and the gains for all.

    Parameters
    ----------
    is_estimated
        Whether the response is, and so is to be refined.

    Attributes
    ----------
    refit
        The calibration that the settling frame has led to.
    """

    def __init__(
        self,
        model: RefiningModel,
        physical: CrossValidatedSolver,
        acquisition: Acquisition,
        *,
        is_estimated: bool,
    ) -> None:
        self._model = model
        self.physical = physical
        self._all = Subset.of(physical.problem, acquisition)
        self._few = Subset.of(physical.few, acquisition)
        self.refit = Refit(physical.problem)
        start = physical.start(physical.few, physical.data, ignore)
        self._settling = Refinement(physical.data, start, self.refit, is_estimated=is_estimated)
        self._settled: Array = None

    def trial(self, progress: Progress) -> Array:
        """Take the settling frame's first steps, and return its image, which the judge had no part in."""
        predicted = self._model.refine(self._settling, self._few, _FIRST_STEPS, progress)
        return self._ended(self._settling.fidelity(self._few.problem), predicted, ignore).images

    def settle(self, progress: Progress) -> None:
        """Take its other steps."""
        self._settled = self._model.refine(self._settling, self._all, _LAST_STEPS, progress)

    def solve(self, signals: Array, progress: Progress, *, is_settled: bool) -> Array:
        """Return the images of `signals` and their residuals, ``(2, frame, row, column)``.

        The one frame of a scan `is_settled` already.
        """
        problem = self._all.problem
        data, units = problem.data_of(signals)
        refined = 0 if is_settled else 1 - _FINAL_SHARE
        data = self.refit.undone(problem, data)
        predicted = self._settled if is_settled else self._predicted(data, part_of(progress, 0, refined))
        predicted = predicted * data.any(axis=(1, 2), keepdims=True)
        solver = self._ended(problem.fidelity(data), predicted, part_of(progress, refined, 1))
        return solver.with_residuals() * units

    def _predicted(self, data: Array, progress: Progress) -> Array:
        """Return the network's images of calibrated `data`."""
        starts = self.physical.start(self._few.problem, data, part_of(progress, 0, _START_SHARE))
        progress = part_of(progress, _START_SHARE, 1)
        backend = self._all.problem.operator.backend
        if self.physical.penalty.is_joint:
            mean, start = (stack.mean(axis=0, keepdims=True) for stack in (data, starts))
            shape = self._refined(mean, start, progress)
            return backend.take(with_spectra(to_numpy(shape), to_numpy(starts)))
        frames = [slice(i, i + 1) for i in range(len(data))]
        images = [self._refined(data[one], starts[one], part_for(progress, one, len(data))) for one in frames]
        return backend.xp.concatenate(images)

    def _refined(self, data: Array, start: Array, progress: Progress) -> Array:
        refinement = Refinement(data, start, Refit(self._all.problem), is_estimated=False)
        self._model.refine(refinement, self._few, _FIRST_STEPS, part_of(progress, 0, 0.5))
        return self._model.refine(refinement, self._all, _LAST_STEPS, part_of(progress, 0.5, 1))

    def _ended(self, fidelity: DataFidelity, predicted: Array, progress: Progress) -> Fista:
        """End on the data: change the `predicted` images wherever those contradict them beyond the noise."""
        solver = Fista(fidelity, NonNegative(), predicted)
        noise = np.median(
            np.abs(to_numpy(fidelity.gradient_step(solver.simulated)[0])), (1, 2), keepdims=True
        )
        backend = fidelity.operator.backend
        is_joint = self.physical.penalty.is_joint
        solver.prior = TotalVariation(
            backend, _VARIATION, _SPARSITY, backend.take(noise), predicted, is_joint
        )
        solver.run(_FINAL_STEPS, progress)
        return solver


def with_spectra(shape: Floats, images: Floats) -> Floats:
    """Share a `shape`, ``(1, row, column)``, among wavelengths as their `images` are about each pixel.

    A network that saw each wavelength alone would bend their ratios. Where the images are blank, a pixel
    takes the spectrum of a wider neighbourhood.
    """
    ratios = np.ones_like(images)
    for blur in _SPECTRUM_BLURS[::-1]:
        overlaps, own = (
            scipy.ndimage.gaussian_filter(shape * one, blur, axes=(1, 2)) for one in (images, shape)
        )
        floor = _SPECTRUM_FLOOR * own + np.finfo(np.float32).tiny
        ratios = (overlaps + floor * ratios) / (overlaps.mean(axis=0) + floor)
    return np.asarray(shape * ratios)
