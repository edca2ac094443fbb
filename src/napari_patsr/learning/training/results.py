"""What a run leaves: its model's card, and in words how a fine-tuned model compares with its start."""

from dataclasses import replace
from pathlib import Path

from ...core.provenance import without_model_folder
from ...phantoms.random_objects import MASKS
from ...phantoms.scenes import SCENES
from ..store.cards import Card
from ..store.catalogue import MEDIUM
from .checkpoints import Run, Scores
from .task import LOSS, UNEXPLAINED

_OF_START = "{} of the start"
_OF_LAST = "{} of the last round"


def card_of(folder: Path, run: Run, device: str, images_seen: int, scores: Scores) -> Card:
    """Return the card for the model of the run in a `folder`."""
    recipe = run.recipe
    return Card(
        replace(recipe, start_from=recipe.start_from and without_model_folder(recipe.start_from)),
        run.pixel_size,
        _data_in_words(folder, run),
        run.command,
        device,
        images_seen,
        tuple((name, round(value, 4)) for name, value in scores),
    )


def errors_in(scores: Scores) -> dict[str, float]:
    """Return the scores that decide whether a fine-tuned model is kept. For each, less is better."""
    return {name: value for name, value in scores if name in (LOSS, UNEXPLAINED)}


def is_best(run: Run, scores: Scores) -> bool:
    """Tell whether `scores` beat the start's in every error, and the kept model's on the whole."""
    start = errors_in(run.start_scores)
    kept = errors_in(run.kept_scores)
    new = errors_in(scores)
    if not all(new[name] < start[name] for name in start):
        return False
    return sum((new[name] - kept[name]) / start[name] for name in start) < 0


def compared_scores(run: Run, last: Scores) -> Scores:
    """Return the kept model's scores, the start's errors, and the `last` round's if none is kept."""
    others = {_OF_START: run.start_scores, _OF_LAST: () if run.kept_images else last}
    return run.kept_scores + tuple(
        (label.format(name), value)
        for label, scores in others.items()
        for name, value in errors_in(scores).items()
    )


def outcome_of(card: Card) -> str:
    """Tell whether a fine-tuned model has beaten its start, and by how much. Of another, tell nothing."""
    scores = dict(card.scores)
    start = repr(card.recipe.start_from)
    if card.images_seen:
        if _OF_START.format(LOSS) not in scores:
            return ""
        return f"The model beats {start} on data that it was not trained on: {_compared(scores, '{}')}."
    if _OF_LAST.format(LOSS) in scores:
        return (
            f"Training did not beat {start}, so the model has its weights, unchanged. The last round had "
            f"{_compared(scores, _OF_LAST)}."
        )
    return f"No round of training was finished, so the model has the weights of {start}, unchanged."


def _compared(scores: dict[str, float], label: str) -> str:
    def pair(name: str) -> tuple[float, float]:
        return scores[label.format(name)], scores[_OF_START.format(name)]

    words = "a validation loss of {:.4g} against {:.4g}".format(*pair(LOSS))
    if UNEXPLAINED in scores:
        words += ", and {:.2%} of the held-out detectors unexplained against {:.2%}".format(
            *pair(UNEXPLAINED)
        )
    return words


def _data_in_words(folder: Path, run: Run) -> str:
    recipe = run.recipe
    if recipe.rig is None:
        words = "The user's own pairs of images."
    elif SCENES in recipe.families:
        masks = f", the pictures in the folder {Path(run.masks).name!r}" if run.masks else ""
        words = f"Scans simulated from procedural objects{masks} and scikit-image's photographs."
    elif MASKS in recipe.families:
        others = ", and from procedural objects" if len(set(recipe.families)) > 1 else ""
        words = f"Scans simulated from the pictures in the folder {Path(run.masks or '').name!r}{others}."
    else:
        words = "Scans of procedural objects, all simulated by napari-patsr."
    if (folder / MEDIUM).exists():
        words += f" The sound went through the tissue in {MEDIUM}."
    if run.own_frames:
        frames = "One frame" if run.own_frames == 1 else f"{run.own_frames} frames"
        words += f" {frames} of the user's own scans, with no truth."
    return f"{words} {run.credit}".strip()
