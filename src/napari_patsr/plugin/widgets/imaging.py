"""What the widgets that image a sinogram layer live have in common."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from ...calibration.autofocus import AutofocusOptions, Focus
from ...core.detectors import Ring
from ...core.errors import PatsrError
from ...core.scan import Scan
from ...io.description import Description, ReadOptions
from ...io.recording import Recording
from ...io.registry import suffixes
from ..forms.controls import Slider, declared, put
from ..forms.layout import button
from ..forms.number import Number, unit_of
from ..forms.rig import RigForm
from ..layers.appearance import LayerData, detectors_data, layer_data, method_title
from ..layers.conversion import signals_of
from ..layers.depth import show_depth
from ..layers.display import look_at, overwrite, place
from ..layers.metadata import (
    ITEM,
    ORIGINAL,
    SCRIPT,
    STACK,
    Layer,
    Viewer,
    is_sinogram,
    item_of,
    ultrasound_for,
)
from ..layers.results import hand_over, place_result, result_of, show_alone
from ..layers.scripts import script_for
from ..layers.sliders import frame_in_view
from ..reader import read_layers
from ..state.preview import Frame, Preview, Request, has_slices
from .panel import Panel
from .plot import Plot

_RADIUS_SPAN = 0.2  # the slider reaches this share to either side. A judgement: a guess is seldom worse.
_ANY_RADIUS = (10e-3, 80e-3)  # m: its span until there is a radius


class ImagingPanel(Panel):
    """Images the chosen sinogram on the rig that its controls describe, and tells the layer of that rig.

    Parameters
    ----------
    viewer
        Whose layers it works on.
    radius
        To start with, in metres.
    """

    _follows_edits = True  # whether to image a sinogram anew when its data change

    def __init__(self, viewer: Viewer, radius: float | None) -> None:
        super().__init__(viewer)
        self._preview = Preview()
        self._source: Scan | Recording | None = None
        self._settled = radius  # that the scan is cleaned at; the slider moves away from it
        self._frame: Frame | None = None
        self._detectors: Layer = None
        self._known_data: object = None  # the layer's, as this widget left it
        self._known_item: object = None
        self._placing = False
        self._last_beneath: Layer = None
        self._method = "auto"  # of the image that was last shown

        self.scan = self.layer_choices.add("Scan", is_sinogram)
        self.rig = RigForm()
        self.radius = Slider(declared(Ring, "radius", default=radius), _radius_span)
        self._solved: Number = self.radius.box  # the control of what autofocus last found
        self.focus_button = button(
            "Autofocus", self.autofocus, "Find the value that brings the scan into focus"
        )
        self.detectors_button = button(
            "Show the detectors", self.show_detectors, "A wrong direction of rotation mirrors the image"
        )
        self.reset_button = button("Reset the rig", self.reset, "Go back to what the scan came with")
        self.curve = Plot("Click to try a value", after=self.jobs)
        self.copy_button = button("Copy as Python", self._copy)
        self.scan.changed.connect(self._on_choice)
        self.radius.changed.connect(self._on_slide)
        self.curve.picked.connect(self._on_pick)
        self.rig.changed.connect(self._on_rig)
        self.follow(self.viewer.dims.events.current_step, self._on_step)
        self.follow(self.viewer.dims.events.ndisplay, self._on_view)

    @property
    def result(self) -> Layer:
        """The layer that shows the chosen scan's image, if there is one."""
        sinogram = self.scan.value
        return None if sinogram is None else result_of(self.viewer, sinogram, self._method)

    def reconstruct(self, *, sliding: bool = False, message: str = "") -> None:
        """Form the image in the background, and put it in its layer."""
        with self.refusals():
            request = replace(self._image_request(sliding), volume=self.viewer.dims.ndisplay == 3)
            work = partial(self._preview.frame, request)
            self.jobs.submit(work, partial(self._show, message), keep_running=sliding and request.is_quick)
            value = self._solved.value
            self.curve.mark(None if value is None else value / self._solved.quantity.scale)

    def autofocus(self, options: AutofocusOptions | None = None) -> None:
        """Find the focus in the background. If there is none, nothing changes."""
        with self.refusals():
            options = options or self._autofocus_options()
            search = partial(self._preview.focus, self._focus_request(options), options)
            self.say("Focusing…")
            self.jobs.submit(lambda _: search(), self._focused)

    def reset(self) -> None:
        """Undo all calibration of the chosen scan."""
        if (sinogram := self.scan.value) is None:
            return
        original = sinogram.metadata[ORIGINAL]
        self._redraw_sinogram(sinogram, original)
        self._load()
        if isinstance(original, Scan):
            self.reconstruct(message="The rig is the scan's own again.")

    def show_detectors(self) -> None:
        """Add a layer of the detectors, with the first one and the direction of rotation marked."""
        with self.refusals():
            detectors = self._request().settled().raw().detectors
            self._detectors = place(self.viewer, detectors_data(detectors), self._detectors)
            look_at(self.viewer, [self._detectors, *filter(None, [self.result])])

    def open(self, path: str | None = None, options: ReadOptions = ReadOptions()) -> None:
        """Read a file or a folder in the background, by default one that the user picks."""
        patterns = " ".join(f"*{suffix}" for suffix in suffixes())
        kinds = "All files (*)" if options.dtype else f"Scans and images ({patterns});;All files (*)"
        if path := path or self.ask_for_file("Open a scan", kinds):
            self.say("Reading…")
            self.jobs.submit(lambda _: read_layers(path, options), self._opened)

    def layer_added(self, layer: Layer) -> None:
        """Switch to a scan that was just opened or simulated."""
        if is_sinogram(layer) and layer != self.scan.value and not self._placing:
            put(self.scan, layer)
            self._load()

    def layer_edited(self, layer: Layer) -> None:
        """Follow a scan that was simulated again, or that another widget arranged anew."""
        if layer != self.scan.value or self._known_data is layer.data or self._placing:
            return
        if (edited := signals_of(layer)) is not item_of(layer):  # by the user, so a reset is not to undo it
            layer.metadata[ORIGINAL] = edited
        was_imaged = self._frame is not None and self.result is not None
        self._load()
        if was_imaged and self._follows_edits:
            self.reconstruct()

    def layer_removed(self, layer: Layer) -> None:
        """Drop what was said of an image that is gone."""
        if self._frame and item_of(layer) is self._frame.image:
            self._forget_image()

    def switched_to(self) -> None:
        """Take on what another widget did to the rig meanwhile."""
        if (layer := self.scan.value) is not None and item_of(layer) is not self._known_item:
            self._load()

    def _autofocus_options(self) -> AutofocusOptions:
        raise NotImplementedError

    def _take(self, layer: Layer, source: Scan | Recording) -> None:
        """Show the rig of a newly chosen `layer`, and set the source."""
        raise NotImplementedError

    def _arrange(self) -> None:
        """Show only the controls that apply."""
        raise NotImplementedError

    def _description(self) -> Description:
        self._settled = self._settled or self.radius.value
        return self.rig.description(self._settled)

    def _request(self) -> Request:
        if self._source is None:
            raise PatsrError("There is no scan. Open one, or make one with the Simulator.")
        radius = self.radius.value if self.rig.has_radius else None
        return Request(self._source, self._description(), radius, frame_in_view(self.viewer, self.scan.value))

    def _image_request(self, sliding: bool) -> Request:
        return self._request()

    def _focus_request(self, options: AutofocusOptions) -> Request:
        return self._request()

    def _opened(self, found: list[LayerData]) -> Iterator[None]:
        self.say("")
        layers = []
        for one in found:
            yield
            layers.append(place(self.viewer, one))
            look_at(self.viewer, layers)
        if any(isinstance(item_of(layer), Scan) for layer in layers):
            self.reconstruct()

    def _load(self) -> None:
        """Forget the last scan, and take the chosen one."""
        self.jobs.cancel()
        layer = self.scan.value
        self._preview = Preview()
        self._source = None
        self._forget_image()
        self.curve.draw({})
        with self.refusals():
            if layer is not None and (source := signals_of(layer)) is not None:
                self._know(layer)
                self._take(layer, source)
                self._settled = self.radius.value
        self._arrange()

    def _forget_image(self) -> None:
        self._frame = None
        self.copy_button.setEnabled(False)
        self.say("")

    def _beneath(self) -> Layer:
        """Return the layer that the image is to lie over, if any."""
        return ultrasound_for(self.viewer, self.scan.value)

    def _know(self, sinogram: Layer) -> None:
        self._known_data = sinogram.data
        self._known_item = item_of(sinogram)

    def _on_choice(self) -> None:
        if not self._placing:
            self._load()

    def _on_slide(self) -> None:
        is_imaging = self.jobs.running
        self.reconstruct(sliding=True)
        if is_imaging:
            self.jobs.wait_briefly()

    def _on_option(self) -> None:
        self.reconstruct()

    def _on_rig(self) -> None:
        self._settled = self.radius.value
        self._arrange()
        self.reconstruct()

    def _on_pick(self, shown: float) -> None:
        with self.refusals():
            self._solved.value = self._solved.quantity.from_shown(self._solved.option.noun, shown)

    def _on_step(self, _: object) -> None:
        """Follow the viewer's sliders: a long stack is imaged a frame at a time."""
        if (frame := self._single_frame()) is None or (self.jobs.running and self._wants_volume(frame)):
            return
        if self.jobs.running or frame.request.frame != frame_in_view(self.viewer, self.scan.value):
            self.reconstruct(sliding=True)

    def _on_view(self, _: object) -> None:
        """Image all the slices of a long stack for the 3D view."""
        if (frame := self._single_frame()) and self._wants_volume(frame):
            self.reconstruct()

    def _single_frame(self) -> Frame | None:
        """Return the frame of a long stack that this widget has in the result's layer, if it has one."""
        frame = self._frame
        layer = self.result
        is_shown = frame and frame.stack and layer is not None and item_of(layer) is frame.image
        return frame if is_shown else None

    def _wants_volume(self, frame: Frame) -> bool:
        return self.viewer.dims.ndisplay == 3 and has_slices(frame.raw)

    def _take_focus(self, focus: Focus) -> Number:
        """Put what was found in the controls, and return the one that the focus curve is of."""
        if focus.radius is not None:
            put(self.radius, focus.radius)
            self._settled = focus.radius
        self.rig.offsets = focus.scan.detectors.offsets
        solved: Number = (
            self.rig[focus.solved] if focus.solved in ("sound_speed", "time_offset") else self.radius.box
        )
        if solved is not self.radius.box:
            put(solved, getattr(focus, focus.solved))
        return solved

    def _focused(self, focus: Focus) -> None:
        self._solved = solved = self._take_focus(focus)
        self.curve.draw(
            {"focus": (focus.curve.values / solved.quantity.scale, focus.curve.scores)},
            f"{solved.label} ({unit_of(solved.quantity)})",
            "Focus score",
        )
        self.reconstruct(message=self._news_of(focus))

    def _news_of(self, focus: Focus) -> str:
        return f"Focused: {focus}."

    def _show(self, message: str, frame: Frame) -> None:
        before = self._frame
        last_shown = self.result
        axes_before = self.viewer.dims.ndim
        self._frame = frame
        self._method = method = frame.request.method
        sinogram = self.scan.value
        if before is None or before.raw is not frame.raw:
            sinogram = self._redraw_sinogram(sinogram, frame.raw)
        sinogram.metadata[ITEM] = frame.calibrated  # for the console and the other widgets
        self._know(sinogram)
        beneath = self._beneath()
        data, look, kind = layer_data(
            frame.image,
            method_title(method),
            over_truth=frame.request.truth is not None,
            over_ultrasound=beneath is not None,
        )
        look["metadata"] |= {STACK: frame.stack, SCRIPT: self._script_of(frame, sinogram)}
        layer = self.result
        if _is_next_draft(frame, before, layer):
            overwrite(layer, (data, look, kind))
        else:
            layer = place_result(self.viewer, (data, look, kind), sinogram, method)
        is_new = before is None or layer is not last_shown
        if is_new or not layer.visible or beneath is not self._last_beneath:
            show_alone(self.viewer, [layer], beneath)
        self._last_beneath = beneath
        is_moved = before is None or before.image.grid != frame.image.grid
        if is_moved or last_shown is None or self.viewer.dims.ndim != axes_before:  # napari zooms out then
            look_at(self.viewer, [*show_depth(self.viewer, layer, frame.image.grid), layer])
        self.copy_button.setEnabled(True)
        self.say(f"{message} {frame.image.findings}".strip())
        # `_on_step` follows only an image that is there, and a slider may have moved while this one was made.
        is_behind = frame.stack is not None and frame.request.frame != frame_in_view(self.viewer, sinogram)
        if is_behind and not self.jobs.running:
            self.reconstruct(sliding=True, message=message)

    def _redraw_sinogram(self, sinogram: Layer, scan: Scan | Recording) -> Layer:
        """Show `scan` in the sinogram's layer, or in one that takes its place if its axes have changed."""
        data, look, kind = layer_data(scan, sinogram.name)
        look["metadata"] = dict(sinogram.metadata) | look["metadata"]
        look["metadata"][ORIGINAL] = sinogram.metadata[ORIGINAL]
        self._placing = True
        try:
            redrawn = place(self.viewer, (data, look, kind), sinogram)
            put(self.scan, redrawn)
        finally:
            self._placing = False
        hand_over(self.viewer, sinogram, redrawn)
        return redrawn

    def _script_of(self, frame: Frame, sinogram: Layer) -> Callable[[], str]:
        """Return what writes the script for a frame's image."""
        known = len(frame.raw.settings.steps)
        settings = frame.image.settings
        if not settings.complete:  # so it starts from the layer, which has the sliders' values
            steps = settings.steps
            settings = replace(settings, steps=(*steps[:known], *frame.settling_steps, *steps[known:]))
        return script_for(settings, self.viewer, sinogram, known)

    def _copy(self) -> None:
        if self._frame:
            self.copy(self._script_of(self._frame, self.scan.value)())


def _is_next_draft(frame: Frame, before: Frame | None, layer: Layer) -> bool:
    """Tell whether a `layer` shows the draft `before` this one, which nobody needs any more."""
    if before is None or layer is None or item_of(layer) is not before.image:
        return False
    is_same_plane = frame.image.grid == before.image.grid and not (frame.image.axes or before.image.axes)
    return frame.is_draft and before.is_draft and is_same_plane


def _radius_span(radius: float | None) -> tuple[float, float]:
    return ((1 - _RADIUS_SPAN) * radius, (1 + _RADIUS_SPAN) * radius) if radius else _ANY_RADIUS
