"""Training a refiner a step at a time, on the images that it makes itself.

No gradient passes through the operator. A state costs more to make than to learn from, so each is kept, and
learnt from again, mirrored or moved by a pixel.
"""

from collections import deque
from collections.abc import Generator, Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np
from typing_extensions import override

from ...core.arrays import Floats, to_numpy
from ...phantoms.random_objects import SIDE
from ...reconstruction.direct.symmetry import Move
from ..data.examples import Examples
from ..data.own_scans import OwnScans, SplitExample
from ..data.refining import RefiningExample
from ..inference.refinement import Refinement, Subset, mirrored
from ..inference.unrolled import Forward
from ..networks.architecture import Architecture
from ..networks.inputs import REFINEMENT
from .task import UNEXPLAINED, Task, TrainStep

# These are judgements, with which the shipped "universal" was trained.
_USES = 3  # of each state
_KEPT_STATES = 192
_POOL_BATCHES = 4
_STEPS = (3, 10)  # on an example: the fewest and the most
_VALIDATION_STEPS = 6
_MOST_FIRST_STEPS = 3  # with few detectors

# For a lab's own scans. These are judgements too. On a line of tests/rigs.py, with the seed 0, one in three
# at a learning rate of 5e-4 put haze around vessels, where simulated examples alone at 2e-4 did no harm.
_ONE_OWN_IN = 6  # examples of a batch
_OWN_POOL = 2  # frames in progress
_KEPT_OWN_STATES = 16


class _State(NamedTuple):
    """One example of a batch."""

    features: Floats
    conditions: Floats
    target: Floats

    def varied(self, rng: np.random.Generator) -> "_State":
        """Return it moved by up to a pixel, and perhaps mirrored."""
        shift = tuple(rng.integers(2, size=2))
        features, target = (np.roll(planes, shift, (1, 2)) for planes in (self.features, self.target))
        if rng.random() < 2 / _USES:
            return _State(mirrored(features), self.conditions, target[:, :, ::-1])
        return _State(features, self.conditions, target)

    def cropped(self, rng: np.random.Generator) -> "_State":
        """Return a training-sized patch of a whole grid's state. A smaller grid is extended by reflection."""
        top, left = (rng.integers(max(length - SIDE, 0) + 1) for length in self.target.shape[1:3])

        def patch(planes: Floats) -> Floats:
            part = planes[:, top : top + SIDE, left : left + SIDE]
            return np.pad(part, [(0, 0), *((0, SIDE - n) for n in part.shape[1:3]), (0, 0)], "symmetric")

        return _State(patch(self.features), self.conditions, patch(self.target))


class RefiningTask(Task):
    """From an image and what it leaves of any rig's data to a better image."""

    keeps_outputs = True
    averages_weights = True

    @staticmethod
    @override
    def suits(architecture: Architecture) -> bool:
        return architecture.network_input is REFINEMENT

    @override
    def train_epoch(
        self,
        examples: Examples,
        moves: Sequence[Move],
        rng: np.random.Generator,
        step: TrainStep,
        forward: Forward,
    ) -> None:
        own = self._own_patches(examples.own, rng, forward) if examples.own else iter(())
        own_size = max(self.recipe.batch // _ONE_OWN_IN, 1) if examples.own else 0
        size = self.recipe.batch - own_size
        waiting = cycle(examples.refining)
        pool = [_trajectories(waiting, rng) for _ in range(_POOL_BATCHES * size)]
        outputs: list[Floats] = [None] * len(pool)  # type: ignore[list-item]  # a generator starts on None
        kept: deque[_State] = deque(maxlen=_KEPT_STATES)
        for _ in range(self.recipe.steps_a_round):
            # One state in `_USES` is new, and more while too few are kept.
            count = max(size // _USES, 1, size - len(kept) // _USES)
            chosen = rng.choice(len(pool), count, replace=False)
            fresh = [pool[i].send(outputs[i]) for i in chosen]
            old = [kept[i].varied(rng) for i in rng.choice(len(kept), size - count, replace=False)]
            batch = [*fresh, *old, *islice(own, own_size)]
            *inputs, targets = map(np.concatenate, zip(*batch, strict=True))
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
        scaled = [to_numpy(one.image) / case.gain(one) for one, case in zip(refinements, cases, strict=True)]
        return np.concatenate(scaled)[..., None]

    @override
    def held_out_errors(self, examples: Examples, forward: Forward) -> dict[str, float]:
        if not examples.own:
            return {}
        shares = []
        for example in examples.own.validation:
            refinement = example.refinement()
            for number in range(_VALIDATION_STEPS):
                subset = example.few if number < _MOST_FIRST_STEPS else example.all
                self._refine(refinement, subset, example, forward)
            shares.append(example.unexplained(refinement.image))
        return {UNEXPLAINED: float(np.mean(shares))}

    def _refine(
        self, refinement: Refinement, subset: Subset, example: SplitExample, forward: Forward
    ) -> list[Floats]:
        """Take a step on a whole grid, and return its inputs. The output is the mean with a mirror's."""
        features, conditions = inputs = refinement.inputs(subset, example.gradient_steps)
        _, rows, columns, _ = features.shape
        stride = self.recipe.architecture.stride
        margins = [(0, 0), (0, -rows % stride), (0, -columns % stride), (0, 0)]
        both = np.pad(np.concatenate([features, mirrored(features)]), margins, "edge")
        (outputs,) = forward([both, np.concatenate([conditions, conditions])])
        plain, mirror = outputs[:, None, :rows, :columns]
        refinement.update(subset, (plain + mirror[:, :, ::-1]) / 2)
        return inputs

    def _own_states(self, own: OwnScans, rng: np.random.Generator, forward: Forward) -> Iterator[_State]:
        """Yield the states of one split of a frame after another, on their whole grids."""
        while True:
            example = own.example(rng)
            refinement = example.refinement()
            for subset in _subsets(example, rng):
                features, conditions = self._refine(refinement, subset, example, forward)
                target = example.target(refinement) / np.float32(refinement.level)
                yield _State(features, conditions, subset.views.upright(target)[..., None])

    def _own_patches(self, own: OwnScans, rng: np.random.Generator, forward: Forward) -> Iterator[_State]:
        """Yield patches of the latest such states. Each pixel is used about as often as a simulated one."""
        kept: deque[_State] = deque(maxlen=_KEPT_OWN_STATES)
        for states in cycle([self._own_states(own, rng, forward) for _ in range(_OWN_POOL)]):
            kept.append(next(states))
            for _ in range(max(_USES * kept[-1].target.size // SIDE**2, _USES)):
                yield kept[rng.integers(len(kept))].cropped(rng).varied(rng)


def _subsets(example: RefiningExample | SplitExample, rng: np.random.Generator) -> list[Subset]:
    """Return the detectors for each of a random number of steps."""
    first_steps = rng.integers(_MOST_FIRST_STEPS, endpoint=True)
    steps = rng.integers(*_STEPS, endpoint=True)
    return [example.few if number < first_steps else example.all for number in range(steps)]


def _trajectories(
    waiting: Iterator[RefiningExample], rng: np.random.Generator
) -> Generator[_State, Floats, None]:
    """Yield the states of one example after another. Each is answered with the network's output."""
    for example in waiting:
        refinement = example.refinement()
        for subset in _subsets(example, rng):
            features, conditions = refinement.inputs(subset, example.gradient_steps)
            target = example.truth[None] * np.float32(example.gain(refinement) / refinement.level)
            output = yield _State(features, conditions, subset.views.upright(target)[..., None])
            refinement.update(subset, output)
