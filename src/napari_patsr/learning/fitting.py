"""The Keras side of training: a network, its optimiser, and one round at a time."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats
from .networks import keras
from .networks.building import build, gpu_name
from .recipes import Recipe
from .runtime import load_weights


def _relative(truth: Any, answer: Any) -> Any:
    error, size = (keras.ops.sum(keras.ops.square(x), axis=(1, 2, 3)) for x in (answer - truth, truth))
    return keras.ops.sqrt((error + 1e-6) / (size + 1e-3))


class Fitter:
    """A recipe's network in training."""

    def __init__(self, recipe: Recipe, start_from: Path | None) -> None:
        gpu = gpu_name()
        self.device = f"GPU, with {gpu}" if gpu else "CPU"
        self._batch, self._classifies = recipe.batch, recipe.architecture.network == "unetc"
        precision = "mixed_bfloat16" if gpu and recipe.decay else "float32"
        self.model = build(recipe.architecture, len(recipe.families), seed=recipe.seed, precision=precision)
        if start_from:
            load_weights(self.model, start_from)
        extras = {"beta_2": 0.98, "global_clipnorm": 1.0, "weight_decay": 0.02} if recipe.decay else {}
        optimizer = keras.optimizers.Adam(recipe.learning_rate, **extras)
        optimizer.exclude_from_weight_decay(
            [weight for weight in self.model.weights if len(weight.shape) < 2]
        )
        loss = (
            "sparse_categorical_crossentropy"
            if self._classifies
            else _relative
            if recipe.loss == "relative"
            else recipe.loss
        )
        self._loss = keras.losses.get(loss)
        self.model.compile(optimizer, loss)
        optimizer.build(self.model.trainable_variables)
        self._variables = [*self.model.variables, *optimizer.variables]

    def state(self) -> list[Floats]:
        """Return the values of the weights, the random generators and the optimiser."""
        return [np.array(variable.numpy()) for variable in self._variables]

    def restore(self, state: list[Floats]) -> None:
        """Go back to a `state`."""
        for variable, value in zip(self._variables, state, strict=True):
            variable.assign(value)

    def run(
        self,
        batches: Iterator[tuple[Floats, Floats]],
        steps: int,
        rate: float,
        stepped: Callable[[int], object],
    ) -> float:
        """Train on `steps` batches at a learning `rate`, and return the mean loss."""
        self.model.optimizer.learning_rate.assign(rate)
        report = keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: stepped(step + 1))
        history = self.model.fit(batches, steps_per_epoch=steps, shuffle=False, verbose=0, callbacks=[report])
        return float(history.history["loss"][0])

    def judge(self, inputs: Floats, targets: Floats) -> tuple[Floats, float]:
        """Return the answers to `inputs`, and their loss."""
        # Whole batches only, so that a compiling backend sees one shape.
        order = np.resize(np.arange(len(inputs)), (-(-len(inputs) // self._batch), self._batch))
        answers = np.concatenate([self.model.predict_on_batch(inputs[batch]) for batch in order])[
            : len(inputs)
        ]
        return answers, float(keras.ops.mean(self._loss(targets, answers)))
