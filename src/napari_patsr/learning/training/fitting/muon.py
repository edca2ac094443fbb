"""An optimiser for short runs."""

from typing import Any

from . import keras

ops = keras.ops

# The quintic iteration of Jordan et al., which takes every singular value to about 1.
_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)
_NEWTON_SCHULZ_STEPS = 5
# These are judgements, with which the shipped limited-view models were trained.
_MOMENTUM = 0.92
_RATE_GAIN = 6  # a kernel's learning rate over Adam's
_FEWEST_FEATURES = 4  # a kernel with fewer, such as the head's, is left to Adam


class Muon(keras.optimizers.Adam):  # type: ignore[misc]
    """Steps each kernel along its orthogonalised momentum (Jordan et al., 2024), and the rest as Adam does.

    Keras's own Muon leaves convolutions to Adam.
    """

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        """Update one variable."""
        if len(variable.shape) < 2 or variable.shape[-1] < _FEWEST_FEATURES:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        updated = _MOMENTUM * momentum + gradient
        self.assign(momentum, updated)
        direction = _orthogonalised(ops.reshape(gradient + _MOMENTUM * updated, (-1, variable.shape[-1])))
        self.assign_sub(variable, _RATE_GAIN * learning_rate * ops.reshape(direction, variable.shape))


def _orthogonalised(x: Any) -> Any:
    a, b, c = _NEWTON_SCHULZ
    x = x / (ops.sqrt(ops.sum(ops.square(x))) + 1e-12)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        square = ops.matmul(ops.transpose(x), x)
        x = a * x + ops.matmul(x, c * ops.matmul(square, square) + b * square)
    return x
