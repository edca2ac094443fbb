"""The acquisitions that a model is trained for, and whether a scan is one of them."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from types import EllipsisType
from typing import Any, NamedTuple

import numpy as np

from ..core import paper
from ..core.acquisition import Acquisition, HasAcquisition, Waves, stated_in
from ..core.detectors import Line, Ring
from ..core.errors import check_type
from ..core.geometry import Geometry
from ..core.grid import Grid
from ..core.medium import Medium
from ..core.scan import Scan
from ..core.serialisation import storable
from ..core.transducer import Transducer
from ..core.units import FREQUENCY, RADIUS, SAMPLE_COUNT, check_count
from ..phantoms.random_objects import SIDE
from ..phantoms.scenes import log_uniform
from ..reconstruction.seen_region import seen_square
from ..signals.spectrum import assumed_transducer, band_of

Limits = tuple[float, float]

_PAPER = Acquisition(paper.RING, paper.SAMPLING_RATE, transducer=paper.TRANSDUCER, waves=2)

# What a varied rig draws from. These are judgements of what ring scanners span, and what the shipped
# "focused" was trained on. Its card says only that it was varied, so they must stay.
_RADII = (20e-3, 65e-3)
_COUNTS = (64, 640)
_SPANS = (260, 360)
_FREQUENCIES = (1e6, 6e6)
_BANDWIDTHS = (0.5, 1.1)
_SAMPLING_RATES = (25e6, 40e6, 50e6)
_PAST_CENTRE = (15e-3, 20e-3)  # metres that a record reaches beyond the ring's centre
_LOW_SNR = (15.0, 35.0)
_UNCHANGED_SHARE = 0.25  # of the draws, which keep the stated ring
_ARC_SHARE = 0.25
_IDEAL_SHARE = 0.15
_LOW_SNR_SHARE = 0.25

# A rig that is taken from a scan. All are judgements.
_ANY_SNR = (15.0, 55.0)
_BAND_EDGE = 0.1  # the transducer's gain at the shortest wave that the pixels must show,
_PIXELS_A_WAVE = 2.4  # with so many pixels: a little over Nyquist's two
_MOST_PIXELS = 512  # along a side

# How far under and over its training a scan may lie and still suit a model, as factors. All are judgements;
# the consistency check catches what they let through.
_COUNT_TOLERANCE = (0.7, math.inf)
_SPAN_TOLERANCE = (0.93, 1.1)
_RADIUS_TOLERANCE = (0.7, 1.4)
_APERTURE_TOLERANCE = (0.9, 1.1)
_BAND_TOLERANCE = (0.45, 1.35)  # broad objects pull the spectrum down,
_VARIED_BAND_TOLERANCE = (0.0, 1.35)  # and with ideal detectors there is no limit to how far


class _Quantity(NamedTuple):
    """Something that is `found` in a scan, beside the range that a model was `trained` on."""

    name: str
    found: float
    trained: Limits
    tolerance: Limits
    spell: Callable[[float], str]

    def incompatibility(self) -> str | None:
        low, high = self.trained
        if self.tolerance[0] * low <= self.found <= self.tolerance[1] * high:
            return None
        wanted = self.spell(low) if low == high else f"{self.spell(low)} to {self.spell(high)}"
        return f"the scan's {self.name} is {self.spell(self.found)}, and it was trained for {wanted}"


@storable
@dataclass(frozen=True, init=False)
class Rig(HasAcquisition):
    """A set-up to simulate training scans on. By default, the radius paper's.

    Parameters
    ----------
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves
        As in `Acquisition`. By default, 400 detectors on a ring of 43.75 mm with a band about 2.25 MHz,
        at 50 MHz and 1500 m/s, with 2D waves. The rig offers them as attributes too.
    grid
        The field. Its pixel size is the model's.
    samples
        The length of the record.
    radius_error
        The largest share by which the radius is wrong in back-projection.
    snr
        The least and the most, in dB.
    varied
        Whether to draw another ring, band and kind of waves for each group of scans. A line stays as it is,
        and its masks are varied in size, edges and brightness; for a "deconvolved" input, its band too.
    speed_error
        The largest share by which the sound speed is wrong, in a quarter of the scans.
    acquisition
        The first six as one value, such as a scan's. Any that are given beside it take the place of its own.
        Without a transducer its detectors are ideal, and waves of unknown kind are 3D.

    Examples
    --------
    >>> rig = pat.Rig(pat.Ring(20e-3, 64), sampling_rate=20e6, samples=500, snr=(20, 40))
    >>> rig.acquisition.detectors.count, rig.transducer.center_frequency
    (64, 2250000.0)
    """

    acquisition: Acquisition
    grid: Grid
    samples: int
    radius_error: float
    snr: Limits
    varied: bool
    speed_error: float

    def __init__(
        self,
        detectors: Geometry | None = None,
        grid: Grid = paper.GRID,
        sampling_rate: float | None = None,
        samples: int = paper.SAMPLES,
        sound_speed: float | None = None,
        time_offset: float | None = None,
        transducer: Transducer | EllipsisType | None = ...,
        waves: Waves | None = None,
        radius_error: float = 0.0,
        snr: Limits = (35.0, 55.0),
        varied: bool = False,
        speed_error: float = 0.0,
        *,
        acquisition: Acquisition | None = None,
    ) -> None:
        stated = stated_in(locals() | {"transducer": None})
        if transducer is not ...:  # here None is a value: ideal detectors
            stated["transducer"] = transducer
        given = Acquisition.of(acquisition or _PAPER, stated)
        check_type("grid", grid, Grid)
        vars(self).update(
            acquisition=replace(
                given,
                transducer=given.transducer or Transducer(),
                waves=given.waves or 3,
                phase=None,
                gains=None,
                attenuation=None,
                attenuation_power=None,
                medium=None,
                fixed_radius=None,
            ),
            grid=grid,
            samples=check_count("number of samples", samples, int(SAMPLE_COUNT.low), int(SAMPLE_COUNT.high)),
            radius_error=radius_error,
            snr=tuple(snr),
            varied=varied,
            speed_error=speed_error,
        )

    def stored_fields(self) -> dict[str, Any]:
        """Return the arguments that make this rig again. The acquisition's are stored beside the others."""
        own = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "acquisition"}
        stated = self.acquisition.stated()
        stated.pop("phase", None)  # an impulse response sets it again
        return {**stated, **own}

    @classmethod
    def of(cls, scan: Scan, grid: Grid | None = None) -> "Rig":
        """Take the acquisition from a scan. An unstated band is estimated.

        Parameters
        ----------
        scan
            A clean one.
        grid
            By default the limited-view benchmark's, if the scan is of its probe, and otherwise all that the
            detectors see, in pixels that suit the band.

        Returns
        -------
        Rig
            With noise from 15 to 55 dB.
        """
        transducer = assumed_transducer(scan)
        grid = grid or _field_for(scan, transducer)
        return cls(
            acquisition=scan.acquisition,
            detectors=scan.rig_detectors,
            transducer=transducer,
            grid=grid,
            samples=scan.samples,
            snr=_ANY_SNR,
        )

    @property
    def varies_its_ring(self) -> bool:
        """Whether `draw` gives other rings and bands."""
        return self.varied and self.detectors.circle is not None

    def inside(self, medium: Medium) -> "Rig":
        """Return this one rig, with the 2D waves of the tissue solver, if it lies in `medium`."""
        check_type("medium", medium, Medium)
        medium.require_inside("A detector", self.detectors.positions)
        reach = (np.maximum(self.grid.shape[::-1], SIDE) - 1) * self.grid.pixel_size / 2
        medium.require_inside("The field's corner", self.grid.center + np.array([-reach, reach]))
        return replace(self, acquisition=replace(self.acquisition, waves=2), varied=False, speed_error=0.0)

    def draw(self, rng: np.random.Generator) -> "Rig":
        """Return one set-up, with a training-sized grid somewhere in the field."""
        spare = np.maximum(np.subtract(self.grid.shape[::-1], SIDE), 0) / 2 * self.grid.pixel_size
        center = self.grid.center + spare * rng.uniform(-1, 1, 2)
        rig = replace(self, grid=Grid((SIDE, SIDE), self.grid.pixel_size, tuple(center)))
        if not self.varies_its_ring:
            return rig
        if rng.random() < _UNCHANGED_SHARE:
            return replace(rig, acquisition=replace(self.acquisition, waves=_random_waves(rng)))
        return rig._with_random_ring(rng)

    def _with_random_ring(self, rng: np.random.Generator) -> "Rig":
        radius = rng.uniform(*_RADII)
        count = round(log_uniform(rng, *_COUNTS))
        span = rng.uniform(*_SPANS) if rng.random() < _ARC_SHARE else 360
        frequency = None if rng.random() < _IDEAL_SHARE else log_uniform(rng, *_FREQUENCIES)
        sampling_rate = float(rng.choice(_SAMPLING_RATES))
        ring = Ring(radius, count, rng.uniform(0, 360), span)
        duration = (radius + rng.uniform(*_PAST_CENTRE)) / self.sound_speed
        acquisition = replace(
            self.acquisition,
            detectors=ring,
            sampling_rate=sampling_rate,
            transducer=Transducer(frequency, rng.uniform(*_BANDWIDTHS)),
            waves=_random_waves(rng),
        )
        samples = 100 * math.ceil(duration * sampling_rate / 100)
        snr = _LOW_SNR if rng.random() < _LOW_SNR_SHARE else self.snr
        return replace(self, acquisition=acquisition, samples=samples, snr=snr)

    def incompatibility(self, scan: Scan) -> str | None:
        """Return why a model trained on this rig does not suit a clean `scan`, if it does not."""
        if _layout(self.detectors) != _layout(scan.detectors):
            return f"it was trained for {_layout(self.detectors)}, and the scan has {_layout(scan.detectors)}"
        if scan.acquisition.impulse_response not in (None, self.acquisition.impulse_response):
            return "it was not trained for the scan's impulse response"
        if self.detectors.circle is None:
            if (scan.waves or 3) != self.waves:
                return f"it was trained for {self.waves}D waves, and the scan's are not"
            if self.center_frequency is None and (found := assumed_transducer(scan).center_frequency):
                return f"it was trained for ideal detectors, not a band about {FREQUENCY.spell(found)}"
        return next(filter(None, (quantity.incompatibility() for quantity in self._quantities(scan))), None)

    @property
    def center_frequency(self) -> float | None:
        """That of its detectors, or None if they are ideal."""
        return self.transducer.center_frequency if self.transducer else None

    def _quantities(self, scan: Scan) -> Iterator[_Quantity]:
        ours = self.detectors
        theirs = scan.detectors

        def trained(stated: float, drawn: Limits) -> Limits:
            return drawn if self.varies_its_ring else (stated, stated)

        counts = trained(len(ours.positions), _COUNTS)
        yield _Quantity(
            "number of detectors", len(theirs.positions), counts, _COUNT_TOLERANCE, "{:.0f}".format
        )
        if ours.circle and theirs.circle:
            yield _Quantity(
                "span", _span(theirs), trained(_span(ours), _SPANS), _SPAN_TOLERANCE, "{:.0f}°".format
            )
            radii = trained(ours.circle.radius, _RADII)
            yield _Quantity("radius", theirs.circle.radius, radii, _RADIUS_TOLERANCE, RADIUS.spell)
        else:
            aperture = _aperture(ours)
            yield _Quantity(
                "aperture", _aperture(theirs), (aperture, aperture), _APERTURE_TOLERANCE, RADIUS.spell
            )
        if (frequency := self.center_frequency) is not None:
            tolerance = _VARIED_BAND_TOLERANCE if self.varies_its_ring else _BAND_TOLERANCE
            frequencies = trained(frequency, _FREQUENCIES)
            yield _Quantity("band's centre", band_of(scan)[0], frequencies, tolerance, FREQUENCY.spell)


