"""Where models are, and how a record refers to one.

A name or a folder does not tell which model was meant once folders are stripped from a record, or a model is
trained anew. So a record pins the model, as ``my-rig@3f2a9c1d0b7e``, and only those weights will then do.
"""

import hashlib
import os
import re
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

import platformdirs

from ...core.errors import PatsrError
from ...io.paths import PathLike, file_errors

CARD = "card.json"
WEIGHTS = "weights.npz"
MEDIUM = "medium.npz"
UNIVERSAL = "universal"  # the shipped model for any rig

_DIGEST_LENGTH = 12  # hexadecimal digits: short enough to read, and 48 bits against a chance match
_PINNED = re.compile(rf"(.+)@([0-9a-f]{{{_DIGEST_LENGTH}}})")


def user_folder() -> Path:
    """Return where models that are trained by name go: ``PATSR_MODELS``, or the user's data folder."""
    return Path(os.environ.get("PATSR_MODELS") or platformdirs.user_data_path("napari-patsr") / "models")


def shipped_folder() -> Path:
    """Return the folder of the shipped models: inside an installed package, or at the top of a checkout."""
    package = Path(str(files("napari_patsr")))
    return package / "models" if (package / "models").is_dir() else package.parents[1] / "models"


def models() -> dict[str, Path]:
    """List the shipped models and the user's own.

    The user's are those that `train` was given a plain name for. They lie in the folder that the environment
    variable ``PATSR_MODELS`` names, or else in the user's data folder.

    Returns
    -------
    dict
        Each model's folder, by its name. Where two share a name, it is the shipped one's.

    Examples
    --------
    >>> list(pat.models())[:7]
    ['dudounet', 'dudounet-probe', 'dunet', 'focused', 'recurrent', 'unetc+dunet', 'universal']
    """
    named: dict[str, Path] = {}
    for store in (shipped_folder(), user_folder()):
        for card in sorted(store.glob(f"*/{CARD}")):
            named.setdefault(card.parent.name, card.parent)
    return named


def is_name(model: PathLike) -> bool:
    """Tell a model's name from a path."""
    return isinstance(model, str) and Path(model).name == model and model.strip(".") != ""


def is_stored(model: PathLike) -> bool:
    """Tell whether `model` is the name of a shipped model or of one of the user's own."""
    return is_name(model) and model in models()


def find_model(model: PathLike) -> Path:
    """Return the folder of a model that is given by name, by folder, or as a record pins it."""
    if found := _meanings(model):
        return found[0]
    if isinstance(model, str) and (pinned := _PINNED.fullmatch(model)):
        return _find_pinned(*pinned.groups())
    raise _no_model(model)


def reference_to(model: PathLike) -> str:
    """Return how a record refers to a model. It is pinned, unless its name can mean only a shipped one."""
    folder = find_model(model)
    meanings = _meanings(model)
    if not meanings:  # it is pinned already
        return str(model)
    if not is_stored(model):
        path = str(Path(model))
        place = f"./{path}" if is_name(path) else path
        return f"{place}@{digest_of(folder)}"
    return str(model) if meanings == [shipped_folder() / model] else f"{model}@{digest_of(folder)}"


def require_unambiguous(reference: str) -> None:
    """Refuse a record's bare name if it could mean several models here.

    Up to release 0.3, a record that had lost its folders did not tell a folder from a name.
    """
    meanings = _meanings(reference)
    if len(meanings) > 1 and len(set(map(digest_of, meanings))) > 1:
        raise PatsrError(
            f"The settings do not tell which model {reference!r} is: {' or '.join(map(str, meanings))}. "
            "Put the folder of the one that you mean in its place."
        )


def digest_of(folder: Path) -> str:
    """Return what identifies a model: a hash of the files of its weights and medium, and of its parts'."""
    digest = hashlib.sha256()
    for pattern in (WEIGHTS, MEDIUM, f"*/{WEIGHTS}"):
        for file in sorted(folder.glob(pattern), key=str):
            with file_errors(file):
                digest.update(_file_digest(file, stamp_of(file)))
    return digest.hexdigest()[:_DIGEST_LENGTH]


def stamp_of(file: Path) -> tuple[int, ...]:
    """Return a key for a cache, which changes when a file is rewritten or replaced by a copy of another."""
    status = file.stat()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


@lru_cache(maxsize=64)
def _file_digest(file: Path, _stamp: tuple[int, ...]) -> bytes:
    return hashlib.sha256(file.read_bytes()).digest()


def _meanings(model: PathLike) -> list[Path]:
    """Return the models that a name or a folder could mean: a shipped one, the user's own, and a folder."""
    stored = [shipped_folder() / model, user_folder() / model] if is_name(model) else []
    folders = (folder.absolute() for folder in (*stored, Path(model).expanduser()))
    return [folder for folder in dict.fromkeys(folders) if (folder / CARD).is_file()]


def _find_pinned(model: str, digest: str) -> Path:
    """Return the model with this `digest`: in its recorded place, or else wherever its name leads."""
    candidates = [*_meanings(model), *_meanings(Path(model).name)]
    for folder in candidates:
        if digest_of(folder) == digest:
            return folder
    if not candidates:
        raise _no_model(model)
    raise PatsrError(
        f"The model {model!r} with the digest {digest} is not here: the one in {candidates[0]} has other "
        f"weights. Give the folder of the right one, or take '@{digest}' off to use a model as it is now."
    )


def _no_model(model: PathLike) -> PatsrError:
    return PatsrError(
        f"There is no model {str(model)!r}. Give a model's folder, or one of {', '.join(models())}."
    )
