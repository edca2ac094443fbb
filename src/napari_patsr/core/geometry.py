"""The questions that any arrangement of detectors answers. Code asks these, and never tests its class."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import Any, Self

import numpy as np

from .aperture import Circle, LinearArray, aperture_segments, fit_circle, fit_line, straight_normal
from .arrays import Floats
from .channels import check_channels
from .errors import PatsrError

# What the focus search needs: enough views to compare, and some overlap beyond half a turn.
FEWEST_OPPOSING = 8
_LEAST_OPPOSING_ARC = math.radians(182)


class Geometry(ABC):
    """An array of elements, of which some may be dead.

    The working ones are the *detectors*. A scan has a trace for each, and `positions`, `normals` and
    `segments` have a row for each.

    Attributes
    ----------
    count
        The number of elements, dead ones included. None where a scan is to take it from its signals.
    dead
        The dead elements, counted from 0.
    offsets
        For several transducers that rotate together, their radii less the mean.
    """

    count: int | None
    dead: tuple[int, ...]
    offsets: tuple[float, ...] = ()

    @property
    @abstractmethod
    def element_positions(self) -> Floats:
        """Each element's (x, y) in metres, dead ones included."""

    @abstractmethod
    def stored_fields(self) -> dict[str, Any]:
        """Return the arguments that make this geometry again."""

    def _changed(self, **changes: Any) -> Self:
        return type(self)(**self.stored_fields() | changes)

    def _check_dead(self) -> None:
        dead = check_channels(self.dead, self.count)
        if len(dead) == self.count:
            raise PatsrError("That would leave out every channel.")
        object.__setattr__(self, "dead", dead)

    def _known_count(self) -> int:
        if self.count is None:
            kind = type(self).__name__
            raise PatsrError(f"This {kind} has no number of detectors. Give it one: {kind}(..., count=400).")
        return self.count

    @property
    def mask(self) -> Floats:
        """For each element, whether it works."""
        mask = np.ones(self._known_count(), bool)
        mask[list(self.dead)] = False
        return mask

    @property
    def channels(self) -> Floats:
        """Each detector's number among the elements."""
        return np.flatnonzero(self.mask)

    @property
    def positions(self) -> Floats:
        """Each detector's (x, y) in metres."""
        return self.element_positions[self.mask] if self.dead else self.element_positions

    @property
    def circle(self) -> Circle | None:
        """The circle that the detectors lie on to within 1 % of its radius, if there is one."""
        return self._fitted_circle

    @property
    def line(self) -> LinearArray | None:
        """The linear array along x, facing +y, that the detectors belong to, if there is one."""
        return self._fitted_line

    @property
    def segments(self) -> Floats:
        """Each detector's part of the aperture, as a vector along it. It covers for dead neighbours."""
        return self._fitted_segments

    @cached_property
    def _fitted_circle(self) -> Circle | None:
        return fit_circle(self.positions)

    @cached_property
    def _fitted_line(self) -> LinearArray | None:
        line = fit_line(self.positions)
        return line if line and (facing := self.facing) is not None and facing[1] > 0 else None

    @cached_property
    def _fitted_segments(self) -> Floats:
        return aperture_segments(self.positions, self.circle)

    @property
    def facing(self) -> Floats | None:
        """The unit vector along which a straight array looks. None for any other."""
        return None if self.circle else straight_normal(self.positions)

    @property
    def middle(self) -> Floats:
        """The (x, y) that the detectors surround: their circle's centre, or else their mean."""
        return np.array(circle.center) if (circle := self.circle) else np.mean(self.positions, axis=0)

    @property
    def normals(self) -> Floats:
        """The unit vector along which each detector looks."""
        if circle := self.circle:
            return -np.column_stack([np.cos(circle.angles), np.sin(circle.angles)])
        normals = self.segments[:, ::-1] * (1, -1)
        inward = self.middle - self.positions if (facing := self.facing) is None else facing
        lengths = np.copysign(np.hypot(*normals.T), (inward * normals).sum(axis=1))
        return np.asarray(normals / lengths[:, None])

    @property
    def tangents(self) -> Floats:
        """The unit vector along each detector's face."""
        return np.asarray(self.normals[:, ::-1] * (1, -1))

    @property
    def coverage(self) -> float:
        """The angle in radians that the detectors subtend at their `middle`; half a turn if straight.

        Back-projection shares its weights out over it. It does not depend on the grid, so neither does the
        image's amplitude.
        """
        if self.facing is not None:
            return math.pi
        x, y = (self.positions - self.middle).T
        along_x, along_y = self.segments.T
        return float(np.minimum(np.abs(x * along_y - y * along_x) / (x**2 + y**2 + 1e-18), math.pi).sum())

    @property
    def has_opposing_views(self) -> bool:
        """Whether detectors face each other across a circle. If not, the view is limited."""
        circle = self.circle
        return (
            circle is not None
            and len(circle.angles) >= FEWEST_OPPOSING
            and circle.opening()[1] > _LEAST_OPPOSING_ARC
        )

    @property
    def is_closed(self) -> bool:
        """Whether the elements go round in even steps, so that the first follows the last."""
        return False

    @property
    def has_span(self) -> bool:
        """Whether the elements are given by a radius, a start and a span, which a file's angles can set."""
        return False

    @property
    def is_listed(self) -> bool:
        """Whether the elements' positions are given one by one."""
        return False

    @property
    def summary(self) -> str:
        """Where the detectors are, in a few words."""
        return "at given positions"

    def require_circle(self) -> Circle:
        """Return the circle that the detectors lie on, or refuse them."""
        if (circle := self.circle) is None:
            raise PatsrError(
                "These detectors do not lie on a circle, so they have no radius. Use a ring or an arc."
            )
        return circle

    @abstractmethod
    def with_radius(self, radius: float) -> Self:
        """Return the same angles about the same centre, at another radius."""

    def with_offsets(self, offsets: Iterable[float]) -> Self:
        """Return the same angles, shared among transducers whose radii are so far from the mean."""
        if tuple(offsets):
            raise PatsrError("Several transducers need evenly spaced angles on a ring about the origin.")
        return self

    def with_span(self, span: float) -> Self:
        """Return the same elements from the same start, over so many degrees. Only if it `has_span`."""
        return self._changed(span=span)

    def with_count(self, count: int | None) -> Self:
        """Return the same layout with so many elements. Listed positions keep their own number."""
        return self._changed(count=count)

    def with_dead(self, dead: Iterable[int]) -> Self:
        """Return the same elements, with these dead and the others working."""
        return self._changed(dead=dead)

    def without(self, traces: Iterable[int]) -> Self:
        """Return the same elements, with the detectors of some more `traces` dead."""
        channels = self.channels
        return self.with_dead((*self.dead, *channels[list(check_channels(traces, len(channels)))]))

    @abstractmethod
    def averaged(self, group: int) -> "Geometry":
        """Return one detector in the middle of each `group` of neighbours."""

    def simplified(self) -> "Geometry":
        """Return bare positions as a `Ring` or a `Line`, where they are evenly spaced on one."""
        return self


def recognise(detectors: Geometry) -> Geometry:
    """Return a user's detectors in their simplest form, or refuse what is no geometry."""
    if not isinstance(detectors, Geometry):
        raise PatsrError(
            f"The detectors must be a pat.Ring, pat.Line or pat.Detectors, not {type(detectors).__name__}."
        )
    return detectors.simplified()
