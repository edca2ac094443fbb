"""The interface of what a network is trained to do, and its two plain kinds: images and classes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import ClassVar

import numpy as np
from typing_extensions import override

from ...analysis.scores import correlation
from ...core.arrays import Floats
from ...reconstruction.direct.symmetry import Move
from ..data.augmentation import moved
from ..data.examples import Examples
from ..inference.unrolled import Forward
from ..networks.architecture import Architecture
from ..recipes import Recipe

# One step of the optimiser, on a batch's inputs and targets. It returns any outputs that the task keeps.
TrainStep = Callable[[list[Floats], Floats], list[Floats]]

CROSS_ENTROPY = "cross-entropy"
LOSS = "validation loss"
UNEXPLAINED = "unexplained share"  # of the held-out detectors of the user's scans
_PREVIEW_EXAMPLE = 2  # among the phantom families, vessels


class Task(ABC):
    """How a recipe's network is trained and validated. List a new kind in trainer.py.

    Attributes
    ----------
    keeps_outputs
        Whether `train_epoch` needs the network's outputs back from each step.
    averages_weights
        Whether in fine-tuning it is the mean of a round's weights that is validated and kept.
    """

    keeps_outputs: ClassVar[bool] = False
    averages_weights: ClassVar[bool] = False

    def __init__(self, recipe: Recipe) -> None:
        self.recipe = recipe

    @staticmethod
    @abstractmethod
    def suits(architecture: Architecture) -> bool:
        """Tell whether this is the task of such a network."""

    @abstractmethod
    def train_epoch(
        self,
        examples: Examples,
        moves: Sequence[Move],
        rng: np.random.Generator,
        step: TrainStep,
        forward: Forward,
    ) -> None:
        """Take a round's steps of the optimiser, on `examples` that may be augmented by `moves`."""

    @abstractmethod
    def predict(self, examples: Examples, forward: Forward) -> Floats:
        """Return a network's predictions for `examples`."""

    @property
    def loss(self) -> str:
        """The name of the loss."""
        return self.recipe.loss

    def targets(self, examples: Examples) -> Floats:
        """Return what the network should predict."""
        return examples.truths

    def held_out_errors(self, examples: Examples, forward: Forward) -> dict[str, float]:
        """Return a network's errors on whatever of the validation `examples` has no truth."""
        return {}

    def scores(self, examples: Examples, predictions: Floats) -> dict[str, float]:
        """Return the measures for a card."""
        correlations = np.array(
            [correlation(*pair) for pair in zip(predictions, examples.truths, strict=True)]
        )
        families = np.array(self.recipe.families)[examples.classes]
        return {
            f"correlation, {family if self.recipe.rig else 'pairs'}": float(
                correlations[families == family].mean()
            )
            for family in dict.fromkeys(families)
        }

    def preview(self, examples: Examples, predictions: Floats) -> Floats | None:
        """Return one example's input, prediction and truth, if they are images."""
        chosen = min(_PREVIEW_EXAMPLE, len(self.recipe.families) - 1)
        return np.array(
            [images[chosen, ..., 0] for images in (examples.inputs, predictions, examples.truths)]
        )


class PostProcessingTask(Task):
    """From an image to its truth, in one pass."""

    @staticmethod
    @override
    def suits(architecture: Architecture) -> bool:
        return not architecture.network_input.is_unrolled and not architecture.network_class.classifies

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
        targets = self.targets(examples)
        for pass_number in range(self.recipe.passes):
            order = rng.permutation(len(targets))
            for i in range(len(targets) // size):
                chosen = order[i * size : (i + 1) * size]
                move = moves[(pass_number + i) % len(moves)]
                step([moved(examples.inputs[chosen], move)], self._moved_targets(targets[chosen], move))

    def _moved_targets(self, targets: Floats, move: Move) -> Floats:
        return moved(targets, move)

    @override
    def predict(self, examples: Examples, forward: Forward) -> Floats:
        count = len(examples.inputs)
        size = self.recipe.batch
        # Whole batches only, so that a compiling backend sees one shape.
        order = np.resize(np.arange(count), (-(-count // size), size))
        return np.concatenate([forward([examples.inputs[batch]])[0] for batch in order])[:count]


class ClassificationTask(PostProcessingTask):
    """From an image to its object's family."""

    @staticmethod
    @override
    def suits(architecture: Architecture) -> bool:
        return architecture.network_class.classifies

    @property
    @override
    def loss(self) -> str:
        return CROSS_ENTROPY

    @override
    def targets(self, examples: Examples) -> Floats:
        return examples.classes

    @override
    def _moved_targets(self, targets: Floats, move: Move) -> Floats:
        return targets

    @override
    def scores(self, examples: Examples, predictions: Floats) -> dict[str, float]:
        return {"accuracy": float((predictions.argmax(axis=1) == examples.classes).mean())}

    @override
    def preview(self, examples: Examples, predictions: Floats) -> None:
        return None
