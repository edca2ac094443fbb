"""The Correction widget."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox

from ...core.arrays import to_numpy
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.measures import profile
from ...core.settings import Settings
from ...core.stacks import Index, frame_of
from ...learning.answering import UnfitError
from ...learning.architecture import LIMITED_VIEWS
from ...learning.cards import model_card, models
from ..appearance import MM, STACK, layer_data
from ..comparison import Correction, Outcome
from ..layers import (
    Layer,
    Viewer,
    frame_in_view,
    is_picture,
    is_reconstruction,
    is_shapes,
    is_sinogram,
    look_at,
    place,
    truth_for,
)
from ..sources import from_layer, image_of, placement_of
from .controls import Choice, Form, LayerChoice, button, folded, note, row
from .forms import GridForm
from .panel import Panel, bring_up, layer_code
from .plot import Plot

_SHOWN = ("Input", "Result", "Truth", "Difference")


class CorrectionWidget(Panel):
    """Corrects a scan or an image, and lays the result over the back-projection and the truth."""

    limited = False  # whether this is the widget for limited views

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.layers: dict[str, Layer] = {}
        self._outcome: Outcome | None = None
        self._script = ""
        self._job: tuple[Callable[..., Outcome], Callable[[Outcome], None]] | None = None
        self._index: Index = ()
        self._corrected: Layer = None
        self.source = LayerChoice(
            self.viewer,
            lambda layer: is_sinogram(layer) or (is_picture(layer) and layer not in self.layers.values()),
            {},
        )
        self.model = Choice({})
        self.truth = LayerChoice(
            self.viewer, lambda layer: is_picture(layer) and not is_reconstruction(layer), {"None": None}
        )
        self.refocus, self.check = (
            QCheckBox("Refine the speed" if self.limited else "Refocus first"),
            QCheckBox("Check against the data"),
        )
        for box in (self.refocus, self.check):
            box.setChecked(True)
        self.run_button = button("Correct", self.run)
        self.train_button = button("Train for this scan…", self._train)
        self.report, self.plot, self.grid = (
            note(),
            Plot("Along the last line drawn, or else the brightest row"),
            GridForm(),
        )
        self.flips = {
            role: button(role, partial(self.flip, role), f"Show the {role.lower()} alone") for role in _SHOWN
        }
        self._flipping = row(*self.flips.values(), button("All", partial(self.flip, None)), even=True)
        self.copy_button = button("Copy as Python", lambda: self.copy(self._script))
        self.copy_button.setEnabled(False)
        main = Form(
            {
                "Input": self.source,
                "Model": self.model,
                "Truth": self.truth,
                "_": row(self.refocus, self.check),
            }
        )
        parts = (
            main,
            self.run_button,
            self.train_button,
            self.report,
            self._flipping,
            self.plot,
            folded("Image grid", self.grid),
        )
        self.lay_out(*parts, footer=self.copy_button)
        for part in (self.train_button, self._flipping):
            part.hide()
        self.list_models()
        self.source.changed.connect(self._on_source)
        self.follow(self.viewer.dims.events.current_step, self._on_step)
        for layer in self.viewer.layers:
            self.layer_added(layer)

    def list_models(self, choose: str | None = None) -> None:
        """List the shipped models and the user's own anew."""
        before, names = self.model.chosen(), [name for name in models() if _suits(name, self.limited)]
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
            source, truth = from_layer(layer), self.truth.chosen()
            truth = None if truth is None else image_of(truth)
            how: dict[str, Any] = {
                "model": self.model.chosen(),
                "refocus": self.refocus.isChecked(),
                "check": self.check.isChecked(),
            }
            how["grid"] = self.grid.grid() or (truth.grid if truth else None)
            self.jobs.cancel()
            self._outcome, self._corrected = None, layer
            self.train_button.hide()
            self.say("Correcting… The first time, loading the network takes a few seconds.")
            self._job = (
                Correction(source, truth, how).outcome,
                partial(self._show, layer, len(source.settings.steps)),
            )
            self._submit()

    def _submit(self) -> None:
        if self._job and (layer := self.source.chosen()) is not None:
            work, done = self._job
            self._index = frame_in_view(self.viewer, layer)
            self.jobs.submit(partial(work, self._index), done, keep_running=True)

    def _on_step(self, _: object) -> None:
        """Follow the slider: a long stack is corrected a frame at a time."""
        layer, outcome = self.source.chosen(), self._outcome
        if outcome is None or layer is None or self.layers.get("Result") not in self.viewer.layers:
            return
        if outcome.stack is None:
            self._profile()
        elif self._index != frame_in_view(self.viewer, layer):
            self._submit()

    def refuse(self, error: Exception) -> None:
        """Show the reason, and offer to train where that could help."""
        super().refuse(error)
        if self._outcome and self._outcome.stack and (layer := self.layers.get("Result")) is not None:
            layer.data = np.zeros_like(layer.data)  # or it would show another frame's answer
        self.train_button.setVisible(isinstance(error, UnfitError))

    def flip(self, role: str | None) -> None:
        """Show one of the images alone, or with None the result over the input and the truth."""
        ours = self.layers | ({"Truth": self.truth.chosen()} if self.truth.chosen() is not None else {})
        wanted = [
            layer for name, layer in ours.items() if name == role or (role is None and name != "Difference")
        ]
        for layer in self.viewer.layers:
            if layer in ours.values() or is_reconstruction(layer):
                layer.visible = layer in wanted

    def _on_source(self) -> None:
        layer = self.source.chosen()
        self._job = self._job if layer is self._corrected else None
        scanned = layer is not None and is_sinogram(layer)
        self.refocus.setEnabled(scanned)
        self.check.setEnabled(scanned)
        if scanned:
            self.truth.put(truth_for(self.viewer, layer))

    def _show(self, source: Layer, known: int, outcome: Outcome) -> None:
        again = self._outcome is not None
        self._outcome, result = outcome, outcome.images["Result"]
        assert result.report is not None
        if not is_sinogram(source):
            self.layers.pop("Input", None)
        for role, image in outcome.images.items():
            name = {"Input": "Before correction", "Difference": "Difference"}.get(role)
            data, look, kind = layer_data(image, name, over_truth="Truth" in outcome.scaled)
            look["metadata"][STACK] = outcome.stack if role == "Result" else None
            if role == "Input":
                look |= {"colormap": "bop blue", "opacity": 0.6}
            elif role == "Difference":
                limit = (
                    float(
                        np.abs(
                            to_numpy(outcome.scaled["Truth" if "Truth" in outcome.scaled else "Result"].data)
                        ).max()
                    )
                    or 1
                )
                look |= {
                    "colormap": "twilight_shifted",
                    "blending": "translucent",
                    "contrast_limits": (-limit, limit),
                }
            self.layers[role] = layer = place(self.viewer, (data, look, kind), self.layers.get(role))
            if role == "Result" and layer.name.split(" [")[0] != look["name"]:  # the name carries the verdict
                layer.name = look["name"]
        self.report.setText(outcome.text)
        self._profile()
        self.say("")
        if again:
            return
        self.source.refresh()
        self.flip(None)
        self.flips["Truth"].setEnabled("Truth" in outcome.scaled)
        self.flips["Input"].setEnabled("Input" in self.layers)
        self._flipping.show()
        self.viewer.layers.selection.active = self.layers["Result"]
        look_at(self.viewer, [self.layers["Result"]])
        self.grid.follow(result.grid)
        self.train_button.setVisible(result.report.verdict == "physical")
        settings = (
            result.settings
            if result.settings.complete and is_sinogram(source)
            else Settings(result.settings.steps[known:])
        )
        self._script = settings.to_python(layer_code(source)) + "pat.show(image)\n"
        self.copy_button.setEnabled(True)

    def _profile(self) -> None:
        if self._outcome is None or self.layers["Result"] not in self.viewer.layers:
            return
        index = frame_in_view(self.viewer, self.layers["Result"])
        frames = {
            role: frame_of(image, index) if image.axes else image
            for role, image in self._outcome.scaled.items()
        }
        with self.refusals():
            start, stop = self._line(frames["Result"])
            curves = {role.lower(): profile(image, start, stop) for role, image in frames.items()}
            self.plot.draw(
                {name: (distances * MM, values) for name, (distances, values) in curves.items()}, "mm"
            )

    def _line(self, result: Image) -> Any:
        for layer in filter(is_shapes, reversed(self.viewer.layers)):
            if lines := [
                vertices
                for vertices, kind in zip(layer.data, layer.shape_type, strict=False)
                if kind == "line"
            ]:
                return placement_of(layer).of(lines[-1])
        y = result.grid.y[result.data.sum(axis=1).argmax()]
        return (result.grid.x[0], y), (result.grid.x[-1], y)

    def _train(self) -> None:
        bring_up(self.viewer, "Training").train_for(self.source.chosen())


class LimitedViewWidget(CorrectionWidget):
    """The same, with the models for a line or a short arc."""

    limited = True


def _suits(name: str, limited: bool) -> bool:
    try:
        return (model_card(name).recipe.architecture.view in LIMITED_VIEWS) == limited
    except PatsrError:  # choosing it will say what is wrong
        return True
