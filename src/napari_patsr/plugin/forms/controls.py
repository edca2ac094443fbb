"""Controls that speak SI to the code and millimetres, microseconds and megahertz to the user."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt, Signal
from qtpy.QtWidgets import (
    QComboBox,
    QDoubleSpinBox,
    QFormLayout,
    QHBoxLayout,
    QLabel,
    QPushButton,
    QSizePolicy,
    QSlider,
    QSpinBox,
    QWidget,
)
from superqt import QCollapsible

from ...core.units import Range
from ..layers.display import Layer, Viewer

_TICKS = 2000


class Quantity(QDoubleSpinBox):
    """A number with its unit. A value set from code is kept exactly, not rounded to the digits shown."""

    def __init__(
        self, kind: Range, value: float, decimals: int = 3, step: float = 1.0, tip: str = ""
    ) -> None:
        super().__init__()
        self._kind = kind
        self.setDecimals(decimals)
        self.setRange(kind.low / kind.scale, kind.high / kind.scale)
        self.setSuffix(f" {kind.shown or kind.unit}")
        self.setSingleStep(step)
        self.setKeyboardTracking(False)
        self.setToolTip(tip)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(100)
        self.put(value)

    def put(self, value: float) -> None:
        """Show an SI `value`, without a signal."""
        with QSignalBlocker(self):
            self.setValue(value / self._kind.scale)
        self._exact = self.value(), value

    def si(self) -> float:
        """Return the value in SI."""
        shown, exact = self._exact
        return exact if self.value() == shown else float(f"{self.value() * self._kind.scale:.12g}")

    def textFromValue(self, value: float) -> str:
        """Leave out trailing zeros."""
        text = self.locale().toString(value, "f", self.decimals()).replace(self.locale().groupSeparator(), "")
        return text.rstrip("0").rstrip(self.locale().decimalPoint()) if self.decimals() else text


class Slider(QWidget):
    """A slider beside a `Quantity`. A number typed outside the slider's range moves the range."""

    moved = Signal()

    def __init__(self, box: Quantity, around: Callable[[float], tuple[float, float]]) -> None:
        super().__init__()
        self.box = box
        self._around = around
        self.slider = QSlider(Qt.Orientation.Horizontal)
        self.slider.setRange(0, _TICKS)
        self.slider.setPageStep(_TICKS // 50)
        self.slider.setMinimumWidth(90)
        box.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        box.setFixedWidth(142)
        row(self.slider, box, into=self)
        self.put(box.si())
        self.slider.valueChanged.connect(self._slid)
        box.valueChanged.connect(self._typed)

    def put(self, value: float) -> None:
        """Show an SI `value` with the range about it, without a signal."""
        self.box.put(value)
        self._range = self._around(self.box.value())
        self._follow()

    def _follow(self) -> None:
        low, high = self._range
        with QSignalBlocker(self.slider):
            self.slider.setValue(round((self.box.value() - low) / (high - low) * _TICKS))

    def _slid(self, tick: int) -> None:
        low, high = self._range
        with QSignalBlocker(self.box):
            self.box.setValue(low + (high - low) * tick / _TICKS)
        self.moved.emit()

    def _typed(self, value: float) -> None:
        if not self._range[0] <= value <= self._range[1]:
            self._range = self._around(value)
        self._follow()
        self.moved.emit()


class Choice(QComboBox):
    """A list of labels that stand for values."""

    def __init__(self, options: Mapping[str, Any], tip: str = "") -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setToolTip(tip)
        self._values: list[Any] = []
        self.offer(options.items())

    def chosen(self) -> Any:
        """Return the chosen value."""
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    def put(self, value: Any) -> None:
        """Choose `value`, without a signal."""
        with QSignalBlocker(self):
            self.setCurrentIndex(self._values.index(value))

    def offer(self, options: Iterable[tuple[str, Any]]) -> None:
        """Replace the options, without a signal."""
        with QSignalBlocker(self):
            self.clear()
            self._values.clear()
            for label, value in options:
                self._values.append(value)
                self.addItem(label)


class LayerChoice(Choice):
    """Some fixed options, then the viewer's layers that `accepts` takes, topmost first."""

    changed = Signal()

    def __init__(
        self, viewer: Viewer, accepts: Callable[[Layer], bool], fixed: Mapping[str, Any], tip: str = ""
    ) -> None:
        super().__init__({}, tip)
        self._viewer = viewer
        self._accepts = accepts
        self._fixed = fixed
        self.refresh()
        self.currentIndexChanged.connect(lambda _: self.changed.emit())

    def refresh(self) -> None:
        """List the layers anew, keeping the choice if it is still there."""
        before = self.chosen()
        layers = [(layer.name, layer) for layer in reversed(self._viewer.layers) if self._accepts(layer)]
        self.offer([*self._fixed.items(), *layers])
        if before in self._values:
            self.put(before)
        elif self.chosen() != before:
            self.changed.emit()


def asking(kind: Range, value: float, decimals: int = 3, step: float = 1.0, tip: str = "") -> Quantity:
    """Return a `Quantity` that reads "not set" at zero."""
    box = Quantity(kind._replace(low=0), value, decimals, step, tip)
    box.setSpecialValueText("not set")
    return box


def count_box(value: int, low: int, high: int, special: str = "", tip: str = "") -> QSpinBox:
    """Return a box for a whole number. Its lowest value reads `special`, if that is given."""
    box = QSpinBox()
    box.setRange(low, high)
    box.setValue(value)
    box.setSpecialValueText(special)
    box.setKeyboardTracking(False)
    box.setToolTip(tip)
    return box


def button(label: str, action: Callable[[], object], tip: str = "") -> QPushButton:
    """Return a button that calls `action`."""
    made = QPushButton(label)
    made.setToolTip(tip)
    made.clicked.connect(lambda: action())
    return made


class Note(QLabel):
    """A label that wraps, can be copied from, and never takes a file's or layer's name for markup."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)


def row(first: QWidget, *others: QWidget, into: QWidget | None = None, even: bool = False) -> QWidget:
    """Put controls side by side. The first takes the spare width, unless they are to be `even`."""
    holder = into or QWidget()
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(first, 1)
    for other in others:
        layout.addWidget(other, even)
    return holder


class Form(QWidget):
    """Labelled rows. A row whose label starts with an underscore takes the whole width."""

    def __init__(self, rows: Mapping[str, QWidget]) -> None:
        super().__init__()
        self._layout = QFormLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setVerticalSpacing(4)
        self._layout.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for label, control in rows.items():
            if label.startswith("_"):
                self._layout.addRow(control)
            else:
                self._layout.addRow(label, control)

    def reveal(self, shown: bool, *controls: QWidget) -> None:
        """Show or hide the rows of `controls`."""
        for control in controls:
            control.setVisible(shown)
            if label := self._layout.labelForField(control):
                label.setVisible(shown)


def folded(title: str, content: QWidget) -> QCollapsible:
    """Return `content` folded away under `title`."""
    fold = QCollapsible(title, collapsedIcon="▶")
    fold.setDuration(0)
    fold.addWidget(content)
    for layout in (fold.layout(), fold.content().layout()):
        if layout is not None:
            layout.setContentsMargins(0, 0, 0, 0)
    fold.toggled.connect(lambda shown: fold.content().setMaximumHeight(2**24 - 1 if shown else 0))
    return fold
