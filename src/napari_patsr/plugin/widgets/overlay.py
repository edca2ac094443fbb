"""A correction's layers, the buttons that flip between them, and their profile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, get_args

import numpy as np
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ...analysis.resolution import profile
from ...core.image import Image
from ...core.stacks import frames_of, residual_of
from ..forms.layer_choices import LayerChoice
from ..forms.layout import button, row
from ..jobs import Jobs
from ..layers.appearance import (
    AMPLITUDES,
    DISTANCE,
    MM,
    LayerData,
    illustration_data,
    layer_data,
    residual_data,
)
from ..layers.conversion import shapes_of
from ..layers.depth import show_depth
from ..layers.display import look_at
from ..layers.metadata import RESIDUAL, SCRIPT, STACK, Layer, Viewer, is_shapes, ultrasound_for
from ..layers.results import place_result, show_alone
from ..layers.sliders import frame_in_view
from ..state.correction import Outcome, Role
from .plot import Plot

_INPUT_OPACITY = 0.6  # a judgement, by eye: the result shows through it


class Overlay(QWidget):
    """Lays a result over its input and the layer that is chosen as the `truth`.

    Attributes
    ----------
    layers
        By their role.
    outcome
        What they show, once they all do.
    """

    def __init__(self, viewer: Viewer, truth: LayerChoice, jobs: Jobs) -> None:
        super().__init__()
        self._viewer = viewer
        self._truth = truth
        self.layers: dict[Role, Layer] = {}
        self.outcome: Outcome | None = None
        self._ultrasound: Layer = None
        self.plot = Plot("Along the last line drawn, or else the brightest row, at one peak", after=jobs)
        self.flips = {
            role: button(role, partial(self.flip, role), f"Show the {role.lower()} alone")
            for role in get_args(Role)
        }
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(row(*self.flips.values(), button("All", partial(self.flip, None)), even=True).native)
        layout.addWidget(self.plot)
        self.hide()

    @property
    def result(self) -> Layer:
        """The result's layer, if it is there."""
        return layer if (layer := self.layers.get("Result")) in self._viewer.layers else None

    def forget(self) -> None:
        """Let go of the last outcome. Its layers stay."""
        self.outcome = None
        self.plot.draw({})
        self.hide()

    def lay(self, outcome: Outcome, source: Layer, script: Callable[[], str]) -> Iterator[None]:
        """Show the `outcome` of correcting the layer `source`, a layer at a time."""
        self._ultrasound = ultrasound_for(self._viewer, source)
        self.layers = {role: layer for role, layer in self.layers.items() if role in outcome.images}
        for role in outcome.images:
            if role == "Residual" and self.result is None:  # which the user has just deleted
                break
            before = self.layers.get(role)
            self.layers[role] = layer = self._place(outcome, role, source, script)
            if layer is not before or not outcome.stack:  # a slider's frames change together
                yield
        is_first = self.outcome is None
        self.outcome = outcome
        if is_first and self.result is not None:
            self.flip(None)
            self.flips["Truth"].setEnabled("Truth" in outcome.scaled)
            self.flips["Input"].setEnabled("Input" in self.layers)
            self.flips["Residual"].setEnabled("Residual" in self.layers)
            self.show()
            self._viewer.layers.selection.active = self.result
            depth = show_depth(self._viewer, self.result, outcome.images["Result"].grid)
            look_at(self._viewer, [*depth, self.result])

    def _place(self, outcome: Outcome, role: Role, source: Layer, script: Callable[[], str]) -> Layer:
        if role == "Residual":
            data, look, kind = residual_data(outcome.images[role], outcome.images["Result"])
            if stack := outcome.stack:
                look["metadata"][STACK] = lambda: residual_of(stack())
            layer = place_result(self._viewer, (data, look, kind), self.layers["Result"], RESIDUAL)
            if layer is not self.layers.get(role):
                layer.colorbar.visible = True
            return layer
        data, look, kind = _described(outcome, role, over_ultrasound=self._ultrasound is not None)
        if role == "Result":
            look["metadata"] |= {STACK: outcome.stack, SCRIPT: script}
        return place_result(self._viewer, (data, look, kind), source, _method(outcome, role))

    def blank(self) -> None:
        """Empty the result and its residual, where they would show another frame's."""
        for role, layer in self.layers.items():
            if role in ("Result", "Residual") and layer in self._viewer.layers:
                layer.data = np.zeros_like(layer.data)

    def flip(self, role: Role | None) -> None:
        """Show one of the images alone, or with None the result over the input and the truth."""
        ours = {**self.layers, "Truth": self._truth.value}
        roles: list[Role] = [role] if role else ["Input", "Result"]
        wanted = [ours[name] for name in roles if ours.get(name) in self._viewer.layers]
        beneath = self._ultrasound if ours["Truth"] is None else ours["Truth"]
        if role or beneath not in self._viewer.layers:
            beneath = None
        if wanted:
            show_alone(self._viewer, wanted, beneath)
        if role and role != "Truth" and ours["Truth"] is not None:
            ours["Truth"].visible = False  # which may be a picture of the user's

    def profile(self) -> None:
        """Plot the frame in view along the last line drawn, or else along the brightest row."""
        if self.outcome is None or self.result is None:
            return
        index = frame_in_view(self._viewer, self.result)
        frames = {
            role: frames_of(one)(index) if one.axes else one for role, one in self.outcome.scaled.items()
        }
        line = self._line(frames["Result"])
        profiles = {role.lower(): profile(image, *line) for role, image in frames.items()}
        curves = {name: (along * MM, values) for name, (along, values) in profiles.items()}
        self.plot.draw(curves, DISTANCE, AMPLITUDES["arbitrary"])

    def _line(self, result: Image) -> Any:
        for layer in filter(is_shapes, reversed(self._viewer.layers)):
            shapes = shapes_of(layer) if "line" in layer.shape_type else []  # others need no scale
            if lines := [shape.vertices for shape in shapes if shape.kind == "line"]:
                return lines[-1]
        y = result.grid.y[result.data.sum(axis=1).argmax()]
        return (result.grid.x[0], y), (result.grid.x[-1], y)


def _method(outcome: Outcome, role: Role) -> str:
    """Return what tells an image from the others of its scan. Each model's result has a layer of its own.

    One that no network made takes its method's layer, which Back-projection also draws in.
    """
    report = outcome.images[role].report
    if report and report.verdict == "physical" and report.method:
        return report.method
    return f"{role} of {report.model}" if report else role


def _described(outcome: Outcome, role: Role, *, over_ultrasound: bool) -> LayerData:
    image = outcome.images[role]
    if role == "Difference":
        limit = float(np.abs(outcome.scaled.get("Truth", outcome.scaled["Result"]).data).max()) or 1
        return illustration_data(
            image,
            role,
            colormap="twilight_shifted",
            blending="translucent",
            contrast_limits=(-limit, limit),
            visible=False,
        )
    if role == "Input":
        data, look, kind = layer_data(image, "Before correction")
        return data, look | {"colormap": "bop blue", "blending": "additive", "opacity": _INPUT_OPACITY}, kind
    data, look, kind = layer_data(
        image, over_truth="Truth" in outcome.scaled, over_ultrasound=over_ultrasound
    )
    if image.report and image.report.verdict != "physical":
        look["name"] += f" by {image.report.model}"
    return data, look | {"blending": "additive"}, kind  # to its input
