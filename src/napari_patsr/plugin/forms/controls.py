"""A magicgui control for each kind of option. Each has a `value`, in the option's own type and in SI."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from magicgui.backends._qtpy.widgets import QBaseValueWidget
from magicgui.widgets import CheckBox, ComboBox, LineEdit
from magicgui.widgets.bases import BaseValueWidget, ValuedContainerWidget, ValueWidget
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QAbstractSpinBox, QComboBox, QSizePolicy, QSlider

from ...core.options import Option, options_of
from .layout import leave_wheel_to_panel
from .number import Number

Control: TypeAlias = BaseValueWidget[Any]

_TICKS = 2000  # along a slider. A judgement: more than it has pixels, so the arrow keys go finer.
_PAGE = _TICKS // 50
_TEXT_INDENT = 4  # pixels, in a box without buttons: as in a line of text
_READOUT_WIDTH = 130  # pixels: "43.7512 mm" between the two buttons, in napari's default font


def declared(declaration: type, name: str, **changes: Any) -> Option:
    """Return one option of a class, with any `changes` that suit it to a widget, such as a default."""
    return replace(options_of(declaration)[name], **changes)


def control_for(option: Option) -> Control:
    """Return the control for an option, at its default."""
    if option.choices or (option.kind is bool and option.optional):
        return Choice.of(option)
    if option.kind is bool:
        return CheckBox(value=option.default, name=option.name, label=option.label, tooltip=option.help)
    if option.parts:
        return Pair(option)
    return Number(option) if option.kind in (int, float) else Text(option)


def put(control: Control, value: Any) -> None:
    """Show a value that the user did not enter, so without a signal."""
    with control.changed.blocked():
        control.value = value


class Choice(ComboBox):
    """A list of labels that stand for values."""

    null_value = object()  # or magicgui would not signal a change to None

    def __init__(
        self, entries: Mapping[str, Any], label: str = "", tooltip: str = "", name: str = ""
    ) -> None:
        self._entries = dict(entries)
        super().__init__(choices=lambda _: self._entries.items(), name=name, label=label, tooltip=tooltip)
        self.native.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.native.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        leave_wheel_to_panel(self.native)

    @staticmethod
    def of(option: Option) -> "Choice":
        """Return the list of an option's choices, at its default."""
        choice = Choice(entries_of(option), option.label, option.help, option.name)
        if option.default in choice.choices:
            choice.value = option.default
        return choice

    def offer(self, entries: Mapping[str, Any]) -> None:
        """List other entries, and keep the value if it is among them. There is no signal."""
        before = self.value
        self._entries = dict(entries)
        with self.changed.blocked():
            self.choices = ()  # magicgui would keep the old order
            self.reset_choices()
            if before in self.choices:
                self.value = before


def entries_of(option: Option) -> dict[str, Any]:
    """Return an option's choices by their labels, starting with None if that is allowed."""
    labels = {True: "yes", False: "no", **option.labels} if option.kind is bool else option.labels
    values = (True, False) if option.kind is bool else option.choices
    unset = {option.unset: None} if option.optional else {}
    return unset | {labels.get(value, str(value)): value for value in values}


class Text(LineEdit):
    """A line of text, or a list that the option parses from one. It signals once the typing is over."""

    def __init__(self, option: Option) -> None:
        self._option = option
        self._signalled = ""
        super().__init__(value=option.default, name=option.name, label=option.label, tooltip=option.help)
        self.native.setPlaceholderText(option.unset if option.optional else "")
        self.native.textChanged.disconnect()
        self.native.editingFinished.connect(self._signal)

    def get_value(self) -> Any:
        """Return what is typed, or refuse it."""
        option = self._option
        text = self.native.text().strip()
        if not text and option.optional:
            return None
        return option.parse(text) if option.parse else text

    def set_value(self, value: Any) -> None:
        """Show text, or a list as it would be typed."""
        listed = isinstance(value, tuple | list)
        self.native.setText(", ".join(map(str, value)) if listed else value or "")
        self._signal()

    def _signal(self) -> None:
        if (text := self.native.text()) != self._signalled:
            self._signalled = text
            self.changed.emit(text)


class _Compound(ValuedContainerWidget[Any]):
    """Controls side by side that hold one value. It is named after the `option`."""

    def __init__(self, option: Option, *parts: Control) -> None:
        super().__init__(
            widgets=parts, layout="horizontal", labels=False, name=option.name, label=option.label
        )
        self.margins = (0, 0, 0, 0)

    def _signal(self) -> None:
        self.changed.emit(self.value)


