"""The Training widget."""

from dataclasses import replace
from typing import Any

import numpy as np
from magicgui.widgets import LineEdit
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication

from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.progress import Progress
from ...learning.options import TrainingOptions
from ...learning.recipes import RECIPES
from ...learning.store.cards import model_card
from ...learning.store.catalogue import CARD
from ...learning.training.results import outcome_of
from ...learning.training.train import run_folder, train, unfinished
from ...learning.training.update import Update
from ..forms.controls import Choice, control_for, declared, put
from ..forms.layout import Form, Note, button, folded, row
from ..forms.options import Controls
from ..forms.tissue import TissueForm
from ..layers.appearance import illustration_data
from ..layers.conversion import image_of, scan_of
from ..layers.display import look_at, place
from ..layers.metadata import Layer, Viewer, could_be_input, is_sinogram
from ..layers.scripts import layer_code
from .correction import CorrectionWidget
from .panel import Panel
from .plot import Plot

_DATA = {"Simulated objects": "objects", "A folder of masks": "masks", "My pairs of layers": "pairs"}
_OWN_SCANS = {"None": "none", "That scan": "one", "All scans of its rig": "all"}
_UPDATE_INTERVAL = 250  # ms between looks at the latest update. A judgement.
_NEARLY_DONE = 0.999  # a model of several parts ends each at 1, and goes on
_PREVIEW_CENTER = (0, -0.12)  # m: above any rig's own images


