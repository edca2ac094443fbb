"""The rounds of one network's training."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from ...analysis.scores import correlation
from ...core.arrays import Floats
from ...core.cluster import client_for
from ...core.errors import PatsrError
from ...io.formats.npy import load_arrays
from ...io.paths import DRAFTS
from ...phantoms.random_objects import MASKS
from ..data.examples import Examples, Source
from ..store.cards import MEDIUM, Card, load_medium, save_model
from ..store.catalogue import find_model
from .checkpoints import CHECKPOINT, PAIRS, load_checkpoint, save_checkpoint
from .update import Update

Result = TypeVar("Result")

_WARM_UP = 100  # steps


def finish(
    folder: Path, parts: list[Path], scheduler: str | None, progress: Callable[[Update], object]
) -> None:
    """Take each of the `parts` of the run in `folder` to its end."""
    with client_for(scheduler) as client:
        for part in parts:
            for draft in part.glob(DRAFTS):
                draft.unlink()
            Trainer(part, "" if part == folder else part.name, progress, client).finish()


class Trainer:
    """Takes the run in a folder from its checkpoint to a finished model."""

    def __init__(
        self, folder: Path, part: str, progress: Callable[[Update], object], client: Any = None
    ) -> None:
        from .fitting.fitter import Fitter

        self._folder = folder
        self._part = part
        self._progress = progress
        self._run, self._state, self._best = load_checkpoint(folder)
        recipe = self._run.recipe
        pairs = load_arrays(folder / PAIRS)["pairs"] if recipe.rig is None else None
        self._source = Source(recipe, self._run.masks, pairs, load_medium(folder), client)
        self._fitter = Fitter(
            recipe, folder, find_model(recipe.start_from) if recipe.start_from and not self._state else None
        )
        if self._state:
            self._fitter.restore(self._state)
        self._state = self._fitter.state()
        self._steps = recipe.passes * (recipe.examples // recipe.batch)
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

    def _timed_examples(self, round_: int) -> tuple[Examples, float]:
        began = time.monotonic()
        return self._source.training(round_), time.monotonic() - began

    def _await(self, future: Future[Result]) -> Result:
        while not wait([future], 0.2).done:
            self._report(0)
        return future.result()

    def _report(self, step: int) -> None:
        run = self._run
        spent = time.monotonic() - self._began
        done = run.done(step / self._steps, spent if step else 0)
        left = (run.seconds + spent) * (1 - done) / done if run.losses or step > 10 else None
        self._progress(
            Update(self._part, done, left, self._fitter.device, run.losses, self._preview, run.pixel_size)
        )

    def _learn(self, examples: Examples) -> float:
        """Train for a round, and return the mean loss."""
        run = self._run
        recipe = self._run.recipe
        losses: list[float] = []

        def learn(inputs: list[Floats], targets: Floats) -> list[Floats]:
            rate = recipe.learning_rate * run.caution
            if recipe.decay:  # up over the first steps, level, then down to zero over the last two thirds
                done = run.done(len(losses) / self._steps, time.monotonic() - self._began)
                rate *= min((len(run.losses) * self._steps + len(losses) + 1) / _WARM_UP, 1, 1.5 * (1 - done))
            self._fitter.set_rate(rate)
            loss, outputs = self._fitter.learn(inputs, targets)
            losses.append(loss)
            self._report(len(losses))
            return outputs

        self._source.teach(examples, len(run.losses), learn)
        return float(np.mean(losses))

    def _judge(self, validation: Examples) -> tuple[Floats, float]:
        answers = self._source.answers(validation, self._fitter.predict)
        return answers, self._fitter.loss(self._source.targets(validation), answers)

    def _round(self, examples: Examples, validation: Examples, data_seconds: float) -> None:
        """Train on `examples`, again and more gently if that ends in NaNs, and save a checkpoint."""
        while True:
            run = self._run
            recipe = self._run.recipe
            loss = self._learn(examples)
            answers, validation_loss = self._judge(validation)
            state = self._fitter.state()
            if math.isfinite(loss + validation_loss) and all(np.isfinite(array).all() for array in state):
                break
            if run.caution < 0.2:
                raise PatsrError(
                    "The loss keeps turning NaN. The last good checkpoint is kept; start again with "
                    "a lower learning rate."
                )
            self._fitter.restore(self._state)
            self._run = replace(run, caution=run.caution / 2)
        seconds = time.monotonic() - self._began
        self._run = run.after((loss, validation_loss), seconds, data_seconds)
        self._state = state
        if recipe.patience and not self._run.since_best:
            self._best = self._fitter.model.get_weights()
        save_checkpoint(self._folder, self._run, state, self._best)
        if answers.ndim > 2:
            shown = min(2, len(recipe.families) - 1)
            self._preview = np.array(
                [array[shown, ..., 0] for array in (validation.inputs, answers, validation.truths)]
            )
        self._began = time.monotonic()
        self._report(0)

    def _store(self, validation: Examples) -> None:
        run = self._run
        recipe = self._run.recipe
        if self._best:
            self._fitter.model.set_weights(self._best)
        answers, loss = self._judge(validation)
        scores = {"validation loss": loss}
        if answers.ndim == 2:
            scores["accuracy"] = float((answers.argmax(axis=1) == validation.classes).mean())
        else:
            alike = np.array([correlation(*pair) for pair in zip(answers, validation.truths, strict=True)])
            families = np.array(recipe.families)[validation.classes]
            for family in dict.fromkeys(families):
                scores[f"correlation, {family if recipe.rig else 'pairs'}"] = float(
                    alike[families == family].mean()
                )
        if recipe.rig is None:
            data = "The user's own pairs of images."
        elif MASKS in recipe.families:
            others = ", and from procedural objects" * (len(set(recipe.families)) > 1)
            data = f"Scans simulated from the pictures in the folder {Path(run.masks or '').name!r}{others}."
        else:
            data = "Scans of procedural objects, all simulated by napari-patsr."
        data += f" The sound went through the tissue in {MEDIUM}." * (self._folder / MEDIUM).exists()
        shared = replace(recipe, start_from=recipe.start_from and Path(recipe.start_from).name)
        seen = len(run.losses) * self._steps * recipe.batch
        measured = tuple((name, round(value, 4)) for name, value in scores.items())
        card = Card(
            shared,
            run.pixel_size,
            f"{data} {run.credit}".strip(),
            run.command,
            self._fitter.device,
            seen,
            measured,
        )
        save_model(self._folder, card, self._fitter.network.weights())
        for name in (CHECKPOINT, PAIRS):
            (self._folder / name).unlink(missing_ok=True)
