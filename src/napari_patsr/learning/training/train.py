"""Starting and resuming training."""

import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import PatsrError, check_choice
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.progress import ignore
from ...core.scan import Scan
from ...io.paths import PathLike
from ..recipes import AUXILIARY, RECIPES, Recipe
from ..store.catalogue import CARD, is_name, shipped_folder, user_folder
from .checkpoints import CHECKPOINT
from .prepare import Data, prepare_run
from .trainer import finish
from .update import Update
from .worker import finish_apart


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
    separate: bool = False,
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
    separate
        Whether to train in a process of its own, which leaves this one's other threads free.
    progress
        Called with an `Update` as the run goes. An exception raised in it stops the run, which can
        be resumed.
    """
    folder = run_folder(name)
    if not resume:
        asked: dict[str, Any] = {"rounds": rounds, "minutes": minutes, "seed": seed}
        asked = {option: value for option, value in asked.items() if value is not None}
        limits: dict[str, Any] = ({"rounds": 10**6} if minutes else {}) | asked
        if recipe == "fine-tune" and isinstance(scan, Scan) and not scan.detectors.has_opposing_views:
            recipe = "fine-tune-line"
        parts = {
            subfolder: one if subfolder == AUXILIARY and not part else replace(one, **limits)
            for subfolder, one in _parts(recipe, part).items()
        }
        data = Data(scan, grid, masks, pairs, medium)
        prepare_run(
            folder,
            parts,
            data,
            _command(name, recipe, ({"part": part} if part else {}) | asked, data),
            credit,
        )
    waiting = unfinished(folder) if part is None else [folder / _subfolder(part)]
    if not waiting or not all((one / CHECKPOINT).is_file() for one in waiting):
        raise PatsrError(f"There is no unfinished run in {folder} to resume.")
    (finish_apart if separate else finish)(folder, waiting, scheduler, progress or ignore)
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


def _command(name: PathLike, recipe: str | Recipe, options: dict[str, Any], data: Data) -> str:
    """Return the command for the card. That may be passed on, so it names no file."""
    place = shlex.quote(str(name) if is_name(name) else f"./{run_folder(name).name}")
    options = {"recipe": recipe if isinstance(recipe, str) else "<custom>"} | options
    options |= {one: f"<{one}>" for one in ("scan", "masks", "pairs") if getattr(data, one) is not None}
    return " ".join(["patsr train", place, *(f"--{option} {value}" for option, value in options.items())])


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
