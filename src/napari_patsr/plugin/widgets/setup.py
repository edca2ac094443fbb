"""The Scan setup widget."""

from dataclasses import replace
from functools import partial
from typing import Any

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QFileDialog, QLineEdit

from ...core import units
from ...core.channels import parse_channels
from ...core.errors import PatsrError
from ...core.provenance import Settings
from ...core.scan import Scan
from ...core.units import Range, water_speed
from ...io.formats import raw
from ...io.paths import PathLike
from ...io.positions import UNITS, read_positions
from ...io.recording import Recording
from ...io.rigs import description_in, rig_of
from ...io.writing import write
from ..forms.controls import Choice, Form, Note, asking, button, count_box, folded, row
from ..forms.rig import RigForm
from ..layers.appearance import FILE
from ..layers.conversion import scan_of
from ..layers.display import Layer, Viewer, item_of
from ..state.preview import Request
from .imaging import Frame, ImagingPanel

_RIGS = "Rigs (*.json)"


class SetupWidget(ImagingPanel):
    """Asks what a file does not say about how it was taken, and previews the image as the answers change."""

    _follows_edits = False

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer, RigForm(), asking(units.RADIUS, 0, 3, 0.01))
        self._others: dict[str, Any] = {}  # what a loaded rig says that no control does
        self._dead_of_positions: tuple[int, ...] | None = None  # that a loaded rig left out
        self.summary = Note()
        self.samples = asking(Range(0, 1e7), 0, 1, 1, "The radius, in samples of travel from the laser shot")
        self.temperature = asking(units.TEMPERATURE, 0, 1, 0.5, "Of the water. Sets the sound speed.")
        self.transducers = count_box(
            1, 1, 64, tip="That rotate together, each over a run of the angles in turn"
        )
        self.dead = QLineEdit()
        self.dead.setPlaceholderText("from 0, such as 3, 17, 40-43")
        self.unit = Choice({unit: unit for unit in UNITS}, "Of the numbers in that file")
        self._main = Form(
            {"Scan": row(self.scan, button("Open…", self.open_file), button("Folder…", self._open_folder))}
        )
        self._ring = Form(
            {"Radius": self.radius, "In samples": row(self.samples, self.focus_button, even=True)}
        )
        more = {"Water": self.temperature, "Leave out": self.dead, "Transducers": self.transducers}
        positions = row(button("From a file…", self.load_positions), self.unit, even=True)
        self._more = Form(more | {"Positions": positions, "_": self.detectors_button})

        self.dtype = Choice({"Not raw binary": None} | {name: name for name in raw.TYPES})
        self.order = Choice({"little-endian": "<", "big-endian": ">"})
        self.shape = QLineEdit()
        self.variable = QLineEdit()
        self.header = count_box(0, 0, 2**31 - 1)
        self.shape.setPlaceholderText("such as 128 x 2048, or 128 x -1")
        self.variable.setPlaceholderText("which matrix, or which trace of each file")
        self.header.setSuffix(" bytes")
        layout = {"Type": row(self.dtype, self.order, even=True), "Shape": self.shape, "Header": self.header}
        opening = folded("How to open the next file", Form(layout | {"Variable": self.variable}))
        rigs = row(button("Load a rig…", self.load_rig), button("Save the rig…", self.save_rig), even=True)
        parts = (
            self._main,
            self.summary,
            self.rig,
            self._ring,
            self.curve,
            folded("More", self._more),
            opening,
        )
        self.lay_out(*parts, rigs, footer=self.copy_button)

        self.samples.valueChanged.connect(self._on_samples)
        self.temperature.valueChanged.connect(self._on_temperature)
        self.dead.editingFinished.connect(self.reconstruct)
        self.transducers.valueChanged.connect(self._on_transducers)
        self._load()

    def load_positions(self, path: str | None = None) -> None:
        """Take the detectors from a second file, by default one that the user picks."""
        with self.refusals():
            if path := path or QFileDialog.getOpenFileName(self, "The detectors' positions")[0]:
                self._fill({"detectors": read_positions(path, unit=self.unit.chosen())})
                self._on_rig()

    def load_rig(self, path: str | None = None) -> None:
        """Fill in the controls from a rig file."""
        with self.refusals():
            if path := path or QFileDialog.getOpenFileName(self, "Load a rig", "", _RIGS)[0]:
                arguments = arguments_of(path)
                self._fill({"leave_out": (), **arguments})
                self._fill_layout(arguments)
                if self._source is None:
                    self.say("Now open a file, and load the rig again for it.")
                else:
                    self._on_rig()

    def save_rig(self, path: str | None = None) -> None:
        """Store the rig, as it is now."""
        with self.refusals():
            rig = rig_of(self._request().for_autofocus().raw())
            self.save(partial(write, item=rig), "Save the rig", {_RIGS: ".json"}, path)

    def open_file(self, path: str | None = None) -> None:
        """Open a file or a folder in the way that the controls describe."""
        with self.refusals():
            layout: dict[str, Any] = {"variable": self.variable.text().strip() or None}
            if dtype := self.dtype.chosen():
                layout |= {"dtype": raw.type_named(dtype, self.order.chosen()), "header": self.header.value()}
                layout["shape"] = raw.parse_shape(self.shape.text()) or None
            self.open(path, **layout)

    def _open_folder(self) -> None:
        if path := QFileDialog.getExistingDirectory(self, "An iThera scan, or one file an angle"):
            self.open_file(path)

    def _fill(self, arguments: dict[str, Any]) -> None:
        self.radius.put(self.rig.fill(arguments) or self.radius.box.si())
        with QSignalBlocker(self.transducers):
            self.transducers.setValue(len(self.rig.offsets) or 1)
        if "leave_out" in arguments:
            self._dead_of_positions = tuple(arguments["leave_out"]) or None
            self.dead.setText(", ".join(map(str, arguments["leave_out"])))
            self._others = {
                name: arguments[name] for name in arguments.keys() & {"transducer", "waves", "phase"}
            }

    def _fill_layout(self, arguments: dict[str, Any]) -> None:
        dtype, shape, header = (arguments.get(name) for name in ("dtype", "shape", "header"))
        name, order = raw.name_of(dtype) if dtype else (None, "<")
        self.dtype.put(name)
        self.order.put(order)
        self.shape.setText(" x ".join(map(str, shape or ())))
        self.header.setValue(header or 0)

    def _take(self, layer: Layer, source: Scan | Recording) -> None:
        """Go back to the layer's file, if it still shows that, with the rig that it has been given."""
        read = isinstance(source, Scan) and source is item_of(layer) and layer.metadata.get(FILE)
        self._source = read or source
        self.radius.put(self.rig.load(self._source, afresh=True) or 0)
        self._fill(
            {"leave_out": (), **(arguments_of(rig_of(source)) if read and isinstance(source, Scan) else {})}
        )
        self.temperature.put(0)
        self.summary.setText(_summary(self._source))
        self.say("")

    def _load(self) -> None:
        self.summary.setText("")
        super()._load()

    def _request(self) -> Request:
        if self._source is not None and self.rig.has_radius and not self._settled:
            self._settled = self.radius.box.si()
        request = super()._request()
        kept = request.rig["detectors"].count
        if (
            isinstance(request.source, Recording)
            and self._dead_of_positions not in (None, parse_channels(self.dead.text()))
            and kept not in (None, *request.source.signals.shape)
        ):
            raise PatsrError(
                "These positions go with the rig's own dead channels. Open the file again to leave "
                "out others."
            )
        others = self._others if isinstance(request.source, Recording) else {}
        return replace(
            request, rig={**others, **request.rig, "leave_out": parse_channels(self.dead.text()) or None}
        )

    def _focus_arguments(self) -> dict[str, Any]:
        return {"transducers": self.transducers.value()} if self.transducers.value() > 1 else {}

    def _arrange(self) -> None:
        self._ring.setVisible(self.rig.has_radius)
        self._more.reveal(self.rig.has_radius, self.transducers)

    def _on_samples(self, samples: float) -> None:
        with self.refusals():
            timing = self.rig.timing()
            self.radius.put(samples * timing["sound_speed"] / timing["sampling_rate"])
            self._on_rig()

    def _on_temperature(self, celsius: float) -> None:
        if celsius:
            self.rig.sound_speed.setValue(water_speed(celsius))

    def _on_transducers(self, count: int) -> None:
        self.rig.offsets = ()
        self.reconstruct(message="Press Autofocus to find each one's radius." * (count > 1))

    def _show(self, message: str, frame: Frame) -> None:
        super()._show(message, frame)
        self.say(message or str(scan_of(self.scan.chosen())))
        self.samples.put((frame.request.radius or 0) / frame.raw.sample_length)


def arguments_of(rig: PathLike | Settings) -> dict[str, Any]:
    """Return the arguments of `read` in a rig."""
    description = description_in(rig)
    arguments: dict[str, Any] = {**description.stated, **description.options.arguments()}
    if "detectors" in arguments:
        arguments["detectors"] = arguments["detectors"].with_dead(())
    return arguments


def _summary(source: Scan | Recording) -> str:
    """Say where each value comes from, so that none is a silent guess."""
    if isinstance(source, Scan):
        return ""
    names = {
        name: name.replace("_", " ") for name in ("detectors", "sampling_rate", "sound_speed", "time_offset")
    }
    given = {*source.stated, *["time_offset"] * any(source.first_labels)}
    stated = [text for name, text in names.items() if name in given]
    missing = [text for name, text in names.items() if name not in given]
    needed = [text for text in missing if text in ("detectors", "sampling rate")]
    needed += ["time axis"] * (source.time_axis() is None)
    parts = {
        "The file gives": stated,
        "Defaults": [text for text in missing if text not in needed],
        "Asked below": needed,
    }
    shape = " × ".join(map(str, source.signals.shape))
    return " ".join(
        [f"{shape}.", *(f"{label}: {', '.join(items)}." for label, items in parts.items() if items)]
    )
