"""A model's arrays: its weights, by name, and any medium that it was trained in. Neither can hold code."""

from pathlib import Path

import numpy as np

from ...core.grid import Grid
from ...core.medium import Medium
from ...io.formats.npy import load_arrays, save_arrays
from ...io.paths import file_errors
from ..networks.weights import Weights
from .cards import Card, load_card, save_card
from .catalogue import MEDIUM, WEIGHTS
from .migration import FIRST_WITH_NAMES, named_weights


def save_model(folder: Path, card: Card, weights: Weights) -> None:
    """Store a model, its kernels in half precision. The card goes last, as it is what makes a model."""
    small = {name: array.astype(np.float16) if array.ndim > 1 else array for name, array in weights.items()}
    save_arrays(folder / WEIGHTS, small)
    save_card(folder, card)


def load_weights(folder: Path) -> Weights:
    """Return the weights of a model of any version."""
    card, version = load_card(folder)
    stored = load_arrays(folder / WEIGHTS)
    with file_errors(folder / WEIGHTS):
        weights = {name: array.astype(np.float32) for name, array in stored.items()}
        if version < FIRST_WITH_NAMES:
            return named_weights(list(weights.values()), card.recipe.architecture, version)
        return weights


def save_medium(folder: Path, medium: Medium) -> None:
    """Keep the medium that a model is trained in. Its predictions are checked through it."""
    numbers = np.array([medium.grid.pixel_size, *medium.grid.center, medium.absorption_power])
    save_arrays(folder / MEDIUM, {"maps": np.array(medium.maps), "numbers": numbers, "version": np.array(2)})


def load_medium(folder: Path) -> Medium | None:
    """Return what `save_medium` kept, if anything."""
    if not (folder / MEDIUM).exists():
        return None
    stored = load_arrays(folder / MEDIUM)
    with file_errors(folder / MEDIUM):
        speed, density, absorption = stored["maps"]
        size, x, y, power = stored["numbers"]
        # The first version had no number, and k-Wave's convention for the sound speed.
        make = Medium if "version" in stored else Medium.from_k_wave
        return make(Grid(speed.shape, size, (x, y)), speed, density, absorption, power)
