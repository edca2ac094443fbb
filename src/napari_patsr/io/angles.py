"""The angles that a file gives its detectors, and the ring that they make with a radius."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors, Ring
from ..core.errors import PatsrError
from ..core.geometry import Geometry
from ..core.units import ANGLE
from .headings import DEGREES, Heading
from .labels import is_numbering, last_digit, ramp_of, roundest

_WHOLE_TURN = Ring(1.0)  # whose start and span are the defaults
_ROUNDING = 1.01  # a turn in radians may be printed a little over 2π
# In steps. Angles that are further off their even places are kept as they are, whatever their digits.
_EVEN = 0.25


def in_degrees(values: Floats, name: Heading) -> Floats:
    """Return the angles under a heading in degrees. Without a unit, their range must tell it."""
    if not np.isfinite(values).all():
        raise PatsrError(f"The angles under {name.text!r} hold NaN or infinity.")
    if name.unit in DEGREES:
        return values * DEGREES[name.unit]
    extent = np.ptp(values)
    if is_numbering(values) and extent < 359:
        doubt = "degrees or a count. Name them 'angle (deg)' or 'index'"
    elif extent > 4 * math.pi * _ROUNDING:
        return values
    elif extent <= 2 * math.pi * _ROUNDING:  # six degrees would make no image
        return np.degrees(values)
    else:
        doubt = "degrees or radians. Name them 'angle (deg)' or 'angle (rad)'"
    raise PatsrError(f"The angles under {name.text!r} could be {doubt}.")


def is_ring(detectors: Geometry | None) -> bool:
    """Tell whether the `detectors` are given by a radius, a start and a span."""
    return detectors is not None and detectors.has_span


def leaves_span_open(detectors: Geometry | None) -> bool:
    """Tell whether the `detectors` are a ring whose span was left at its default."""
    return detectors is not None and detectors.stored_fields().get("span") == _WHOLE_TURN.span


def at_angles(ring: Geometry, degrees: Floats) -> Geometry:
    """Return the `ring` with its elements at a file's angles. A start or a span that it states is kept."""
    fields = ring.stored_fields()
    degrees = np.unwrap(degrees, period=360)
    if fields["start"] != _WHOLE_TURN.start:
        degrees = degrees - degrees[0] + fields["start"]
    even = _start_and_span(degrees)
    if not leaves_span_open(ring):
        even = (even[0] if even else math.remainder(degrees[0], 360)), fields["span"]
    if even:
        fields["start"], fields["span"] = even
        return Ring(**fields)
    directions = np.column_stack([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    radii = np.hypot(*ring.element_positions.T)
    return Detectors(radii[:, None] * directions, dead=ring.dead)


def _start_and_span(degrees: Floats) -> tuple[float, float] | None:
    """Return those of the ring that has these angles to within their last digit."""
    if (ramp := ramp_of(degrees)) is None or ramp.scatter > _EVEN:
        return None
    scatter = ramp.scatter * abs(ramp.step)
    digit = max(last_digit(degrees), math.degrees(last_digit(np.radians(degrees))), 1e-4)
    span = ramp.step * len(degrees)
    if scatter > digit or abs(span) > ANGLE.high:
        return None
    start = degrees.mean() - ramp.step * (len(degrees) - 1) / 2
    start = start if abs(start) <= 360 else math.remainder(start, 360)
    return roundest(float(start), scatter + 1e-7), roundest(span, 2 * scatter + 1e-7)
