"""The rounds of one network's training."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...core.arrays import Floats
from ...core.cluster import client_for
from ...core.errors import PatsrError
from ...core.provenance import without_model_folder
from ...io.formats.npy import load_arrays
from ...io.paths import DRAFTS, file_errors
from ...phantoms.random_objects import MASKS
from ...phantoms.scenes import SCENES
from ..data.examples import Examples, ExampleSource
from ..recipes import Recipe
from ..store.arrays import load_medium, save_model
from ..store.cards import Card
from ..store.catalogue import MEDIUM, find_model
from .checkpoints import CHECKPOINT, PAIRS, Checkpoint, load_checkpoint, save_checkpoint
from .refining import RefiningTask
from .task import ClassificationTask, PostProcessingTask, Task
from .unrolled import UnrolledTask
from .update import UPDATE_SECONDS, Update

Result = TypeVar("Result")

TASKS: tuple[type[Task], ...] = (PostProcessingTask, ClassificationTask, UnrolledTask, RefiningTask)

# These are judgements.
_WARM_UP_STEPS = 100
_DECAY_SHARE = 2 / 3  # of a run, at its end, over which the learning rate falls to zero
_LEAST_RATE_FACTOR = 1 / 8  # NaNs even after three halvings end the run
_STEPS_TO_ESTIMATE = 10  # the time left; the first ones include Keras's tracing


def finish(
    folder: Path, parts: list[Path], scheduler: str | None, progress: Callable[[Update], object]
) -> None:
    """Take each of the `parts` of the run in `folder` to its end."""
    with client_for(scheduler) as client:
        for part in parts:
            for draft in part.glob(DRAFTS):
                draft.unlink()
            Trainer(part, "" if part == folder else part.name, progress, client).finish()


def task_for(recipe: Recipe) -> Task:
    """Return what a recipe's network is trained to do."""
    return next(task for task in TASKS if task.suits(recipe.architecture))(recipe)


