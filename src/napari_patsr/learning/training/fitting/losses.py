"""The losses, each from a batch's targets and predictions to a value for every example or pixel."""

from collections.abc import Callable

from ...networks.layers import Tensor
from ..task import CROSS_ENTROPY
from . import keras

ops = keras.ops

# These are judgements, for truths with a peak of about 1.
_LEAST_ERROR = 1e-6  # keeps the root's gradient finite
_LEAST_ENERGY = 1e-3  # of a truth, for one that is blank
_ABSOLUTE_WEIGHT = 0.05  # the absolute error keeps the background at exactly zero
_LINEAR_BELOW = 2e-4  # the mean squared error, 37 dB, under which the logarithm turns linear


def _relative(truth: Tensor, prediction: Tensor) -> Tensor:
    error = ops.sum(ops.square(prediction - truth), axis=(1, 2, 3))
    energy = ops.sum(ops.square(truth), axis=(1, 2, 3))
    return ops.sqrt((error + _LEAST_ERROR) / (energy + _LEAST_ENERGY))


def _log(truth: Tensor, prediction: Tensor) -> Tensor:
    error = ops.abs(prediction - truth)
    return ops.log1p(ops.mean(error * (error + _ABSOLUTE_WEIGHT), axis=(1, 2, 3)) / _LINEAR_BELOW)


def information_loss(wanted: Tensor, latent: Tensor, mean: Tensor) -> Tensor:
    """Return the limited-view paper's ``−log q(z₁ | z₂)``, with means for its sums and no constant."""
    spread = ops.sigmoid(-ops.mean(latent, axis=(1, 2))) + 1  # equation 6, with ε = 1
    return ops.mean(ops.mean(ops.square(wanted - mean), axis=(1, 2)) / (2 * spread**2) + ops.log(spread))


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "relative": _relative,
    "log": _log,
    "mae": keras.losses.mean_absolute_error,
    "mse": keras.losses.mean_squared_error,
    "mse+mi": keras.losses.mean_squared_error,  # to which training adds `information_loss`
    CROSS_ENTROPY: keras.losses.sparse_categorical_crossentropy,
}
