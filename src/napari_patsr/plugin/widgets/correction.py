"""The Correction widget."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox

from ...core.errors import PatsrError
from ...core.image import Image
from ...core.planes import Index
from ...core.provenance import Settings
from ...core.scan import Scan
from ...learning.inference.errors import UnsuitableModelError
from ...learning.store.cards import is_for_limited_view
from ...learning.store.catalogue import models
from ..docks import bring_up
from ..forms.controls import Choice, Form, LayerChoice, Note, button, folded, row
from ..forms.options import GridForm
from ..layers.conversion import from_layer, image_of
from ..layers.display import (
    Layer,
    Viewer,
    could_be_truth,
    frame_in_view,
    is_picture,
    is_shapes,
    is_sinogram,
    truth_for,
)
from ..layers.scripts import script_for
from ..state.correction import Correction, Outcome
from .overlay import Overlay
from .panel import Panel


class CorrectionWidget(Panel):
    """Corrects a scan or an image, and lays the result over the back-projection and the truth."""

    limited = False  # whether this is the widget for limited views

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._job: tuple[Callable[..., Outcome], Callable[[Outcome], object]] | None = None
        self._index: Index = ()
        self._corrected: Layer = None
        self._script: Callable[[], str] = str

        self.truth = LayerChoice(self.viewer, could_be_truth, {"None": None})
        self.overlay = Overlay(self.viewer, self.truth)
        self.source = LayerChoice(self.viewer, self._is_input, {})
        self.model = Choice({})
        self.refocus = QCheckBox("Refine the speed" if self.limited else "Refocus first")
        self.check = QCheckBox("Check against the data")
        for box in (self.refocus, self.check):
            box.setChecked(True)
        self.run_button = button("Correct", self.run)
        self.train_button = button("Train for this scan…", self._train)
        self.report = Note()
        self.grid = GridForm()
        self.copy_button = button("Copy as Python", lambda: self.copy(self._script()))
        self.copy_button.setEnabled(False)
        rows = {"Input": self.source, "Model": self.model, "Truth": self.truth}
        parts = (
            Form(rows | {"_": row(self.refocus, self.check)}),
            self.run_button,
            self.train_button,
            self.report,
        )
        self.lay_out(*parts, self.overlay, folded("Image grid", self.grid), footer=self.copy_button)
        self.train_button.hide()

        self.list_models()
        self.source.changed.connect(self._on_source)
        self.follow(self.viewer.dims.events.current_step, self._on_step)
        for layer in self.viewer.layers:
            self.layer_added(layer)

    def list_models(self, choose: str | None = None) -> None:
        """List the shipped models and the user's own anew."""
        before = self.model.chosen()
        names = [name for name in models() if _suits(name, self.limited)]
        self.model.offer([("Automatic", None), *zip(names, names, strict=True)])
        self.model.put(next((name for name in (choose, before) if name in names), None))

    def layer_added(self, layer: Layer) -> None:
        """Turn to a new scan and its truth."""
        if is_sinogram(layer):
            self.source.put(layer)
        if is_sinogram(layer) or self.truth.chosen() is None:
            self._on_source()

    def layer_edited(self, layer: Layer) -> None:
        """Follow a line as it is drawn."""
        if is_shapes(layer):
            self._profile()

    def run(self) -> None:
        """Correct in the background."""
        with self.refusals():
            if (layer := self.source.chosen()) is None:
                raise PatsrError("There is nothing to correct. Open a scan, or make one with the Simulator.")
            source = from_layer(layer)
            truth = self.truth.chosen()
            truth = None if truth is None else image_of(truth)
            how: dict[str, Any] = {
                "model": self.model.chosen(),
                "refocus": self.refocus.isChecked(),
                "check": self.check.isChecked(),
            }
            how["grid"] = self.grid.grid() or (truth.grid if truth else None)
            self.jobs.cancel()
            self.overlay.outcome = None
            self._corrected = layer
            self.train_button.hide()
            self.say("Correcting…")
            self._job = Correction(source, truth, how).outcome, partial(self._show, layer, source)
            self._submit()

    def _submit(self) -> None:
        if self._job and (layer := self.source.chosen()) is not None:
            work, done = self._job
            self._index = frame_in_view(self.viewer, layer)
            self.jobs.submit(partial(work, self._index), done, keep_running=True)

    def _on_step(self, _: object) -> None:
        """Follow the slider: a long stack is corrected a frame at a time."""
        layer = self.source.chosen()
        outcome = self.overlay.outcome
        if outcome is None or layer is None or self.overlay.result is None:
            return
        if outcome.stack is None:
            self._profile()
        elif self._index != frame_in_view(self.viewer, layer):
            self._submit()

    def refuse(self, error: Exception) -> None:
        """Show the reason, and offer to train where that could help."""
        super().refuse(error)
        if (outcome := self.overlay.outcome) and outcome.stack and (layer := self.overlay.result) is not None:
            layer.data = np.zeros_like(layer.data)  # or it would show another frame's answer
        self.train_button.setVisible(isinstance(error, UnsuitableModelError))

    def _on_source(self) -> None:
        layer = self.source.chosen()
        self._job = self._job if layer is self._corrected else None
        scanned = layer is not None and is_sinogram(layer)
        self.refocus.setEnabled(scanned)
        self.check.setEnabled(scanned)
        if scanned:
            self.truth.put(truth_for(self.viewer, layer))

    def _show(self, layer: Layer, source: Scan | Image, outcome: Outcome) -> Iterator[None]:
        result = outcome.images["Result"]
        known = len(source.settings.steps)
        # An image's own record may be out of reach, as when it was made through a medium.
        settings = result.settings if isinstance(source, Scan) else Settings(result.settings.steps[known:])
        self._script = script_for(settings, self.viewer, layer, known * isinstance(source, Scan))
        yield from self.overlay.lay(outcome, self._script)
        self.source.refresh()
        self.report.setText(outcome.text)
        self.grid.follow(result.grid)
        self.train_button.setVisible(result.report is not None and result.report.verdict == "physical")
        self.copy_button.setEnabled(True)
        self.say("")
        self._profile()

    def _profile(self) -> None:
        with self.refusals():
            self.overlay.profile()

    def _is_input(self, layer: Layer) -> bool:
        return is_sinogram(layer) or (is_picture(layer) and layer not in self.overlay.layers.values())

    def _train(self) -> None:
        bring_up(self.viewer, "Training").train_for(self.source.chosen())


class LimitedViewWidget(CorrectionWidget):
    """The same, with the models for a line or a short arc."""

    limited = True


def _suits(name: str, limited: bool) -> bool:
    try:
        return is_for_limited_view(name) == limited
    except PatsrError:  # choosing it will say what is wrong
        return True
