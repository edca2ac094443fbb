"""A training run's folder: what it was asked to do, and its last good checkpoint."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...core.serialisation import decode, encode, require_version, storable
from ...io.formats.npy import load_arrays, save_arrays
from ...io.paths import file_errors
from ..networks.weights import Weights
from ..recipes import Recipe
from ..store.migration import in_order

VERSION = 4
CHECKPOINT = "checkpoint.npz"
PAIRS = "pairs.npz"
GIVEN_SCANS = "given-scans.npz"
OWN_SCANS = "own-scans.npz"
RUN_FILES = (CHECKPOINT, PAIRS, GIVEN_SCANS, OWN_SCANS)  # that a finished model does without

Scores = tuple[tuple[str, float], ...]

_FIRST_WITH_NAMES = 3


@storable
@dataclass(frozen=True)
class Run:
    """A run as of its last whole round.

    Attributes
    ----------
    losses
        The training and the validation loss of each round.
    seconds, data_seconds
        Spent in all, and on making the rounds' examples.
    rate_factor
        What the learning rate is multiplied by. It halves when a round ends in NaNs.
    keeps_best
        Whether the folder always holds a model: the start, until a round beats it.
    start_scores, kept_scores, kept_images
        For such a run: the scores of the start and of that model, and the images that it was trained on.
    own_frames
        How many frames of the user's scans it learns from or is validated on.
    """

    recipe: Recipe
    pixel_size: float
    command: str
    masks: str | None = None
    losses: tuple[tuple[float, float], ...] = ()
    seconds: float = 0.0
    data_seconds: float = 0.0
    rate_factor: float = 1.0
    credit: str = ""
    keeps_best: bool = False
    start_scores: Scores = ()
    kept_scores: Scores = ()
    kept_images: int = 0
    own_frames: int = 0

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

    def after(self, losses: tuple[float, float], data_seconds: float) -> "Run":
        """Return the run one round on."""
        return replace(self, losses=(*self.losses, losses), data_seconds=self.data_seconds + data_seconds)


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """All that a run needs to go on.

    Attributes
    ----------
    state
        Of the network and its optimiser. It is empty before the first round.
    best
        The weights with the best validation loss, for a recipe with patience.
    version
        Of the file that it came from.
    """

    run: Run
    state: Weights
    best: Weights
    version: int = VERSION

    def named(self, state_names: Iterable[str], weight_names: Iterable[str]) -> "Checkpoint":
        """Name the arrays of versions 1 and 2, which kept them only in Keras's order."""
        if self.version >= _FIRST_WITH_NAMES:
            return self
        state = self.state and in_order(state_names, list(self.state.values()))
        best = self.best and in_order(weight_names, list(self.best.values()))
        return Checkpoint(self.run, state, best)


def save_checkpoint(folder: Path, checkpoint: Checkpoint) -> None:
    """Replace the checkpoint, whole or not at all."""
    arrays = {"run": np.array(json.dumps({"version": checkpoint.version} | encode(checkpoint.run)))}
    arrays |= {f"state {name}": array for name, array in checkpoint.state.items()}
    arrays |= {f"best {name}": array for name, array in checkpoint.best.items()}
    save_arrays(folder / CHECKPOINT, arrays)


def load_checkpoint(folder: Path) -> Checkpoint:
    """Return a checkpoint of any version."""
    arrays = load_arrays(folder / CHECKPOINT)
    with file_errors(folder / CHECKPOINT):
        stored = json.loads(str(arrays["run"]))
        version = stored.pop("version")
        require_version("The checkpoint", version, VERSION)
        if version < _FIRST_WITH_NAMES:
            stored["rate_factor"] = stored.pop("caution")
        return Checkpoint(decode(stored), _section(arrays, "state "), _section(arrays, "best "), version)


def _section(arrays: Weights, prefix: str) -> Weights:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