# The limited-view benchmark.
LINE = Rig(
    Line(0.1e-3, 128),
    Grid((SIDE, SIDE), 0.1e-3, (0, 6.45e-3)),
    sampling_rate=25e6,
    samples=320,
    transducer=Transducer(),
    snr=(40.0, 40.0),
)

# A common kind of clinical probe, over a field of three by three training-sized tiles.
PROBE = Rig(
    Line(0.3e-3, 128),
    Grid((3 * SIDE, 3 * SIDE), 0.1e-3, (0, 19.25e-3)),
    sampling_rate=40e6,
    samples=1600,
    transducer=Transducer(4e6, 0.8, 0.25e-3),
    waves=3,
)


def _field_for(scan: Scan, transducer: Transducer) -> Grid:
    if (line := scan.detectors.line) and LINE.incompatibility(scan) is None:
        return replace(LINE.grid, center=tuple(np.add(LINE.grid.center, line.center)))
    seen = seen_square(scan)
    across = seen.shape[0] * seen.pixel_size
    for_band = scan.sound_speed / transducer.top(_BAND_EDGE) / _PIXELS_A_WAVE
    pixel_size = float(f"{min(max(for_band, across / _MOST_PIXELS), across / SIDE):.2g}")
    pixels = round(across / pixel_size)
    return Grid((pixels, pixels), pixel_size, seen.center)


def _random_waves(rng: np.random.Generator) -> Waves:
    return 2 if rng.choice((2, 3)) == 2 else 3


def _layout(detectors: Geometry) -> str:
    if detectors.circle:
        return "a ring"
    return "a line" if detectors.line else "irregular positions"


def _span(detectors: Geometry) -> float:
    return min(math.degrees(detectors.coverage), 360)


def _aperture(detectors: Geometry) -> float:
    return float(np.hypot(*np.ptp(detectors.positions, axis=0)))
