"""The leading axes of a stack of scans or images."""

from collections.abc import Sequence
from dataclasses import dataclass

from .errors import PatsrError


@dataclass(frozen=True)
class Axis:
    """A leading axis: its name, such as "frame" or "wavelength", and its values in SI units if known."""

    name: str
    values: tuple[float, ...] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "name", str(self.name))
        if self.values is not None:
            object.__setattr__(self, "values", tuple(map(float, self.values)))


def name_axes(axes: Sequence[Axis | str], lengths: tuple[int, ...]) -> tuple[Axis, ...]:
    """Return one `Axis` for each leading axis, checked against its length."""
    if not axes:
        return tuple(Axis(f"axis {i}" if i else "frame") for i in range(len(lengths)))
    named = tuple(axis if isinstance(axis, Axis) else Axis(axis) for axis in axes)
    if len(named) != len(lengths):
        raise PatsrError(f"{len(named)} leading axes are named, but the array has {len(lengths)}.")
    for axis, length in zip(named, lengths, strict=True):
        if axis.values is not None and len(axis.values) != length:
            raise PatsrError(
                f"The axis {axis.name!r} has {len(axis.values)} values for a length of {length}."
            )
    return named
