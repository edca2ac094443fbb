"""The rounds of one network's training."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import numpy as np

from ...core.arrays import Floats
from ...core.cluster import client_for
from ...core.errors import PatsrError
from ...io.formats.npy import load_arrays
from ...io.paths import DRAFTS, file_errors
from ..data.examples import Examples, ExampleSource
from ..networks.weights import Weights
from ..recipes import Recipe
from ..store.arrays import load_medium, save_model
from ..store.cards import model_card, save_card
from ..store.catalogue import find_model
from .checkpoints import CHECKPOINT, PAIRS, RUN_FILES, Checkpoint, Scores, load_checkpoint, save_checkpoint
from .given_scans import calibrate_run, needs_calibration, own_scans_of
from .refining import RefiningTask
from .results import card_of, compared_scores, is_best, outcome_of
from .task import LOSS, ClassificationTask, PostProcessingTask, Task
from .unrolled import UnrolledTask
from .update import UPDATE_SECONDS, Update

Result = TypeVar("Result")

TASKS: tuple[type[Task], ...] = (PostProcessingTask, ClassificationTask, UnrolledTask, RefiningTask)

# These are judgements.
_WARM_UP_STEPS = 100
_DECAY_SHARE = 2 / 3  # of a run, at its end, over which the learning rate falls to zero
_LEAST_RATE_FACTOR = 1 / 8  # NaNs even after three halvings end the run
_STEPS_TO_ESTIMATE = 10  # the time left; the first ones include Keras's tracing
_AVERAGING_INTERVAL = 4  # steps between the weights that go into a round's mean


class _TimeIsUpError(Exception):
    """The run's time limit has come."""


class _Epoch(NamedTuple):
    """The mean `loss` of a round's training, and the `weights` to validate, if not the network's last."""

    loss: float
    weights: Weights | None


def finish(
    folder: Path,
    parts: list[Path],
    scheduler: str | None,
    progress: Callable[[Update], object],
    called: float,
) -> None:
    """Take each of the `parts` of the run in `folder` to its end. It was `called` at that Unix time."""
    with client_for(scheduler) as client:
        for part in parts:
            for draft in part.glob(DRAFTS):
                draft.unlink()
            spent = max(time.time() - called, 0)
            Trainer(part, "" if part == folder else part.name, progress, client, spent).finish()
            called = time.time()


def task_for(recipe: Recipe) -> Task:
    """Return what a recipe's network is trained to do."""
    return next(task for task in TASKS if task.suits(recipe.architecture))(recipe)


