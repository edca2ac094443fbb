"""The Simulator widget."""

from collections.abc import Iterator
from functools import partial
from typing import get_args

import napari

from ...core import paper
from ...core.acquisition import Acquisition
from ...core.choices import Family
from ...core.detectors import Ring
from ...core.provenance import Settings
from ...core.transducer import Transducer
from ...physics.simulation import SimulationOptions
from ..forms.controls import Switched, control_for, declared
from ..forms.layout import Form, button, folded
from ..forms.number import Number
from ..forms.options import Controls
from ..forms.rig import RigForm, TransducerForm
from ..forms.tissue import TissueForm
from ..layers.appearance import illustration_data, layer_data
from ..layers.conversion import give_scale, image_of, takes_pixel_size
from ..layers.display import look_at, place
from ..layers.metadata import (
    SCRIPT,
    TRUTH,
    Layer,
    Viewer,
    could_be_input,
    is_picture,
    is_shapes,
    unless_renamed,
)
from ..layers.scripts import layer_code
from ..state.options import SourceOptions
from ..state.simulation import Simulated, Simulation
from .panel import Panel

PHANTOMS = {f"Phantom: {family}": family for family in reversed(get_args(Family))}
_WAVE_CONTRAST = 0.15  # of the first frame's peak, as the wave fades while it spreads. A judgement, by eye.


class SimulatorWidget(Panel):
    """Simulates the scan of a phantom or a layer. Its defaults are the radius paper's."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self._sinogram: Layer = None
        self._truth: Layer = None
        self._wave: Layer = None
        self._script = ""

        self.source = self.layer_choices.add("Source", _is_source, PHANTOMS)
        self.source_options = Controls(SourceOptions)
        self.radius = Number(declared(Ring, "radius", default=paper.RADIUS, step=1))
        seed_help = "Picks a random member of the family, and the noise"
        seed = control_for(declared(SimulationOptions, "seed", help=seed_help, unset="fixed case"))
        snr = Number(declared(SimulationOptions, "snr", default=paper.SNR, optional=False))
        self.options = Controls(SimulationOptions, seed, Switched(snr, "Noise", ticked=True))
        self.rig = RigForm(self.options["samples"], count=paper.COUNT)
        frequency = declared(Transducer, "center_frequency", optional=False)
        self.transducer = TransducerForm(
            Switched(Number(frequency), "Band", ticked=True),
            control_for(declared(Acquisition, "waves", optional=False)),
        )
        self.transducer.fill({"transducer": paper.TRANSDUCER, "waves": 2})
        self.tissue = TissueForm(self.layer_choices)
        self.run_button = button("Simulate", self.run)
        self.copy_button = button("Copy as Python", lambda: self.copy(self._script))
        self.copy_button.setEnabled(False)

        sizes = self.source_options["oversampling"], self.source_options["pixel_size"]
        solving = Form(*self.options.others("seed", "snr", "samples", "thickness"))
        self.lay_out(
            Form(
                self.source, seed, *sizes, self.radius, self.source_options["stand_off"], self.options["snr"]
            ),
            self.run_button,
            folded("Rig", self.rig),
            folded("Transducer and waves", self.transducer, Form(self.options["thickness"])),
            folded("Tissue", self.tissue, solving, self.source_options["keep_wave"]),
            footer=self.copy_button,
        )
        for part in (self.source, self.rig, self.transducer):
            part.changed.connect(self._arrange)
        self.remember(
            ring={"radius": self.radius},
            rig={"layout": self.rig.arrangement}
            | {control.name: control for control in self.rig if control.name},
            transducer={control.name: control for control in self.transducer},
            simulation={control.name: control for control in self.options.others("samples")},
            source={name: self.source_options[name] for name in ("oversampling", "stand_off")},
        )
        self.keep(source=self.source_options, tissue=self.tissue.controls)
        self._arrange()

    def run(self) -> None:
        """Simulate in the background."""
        with self.refusals():
            source = self.source.value
            options = self.source_options.chosen()
            truth = source
            code = None
            if not isinstance(source, str):
                if takes_pixel_size(source):
                    give_scale(source, options.pixel_size)
                truth = image_of(source)
                code = layer_code(source.name)
            rig = self.rig.stated(self.radius.value) | self.transducer.stated()
            simulation = Simulation(truth, rig, self.options.chosen(), self.tissue.medium(), options)
            self.say("")
            self.jobs.submit(simulation.run, partial(self._show, source, code, self.tissue.script()))

    def _arrange(self) -> None:
        source = self.source.value
        self.source_options["pixel_size"].visible = not isinstance(source, str) and takes_pixel_size(source)
        self.source_options["oversampling"].visible = isinstance(source, str)
        self.source_options["stand_off"].visible = not self.rig.has_radius
        self.radius.visible = self.rig.has_radius
        self.options["thickness"].visible = self.transducer["waves"].value == 3

    def _show(self, source: Layer, code: str | None, preamble: str, made: Simulated) -> Iterator[None]:
        """Show a simulation of `source`, a family's name or the layer that `code` gives."""
        settings = made.scan.settings if code is None else Settings(made.scan.settings.steps[-1:])
        script = preamble + settings.to_python(code)
        if code is None and made.truth.settings.steps != settings.steps[:1]:  # it was drawn finer
            script += made.truth.settings.to_python().splitlines(keepends=True)[-1]
        script += "pat.show(scan, truth)\n"
        if self._sinogram in self.viewer.layers and unless_renamed(self._sinogram) is None:
            # The user keeps this scan, so its truth and its wave are not drawn over either.
            self._sinogram = self._truth = self._wave = None
        # A picture that has a scale is its own ground truth; anything else gets a layer in millimetres.
        if isinstance(source, str) or not is_picture(source) or takes_pixel_size(source):
            if isinstance(source, napari.layers.Image):
                source.visible = False  # or the truth's colour would lie on its grey
            source = self._truth = place(self.viewer, layer_data(made.truth), unless_renamed(self._truth))
            yield
        data, look, kind = layer_data(made.scan)
        look["metadata"] |= {TRUTH: source.unique_id, SCRIPT: lambda: script}
        self._sinogram = place(self.viewer, (data, look, kind), self._sinogram)
        if made.wave:
            yield
            limit = _WAVE_CONTRAST * float(abs(made.wave.data[0]).max()) or 1
            wave = illustration_data(made.wave, "Wave", colormap="berlin", contrast_limits=(-limit, limit))
            self._wave = place(self.viewer, wave, unless_renamed(self._wave))
            look_at(self.viewer, [self._wave])
        elif source in self.viewer.layers:
            look_at(self.viewer, [source])
        self._script = script
        self.copy_button.setEnabled(True)
        self.say(f"Simulated {made.scan}.")


def _is_source(layer: Layer) -> bool:
    return could_be_input(layer) or is_shapes(layer)
