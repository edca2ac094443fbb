"""Where models are: the shipped ones, the user's own, and any folder that is given."""

import os
from importlib.resources import files
from pathlib import Path

import platformdirs

from ...core.errors import PatsrError
from ...io.paths import PathLike

CARD = "card.json"


def user_folder() -> Path:
    """Return where models that are trained by name go: ``PATSR_MODELS``, or the user's data folder."""
    return Path(os.environ.get("PATSR_MODELS") or platformdirs.user_data_path("napari-patsr") / "models")


def shipped_folder() -> Path:
    """Return the folder of the shipped models: inside an installed package, or at the top of a checkout."""
    package = Path(str(files("napari_patsr")))
    return package / "models" if (package / "models").is_dir() else package.parents[1] / "models"


def models() -> dict[str, Path]:
    """Return the folders of the shipped models and of the user's own, by name."""
    found = (
        card.parent
        for folder in (shipped_folder(), user_folder())
        for card in sorted(folder.glob(f"*/{CARD}"))
    )
    named: dict[str, Path] = {}
    for folder in found:
        named.setdefault(folder.name, folder)
    return named


def is_name(model: PathLike) -> bool:
    """Tell a model's name from a path."""
    return isinstance(model, str) and Path(model).name == model and model.strip(".") != ""


def find_model(model: PathLike) -> Path:
    """Return the folder of a model given by name or by path."""
    if is_name(model) and (folder := models().get(str(model))):
        return folder
    if not ((folder := Path(model).expanduser()) / CARD).is_file():
        raise PatsrError(
            f"There is no model {str(model)!r}. Give a model's folder, or one of {', '.join(models())}."
        )
    return folder.absolute()
