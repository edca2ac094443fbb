"""Where the detectors are: a ring or arc, a line, or any list of positions."""

import math
from collections.abc import Iterable
from dataclasses import FrozenInstanceError, dataclass, field, fields
from typing import Annotated, Any, Self

import numpy as np
from typing_extensions import override

from .aperture import TOLERANCE, Circle, LinearArray, fit_line
from .arrays import Floats, to_numpy
from .errors import PatsrError
from .geometry import Geometry
from .grid import as_point
from .options import Option, check_fields
from .serialisation import storable
from .units import ANGLE, DETECTOR_COUNT, POSITION, RADIUS, SPACING, Range

_COUNT = Option(
    "Elements", "The number of detectors", DETECTOR_COUNT, noun="number of detectors", unset="as in the file"
)
_SAME_NORMAL = 1e-4  # the largest difference between unit vectors that a file's rounding explains


def _fields_in_use(detectors: "Ring | Line") -> dict[str, Any]:
    """Leave out an empty mask, so that the record of a whole array stays as every release has stored it."""
    stored = {entry.name: getattr(detectors, entry.name) for entry in fields(detectors)}
    return {name: value for name, value in stored.items() if name != "dead" or value}


@storable
@dataclass(frozen=True)
class Ring(Geometry):
    """Detectors on a circle about the origin, facing it. The i-th is at ``start + i * span / count``.

    Parameters
    ----------
    radius
        In metres.
    count
        The number of elements. Without it, a scan takes it from its signals.
    start, span
        In degrees, from +x toward +y. A negative span turns the other way.
    offsets
        With several rotating transducers, each takes an equal run of the angles in turn. These are their
        radii less `radius`.
    dead
        The elements that do not work, counted from 0.

    Examples
    --------
    >>> arc = pat.Ring(40e-3, 256, start=-45, span=270, dead=[7])
    >>> len(arc.positions), arc.has_opposing_views
    (255, True)
    """

    radius: Annotated[float, Option("Radius", "Of a ring or an arc", RADIUS, step=0.01)]
    count: Annotated[int | None, _COUNT] = None
    start: Annotated[float, Option("Start angle", "Of the first detector, from +x toward +y", ANGLE)] = 0.0
    span: Annotated[
        float, Option("Span", "The number of detectors × their step. Negative turns the other way.", ANGLE)
    ] = 360.0
    offsets: tuple[float, ...] = ()
    dead: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        check_fields(self)
        self._check_dead()
        limit = Range(-self.radius / 2, self.radius / 2, "metres")
        object.__setattr__(self, "offsets", tuple(limit.check("radius's offset", x) for x in self.offsets))
        if self.offsets and (self.count or 0) % len(self.offsets):
            raise PatsrError(f"{self.count} angles do not divide among {len(self.offsets)} transducers.")
        if self.span == 0:
            raise PatsrError("A ring's span cannot be 0°. A full turn is 360, or -360 the other way.")

    @override
    def stored_fields(self) -> dict[str, Any]:
        return _fields_in_use(self)

    @property
    def _angles(self) -> Floats:
        count = self._known_count()
        return np.radians(self.start + np.arange(count) * self.span / count)

    @property
    @override
    def element_positions(self) -> Floats:
        angles = self._angles
        offsets = self.offsets or (0.0,)
        radii = self.radius + np.repeat(offsets, len(angles) // len(offsets))
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])

    @property
    @override
    def circle(self) -> Circle:
        return Circle((0.0, 0.0), self.radius, self._angles[self.mask])

    @property
    def _stride(self) -> int | None:
        """The number of elements from each detector to the next, if that is always the same."""
        steps = np.diff(self.channels) if self.dead else np.ones(1)
        return int(steps[0]) if len(steps) and (steps == steps[0]).all() else None

    @property
    @override
    def segments(self) -> Floats:
        if (stride := self._stride) is None:
            return super().segments
        step = stride * math.radians(self.span) / self._known_count()
        return np.asarray(self.positions[:, ::-1] * (-1, 1) * step)

    @property
    @override
    def coverage(self) -> float:
        return super().coverage if self.dead else abs(math.radians(self.span))

    @property
    @override
    def is_closed(self) -> bool:
        return abs(self.span) % 360 < 1e-6

    @property
    @override
    def has_span(self) -> bool:
        return True

    @property
    @override
    def summary(self) -> str:
        return f"on {self.span:g}° at {RADIUS.spell(self.radius)}"

    @override
    def with_radius(self, radius: float) -> Self:
        return self._changed(radius=radius)

    @override
    def with_offsets(self, offsets: Iterable[float]) -> Self:
        return self._changed(offsets=tuple(offsets))

    @override
    def averaged(self, group: int) -> Geometry:
        if self.dead:
            return Detectors(self.positions).averaged(group)
        count = self._known_count()
        return self._changed(count=count // group, start=self.start + self.span / count * (group - 1) / 2)


@storable
@dataclass(frozen=True)
class Line(Geometry):
    """Evenly spaced detectors along x, facing +y.

    Parameters
    ----------
    pitch
        From each element to the next, in metres.
    count
        The number of elements. Without it, a scan takes it from its signals.
    center
        The array's (x, y) in metres.
    dead
        The elements that do not work, counted from 0.

    Examples
    --------
    >>> probe = pat.Line(0.3e-3, 128, dead=[40])
    >>> len(probe.positions), probe.normals[0].tolist()
    (127, [0.0, 1.0])
    """

    pitch: Annotated[float, Option("Pitch", "Of a line of detectors", SPACING, step=0.01)]
    count: Annotated[int | None, _COUNT] = None
    center: tuple[float, float] = (0.0, 0.0)
    dead: tuple[int, ...] = field(default=(), kw_only=True)

    def __post_init__(self) -> None:
        check_fields(self)
        self._check_dead()
        object.__setattr__(self, "center", as_point("line's centre", self.center))

    @override
    def stored_fields(self) -> dict[str, Any]:
        return _fields_in_use(self)

    @property
    @override
    def element_positions(self) -> Floats:
        count = self._known_count()
        return np.outer(np.arange(count) - (count - 1) / 2, (self.pitch, 0.0)) + self.center

    @property
    @override
    def circle(self) -> None:
        return None

    @property
    @override
    def line(self) -> LinearArray:
        # With only every second element at work, say, the array is one of a coarser pitch.
        if self.dead and (coarser := super().line) and coarser.pitch > 1.5 * self.pitch:
            return coarser
        return LinearArray(self.pitch, self._known_count(), self.center, self.channels)

    @property
    @override
    def facing(self) -> Floats:
        return np.array([0.0, 1.0])

    @property
    @override
    def segments(self) -> Floats:
        return super().segments if self.dead else np.tile((self.pitch, 0.0), (self._known_count(), 1))

    @property
    @override
    def normals(self) -> Floats:
        return np.tile(self.facing, (len(self.channels), 1))

    @property
    @override
    def summary(self) -> str:
        return f"{SPACING.spell(self.pitch)} apart"

    @override
    def with_radius(self, radius: float) -> Self:
        self.require_circle()
        return self

    @override
    def averaged(self, group: int) -> Geometry:
        return Detectors(self.positions).averaged(group)


@storable
class Detectors(Geometry):
    """Detectors at any positions, in any order.

    Parameters
    ----------
    positions
        Of every element, of shape ``(count, 2)``: x and y in metres.
    normals
        Of the same shape: the direction in which each element looks. By default they face the middle of a
        curved array, and the origin or +y from a straight one.
    dead
        The elements that do not work, counted from 0.

    Examples
    --------
    >>> corner = pat.Detectors([[0.01, 0], [0.01, 0.01], [0, 0.01]], normals=[[-1, 0], [-1, -1], [0, -1]])
    >>> corner.normals.round(2).tolist()
    [[-1.0, 0.0], [-0.71, -0.71], [0.0, -1.0]]
    """

    def __init__(self, positions: Floats, *, normals: Floats | None = None, dead: Iterable[int] = ()) -> None:
        self._positions = _vectors("positions", positions)
        DETECTOR_COUNT.check("number of detectors", len(self._positions))
        POSITION.check("farthest detector coordinate", np.abs(self._positions).max())
        self._normals = None if normals is None else _vectors("normals", normals)
        if self._normals is not None:
            lengths = np.hypot(*self._normals.T)
            if len(lengths) != len(self._positions) or not (np.isfinite(lengths) & (lengths > 0)).all():
                raise PatsrError("There must be one normal for each position, and none may be zero.")
        vars(self).update(count=len(self._positions), dead=dead)
        self._check_dead()

    def __setattr__(self, name: str, value: object) -> None:
        if not name.startswith("_"):
            raise FrozenInstanceError(f"cannot assign to field {name!r}")
        super().__setattr__(name, value)

    def _identity(self) -> tuple[object, ...]:
        arrays = (array for array in (self._positions, self._normals) if array is not None)
        return *((array + 0.0).tobytes() for array in arrays), self.dead  # adding zero makes -0.0 into 0.0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detectors) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __repr__(self) -> str:
        return f"Detectors(<{self.count} positions>{f', dead={self.dead}' if self.dead else ''})"

    @override
    def stored_fields(self) -> dict[str, Any]:
        stored = {"positions": self._positions, "normals": self._normals, "dead": self.dead or None}
        return {name: value for name, value in stored.items() if value is not None}

    @property
    @override
    def element_positions(self) -> Floats:
        return self._positions

    @property
    @override
    def is_listed(self) -> bool:
        return True

    @property
    @override
    def normals(self) -> Floats:
        if self._normals is None:
            return super().normals
        return np.asarray(self._normals / np.hypot(*self._normals.T)[:, None])[self.channels]

    @property
    @override
    def facing(self) -> Floats | None:
        if (facing := super().facing) is None or self._normals is None:
            return facing
        return facing * math.copysign(1, (self.normals @ facing).sum())

    @override
    def with_radius(self, radius: float) -> Self:
        circle = self.require_circle()
        scale = RADIUS.check("radius", radius) / circle.radius
        return self._changed(positions=circle.center + (self._positions - circle.center) * scale)

    @override
    def with_count(self, count: int | None) -> Self:
        return self

    @override
    def averaged(self, group: int) -> Geometry:
        def means(vectors: Floats) -> Floats:
            return np.asarray(vectors.reshape(-1, group, 2).mean(axis=1))

        normals = None if self._normals is None else means(self.normals)
        return Detectors(means(self.positions), normals=normals)

    @override
    def simplified(self) -> Geometry:
        if (count := len(self._positions)) < 3:
            return self
        x, y = self._positions.T
        angles = np.degrees(np.unwrap(np.arctan2(y, x)))
        # Rounding to a nanometre and a microdegree gives back the numbers that the user would type.
        radius = round(np.hypot(x, y).mean(), 9)
        span = round((angles[-1] - angles[0]) * count / (count - 1), 6)
        guesses: list[Geometry] = []
        if (line := fit_line(self._positions)) and line.is_complete:
            guesses.append(Line(line.pitch, count, line.center, dead=self.dead))
        if RADIUS.low <= radius <= RADIUS.high and 0 < abs(span) <= ANGLE.high:
            guesses.append(Ring(radius, count, round(angles[0], 6) + 0.0, span, dead=self.dead))
        return next(filter(self._matches, guesses), self)

    def _matches(self, other: Geometry) -> bool:
        return bool(
            np.abs(other.element_positions - self._positions).max() < TOLERANCE
            and (self._normals is None or np.abs(other.normals - self.normals).max() < _SAME_NORMAL)
        )


def _vectors(name: str, values: Floats) -> Floats:
    try:
        array = np.array(to_numpy(values), dtype=float)
    except (TypeError, ValueError) as error:
        raise PatsrError(f"Detector {name} must be numbers, of shape (count, 2).") from error
    if array.ndim != 2 or array.shape[1] != 2:
        raise PatsrError(f"Detector {name} must have the shape (count, 2), not {array.shape}.")
    array.flags.writeable = False
    return array