class Pair(_Compound):
    """The two numbers of an option such as a band. With both empty, its value is None."""

    def __init__(self, option: Option) -> None:
        self.parts = [
            Number(
                replace(
                    option,
                    name=part,
                    help=f"{option.help}: {part}",
                    noun=f"{option.noun}'s {part}",
                    parts=(),
                    default=None,
                )
            )
            for part in option.parts
        ]
        super().__init__(option, *self.parts)
        self.value = option.default
        for name, part in zip(option.parts, self.parts, strict=True):
            part.hint(name)
            part.native.setButtonSymbols(QAbstractSpinBox.ButtonSymbols.NoButtons)  # there is no room
            part.native.editor.setTextMargins(_TEXT_INDENT, 0, 0, 0)
            part.changed.connect(self._signal)

    def get_value(self) -> Any:
        """Return the numbers."""
        values = tuple(part.value for part in self.parts)
        return None if all(value is None for value in values) else values

    def set_value(self, value: Any) -> None:
        """Show the numbers."""
        before = self.value
        for part, number in zip(self.parts, value or (None,) * len(self.parts), strict=True):
            put(part, number)
        if self.value != before:
            self._signal()


class _SliderBackend(QBaseValueWidget):
    """A bare slider. magicgui's own has a second box, which takes the keyboard even while it is hidden."""

    def __init__(self, **arguments: Any) -> None:
        super().__init__(QSlider, "value", "setValue", "valueChanged", **arguments)


class Slider(_Compound):
    """A number with a slider. A value outside the slider's span moves the span.

    Parameters
    ----------
    option
        Of a quantity.
    span_around
        Returns the slider's two ends for a value, which may be None. All are in SI.
    """

    def __init__(self, option: Option, span_around: Callable[[Any], tuple[float, float]]) -> None:
        self.option = option
        self.box = Number(option)
        self.slider: ValueWidget[int] = ValueWidget(widget_type=_SliderBackend, tooltip=option.help)
        super().__init__(option, self.slider, self.box)
        self.slider.native.setOrientation(Qt.Orientation.Horizontal)
        self.slider.native.setRange(0, _TICKS)
        self.slider.native.setPageStep(_PAGE)
        self.slider.native.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        leave_wheel_to_panel(self.slider.native)
        self.box.native.setMaximumWidth(_READOUT_WIDTH)
        self.native.layout().setStretch(0, 1)
        self.native.layout().setStretch(1, 3)  # the number gets its width first
        self._span_around = span_around
        self._span = span_around(option.default)
        self._follow()
        self.slider.changed.connect(self._on_slide)
        self.box.changed.connect(self._on_typed)

    def get_value(self) -> Any:
        """Return the number."""
        return self.box.value

    def set_value(self, value: Any) -> None:
        """Show a number, with the slider's span around it."""
        self._span = self._span_around(value)
        self.box.value = value
        self._follow()

    def _follow(self) -> None:
        low, high = self._span
        share = 0 if self.value is None else (self.value - low) / (high - low)
        put(self.slider, round(share * _TICKS))

    def _on_slide(self, tick: int) -> None:
        low, high = self._span
        spacing = (high - low) / _TICKS
        decimals = -math.floor(math.log10(spacing))  # just enough to tell neighbouring ticks apart
        put(self.box, round(low + tick * spacing, decimals))
        self._signal()

    def _on_typed(self, value: Any) -> None:
        if value is None or not self._span[0] <= value <= self._span[1]:
            self._span = self._span_around(value)
        self._follow()
        self._signal()


class Switched(_Compound):
    """A number beside a tick box, for an option that is often off. Unticked, its value is None.

    Changing the number ticks the box.
    """

    def __init__(self, number: Number | Slider, text: str, *, ticked: bool) -> None:
        option = number.option
        self.number = number
        self.tick = CheckBox(value=ticked, text=text, tooltip=f"Unticked: {option.unset}")
        super().__init__(option, number, self.tick)
        self.native.layout().setStretch(0, 1)
        self.tick.changed.connect(self._signal)
        number.changed.connect(self._on_number)

    def get_value(self) -> Any:
        """Return the number, if it is ticked."""
        return self.number.value if self.tick.value else None

    def set_value(self, value: Any) -> None:
        """Show a number and tick it, or untick for None."""
        if value is not None:
            self.number.value = value
        self.tick.value = value is not None

    def _on_number(self) -> None:
        put(self.tick, True)
        self._signal()