class TrainingWidget(Panel):
    """Trains a model in the background, with live losses and a preview layer."""

    tells_time = False  # each update tells the time left itself

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.preview: Layer = None
        self._latest: Update | None = None
        self._name = ""  # of the latest run
        self._drawn: object = None  # the part and the losses that the plot and the preview show

        self.name = LineEdit(value="my-rig", label="Model's name")
        self.data = Choice(_DATA, "Data")
        self.scan = self.layer_choices.add(
            "Train for", is_sinogram, {"The recipe's own rig": None}, "Takes its geometry, sampling and band"
        )
        self.own = Choice(
            _OWN_SCANS, "Learn from", "Also learn from measured signals, by predicting held-out detectors"
        )
        self.inputs = self.layer_choices.add("Inputs", could_be_input, tooltip="A stack of back-projections")
        self.truths = self.layer_choices.add("Truths", could_be_input, tooltip="A stack of their truths")
        recipe = control_for(declared(TrainingOptions, "recipe", choices=tuple(RECIPES)))
        self.options = Controls(TrainingOptions, recipe)
        self.tissue = TissueForm(self.layer_choices)
        self.start_button = button("Train", self.start)
        self.resume_button = button("Resume", lambda: self.start(resume=True))
        self.cancel_button.setText("Stop")
        self.copy_button = button("Copy as Python", self._copy)
        self.curves = Plot("The loss after each round", logarithmic=True)
        self.state = Note()

        self._masks = row(self.options["masks"], button("Browse…", self._browse))
        self._main = Form(
            self.name,
            self.scan,
            self.own,
            self.data,
            self._masks,
            self.inputs,
            self.truths,
            self.options["minutes"],
        )
        self.lay_out(
            self._main,
            folded("Recipe", Form(*self.options.others("masks", "minutes"))),
            folded("Tissue to simulate through", self.tissue),
            row(self.start_button, self.resume_button, even=True),
            self.curves,
            self.state,
            self.copy_button,
        )
        self.keep(
            model={"name": self.name, "data": self.data, "own": self.own},
            recipe=self.options,
            tissue=self.tissue.controls,
        )
        self._clock = QTimer(self)
        self._clock.timeout.connect(self._show_update)
        self._clock.start(_UPDATE_INTERVAL)
        self.data.changed.connect(self._arrange)
        self.scan.changed.connect(self._arrange)
        self.name.changed.connect(self._arrange)
        self.jobs.busy.connect(self._arrange)
        self.jobs.failed.connect(self._clear_state)
        self._arrange()

    def train_for(self, layer: Layer) -> None:
        """Get ready to fine-tune the default model for a sinogram's rig."""
        put(self.scan, layer)
        put(self.options["recipe"], TrainingOptions().recipe)
        self.data.value = "objects"
        self._arrange()

    def start(self, *, resume: bool = False) -> None:
        """Train in the background. Stopping keeps the best model so far, and the last whole round."""
        with self.refusals():
            name = self.name.value.strip()
            arguments = {"resume": True} if resume else self._options().arguments() | self._from_layers()

            def work(progress: Progress) -> object:
                def report(update: Update) -> None:
                    progress(min(update.done, _NEARLY_DONE))
                    self._latest = update

                return train(name, **arguments, separate=True, progress=report)

            self._latest = None
            self._drawn = None
            self.curves.draw({})
            self.say("")
            self.state.setText("Starting…")
            self._name = name
            self.jobs.submit(work, lambda _: self._finished())

    def _cancel(self) -> None:
        self.jobs.cancel()
        self._clear_state()
        self._offer("Stopped. Resume goes on from the last whole round.")

    def _clear_state(self, _: object = None) -> None:
        self._latest = None
        self.state.setText("")

    def _arrange(self, _: object = None) -> None:
        data = self.data.value
        idle = not self.jobs.running
        self._masks.visible = data == "masks"
        self.inputs.visible = data == "pairs"
        self.truths.visible = data == "pairs"
        self.scan.visible = data != "pairs"
        self.own.visible = data != "pairs" and self.scan.value is not None
        self._main.enabled = idle
        self.start_button.setEnabled(idle)
        self.resume_button.setEnabled(idle and _can_resume(self.name.value.strip()))

    def _options(self) -> TrainingOptions:
        options = self.options.chosen()
        if self.data.value != "masks":
            return replace(options, masks=None)
        if options.masks is None:
            raise PatsrError("Choose the folder of masks.")
        return options

    def _from_layers(self) -> dict[str, Any]:
        """Return the arguments of `train` that come from layers."""
        if self.data.value == "pairs":
            if self.inputs.value in (None, self.truths.value):
                raise PatsrError("Choose one layer of back-projections and another of their truths.")
            return {"pairs": [(image_of(self.inputs.value), image_of(self.truths.value))]}
        layer = self.scan.value
        scans = [scan_of(one) for one in self._own_layers()]
        scan = None if layer is None or scans else scan_of(layer)
        return {"scan": scan, "scans": scans or None, "medium": self.tissue.medium()}

    def _own_layers(self) -> list[Layer]:
        """Return the scans to learn from. The first gives the rig."""
        chosen = self.scan.value
        if chosen is None or self.own.value == "none":
            return []
        if self.own.value == "one":
            return [chosen]
        others = [layer for layer in self.viewer.layers if is_sinogram(layer) and layer is not chosen]
        return [chosen, *(layer for layer in others if _rig_of(layer) == _rig_of(chosen))]

    def _show_update(self) -> None:
        update = self._latest
        self._latest = None
        if update is None:
            return
        self.state.setText(str(update))
        if (update.part, update.losses) == self._drawn:
            return
        if len(update.losses) > 1:
            rounds = np.arange(1, len(update.losses) + 1)
            training, validation = np.transpose(update.losses)
            self.curves.draw(
                {"training": (rounds, training), "validation": (rounds, validation)}, "Round", "Loss"
            )
        if update.preview is not None:
            self._drawn = update.part, update.losses
            strip = np.hstack(list(update.preview))
            image = Image(strip, Grid(strip.shape, update.pixel_size, _PREVIEW_CENTER))
            is_first = self.preview is None
            described = illustration_data(image, "Input, prediction, truth", colormap="gray")
            self.preview = place(self.viewer, described, self.preview)
            if is_first:
                look_at(self.viewer, [self.preview])

    def _finished(self) -> None:
        self._show_update()
        self._clear_state()
        self._offer("Finished.")

    def _offer(self, ending: str) -> None:
        """Tell how the run's model has done. Choose it for correction, unless it is only its start."""
        self.say(ending)
        with self.refusals():
            if not ((folder := run_folder(self._name)) / CARD).exists():
                return
            card = model_card(folder)
            chosen = self._name if card.images_seen else None
            choice = f"{chosen} is chosen for correction." if chosen else ""
            self.say(" ".join(filter(None, (ending, outcome_of(card), choice))))
            for widget in QApplication.allWidgets():
                if isinstance(widget, CorrectionWidget):
                    widget.list_models(chosen)

    def _browse(self) -> None:
        if folder := self.ask_for_folder("A folder of masks"):
            self.options["masks"].value = folder

    def _copy(self) -> None:
        with self.refusals():
            layers = self._from_layers()
            start = "import napari_patsr as pat\n\n"
            words = [repr(self.name.value.strip())]
            words += [f"{name}={value!r}" for name, value in self._options().arguments().items()]
            if layers.get("scan"):
                words.append(f"scan={layer_code(self.scan.value.name)}")
            if layers.get("scans"):
                words.append(f"scans=[{', '.join(layer_code(one.name) for one in self._own_layers())}]")
            if layers.get("pairs"):
                image, truth = (layer_code(choice.value.name) for choice in (self.inputs, self.truths))
                words.append(f"pairs=[({image}, {truth})]")
            if layers.get("medium"):
                start = self.tissue.script()
                words.append("medium=medium")
            self.copy(f"{start}pat.train({', '.join(words)})\n")


def _rig_of(layer: Layer) -> tuple[object, ...]:
    """Return what scans of one rig share, whatever each has been focused to."""
    scan = scan_of(layer)
    return scan.detectors.count, scan.detectors.line is None, scan.sampling_rate


def _can_resume(name: str) -> bool:
    try:
        return bool(unfinished(run_folder(name)))
    except PatsrError:
        return False
