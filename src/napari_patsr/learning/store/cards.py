"""A model on disk: a folder with ``card.json`` and ``weights.npz``. Neither can hold code."""

import json
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from ...core.arrays import Floats
from ...core.errors import check_type
from ...core.grid import Grid
from ...core.medium import Medium
from ...core.serialisation import decode, encode, require_version, storable
from ...io.formats.npy import load_arrays, save_arrays
from ...io.paths import PathLike, atomic_write, file_errors
from ..networks.architecture import LIMITED_VIEWS
from ..recipes import Recipe
from .catalogue import CARD, find_model

VERSION = 3
WEIGHTS = "weights.npz"
MEDIUM = "medium.npz"


@storable
@dataclass(frozen=True)
class Card:
    """What a model is, and where it came from.

    Attributes
    ----------
    recipe
        Its architecture, the acquisitions that it suits (``recipe.rig``), and how it was trained.
    pixel_size
        That the network works at, in metres.
    data
        What it was trained on, with credit.
    command
        That made it.
    scores
        Pairs of a name and a value, measured on its validation examples.
    """

    recipe: Recipe
    pixel_size: float
    data: str
    command: str
    device: str
    images_seen: int
    scores: tuple[tuple[str, float], ...] = field(default=())

    def __post_init__(self) -> None:
        check_type("recipe", self.recipe, Recipe)


def model_card(model: PathLike) -> Card:
    """Return the card of a model given by name or by folder."""
    path = find_model(model) / CARD
    with file_errors(path):
        stored = json.loads(path.read_text(encoding="utf-8"))
        require_version("The model", stored.pop("version"), VERSION)
        card: Card = decode(stored)
        check_type("card", card, Card)
        return card


def save_model(folder: Path, card: Card, weights: list[Floats]) -> None:
    """Store a model, its kernels in half precision. The card goes last, as it is what makes a model."""
    small = {f"made {i:04d}": w.astype(np.float16) if w.ndim > 1 else w for i, w in enumerate(weights)}
    save_arrays(folder / WEIGHTS, small)
    with atomic_write(folder / CARD, (".json",), overwrite=True) as draft:
        draft.write_text(json.dumps({"version": VERSION} | encode(card), indent=1) + "\n", encoding="utf-8")


def save_medium(folder: Path, medium: Medium) -> None:
    """Keep the medium that a model is trained in. Its answers are checked through it."""
    numbers = np.array([medium.grid.pixel_size, *medium.grid.center, medium.absorption_power])
    save_arrays(folder / MEDIUM, {"maps": np.array(medium.maps), "numbers": numbers})


def load_medium(folder: Path) -> Medium | None:
    """Return what `save_medium` kept, if anything."""
    if not (folder / MEDIUM).exists():
        return None
    stored = load_arrays(folder / MEDIUM)
    with file_errors(folder / MEDIUM):
        speed, density, absorption = stored["maps"]
        size, x, y, power = stored["numbers"]
        return Medium(Grid(speed.shape, size, (x, y)), speed, density, absorption, power)


def is_for_limited_view(model: PathLike) -> bool:
    """Tell whether a model, given by name or by folder, is for a line or a short arc."""
    return model_card(model).recipe.architecture.view in LIMITED_VIEWS
