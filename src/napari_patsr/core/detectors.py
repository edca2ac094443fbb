"""Where the detectors are: a ring or arc, a line, or any list of positions."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np

from .arrays import Floats, to_numpy
from .errors import PatsrError
from .grid import as_point
from .units import ANGLE, POSITION, RADIUS, SPACING, Range, check_count

MOST_DETECTORS = 2**20
_TOLERANCE = 2e-7  # metres that a position may lie from its place on a ring or line


class Circle(NamedTuple):
    """The circle that detectors lie on, with each one's angle in radians."""

    center: tuple[float, float]
    radius: float
    angles: Floats

    def opening(self) -> tuple[float, float]:
        """Return where the covered arc starts, turning from +x toward +y, and its angle, in radians."""
        ordered = np.sort(self.angles % math.tau)
        gaps = np.diff(ordered, append=ordered[0] + math.tau)
        widest = int(gaps.argmax())
        step = (math.tau - gaps[widest]) / max(len(gaps) - 1, 1)
        start = ordered[(widest + 1) % len(gaps)] - step / 2
        return float(start), float(min(step * len(gaps), math.tau))


def _known(count: int | None, kind: str) -> int:
    if count is None:
        raise PatsrError(f"This {kind} has no number of detectors. Give it one: {kind}(..., count=400).")
    return count


def _check_count(detectors: "Ring | Line") -> None:
    if detectors.count is not None:
        count = check_count("number of detectors", detectors.count, high=MOST_DETECTORS)
        object.__setattr__(detectors, "count", count)


@dataclass(frozen=True)
class Ring:
    """Detectors on a circle about the origin, the i-th at ``start + i * span / count`` degrees.

    Angles run from +x toward +y; a negative `span` turns the other way. Without a `count`, a scan
    takes it from its signals. With several rotating transducers, each takes an equal run of the detectors
    in turn, and `offsets` are their radii less `radius`.
    """

    radius: float
    count: int | None = None
    start: float = 0.0
    span: float = 360.0
    offsets: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "radius", RADIUS.check("radius", self.radius))
        object.__setattr__(self, "start", ANGLE.check("start angle", self.start))
        object.__setattr__(self, "span", ANGLE.check("span", self.span))
        _check_count(self)
        limit = Range(-self.radius / 2, self.radius / 2, "metres")
        object.__setattr__(self, "offsets", tuple(limit.check("radius's offset", x) for x in self.offsets))
        if self.offsets and (self.count or 0) % len(self.offsets):
            raise PatsrError(f"{self.count} angles do not divide among {len(self.offsets)} transducers.")
        if self.span == 0:
            raise PatsrError("A ring's span cannot be 0°. A full turn is 360, or -360 the other way.")

    @property
    def circle(self) -> Circle:
        """The circle through the detectors."""
        count = _known(self.count, "Ring")
        return Circle((0.0, 0.0), self.radius, np.radians(self.start + np.arange(count) * self.span / count))

    @property
    def positions(self) -> Floats:
        """Each detector's (x, y)."""
        angles = self.circle.angles
        radii = (
            self.radius + np.repeat(self.offsets, len(angles) // len(self.offsets))
            if self.offsets
            else self.radius
        )
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles)])

    @property
    def segments(self) -> Floats:
        """Each detector's share of the aperture, as a vector along it."""
        positions = self.positions
        return np.asarray(positions[:, ::-1] * (-1, 1) * (math.radians(self.span) / len(positions)))

    def with_radius(self, radius: float) -> "Ring":
        """Return the same angles at another radius."""
        return replace(self, radius=radius)


@dataclass(frozen=True)
class Line:
    """Detectors `pitch` apart along x, centred on `center` and looking along +y.

    Without a `count`, a scan takes it from its signals.
    """

    pitch: float
    count: int | None = None
    center: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "pitch", SPACING.check("pitch", self.pitch))
        object.__setattr__(self, "center", as_point("line's centre", self.center))
        _check_count(self)

    @property
    def circle(self) -> None:
        """A line lies on no circle."""

    @property
    def positions(self) -> Floats:
        """Each detector's (x, y)."""
        count = _known(self.count, "Line")
        return np.outer(np.arange(count) - (count - 1) / 2, (self.pitch, 0.0)) + self.center

    @property
    def segments(self) -> Floats:
        """Each detector's share of the aperture, as a vector along it."""
        return np.tile((self.pitch, 0.0), (_known(self.count, "Line"), 1))


