"""What a real detector does to the wave that reaches it."""

import math
from dataclasses import dataclass

import numpy as np

from .arrays import Floats
from .units import BANDWIDTH, FREQUENCY, WIDTH


@dataclass(frozen=True)
class Transducer:
    """A detector with a Gaussian band and a flat face.

    Parameters
    ----------
    center_frequency
        In hertz. None hears every frequency alike.
    bandwidth
        The band's full width at half amplitude, over its centre.
    width
        Of the face, along the array, in metres. Zero is a point.
    """

    center_frequency: float | None = None
    bandwidth: float = 0.7
    width: float = 0.0

    def __post_init__(self) -> None:
        if self.center_frequency is not None:
            object.__setattr__(
                self, "center_frequency", FREQUENCY.check("centre frequency", self.center_frequency)
            )
        object.__setattr__(self, "bandwidth", BANDWIDTH.check("bandwidth", self.bandwidth))
        object.__setattr__(self, "width", WIDTH.check("detector width", self.width))

    def response(self, frequencies: Floats) -> Floats:
        """Return the gain at each of `frequencies`; it is 1 at the centre."""
        if self.center_frequency is None:
            return np.ones_like(frequencies)
        return np.exp2(-4 * ((frequencies / self.center_frequency - 1) / self.bandwidth) ** 2)

    def top(self, gain: float) -> float:
        """Return the frequency above which the response stays under `gain`."""
        if self.center_frequency is None:
            return math.inf
        return self.center_frequency * (1 + self.bandwidth * math.sqrt(-math.log2(gain)) / 2)
