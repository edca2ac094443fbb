"""Settling a recipe for the user's data, and writing its first checkpoints."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...calibration.cleaning import clean
from ...core.arrays import Floats, require_finite, to_numpy
from ...core.errors import PatsrError, check_type
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.resampling import resample
from ...core.scan import Scan, require_scan
from ...io.formats.npy import save_arrays
from ...io.paths import PathLike, file_errors
from ...phantoms.random_objects import MASKS
from ..data.masks import pictures_in
from ..recipes import FAMILIES, Recipe
from ..rigs import Rig
from ..store.cards import model_card, save_medium
from ..store.catalogue import CARD, find_model, is_name
from .checkpoints import CHECKPOINT, PAIRS, Run, save_checkpoint


class Data(NamedTuple):
    """The arguments of `train` that say what to train on."""

    scan: Scan | None
    grid: Grid | None
    masks: PathLike | None
    pairs: Sequence[tuple[Image, Image]] | None
    medium: Medium | None


def prepare_run(folder: Path, parts: dict[str, Recipe], data: Data, command: str, credit: str) -> None:
    """Check everything, then write each part's first checkpoint, from which the run can be resumed."""
    scan, _, masks, pairs, medium = data
    if pairs is not None and (scan is not None or masks is not None or medium is not None):
        raise PatsrError("Pairs are trained on as they are. Leave out the scan, the masks and the medium.")
    if parts.keys() & set(FAMILIES) and (pairs is not None or masks is not None):
        raise PatsrError(
            "A classifier and its specialists need the phantom families. Use another recipe for "
            "masks or pairs."
        )
    for subfolder in parts:
        if (folder / subfolder / CHECKPOINT).exists():
            raise PatsrError(f"{folder.name} has an unfinished run. Resume it, or choose another name.")
        if (folder / subfolder / CARD).exists():
            raise PatsrError(f"There is already a model in {folder / subfolder}. Choose another name.")
    if masks is not None:
        pictures_in(masks := str(Path(masks).expanduser().absolute()))
    if scan is not None:
        require_scan(scan)
        data = data._replace(scan=scan if scan.cleaned else clean(scan, phase=scan.phase))
    stack, pixel_size = (None, 0.0) if pairs is None else _stacked(pairs)
    settle = partial(_simulated, data) if stack is None else _for_pairs
    for subfolder, recipe in {name: _with_start(settle(one)) for name, one in parts.items()}.items():
        with file_errors(folder, "written"):
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
        if medium is not None:
            save_medium(folder / subfolder, medium)
        if stack is not None:
            save_arrays(folder / subfolder / PAIRS, {"pairs": stack})
        run = Run(
            recipe, recipe.rig.grid.pixel_size if recipe.rig else pixel_size, command, masks, credit=credit
        )
        save_checkpoint(folder / subfolder, run, [], [])


def _simulated(data: Data, recipe: Recipe) -> Recipe:
    """Return a recipe for the scan's rig, and for the masks alone unless it mixes them with other objects."""
    if recipe.rig is None:
        raise PatsrError("A recipe with no rig trains on pairs of images. Give pairs.")
    if MASKS in recipe.families and not data.masks:
        raise PatsrError('This recipe has the family "masks", which needs a folder of masks.')
    if data.scan:
        rig = replace(Rig.of(data.scan, data.grid), radius_error=recipe.rig.radius_error)
    else:
        rig = replace(recipe.rig, grid=data.grid or recipe.rig.grid)
    families = (MASKS,) if data.masks and MASKS not in recipe.families else recipe.families
    return replace(recipe, rig=rig if data.medium is None else rig.inside(data.medium), families=families)


def _for_pairs(recipe: Recipe) -> Recipe:
    """Return a recipe whose network takes an image."""
    first = "dunet" if recipe.start_from == "focused" else recipe.start_from
    shape = model_card(first).recipe.architecture if first else replace(recipe.architecture, view="das")
    return replace(recipe, architecture=shape, rig=None, families=recipe.families[:1], start_from=first)


def _with_start(recipe: Recipe) -> Recipe:
    """Return a recipe that finds the model to fine-tune from any folder, if that model fits it."""
    if not (first := recipe.start_from):
        return recipe
    if model_card(first).recipe.architecture != recipe.architecture:
        raise PatsrError(f"The model {first!r} has another architecture than the recipe. Use its card's.")
    return recipe if is_name(first) else replace(recipe, start_from=str(find_model(first)))


def _stacked(pairs: Sequence[tuple[Image, Image]]) -> tuple[Floats, float]:
    """Return the pairs as ``(pair, 2, row, column)`` at the first truth's pixel size, and that size."""
    planes: list[Floats] = []
    for image, truth in pairs:
        check_type("input of a pair", image, Image)
        check_type("truth of a pair", truth, Image)
        pixel_size = pairs[0][1].grid.pixel_size
        rows, columns = (round(length * truth.grid.pixel_size / pixel_size) for length in truth.grid.shape)
        inputs, truths = (
            to_numpy(resample(one, Grid((rows, columns), pixel_size, truth.grid.center)))
            for one in (image, truth)
        )
        if truths.ndim > 2 and truths.shape != inputs.shape:
            raise PatsrError(
                f"A pair's input has the frames {inputs.shape[:-2]}, but its truth {truths.shape[:-2]}."
            )
        both = np.stack(np.broadcast_arrays(inputs, truths), axis=-3).reshape(-1, 2, rows, columns)
        require_finite("pair", both)
        if not (both.max(axis=(2, 3)) > 0).all():
            raise PatsrError("A pair has a blank frame, or its two images do not overlap. Leave it out.")
        planes += list(both)
    if len(planes) < 2:
        raise PatsrError("Training needs two or more pairs or frames, as some are kept for validation.")
    rows, columns = np.max([plane.shape[1:] for plane in planes], axis=0)
    return np.array(
        [np.pad(p, ((0, 0), (0, rows - p.shape[1]), (0, columns - p.shape[2]))) for p in planes]
    ), pixel_size
