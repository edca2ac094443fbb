"""Detector positions from named columns: x, y and z in any order, or a radius and an angle."""

from collections.abc import Iterable, Sequence

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Detectors
from ..core.errors import PatsrError
from .angles import in_degrees
from .headings import METRES, Heading
from .imaging_plane import in_plane
from .labels import ramp_of

AXES = ("x", "y", "z")
LENGTH_ROLES = (*AXES, "radius")
_FARTHEST = 1.0  # metres; beyond it, the unit was mistaken


def has_coordinates(headings: Iterable[Heading]) -> bool:
    """Tell whether the `headings` name two axes, or a radius and an angle."""
    roles = {name.role for name in headings}
    return len(roles.intersection(AXES)) >= 2 or roles >= {"radius", "angle"}


def detectors_at(values: Floats, headings: Sequence[Heading], unit: float) -> Detectors:
    """Return the detectors in the named columns of `values`. Lengths that state none are in `unit` metres."""
    columns: dict[str, tuple[Floats, Heading]] = {}
    for column, name in zip(values.T, headings, strict=True):
        if name.role in columns:
            first = columns[name.role][1]
            raise PatsrError(f"Both {first.text!r} and {name.text!r} give the {name.role}. Remove one.")
        columns[str(name.role)] = column, name
    stated = {METRES[name.unit] for name in headings if name.unit in METRES}
    unit = stated.pop() if len(stated) == 1 else unit  # "x, y (mm)"

    def metres(role: str) -> Floats:
        column, name = columns[role]
        return column * METRES.get(name.unit, unit)

    axes = [metres(axis) for axis in AXES if axis in columns]
    if len(axes) < 2 and columns.keys() >= {"radius", "angle"}:
        angles = np.radians(in_degrees(*columns["angle"]))
        height = [metres("z")] if "z" in columns else []
        axes = [metres("radius") * np.cos(angles), metres("radius") * np.sin(angles), *height]
    elif columns.keys() == {"x"} and ramp_of(axes[0]):  # a linear array
        axes.append(np.zeros(len(values)))
    elif len(axes) < 2:
        raise PatsrError(
            f"It names only {', '.join(repr(name.text) for name in headings)}. "
            "Positions need x and y, or a radius and an angle."
        )
    return checked(np.column_stack(axes))


def checked(positions: Floats) -> Detectors:
    """Return the detectors at `positions` in metres, which are ``(count, 2)`` or ``(count, 3)``."""
    if not (finite := np.isfinite(positions).all(axis=1)).all():
        raise PatsrError(f"The position of detector {finite.argmin()}, counted from 0, is NaN or infinite.")
    if (farthest := np.abs(positions).max()) > _FARTHEST:
        raise PatsrError(f"Its positions reach {farthest:g} m. Give their unit, such as mm.")
    return in_plane(positions)
