"""A training run's folder: what it was asked to do, and its last good checkpoint."""

import json
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.serialisation import decode, encode, require_version, storable
from ...io.formats.npy import load_arrays, save_arrays
from ...io.paths import file_errors
from ..recipes import Recipe

VERSION = 2
CHECKPOINT = "checkpoint.npz"
PAIRS = "pairs.npz"


@storable
@dataclass(frozen=True)
class Run:
    """A run as of its last whole round.

    Attributes
    ----------
    losses
        The training and the validation loss of each round.
    seconds, data_seconds
        Spent on the rounds, and on making their examples.
    caution
        What the learning rate is multiplied by. It halves when a round ends in NaNs.
    """

    recipe: Recipe
    pixel_size: float
    command: str
    masks: str | None = None
    losses: tuple[tuple[float, float], ...] = ()
    seconds: float = 0.0
    data_seconds: float = 0.0
    caution: float = 1.0
    credit: str = ""

    def done(self, rounds: float = 0, seconds: float = 0) -> float:
        """Return the fraction done, after some more `rounds` and `seconds`."""
        by_time = (self.seconds + seconds) / (60 * self.recipe.minutes) if self.recipe.minutes else 0
        return min(max((len(self.losses) + rounds) / self.recipe.rounds, by_time), 1.0)

    @property
    def since_best(self) -> int:
        """How many rounds have passed since the best validation loss."""
        return int(np.argmin([loss for _, loss in reversed(self.losses)])) if self.losses else 0

    @property
    def finished(self) -> bool:
        """Whether no round is left."""
        return self.done() >= 1 or self.since_best == self.recipe.patience

    def after(self, losses: tuple[float, float], seconds: float, data_seconds: float) -> "Run":
        """Return the run one round on."""
        return replace(
            self,
            losses=(*self.losses, losses),
            seconds=self.seconds + seconds,
            data_seconds=self.data_seconds + data_seconds,
        )


def save_checkpoint(folder: Path, run: Run, state: list[Floats], best: list[Floats]) -> None:
    """Replace the checkpoint, whole or not at all."""
    arrays = {f"state {i}": array for i, array in enumerate(state)} | {
        f"best {i}": array for i, array in enumerate(best)
    }
    save_arrays(
        folder / CHECKPOINT, {"run": np.array(json.dumps({"version": VERSION} | encode(run)))} | arrays
    )


def load_checkpoint(folder: Path) -> tuple[Run, list[Floats], list[Floats]]:
    """Return what `save_checkpoint` was given."""
    arrays = load_arrays(folder / CHECKPOINT)
    with file_errors(folder / CHECKPOINT):
        stored = json.loads(str(arrays["run"]))
        require_version("The checkpoint", stored.pop("version"), VERSION)
        state, best = (
            [array for name, array in arrays.items() if name.startswith(kind)] for kind in ("state", "best")
        )
        return decode(stored), state, best
