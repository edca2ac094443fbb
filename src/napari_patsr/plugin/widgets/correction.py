"""The Correction and Limited view widgets."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from qtpy.QtCore import QTimer

from ...calibration.manual import calibrate
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.planes import Index
from ...core.provenance import Settings
from ...core.report import Report
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...learning.inference.errors import UnsuitableModelError
from ...learning.store.cards import suits_view
from ...learning.store.catalogue import models
from ...pipeline.correction import CorrectionOptions
from ..docks import bring_up, open_widgets
from ..forms.controls import Choice, control_for, declared, put
from ..forms.layer_choices import NONE
from ..forms.layout import Form, Note, button, folded
from ..forms.options import Controls, GridForm
from ..layers.appearance import layer_data
from ..layers.conversion import from_layer, image_of, scan_of
from ..layers.metadata import (
    GRID,
    ITEM,
    REPEATS,
    RESIDUAL,
    Layer,
    Viewer,
    could_be_input,
    could_be_truth,
    is_shapes,
    is_sinogram,
    item_of,
    truth_for,
)
from ..layers.results import remove_residual, result_of
from ..layers.scripts import script_for
from ..layers.sliders import frame_in_view
from ..state.correction import Correction, Outcome
from .overlay import Overlay
from .panel import Panel

# Amber, and faint enough for the text of either theme.
_WARNING_STYLE = "background: rgba(255, 170, 0, 45); border-left: 3px solid #f0a000; padding: 4px;"


class CorrectionWidget(Panel):
    """Corrects a scan or an image, and lays the result over the back-projection and the truth."""

    limited = False  # whether to list the models for limited views. Those for any rig are always listed.

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._job: tuple[Callable[..., Outcome], Callable[[Outcome], object]] | None = None
        self._index: Index = ()
        self._corrected: Layer = None
        self._corrected_data: object = None
        self._script: Callable[[], str] = str

        self.truth = self.layer_choices.add("Truth", could_be_truth, NONE, "To score against; gives the grid")
        self.overlay = Overlay(self.viewer, self.truth, self.jobs)
        self.source = self.layer_choices.add("Input", self._is_input)
        self.model = Choice.of(declared(CorrectionOptions, "model"))
        refocus = declared(CorrectionOptions, "refocus")
        refocus = replace(refocus, label="Refine the speed") if self.limited else refocus
        self.options = Controls(CorrectionOptions, self.model, control_for(refocus))
        self.run_button = button("Correct", self.run)
        self.train_button = button("Train for this scan…", self._train)
        self.keep_button = button(
            "Keep the estimated response",
            self.keep_transducer,
            "Give it to the scan, so that every method uses it and it need not be estimated again",
        )
        self.report = Note()
        self.grid = GridForm()
        self.grid.switch.text = "As set in Back-projection, or automatic"
        self.copy_button = button("Copy as Python", lambda: self.copy(self._script()))
        self.copy_button.setEnabled(False)
        self.lay_out(
            Form(self.source, self.model, self.truth, *self.options.others("model")),
            self.run_button,
            self.report,
            self.keep_button,
            self.train_button,
            self.overlay,
            folded("Image grid", self.grid),
            footer=self.copy_button,
        )
        self.train_button.hide()
        self.keep_button.hide()

        self.list_models()
        self.remember(correction=self.options)
        self.keep(grid=self.grid.every_control)
        self.source.changed.connect(self._on_source)
        self.follow(self.viewer.dims.events.current_step, self._on_step)
        self.follow(self.viewer.layers.selection.events.active, self._on_selection)
        for layer in self.viewer.layers:
            self.layer_added(layer)
        self._on_selection()

    def list_models(self, choose: str | None = None) -> None:
        """List the shipped models and the user's own anew."""
        names = [name for name in models() if _suits(name, self.limited)]
        self.model.offer({"Automatic": None, **{name: name for name in names}})
        if choose in names:
            put(self.model, choose)

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new scan and its truth."""
        if is_sinogram(layer):
            put(self.source, layer)
        if is_sinogram(layer) or self.truth.value is None:
            self._on_source()

    def layer_edited(self, layer: Layer) -> None:
        """Follow a line as it is drawn, and drop the verdict on a scan that has changed."""
        if is_shapes(layer):
            self._profile()
        elif layer is self._corrected and layer.data is not self._corrected_data:
            self._forget()
        elif self.overlay.outcome and layer is self.overlay.result and not _report_of(layer):
            self._forget()  # Back-projection has drawn in it

    def layer_removed(self, layer: Layer) -> None:
        """Drop the verdict on a result that is gone, and its residual."""
        if result_of(self.viewer, layer, RESIDUAL) is not None:
            # Later, since napari may be going through a selection that holds the residual too.
            QTimer.singleShot(0, partial(remove_residual, self.viewer, layer))
        if self.overlay.outcome and self.overlay.result is None:
            self._forget()

    def run(self) -> None:
        """Correct in the background."""
        with self.refusals():
            if (layer := self.source.value) is None:
                raise PatsrError("There is nothing to correct. Open a scan, or make one with the Simulator.")
            source = from_layer(layer)
            truth = None if self.truth.value is None else image_of(self.truth.value)
            grid = self.grid.chosen() or layer.metadata.get(GRID)
            correction = Correction(source, truth, self.options.chosen(), grid)
            self._forget()
            self._corrected = layer
            self._corrected_data = layer.data
            self.say("Correcting…")
            self._job = correction.outcome, partial(self._show, layer, source)
            self._submit()

    def keep_transducer(self) -> None:
        """Give the corrected scan the transducer that was estimated from it."""
        with self.refusals():
            report = _report_of(self.overlay.result)
            if report is None or report.transducer is None or self._corrected not in self.viewer.layers:
                raise PatsrError("There is no estimated response. Correct a scan first.")
            _give_transducer(self._corrected, report.transducer)
            for widget in open_widgets(self.viewer).values():
                widget.switched_to()
            self.keep_button.hide()
            self.say("The scan has this response now. Scan setup plots it, and saves it with the rig.")

    def _on_selection(self, _: object = None) -> None:
        """Tell the verdict on an earlier result that is selected, such as one from a workspace."""
        if self.overlay.outcome is None and not self.jobs.running:
            report = _report_of(self.viewer.layers.selection.active)
            self._tell(str(report or ""), report)

    def _tell(self, text: str, report: Report | None) -> None:
        """Show the `text` of a report, as a warning if that has doubts."""
        is_warning = report is not None and (report.verdict == "doubtful" or bool(report.doubts))
        style = _WARNING_STYLE if is_warning else ""
        if style != self.report.styleSheet():
            self.report.setStyleSheet(style)
        self.report.setText(f"⚠ {text}" if is_warning else text)

    def _forget(self) -> None:
        self.jobs.cancel()
        self._job = None
        self._corrected = None
        self.overlay.forget()
        self._tell("", None)
        self.train_button.hide()
        self.keep_button.hide()
        self.copy_button.setEnabled(False)
        self.say("")

    def _submit(self) -> None:
        if self._job and (layer := self.source.value) is not None:
            work, done = self._job
            self._index = frame_in_view(self.viewer, layer)
            self.jobs.submit(partial(work, self._index), done, keep_running=True)

    def _on_step(self, _: object = None) -> None:
        """Follow the slider: a long stack is corrected a frame at a time."""
        layer = self.source.value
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
        if (outcome := self.overlay.outcome) and outcome.stack:
            self.overlay.blank()
        self.train_button.setVisible(isinstance(error, UnsuitableModelError))

    def _on_source(self) -> None:
        layer = self.source.value
        if self._corrected not in (None, layer):
            self._forget()
        scanned = layer is not None and is_sinogram(layer)
        for name in ("refocus", "check"):
            self.options[name].enabled = scanned
        if scanned:
            put(self.truth, truth_for(self.viewer, layer))

    def _show(self, layer: Layer, source: Scan | Image, outcome: Outcome) -> Iterator[None]:
        result = outcome.images["Result"]
        known = len(source.settings.steps)
        if isinstance(source, Scan):
            self._script = script_for(result.settings, self.viewer, layer, known)
        else:  # an image's own record may be out of reach, as when it was made through a medium
            self._script = script_for(Settings(result.settings.steps[known:]), self.viewer, layer, 0)
        yield from self.overlay.lay(outcome, layer, self._script)
        self.source.refresh()
        self._tell(outcome.text, result.report)
        self.grid.follow(result.grid)
        self.train_button.setVisible(result.report is not None and result.report.verdict == "physical")
        self.keep_button.setVisible(result.report is not None and result.report.transducer is not None)
        self.copy_button.setEnabled(True)
        self.say("")
        self._profile()
        if outcome.stack:  # a slider may have moved before there was a result to follow it
            self._on_step()

    def _profile(self) -> None:
        with self.refusals():
            self.overlay.profile()

    def _is_input(self, layer: Layer) -> bool:
        return is_sinogram(layer) or (could_be_input(layer) and layer not in self.overlay.layers.values())

    def _train(self) -> None:
        bring_up(self.viewer, "Training").train_for(self.source.value)


class LimitedViewWidget(CorrectionWidget):
    """The same, with the models for a line or a short arc."""

    limited = True


def _give_transducer(sinogram: Layer, transducer: Transducer) -> None:
    before = scan_of(sinogram)
    sinogram.metadata[ITEM] = scan = calibrate(before, transducer=transducer)
    if scan.signals is not before.signals:  # the phase shift of an earlier cleaning was undone
        data, look, _ = layer_data(scan)
        sinogram.metadata[REPEATS] = look["metadata"][REPEATS]
        sinogram.data = data


def _report_of(layer: Layer) -> Report | None:
    image = None if layer is None else item_of(layer)
    return image.report if isinstance(image, Image) else None


def _suits(name: str, limited: bool) -> bool:
    try:
        return suits_view(name, limited=limited)
    except PatsrError:  # choosing it will say what is wrong
        return True
