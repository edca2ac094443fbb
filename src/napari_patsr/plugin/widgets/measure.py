"""The Measure widget."""

from qtpy.QtCore import QTimer

from ...core.errors import PatsrError
from ..forms.controls import put
from ..forms.layer_choices import NONE
from ..forms.layout import Form, Note, button, row
from ..layers.appearance import AMPLITUDES, DISTANCE, MM
from ..layers.conversion import image_in_view, shapes_of
from ..layers.metadata import (
    Layer,
    Viewer,
    could_be_input,
    is_picture,
    is_reconstruction,
    is_shapes,
    is_truth,
)
from ..layers.scripts import layer_code
from ..state.measurement import Measurement, Shape, measure
from .panel import Panel
from .plot import Plot

_INTERVAL = 100  # ms between measurements while a shape is dragged. A judgement.
_EDGE_WIDTH = 0.08  # mm: half a pixel of the paper's grid, so that a line hides little


class MeasureWidget(Panel):
    """Scores an image against a truth, and measures it along lines and in regions, live."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = self.layer_choices.add("Image", is_picture)
        self.truth = self.layer_choices.add("Truth", could_be_input, NONE)
        self.shapes = self.layer_choices.add("Shapes", is_shapes, NONE)
        self.report = Note()
        self.plot = Plot("The image along each line")
        self.copy_button = button("Copy as Python", self._copy)
        tools = row(
            button("Draw a line", lambda: self.draw("line")),
            button("Draw a region", lambda: self.draw("ellipse")),
            even=True,
        )
        layers = Form(self.image, self.truth, self.shapes)
        self.lay_out(layers, tools, self.report, self.plot, self.copy_button)
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.measure)
        for layer in self.viewer.layers:
            self.layer_added(layer)
        layers.changed.connect(self._measure_soon)
        self.follow(self.viewer.dims.events.current_step, self._measure_soon)
        self._measure_soon()

    def draw(self, kind: str) -> None:
        """Let the user draw a shape of this `kind` over the image."""
        if (layer := self.shapes.value) is None:
            layer = self.viewer.add_shapes(
                name="Measurements",
                units=("mm", "mm"),
                edge_width=_EDGE_WIDTH,
                edge_color="yellow",
                face_color="transparent",
            )
        self.viewer.layers.selection.active = layer
        layer.mode = f"add_{kind}"

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new result, truth or shapes layer."""
        if is_reconstruction(layer):
            put(self.image, layer)
        elif is_shapes(layer):
            put(self.shapes, layer)
        elif is_truth(layer):
            put(self.truth, layer)
        self._measure_soon()

    def layer_edited(self, layer: Layer) -> None:
        """Measure again."""
        if layer in (self.image.value, self.truth.value, self.shapes.value):
            self._measure_soon()

    def measure(self) -> None:
        """Measure the frame in view, in the background."""
        if (layer := self.image.value) is None:
            self._show(Measurement("", {}, "arbitrary"))
            return
        with self.refusals():
            image = image_in_view(self.viewer, layer)
            other = self.truth.value
            truth = None if other in (None, layer) else image_in_view(self.viewer, other)
            shapes = self._drawn()
            self.jobs.submit(lambda _: measure(image, truth, shapes), self._show, keep_running=True)

    def _measure_soon(self, _: object = None) -> None:
        if not self._soon.isActive():
            self._soon.start(_INTERVAL)

    def _drawn(self) -> list[Shape]:
        return [] if self.shapes.value is None else shapes_of(self.shapes.value)

    def _show(self, measured: Measurement) -> None:
        self.report.setText(measured.text)
        curves = {name: (along * MM, values) for name, (along, values) in measured.profiles.items()}
        self.plot.draw(curves, DISTANCE, AMPLITUDES[measured.unit])
        self.say("")

    def _copy(self) -> None:
        with self.refusals():
            if self.image.value is None:
                raise PatsrError("There is no image to measure.")
            lines = ["import napari_patsr as pat", "", f"image = {layer_code(self.image.value.name)}"]
            if self.truth.value is not None:
                lines.append(f"print(pat.compare(image, {layer_code(self.truth.value.name)}))")
            for vertices, kind in self._drawn():
                if kind == "line":
                    start, stop = map(tuple, vertices.round(9).tolist())
                    lines.append(f"print(pat.fwhm(image, {start}, {stop}))")
            self.copy("\n".join([*lines, ""]))
