"""The Measure widget."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from qtpy.QtCore import QTimer

from ...analysis.regions import contrast_to_noise
from ...analysis.resolution import fwhm, profile
from ...analysis.scores import compare
from ...core import units
from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...core.image import Image
from ..forms.controls import Form, LayerChoice, Note, button, row
from ..layers.appearance import MM
from ..layers.conversion import image_in_view, placement_of
from ..layers.display import Layer, Viewer, is_picture, is_reconstruction, is_shapes, truths
from ..layers.scripts import layer_code
from ..state.shape_masks import shape_mask
from .panel import Panel
from .plot import Plot

_HINT = "Draw a line across a feature for its FWHM, or a region for its CNR and a second as the background."


class _Shape(NamedTuple):
    vertices: Floats
    kind: str


class _Report(NamedTuple):
    text: str
    curves: dict[str, tuple[Floats, Floats]]


class MeasureWidget(Panel):
    """Scores an image against a truth, and measures it along lines and in regions, live."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.image = LayerChoice(self.viewer, is_picture, {})
        self.truth = LayerChoice(self.viewer, is_picture, {"None": None})
        self.shapes = LayerChoice(self.viewer, is_shapes, {"None": None})
        self.report = Note()
        self.plot = Plot()
        tools = row(
            button("Draw a line", lambda: self.draw("line")),
            button("Draw a region", lambda: self.draw("ellipse")),
            even=True,
        )
        rows = {"Image": self.image, "Truth": self.truth, "Shapes": self.shapes, "_": tools}
        self.copy_button = button("Copy as Python", self._copy)
        self.lay_out(Form(rows), self.report, self.plot, self.copy_button)
        self._soon = QTimer(self)
        self._soon.setSingleShot(True)
        self._soon.timeout.connect(self.measure)
        for layer in self.viewer.layers:
            self.layer_added(layer)
        for choice in (self.image, self.truth, self.shapes):
            choice.changed.connect(self._later)
        self.follow(self.viewer.dims.events.current_step, self._later)
        self._later()

    def draw(self, kind: str) -> None:
        """Let the user draw a shape of this `kind` over the image."""
        if (layer := self.shapes.chosen()) is None:
            layer = self.viewer.add_shapes(
                name="Measurements",
                units=("mm", "mm"),
                edge_width=0.08,
                edge_color="yellow",
                face_color="transparent",
            )
        self.viewer.layers.selection.active = layer
        layer.mode = f"add_{kind}"

    def layer_added(self, layer: Layer) -> None:
        """Turn to a new result, truth or shapes layer."""
        if is_reconstruction(layer):
            self.image.put(layer)
        elif is_shapes(layer):
            self.shapes.put(layer)
        elif layer in truths(self.viewer):
            self.truth.put(layer)
        self._later()

    def layer_edited(self, layer: Layer) -> None:
        """Measure again."""
        if layer in (self.image.chosen(), self.truth.chosen(), self.shapes.chosen()):
            self._later()

    def measure(self) -> None:
        """Measure the frame in view, in the background."""
        if (layer := self.image.chosen()) is None:
            self._show(_Report("", {}))
            return
        with self.refusals():
            image = image_in_view(self.viewer, layer)
            other = self.truth.chosen()
            truth = None if other in (None, layer) else image_in_view(self.viewer, other)
            shapes = self._drawn()
            self.jobs.submit(lambda _: _report(image, truth, shapes), self._show, keep_running=True)

    def _later(self, *_: object) -> None:
        if not self._soon.isActive():
            self._soon.start(100)

    def _drawn(self) -> list[_Shape]:
        if (layer := self.shapes.chosen()) is None:
            return []
        placement = placement_of(layer)
        return [
            _Shape(placement.of(vertices), kind)
            for vertices, kind in zip(layer.data, layer.shape_type, strict=False)
        ]

    def _show(self, report: _Report) -> None:
        self.report.setText(report.text)
        self.plot.draw(report.curves, "mm")
        self.say("")

    def _copy(self) -> None:
        with self.refusals():
            if self.image.chosen() is None:
                raise PatsrError("There is no image to measure.")
            lines = ["import napari_patsr as pat", "", f"image = {layer_code(self.image.chosen().name)}"]
            if self.truth.chosen() is not None:
                lines.append(f"print(pat.compare(image, {layer_code(self.truth.chosen().name)}))")
            for vertices, kind in self._drawn():
                if kind == "line":
                    lines.append(
                        "print(pat.fwhm(image, {}, {}))".format(*map(tuple, vertices.round(9).tolist()))
                    )
            self.copy("\n".join([*lines, ""]))


def _report(image: Image, truth: Image | None, shapes: list[_Shape]) -> _Report:
    lines = []
    curves = {}

    def add(label: str, value: Callable[[], str]) -> None:
        try:
            lines.append(label + value())
        except PatsrError as error:
            lines.append(f"{label}{error}")

    def width(name: str, vertices: Floats) -> str:
        start, stop = map(tuple, vertices)
        distances, values = profile(image, start, stop)
        curves[name] = distances * MM, values
        return f"FWHM {units.SPACING.spell(fwhm(image, start, stop))}"

    if truth is not None:
        add("", lambda: str(compare(image, truth)))
    for i, line in enumerate((shape for shape in shapes if shape.kind == "line"), 1):
        add(f"Line {i}: ", partial(width, f"line {i}", line.vertices))
    if masks := [shape_mask(*shape, image.grid) for shape in shapes if shape.kind not in ("line", "path")][
        :2
    ]:
        against = "the second" if len(masks) > 1 else "the rest"
        add(f"First region against {against}: ", lambda: f"CNR {contrast_to_noise(image, *masks):.2f}")
    return _Report("\n\n".join(lines + [_HINT] * (not shapes)), curves)