class Trainer:
    """Takes the run in a folder from its checkpoint to a finished model."""

    def __init__(
        self, folder: Path, part: str, progress: Callable[[Update], object], client: Any = None
    ) -> None:
        from .fitting.fitter import Fitter

        self._folder = folder
        self._part = part
        self._progress = progress
        checkpoint = load_checkpoint(folder)
        self._run = checkpoint.run
        self._recipe = recipe = checkpoint.run.recipe
        self._task = task_for(recipe)
        pairs = load_arrays(folder / PAIRS)["pairs"] if recipe.rig is None else None
        self._source = ExampleSource(recipe, self._run.masks, pairs, load_medium(folder), client)
        start_from = find_model(recipe.start_from) if recipe.start_from and not checkpoint.state else None
        self._fitter = Fitter(self._task, folder, start_from)
        with file_errors(folder / CHECKPOINT):
            checkpoint = checkpoint.named(self._fitter.state(), self._fitter.network.weights())
            if checkpoint.state:
                self._fitter.restore(checkpoint.state)
        self._good_state = self._fitter.state()
        self._best = checkpoint.best
        self._preview: Floats | None = None
        self._began = time.monotonic()

    def finish(self) -> None:
        """Train, store the model, and remove the checkpoint."""
        with ThreadPoolExecutor(1) as maker:
            try:
                validation = self._await(maker.submit(self._source.validation))
                coming = maker.submit(self._timed_examples, len(self._run.losses))
                while not self._run.finished:
                    self._began = time.monotonic()
                    examples, data_seconds = self._await(coming)
                    # The next round's examples are made while this one trains.
                    coming = maker.submit(self._timed_examples, len(self._run.losses) + 1)
                    self._round(examples, validation, data_seconds)
            finally:
                self._source.abandoned.set()
        self._store(validation)

    def _timed_examples(self, round_number: int) -> tuple[Examples, float]:
        began = time.monotonic()
        return self._source.training(round_number), time.monotonic() - began

    def _await(self, future: Future[Result]) -> Result:
        while not wait([future], UPDATE_SECONDS).done:
            self._report(0)
        return future.result()

    def _report(self, step: int) -> None:
        run = self._run
        spent = time.monotonic() - self._began
        done = run.done(step / self._recipe.steps_a_round, spent if step else 0)
        left = (run.seconds + spent) * (1 - done) / done if run.losses or step > _STEPS_TO_ESTIMATE else None
        self._progress(
            Update(self._part, done, left, self._fitter.device, run.losses, self._preview, run.pixel_size)
        )

    def _learning_rate(self, step: int) -> float:
        """Return the rate after so many steps of this round."""
        run = self._run
        rate = self._recipe.learning_rate * run.rate_factor
        if not self._recipe.decay:
            return rate
        steps = self._recipe.steps_a_round
        warm_up = (len(run.losses) * steps + step + 1) / _WARM_UP_STEPS
        decay = (1 - run.done(step / steps, time.monotonic() - self._began)) / _DECAY_SHARE
        return rate * min(warm_up, 1, decay)

    def _train_epoch(self, examples: Examples) -> float:
        """Train on a round's examples, and return the mean loss."""
        losses: list[float] = []

        def step(inputs: list[Floats], targets: Floats) -> list[Floats]:
            loss, outputs = self._fitter.train_step(inputs, targets, self._learning_rate(len(losses)))
            losses.append(loss)
            self._report(len(losses))
            return outputs

        self._task.train_epoch(
            examples, self._source.moves(), self._source.shuffler(len(self._run.losses)), step
        )
        return float(np.mean(losses))

    def _validate(self, validation: Examples) -> tuple[Floats, float]:
        """Return the predictions, and their loss."""
        predictions = self._task.predict(validation, self._fitter.predict)
        return predictions, self._fitter.loss(self._task.targets(validation), predictions)

    def _round(self, examples: Examples, validation: Examples, data_seconds: float) -> None:
        """Train on `examples`, again at a lower rate if that ends in NaNs, and save a checkpoint."""
        while True:
            loss = self._train_epoch(examples)
            predictions, validation_loss = self._validate(validation)
            state = self._fitter.state()
            if math.isfinite(loss + validation_loss) and all(
                np.isfinite(array).all() for array in state.values()
            ):
                break
            self._back_off()
        self._run = self._run.after((loss, validation_loss), time.monotonic() - self._began, data_seconds)
        self._good_state = state
        if self._recipe.patience and not self._run.since_best:
            self._best = self._fitter.network.weights()
        save_checkpoint(self._folder, Checkpoint(self._run, state, self._best))
        self._preview = self._task.preview(validation, predictions)
        self._began = time.monotonic()
        self._report(0)

    def _back_off(self) -> None:
        if self._run.rate_factor <= _LEAST_RATE_FACTOR:
            raise PatsrError(
                "The loss keeps turning NaN. The last good checkpoint is kept; start again with "
                "a lower learning rate."
            )
        self._fitter.restore(self._good_state)
        self._run = replace(self._run, rate_factor=self._run.rate_factor / 2)

    def _store(self, validation: Examples) -> None:
        run = self._run
        recipe = self._recipe
        if self._best:
            self._fitter.network.load(self._best)
        predictions, loss = self._validate(validation)
        scores = {"validation loss": loss} | self._task.scores(validation, predictions)
        card = Card(
            replace(recipe, start_from=recipe.start_from and without_model_folder(recipe.start_from)),
            run.pixel_size,
            self._data_in_words(),
            run.command,
            self._fitter.device,
            images_seen=len(run.losses) * recipe.steps_a_round * recipe.batch,
            scores=tuple((name, round(value, 4)) for name, value in scores.items()),
        )
        save_model(self._folder, card, self._fitter.network.weights())
        for name in (CHECKPOINT, PAIRS):
            (self._folder / name).unlink(missing_ok=True)

    def _data_in_words(self) -> str:
        recipe = self._recipe
        if recipe.rig is None:
            words = "The user's own pairs of images."
        elif SCENES in recipe.families:
            masks = f", the pictures in the folder {Path(self._run.masks).name!r}" if self._run.masks else ""
            words = f"Scans simulated from procedural objects{masks} and scikit-image's photographs."
        elif MASKS in recipe.families:
            others = ", and from procedural objects" if len(set(recipe.families)) > 1 else ""
            masks = Path(self._run.masks or "").name
            words = f"Scans simulated from the pictures in the folder {masks!r}{others}."
        else:
            words = "Scans of procedural objects, all simulated by napari-patsr."
        if (self._folder / MEDIUM).exists():
            words += f" The sound went through the tissue in {MEDIUM}."
        return f"{words} {self._run.credit}".strip()
