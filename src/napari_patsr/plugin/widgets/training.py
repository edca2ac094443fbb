"""The Training widget."""

from typing import Any

import numpy as np
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QApplication, QFileDialog, QLineEdit

from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.progress import Progress
from ...learning.recipes import RECIPES
from ...learning.training.train import run_folder, train, unfinished
from ...learning.training.update import Update
from ..forms.controls import Choice, Form, LayerChoice, Note, button, count_box, folded, row
from ..forms.tissue import TissueForm
from ..layers.appearance import aid_data
from ..layers.conversion import image_of, scan_of
from ..layers.display import Layer, Viewer, is_picture, is_sinogram, look_at, place
from ..layers.scripts import layer_code
from .correction import CorrectionWidget
from .panel import Panel
from .plot import Plot

_DATA = {"Simulated objects": "objects", "A folder of masks": "masks", "My pairs of layers": "pairs"}


class TrainingWidget(Panel):
    """Trains a model in the background, with live losses and a preview layer."""

    tells_time = False  # each update does

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.preview: Layer = None
        self._previewed: object = None
        self.name = QLineEdit("my-rig")
        self.recipe = Choice(
            {name: name for name in RECIPES}, '"fine-tune" adapts the default model; the others start afresh'
        )
        self.data = Choice(_DATA)
        self.scan = LayerChoice(
            self.viewer, is_sinogram, {"The recipe's own rig": None}, "Takes its geometry, sampling and band"
        )
        self.masks = QLineEdit()
        self.inputs = LayerChoice(self.viewer, is_picture, {}, "A stack of back-projections")
        self.truths = LayerChoice(self.viewer, is_picture, {}, "A stack of their truths")
        self.minutes = count_box(0, 0, 10**5, "the recipe's rounds")
        self.rounds = count_box(0, 0, 10**6, "the recipe's")
        self.seed = count_box(0, 0, 10**9)
        self._folder = row(self.masks, button("Browse…", self._browse))
        rows = {"Model's name": self.name, "Train for": self.scan, "Data": self.data, "Folder": self._folder}
        self._main = Form(rows | {"Inputs": self.inputs, "Truths": self.truths, "Minutes": self.minutes})
        self.start_button = button("Train", self.start)
        self.resume_button = button("Resume", lambda: self.start(resume=True))
        self.cancel_button.setText("Stop")
        self.curves = Plot("The logarithm of each round's loss")
        self.state = Note()
        more = folded("Recipe", Form({"Recipe": self.recipe, "Rounds": self.rounds, "Seed": self.seed}))
        self.tissue = TissueForm(self.viewer)
        self.copy_button = button("Copy as Python", self._copy)
        self.lay_out(
            self._main,
            more,
            folded("Tissue to simulate through", self.tissue),
            row(self.start_button, self.resume_button, even=True),
            self.curves,
            self.state,
            self.copy_button,
        )
        self._latest: Update | None = None
        self._clock = QTimer(self)
        self._clock.timeout.connect(self._follow)
        self._clock.start(250)
        for signal in (self.data.currentIndexChanged, self.name.textChanged, self.jobs.busy):
            signal.connect(self._arrange)
        self._arrange()

    def train_for(self, layer: Layer) -> None:
        """Get ready to fine-tune the default model for a sinogram's rig."""
        self.scan.put(layer)
        self.recipe.put("fine-tune")
        self.data.put("objects")
        self._arrange()

    def start(self, *, resume: bool = False) -> None:
        """Train in the background. Stopping keeps the last whole round."""
        with self.refusals():
            name = self.name.text().strip()
            arguments = {"resume": True} if resume else self._arguments()

            def work(progress: Progress) -> object:
                def report(update: Update) -> None:
                    progress(min(update.done, 0.999))
                    self._latest = update

                return train(name, **arguments, separate=True, progress=report)

            self._latest = None
            self.curves.draw({})
            self.say("")
            self.state.setText("Starting…")
            self.jobs.submit(work, lambda _: self._finished(name))

    def _cancel(self) -> None:
        self.jobs.cancel()
        self.say("Stopped. Resume goes on from the last whole round.")

    def _arrange(self, *_: object) -> None:
        data = self.data.chosen()
        idle = not self.jobs.running
        self._main.reveal(data == "masks", self._folder)
        self._main.reveal(data == "pairs", self.inputs, self.truths)
        self._main.reveal(data != "pairs", self.scan)
        self._main.setEnabled(idle)
        self.start_button.setEnabled(idle)
        try:
            self.resume_button.setEnabled(idle and bool(unfinished(run_folder(self.name.text().strip()))))
        except PatsrError:
            self.resume_button.setEnabled(False)

    def _plain(self) -> dict[str, Any]:
        """Return the arguments of `train` that come from no layer."""
        plain = {
            "recipe": self.recipe.chosen(),
            "rounds": self.rounds.value() or None,
            "minutes": self.minutes.value() or None,
        }
        plain |= {
            "seed": self.seed.value(),
            "masks": self.masks.text().strip() if self.data.chosen() == "masks" else None,
        }
        if plain["masks"] == "":
            raise PatsrError("Choose the folder of masks.")
        return {name: value for name, value in plain.items() if value is not None}

    def _arguments(self) -> dict[str, Any]:
        if self.data.chosen() == "pairs":
            if self.inputs.chosen() in (None, self.truths.chosen()):
                raise PatsrError("Choose one layer of back-projections and another of their truths.")
            return self._plain() | {
                "pairs": [(image_of(self.inputs.chosen()), image_of(self.truths.chosen()))]
            }
        medium = self.tissue.medium()
        if (layer := self.scan.chosen()) is None:
            return self._plain() | {"medium": medium}
        return self._plain() | {"scan": scan_of(layer), "medium": medium}

    def _follow(self) -> None:
        update = self._latest
        self._latest = None
        if update is None:
            return
        self.state.setText(str(update))
        if len(update.losses) > 1:
            rounds = np.arange(1, len(update.losses) + 1)
            losses = np.log10(np.maximum(update.losses, 1e-9))
            self.curves.draw(
                {"training loss": (rounds, losses[:, 0]), "validation loss": (rounds, losses[:, 1])}, "rounds"
            )
        if update.preview is not None and (update.part, update.losses) != self._previewed:
            self._previewed = (update.part, update.losses)
            strip = np.hstack(list(update.preview))
            # Input, answer and truth side by side, well above the user's own images.
            image = Image(strip, Grid(strip.shape, update.pixel_size, (0, -0.12)))
            first = self.preview is None
            described = aid_data(image, "Preview: input, answer, truth", colormap="gray")
            self.preview = place(self.viewer, described, self.preview)
            if first:
                look_at(self.viewer, [self.preview])

    def _finished(self, name: str) -> None:
        self.say(f"{name} is ready, and chosen for correction.")
        for widget in QApplication.allWidgets():
            if isinstance(widget, CorrectionWidget):
                widget.list_models(name)

    def _browse(self) -> None:
        self.masks.setText(QFileDialog.getExistingDirectory(self, "A folder of masks") or self.masks.text())

    def _copy(self) -> None:
        with self.refusals():
            arguments = self._arguments()
            words = [
                repr(self.name.text().strip()),
                *(f"{name}={value!r}" for name, value in self._plain().items()),
            ]
            if "scan" in arguments:
                words.append(f"scan={layer_code(self.scan.chosen().name)}")
            if "pairs" in arguments:
                image, truth = (layer_code(choice.chosen().name) for choice in (self.inputs, self.truths))
                words.append(f"pairs=[({image}, {truth})]")
            start = self.tissue.script() if arguments.get("medium") else "import napari_patsr as pat\n\n"
            words += ["medium=medium"] * bool(arguments.get("medium"))
            self.copy(f"{start}pat.train({', '.join(words)})\n")
