"""The Back-projection widget."""

from functools import partial
from typing import NamedTuple

from qtpy.QtWidgets import QCheckBox, QFileDialog

from ...core import errors, paper
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.scan import Scan, calibrate
from ...core.settings import Settings
from ...io.files import LOADERS
from ...io.recording import Recording
from ...reconstruction.autofocus import UNKNOWNS, Focus, autofocus
from ..appearance import KEY, detectors_data, layer_data
from ..layers import Layer, Viewer, is_picture, is_reconstruction, is_sinogram, look_at, place, truth_for
from ..preview import Preview, Request
from ..reader import read_layers
from ..sources import image_of, signals_of
from .controls import Choice, Form, LayerChoice, Quantity, Slider, button, folded, row
from .forms import CleaningForm, GridForm, RigForm
from .panel import Panel, layer_code
from .plot import Plot
from .scores import ScoreLine

_METHODS = {
    "Automatic": "auto",
    "Delay and sum": "das",
    "Universal (3D waves)": "ubp",
    "Filtered (2D waves)": "fbp",
}
_UNSTATED = (
    "The file does not say how it was taken. Check the values under Rig, then press Autofocus or Reconstruct."
)


class _Frame(NamedTuple):
    raw: Scan
    radius: float | None
    image: Image


class BackprojectionWidget(Panel):
    """Images a sinogram layer, live as its radius and noise are changed, and finds its focus."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._preview = Preview()
        self._source: Scan | Recording | None = None
        self._settled = paper.RADIUS  # the radius that the scan is cleaned at; the slider moves away from it
        self._results: dict[Layer, Layer] = {}
        self._frame: _Frame | None = None
        self._truth: Image | None = None
        self._detectors: Layer = None
        self._solved = "radius"

        self.scan = LayerChoice(self.viewer, is_sinogram, {})
        self.radius = Slider(
            Quantity(errors.RADIUS, paper.RADIUS, step=0.01), lambda mm: (0.8 * mm, 1.2 * mm)
        )
        self.noise = QCheckBox("Add")
        self.noise.setToolTip("Adds noise to a copy; the scan itself is never changed")
        self.snr = Slider(Quantity(errors.SNR, paper.SNR, 1), lambda db: (min(db, -10), max(db, 60)))
        self.snr.box.setFixedWidth(112)
        self.snr.slider.setMinimumWidth(50)
        self.method = Choice(_METHODS)
        self.truth = LayerChoice(
            self.viewer, lambda layer: is_picture(layer) and not is_reconstruction(layer), {"None": None}
        )
        self.focus_button = button(
            "Autofocus", self.autofocus, "Find the value that brings the scan into focus"
        )
        self.solve = Choice(
            {"the radius": "radius", "the sound speed": "sound_speed", "the time offset": "time_offset"}
        )
        self.run_button = button("Reconstruct", self.reconstruct)
        self.curve, self.scores = Plot("Click to try a value"), ScoreLine()
        self._focusing = row(self.focus_button, self.solve, even=True)
        self._main = Form(
            {
                "Scan": row(self.scan, button("Open…", self._open)),
                "Radius": self.radius,
                "SNR": row(self.snr, self.noise),
                "Method": row(self.method, self.run_button),
                "Truth": self.truth,
                "_": self._focusing,
            }
        )
        self.rig = RigForm(
            {
                "_": button(
                    "Show the detectors", self.show_detectors, "A wrong direction of turn mirrors the image"
                )
            }
        )
        self.grid, self.cleaning = GridForm(), CleaningForm()
        self._rig_fold = folded("Rig", self.rig)
        self.copy_button = button("Copy as Python", self._copy)
        folds = self._rig_fold, folded("Image grid", self.grid), folded("Cleaning", self.cleaning)
        self.lay_out(self._main, self.curve, self.scores, *folds, footer=self.copy_button)

        self.scan.changed.connect(self._load)
        self.radius.moved.connect(partial(self.reconstruct, sliding=True))
        self.snr.moved.connect(self._on_snr)
        self.curve.picked.connect(self._pick)
        self.rig.changed.connect(self._on_rig)
        for signal in (
            self.noise.toggled,
            self.method.currentIndexChanged,
            self.grid.changed,
            self.cleaning.changed,
        ):
            signal.connect(lambda *_: self.reconstruct())
        self.truth.changed.connect(self._refresh)
        self._load()

    @property
    def result(self) -> Layer:
        """The layer that shows the chosen scan's image, if there is one."""
        layer = self._results.get(self.scan.chosen())
        return layer if layer is not None and layer in self.viewer.layers else None

    def reconstruct(self, *, sliding: bool = False, message: str = "") -> None:
        """Form the image in the background, and put it in its layer."""
        with self.refusals():
            if not sliding or self._frame is None:
                self._truth = None if self.truth.chosen() is None else image_of(self.truth.chosen())
            request, preview = self._request(self._truth), self._preview
            self.jobs.submit(
                lambda progress: _Frame(
                    preview.raw(request), request.radius, preview.image(request, progress)
                ),
                partial(self._show, message),
                keep_running=sliding,
            )
            self._mark()

    def autofocus(self) -> None:
        """Find the focus in the background. If there is none, nothing changes."""
        with self.refusals():
            request, solve, preview = self._request(None).for_autofocus(), self.solve.chosen(), self._preview
            self.say("Focusing…")
            self.jobs.submit(lambda _: autofocus(preview.scan(request), solve=solve), self._focused)

    def show_detectors(self) -> None:
        """Add a layer of the detectors, with the first one and the direction of turn marked."""
        with self.refusals():
            detectors = self._request(None).for_autofocus().raw().detectors
            self._detectors = place(self.viewer, detectors_data(detectors), self._detectors)
            look_at(self.viewer, [self._detectors, *filter(None, [self.result])])

    def layer_added(self, layer: Layer) -> None:
        """Turn to a scan that was just opened or simulated, and to its truth."""
        if is_sinogram(layer) and layer != self.scan.chosen():
            self.scan.put(layer)
            self._load()
        elif (
            self._source
            and self.truth.chosen() is None
            and layer == truth_for(self.viewer, self.scan.chosen())
        ):
            self.truth.put(layer)

    def layer_edited(self, layer: Layer) -> None:
        """Follow a scan that was simulated again."""
        if layer == self.scan.chosen() and self._shown_data is not layer.data:
            self._load()
            self._refresh()

    def _request(self, truth: Image | None) -> Request:
        if self._source is None:
            raise PatsrError("There is no scan. Open one, or make one with the Simulator.")
        return Request(
            self._source,
            self.rig.timing() | {"detectors": self.rig.detectors(self._settled)},
            self.radius.box.si() if self.rig.has_radius else None,
            self.cleaning.arguments(),
            self.snr.box.si() if self.noise.isChecked() else None,
            self.method.chosen(),
            self.grid.grid() or (truth.grid if truth else None),
        )

    def _load(self) -> None:
        """Show the chosen scan's rig."""
        self.jobs.cancel()
        layer = self.scan.chosen()
        self._preview, self._source, self._frame, self._shown_data = Preview(), None, None, None
        self._results = {scan: result for scan, result in self._results.items() if scan in self.viewer.layers}
        self.curve.draw({})
        self.scores.score(None, None)
        self.copy_button.setEnabled(False)
        self.say("")
        with self.refusals():
            if layer is not None and (source := signals_of(layer)) is not None:
                self._source, self._shown_data = source, layer.data
                self.radius.put(self.rig.load(source) or self.radius.box.si())
                self._settled = self.radius.box.si()
                self.truth.put(truth_for(self.viewer, layer))
                if isinstance(source, Recording):
                    self._rig_fold.expand(animate=False)
                    self.say(_UNSTATED)
        self._main.reveal(self.rig.has_radius, self.radius, self._focusing)

    def _refresh(self) -> None:
        if self.result is not None:
            self.reconstruct()

    def _on_snr(self) -> None:
        if self.noise.isChecked():
            self.reconstruct(sliding=True)
        else:
            self.noise.setChecked(True)

    def _on_rig(self) -> None:
        self._main.reveal(self.rig.has_radius, self.radius, self._focusing)
        self._settled = self.radius.box.si()
        self.reconstruct()

    def _control(self) -> Quantity:
        control: Quantity = self.radius.box if self._solved == "radius" else getattr(self.rig, self._solved)
        return control

    def _mark(self) -> None:
        self.curve.mark(self._control().value())

    def _pick(self, value: float) -> None:
        self._control().setValue(value)

    def _focused(self, focus: Focus) -> None:
        self._solved, kind = focus.solved, UNKNOWNS[focus.solved]
        self._control().put(getattr(focus, focus.solved))
        self.radius.put(focus.radius)
        self._settled = focus.radius
        self.curve.draw(
            {"focus": (focus.curve.values / kind.scale, focus.curve.scores)}, kind.shown or kind.unit
        )
        self.reconstruct(message=f"Focused: {focus}.")

    def _show(self, message: str, frame: _Frame) -> None:
        sinogram, before, shown = self.scan.chosen(), self._frame, self.result
        self._frame = frame
        if before is None or before.raw is not frame.raw:
            # The layer takes on the rig, for the console and the other widgets. Its signals are the same.
            described = layer_data(frame.raw)
            self._shown_data = described[0]
            place(self.viewer, described, sinogram)
        if (radius := frame.radius) and (circle := frame.raw.detectors.circle):
            sinogram.metadata[KEY] = (
                frame.raw if circle.radius == radius else calibrate(frame.raw, radius=radius)
            )
        described = layer_data(frame.image, over_truth=self.truth.chosen() is not None)
        self._results[sinogram] = layer = place(self.viewer, described, shown)
        if shown is None or before is None or before.image.grid != frame.image.grid:
            look_at(self.viewer, [layer])
            self.grid.follow(frame.image.grid)
        self.scores.score(frame.image, self._truth)
        self.copy_button.setEnabled(True)
        self.say(message)

    def _copy(self) -> None:
        if self._frame:
            settings = self._frame.image.settings
            if not settings.complete:  # start from the sinogram's layer, which has the rig
                settings = Settings(settings.steps[len(self._frame.raw.settings.steps) :])
            self.copy(settings.to_python(layer_code(self.scan.chosen())) + "pat.show(image)\n")

    def _open(self) -> None:
        patterns = " ".join(f"*{suffix}" for suffix in LOADERS)
        if path := QFileDialog.getOpenFileName(self, "Open a scan", "", f"Scans ({patterns});;All files (*)")[
            0
        ]:
            self.say("Reading…")
            self.jobs.submit(
                lambda _: read_layers(path), lambda found: [place(self.viewer, one) for one in found]
            )
