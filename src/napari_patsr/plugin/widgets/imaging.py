"""What the widgets that image a sinogram layer live have in common."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from qtpy.QtGui import QShowEvent
from qtpy.QtWidgets import QFileDialog

from ...calibration.autofocus import UNKNOWNS, Focus, autofocus
from ...calibration.manual import calibrate
from ...core import paper
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.progress import Progress
from ...core.scan import Scan
from ...io.recording import Recording
from ...io.registry import suffixes
from ..forms.controls import LayerChoice, Quantity, Slider, button
from ..forms.rig import RigForm
from ..layers.appearance import KEY, SCRIPT, STACK, LayerData, detectors_data, layer_data
from ..layers.conversion import signals_of
from ..layers.display import Layer, Viewer, frame_in_view, is_sinogram, item_of, look_at, place
from ..layers.scripts import script_for
from ..reader import read_layers
from ..state.preview import Preview, Request
from .panel import Panel
from .plot import Plot

_RESULT = "patsr result"  # in a sinogram's metadata: the id of the layer with its image


class Frame(NamedTuple):
    """An image, with the scan as described and what makes the whole of a long stack."""

    request: Request
    raw: Scan
    image: Image
    stack: Callable[[], Image] | None


class ImagingPanel(Panel):
    """Images the chosen sinogram on the rig that its controls describe, and tells the layer of that rig."""

    _follows_edits = True  # whether to image a sinogram anew when its data change

    def __init__(self, viewer: Viewer, rig: RigForm, radius: Quantity) -> None:
        super().__init__(viewer)
        self._preview = Preview()
        self._source: Scan | Recording | None = None
        self._settled = paper.RADIUS  # the radius that the scan is cleaned at; the slider moves away from it
        self._frame: Frame | None = None
        self._truth: Image | None = None
        self._detectors: Layer = None
        self._solved = "radius"
        self._known: tuple[object, object] = None, None  # the layer's data and item, as this widget left them
        self._placing = False

        self.scan = LayerChoice(self.viewer, is_sinogram, {})
        self.rig = rig
        self.radius = Slider(radius, lambda mm: (0.8 * mm, 1.2 * mm) if mm else (10, 80))
        self.focus_button = button(
            "Autofocus", self.autofocus, "Find the value that brings the scan into focus"
        )
        self.detectors_button = button(
            "Show the detectors", self.show_detectors, "A wrong direction of turn mirrors the image"
        )
        self.curve = Plot("Click to try a value")
        self.copy_button = button("Copy as Python", self._copy)
        self.scan.changed.connect(self._on_choice)
        self.radius.moved.connect(partial(self.reconstruct, sliding=True))
        self.curve.picked.connect(self._pick)
        self.rig.changed.connect(self._on_rig)
        self.follow(self.viewer.dims.events.current_step, self._on_step)

    @property
    def result(self) -> Layer:
        """The layer that shows the chosen scan's image, if there is one."""
        wanted = None if self.scan.chosen() is None else self.scan.chosen().metadata.get(_RESULT)
        return next((layer for layer in self.viewer.layers if layer.unique_id == wanted), None)

    def reconstruct(self, *, sliding: bool = False, message: str = "") -> None:
        """Form the image in the background, and put it in its layer."""
        with self.refusals():
            request = self._image_request(sliding)
            preview = self._preview

            def work(progress: Progress) -> Frame:
                return Frame(
                    request, preview.raw(request), preview.image(request, progress), preview.stack(request)
                )

            self.jobs.submit(work, partial(self._show, message), keep_running=sliding and request.is_quick)
            self.curve.mark(self._control().value())

    def autofocus(self) -> None:
        """Find the focus in the background. If there is none, nothing changes."""
        with self.refusals():
            how = self._focus_arguments()
            preview = self._preview
            request = self._request().for_autofocus(
                every_channel=bool(how.get("transducers") or self.rig.offsets)
            )
            self.say("Focusing…")
            self.jobs.submit(
                lambda _: autofocus(
                    request.raw() if request.cleaning is None else preview.scan(request), **how
                ),
                self._focused,
            )

    def show_detectors(self) -> None:
        """Add a layer of the detectors, with the first one and the direction of turn marked."""
        with self.refusals():
            detectors = self._request().for_autofocus().raw().detectors
            self._detectors = place(self.viewer, detectors_data(detectors), self._detectors)
            look_at(self.viewer, [self._detectors, *filter(None, [self.result])])

    def open(self, path: str | None = None, **layout: Any) -> None:
        """Read a file or a folder in the background, by default one that the user picks."""
        patterns = " ".join(f"*{suffix}" for suffix in suffixes())
        kinds = "All files (*)" if layout.get("dtype") else f"Scans and images ({patterns});;All files (*)"
        if path := path or QFileDialog.getOpenFileName(self, "Open a scan", "", kinds)[0]:
            self.say("Reading…")
            self.jobs.submit(lambda _: read_layers(path, **layout), self._opened)

    def layer_added(self, layer: Layer) -> None:
        """Turn to a scan that was just opened or simulated."""
        if is_sinogram(layer) and layer != self.scan.chosen() and not self._placing:
            self.scan.put(layer)
            self._load()

    def layer_edited(self, layer: Layer) -> None:
        """Follow a scan that was simulated again, or that another widget arranged anew."""
        if layer == self.scan.chosen() and self._known[0] is not layer.data and not self._placing:
            shown = (
                self._frame is not None and self.result is not None and (self.isVisible() or not self._docked)
            )
            self._load()
            if shown and self._follows_edits:
                self.reconstruct()

    def showEvent(self, event: QShowEvent | None) -> None:
        """Take on what another widget did to the rig meanwhile."""
        super().showEvent(event)
        if (layer := self.scan.chosen()) is not None and item_of(layer) is not self._known[1]:
            self._load()

    def _opened(self, found: list[LayerData]) -> Iterator[None]:
        self.say("")
        layers = []
        for one in found:
            yield
            layers.append(place(self.viewer, one))
            look_at(self.viewer, layers)

    def _focus_arguments(self) -> dict[str, Any]:
        return {}

    def _request(self) -> Request:
        if self._source is None:
            raise PatsrError("There is no scan. Open one, or make one with the Simulator.")
        rig = self.rig.timing() | {"detectors": self.rig.detectors(self._settled)}
        radius = self.radius.box.si() if self.rig.has_radius else None
        return Request(self._source, rig, radius, frame_in_view(self.viewer, self.scan.chosen()))

    def _image_request(self, sliding: bool) -> Request:
        return self._request()

    def _on_choice(self) -> None:
        if not self._placing:
            self._load()

    def _load(self) -> None:
        """Forget the last scan, and take the chosen one."""
        self.jobs.cancel()
        layer = self.scan.chosen()
        self._preview = Preview()
        self._source = None
        self._frame = None
        self.curve.draw({})
        self.copy_button.setEnabled(False)
        self.say("")
        with self.refusals():
            if layer is not None and (source := signals_of(layer)) is not None:
                self._known = layer.data, item_of(layer)
                self._take(layer, source)
                self._settled = self.radius.box.si()
        self._arrange()

    def _take(self, layer: Layer, source: Scan | Recording) -> None:
        """Show the rig of a newly chosen `layer`, and set the source."""
        raise NotImplementedError

    def _arrange(self) -> None:
        """Show only the controls that apply."""

    def _on_rig(self) -> None:
        self._settled = self.radius.box.si()
        self._arrange()
        self.reconstruct()

    def _on_step(self, _: object) -> None:
        frame = self._frame
        layer = self.result
        if (
            frame
            and frame.stack
            and layer is not None
            and item_of(layer) is frame.image
            and self._moved(frame)
        ):
            self.reconstruct(sliding=True)

    def _moved(self, frame: Frame) -> bool:
        return self.jobs.running or frame.request.frame != frame_in_view(self.viewer, self.scan.chosen())

    def _control(self) -> Quantity:
        control: Quantity = self.radius.box if self._solved == "radius" else getattr(self.rig, self._solved)
        return control

    def _pick(self, value: float) -> None:
        self._control().setValue(value)

    def _focused(self, focus: Focus) -> None:
        self._solved = focus.solved
        kind = UNKNOWNS[focus.solved]
        self.rig.fill({focus.solved: getattr(focus, focus.solved)})
        self.radius.put(focus.radius)
        self._settled = focus.radius
        self.rig.offsets = getattr(focus.scan.detectors, "offsets", ())
        self.curve.draw(
            {"focus": (focus.curve.values / kind.scale, focus.curve.scores)}, kind.shown or kind.unit
        )
        self.reconstruct(message=f"Focused: {focus}.")

    def _show(self, message: str, frame: Frame) -> None:
        before = self._frame
        shown = self.result
        self._frame = frame
        if frame.request.rig["time_offset"] is None:
            self.rig.time_offset.put(frame.raw.time_offset)
        sinogram = self._tell(frame, changed=before is None or before.raw is not frame.raw)
        described = layer_data(frame.image, over_truth=self._truth is not None)
        described[1]["metadata"] |= {STACK: frame.stack, SCRIPT: self._script_of(frame, sinogram)}
        layer = place(self.viewer, described, shown)
        sinogram.metadata[_RESULT] = layer.unique_id
        if shown is None or before is None or before.image.grid != frame.image.grid:
            look_at(self.viewer, [layer])
        self.copy_button.setEnabled(True)
        self.say(message)

    def _tell(self, frame: Frame, *, changed: bool) -> Layer:
        """Give the sinogram's layer the rig, for the console and the other widgets."""
        sinogram = self.scan.chosen()
        raw = frame.raw
        if changed:
            self._placing = True
            try:
                data, look, kind = layer_data(raw, sinogram.name)
                look["metadata"] = dict(sinogram.metadata) | look["metadata"]
                sinogram = place(self.viewer, (data, look, kind), sinogram)
                self.scan.put(sinogram)
            finally:
                self._placing = False
        if (radius := frame.request.radius) and (circle := raw.detectors.circle):
            sinogram.metadata[KEY] = (
                raw if abs(circle.radius - radius) < 1e-12 else calibrate(raw, radius=radius)
            )
        self._known = sinogram.data, item_of(sinogram)
        return sinogram

    def _script_of(self, frame: Frame, sinogram: Layer) -> Callable[[], str]:
        """Return what writes the script for a frame's image."""
        known = len(frame.raw.settings.steps)
        return script_for(frame.image.settings, self.viewer, sinogram, known, self._preamble(frame))

    def _copy(self) -> None:
        if self._frame:
            self.copy(self._script_of(self._frame, self.scan.chosen())())

    def _preamble(self, frame: Frame) -> str:
        return ""
