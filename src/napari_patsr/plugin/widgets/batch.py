"""The Batch widget."""

from functools import partial
from typing import Any

from magicgui.widgets import CheckBox, LineEdit
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...core.errors import PatsrError
from ...core.provenance import Settings
from ...pipeline.batch.inputs import full_path
from ...pipeline.batch.notes import Row, image_path
from ...pipeline.batch.summary import latest_summary
from ...pipeline.steps import for_batch
from ..forms.controls import put
from ..forms.layer_choices import NONE
from ..forms.layout import Form, button, row
from ..forms.paths import PathList
from ..layers.appearance import LayerData
from ..layers.display import look_at, place
from ..layers.metadata import ITEM, Layer, Viewer, is_reconstruction
from ..layers.regions import holds_regions, regions_of
from ..layers.results import show_alone
from ..reader import read_layers
from ..state.batch import Batch, outcome_of
from .panel import Panel

_SETTINGS = "Settings, rigs and images (*.json *.tif *.tiff)"
_TABLE_HEIGHT = 150  # pixels. A judgement: the whole widget then fits a window 768 pixels high.
_NAME_WIDTH = 110


class BatchWidget(Panel):
    """Repeats the steps of one result on every scan of a study."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__(napari_viewer)
        self.rows: list[Row] = []
        self._output = ""  # of those rows
        self.steps = self.layer_choices.add(
            "Steps of", is_reconstruction, {"A settings file": None}, "The result to do the same as"
        )
        self.file = LineEdit(label="File", tooltip="A batch file, a rig file, or an image that was saved")
        self.inputs = PathList()
        self.pattern = LineEdit(label="Names like", tooltip="Which files to take from folders, such as *.mat")
        self.pattern.native.setPlaceholderText("any of the same type")
        self.output = LineEdit(label="Save in", tooltip="The folder for the images and the summary")
        self.regions = self.layer_choices.add("Regions", holds_regions, NONE, "To measure in every scan")
        self.autofocus = CheckBox(text="Autofocus each scan")
        self.overwrite = CheckBox(
            text="Replace images made otherwise", tooltip="By other steps or from other data"
        )
        self.run_button = button("Run", self.run, "Scans that are done already are not made again")
        self.copy_button = button("Copy as Python", self._copy)
        self.table = _Summary()

        self._file = row(self.file, button("Choose…", self._choose_file))
        adding = row(
            button("Add scans…", lambda: self.add(*self.ask_for_files("The scans"))),
            button("Add a folder…", lambda: self.add(self.ask_for_folder("A folder of scans"))),
            button("Clear", self.inputs.clear),
            even=True,
        )
        output = row(self.output, button("Choose…", self._choose_output))
        self.lay_out(
            Form(self.steps, self._file, adding.native, self.inputs, self.pattern, output, self.regions),
            Form(self.autofocus, self.overwrite),
            self.run_button,
            self.table,
            self.copy_button,
        )
        self.keep(
            batch={name: getattr(self, name) for name in ("file", "inputs", "pattern", "output", "autofocus")}
        )
        self.steps.changed.connect(self._arrange)
        self.output.changed.connect(lambda: self.run_button.setText("Run"))
        self.jobs.busy.connect(self.run_button.setDisabled)
        self.cancel_button.clicked.connect(self._on_cancel)
        self.table.cellDoubleClicked.connect(lambda number, _: self.open_image(number))
        for layer in self.viewer.layers:
            self.layer_added(layer)

    def layer_added(self, layer: Layer) -> None:
        """Switch to a new result, unless the batch has been given its scans."""
        if is_reconstruction(layer) and not self.inputs.value:
            put(self.steps, layer)
            self._arrange()

    def add(self, *paths: str) -> None:
        """Add scans, or folders to search for them."""
        self.inputs.value = [*self.inputs.value, *filter(None, paths)]

    def run(self) -> None:
        """Do what is left of the batch, in the background."""
        with self.refusals():
            batch = self._batch()
            self.rows = []
            self.table.fill(self.rows)
            self.say("Working through the scans…")
            self.jobs.submit(batch.run, partial(self._show, batch.output))

    def open_image(self, number: int) -> None:
        """Show the image in this row of the summary."""
        if "image" in (scan := self.rows[number]):
            path = str(image_path(full_path(self._output), scan["scan"]))
            self.jobs.submit(lambda _: read_layers(path), self._place)

    def _place(self, found: list[LayerData]) -> None:
        layer = place(self.viewer, found[0])
        show_alone(self.viewer, [layer])
        look_at(self.viewer, [layer])

    def _batch(self) -> Batch:
        settings: Settings | str = self.file.value.strip()
        if self.steps.value is not None:
            settings = for_batch(self.steps.value.metadata[ITEM].settings)
        if not settings:
            raise PatsrError("Choose the result whose steps to repeat, or a settings file.")
        if not self.inputs.value:
            raise PatsrError("Add the scans, or a folder of them.")
        if not (output := self.output.value.strip()):
            raise PatsrError("Choose a folder to save the images in.")
        options: dict[str, Any] = {
            "pattern": self.pattern.value.strip() or None,
            "autofocus": self.autofocus.value,
            "overwrite": self.overwrite.value,
        }
        if (layer := self.regions.value) is not None:
            axes = () if self.steps.value is None else self.steps.value.metadata[ITEM].axes
            options["regions"] = regions_of(layer, axes)
        return Batch(settings, self.inputs.value, output, options)

    def _show(self, output: str, rows: list[Row]) -> None:
        self._output = output
        self.rows = sorted(rows, key=lambda scan: (not scan.get("error"), not scan.get("doubts")))
        self.table.fill(self.rows)
        self.run_button.setText("Run")
        failed = sum(bool(scan.get("error")) for scan in rows)
        summary = latest_summary(full_path(output))
        self.say(f"{len(rows) - failed} of {len(rows)} scans are done. See {summary}.", error=bool(failed))

    def _on_cancel(self) -> None:
        self.run_button.setText("Resume")
        self.say("Stopped after the scan in hand. What is done is kept, and Resume does the rest.")

    def _arrange(self) -> None:
        self._file.visible = self.steps.value is None

    def _choose_file(self) -> None:
        self.file.value = self.ask_for_file("The steps to repeat", _SETTINGS) or self.file.value

    def _choose_output(self) -> None:
        self.output.value = self.ask_for_folder("Where to save the images") or self.output.value

    def _copy(self) -> None:
        with self.refusals():
            self.copy(self._batch().script())


class _Summary(QTableWidget):
    """What became of each scan. It is hidden while empty."""

    def __init__(self) -> None:
        super().__init__(0, 2)
        self.setFixedHeight(_TABLE_HEIGHT)
        self.setHorizontalHeaderLabels(["Scan", "Outcome"])
        self.setEditTriggers(QTableWidget.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(QTableWidget.ScrollMode.ScrollPerPixel)
        self.setToolTip("Failures come first, then doubts. Double-click a scan to see its image.")
        self.setColumnWidth(0, _NAME_WIDTH)
        side = self.verticalHeader()
        top = self.horizontalHeader()
        if side is not None and top is not None:
            side.hide()
            side.setSectionResizeMode(QHeaderView.ResizeMode.ResizeToContents)
            top.setStretchLastSection(True)
        self.hide()

    def fill(self, rows: list[Row]) -> None:
        self.setRowCount(len(rows))
        for number, scan in enumerate(rows):
            self.setItem(number, 0, QTableWidgetItem(scan["scan"]))
            self.setItem(number, 1, QTableWidgetItem(outcome_of(scan)))
        self.setVisible(bool(rows))
