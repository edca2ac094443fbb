"""Post-processing models: one pass of a network over a back-projection."""

import math

import numpy as np
from typing_extensions import override

from ...core.arrays import Floats, require_finite, to_numpy
from ...core.choices import Device
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.progress import Progress
from ...core.resampling import resample
from ...core.scan import Scan
from ...kernels.device import Backend, backend_for
from ...phantoms.random_objects import SIDE, centred
from ...reconstruction.iterative.problem import InverseProblem
from ..networks.inputs import (
    DELAY_AND_SUM,
    DUAL_DOMAIN,
    EQUALISED,
    LINE_DELAY_AND_SUM,
    Frames,
    frames_in,
    unit_peak,
)
from ..store.catalogue import find_model
from .limited_view import LimitedViewModel
from .model import Model, Plan, Prediction, working_grid
from .runtime import run_network

_INPUT_SHARE = 0.5  # of the progress, for making the network's inputs


class PostProcessingModel(Model):
    """A model for a ring, or for users' own pairs of images."""

    network_inputs = (DELAY_AND_SUM, EQUALISED)

    @override
    def plan(self, scan: Scan, grid: Grid, device: Device, *, refocus: bool) -> Plan:
        return Plan(self._covering(grid))

    @override
    def predict(self, scan: Scan, grid: Grid, device: Device, progress: Progress) -> Prediction:
        backend = backend_for(device)
        inputs = []
        for place, frames in frames_in(scan, grid, backend):
            inputs.append(self.architecture.network_input.of(frames))
            progress(_INPUT_SHARE * place.stop / scan.frames)
        prediction = post_process(self, np.concatenate(inputs), backend)
        return prediction._replace(frames=frames if len(inputs) == 1 else None)

    @override
    def predict_from_image(self, image: Image, grid: Grid, device: Device) -> tuple[Prediction, Grid]:
        if not self.architecture.network_input.takes_image:
            return super().predict_from_image(image, grid, device)
        working = self._covering(grid)
        planes = resample(image, working).reshape(-1, *working.shape)
        require_finite("image", planes)
        if not np.ptp(to_numpy(image.data)) or not planes.any():
            raise PatsrError("The image is flat, or lies outside the grid, so there is nothing to correct.")
        prediction = post_process(self, unit_peak(planes)[..., None], backend_for(device))
        peaks = np.abs(planes).max(axis=(1, 2), keepdims=True)
        return prediction._replace(images=prediction.images * peaks, unit="arbitrary"), working

    def _covering(self, asked: Grid) -> Grid:
        """Return a grid of the network's own pixels that covers `asked`, and shares its centres if it can."""
        size = self.card.pixel_size
        multiple = max(self.architecture.stride, self.architecture.network_class.grid_multiple)
        needed = [math.ceil(length * asked.pixel_size / size - 1e-6) for length in asked.shape]
        rows, columns = (max(math.ceil(length / multiple) * multiple, SIDE) for length in needed)
        x = asked.center[0] + needed[1] % 2 * size / 2
        y = asked.center[1] + needed[0] % 2 * size / 2
        return working_grid(rows, columns, size, (x, y))


class LimitedViewPostProcessingModel(LimitedViewModel):
    """A model of the limited-view paper. One gain fits each of its images to the signals."""

    network_inputs = (LINE_DELAY_AND_SUM, DUAL_DOMAIN)

    @override
    def solve(self, problem: InverseProblem, frames: Frames, progress: Progress) -> Floats:
        inputs = self.architecture.network_input.of(frames)
        images = post_process(
            self, inputs, frames.backend, mirror=frames.scan.detectors.line is not None
        ).images
        images *= to_numpy(problem.fidelity.best_gains(frames.backend.take(images))) * np.float32(
            problem.unit
        )
        progress(1)
        return images


def post_process(model: Model, inputs: Floats, backend: Backend, *, mirror: bool = False) -> Prediction:
    """Run a model's network, or a classifier's specialist, and average with the `mirror` images if asked."""
    folder = model.folder
    family = None
    probability = None
    if model.architecture.network_class.classifies:
        family, probability = _classify(model, inputs, backend)
        folder = find_model(folder / family)
    batch = np.concatenate([inputs, inputs[:, :, ::-1]]) if mirror else inputs
    images = run_network(folder, backend, [batch])[0][..., 0]
    if mirror:
        direct, mirrored = np.split(images, 2)
        images = (direct + mirrored[:, :, ::-1]) / 2
    require_finite("model's prediction", images)
    return Prediction(images, family=family, probability=probability)


def _classify(model: Model, inputs: Floats, backend: Backend) -> tuple[str, float]:
    """Return the one family of a whole stack, and its probability."""
    probabilities = run_network(model.folder, backend, [centred(inputs, (1, 2))])[0].mean(axis=0)
    families = model.card.recipe.families
    family = model.family or families[int(probabilities.argmax())]
    return family, float(probabilities[families.index(family)])
