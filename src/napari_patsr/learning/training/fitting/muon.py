"""An optimiser for short runs."""

from typing import Any

from . import keras

ops = keras.ops
_MOMENTUM = 0.92


class Muon(keras.optimizers.Adam):  # type: ignore[misc]
    """Steps each kernel along its orthogonalised momentum (Jordan et al., 2024), and the rest as Adam does.

    Keras's own Muon leaves convolutions to Adam.
    """

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        """Update one variable."""
        if len(variable.shape) < 2 or variable.shape[-1] < 4:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, kept := _MOMENTUM * momentum + gradient)
        x = ops.reshape(gradient + _MOMENTUM * kept, (-1, variable.shape[-1]))
        x = x / (ops.sqrt(ops.sum(ops.square(x))) + 1e-12)
        for _ in range(5):  # Newton-Schulz steps take every singular value to about 1
            square = ops.matmul(ops.transpose(x), x)
            x = 3.4445 * x + ops.matmul(x, 2.0315 * ops.matmul(square, square) - 4.775 * square)
        self.assign_sub(variable, 6 * learning_rate * ops.reshape(x, variable.shape))
