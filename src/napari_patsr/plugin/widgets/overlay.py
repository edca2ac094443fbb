"""A correction's layers, the buttons that flip between them, and their profile."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from ...analysis.resolution import profile
from ...core.image import Image
from ...core.stacks import frames_of
from ..forms.controls import Form, LayerChoice, button, row
from ..layers.appearance import AID, MM, SCRIPT, STACK, LayerData, aid_data, layer_data
from ..layers.conversion import placement_of
from ..layers.display import (
    Layer,
    Viewer,
    frame_in_view,
    is_reconstruction,
    is_shapes,
    look_at,
    place,
)
from ..state.correction import Outcome
from .plot import Plot

_ROLES = ("Input", "Result", "Truth", "Difference")


class Overlay(Form):
    """Lays a result over its input and the layer that is chosen as the `truth`.

    Attributes
    ----------
    layers
        By their role.
    outcome
        What they show, once they all do.
    """

    def __init__(self, viewer: Viewer, truth: LayerChoice) -> None:
        self._viewer = viewer
        self._truth = truth
        self.layers: dict[str, Layer] = {}
        self.outcome: Outcome | None = None
        self.plot = Plot("Along the last line drawn, or else the brightest row")
        self.flips = {
            role: button(role, partial(self.flip, role), f"Show the {role.lower()} alone") for role in _ROLES
        }
        super().__init__(
            {
                "_": row(*self.flips.values(), button("All", partial(self.flip, None)), even=True),
                "_p": self.plot,
            }
        )
        self.hide()

    @property
    def result(self) -> Layer:
        """The result's layer, if it is there."""
        return layer if (layer := self.layers.get("Result")) in self._viewer.layers else None

    def lay(self, outcome: Outcome, script: Callable[[], str]) -> Iterator[None]:
        """Show an `outcome`, a layer at a time."""
        if "Input" not in outcome.images:
            self.layers.pop("Input", None)
        for role in outcome.images:
            data, look, kind = _described(outcome, role)
            look["metadata"] |= {STACK: outcome.stack, SCRIPT: script} if role == "Result" else {}
            before = self.layers.get(role)
            self.layers[role] = layer = place(self._viewer, (data, look, kind), before)
            if role == "Result" and layer.name.split(" [")[0] != look["name"]:  # the name carries the verdict
                layer.name = look["name"]
            if layer is not before or not outcome.stack:  # a slider's frames change together
                yield
        first = self.outcome is None
        self.outcome = outcome
        if first and self.result is not None:
            self.flip(None)
            self.flips["Truth"].setEnabled("Truth" in outcome.scaled)
            self.flips["Input"].setEnabled("Input" in self.layers)
            self.show()
            self._viewer.layers.selection.active = self.result
            look_at(self._viewer, [self.result])

    def flip(self, role: str | None) -> None:
        """Show one of the images alone, or with None the result over the input and the truth."""
        ours = self.layers | ({} if self._truth.chosen() is None else {"Truth": self._truth.chosen()})
        wanted = [
            layer for name, layer in ours.items() if name == role or (not role and name != "Difference")
        ]
        for layer in self._viewer.layers:
            competes = (
                layer in ours.values() or is_reconstruction(layer) or layer.metadata.get(AID) == "Difference"
            )
            if competes and layer.visible != (layer in wanted):
                layer.visible = layer in wanted

    def profile(self) -> None:
        """Plot the frame in view along the last line drawn, or else along the brightest row."""
        if self.outcome is None or self.result is None:
            return
        index = frame_in_view(self._viewer, self.result)
        frames = {
            role: frames_of(one)(index) if one.axes else one for role, one in self.outcome.scaled.items()
        }
        line = self._line(frames["Result"])
        curves = {role.lower(): profile(image, *line) for role, image in frames.items()}
        self.plot.draw({name: (along * MM, values) for name, (along, values) in curves.items()}, "mm")

    def _line(self, result: Image) -> Any:
        for layer in filter(is_shapes, reversed(self._viewer.layers)):
            if lines := [
                ends for ends, kind in zip(layer.data, layer.shape_type, strict=False) if kind == "line"
            ]:
                return placement_of(layer).of(lines[-1])
        y = result.grid.y[result.data.sum(axis=1).argmax()]
        return (result.grid.x[0], y), (result.grid.x[-1], y)


def _described(outcome: Outcome, role: str) -> LayerData:
    image = outcome.images[role]
    if role == "Difference":
        limit = float(np.abs(outcome.scaled.get("Truth", outcome.scaled["Result"]).data).max()) or 1
        colours = {
            "colormap": "twilight_shifted",
            "blending": "translucent",
            "contrast_limits": (-limit, limit),
        }
        return aid_data(image, role, **colours, visible=False)
    if role == "Input":
        data, look, kind = layer_data(image, "Before correction")
        return data, look | {"colormap": "bop blue", "opacity": 0.6}, kind
    return layer_data(image, over_truth="Truth" in outcome.scaled)
