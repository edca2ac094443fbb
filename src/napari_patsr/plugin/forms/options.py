"""The folded-away settings of a scan: its method's options, its image's grid and its cleaning."""

from typing import Any

from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QSpinBox, QWidget

from ...core import paper, units
from ...core.grid import Grid
from ...core.units import Range
from ...reconstruction.registry import every_option, methods_with
from ..state.preview import LIVE_PIXELS
from .controls import Choice, Form, Quantity, asking, count_box, row

TAKEN_BY = {name: methods_with(name) for name in every_option()}
F_NUMBER, DYNAMIC_RANGE, STRENGTH = (
    every_option()[name].quantity or Range(0, 1) for name in ("f_number", "decibels", "strength")
)


class LiveForm(Form):
    """A form that signals when the user changes any of its controls."""

    changed = Signal()

    def __init__(self, rows: dict[str, QWidget]) -> None:
        super().__init__(rows)
        for box in self.findChildren(QDoubleSpinBox):
            box.valueChanged.connect(self._on_change)
        for counter in self.findChildren(QSpinBox):
            counter.valueChanged.connect(self._on_change)
        for choice in self.findChildren(QComboBox):
            choice.currentIndexChanged.connect(self._on_change)
        for check in self.findChildren(QCheckBox):
            check.toggled.connect(self._on_change)
        self.arrange()

    def arrange(self) -> None:
        """Show only the rows that apply."""

    def _on_change(self, _: object) -> None:
        self.arrange()
        self.changed.emit()


class MethodForm(LiveForm):
    """The options of `reconstruct`, of which each method takes some."""

    def __init__(self) -> None:
        self._method = "auto"
        self.f_number = asking(F_NUMBER, 0, 2, 0.25, "A pixel uses an aperture of its depth over this")
        self.apodisation = Choice({"None": None, "Hann": "hann", "Hamming": "hamming"})
        self.coherence = QCheckBox("Coherence factor")
        self.envelope = QCheckBox("Envelope of the image")
        self.decibels = asking(DYNAMIC_RANGE, 0, 0, 10, "Shows dB under the peak, down to so many")
        self.strength = Quantity(STRENGTH, 1, 2, 0.5, "Of the regularisation, as a multiple of the default")
        self.steps = count_box(0, 0, 10**6, "automatic")
        rows = {
            "f-number": self.f_number,
            "Apodisation": self.apodisation,
            "_c": self.coherence,
            "_e": self.envelope,
        }
        super().__init__(rows | {"dB view": self.decibels, "Strength": self.strength, "Steps": self.steps})

    def offer(self, method: str) -> None:
        """Show the options of this `method`."""
        self._method = method
        for name in TAKEN_BY.keys() - {"medium"}:
            self.reveal(method in TAKEN_BY[name], getattr(self, name))

    def arguments(self) -> dict[str, Any]:
        """Return those that differ from the defaults."""
        chosen: dict[str, Any] = {name: getattr(self, name).isChecked() for name in ("coherence", "envelope")}
        chosen |= {"f_number": self.f_number.si(), "apodisation": self.apodisation.chosen()}
        chosen |= {"decibels": self.decibels.si(), "steps": self.steps.value()}
        chosen = {name: value for name, value in chosen.items() if value}
        chosen |= {"strength": self.strength.si()} if self.strength.si() != 1 else {}
        return {name: value for name, value in chosen.items() if self._method in TAKEN_BY[name]}


class GridForm(LiveForm):
    """Where the image's pixels go."""

    def __init__(self) -> None:
        self.automatic = QCheckBox("The truth's grid, or all that is seen")
        self.automatic.setChecked(True)
        self.pixels = count_box(LIVE_PIXELS, 8, 10**6)
        self.field = Quantity(units.FIELD, paper.GRID.pixel_size * paper.GRID.shape[0])
        self.center = Quantity(units.POSITION, 0), Quantity(units.POSITION, 0)
        rows = {
            "Pixels across": self.pixels,
            "Width": self.field,
            "Centre x, y": row(*self.center, even=True),
        }
        super().__init__({"_": self.automatic, **rows})

    def arrange(self) -> None:
        """Let the numbers be changed only when they count."""
        for control in (self.pixels, self.field, *self.center):
            control.setEnabled(not self.automatic.isChecked())

    def grid(self) -> Grid | None:
        """Return the grid, or None for the automatic one."""
        if self.automatic.isChecked():
            return None
        pixels = self.pixels.value()
        return Grid(
            (pixels, pixels),
            float(f"{self.field.si() / pixels:.12g}"),
            (self.center[0].si(), self.center[1].si()),
        )

    def follow(self, grid: Grid) -> None:
        """Show the automatic `grid`, as the start for the user's own."""
        if self.automatic.isChecked():
            with QSignalBlocker(self.pixels):
                self.pixels.setValue(max(grid.shape))
            self.field.put(max(grid.shape) * grid.pixel_size)
            for box, value in zip(self.center, grid.center, strict=True):
                box.put(value)


class CleaningForm(LiveForm):
    """The arguments of `clean`."""

    def __init__(self) -> None:
        self.automatic = QCheckBox("Clean the signals")
        self.automatic.setToolTip('The method "Automatic" always cleans a scan that is not yet clean')
        self.offset = QCheckBox("DC offset")
        self.spike = QCheckBox("Laser spike")
        for check in (self.automatic, self.offset, self.spike):
            check.setChecked(True)
        self.band = tuple(Quantity(units.FREQUENCY._replace(low=0), 0, step=0.1) for _ in range(2))
        self.gate = tuple(Quantity(units.TIME._replace(low=0), 0) for _ in range(2))
        for box, text in zip((*self.band, *self.gate), ("default", "open", "open", "open"), strict=True):
            box.setSpecialValueText(text)
        self.phase = Choice(
            {"The scan's, or an estimate": None} | {f"Turn by {turn}°": turn for turn in range(0, 181, 45)}
        )
        self.invert = QCheckBox("Invert")
        self.envelope = QCheckBox("Envelope")
        self.average = count_box(1, 1, 1000, tip="Neighbouring shots that become one")
        rows = {
            "_": self.automatic,
            "Remove": row(self.offset, self.spike, even=True),
            "Band": row(*self.band, even=True),
        }
        rows |= {"Time gate": row(*self.gate, even=True), "Phase": self.phase, "Average shots": self.average}
        super().__init__(rows | {"": row(self.invert, self.envelope, even=True)})

    def arrange(self) -> None:
        """Let the steps be changed only when cleaning is on."""
        for control in (
            self.offset,
            self.spike,
            *self.band,
            *self.gate,
            self.phase,
            self.invert,
            self.envelope,
            self.average,
        ):
            control.setEnabled(self.automatic.isChecked())

    def arguments(self) -> dict[str, Any] | None:
        """Return what differs from the defaults, or None if cleaning is off."""
        if not self.automatic.isChecked():
            return None
        chosen: dict[str, Any] = {
            name: False for name in ("offset", "spike") if not getattr(self, name).isChecked()
        }
        chosen |= {name: True for name in ("invert", "envelope") if getattr(self, name).isChecked()}
        for name in ("band", "gate"):
            if any(pair := tuple(box.si() or None for box in getattr(self, name))):
                chosen[name] = pair
        if self.phase.chosen() is not None:
            chosen["phase"] = self.phase.chosen()
        if self.average.value() > 1:
            chosen["average"] = self.average.value()
        return chosen
