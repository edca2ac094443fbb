"""Unrolled models: a network that iterates around the operator, with the same weights at every step."""

from collections.abc import Callable
from functools import partial

import numpy as np
from typing_extensions import override

from ...core.arrays import Floats, require_finite
from ...core.progress import Progress, ignore
from ...reconstruction.iterative.problem import InverseProblem
from ..networks.inputs import RESIDUAL, Frames
from ..recipes import Recipe
from .estimate import Estimate, mirrored
from .limited_view import LimitedViewModel
from .runtime import run_network

Forward = Callable[[list[Floats]], list[Floats]]  # a network, from its inputs to its outputs


class UnrolledModel(LimitedViewModel):
    """An unrolled model for a line or a short arc."""

    network_inputs = (RESIDUAL,)

    @override
    def solve(self, problem: InverseProblem, frames: Frames, progress: Progress) -> Floats:
        forward = partial(run_network, self.folder, problem.backend)
        images = iterate(problem, self.card.recipe, forward, progress)
        require_finite("model's prediction", images)
        return images


def iterate(problem: InverseProblem, recipe: Recipe, forward: Forward, progress: Progress = ignore) -> Floats:
    """Return the images after a recipe's steps. Each step is averaged with that of the mirrored scene."""
    estimate = Estimate(problem, recipe.architecture, copies=2)
    for step in range(recipe.steps):
        features = estimate.features()
        images, memory = forward([np.concatenate([features, mirrored(features)]), estimate.memory])
        direct, flipped = np.split(images, 2)
        estimate.update((direct + flipped[:, :, ::-1]) / 2, memory)
        progress((step + 1) / recipe.steps)
    return estimate.images * np.float32(problem.unit)