class Trainer:
    """Takes the run in a folder from its checkpoint to a finished model.

    Parameters
    ----------
    spent
        The seconds since the last checkpoint that already count toward the time limit.
    """

    def __init__(
        self, folder: Path, part: str, progress: Callable[[Update], object], client: Any, spent: float
    ) -> None:
        self._folder = folder
        self._part = part
        self._progress = progress
        self._client = client
        self._checkpoint = load_checkpoint(folder)
        self._run = self._checkpoint.run
        self._began = time.monotonic() - spent
        self._abandoned = threading.Event()
        self._stage = ""
        self._device = ""
        self._preview: Floats | None = None
        self._steps = 0  # of this round
        self._missed_steps = 0  # of a round that the time limit cut short
        self._validation_seconds = 0.0
        self._scores: Scores = ()

    def finish(self) -> None:
        """Train, store the model, and remove the checkpoint."""
        # Whatever is slow and cannot report runs on the other thread, so that this one can.
        with ThreadPoolExecutor(1) as self._background:
            try:
                with suppress(_TimeIsUpError):
                    self._train()
            finally:
                self._abandoned.set()
        if not self._run.keeps_best:
            self._store_last()
        for name in RUN_FILES:
            (self._folder / name).unlink(missing_ok=True)
        if self._run.keeps_best:
            self._progress(self._update(1, None, outcome_of(model_card(self._folder))))

    def _train(self) -> None:
        if needs_calibration(self._folder):
            self._run = self._in_stage(
                "Focusing and calibrating",
                lambda: calibrate_run(self._folder, self._run, lambda _: self._stop_if_abandoned()),
            )
        self._in_stage("Loading Keras", self._load)
        self._validation = self._in_stage("Simulating examples", self._source.validation)
        coming = self._next_examples(len(self._run.losses))
        if self._run.keeps_best and not self._run.start_scores:
            self._validate_start()
        while not self._run.finished:
            examples, data_seconds = self._await(coming)
            self._stage = ""
            coming = self._next_examples(len(self._run.losses) + 1)  # made while this round trains
            self._round(examples, data_seconds)
            if self._missed_steps or self._is_out_of_time:
                break

    def _load(self) -> None:
        """Set up the network and the source of its examples."""
        from .fitting.fitter import Fitter

        folder = self._folder
        recipe = self._run.recipe
        self._task = task_for(recipe)
        is_new = not self._checkpoint.state
        start_from = find_model(recipe.start_from) if recipe.start_from and is_new else None
        self._fitter = Fitter(self._task, folder, start_from)
        with file_errors(folder / CHECKPOINT):
            checkpoint = self._checkpoint.named(self._fitter.state(), self._fitter.network.weights())
            if checkpoint.state:
                self._fitter.restore(checkpoint.state)
        self._good_state = self._fitter.state()
        self._best = checkpoint.best
        self._device = self._fitter.device
        pairs = load_arrays(folder / PAIRS)["pairs"] if recipe.rig is None else None
        self._source = ExampleSource(
            recipe, self._run.masks, pairs, load_medium(folder), self._client, own_scans_of(folder)
        )
        self._source.abandoned = self._abandoned

    def _next_examples(self, round_number: int) -> Future[tuple[Examples, float]]:
        """Begin to make a round's examples, and time that. Past the last round, they never come."""

        def timed() -> tuple[Examples, float]:
            began = time.monotonic()
            return self._source.training(round_number), time.monotonic() - began

        return self._background.submit(timed) if round_number < self._run.recipe.rounds else Future()

    def _in_stage(self, stage: str, work: Callable[[], Result]) -> Result:
        self._stage = stage
        self._report()
        self._require_time()
        return self._await(self._background.submit(work))

    def _await(self, future: Future[Result]) -> Result:
        while not wait([future], UPDATE_SECONDS).done:
            self._report()
            self._require_time()
        return future.result()

    def _stop_if_abandoned(self) -> None:
        if self._abandoned.is_set():
            raise InterruptedError

    @property
    def _spent(self) -> float:
        """The seconds since the last checkpoint."""
        return time.monotonic() - self._began

    @property
    def _is_out_of_time(self) -> bool:
        """Whether no more time is left than a validation takes."""
        minutes = self._run.recipe.minutes
        return bool(minutes and self._run.seconds + self._spent + self._validation_seconds >= 60 * minutes)

    def _require_time(self) -> None:
        """End the run at its time limit, if there is a model to end with."""
        if self._is_out_of_time and (self._run.keeps_best or self._scores):
            raise _TimeIsUpError

    def _report(self) -> None:
        run = self._run
        spent = self._spent
        done = run.done(self._steps / run.recipe.steps_a_round, spent)
        is_known = run.recipe.minutes or run.losses or self._steps > _STEPS_TO_ESTIMATE
        left = (run.seconds + spent) * (1 - done) / done if is_known and done else None
        self._progress(self._update(done, left, self._stage and f"{self._stage}…"))

    def _update(self, done: float, seconds_left: float | None, message: str) -> Update:
        run = self._run
        return Update(
            self._part, done, seconds_left, self._device, run.losses, self._preview, run.pixel_size, message
        )

    def _learning_rate(self) -> float:
        """Return the rate of the next step."""
        run = self._run
        rate = run.recipe.learning_rate * run.rate_factor
        if not run.recipe.decay:
            return rate
        steps = run.recipe.steps_a_round
        warm_up = (len(run.losses) * steps + self._steps + 1) / _WARM_UP_STEPS
        decay = (1 - run.done(self._steps / steps, self._spent + self._validation_seconds)) / _DECAY_SHARE
        return rate * min(warm_up, 1, decay)

    def _train_epoch(self, examples: Examples) -> _Epoch:
        """Train on a round's examples, for as long as the time limit allows."""
        losses: list[float] = []
        samples: list[Weights] = []
        is_averaged = self._run.keeps_best and self._task.averages_weights

        def step(inputs: list[Floats], targets: Floats) -> list[Floats]:
            loss, outputs = self._fitter.train_step(inputs, targets, self._learning_rate())
            losses.append(loss)
            self._steps = len(losses)
            if is_averaged and self._steps % _AVERAGING_INTERVAL == 0:
                samples.append(self._fitter.network.weights())
            self._report()
            if self._is_out_of_time:
                raise _TimeIsUpError
            return outputs

        self._steps = 0
        rng = self._source.shuffler(len(self._run.losses))
        with suppress(_TimeIsUpError):
            self._task.train_epoch(examples, self._source.moves(), rng, step, self._forward)
        self._missed_steps = self._run.recipe.steps_a_round - self._steps
        return _Epoch(float(np.mean(losses)), _mean_of(samples) if samples else None)

    def _forward(self, inputs: list[Floats]) -> list[Floats]:
        self._report()
        if self._stage:
            self._require_time()
        return self._fitter.predict(inputs)

    def _validate(self) -> Scores:
        """Return the network's scores, and set the preview."""
        began = time.monotonic()
        validation = self._validation
        predictions = self._task.predict(validation, self._forward)
        scores = {LOSS: self._fitter.loss(self._task.targets(validation), predictions)}
        if math.isfinite(scores[LOSS]):
            scores |= self._task.held_out_errors(validation, self._forward)
            scores |= self._task.scores(validation, predictions)
            self._preview = self._task.preview(validation, predictions)
        self._validation_seconds = time.monotonic() - began
        return tuple(scores.items())

    def _validate_start(self) -> None:
        self._stage = "Scoring the starting model"
        scores = self._validate()
        self._run = replace(self._run, start_scores=scores, kept_scores=scores)
        self._keep_if_best(())
        self._save_checkpoint(self._good_state)
        self._stage = "Simulating examples"

    def _round(self, examples: Examples, data_seconds: float) -> None:
        """Train on `examples`, again at a lower rate if that ends in NaNs, and save a checkpoint."""
        while True:
            loss, weights = self._train_epoch(examples)
            state = self._fitter.state()
            if math.isfinite(loss) and all(np.isfinite(array).all() for array in state.values()):
                if weights:
                    self._fitter.network.load(weights)
                scores = self._validate()
                if math.isfinite(validation_loss := dict(scores)[LOSS]):
                    break
            self._back_off()
        self._run = self._run.after((loss, validation_loss), data_seconds)
        self._steps = 0
        self._scores = scores
        if self._run.keeps_best:
            self._keep_if_best(scores)
            self._fitter.restore(state)
        elif self._run.recipe.patience and not self._run.since_best:
            self._best = self._fitter.network.weights()
        self._good_state = state
        self._save_checkpoint(state)
        self._report()

    def _save_checkpoint(self, state: Weights) -> None:
        self._run = replace(self._run, seconds=self._run.seconds + self._spent)
        self._began = time.monotonic()
        save_checkpoint(self._folder, Checkpoint(self._run, state, self._best))

    def _back_off(self) -> None:
        if self._run.rate_factor <= _LEAST_RATE_FACTOR:
            raise PatsrError(
                "The loss keeps turning NaN. The last good checkpoint is kept; start again with "
                "a lower learning rate."
            )
        self._fitter.restore(self._good_state)
        self._run = replace(self._run, rate_factor=self._run.rate_factor / 2)

    @property
    def _images_seen(self) -> int:
        recipe = self._run.recipe
        return (len(self._run.losses) * recipe.steps_a_round - self._missed_steps) * recipe.batch

    def _keep_if_best(self, scores: Scores) -> None:
        """Bring the card up to date, and store the network too if its `scores` are the best so far."""
        is_kept = bool(scores) and is_best(self._run, scores)
        if is_kept:
            self._run = replace(self._run, kept_scores=scores, kept_images=self._images_seen)
        run = self._run
        card = card_of(self._folder, run, self._device, run.kept_images, compared_scores(run, scores))
        if is_kept:
            save_model(self._folder, card, self._fitter.network.weights())
        else:
            save_card(self._folder, card)

    def _store_last(self) -> None:
        """Store the network as it is, or for a recipe with patience as it was at its best."""
        self._stage = ""
        if self._best:
            self._fitter.network.load(self._best)
        scores = self._scores if self._scores and not self._best else self._validate()
        card = card_of(self._folder, self._run, self._device, self._images_seen, scores)
        save_model(self._folder, card, self._fitter.network.weights())


def _mean_of(samples: list[Weights]) -> Weights:
    return {name: np.mean([weights[name] for weights in samples], axis=0) for name in samples[0]}
