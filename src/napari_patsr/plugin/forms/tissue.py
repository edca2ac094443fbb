"""The form that makes a medium from layers."""

from typing import Any

import napari
import numpy as np
from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import QHeaderView, QTableWidget, QTableWidgetItem

from ...core import units
from ...core.errors import PatsrError
from ...core.medium import POWER, TISSUES, Medium, Tissue
from ..layers.conversion import has_scale, image_of
from ..layers.display import Layer, Viewer, could_be_truth, look_at
from ..layers.scripts import layer_code
from .controls import Choice, LayerChoice, Quantity, asking, button, row
from .options import LiveForm

_CANVAS = 0.1  # metres across a new labels layer: room for the paper's ring
_PIXEL = 0.125e-3
_ROWS = 8  # labels that have a tissue from the start


class TissueForm(LiveForm):
    """Water, maps from image layers, or a labels layer with a table of tissues."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self.kind = Choice({"Uniform": None, "Painted labels": "labels", "Maps": "maps"})
        self.labels = LayerChoice(viewer, lambda layer: isinstance(layer, napari.layers.Labels), {})
        self.maps = {
            name: LayerChoice(viewer, _is_map, {"As water": None}, unit)
            for name, unit in (("sound_speed", "m/s"), ("density", "kg/m³"), ("absorption", "dB/(MHz^y cm)"))
        }
        self.power = Quantity(POWER, 1.0, 2, 0.1, "Absorption grows as frequency to this power")
        self.pixel_size = asking(units.SPACING, 0, 4, 0.01, "Of layers that have no scale; they are centred")
        self.table = QTableWidget(0, 4)
        self.table.setHorizontalHeaderLabels(["Tissue", "m/s", "kg/m³", "dB/cm"])
        self.table.setToolTip(
            "A row for each label. Absorption is at 1 MHz. From the IT'IS database; edit any value."
        )
        self.table.setFixedHeight(190)
        if header := self.table.horizontalHeader():
            header.setSectionResizeMode(QHeaderView.ResizeMode.Stretch)
        self._painted = row(self.labels, button("New", self.paint, "Add a labels layer to paint on"))
        rows = {"Medium": self.kind, "Labels": self._painted, "_": self.table}
        maps = dict(zip(("Sound speed", "Density", "Absorption"), self.maps.values(), strict=True))
        super().__init__(rows | maps | {"Power": self.power, "Pixel size": self.pixel_size})
        self._labels: list[int] = []
        self._add_rows(range(_ROWS))
        self.kind.currentIndexChanged.connect(
            lambda _: self.power.put(1.5 if self.kind.chosen() == "maps" else 1)
        )

    def arrange(self) -> None:
        """Show only the rows that apply."""
        kind = self.kind.chosen()
        self.reveal(kind == "labels", self._painted, self.table)
        self.reveal(kind == "maps", *self.maps.values())
        self.reveal(kind is not None, self.power)
        self.reveal(not all(map(has_scale, self._layers().values())), self.pixel_size)

    def paint(self) -> None:
        """Add an empty labels layer about the origin, with the brush ready."""
        pixels = round(_CANVAS / _PIXEL)
        mm = _PIXEL * 1e3
        place = {"scale": (mm, mm), "translate": (-mm * (pixels - 1) / 2,) * 2, "units": ("mm", "mm")}
        layer = self._viewer.add_labels(
            np.zeros((pixels, pixels), np.uint8), name="Tissue", opacity=0.4, **place
        )
        layer.mode = "paint"
        self.labels.refresh()
        self.labels.put(layer)
        look_at(self._viewer, [layer])

    def medium(self) -> Medium | None:
        """Return the medium, or None for a uniform one."""
        if (kind := self.kind.chosen()) is None:
            return None
        if not (layers := self._layers()):
            raise PatsrError("Under Tissue, choose a layer, or make the medium uniform.")
        images = {name: image_of(layer, self._size(layer), labels=True) for name, layer in layers.items()}
        if kind == "maps":
            return Medium.from_maps(**images, absorption_power=self.power.si())
        self._add_rows(np.unique(images["labels"].data).astype(int).tolist())
        return Medium.from_labels(images["labels"], self._tissues(), self.power.si())

    def script(self) -> str:
        """Return the Python that makes the medium."""
        layers = self._layers()
        power = f"absorption_power={self.power.si()!r}"
        if "labels" in layers:
            labels = layer_code(layers["labels"].name, self._size(layers["labels"]), labels=True)
            tissues = {label: tuple(tissue) for label, tissue in self._tissues().items()}
            call = f"from_labels({labels}, {tissues!r}, {power})"
        else:
            maps = (f"{name}={layer_code(layer.name, self._size(layer))}, " for name, layer in layers.items())
            call = f"from_maps({''.join(maps)}{power})"
        return f"import napari_patsr as pat\n\nmedium = pat.Medium.{call}\n" if layers else ""

    def _layers(self) -> dict[str, Layer]:
        choices = {"labels": {"labels": self.labels}, "maps": self.maps}.get(self.kind.chosen(), {})
        return {name: choice.chosen() for name, choice in choices.items() if choice.chosen() is not None}

    def _size(self, layer: Layer) -> float | None:
        return None if has_scale(layer) else self.pixel_size.si() or None

    def _add_rows(self, labels: Any) -> None:
        """Give each new label a row. One past the table of tissues waits for a choice."""
        if len(new := [label for label in labels if label not in self._labels]) > 256:
            raise PatsrError("That layer has over 256 labels. Give maps instead.")
        for label in new:
            place = len(self._labels)
            choice = Choice({"choose…": None} | dict(TISSUES))
            self._labels.append(label)
            self.table.insertRow(place)
            self.table.setCellWidget(place, 0, choice)
            choice.currentIndexChanged.connect(
                lambda _, place=place, choice=choice: self._put(place, choice.chosen())
            )
            self._put(place, None)
            choice.setCurrentIndex(label + 1 if 0 <= label < len(TISSUES) else 0)
        self.table.setVerticalHeaderLabels(map(str, self._labels))

    def _put(self, place: int, tissue: Tissue | None) -> None:
        with QSignalBlocker(self.table):
            for column, value in enumerate(tissue or (None,) * 3, 1):
                item = QTableWidgetItem()
                item.setData(Qt.ItemDataRole.EditRole, None if value is None else float(value))
                self.table.setItem(place, column, item)

    def _tissues(self) -> dict[int, Tissue]:
        rows = {}
        for place, label in enumerate(self._labels):
            items = [self.table.item(place, column) for column in (1, 2, 3)]
            values = [item and item.data(Qt.ItemDataRole.EditRole) for item in items]
            if all(isinstance(value, float) for value in values):
                rows[label] = Tissue(*values)  # type: ignore[arg-type]
        return rows


def _is_map(layer: Layer) -> bool:
    return could_be_truth(layer) and not isinstance(layer, napari.layers.Labels)