@dataclass(frozen=True, eq=False, repr=False)
class Detectors:
    """Detectors at any `positions`, of shape ``(count, 2)``: x and y in metres, in any order."""

    positions: Floats

    def __post_init__(self) -> None:
        try:
            positions = np.array(to_numpy(self.positions), dtype=float)
        except (TypeError, ValueError) as error:
            raise PatsrError("Detector positions must be numbers, of shape (count, 2).") from error
        if positions.ndim != 2 or positions.shape[1] != 2:
            raise PatsrError(f"Detector positions must have the shape (count, 2), not {positions.shape}.")
        check_count("number of detectors", len(positions), high=MOST_DETECTORS)
        POSITION.check("farthest detector coordinate", np.abs(positions).max())
        positions.flags.writeable = False
        object.__setattr__(self, "positions", positions)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Detectors) and np.array_equal(self.positions, other.positions)

    def __hash__(self) -> int:
        return hash((self.positions + 0.0).tobytes())  # adding zero makes -0.0 hash as 0.0

    def __repr__(self) -> str:
        return f"Detectors(<{self.count} positions>)"

    @property
    def count(self) -> int:
        """The number of detectors."""
        return len(self.positions)

    @cached_property
    def circle(self) -> Circle | None:
        """The circle that the detectors lie on to within 1 % of its radius, if there is one."""
        middle = self.positions.mean(axis=0)
        points = self.positions - middle
        # |p − c|² = r² is linear in c and r² − |c|².
        system = np.column_stack([2 * points, np.ones(self.count)])
        solution, _, rank, _ = np.linalg.lstsq(system, (points**2).sum(axis=1), rcond=1e-9)
        x, y = (points - solution[:2]).T
        radii = np.hypot(x, y)
        radius = float(radii.mean())
        curved = radius < 5 * np.ptp(points, axis=0).max()
        if rank < 3 or not curved or radii.std() > 0.01 * radius:
            return None
        center = middle + solution[:2]
        return Circle((float(center[0]), float(center[1])), radius, np.arctan2(y, x))

    @cached_property
    def segments(self) -> Floats:
        """Each detector's share of the aperture, as a vector along it.

        It reaches half-way to the neighbour on either side, but not across a gap in the array.
        """
        places, inverse, repeats = np.unique(self.positions, axis=0, return_inverse=True, return_counts=True)
        if len(places) == 1:
            return np.tile((1e-4 / self.count, 0.0), (self.count, 1))
        points = places - (self.circle.center if self.circle else places.mean(axis=0))
        _, spreads, directions = np.linalg.svd(points, full_matrices=False)
        closed = self.circle is not None or spreads[1] > 0.2 * spreads[0]
        order = np.argsort(np.arctan2(points[:, 1], points[:, 0]) if closed else points @ directions[0])
        ahead = np.roll(points[order], -1, axis=0) - points[order]
        lengths = np.hypot(*ahead.T)
        joined = lengths < 4.5 * np.percentile(lengths, 75, method="lower")
        joined[-1] &= closed
        links = joined + np.roll(joined, 1).astype(float)
        steps = ahead * joined[:, None]
        shares = (steps + np.roll(steps, 1, axis=0)) / np.maximum(links, 1)[:, None]
        # A detector far from all others gets an ordinary share, between its neighbours' directions.
        across = (ahead + np.roll(ahead, 1, axis=0))[links == 0]
        shares[links == 0] = across * np.median(lengths) / np.hypot(*across.T)[:, None]
        segments: Floats = (shares[np.argsort(order)] / repeats[:, None])[inverse.ravel()]
        return segments

    def with_radius(self, radius: float) -> "Detectors":
        """Return the same angles about the same centre, at another radius."""
        circle = require_circle(self)
        scale = RADIUS.check("radius", radius) / circle.radius
        return Detectors(circle.center + (self.positions - circle.center) * scale)


Geometry: TypeAlias = Ring | Line | Detectors


def require_circle(detectors: Geometry) -> Circle:
    """Return the circle that `detectors` lie on, or refuse them."""
    if (circle := detectors.circle) is None:
        raise PatsrError(
            "These detectors do not lie on a circle, so they have no radius. Use a ring or an arc."
        )
    return circle


def recognise(detectors: Geometry) -> Geometry:
    """Return bare positions as a `Ring` or `Line` where they are evenly spaced on one."""
    if not isinstance(detectors, Geometry):
        raise PatsrError(
            f"The detectors must be a pat.Ring, pat.Line or pat.Detectors, not {type(detectors).__name__}."
        )
    if not isinstance(detectors, Detectors) or detectors.count < 3:
        return detectors
    count = detectors.count
    x, y = detectors.positions.T
    angles = np.degrees(np.unwrap(np.arctan2(y, x)))
    # Rounding to a nanometre and a microdegree gives back the numbers that the user would type.
    radius = round(np.hypot(x, y).mean(), 9)
    pitch = round((x[-1] - x[0]) / (count - 1), 12)
    span = round((angles[-1] - angles[0]) * count / (count - 1), 6)
    guesses: list[Geometry] = []
    if SPACING.low <= pitch <= SPACING.high:
        guesses.append(Line(pitch, count, (round(x.mean(), 9) + 0.0, round(y.mean(), 9) + 0.0)))
    if RADIUS.low <= radius <= RADIUS.high and 0 < abs(span) <= ANGLE.high:
        guesses.append(Ring(radius, count, round(angles[0], 6) + 0.0, span))
    fits = (g for g in guesses if np.abs(g.positions - detectors.positions).max() < _TOLERANCE)
    return next(fits, detectors)


def has_opposites(detectors: Geometry) -> bool:
    """Tell whether detectors face each other across a circle."""
    circle = detectors.circle
    return circle is not None and len(circle.angles) >= 8 and circle.opening()[1] > math.radians(182)
