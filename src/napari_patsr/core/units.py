"""The quantities that users state, each with its plausible range and the unit that it is shown in."""

import math
import numbers
from typing import NamedTuple

import numpy as np

from .errors import PatsrError


def in_digits(number: float) -> str:
    """Return a number as text that can be typed back: a whole one in full, with no exponent."""
    whole = float(number).is_integer() and abs(number) <= 2**53  # past which a float skips whole numbers
    return str(int(number)) if whole else f"{number:.12g}"


class Range(NamedTuple):
    """The values of a quantity that a real rig could have. Outside them, the unit was mistyped.

    Widgets and commands show the quantity in `shown`, a unit that is `scale` times the SI `unit`.
    """

    low: float
    high: float
    unit: str = ""
    shown: str = ""
    scale: float = 1.0

    def check(self, name: str, value: object) -> float:
        """Return `value` as a float, or refuse it."""
        if getattr(value, "shape", None) == ():
            value = value.item()  # type: ignore[attr-defined]
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
            raise PatsrError(f"The {name} must be a number, not {value!r}.")
        number = float(value)
        if not self.low <= number <= self.high:
            unit = f" {self.unit}".rstrip()
            hint = " Check the unit." if self.unit else ""
            if self.scale != 1 and self.low <= number * self.scale <= self.high:
                hint = f" Check the unit: {number:g} {self.shown} is {number * self.scale:g}."
            raise PatsrError(f"The {name} is {in_digits(number)}{unit}, outside {self.limits}.{hint}")
        return number

    @property
    def limits(self) -> str:
        """Both limits and the unit, as text."""
        return f"{in_digits(self.low)} to {in_digits(self.high)} {self.unit}".rstrip()

    def in_shown_unit(self) -> "Range":
        """Return the same limits in the shown unit."""
        return Range(self.low / self.scale, self.high / self.scale, self.shown or self.unit)

    def from_shown(self, name: str, value: float) -> float:
        """Return a `value` typed in the shown unit in SI, or refuse it in the shown unit."""
        typed = self.in_shown_unit().check(name, value)
        return float(f"{typed * self.scale:.12g}")

    def spell(self, value: float) -> str:
        """Return an SI `value` in the shown unit."""
        return f"{round(value / self.scale, 3) + 0.0:g} {self.shown or self.unit}".rstrip()


RADIUS = Range(2e-4, 1.0, "metres", "mm", 1e-3)
POSITION = Range(-1.0, 1.0, "metres", "mm", 1e-3)
FIELD = Range(1e-5, 1.0, "metres", "mm", 1e-3)
SPACING = Range(1e-7, 1e-2, "metres", "mm", 1e-3)
WIDTH = Range(0.0, 0.09, "metres", "mm", 1e-3)
SOUND_SPEED = Range(100.0, 20e3, "m/s")
SAMPLING_RATE = Range(1e5, 1e11, "Hz", "MHz", 1e6)
FREQUENCY = Range(1e3, 1e10, "Hz", "MHz", 1e6)
BANDWIDTH = Range(0.01, 3.0, "", "%", 0.01)
TIME = Range(-5e-3, 5e-3, "seconds", "µs", 1e-6)
ANGLE = Range(-720.0, 720.0, "degrees", "°")
TEMPERATURE = Range(0.0, 95.0, "°C")
SNR = Range(-60.0, 300.0, "dB")
DETECTOR_COUNT = Range(1, 2**20)
SAMPLE_COUNT = Range(4, 2**22)
SEED = Range(0, 2**53)  # JSON keeps larger whole numbers only as floats


def check_count(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int, or refuse it."""
    number = Range(low, high).check(name, value)
    if not number.is_integer():
        raise PatsrError(f"The {name} must be a whole number, not {in_digits(number)}.")
    return int(number)


WATER = 1500.0  # m/s


def water_speed(celsius: float) -> float:
    """Give the sound speed of pure water.

    Parameters
    ----------
    celsius
        Its temperature, from 0 to 95.

    Returns
    -------
    float
        In metres a second.

    References
    ----------
    Marczak, J. Acoust. Soc. Am. 102, 2776 (1997).

    Examples
    --------
    >>> round(pat.water_speed(20), 1)
    1482.4
    """
    terms = (2.787860e-9, -1.398845e-6, 3.287156e-4, -5.799136e-2, 5.038813, 1402.385)
    return float(np.polyval(terms, TEMPERATURE.check("water's temperature", celsius)))
