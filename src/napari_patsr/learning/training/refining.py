"""Training a refiner a step at a time, on the images that it makes itself.

No gradient passes through the operator. A state costs more to make than to learn from, so each is kept, and
learnt from again, mirrored or moved by a pixel.
"""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import cycle
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from ...core.arrays import Floats, to_numpy
from ...reconstruction.direct.symmetry import Move
from ..data.examples import Examples
from ..data.refining import RefiningExample
from ..inference.refinement import mirrored
from ..inference.unrolled import Forward
from ..networks.architecture import Architecture
from ..networks.inputs import REFINEMENT
from .task import Task, TrainStep

# These are judgements, with which the shipped "universal" was trained.
_USES = 3  # of each state
_KEPT_STATES = 192
_POOL_BATCHES = 4
_STEPS = (3, 10)  # on an example: the fewest and the most
_VALIDATION_STEPS = 6
_MOST_FIRST_STEPS = 3  # with few detectors


class _State(NamedTuple):
    """One example of a batch."""

    features: Floats
    conditions: Floats
    target: Floats

    def varied(self, rng: np.random.Generator) -> "_State":
        shift = tuple(rng.integers(2, size=2))
        features, target = (np.roll(planes, shift, (1, 2)) for planes in (self.features, self.target))
        if rng.random() < 2 / _USES:
            return _State(mirrored(features), self.conditions, target[:, :, ::-1])
        return _State(features, self.conditions, target)


class RefiningTask(Task):
    """From an image and what it leaves of any rig's data to a better image."""

    keeps_outputs = True

    @staticmethod
    @override
    def suits(architecture: Architecture) -> bool:
        return architecture.network_input is REFINEMENT

    @override
    def train_epoch(
        self, examples: Examples, moves: Sequence[Move], rng: np.random.Generator, step: TrainStep
    ) -> None:
        size = self.recipe.batch
        waiting = cycle(examples.refining)
        pool = [_trajectories(waiting, rng) for _ in range(_POOL_BATCHES * size)]
        outputs: list[Floats] = [None] * len(pool)  # type: ignore[list-item]  # a generator starts on None
        kept: deque[_State] = deque(maxlen=_KEPT_STATES)
        for _ in range(self.recipe.steps_a_round):
            count = max(size // _USES, 1, size - len(kept) // _USES)
            chosen = rng.choice(len(pool), count, replace=False)
            fresh = [pool[i].send(outputs[i]) for i in chosen]
            old = [kept[i].varied(rng) for i in rng.choice(len(kept), size - count, replace=False)]
            *inputs, targets = map(np.concatenate, zip(*fresh, *old, strict=True))
            (images,) = step(inputs, targets)
            for i, image in zip(chosen, images, strict=False):
                outputs[i] = image[None]
            kept.extend(fresh)

    @override
    def predict(self, examples: Examples, forward: Forward) -> Floats:
        cases = examples.refining
        refinements = [case.refinement() for case in cases]
        for _ in range(_VALIDATION_STEPS):
            inputs = [
                one.inputs(case.all, case.gradient_steps)
                for one, case in zip(refinements, cases, strict=True)
            ]
            (images,) = forward(list(map(np.concatenate, zip(*inputs, strict=True))))
            for one, case, image in zip(refinements, cases, images, strict=True):
                one.update(case.all, image[None])
        images = [to_numpy(one.image) / case.gain(one) for one, case in zip(refinements, cases, strict=True)]
        return np.concatenate(images)[..., None]


def _trajectories(
    waiting: Iterator[RefiningExample], rng: np.random.Generator
) -> Generator[_State, Floats, None]:
    """Yield the states of one example after another. Each is answered with the network's output."""
    for example in waiting:
        refinement = example.refinement()
        first_steps = rng.integers(_MOST_FIRST_STEPS, endpoint=True)
        for number in range(rng.integers(*_STEPS, endpoint=True)):
            subset = example.few if number < first_steps else example.all
            features, conditions = refinement.inputs(subset, example.gradient_steps)
            target = example.truth[None] * np.float32(example.gain(refinement) / refinement.level)
            refinement.update(
                subset, (yield _State(features, conditions, subset.views.upright(target)[..., None]))
            )
