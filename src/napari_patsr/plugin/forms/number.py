"""The control for a number: SI to the code, and millimetres, microseconds or megahertz to the user."""

import sys
from typing import Any

import numpy as np
from magicgui.backends._qtpy.widgets import QBaseValueWidget
from magicgui.widgets.bases import ValueWidget
from qtpy.QtCore import Qt, Signal
from qtpy.QtGui import QWheelEvent
from qtpy.QtWidgets import QAbstractSpinBox, QLineEdit, QSizePolicy, QWidget

from ...core.errors import PatsrError
from ...core.options import Option
from ...core.units import Range

_DIGITS = 6  # significant ones that are shown. A judgement: they resolve 0.1 µm of a ring's radius.
_UNBOUNDED = Range(-sys.float_info.max, sys.float_info.max)


class NumberBox(QAbstractSpinBox):
    """A spin box that keeps its value apart from its text, so that showing a value never rounds it.

    Qt's own drop the keys that they do not expect, which turns 1.5 into 15 in a box for whole numbers. This
    one takes any text, and then accepts or refuses all of it. Empty stands for None.
    """

    valueChanged = Signal(object)  # noqa: N815 - Qt's name
    refused = Signal(object)

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.option = Option("Number", "")
        self._value: float | None = None
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setStyleSheet("NumberBox { padding: 1px 0; }")  # napari's 10 pixels a side would clip the text
        self.editingFinished.connect(self._take_text)

    @property
    def quantity(self) -> Range:
        """The limits and the unit."""
        return self.option.quantity or _UNBOUNDED

    @property
    def editor(self) -> QLineEdit:
        """The line that is typed in."""
        editor = self.lineEdit()
        assert editor is not None
        return editor

    def value(self) -> float | None:
        """Return the value in SI."""
        return self._value

    def setValue(self, value: float | None) -> None:
        """Hold and show a value in SI."""
        changed = value != self._value
        self._value = value
        self.editor.setText(self._spelled())
        self.editor.setCursorPosition(0)  # if the text does not fit, the unit is lost and not a digit
        if changed:
            self.valueChanged.emit(value)

    def stepBy(self, steps: int) -> None:
        """Step within the limits. An optional value is unset one step below the lowest."""
        self._take_text()
        low, high, _, _, scale = self.quantity
        step = steps * self.option.step * scale
        if self._value is None:
            value = 0 if low <= 0 <= high else step
        elif self._value <= low and steps < 0 and self.option.optional:
            self.setValue(None)
            return
        else:
            # Rounded in the shown unit, so that a step up and a step down lead back to the same number.
            value = float(f"{round((self._value + step) / scale, 9) * scale:.15g}")
        self.setValue(self.option.kind(min(max(value, low), high)))

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        """Offer both steps: `stepBy` keeps to the limits."""
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def wheelEvent(self, event: QWheelEvent | None) -> None:
        """Leave the wheel to the panel, which scrolls."""
        if event:
            event.ignore()

    def _spelled(self) -> str:
        if self._value is None:
            return ""
        shown = self._value / self.quantity.scale + 0.0
        digits = None if self.option.kind is int else _DIGITS
        number = np.format_float_positional(shown, digits, fractional=False, trim="-")
        unit = unit_of(self.quantity)
        return f"{number}{unit}" if unit in ("", "°") else f"{number} {unit}"

    def _take_text(self) -> None:
        if self.text() == self._spelled():
            return
        try:
            value = self._parsed(self.text())
        except PatsrError as refusal:
            self.setValue(self._value)
            self.refused.emit(refusal)
        else:
            self.setValue(value)

    def _parsed(self, text: str) -> Any:
        option = self.option
        typed = text.strip().removesuffix(unit_of(self.quantity)).strip()
        if not typed and option.optional:
            return None
        try:
            number = float(typed.replace(self.locale().decimalPoint(), "."))
        except ValueError:
            raise PatsrError(f"The {option.noun} must be a number, not {text!r}.") from None
        return option.check(number) if option.kind is int else self.quantity.from_shown(option.noun, number)


class _Backend(QBaseValueWidget):
    def __init__(self, **arguments: Any) -> None:
        super().__init__(NumberBox, "value", "setValue", "valueChanged", **arguments)


class Number(ValueWidget[Any]):
    """A `NumberBox` as a magicgui widget."""

    null_value = object()  # or magicgui would not signal a change to None

    def __init__(self, option: Option) -> None:
        empty = f" Left empty: {option.unset}." if option.optional else ""
        tooltip = f"{option.help.removesuffix('.')}.{empty}"
        super().__init__(widget_type=_Backend, name=option.name, label=option.label, tooltip=tooltip)
        self.option = option
        self.native.option = option
        self.value = option.default
        self.hint(option.unset if option.optional else "not set")

    @property
    def quantity(self) -> Range:
        """The limits and the unit."""
        quantity: Range = self.native.quantity
        return quantity

    def hint(self, text: str) -> None:
        """Say in the box what leaving it empty means."""
        self.native.editor.setPlaceholderText(text)

    def require(self) -> Any:
        """Return the value, or ask for it if the option needs one."""
        if self.value is None and not self.option.optional:
            raise PatsrError(f"Give the {self.option.noun}.")
        return self.value


def unit_of(quantity: Range) -> str:
    """Return the unit that a quantity is shown in."""
    return quantity.shown or quantity.unit
