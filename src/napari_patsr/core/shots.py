"""What is known of each laser shot of a stack."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .arrays import Floats
from .axes import POSITION, TIME, WAVELENGTH, Axis, axis_of
from .errors import PatsrError, check_type
from .serialisation import storable

_ALONG_AXES = {"wavelengths": WAVELENGTH, "times": TIME, "positions": POSITION}
_PER_SHOT = (*_ALONG_AXES, "energies")


@storable
@dataclass(frozen=True, eq=False)
class Shots:
    """The wavelength, time, position and energy of each sinogram of a scan, or each frame of an image.

    In a scan or an image, each is None or a read-only array with the shape of the leading axes, which is
    ``()`` for a single frame. Anything that broadcasts to that shape may be given. An `Axis` with values
    fills in its own quantity, and takes the place of values that contradict it. When `dataclasses.replace`
    changes a stack's shape, what no longer fits is dropped, but for energies that are yet to be divided by.

    Parameters
    ----------
    wavelengths
        In metres.
    times
        In seconds after `start`.
    positions
        Of the imaging plane, along its normal, in metres.
    energies
        Of the laser's pulses, in any one unit. `clean` divides by them.
    start
        The scanner's clock at the time 0, in seconds since 1970, if it is known.
    normalised
        Whether the signals have been divided by the `energies`, so that they and their images are per
        unit of energy.

    Examples
    --------
    >>> shots = pat.Shots(wavelengths=800e-9, energies=[0.02, 0.03])
    >>> scan = pat.Scan(np.eye(64, 500) * np.ones((2, 1, 1)), pat.Ring(5e-3), 40e6, shots=shots)
    >>> image = pat.reconstruct(scan)
    >>> image.shots.wavelengths.tolist(), image.shots.energies.tolist(), image.shots.normalised
    ([8e-07, 8e-07], [0.02, 0.03], True)
    """

    wavelengths: Floats | None = None
    times: Floats | None = None
    positions: Floats | None = None
    energies: Floats | None = None
    start: float | None = None
    normalised: bool = False
    _of_a_stack = False  # true of a scan's or an image's own, which `replace` passes on unasked

    def __post_init__(self) -> None:
        for name, given in self._known().items():
            try:
                values = np.array(given, float)
            except (TypeError, ValueError) as error:
                raise PatsrError(f"The shots' {name} must be numbers.") from error
            values.flags.writeable = False
            object.__setattr__(self, name, values)
        if self.energies is not None and not (np.isfinite(self.energies) & (self.energies > 0)).all():
            raise PatsrError("There must be one positive pulse energy for each frame.")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shots) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def _identity(self) -> tuple[object, ...]:
        arrays = ((name, values.shape, values.tobytes()) for name, values in self._known().items())
        return *arrays, self.start, self.normalised

    def _known(self) -> dict[str, Floats]:
        return {name: values for name in _PER_SHOT if (values := getattr(self, name)) is not None}

    @property
    def divisors(self) -> Floats | None:
        """The energies by which the signals have yet to be divided, if there are any."""
        return None if self.normalised else self.energies

    def rearranged(self, change: Callable[[Floats], Any]) -> "Shots":
        """Return the shots of a stack whose leading axes were indexed or reshaped.

        Parameters
        ----------
        change
            Does the same to one array of values.

        Returns
        -------
        Shots
            With each known quantity changed.
        """
        changes: dict[str, Any] = {name: change(values) for name, values in self._known().items()}
        return replace(self, **changes) if changes else self

    def _fitted(self, leading: tuple[int, ...]) -> dict[str, Any]:
        """Return each known quantity at the `leading` shape, or None for one that is dropped."""
        fitted: dict[str, Any] = {}
        for name, values in self._known().items():
            try:
                fitted[name] = np.broadcast_to(values, leading)
            except ValueError as error:
                if not self._of_a_stack or values is self.divisors:
                    raise PatsrError(
                        f"The shots' {name} have the shape {values.shape}, "
                        f"but the leading axes have {leading}."
                    ) from error
                fitted[name] = None
        return fitted


def shots_for(given: Shots | None, axes: Sequence[Axis], leading: tuple[int, ...]) -> Shots:
    """Return the shots of a stack: what is `given`, at the `leading` shape, and what its `axes` say."""
    shots = Shots() if given is None else given
    check_type("shots", shots, Shots)
    fields = shots._fitted(leading)
    for name, quantity in _ALONG_AXES.items():
        if (number := axis_of(axes, quantity)) is None or (stated := axes[number].values) is None:
            continue
        first_line = tuple(slice(None) if i == number else 0 for i in range(len(leading)))
        if fields.get(name) is None or tuple(fields[name][first_line].tolist()) != stated:
            along = np.reshape(stated, (-1, *[1] * (len(leading) - number - 1)))
            fields[name] = np.broadcast_to(along, leading)
    shots = replace(shots, **fields)
    vars(shots)["_of_a_stack"] = True
    return shots


def with_energies(shots: Shots | None, given: Sequence[float] | None, leading: tuple[int, ...]) -> Shots:
    """Return `shots` with the `given` energies of a flattened stack. None sets aside those to divide by."""
    shots = Shots() if shots is None else shots
    check_type("shots", shots, Shots)
    if given is None:
        changed = shots if shots.divisors is None else replace(shots, energies=None)
    elif not (energies := np.array(given, float)).size:
        return shots
    elif energies.size != math.prod(leading):
        raise PatsrError("There must be one positive pulse energy for each frame.")
    else:
        changed = replace(shots, energies=energies.reshape(leading), normalised=False)
    vars(changed)["_of_a_stack"] = shots._of_a_stack
    return changed
