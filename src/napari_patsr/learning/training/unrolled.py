"""Training an unrolled network a step at a time, on a pool of half-finished images.

No gradient passes through the operator, and one network serves any number of steps.
"""

from collections.abc import Iterator, Sequence
from itertools import cycle

import numpy as np
from typing_extensions import override

from ...core.arrays import Floats
from ...reconstruction.direct.symmetry import Move
from ..data.examples import Examples
from ..inference.estimate import Estimate
from ..inference.unrolled import Forward, iterate
from ..networks.architecture import Architecture
from ..networks.inputs import RESIDUAL
from .task import Task, TrainStep

# The pool holds up to so many batches, and at most one in so many of a round's examples. Both are judgements:
# a larger pool mixes the steps better, and leaves more examples unfinished when the round ends.
_POOL_BATCHES = 6
_EXAMPLES_A_SLOT = 4


class UnrolledTask(Task):
    """From an image and what it leaves of the data to a better image."""

    keeps_outputs = True

    @staticmethod
    @override
    def suits(architecture: Architecture) -> bool:
        return architecture.network_input is RESIDUAL

    @override
    def train_epoch(
        self,
        examples: Examples,
        moves: Sequence[Move],
        rng: np.random.Generator,
        step: TrainStep,
        forward: Forward,
    ) -> None:
        size = self.recipe.batch
        count = len(examples.problems)
        waiting = _shuffled_cycle(count, rng)
        slots = min(_POOL_BATCHES * size, max(count // _EXAMPLES_A_SLOT, size))
        pool = [self._slot(examples, waiting, rng) for _ in range(slots)]
        for _ in range(self.recipe.steps_a_round):
            chosen = [next(pool[i]) for i in rng.choice(slots, size, replace=False)]
            features = np.concatenate([estimate.features() for estimate, _ in chosen])
            memory = np.concatenate([estimate.memory for estimate, _ in chosen])
            targets = np.array(
                [truth / (estimate.level * estimate.problem.unit) for estimate, truth in chosen]
            )
            images, memory = step([features, memory], targets)
            for i, (estimate, _) in enumerate(chosen):
                estimate.update(images[i : i + 1], memory[i : i + 1].copy())

    def _slot(
        self, examples: Examples, waiting: Iterator[int], rng: np.random.Generator
    ) -> Iterator[tuple[Estimate, Floats]]:
        """Yield an example's estimate and truth for a random number of steps, and then the next one's."""
        for i in waiting:
            estimate = Estimate(examples.problems[i], self.recipe.architecture)
            for _ in range(rng.integers(1, self.recipe.steps + 1)):
                yield estimate, examples.truths[i]

    @override
    def predict(self, examples: Examples, forward: Forward) -> Floats:
        return np.concatenate([iterate(problem, self.recipe, forward) for problem in examples.problems])[
            ..., None
        ]


def _shuffled_cycle(count: int, rng: np.random.Generator) -> Iterator[int]:
    """Go round the examples. The order is drawn at the first request; a seed's run depends on that moment."""
    yield from cycle(rng.permutation(count))
