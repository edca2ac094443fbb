"""Starting and resuming training."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core.arrays import Floats, require_finite, to_numpy
from ..core.cluster import client_for
from ..core.errors import PatsrError, check_choice, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.resampling import resample
from ..core.scan import Scan, require_scan
from ..io.paths import PathLike, blaming
from ..reconstruction.cleaning import clean
from ..reconstruction.halves import has_opposites
from .cards import (
    CARD,
    find_model,
    is_name,
    model_card,
    save_arrays,
    save_medium,
    shipped_folder,
    user_folder,
)
from .masks import pictures_in
from .objects import MASKS
from .recipes import AUXILIARY, FAMILIES, RECIPES, Recipe
from .rigs import Rig
from .runs import CHECKPOINT, PAIRS, Run, save_checkpoint
from .trainer import Trainer, Update


def train(
    name: PathLike,
    recipe: str | Recipe = "fine-tune",
    *,
    scan: Scan | None = None,
    grid: Grid | None = None,
    masks: PathLike | None = None,
    pairs: Sequence[tuple[Image, Image]] | None = None,
    medium: Medium | None = None,
    credit: str = "",
    rounds: int | None = None,
    minutes: float | None = None,
    seed: int | None = None,
    part: str | None = None,
    resume: bool = False,
    scheduler: str | None = None,
    progress: Callable[[Update], object] | None = None,
) -> Path:
    """Train a model, and return its folder.

    Parameters
    ----------
    name
        A plain name puts the model with the user's others, where `correct` and the widget find it.
        A path is its folder.
    recipe
        A `Recipe`, or the name of one. "fine-tune" adapts the default model; the rest start afresh.
    scan, grid
        Train for this scan's geometry, sampling and band, and for this field and pixel size.
    masks
        A folder of pictures to simulate scans of, instead of procedural objects.
    pairs
        Back-projections with their truths, instead of simulated scans. Either may be a stack.
    medium
        Simulate the scans through this tissue, so that the model learns its aberrations. Each example then
        takes a run of the k-space solver.
    credit
        For the masks or the pairs. It goes on the card.
    rounds, minutes, seed
        In place of the recipe's. With `minutes` alone, there is no limit on rounds.
    part
        Of a classifier and its specialists, train only "classifier" or one family's.
    resume
        Go on from the last checkpoint of an unfinished run, with that run's settings.
    scheduler
        The address of a dask.distributed scheduler, whose workers then simulate the examples.
    progress
        Called with an `Update` every step. An exception raised in it stops the run, which can be resumed.
    """
    folder = run_folder(name)
    if not resume:
        asked: dict[str, Any] = {"rounds": rounds, "minutes": minutes, "seed": seed}
        asked = {option: value for option, value in asked.items() if value is not None}
        limits: dict[str, Any] = ({"rounds": 10**6} if minutes else {}) | asked
        if recipe == "fine-tune" and isinstance(scan, Scan) and not has_opposites(scan):
            recipe = "fine-tune-line"
        parts = {
            subfolder: one if subfolder == AUXILIARY and not part else replace(one, **limits)
            for subfolder, one in _parts(recipe, part).items()
        }
        # The card may be passed on, so its command names no file.
        words = [
            "patsr train",
            shlex.quote(folder.name if is_name(name) else f"./{folder.name}"),
            "--recipe",
            recipe if isinstance(recipe, str) else "<custom>",
        ]
        words += [
            f"--{option} {value}" for option, value in (({"part": part} if part else {}) | asked).items()
        ]
        data = {"scan": scan, "masks": masks, "pairs": pairs}
        words += [f"--{option} <{option}>" for option, value in data.items() if value is not None]
        _start(folder, parts, " ".join(words), credit, scan, grid, masks, pairs, medium)
    waiting = unfinished(folder) if part is None else [folder / _subfolder(part)]
    if not waiting or not all((one / CHECKPOINT).is_file() for one in waiting):
        raise PatsrError(f"There is no unfinished run in {folder} to resume.")
    with client_for(scheduler) as client:
        for one in waiting:
            Trainer(one, "" if one == folder else one.name, progress or (lambda _: None), client).finish()
    return folder


def run_folder(name: PathLike) -> Path:
    """Return the folder that a model of this `name` is trained in."""
    if not str(name).strip():
        raise PatsrError("Give the model a name.")
    if is_name(name) and (shipped_folder() / name / CARD).exists():
        raise PatsrError(f"{name!r} is a shipped model. Choose another name.")
    return user_folder() / name if is_name(name) else Path(name).expanduser().absolute()


def unfinished(folder: Path) -> list[Path]:
    """Return the parts of a run that are yet to finish. A classifier goes last: its card makes the model."""
    return [
        checkpoint.parent
        for checkpoint in (*sorted(folder.glob(f"*/{CHECKPOINT}")), *folder.glob(CHECKPOINT))
    ]


def _subfolder(part: str) -> str:
    return "" if part == "classifier" else part


def _parts(recipe: str | Recipe, part: str | None) -> dict[str, Recipe]:
    if isinstance(recipe, Recipe):
        return {_subfolder(part or ""): recipe}
    check_choice("recipe", recipe, RECIPES)
    if part is None:
        return RECIPES[recipe]
    check_choice("part", part, [name or "classifier" for name in RECIPES[recipe]])
    return {_subfolder(part): RECIPES[recipe][_subfolder(part)]}


def _start(
    folder: Path,
    parts: dict[str, Recipe],
    command: str,
    credit: str,
    scan: Scan | None,
    grid: Grid | None,
    masks: PathLike | None,
    pairs: Sequence[tuple[Image, Image]] | None,
    medium: Medium | None,
) -> None:
    """Check everything, then write each part's first checkpoint, from which the run can be resumed."""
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
    stack, pixel_size = _stacked(pairs) if pairs is not None else (None, 0.0)
    if scan is not None:
        require_scan(scan)
        scan = scan if scan.cleaned else clean(scan, phase=scan.phase)

    for subfolder, recipe in parts.items():
        if stack is not None or recipe.rig is None:
            if stack is None:
                raise PatsrError("A recipe with no rig trains on pairs of images. Give pairs.")
            start = "dunet" if recipe.start_from == "focused" else recipe.start_from
            shape = (
                model_card(start).recipe.architecture if start else replace(recipe.architecture, view="das")
            )
            recipe = replace(
                recipe, architecture=shape, rig=None, families=recipe.families[:1], start_from=start
            )
        else:
            rig = (
                replace(Rig.of(scan, grid), radius_error=recipe.rig.radius_error)
                if scan
                else replace(recipe.rig, grid=grid or recipe.rig.grid)
            )
            rig = rig if medium is None else rig.inside(medium)
            recipe, pixel_size = (
                replace(recipe, rig=rig, families=_families(recipe, masks)),
                rig.grid.pixel_size,
            )
        if recipe.start_from and not is_name(recipe.start_from):
            recipe = replace(recipe, start_from=str(find_model(recipe.start_from)))
        if recipe.start_from and model_card(recipe.start_from).recipe.architecture != recipe.architecture:
            raise PatsrError(
                f"The model {recipe.start_from!r} has another architecture than the recipe. Use its card's."
            )
        with blaming(folder, "written"):
            (folder / subfolder).mkdir(parents=True, exist_ok=True)
        if medium is not None:
            save_medium(folder / subfolder, medium)
        if stack is not None:
            save_arrays(folder / subfolder / PAIRS, {"pairs": stack})
        save_checkpoint(folder / subfolder, Run(recipe, pixel_size, command, masks, credit=credit), [], [])


def _families(recipe: Recipe, masks: PathLike | None) -> tuple[str, ...]:
    """Return the masks alone, unless the recipe mixes them with other objects."""
    if MASKS in recipe.families and not masks:
        raise PatsrError('This recipe has the family "masks", which needs a folder of masks.')
    return (MASKS,) if masks and MASKS not in recipe.families else recipe.families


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
