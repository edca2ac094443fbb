"""A model's ``card.json``: what it is and where it came from. It cannot hold code."""

import json
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import check_type
from ...core.serialisation import decode, encode, require_version, storable
from ...io.paths import PathLike, atomic_write, file_errors
from ..networks.inputs import REFINEMENT
from ..recipes import Recipe
from .catalogue import CARD, find_model

VERSION = 4  # of a model, card and weights together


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
    device
        That it was trained on.
    images_seen
        In training, repeats included. 0 for a fine-tuned model that still has the weights of its start.
    scores
        Pairs of a name and a value, measured on its validation examples.
    """

    recipe: Recipe
    pixel_size: float
    data: str
    command: str
    device: str
    images_seen: int
    scores: tuple[tuple[str, float], ...] = ()

    def __post_init__(self) -> None:
        check_type("recipe", self.recipe, Recipe)


def model_card(model: PathLike) -> Card:
    """Read what a model is, and where it came from. Nothing in its files is run.

    Parameters
    ----------
    model
        A name from `models`, or a model's folder.

    Returns
    -------
    Card
        With the `recipe` that it was trained by, whose ``rig`` is what it suits; the `pixel_size` that it
        works at, in metres; its training `data`, with credit; the `command`, the `device` and the
        `images_seen` that made it; and its validation `scores`, as pairs of a name and a value.

    Examples
    --------
    >>> card = pat.model_card("recurrent")
    >>> card.recipe.rig.detectors.count, card.pixel_size
    (128, 0.0001)
    """
    return load_card(find_model(model))[0]


def suits_view(model: PathLike, *, limited: bool) -> bool:
    """Tell whether a model, by name or by folder, is for a `limited` view, or else for opposing ones."""
    network_input = model_card(model).recipe.architecture.network_input
    return network_input is REFINEMENT or network_input.for_limited_view == limited


def load_card(folder: Path) -> tuple[Card, int]:
    """Return the card in a model's folder, and the version of its format."""
    with file_errors(folder / CARD):
        stored = json.loads((folder / CARD).read_text(encoding="utf-8"))
        version = stored.pop("version")
        require_version("The model", version, VERSION)
        card = decode(stored)
        check_type("card", card, Card)
        return card, version


def save_card(folder: Path, card: Card) -> None:
    """Write a card, whole or not at all."""
    with atomic_write(folder / CARD, (".json",), overwrite=True) as draft:
        draft.write_text(json.dumps({"version": VERSION} | encode(card), indent=1) + "\n", encoding="utf-8")
