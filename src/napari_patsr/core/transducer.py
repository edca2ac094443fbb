"""What a real detector does to the wave that reaches it."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np

from .arrays import Floats
from .options import Option, check_fields
from .serialisation import storable
from .units import BANDWIDTH, FREQUENCY, WIDTH

BAND_EDGE = 1e-2  # the gain, 40 dB down, at which a grid may cut off a band; a judgement


@storable
@dataclass(frozen=True)
class Transducer:
    """A detector with a zero-phase Gaussian band and a flat face.

    Parameters
    ----------
    center_frequency
        In hertz. None is an ideal detector, which records every frequency alike.
    bandwidth
        The band's full width at half amplitude, over its centre.
    width
        Of the face, along the array, in metres. Zero is a point.

    Examples
    --------
    >>> probe = pat.Transducer(5e6, bandwidth=0.6)
    >>> probe.response(np.array([3.5e6, 5e6])).round(3).tolist()
    [0.5, 1.0]
    """

    center_frequency: Annotated[
        float | None,
        Option(
            "Centre frequency",
            "Of the transducer's band",
            FREQUENCY,
            unset="ideal",
            flag="--frequency",
            step=0.25,
        ),
    ] = None
    bandwidth: Annotated[
        float,
        Option("Bandwidth", "The band's full width at half amplitude, over its centre", BANDWIDTH, step=5),
    ] = 0.7
    width: Annotated[
        float,
        Option("Detector width", "Of each flat face; 0 is a point", WIDTH, flag="--detector-width", step=0.1),
    ] = 0.0

    def __post_init__(self) -> None:
        check_fields(self)

    @property
    def is_ideal(self) -> bool:
        """Whether it records every frequency alike."""
        return self.center_frequency is None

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
