"""A network in training, with its loss and its optimiser."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ....core.arrays import Floats
from ....io.paths import file_errors
from ...inference.runtime import load_weights
from ...recipes import AUXILIARY, Recipe
from ...store.cards import WEIGHTS, model_card
from . import keras
from .keras_layers import Network, build
from .muon import Muon

ops = keras.ops


def _relative(truth: Any, answer: Any) -> Any:
    error, size = (ops.sum(ops.square(x), axis=(1, 2, 3)) for x in (answer - truth, truth))
    return ops.sqrt((error + 1e-6) / (size + 1e-3))


def _log(truth: Any, answer: Any) -> Any:
    # The absolute error keeps the background at exactly zero.
    error = ops.abs(answer - truth)
    return ops.log1p(ops.mean(error * (error + 0.05), axis=(1, 2, 3)) / 2e-4)


def information_loss(wanted: Any, latent: Any, mean: Any) -> Any:
    """Return the limited-view paper's ``−log q(z₁ | z₂)``, with means for its sums and no constant."""
    spread = ops.sigmoid(-ops.mean(latent, axis=(1, 2))) + 1  # equation 6, with ε = 1
    return ops.mean(ops.mean(ops.square(wanted - mean), axis=(1, 2)) / (2 * spread**2) + ops.log(spread))


_LOSSES: dict[str, Callable[[Any, Any], Any]] = {
    "relative": _relative,
    "log": _log,
    "mae": keras.losses.mean_absolute_error,
    "mse": keras.losses.mean_squared_error,
    "mse+mi": keras.losses.mean_squared_error,
}


class Fitter:
    """A recipe's network in training, in `folder`."""

    def __init__(self, recipe: Recipe, folder: Path, start_from: Path | None) -> None:
        gpu = _gpu_name()
        network = recipe.architecture.network
        self.device = f"GPU, with {gpu}" if gpu else "CPU"
        precision = "mixed_bfloat16" if gpu and recipe.decay else "float32"
        self.network = build(recipe.architecture, len(recipe.families), seed=recipe.seed, precision=precision)
        self.model = (_loaded(self.network, start_from) if start_from else self.network).model
        classify = keras.losses.sparse_categorical_crossentropy
        self._loss = loss = classify if network == "unetc" else _LOSSES[recipe.loss]
        encoder = _encoder(folder / AUXILIARY) if recipe.loss == "mse+mi" else None

        class Learner(keras.Model):  # type: ignore[misc]
            def compute_loss(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
                answer, *others = keras.tree.flatten(y_pred)
                total = ops.mean(loss(y, answer))
                if encoder:
                    return total + information_loss(encoder([y]), *others)
                # Keras warns of weights with no gradient, as those of μ(z₂) would be.
                return total + 0 * ops.mean(others[-1]) if network == "dudounet" else total

            def compute_metrics(self, x: Any, y: Any, y_pred: Any, sample_weight: Any = None) -> Any:
                # Only metrics come back from a step of training, and the next step needs these.
                kept = dict(zip(("answer", "memory"), y_pred, strict=True)) if network == "recurrent" else {}
                return self.get_metrics_result() | kept

        self._learner = Learner(self.model.inputs, self.model.outputs)
        kind, shrink = (Muon, 0.3) if recipe.optimizer == "muon" else (keras.optimizers.Adam, 0.02)
        extras = {"beta_2": 0.98, "global_clipnorm": 1.0, "weight_decay": shrink} if recipe.decay else {}
        optimizer = kind(recipe.learning_rate, **extras)
        optimizer.exclude_from_weight_decay([w for w in self.model.weights if len(w.shape) < 2])
        self._learner.compile(optimizer)
        optimizer.build(self._learner.trainable_variables)
        self._variables = [*self.model.variables, *optimizer.variables]

    def state(self) -> list[Floats]:
        """Return the values of the weights, the random generators and the optimiser."""
        return [np.array(variable.numpy()) for variable in self._variables]

    def restore(self, state: list[Floats]) -> None:
        """Go back to a `state`."""
        for variable, value in zip(self._variables, state, strict=True):
            variable.assign(value)

    def set_rate(self, rate: float) -> None:
        """Set the learning rate."""
        self._learner.optimizer.learning_rate.assign(rate)

    def learn(self, inputs: list[Floats], targets: Floats) -> tuple[float, list[Floats]]:
        """Take one step. Return its loss, and a recurrent network's outputs."""
        logs = self._learner.train_on_batch(inputs, targets, return_dict=True)
        return float(logs["loss"]), [np.asarray(logs[name]) for name in ("answer", "memory") if name in logs]

    def predict(self, inputs: list[Floats]) -> list[Floats]:
        """Return the network's outputs."""
        return list(keras.tree.flatten(self.model.predict_on_batch(inputs)))

    def loss(self, targets: Floats, answers: Floats) -> float:
        """Return the loss of the answers alone."""
        return float(ops.mean(self._loss(targets, answers)))


def _loaded(network: Network, folder: Path) -> Network:
    weights = load_weights(folder, model_card(folder).recipe.architecture)
    with file_errors(folder / WEIGHTS):
        network.load(weights)
    return network


def _encoder(folder: Path) -> Any:
    """Return the half of a stored autoencoder that gives the latent z₁."""
    model = _loaded(build(model_card(folder).recipe.architecture), folder).model
    return keras.Model(model.inputs, model.outputs[1])


def _gpu_name() -> str | None:
    """Name Keras's backend if it will use a GPU."""
    if keras.backend.backend() == "tensorflow":
        import tensorflow

        return "TensorFlow" if tensorflow.config.list_physical_devices("GPU") else None
    found = keras.backend.backend() == "jax" and "gpu" in str(keras.distribution.list_devices())
    return "JAX" if found else None
