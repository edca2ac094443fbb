"""The Back-projection widget."""

from dataclasses import replace
from typing import Any

from qtpy.QtCore import QTimer

from ...calibration.autofocus import AID_TO_FOCUS, AutofocusOptions, Focus
from ...core import paper
from ...core.acquisition import Acquisition
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.scan import Scan
from ...io.description import Description
from ...io.recording import Recording
from ...physics.noise import NoiseOptions
from ...reconstruction.registry import METHODS
from ..forms.body import BodyForm, speed_span
from ..forms.controls import Choice, Slider, Switched, declared, put
from ..forms.layer_choices import NONE
from ..forms.layout import Form, button, folded, row
from ..forms.number import Number
from ..forms.options import CleaningForm, Controls, GridForm, MethodForm
from ..forms.tissue import TissueForm
from ..layers.conversion import image_of
from ..layers.metadata import GRID, Layer, Viewer, could_be_truth, truth_for
from ..state.preview import Frame, Request
from .imaging import ImagingPanel
from .score_line import ScoreLine

_UNSTATED = (
    "The file does not say how it was taken. Check the values under Rig, then press Autofocus or "
    "Reconstruct. Scan setup has more."
)
_NO_BODY = "No body predicts unused detectors better than water alone."
_EDITS = ("data", "set_data", "paint")  # a layer's events; only the second comes of an undo, or during a drag
_REST = 150  # ms without a step, after which a slider is at rest. A judgement: a drag has steps more often.
_SNR_SPAN = (-10.0, 60.0)  # dB: from more noise than signal to past the radius paper's 55
_SNR_WIDTH = 108  # pixels: "55.05 dB" between the two buttons, which leaves room for the tick box


