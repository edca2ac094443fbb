"""The folded-away settings of a scan: its rig, its image's grid and its cleaning."""

from dataclasses import replace
from typing import Any

from qtpy.QtCore import QSignalBlocker, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QSpinBox, QWidget

from ...core import errors, paper
from ...core.detectors import Detectors, Geometry, Line, Ring, recognise
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.scan import WATER, Scan
from ...io.recording import Recording
from ..preview import LIVE_PIXELS
from .controls import Choice, Form, Quantity, count_box, row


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


class RigForm(LiveForm):
    """The detectors' layout and the timing: all of a rig but its radius."""

    def __init__(self, more: dict[str, QWidget] | None = None) -> None:
        self.shape = Choice({"Ring or arc": Ring, "Line": Line})
        self.start = Quantity(errors.ANGLE, 0, tip="Of the first detector, from +x toward +y")
        self.span = Quantity(
            errors.ANGLE, 360, tip="Number of detectors × step. Negative turns the other way."
        )
        self.pitch = Quantity(errors.SPACING, 0.1e-3, 4, 0.01)
        self.sampling_rate = Quantity(errors.SAMPLING_RATE, paper.SAMPLING_RATE)
        self.sound_speed = Quantity(errors.SOUND_SPEED, WATER, 2)
        self.time_offset = Quantity(errors.TIME, 0, 4, 0.02, "Time of the first sample after the laser shot")
        self.time_axis = Choice({"Choose…": None, "Across the columns": 1, "Down the rows": 0})
        self._stated: Geometry | None = None
        self._bare = False
        rows: dict[str, QWidget] = {
            "Detectors": self.shape,
            "Start angle": self.start,
            "Span": self.span,
            "Pitch": self.pitch,
        }
        rows |= {
            "Sampling rate": self.sampling_rate,
            "Sound speed": self.sound_speed,
            "Time offset": self.time_offset,
        }
        super().__init__(rows | {"Time runs": self.time_axis} | (more or {}))

    @property
    def has_radius(self) -> bool:
        """Whether the detectors lie on a circle."""
        return (
            self._stated.circle is not None
            if isinstance(self._stated, Detectors)
            else self.shape.chosen() is Ring
        )

    def arrange(self) -> None:
        """Show only the rows that apply."""
        regular = not isinstance(self._stated, Detectors)
        self.reveal(regular, self.shape)
        self.reveal(regular and self.shape.chosen() is Ring, self.start, self.span)
        self.reveal(regular and self.shape.chosen() is Line, self.pitch)
        self.reveal(self._bare, self.time_axis)

    def load(self, source: Scan | Recording) -> float | None:
        """Show what `source` states, and return its radius. For the rest, the last rig's values stay."""
        names = ("detectors", "sampling_rate", "sound_speed", "time_offset")
        stated = (
            dict(source.stated)
            if isinstance(source, Recording)
            else {name: getattr(source, name) for name in names}
        )
        self._bare = isinstance(source, Recording) and not source.ordered and source.signals.ndim == 2
        if self._bare and isinstance(source, Recording):
            self.time_axis.put(source.time_axis())
        self._stated = detectors = recognise(stated["detectors"]) if "detectors" in stated else None
        if isinstance(detectors, Ring | Line):
            self.shape.put(type(detectors))
            stated |= vars(detectors)
        for name in ("start", "span", "pitch", *names[1:]):
            if name in stated:
                getattr(self, name).put(stated[name])
        self.arrange()
        return detectors.circle.radius if detectors and detectors.circle else None

    def detectors(self, radius: float, count: int | None = None) -> Geometry:
        """Return the detectors, at `radius` if they have one."""
        stated = self._stated
        if isinstance(stated, Detectors):
            return stated.with_radius(radius) if stated.circle and stated.circle.radius != radius else stated
        count = stated.count if stated else count
        if self.shape.chosen() is Ring:
            return Ring(radius, count, self.start.si(), self.span.si())
        return (
            replace(stated, pitch=self.pitch.si())
            if isinstance(stated, Line)
            else Line(self.pitch.si(), count)
        )

    def timing(self) -> dict[str, Any]:
        """Return the other arguments of a scan."""
        timing: dict[str, Any] = {
            "sampling_rate": self.sampling_rate.si(),
            "sound_speed": self.sound_speed.si(),
        }
        timing["time_offset"] = self.time_offset.si()
        if self._bare:
            if self.time_axis.chosen() is None:
                raise PatsrError("This matrix is nearly square. Under Rig, choose which way time runs.")
            timing["time_axis"] = self.time_axis.chosen()
            timing["time_offset"] = timing["time_offset"] or None  # a table's own time column then counts
        return timing


class GridForm(LiveForm):
    """Where the image's pixels go."""

    def __init__(self) -> None:
        self.automatic = QCheckBox("The truth's grid, or all that is seen")
        self.automatic.setChecked(True)
        self.pixels = count_box(LIVE_PIXELS, 8, 10**6)
        self.field = Quantity(errors.FIELD, paper.GRID.pixel_size * paper.GRID.shape[0])
        self.center = Quantity(errors.POSITION, 0), Quantity(errors.POSITION, 0)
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
        self.offset, self.spike = QCheckBox("DC offset"), QCheckBox("Laser spike")
        for check in (self.automatic, self.offset, self.spike):
            check.setChecked(True)
        self.band = tuple(Quantity(errors.FREQUENCY._replace(low=0), 0, step=0.1) for _ in range(2))
        self.gate = tuple(Quantity(errors.TIME._replace(low=0), 0) for _ in range(2))
        for box, text in zip((*self.band, *self.gate), ("default", "open", "open", "open"), strict=True):
            box.setSpecialValueText(text)
        self.phase = Choice(
            {"The scan's, or an estimate": None} | {f"Turn by {turn}°": turn for turn in range(0, 181, 45)}
        )
        self.invert, self.envelope = QCheckBox("Invert"), QCheckBox("Envelope")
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
