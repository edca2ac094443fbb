"""The acquisitions that a model is trained for, and whether a scan is one of them."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..core import paper
from ..core.acquisition import Acquisition, Waves
from ..core.detectors import Line, Ring
from ..core.errors import check_type
from ..core.geometry import Geometry
from ..core.grid import Grid
from ..core.medium import Medium
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..core.units import FREQUENCY, RADIUS, WATER
from ..reconstruction.field_of_view import default_grid
from ..signals.spectrum import assumed_transducer, band_of
from .networks.architecture import SIDE

Limits = tuple[float, float]

# What "varied" draws from.
_RADII = (20e-3, 65e-3)
_COUNTS = (64, 640)
_SPANS = (260, 360)
_FREQUENCIES = (1e6, 6e6)


@dataclass(frozen=True)
class Rig:
    """A set-up to simulate training scans on. By default, the radius paper's.

    Parameters
    ----------
    grid
        The field. Its pixel size is the model's.
    radius_error
        The largest share by which the radius is wrong in back-projection.
    snr
        The least and the most, in dB.
    varied
        Whether to draw another ring, band, phase and kind of waves for each group of scans. A line stays
        as it is, and its masks are varied in size, edges and brightness.
    speed_error
        The largest share by which the sound speed is wrong, in a quarter of the scans.
    """

    detectors: Geometry = paper.RING
    grid: Grid = paper.GRID
    sampling_rate: float = paper.SAMPLING_RATE
    samples: int = paper.SAMPLES
    sound_speed: float = WATER
    time_offset: float = 0.0
    transducer: Transducer = paper.TRANSDUCER
    waves: Waves = 2
    radius_error: float = 0.0
    snr: tuple[float, float] = (35.0, 55.0)
    varied: bool = False
    speed_error: float = 0.0

    @classmethod
    def of(cls, scan: Scan, grid: Grid | None = None) -> "Rig":
        """Take geometry, sampling and band from a clean `scan`. An unstated band is estimated."""
        transducer = assumed_transducer(scan)
        if grid is None and LINE.incompatibility(scan) is None:
            grid = replace(
                LINE.grid, center=tuple(np.add(LINE.grid.center, scan.detectors.positions.mean(axis=0)))
            )
        if grid is None:
            seen = default_grid(scan)
            across = seen.shape[0] * seen.pixel_size
            top = transducer.top(0.1) if transducer.center_frequency else math.inf
            pixel_size = float(f"{min(max(scan.sound_speed / top / 2.4, across / 512), across / SIDE):.2g}")
            grid = Grid((round(across / pixel_size),) * 2, pixel_size, seen.center)
        timing = scan.sampling_rate, scan.samples, scan.sound_speed, scan.time_offset
        return cls(scan.detectors, grid, *timing, transducer, scan.waves or 3, snr=(15.0, 55.0))

    def inside(self, medium: Medium) -> "Rig":
        """Return this one rig, with the 2D waves of the tissue solver, if it lies in `medium`."""
        check_type("medium", medium, Medium)
        medium.require_inside("A detector", self.detectors.positions)
        reach = (np.maximum(self.grid.shape[::-1], SIDE) - 1) * self.grid.pixel_size / 2
        medium.require_inside("The field's corner", self.grid.center + np.array([-reach, reach]))
        return replace(self, waves=2, varied=False, speed_error=0.0)

    def draw(self, rng: np.random.Generator) -> "Rig":
        """Return one set-up, with a training-sized grid somewhere in the field."""
        spare = np.maximum(np.subtract(self.grid.shape[::-1], SIDE), 0) / 2 * self.grid.pixel_size
        rig = replace(
            self,
            grid=Grid(
                (SIDE, SIDE), self.grid.pixel_size, tuple(self.grid.center + spare * rng.uniform(-1, 1, 2))
            ),
        )
        if not self.varied or self.detectors.circle is None:
            return rig
        if rng.random() < 0.25:
            return replace(rig, waves=_random_waves(rng))
        radius = rng.uniform(*_RADII)
        count = round(_log_uniform(rng, *_COUNTS))
        span = rng.uniform(*_SPANS) if rng.random() < 0.25 else 360
        band = None if rng.random() < 0.15 else _log_uniform(rng, *_FREQUENCIES)
        rate = float(rng.choice((25e6, 40e6, 50e6)))
        return replace(
            rig,
            detectors=Ring(radius, count, rng.uniform(0, 360), span),
            sampling_rate=rate,
            samples=100 * math.ceil((radius + rng.uniform(15e-3, 20e-3)) / self.sound_speed * rate / 100),
            transducer=Transducer(band, rng.uniform(0.5, 1.1)),
            waves=_random_waves(rng),
            snr=(15.0, 35.0) if rng.random() < 0.25 else self.snr,
        )

    @property
    def acquisition(self) -> Acquisition:
        """The detectors, the timing, the transducer and the waves."""
        return Acquisition(
            self.detectors,
            self.sampling_rate,
            self.sound_speed,
            time_offset=self.time_offset,
            transducer=self.transducer,
            waves=self.waves,
        )

    def incompatibility(self, scan: Scan) -> str | None:
        """Return why a model trained on this rig does not suit a clean `scan`, if it does not."""
        ours = self.detectors
        theirs = scan.detectors
        if (ours.circle is None) != (theirs.circle is None) or (ours.line is not None) != (
            theirs.line is not None
        ):
            return f"it was trained for {_layout(ours)}, and the scan has {_layout(theirs)}"
        band = self.transducer.center_frequency
        varied = self.varied and ours.circle is not None
        measures: list[tuple[str, float, float, Limits, Limits, Callable[[float], str]]] = [
            (
                "number of detectors",
                len(theirs.positions),
                len(ours.positions),
                _COUNTS,
                (0.7, math.inf),
                "{:.0f}".format,
            )
        ]
        if ours.circle and theirs.circle:
            spans = [math.degrees(detectors.coverage) for detectors in (theirs, ours)]
            measures += [
                ("span", min(spans[0], 360), min(spans[1], 360), _SPANS, (0.93, 1.1), "{:.0f}°".format),
                ("radius", theirs.circle.radius, ours.circle.radius, _RADII, (0.7, 1.4), RADIUS.spell),
            ]
        else:
            widths = [float(np.hypot(*np.ptp(detectors.positions, axis=0))) for detectors in (theirs, ours)]
            measures.append(("aperture", widths[0], widths[1], _RADII, (0.9, 1.1), RADIUS.spell))
            if (scan.waves or 3) != self.waves:
                return f"it was trained for {self.waves}D waves, and the scan's are not"
            if band is None and (heard := assumed_transducer(scan).center_frequency):
                return f"it was trained for ideal detectors, not a band about {FREQUENCY.spell(heard)}"
        if band is not None:
            # Broad objects pull the spectrum down, and with ideal detectors there is no limit to how far.
            slack = (0 if varied else 0.45, 1.35)
            measures.append(("band's centre", band_of(scan)[0], band, _FREQUENCIES, slack, FREQUENCY.spell))
        for name, found, trained, drawn, (under, over), spell in measures:
            low, high = drawn if varied else (trained, trained)
            if not under * low <= found <= over * high:
                wanted = f"{spell(low)} to {spell(high)}" if varied else spell(trained)
                return f"the scan's {name} is {spell(found)}, and it was trained for {wanted}"
        return None


# The limited-view benchmark.
LINE = Rig(
    Line(0.1e-3, 128),
    Grid((SIDE, SIDE), 0.1e-3, (0, 6.45e-3)),
    25e6,
    320,
    transducer=Transducer(),
    snr=(40.0, 40.0),
)


def _random_waves(rng: np.random.Generator) -> Waves:
    return 2 if rng.choice((2, 3)) == 2 else 3


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return math.exp(rng.uniform(math.log(low), math.log(high)))


def _layout(detectors: Geometry) -> str:
    return (
        "a ring" if detectors.circle else "a line" if (detectors.line is not None) else "irregular positions"
    )