class BackprojectionWidget(ImagingPanel):
    """Images a sinogram layer, live as its radius, speed, body and noise are changed, and finds its focus."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, paper.RADIUS)
        self._truth: Image | None = None
        self._seeks_body = False
        self._tissue: Medium | None = None
        self._settled_speed: float = self.rig["sound_speed"].value
        self._settled_body: Medium | None = None
        self.speed = Slider(declared(Acquisition, "sound_speed"), speed_span)
        self.rig["sound_speed"].visible = False  # the slider stands for it
        self.snr = Slider(declared(NoiseOptions, "snr", default=paper.SNR, optional=False), _snr_span)
        self.snr.box.native.setMaximumWidth(_SNR_WIDTH)
        self.noise = Switched(self.snr, "Add", ticked=False)
        self.noise.tick.tooltip = "Adds noise to a copy; the scan itself is never changed"
        self.method = Choice({method.label: name for name, method in METHODS.items()}, "Method")
        self.truth = self.layer_choices.add("Truth", could_be_truth, NONE, "To score against; gives the grid")
        self.focusing = Controls(AutofocusOptions, without=["transducers"])
        self.run_button = button("Reconstruct", self.reconstruct)
        self.scores = ScoreLine()
        self.options = MethodForm()
        self.tissue = TissueForm(self.layer_choices)
        self.body = BodyForm(self.viewer, self.find_body, self._field, self.focusing["two_speeds"])
        self.grid = GridForm()
        self.cleaning = CleaningForm()

        self._sliders = Form(self.radius, self.speed)
        self._body_fold = folded("Body", self.body)
        self._rig_fold = folded("Rig", self.rig, row(self.detectors_button, self.reset_button, even=True))
        self._tissue_fold = folded("Tissue", self.tissue)
        self.lay_out(
            Form(
                row(self.scan, button("Open…", self.open)),
                self._sliders.native,
                self.noise,
                row(self.method, self.run_button),
                self.truth,
                row(self.focus_button, self.focusing["solve"], even=True).native,
            ),
            self.curve,
            self.scores,
            self._body_fold,
            folded("The method's options", self.options),
            self._tissue_fold,
            self._rig_fold,
            folded("Image grid", self.grid),
            folded("Cleaning", self.cleaning),
            footer=self.copy_button,
        )

        self.remember(
            imaging={"method": self.method, "clean": self.cleaning.switch},
            method={control.name: control for control in self.options},
            cleaning=self.cleaning.controls,
        )
        self.keep(
            noise={"snr": self.noise},
            focusing=self.focusing,
            grid=self.grid.every_control,
            tissue=self.tissue.controls,
        )
        self._moving = QTimer(self)  # runs from a handle's step for as long as a draft may be in view
        self._moving.setSingleShot(True)
        self._moving.setInterval(_REST)
        self._moving.timeout.connect(self._on_rest)
        for slider in (self.radius, self.speed, self.body.speed):
            slider.slider.changed.connect(self._on_handle, priority=1)  # before the image is asked for
        self.speed.changed.connect(self._on_speed)
        for control in (self.noise, self.body.speed, self.body.switch):
            control.changed.connect(self._on_slide)
        self._edited = QTimer(self)
        self._edited.setSingleShot(True)
        self._edited.timeout.connect(self._follow_edit)
        self.follow(self.viewer.layers.events, self._on_edit)
        self.method.changed.connect(self._arrange)
        for part in (self.method, self.options, self.grid, self.cleaning):
            part.changed.connect(self._on_option)
        self.truth.changed.connect(self._on_truth)
        self._load()

    @property
    def pending(self) -> bool:
        """Whether the image in view is a draft, which the exact one is yet to replace."""
        return self._frame is not None and self._frame.is_draft

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new scan, and to its truth."""
        super().layer_added(layer)
        if self._source and self.truth.value is None and layer == truth_for(self.viewer, self.scan.value):
            put(self.truth, layer)

    def find_body(self) -> None:
        """Find the body's outline and speeds in the background. If there is no focus, nothing changes."""
        self.autofocus(replace(self.focusing.chosen(), solve="medium"))

    def _autofocus_options(self) -> AutofocusOptions:
        options = self.focusing.chosen()
        solve = options.solve or ("medium" if self.body.switch.value else None)
        return replace(options, solve=solve, two_speeds=options.two_speeds and solve == "medium")

    def _description(self) -> Description:
        description = super()._description()
        stated = description.stated | {"sound_speed": self._settled_speed}
        return replace(
            description, stated=stated | {"medium": self._settled_body} if self._settled_body else stated
        )

    def _request(self) -> Request:
        speed = self.speed.box.require()
        return replace(
            super()._request(),
            sound_speed=speed,
            medium=self.body.medium(speed) or False,
            cleaning=self.cleaning.chosen(),
            snr=self.noise.value,
        )

    def _focus_request(self, options: AutofocusOptions) -> Request:
        self._seeks_body = options.solve == "medium"
        request = self._request()
        return request if self._seeks_body and self.body.is_drawn else replace(request, medium=False)

    def _take_focus(self, focus: Focus) -> Number:
        solved = super()._take_focus(focus)
        put(self.speed, focus.sound_speed)
        put(self.rig["sound_speed"], focus.sound_speed)
        if focus.medium:
            self.body.take(focus.medium, focus.sound_speed, keeps_outline=True)
            self._body_fold.expand(animate=False)
            self.body.show_layers()
        else:
            put(self.body.switch, False)
        self._settle()
        return {"medium": self.body.speed.box, "sound_speed": self.speed.box}.get(focus.solved, solved)

    def _news_of(self, focus: Focus) -> str:
        remark = AID_TO_FOCUS if focus.medium else _NO_BODY * self._seeks_body
        return f"{super()._news_of(focus)} {remark}".strip()

    def _settle(self) -> None:
        """Have the scan cleaned at the speed and through the body as they are now."""
        self._settled_speed = self.speed.value
        self._settled_body = self.body.medium(self._settled_speed)

    def _field(self) -> Grid | None:
        return self._frame.image.grid if self._frame else None

    def _image_request(self, sliding: bool) -> Request:
        if not sliding or self._frame is None:
            self._truth = None if self.truth.value is None else image_of(self.truth.value)
            self._tissue = self.tissue.medium() if METHODS[self.method.value].takes_medium else None
        request = self._request()
        return replace(
            request,
            method=self.method.value,
            options=self.options.chosen(),
            medium=self._tissue or request.medium,
            grid=self.grid.chosen(),
            truth=self._truth,
            allows_draft=sliding and self._moving.isActive(),
        )

    def _forget_image(self) -> None:
        self.scores.score(None, None)
        super()._forget_image()

    def _beneath(self) -> Layer:
        return super()._beneath() if self.truth.value is None else self.truth.value

    def _take(self, layer: Layer, source: Scan | Recording) -> None:
        self._source = source
        put(self.radius, self.rig.load(source) or self.radius.value)
        put(self.speed, self.rig["sound_speed"].value)
        stated = source.acquisition.stated() if isinstance(source, Scan) else source.stated
        self.body.take(stated.get("medium"), self.speed.value)
        self._settle()
        self._lead_with(self.speed if stated.get("fixed_radius") else self.radius)
        put(self.truth, truth_for(self.viewer, layer))
        if isinstance(source, Recording):
            self._rig_fold.expand(animate=False)
            self.say(_UNSTATED)

    def _lead_with(self, uncertain: Slider) -> None:
        self._sliders.native.layout().insertWidget(0, uncertain.native.parentWidget())  # with its label

    def _arrange(self) -> None:
        self.radius.visible = self.rig.has_radius
        self.options.show_for(self.method.value)
        self._tissue_fold.setVisible(METHODS[self.method.value].takes_medium)

    def _on_handle(self) -> None:
        self._moving.start()

    def _on_rest(self) -> None:
        if self.jobs.running:
            self._moving.start()
        elif self.pending:
            self.reconstruct()

    def _on_speed(self) -> None:
        put(self.rig["sound_speed"], self.speed.value)
        self._on_slide()

    def _on_rig(self) -> None:
        put(self.speed, self.rig["sound_speed"].value)
        self._settle()
        super()._on_rig()

    def _on_edit(self, event: Any) -> None:
        if event.type in _EDITS and self._frame is not None:
            layer = self.viewer.layers[event.index]
            if self.body.shows(layer) or (event.type != "set_data" and self.tissue.uses(layer)):
                self._edited.start(0)  # napari may tell of a stroke before it paints it

    def _follow_edit(self) -> None:
        """Follow the user's drawing and painting."""
        if self.body.follow():
            self._on_slide()
        elif self._tissue:
            self.reconstruct()

    def _on_truth(self) -> None:
        if self.result is not None:
            self.reconstruct()

    def _show(self, message: str, frame: Frame) -> None:
        super()._show(message, frame)
        self.scan.value.metadata[GRID] = frame.request.grid
        from_probe = frame.request.truth is None and frame.raw.detectors.line is not None
        self.grid.follow(frame.image.grid, from_probe=from_probe)
        self.scores.score(frame.image, frame.request.truth)


def _snr_span(snr: float) -> tuple[float, float]:
    return min(snr, _SNR_SPAN[0]), max(snr, _SNR_SPAN[1])
