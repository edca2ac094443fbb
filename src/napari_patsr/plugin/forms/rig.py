"""The form that describes a rig."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from qtpy.QtCore import QSignalBlocker
from qtpy.QtWidgets import QWidget

from ...core import paper, units
from ...core.detectors import Detectors, Line, Ring
from ...core.errors import PatsrError
from ...core.geometry import Geometry, recognise
from ...core.scan import TIMING, Scan
from ...core.units import WATER
from ...io.recording import Recording
from .controls import Choice, Quantity, asking, count_box
from .options import LiveForm

_DEFAULTS = {"start": 0, "span": 360, "sound_speed": WATER, "time_offset": 0}


class RigForm(LiveForm):
    """The detectors' layout and the timing: all of a rig but its radius.

    Attributes
    ----------
    offsets
        Of a ring with several transducers.
    """

    def __init__(self, more: dict[str, QWidget] | None = None) -> None:
        self.shape = Choice({"Ring or arc": Ring, "Line": Line})
        self.start = Quantity(units.ANGLE, 0, tip="Of the first detector, from +x toward +y")
        self.span = Quantity(
            units.ANGLE, 360, tip="Number of detectors × step. Negative turns the other way."
        )
        self.pitch = asking(units.SPACING, 0.1e-3, 4, 0.01)
        self.sampling_rate = asking(units.SAMPLING_RATE, paper.SAMPLING_RATE)
        self.sound_speed = Quantity(units.SOUND_SPEED, WATER, 2)
        self.time_offset = Quantity(
            units.TIME, 0, 4, 0.02, "The trigger delay: time of the first sample after the laser shot"
        )
        self.time_axis = Choice({})
        self.count = count_box(
            0,
            0,
            int(units.DETECTOR_COUNT.high),
            "as in the file",
            "Tells which axes of a stack are the detectors'",
        )
        self.offsets: tuple[float, ...] = ()
        self._stated: Geometry | None = None
        self._axes = 0  # of a bare matrix
        rows: dict[str, QWidget] = {"Detectors": self.shape, "Start angle": self.start, "Span": self.span}
        rows |= {"Pitch": self.pitch, "Sampling rate": self.sampling_rate, "Sound speed": self.sound_speed}
        rows |= {"Time offset": self.time_offset, "Time runs": self.time_axis, "Elements": self.count}
        self._own_offset = False  # whether the user has set one, in place of a table's time column
        self.time_offset.valueChanged.connect(self._on_offset)
        super().__init__(rows | (more or {}))

    def _on_offset(self) -> None:
        self._own_offset = True

    @property
    def has_radius(self) -> bool:
        """Whether the detectors lie on a circle."""
        if isinstance(self._stated, Detectors):
            return self._stated.circle is not None
        return self.shape.chosen() is Ring

    def arrange(self) -> None:
        """Show only the rows that apply."""
        regular = not isinstance(self._stated, Detectors)
        self.reveal(regular, self.shape)
        self.reveal(regular and self.shape.chosen() is Ring, self.start, self.span)
        self.reveal(regular and self.shape.chosen() is Line, self.pitch)
        self.reveal(self._axes > 0, self.time_axis)
        self.reveal(regular and self._axes > 2, self.count)

    def load(self, source: Scan | Recording, *, afresh: bool = False) -> float | None:
        """Show what `source` states, and return its radius.

        For the rest, the last rig's values stay; or `afresh`, the defaults, and blanks where there is none.
        """
        bare = isinstance(source, Recording) and not source.ordered
        self._axes = source.signals.ndim if bare else 0
        self._stated = None
        self.offsets = ()
        with QSignalBlocker(self.count):
            self.count.setValue(0)
        if isinstance(source, Scan):
            return self.fill(source.timing | {"detectors": source.detectors})
        if bare:
            names = (
                ("Down the rows", "Across the columns")
                if self._axes == 2
                else [f"Along axis {i}" for i in range(self._axes)]
            )
            shape = source.signals.shape
            self.time_axis.offer(
                [("Choose…", None), *((f"{name} ({shape[i]})", i) for i, name in enumerate(names))]
            )
            self.time_axis.put(source.time_axis())
        unknown = _DEFAULTS | {"pitch": 0, "sampling_rate": 0} if afresh else {}
        radius = self.fill({**unknown, **source.stated})
        self._own_offset = not any(source.first_labels)
        return radius

    def fill(self, arguments: Mapping[str, Any]) -> float | None:
        """Show some arguments of `read`, and return the detectors' radius."""
        values = dict(arguments)
        self._own_offset |= "time_offset" in values
        if "detectors" in values:
            self._stated = detectors = recognise(values["detectors"])
            self.offsets = getattr(detectors, "offsets", ())
            if isinstance(detectors, Ring | Line):
                self.shape.put(type(detectors))
                values |= vars(detectors)
                with QSignalBlocker(self.count):
                    self.count.setValue(detectors.count or 0)
        for name in values.keys() & {"start", "span", "pitch", *TIMING}:
            getattr(self, name).put(values[name])
        if self._axes and -self._axes <= values.get("time_axis", self._axes) < self._axes:
            self.time_axis.put(values["time_axis"] % self._axes)
        self.arrange()
        if "detectors" not in values:
            return None
        return (
            detectors.radius if isinstance(detectors, Ring) else detectors.circle and detectors.circle.radius
        )

    def detectors(self, radius: float, count: int | None = None) -> Geometry:
        """Return the detectors, at `radius` if they have one."""
        stated = self._stated
        count = count or self.count.value() or None
        if isinstance(stated, Detectors):
            return stated.with_radius(radius) if stated.circle and stated.circle.radius != radius else stated
        if self.shape.chosen() is Ring:
            return Ring(
                _given(radius, "a rough radius"), count, self.start.si(), self.span.si(), self.offsets
            )
        pitch = _given(self.pitch.si(), "the pitch")
        return replace(stated, pitch=pitch, count=count) if isinstance(stated, Line) else Line(pitch, count)

    def timing(self) -> dict[str, Any]:
        """Return the other arguments of a scan."""
        timing: dict[str, Any] = {name: getattr(self, name).si() for name in TIMING}
        _given(timing["sampling_rate"], "the sampling rate")
        if self._axes:
            if self.time_axis.chosen() is None and not self.count.value():
                raise PatsrError("The matrix's shape does not tell which way time runs. Choose that.")
            timing["time_axis"] = self.time_axis.chosen()
            timing["time_offset"] = timing["time_offset"] if self._own_offset else None
        return timing


def _given(value: float, what: str) -> float:
    if not value:
        raise PatsrError(f"Give {what}.")
    return value
