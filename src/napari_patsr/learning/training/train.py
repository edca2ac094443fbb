"""Starting and resuming training."""

import shlex
import time
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...core.errors import PatsrError, check_choice
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.options import options_of
from ...core.progress import ignore
from ...core.scan import Scan, require_scan
from ...io.paths import PathLike
from ..options import MINUTES, TrainingOptions, as_text
from ..recipes import AUXILIARY, RECIPES, Recipe
from ..store.cards import model_card
from ..store.catalogue import CARD, is_name, shipped_folder, user_folder
from .backend import require_backend
from .checkpoints import CHECKPOINT
from .prepare import TrainingData, prepare_run
from .results import outcome_of
from .trainer import finish
from .update import Update
from .worker import finish_in_worker

_CLASSIFIER = "classifier"  # the name of the part that lies in the model's own folder
_FINE_TUNE = "fine-tune"
_NO_ROUND_LIMIT = 10**6
_LIMITS = ("rounds", "minutes", "seed")  # the options that take the place of a recipe's fields


def train(
    name: PathLike,
    recipe: str | Recipe = "fine-tune",
    *,
    scan: Scan | None = None,
    scans: Sequence[Scan] | None = None,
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
    """Train a model: by default, fine-tune "universal" for a scan's rig.

    A fine-tuned model is usable from the start of its run, and however that ends. It has the weights that it
    started from, until a round beats those on examples and detectors that it was not trained on.

    Parameters
    ----------
    name
        A plain name puts the model with the user's others, where `correct` and the widget find it.
        A path is its folder.
    recipe
        A `Recipe`, or a name from `RECIPES`. "fine-tune" adapts the default model. With `pairs` or a
        `medium` it adapts one whose prediction is handed over as it is.
    scan, grid
        Train for this scan's geometry, sampling and band, and for this field and pixel size.
    scans
        Also learn from these, with no truth, by predicting held-out detectors. Up to 32 frames are used, and
        none of the scans after the 32nd. Without `scan`, the first gives the rig.
    masks
        A folder of pictures to simulate scans of. "fine-tune" takes them for half of its objects.
    pairs
        Back-projections with their truths, instead of simulated scans. Either may be a stack.
    medium
        Simulate the scans through this tissue, so that the model learns its aberrations. Each example then
        takes a run of the k-space solver.
    credit
        For the masks or the pairs. It goes on the card.
    rounds, minutes, seed
        In place of the recipe's. With `minutes` alone, there is no limit on rounds. The minutes count from
        the call, and the last round is cut short to keep to them.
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
        be resumed. Without it, fine-tuning that gains nothing ends in a warning.

    Returns
    -------
    Path
        The model's folder. Its `model_card` has the scores, beside those of any model that it started from.

    References
    ----------
    Terris et al. (2025), for fine-tuning by measurement splitting.
    docs/models.md gives each recipe's source, and how the two papers' training was read.

    Examples
    --------
    >>> ring = pat.Ring(18e-3, 32)
    >>> scan = pat.simulate(pat.phantom("vasculature"), ring, transducer=pat.Transducer(2.25e6))
    >>> folder = pat.train("my-rig", scans=[scan], minutes=3)  # doctest: +SKIP
    >>> image = pat.correct(scan, model="my-rig")  # doctest: +SKIP
    """
    called = time.time()
    require_backend()
    custom = recipe if isinstance(recipe, Recipe) else None
    options = TrainingOptions.among(
        locals() | {"recipe": "<custom>" if custom else recipe, "masks": as_text(masks)}
    )
    folder = run_folder(name)
    if not resume:
        data = TrainingData(scan, grid, options.masks, pairs, medium, scans)
        if options.recipe == _FINE_TUNE:
            options = replace(options, recipe=_fine_tuning_for(data))
        prepare_run(folder, _parts(options, custom), data, _command(name, options, data), options.credit)
    waiting = unfinished(folder) if options.part is None else [folder / _subfolder(options.part)]
    if not waiting or not all((one / CHECKPOINT).is_file() for one in waiting):
        raise PatsrError(f"There is no unfinished run in {folder} to resume.")
    (finish_in_worker if separate else finish)(folder, waiting, scheduler, progress or ignore, called)
    if progress is None and folder in waiting and not (card := model_card(folder)).images_seen:
        warnings.warn(outcome_of(card), stacklevel=2)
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


def _fine_tuning_for(data: TrainingData) -> str:
    """Name the recipe for some data. A refiner takes no images, and its operator would lack a medium."""
    if data.pairs is None and data.medium is None:
        return _FINE_TUNE
    if data.scan is None:
        return "fine-tune-ring"
    require_scan(data.scan)
    return "fine-tune-ring" if data.scan.detectors.has_opposing_views else "fine-tune-line"


def _given(options: TrainingOptions, names: Sequence[str]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(options, name)) is not None}


def _command(name: PathLike, options: TrainingOptions, data: TrainingData) -> str:
    """Return the command for the card. That may be passed on, so it names no file."""
    place = shlex.quote(str(name) if is_name(name) else f"./{run_folder(name).name}")
    declared = options_of(TrainingOptions)
    given = _given(options, ("recipe", "part", *_LIMITS))
    words = [f"{declared[option].flag} {value}" for option, value in given.items()]
    words += [
        f"--{source} <{source}>"
        for source in ("scan", "scans", "masks", "pairs")
        if getattr(data, source) is not None
    ]
    return " ".join(["patsr train", place, *words])


def _subfolder(part: str) -> str:
    return "" if part == _CLASSIFIER else part


def _parts(options: TrainingOptions, custom: Recipe | None) -> dict[str, Recipe]:
    """Return the recipes to train, by subfolder, with the user's limits."""
    limits = _given(options, _LIMITS)
    if options.minutes:
        limits.setdefault("rounds", _NO_ROUND_LIMIT)
    if custom:
        return {_subfolder(options.part or ""): replace(custom, **limits)}
    check_choice("recipe", options.recipe, RECIPES)
    parts = RECIPES[options.recipe]
    if options.part is not None:
        check_choice("part", options.part, [subfolder or _CLASSIFIER for subfolder in parts])
        subfolder = _subfolder(options.part)
        return {subfolder: replace(parts[subfolder], **limits)}
    # An autoencoder keeps its own few rounds, unless it is asked for alone. The other parts share the time.
    if options.minutes:
        limits["minutes"] = max(options.minutes / len(parts.keys() - {AUXILIARY}), MINUTES.low)
    return {
        subfolder: one if subfolder == AUXILIARY else replace(one, **limits)
        for subfolder, one in parts.items()
    }
