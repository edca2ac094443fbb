"""The Back-projection widget."""

from dataclasses import replace
from typing import Any

from qtpy.QtWidgets import QCheckBox

from ...core import paper, units
from ...core.scan import Scan
from ...io.recording import Recording
from ..forms.controls import Choice, Form, LayerChoice, Quantity, Slider, button, folded, row
from ..forms.options import CleaningForm, GridForm, MethodForm
from ..forms.rig import RigForm
from ..forms.tissue import TissueForm
from ..layers.conversion import image_of
from ..layers.display import Layer, Viewer, could_be_truth, truth_for
from ..state.preview import Request
from .imaging import Frame, ImagingPanel
from .score_line import ScoreLine

_METHODS = {
    "Automatic": "auto",
    "Delay and sum": "das",
    "Universal (3D waves)": "ubp",
    "Filtered (2D waves)": "fbp",
    "Delay, multiply and sum": "dmas",
    "k-space (a line)": "kspace",
    "Total variation": "tv",
    "Time reversal": "time-reversal",
}
_UNSTATED = (
    "The file does not say how it was taken. Check the values under Rig, then press Autofocus or "
    "Reconstruct. Scan setup has more."
)


class BackprojectionWidget(ImagingPanel):
    """Images a sinogram layer, live as its radius and noise are changed, and finds its focus."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, RigForm(), Quantity(units.RADIUS, paper.RADIUS, step=0.01))
        self.noise = QCheckBox("Add")
        self.noise.setToolTip("Adds noise to a copy; the scan itself is never changed")
        self.snr = Slider(Quantity(units.SNR, paper.SNR, 1), lambda db: (min(db, -10), max(db, 60)))
        self.snr.box.setFixedWidth(112)
        self.snr.slider.setMinimumWidth(50)
        self.method = Choice(_METHODS)
        self.truth = LayerChoice(self.viewer, could_be_truth, {"None": None})
        self.solve = Choice(
            {"the radius": "radius", "the sound speed": "sound_speed", "the time offset": "time_offset"}
        )
        self.run_button = button("Reconstruct", self.reconstruct)
        self.scores = ScoreLine()
        self._focusing = row(self.focus_button, self.solve, even=True)
        self._main = Form(
            {
                "Scan": row(self.scan, button("Open…", self.open)),
                "Radius": self.radius,
                "SNR": row(self.snr, self.noise),
                "Method": row(self.method, self.run_button),
                "Truth": self.truth,
                "_": self._focusing,
            }
        )
        self.grid = GridForm()
        self.cleaning = CleaningForm()
        self.options = MethodForm()
        self.tissue = TissueForm(self.viewer)
        self._rig_fold = folded("Rig", Form({"_": self.rig, "_detectors": self.detectors_button}))
        self._tissue_fold = folded("Tissue", self.tissue)
        folds = folded("The method's options", self.options), self._tissue_fold, self._rig_fold
        more = folded("Image grid", self.grid), folded("Cleaning", self.cleaning)
        self.lay_out(self._main, self.curve, self.scores, *folds, *more, footer=self.copy_button)

        self.snr.moved.connect(self._on_snr)
        self.method.currentIndexChanged.connect(self._arrange)
        changes = self.noise.toggled, self.method.currentIndexChanged
        for signal in (*changes, self.grid.changed, self.cleaning.changed, self.options.changed):
            signal.connect(lambda *_: self.reconstruct())
        self.truth.changed.connect(self._refresh)
        self._load()

    def layer_added(self, layer: Layer) -> None:
        """Turn to a new scan, and to its truth."""
        super().layer_added(layer)
        if (
            self._source
            and self.truth.chosen() is None
            and layer == truth_for(self.viewer, self.scan.chosen())
        ):
            self.truth.put(layer)

    def _focus_arguments(self) -> dict[str, Any]:
        return {"solve": self.solve.chosen()}

    def _request(self) -> Request:
        snr = self.snr.box.si() if self.noise.isChecked() else None
        return replace(super()._request(), cleaning=self.cleaning.arguments(), snr=snr)

    def _image_request(self, sliding: bool) -> Request:
        if not sliding or self._frame is None:
            self._truth = None if self.truth.chosen() is None else image_of(self.truth.chosen())
        method = self.method.chosen()
        options = self.options.arguments()
        if method == "time-reversal" and (medium := self.tissue.medium()):
            options["medium"] = medium
        grid = self.grid.grid() or (self._truth.grid if self._truth else None)
        return replace(self._request(), method=method, grid=grid, options=options)

    def _load(self) -> None:
        self.scores.score(None, None)
        super()._load()

    def _take(self, layer: Layer, source: Scan | Recording) -> None:
        self._source = source
        self.radius.put(self.rig.load(source) or self.radius.box.si())
        self.truth.put(truth_for(self.viewer, layer))
        if isinstance(source, Recording):
            self._rig_fold.expand(animate=False)
            self.say(_UNSTATED)

    def _arrange(self, *_: object) -> None:
        self._main.reveal(self.rig.has_radius, self.radius, self._focusing)
        self.options.offer(self.method.chosen())
        self._tissue_fold.setVisible(self.method.chosen() == "time-reversal")

    def _refresh(self) -> None:
        if self.result is not None:
            self.reconstruct()

    def _on_snr(self) -> None:
        if self.noise.isChecked():
            self.reconstruct(sliding=True)
        else:
            self.noise.setChecked(True)

    def _show(self, message: str, frame: Frame) -> None:
        super()._show(message, frame)
        self.grid.follow(frame.image.grid)
        self.scores.score(frame.image, None if frame.image.in_decibels else self._truth)

    def _preamble(self, frame: Frame) -> str:
        return self.tissue.script() if "medium" in frame.request.options else ""
