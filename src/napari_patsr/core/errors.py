"""The one error that this package raises on purpose, and the checks that raise it."""

import math
import numbers
from collections.abc import Collection
from typing import NamedTuple


class PatsrError(ValueError):
    """A refusal. Its message names the cause and the remedy."""


class Range(NamedTuple):
    """The values of a quantity that a real rig could have. Outside them, the unit was mistyped."""

    low: float
    high: float
    unit: str = ""
    example: str = ""

    def check(self, name: str, value: object) -> float:
        """Return `value` as a float, or refuse it."""
        if getattr(value, "shape", None) == ():
            value = value.item()  # type: ignore[attr-defined]
        if isinstance(value, bool) or not isinstance(value, numbers.Real) or math.isnan(value):
            raise PatsrError(f"The {name} must be a number, not {value!r}.")
        number = float(value)
        if not self.low <= number <= self.high:
            hint = f" Check the unit: in Python, {self.example}." if self.example else ""
            unit = f" {self.unit}".rstrip()
            raise PatsrError(
                f"The {name} is {number:g}{unit}, outside {self.low:g} to {self.high:g}{unit}.{hint}"
            )
        return number


RADIUS = Range(2e-4, 1.0, "metres", "43.75 mm is 43.75e-3")
POSITION = Range(-1.0, 1.0, "metres", "5 mm is 5e-3")
SPACING = Range(1e-7, 1e-2, "metres", "0.16 mm is 0.16e-3")
WIDTH = Range(0.0, 0.09, "metres", "10 mm is 10e-3")
SOUND_SPEED = Range(100.0, 20e3, "m/s", "1.5 mm/µs is 1500")
SAMPLING_RATE = Range(1e5, 1e11, "Hz", "50 MHz is 50e6")
FREQUENCY = Range(1e3, 1e10, "Hz", "2.25 MHz is 2.25e6")
TIME = Range(-5e-3, 5e-3, "seconds", "2 µs is 2e-6")
ANGLE = Range(-720.0, 720.0, "degrees")


def check_count(name: str, value: object, low: int = 1, high: int = 2**31 - 1) -> int:
    """Return `value` as an int, or refuse it."""
    number = Range(low, high).check(name, value)
    if not number.is_integer():
        raise PatsrError(f"The {name} must be a whole number, not {number:g}.")
    return int(number)


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a `value` that is not one of `choices`."""
    if value not in tuple(choices):
        raise PatsrError(f"There is no {name} {value!r}. Choose from {', '.join(map(repr, choices))}.")


def check_type(name: str, value: object, kind: type) -> None:
    """Refuse a `value` that is not one of this package's `kind`."""
    if not isinstance(value, kind):
        raise PatsrError(f"The {name} must be a pat.{kind.__name__}, not {type(value).__name__}.")
