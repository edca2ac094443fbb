"""A network in training, with its loss and its optimiser."""

from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....io.paths import file_errors
from ...networks.layers import Tensor
from ...networks.weights import Weights
from ...recipes import AUXILIARY, Recipe
from ...store.arrays import load_weights
from ...store.cards import model_card
from ...store.catalogue import WEIGHTS
from ..task import Task
from . import keras
from .keras_network import KerasNetwork, assign, values_of
from .losses import LOSSES, information_loss
from .muon import Muon

ops = keras.ops

# Each optimiser with its weight decay, and the other settings of a recipe with `decay`. They are judgements,
# with which the shipped models were trained.
_OPTIMIZERS = {"adam": (keras.optimizers.Adam, 0.02), "muon": (Muon, 0.3)}
_BETA_2 = 0.98
_GRADIENT_NORM = 1.0


class Fitter:
    """A task's network in training, in `folder`.

    Attributes
    ----------
    device
        What Keras runs on, in words.
    """

    def __init__(self, task: Task, folder: Path, start_from: Path | None) -> None:
        recipe = task.recipe
        gpu = _gpu_name()
        self.device = f"GPU, with {gpu}" if gpu else "CPU"
        precision = "mixed_bfloat16" if gpu and recipe.decay else "float32"
        self.network = KerasNetwork(
            recipe.architecture, len(recipe.families), seed=recipe.seed, precision=precision
        )
        if start_from:
            _load(self.network, start_from)
        self._loss = LOSSES[task.loss]
        self._learner = _learner(
            self.network.model, task, _encoder(folder / AUXILIARY) if recipe.needs_auxiliary else None
        )
        optimizer = _optimizer(recipe, self.network.model)
        self._learner.compile(optimizer)
        optimizer.build(self._learner.trainable_variables)
        self._variables = self.network.variables | self._optimizer_variables()

    def _optimizer_variables(self) -> dict[str, Any]:
        optimizer = self._learner.optimizer
        names = {id(variable): name for name, variable in self.network.variables.items()}
        variables = {
            "optimizer.iterations": optimizer._iterations,
            "optimizer.learning_rate": optimizer.learning_rate,
        }
        moments = zip(
            self._learner.trainable_variables, optimizer._momentums, optimizer._velocities, strict=True
        )
        for weight, momentum, velocity in moments:
            variables[f"optimizer.momentum.{names[id(weight)]}"] = momentum
            variables[f"optimizer.velocity.{names[id(weight)]}"] = velocity
        return variables

    def state(self) -> Weights:
        """Return the values of the weights, the random generators and the optimiser, in Keras's order."""
        return values_of(self._variables)

    def restore(self, state: Weights) -> None:
        """Go back to a `state`."""
        assign(self._variables, state)

    def train_step(
        self, inputs: list[Floats], targets: Floats, learning_rate: float
    ) -> tuple[float, list[Floats]]:
        """Take one step of the optimiser. Return its loss, and any outputs that the task keeps."""
        self._learner.optimizer.learning_rate.assign(learning_rate)
        logs = self._learner.train_on_batch(inputs, targets, return_dict=True)
        return float(logs.pop("loss")), [np.asarray(logs[name]) for name in sorted(logs)]

    def predict(self, inputs: list[Floats]) -> list[Floats]:
        """Return the network's outputs."""
        return list(keras.tree.flatten(self.network.model.predict_on_batch(inputs)))

    def loss(self, targets: Floats, predictions: Floats) -> float:
        """Return the loss of the predictions alone."""
        return float(ops.mean(self._loss(targets, predictions)))


def _learner(model: Any, task: Task, encoder: Any) -> Any:
    """Return the layers of `model` with a task's loss, and with any information term from an `encoder`."""

    class Learner(keras.Model):  # type: ignore[misc]
        def compute_loss(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Any = None) -> Tensor:
            prediction, *others = keras.tree.flatten(y_pred)
            loss = ops.mean(LOSSES[task.loss](y, prediction))
            if encoder:
                return loss + information_loss(encoder([y]), *others)
            if task.recipe.architecture.network_class.has_latent:
                return loss + 0 * ops.mean(others[-1])  # or Keras warns that those of μ(z₂) have no gradient
            return loss

        def compute_metrics(self, x: Any, y: Tensor, y_pred: Any, sample_weight: Any = None) -> Any:
            # Only metrics come back from a step of training.
            kept = keras.tree.flatten(y_pred) if task.keeps_outputs else []
            return self.get_metrics_result() | {f"output_{i}": output for i, output in enumerate(kept)}

    return Learner(model.inputs, model.outputs)


def _optimizer(recipe: Recipe, model: Any) -> Any:
    kind, weight_decay = _OPTIMIZERS[recipe.optimizer]
    if not recipe.decay:
        return kind(recipe.learning_rate)
    optimizer = kind(
        recipe.learning_rate, beta_2=_BETA_2, global_clipnorm=_GRADIENT_NORM, weight_decay=weight_decay
    )
    optimizer.exclude_from_weight_decay([weight for weight in model.weights if len(weight.shape) < 2])
    return optimizer


def _load(network: KerasNetwork, folder: Path) -> None:
    weights = load_weights(folder)
    with file_errors(folder / WEIGHTS):
        network.load(weights)


def _encoder(folder: Path) -> Any:
    """Return the half of a stored autoencoder that gives the latent z₁."""
    network = KerasNetwork(model_card(folder).recipe.architecture)
    _load(network, folder)
    return keras.Model(network.model.inputs, network.model.outputs[1])


def _gpu_name() -> str | None:
    """Name Keras's backend if it will use a GPU."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow

        return "TensorFlow" if tensorflow.config.list_physical_devices("GPU") else None
    found = keras.backend.backend() == "jax" and "gpu" in str(keras.distribution.list_devices())
    return "JAX" if found else None
