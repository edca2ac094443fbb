"""The leading axes of a stack of scans or images."""

from collections.abc import Sequence
from dataclasses import dataclass

from .errors import PatsrError

FRAME = "frame"
WAVELENGTH = "wavelength"
TIME = "time"
POSITION = "position"
_SYNONYMS = {"t": TIME, "z": POSITION, "slice": POSITION}


@dataclass(frozen=True)
class Axis:
    """A leading axis of a stack of scans or images.

    Parameters
    ----------
    name
        Any text. Three names have a meaning: "wavelength", "time" (or "t"), and "position" (or "z" or
        "slice"), which is across the imaging plane.
    values
        One for each step along the axis, in SI units, if they are known.

    See Also
    --------
    Shots : The values of each single shot, which also hold what no axis runs along.

    Examples
    --------
    >>> axis = pat.Axis("wavelength", (700e-9, 850e-9))
    >>> pat.Image(np.zeros((2, 8, 8)), pat.Grid((8, 8), 1e-4), axes=[axis]).shots.wavelengths.tolist()
    [7e-07, 8.5e-07]
    """

    name: str
    values: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", str(self.name))
        if self.values is not None:
            object.__setattr__(self, "values", tuple(map(float, self.values)))

    @property
    def quantity(self) -> str:
        """The name in its usual spelling, such as "position" for "Z"."""
        name = self.name.lower()
        return _SYNONYMS.get(name, name)


def axis_of(axes: Sequence[Axis], quantity: str) -> int | None:
    """Return the number of the first axis that runs along a `quantity`, if one does."""
    return next((i for i, axis in enumerate(axes) if axis.quantity == quantity), None)


def name_axes(axes: Sequence[Axis | str], lengths: tuple[int, ...]) -> tuple[Axis, ...]:
    """Return one `Axis` for each leading axis, checked against its length."""
    if not axes:
        return tuple(Axis(f"axis {i}" if i else FRAME) for i in range(len(lengths)))
    named = tuple(axis if isinstance(axis, Axis) else Axis(axis) for axis in axes)
    if len(named) != len(lengths):
        raise PatsrError(f"{len(named)} leading axes are named, but the array has {len(lengths)}.")
    for axis, length in zip(named, lengths, strict=True):
        if axis.values is not None and len(axis.values) != length:
            raise PatsrError(
                f"The axis {axis.name!r} has {len(axis.values)} values for a length of {length}."
            )
    return named
