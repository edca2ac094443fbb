"""Preparing a run: settling its recipes for the user's data, and writing its first checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ...calibration.cleaning import ensure_clean
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.scan import Scan
from ...io.formats.npy import save_arrays
from ...io.paths import PathLike, file_errors
from ...phantoms.random_objects import MASKS
from ...phantoms.scenes import SCENES
from ...physics.operators.uniform import require_reach
from ..data.masks import pictures_in
from ..data.pairs import stack_pairs
from ..networks.inputs import DELAY_AND_SUM, REFINEMENT
from ..recipes import FAMILIES, START_FOR_PAIRS, Recipe
from ..rigs import Rig
from ..store.arrays import load_weights, save_medium, save_model
from ..store.cards import model_card
from ..store.catalogue import CARD, find_model, is_stored, reference_to
from .checkpoints import CHECKPOINT, PAIRS, Checkpoint, Run, save_checkpoint
from .given_scans import frames_to_keep, save_given, scans_to_keep
from .results import card_of


class TrainingData(NamedTuple):
    """The arguments of `train` that say what to train on."""

    scan: Scan | None
    grid: Grid | None
    masks: PathLike | None
    pairs: Sequence[tuple[Image, Image]] | None
    medium: Medium | None
    scans: Sequence[Scan] | None


def prepare_run(
    folder: Path, parts: dict[str, Recipe], data: TrainingData, command: str, credit: str
) -> None:
    """Check everything, then write each part's first checkpoint, from which the run can be resumed."""
    _require_consistent(parts, data)
    for subfolder in parts:
        _require_unused(folder, subfolder)
    masks = None if data.masks is None else str(Path(data.masks).expanduser().absolute())
    if masks is not None:
        pictures_in(masks)
    scan, own = _kept_frames(data)
    data = data._replace(scan=scan and ensure_clean(scan))
    stack, pairs_pixel_size = (None, 0.0) if data.pairs is None else stack_pairs(data.pairs)
    settled = {
        subfolder: _with_start(_for_simulation(recipe, data) if stack is None else _for_pairs(recipe))
        for subfolder, recipe in parts.items()
    }
    for subfolder, recipe in settled.items():
        part = folder / subfolder
        with file_errors(folder, "written"):
            part.mkdir(parents=True, exist_ok=True)
        if data.medium is not None:
            save_medium(part, data.medium)
        if stack is not None:
            save_arrays(part / PAIRS, {"pairs": stack})
        if scan and _is_refiner(recipe):
            save_given(part, scan, own, data.grid)
        pixel_size = recipe.rig.grid.pixel_size if recipe.rig else pairs_pixel_size
        run = Run(recipe, pixel_size, command, masks, credit=credit)
        # A start that took another input is no model for this recipe until it has been trained.
        if recipe.start_from and model_card(recipe.start_from).recipe.architecture == recipe.architecture:
            run = replace(run, keeps_best=True)
            save_model(part, card_of(part, run, "", 0, ()), load_weights(find_model(recipe.start_from)))
        save_checkpoint(part, Checkpoint(run, {}, {}))


def _is_refiner(recipe: Recipe) -> bool:
    return recipe.architecture.network_input is REFINEMENT


def _kept_frames(data: TrainingData) -> tuple[Scan | None, list[Scan]]:
    """Return some frames of the scan that gives the rig, and of each of those to learn from."""
    scans = sorted(data.scans or (), key=lambda scan: scan is not data.scan)
    own = scans_to_keep(scans) if scans else []
    if scans and (data.scan is None or data.scan is scans[0]):
        return own[0], own
    return None if data.scan is None else frames_to_keep(data.scan), own


def _require_consistent(parts: dict[str, Recipe], data: TrainingData) -> None:
    if data.pairs is not None and any(other is not None for other in (data.scan, data.masks, data.medium)):
        raise PatsrError("Pairs are trained on as they are. Leave out the scan, the masks and the medium.")
    if data.scans is not None and not isinstance(data.scans, Sequence):
        raise PatsrError(f"The scans must be a list, such as [scan], not {type(data.scans).__name__}.")
    if data.scans and (data.pairs is not None or not all(map(_is_refiner, parts.values()))):
        raise PatsrError(
            'Only a refiner learns from scans with no truth. Use the recipe "fine-tune", '
            "with no pairs and no medium."
        )
    if parts.keys() & set(FAMILIES) and (data.pairs is not None or data.masks is not None):
        raise PatsrError(
            "A classifier and its specialists need the phantom families. Use another recipe for "
            "masks or pairs."
        )


def _require_unused(folder: Path, subfolder: str) -> None:
    if (folder / subfolder / CHECKPOINT).exists():
        raise PatsrError(f"{folder.name} has an unfinished run. Resume it, or choose another name.")
    if (folder / subfolder / CARD).exists():
        raise PatsrError(f"There is already a model in {folder / subfolder}. Choose another name.")


def _for_simulation(recipe: Recipe, data: TrainingData) -> Recipe:
    """Return a recipe for the scan's rig, and for the masks alone unless it mixes them with other objects."""
    if recipe.rig is None:
        raise PatsrError("A recipe with no rig trains on pairs of images. Give pairs.")
    if MASKS in recipe.families and not data.masks:
        raise PatsrError('This recipe has the family "masks", which needs a folder of masks.')
    if data.scan:
        rig = replace(Rig.of(data.scan, data.grid), radius_error=recipe.rig.radius_error)
        if data.grid:
            require_reach(data.scan.reach, data.grid.distances(rig.detectors.positions))
    else:
        rig = replace(recipe.rig, grid=data.grid or recipe.rig.grid)
    families = recipe.families
    if data.masks and not {MASKS, SCENES} & set(families):
        families = (MASKS,)
    elif data.masks and recipe.start_from and MASKS not in families:
        families = (MASKS, *families)
    return replace(recipe, rig=rig if data.medium is None else rig.inside(data.medium), families=families)


def _for_pairs(recipe: Recipe) -> Recipe:
    """Return a recipe whose network takes one image."""
    start = recipe.start_from and START_FOR_PAIRS.get(recipe.start_from, recipe.start_from)
    if start:
        architecture = model_card(start).recipe.architecture
        if architecture.network_input.channels != 1:
            raise PatsrError(
                f'The model {start!r} needs scans, not pairs of images. Use the recipe "fine-tune".'
            )
    else:
        architecture = replace(recipe.architecture, view=DELAY_AND_SUM.name)
    return replace(
        recipe, architecture=architecture, rig=None, families=recipe.families[:1], start_from=start
    )


def _with_start(recipe: Recipe) -> Recipe:
    """Return a recipe that finds the very model to fine-tune from any folder, if that model fits it."""
    if not (start := recipe.start_from):
        return recipe
    if not recipe.architecture.takes_weights_of(model_card(start).recipe.architecture):
        raise PatsrError(f"The model {start!r} has another architecture than the recipe. Use its card's.")
    return replace(recipe, start_from=reference_to(start if is_stored(start) else find_model(start)))
