"""Tick boxes in columns, for choosing several names."""

from collections.abc import Collection, Mapping

from magicgui.widgets import CheckBox
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QWidget

_COLUMNS = 3
_MOST_WIDTH = 110  # pixels of text, so that a model's long name does not widen the dock


class Ticks(QWidget):
    """A box for each name that is offered, of which some start `ticked`."""

    def __init__(self, tooltips: Mapping[str, str], ticked: Collection[str]) -> None:
        super().__init__()
        self.boxes: dict[str, CheckBox] = {}
        self._ticked = ticked
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSpacing(2)
        self.offer(tooltips)

    @property
    def value(self) -> list[str]:
        """The names that are ticked."""
        return [name for name, box in self.boxes.items() if box.value]

    def offer(self, tooltips: Mapping[str, str]) -> None:
        """Add a box for each name that has none yet."""
        for name in [name for name in tooltips if name not in self.boxes]:
            short = self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, _MOST_WIDTH)
            text = short.replace("&", "&&")  # or Qt would take it for a shortcut
            tooltip = tooltips[name] if short == name else f"{name}: {tooltips[name]}"
            box = CheckBox(value=name in self._ticked, text=text, tooltip=tooltip)
            self._grid.addWidget(box.native, *divmod(len(self.boxes), _COLUMNS))
            self.boxes[name] = box
