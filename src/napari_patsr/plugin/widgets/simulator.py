"""The Simulator widget."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple, get_args

from qtpy.QtWidgets import QCheckBox

from ...core import paper, units
from ...core.choices import Family
from ...core.detectors import Line
from ...core.image import Image
from ...core.progress import Progress
from ...core.provenance import Settings
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...phantoms.families import phantom
from ...physics.simulation import line_over, simulate
from ..forms.controls import Choice, Form, LayerChoice, Quantity, asking, button, count_box, folded, row
from ..forms.rig import RigForm
from ..forms.tissue import TissueForm
from ..layers.appearance import SCRIPT, aid_data, layer_data
from ..layers.conversion import has_scale, image_of
from ..layers.display import TRUTH, Layer, Viewer, is_picture, is_shapes, look_at, place
from ..layers.scripts import layer_code
from .panel import Panel


class _Simulated(NamedTuple):
    truth: Image
    scan: Scan
    waves: list[Image]
    script: str


class SimulatorWidget(Panel):
    """Simulates the scan of a phantom or a layer. Its defaults are the radius paper's."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._sinogram: Layer = None
        self._truth: Layer = None
        self._wave: Layer = None
        self._script: str | None = None
        phantoms = {f"Phantom: {family}": family for family in reversed(get_args(Family))}
        self.source = LayerChoice(self.viewer, lambda layer: is_picture(layer) or is_shapes(layer), phantoms)
        self.seed = count_box(
            -1, -1, 10**9, "fixed case", "Picks a random member of the family, and the noise"
        )
        self.pixel_size = asking(units.SPACING, 0, 4, 0.01, "This layer has no scale of its own")
        self.radius = Quantity(units.RADIUS, paper.RADIUS)
        self.noise = QCheckBox("Noise")
        self.snr = Quantity(units.SNR, paper.SNR, 1)
        self.noise.setChecked(True)
        rows = {
            "Source": self.source,
            "Seed": self.seed,
            "Pixel size": self.pixel_size,
            "Radius": self.radius,
        }
        self._main = Form(rows | {"SNR": row(self.snr, self.noise)})

        self.count = count_box(paper.COUNT, 1, 10**5)
        self.samples = count_box(0, 0, 2**22, "enough for the source")
        self.rig = RigForm({"Number": self.count, "Samples": self.samples})
        self.banded = QCheckBox("Band")
        self.banded.setToolTip("Off, the detectors hear every frequency")
        self.banded.setChecked(True)
        self.frequency = Quantity(units.FREQUENCY, paper.CENTER_FREQUENCY, step=0.25)
        self.bandwidth = Quantity(units.BANDWIDTH, paper.TRANSDUCER.bandwidth, 1, 5)
        self.face = Quantity(units.WIDTH, 0, tip="Width of each flat detector; 0 is a point")
        self.waves = Choice({"2D (as k-Wave)": 2, "3D (from a thin sheet)": 3})
        rows = {
            "Centre": row(self.frequency, self.banded),
            "Bandwidth": self.bandwidth,
            "Face width": self.face,
        }
        transducer = Form(rows | {"Waves": self.waves})

        self.run_button = button("Simulate", self.run)
        self.copy_button = button("Copy as Python", lambda: self.copy(self._script or ""))
        self.copy_button.setEnabled(False)
        self.tissue = TissueForm(self.viewer)
        self.keep_wave = QCheckBox("Keep the travelling wave")
        tissue = Form({"_": self.tissue, "_wave": self.keep_wave})
        folds = folded("Rig", self.rig), folded("Transducer and waves", transducer), folded("Tissue", tissue)
        self.lay_out(self._main, self.run_button, *folds, footer=self.copy_button)
        self.noise.toggled.connect(self.snr.setEnabled)
        for control in (self.frequency, self.bandwidth):
            self.banded.toggled.connect(control.setEnabled)
        self.source.changed.connect(self._arrange)
        self.rig.changed.connect(self._arrange)
        self._arrange()

    def _arrange(self) -> None:
        source = self.source.chosen()
        self._main.reveal(not isinstance(source, str) and not has_scale(source), self.pixel_size)
        self._main.reveal(self.rig.has_radius, self.radius)

    def run(self) -> None:
        """Simulate in the background."""
        with self.refusals():
            source = self.source.chosen()
            seed = None if self.seed.value() < 0 else self.seed.value()
            drawn = pixel_size = None
            if not isinstance(source, str):
                pixel_size = None if has_scale(source) else self.pixel_size.si() or None
                drawn = image_of(source, pixel_size)
            detectors = self.rig.detectors(self.radius.si(), self.count.value())
            band = self.frequency.si() if self.banded.isChecked() else None
            arguments: dict[str, Any] = self.rig.timing() | {
                "samples": self.samples.value() or None,
                "transducer": Transducer(band, self.bandwidth.si(), self.face.si()),
                "waves": self.waves.chosen(),
                "snr": self.snr.si() if self.noise.isChecked() else None,
                "seed": seed or 0,
            }
            waves: list[Image] = []
            if medium := self.tissue.medium():
                arguments |= {"medium": medium, "sound_speed": None}
            if self.keep_wave.isChecked():
                arguments["on_wave"] = waves.append

            code = None if drawn is None else layer_code(source.name, pixel_size)
            preamble = self.tissue.script()

            def work(progress: Progress) -> _Simulated:
                truth = drawn or phantom(source, seed)
                rig = detectors
                if isinstance(rig, Line):
                    rig = line_over(truth.grid, rig.pitch, len(rig.positions))
                scan = simulate(truth, rig, **arguments, progress=progress)
                settings = scan.settings if code is None else Settings(scan.settings.steps[-1:])
                return _Simulated(
                    truth, scan, waves, preamble + settings.to_python(code) + "pat.show(scan, truth)\n"
                )

            self.say("")
            self.jobs.submit(work, partial(self._show, source))

    def _show(self, source: Layer, made: _Simulated) -> Iterator[None]:
        # A picture that has a scale is its own ground truth; anything else gets a layer in millimetres.
        if isinstance(source, str) or not (is_picture(source) and has_scale(source)):
            source = self._truth = place(self.viewer, layer_data(made.truth), self._truth)
            yield
        described = layer_data(made.scan)
        described[1]["metadata"] |= {TRUTH: source.unique_id, SCRIPT: lambda: made.script}
        self._sinogram = place(self.viewer, described, self._sinogram)
        if made.waves:
            yield
            limit = 0.15 * float(abs(made.waves[0].data[0]).max()) or 1
            wave = aid_data(made.waves[0], "Wave", colormap="berlin", contrast_limits=(-limit, limit))
            self._wave = place(self.viewer, wave, self._wave)
            look_at(self.viewer, [self._wave])
        elif source in self.viewer.layers:
            look_at(self.viewer, [source])
        self._script = made.script
        self.copy_button.setEnabled(True)
        self.say(f"Simulated {made.scan}.")
