"""An image's frames as sets of wavelengths."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core.arrays import Floats, is_lazy, to_numpy
from ..core.axes import WAVELENGTH, Axis, axis_of
from ..core.errors import PatsrError
from ..core.image import Image
from ..core.optics import OPTICAL_WAVELENGTH, in_nanometres
from ..core.planes import Index, plane_reader
from ..core.shots import Shots

_SAME = 0.05e-9  # m; wavelengths closer than this are one. A judgement: lasers are set in steps of 0.1 nm.


def wavelength_axis(image: Image) -> int | None:
    """Return the leading axis that is named for the wavelength, or the only one that it changes along."""
    if (named := axis_of(image.axes, WAVELENGTH)) is not None or image.shots.wavelengths is None:
        return named
    changing = [i for i in range(len(image.axes)) if np.ptp(image.shots.wavelengths, axis=i).max() > _SAME]
    return changing[0] if len(changing) == 1 else None


@dataclass(frozen=True, eq=False)
class Multispectral:
    """The planes of an image at some `wavelengths`, which lie at `places` along its leading axis `axis`.

    A frame is one such set, and its index runs along the other leading axes.
    """

    image: Image
    axis: int
    places: tuple[int, ...]
    wavelengths: Floats

    @classmethod
    def of(cls, image: Image, wanted: Sequence[float] | None) -> Self:
        """Return the `wanted` wavelengths of an image. If it states none, they are those of its last axis."""
        if not image.axes:
            raise PatsrError("This image has a single wavelength. Unmixing needs a stack of several.")
        axis = wavelength_axis(image)
        if axis is None and image.shots.wavelengths is not None:
            raise PatsrError("No one axis of this stack runs through different wavelengths.")
        axis = len(image.axes) - 1 if axis is None else axis
        chosen = None if wanted is None else _checked(wanted)
        if image.shots.wavelengths is not None:
            own = _along(image.shots.wavelengths, axis)
        elif chosen is None:
            raise PatsrError(
                "The image does not say at which wavelengths it was taken. Give them, one for each step "
                f"of its axis {image.axes[axis].name!r}."
            )
        elif len(chosen) != (length := image.data.shape[axis]):
            raise PatsrError(
                f"{len(chosen)} wavelengths are given, but the axis {image.axes[axis].name!r} has {length}."
            )
        else:
            own = chosen
        places = range(len(own)) if chosen is None else _places_of(chosen, own)
        return cls(image, axis, tuple(places), _distinct(_checked(own[list(places)])))

    @property
    def axes(self) -> tuple[Axis, ...]:
        """The other leading axes."""
        return self.image.axes[: self.axis] + self.image.axes[self.axis + 1 :]

    @property
    def leading(self) -> Index:
        """Their lengths."""
        return tuple(length for i, length in enumerate(self.image.data.shape[:-2]) if i != self.axis)

    @property
    def shots(self) -> Shots:
        """Each frame's time and position: those of its first shot."""
        shots = replace(self.image.shots, wavelengths=None, energies=None, normalised=False)
        return shots.rearranged(lambda values: values.take(self.places[0], self.axis))

    def planes(self, index: Index) -> Floats:
        """Return a frame as ``(wavelength, row, column)``. It may be a view of the image."""
        if is_lazy(self.image.data):
            return np.array([self._read(self._full(index, place)) for place in self.places], np.float32)
        return to_numpy(self.image.data[self._full(index, self._selection)])

    def energies(self, index: Index) -> Floats | None:
        """Return a frame's pulse energies, if they are known."""
        energies = self.image.shots.energies
        return None if energies is None else energies[self._full(index, self._selection)]

    def plane_index(self, index: Index) -> Index:
        """Return the index in the image of a frame's first plane."""
        return self._full(index, self.places[0])

    def _full(self, index: Index, place: Any) -> tuple[Any, ...]:
        return (*index[: self.axis], place, *index[self.axis :])

    @cached_property
    def _selection(self) -> slice | list[int]:
        return slice(None) if len(self.places) == self.image.data.shape[self.axis] else list(self.places)

    @cached_property
    def _read(self) -> Any:
        return plane_reader(self.image.data)


def _along(wavelengths: Floats, axis: int) -> Floats:
    sets = np.moveaxis(wavelengths, axis, -1).reshape(-1, wavelengths.shape[axis])
    if np.ptp(sets, axis=0).max() > _SAME:
        raise PatsrError("The wavelengths differ between frames. Unmix each group of frames by itself.")
    return np.asarray(sets[0])


def _checked(wavelengths: Sequence[float] | Floats) -> Floats:
    return np.array([OPTICAL_WAVELENGTH.check("wavelength", one) for one in np.ravel(wavelengths)])


def _distinct(wavelengths: Floats) -> Floats:
    ordered = np.sort(wavelengths)
    if len(repeated := np.unique(ordered[1:][np.diff(ordered) < _SAME])):
        raise PatsrError(
            f"Wavelengths are repeated: {in_nanometres(repeated)}. Average the repeats first, or put them "
            "on an axis of their own."
        )
    return wavelengths


def _places_of(chosen: Floats, own: Floats) -> list[int]:
    """Return where the `chosen` wavelengths are among the image's `own`, in the image's order."""
    matches = abs(_distinct(chosen)[:, None] - own) < _SAME
    if len(missing := chosen[~matches.any(axis=1)]):
        raise PatsrError(f"The image has no frames at {in_nanometres(missing)}. It has {in_nanometres(own)}.")
    return [int(place) for place in np.flatnonzero(matches.any(axis=0))]
