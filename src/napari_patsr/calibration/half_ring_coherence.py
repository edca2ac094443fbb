"""Focus judged on images: how well the two halves of a ring agree.

Opposite halves see the same edges from opposite sides. In focus, their complex images are conjugates
but for twice the rig's phase, so the sum of their product is largest there, whatever the object and
the phase are.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.geometry import FEWEST_OPPOSING
from ..core.grid import Grid
from ..core.medium import Medium
from ..core.scan import Scan
from ..core.units import SPACING
from ..physics.travel_times import extra_path
from ..signals.analytic import AnalyticSignals
from ..signals.noise_floor import noise_floor

# Limits that keep the search near a tenth of a second.
MOST_DETECTORS = 512  # more shots are averaged down
_PIXELS = (48, 160)  # along a side, at least and at most
_PIXELS_PER_WAVELENGTH = 2.5
_CHANCE_TRIALS = 10

# These were set by trial, with those of focus_search.py.
_ARC_OVERLAP = 0.2  # radians: only an arc's ends have opposites, and a little more serves off-centre sources
_FIELDS = (0.3, 0.55, 0.85)  # of the radius: the discs in which the halves are compared
_NOISE_MARGIN = 1.3  # energy counts above so many times the noise floor
_HELD_ENERGY = 0.98  # The field holds this share of that energy,
_FIELD_MARGIN = 1.15  # widened by this factor
_FIELD_WAVELENGTHS = 2  # and by so many wavelengths.
_NORM_FLOOR = 0.03  # of the widest disc's norm, so that an almost empty disc cannot win on a faint ripple


class HalfImages(NamedTuple):
    """The images of two halves, cut to the disc in which they agree best.

    Attributes
    ----------
    coherence
        Their normalised product: 1 in size if they agree perfectly, and twice the rig's phase in angle.
    """

    coherence: complex
    first: Floats
    second: Floats
    field: float
    grid: Grid

    def concentration(self, distance: float) -> float:
        """Return the share of the halves' product that lies within `distance` of its peak."""
        product = np.abs(self.first * self.second)
        row, column = np.unravel_index(product.argmax(), product.shape)
        away = np.hypot(self.grid.x - self.grid.x[column], self.grid.y[:, None] - self.grid.y[row])
        return float(product[away < distance].sum() / (product.sum() + 1e-300))


@dataclass(frozen=True, eq=False)
class HalfRings:
    """A frame on a ring, in order of angle, with the two runs of detectors that face each other.

    A trial is named by its *path*: how far sound seems to travel from the centre to the detectors.

    Attributes
    ----------
    fixed_radius
        None if a trial path is a radius. Otherwise the radius, and a trial path shifts the record.
    medium, sound_speed
        The scan's, with the ring's centre as the origin.
    overlap
        The share of each run that has its opposite in the other.
    """

    frame: Floats
    angles: Floats
    directions: Floats
    runs: tuple[slice, slice]
    fixed_radius: float | None
    medium: Medium | None
    sound_speed: float
    overlap: float

    @classmethod
    def of(cls, frame: Floats, scan: Scan, *, shift_record: bool) -> "HalfRings":
        """Arrange a `frame` of `scan`. Thousands of shots are averaged down to a few hundred."""
        circle = scan.detectors.require_circle()
        start, span = circle.opening()
        if not scan.detectors.has_opposing_views:
            raise PatsrError(
                f"Autofocus needs opposite views: {FEWEST_OPPOSING} or more detectors on an arc of more than "
                f"180°. This scan has {len(frame)} on {math.degrees(span):.0f}°. Set the radius by "
                "hand, or solve for the sound speed."
            )
        along_arc = (circle.angles - start) % math.tau
        radii = np.hypot(*(scan.detectors.positions - circle.center).T) / circle.radius
        group = -(-len(frame) // MOST_DETECTORS)
        groups = np.argsort(along_arc)[: len(frame) // group * group].reshape(-1, group)
        frame, along_arc, radii = (values[groups].mean(axis=1) for values in (frame, along_arc, radii))
        run = min(span / 2, span - math.pi + _ARC_OVERLAP)
        runs = (
            slice(0, int(along_arc.searchsorted(run))),
            slice(int(along_arc.searchsorted(span - run)), None),
        )
        directions = radii[:, None] * np.stack([np.cos(along_arc + start), np.sin(along_arc + start)], axis=1)
        fixed_radius = circle.radius if shift_record else None
        medium = scan.medium and scan.medium.moved(1, (-circle.center[0], -circle.center[1]))
        overlap = (span - math.pi) / run
        return cls(
            frame, along_arc + start, directions, runs, fixed_radius, medium, scan.sound_speed, overlap
        )

    def _extent(self, signals: AnalyticSignals, path: float) -> float:
        """Return how far from the centre there are sources, going by when their signals arrive."""
        radius = self.fixed_radius or path
        energy = signals.energy
        away = np.abs(signals.travel - path)
        order = np.argsort(away)[: max(np.count_nonzero(away < _FIELDS[-1] * radius), 1)]
        held = np.cumsum(np.maximum(energy[order] - _NOISE_MARGIN * noise_floor(energy), 0))
        farthest = away[order[held.searchsorted(_HELD_ENERGY * held[-1])]]
        found = _FIELD_MARGIN * farthest + _FIELD_WAVELENGTHS * signals.wavelength
        return float(min(found, _FIELDS[-1] * radius))

    def compare(self, signals: AnalyticSignals, path: float, field: float | None = None) -> HalfImages:
        """Compare the halves within `field` of the centre.

        By default that is as far as there are sources, or less if echoes spoil the rim.
        """
        fields = [field or self._extent(signals, path)]
        extent = fields[0]
        radius = self.fixed_radius or path
        if field is None:
            fields += [share * radius for share in _FIELDS if share * radius < extent]
        pixels = int(np.clip(math.ceil(2 * _PIXELS_PER_WAVELENGTH * extent / signals.wavelength), *_PIXELS))
        grid = Grid((pixels, pixels), min(max(2 * extent / pixels, SPACING.low), SPACING.high))
        first, second = (self.image(signals, path, grid, run) for run in self.runs)
        away = np.hypot(grid.x, grid.y[:, None])
        floor = _NORM_FLOOR * _norm(first, second, away < extent) + 1e-300
        scores = [(first * second)[away < r].sum() / (_norm(first, second, away < r) + floor) for r in fields]
        best = int(np.abs(scores).argmax())
        inside = away < fields[best]
        coherence = complex((1 + _NORM_FLOOR) * scores[best])
        return HalfImages(coherence, first * inside, second * inside, fields[best], grid)

    def significance(self, signals: AnalyticSignals, path: float, halves: HalfImages) -> float:
        """Return the halves' product over its RMS when each trace gets a random sign and delay.

        That wipes out a real focus, and makes no difference to noise.
        """
        rng = np.random.default_rng(0)
        count = len(self.angles)
        radius = self.fixed_radius or path
        inside = halves.first != 0
        chance = []
        for _ in range(_CHANCE_TRIALS):
            flipped = replace(
                signals, traces=signals.traces * rng.choice(np.array([-1, 1], np.float32), (count, 1))
            )
            positions = self.directions * (radius + halves.field * rng.uniform(-0.5, 0.5, (count, 1)))
            first, second = (flipped.image(halves.grid, positions, run, radius - path) for run in self.runs)
            chance.append(abs((first * second)[inside].sum()) ** 2)
        return float(abs((halves.first * halves.second).sum()) / math.sqrt(np.mean(chance) + 1e-300))

    def noise_share(self, signals: AnalyticSignals, path: float, halves: HalfImages) -> float:
        """Return the share of the halves' energy that is noise, or the streaks of too few detectors.

        With every second trace inverted the object cancels, and those two keep their strength.
        """
        signs = np.resize(np.array([1, -1], np.float32), len(self.angles))
        alternating = replace(signals, traces=signals.traces * signs[:, None])
        first, second = (self.image(alternating, path, halves.grid, run) for run in self.runs)
        inside = halves.first != 0
        return _norm(first, second, inside) / (_norm(halves.first, halves.second, inside) + 1e-300)

    def image(self, signals: AnalyticSignals, path: float, grid: Grid, run: slice = slice(None)) -> Floats:
        """Return the complex image of a `run` of the detectors at a trial `path`."""
        radius = self.fixed_radius or path
        positions = self.directions * radius
        extra = extra_path(self.medium, self.sound_speed, positions[run], grid)
        return signals.image(grid, positions, run, radius - path, extra_path=extra)


def _norm(first: Floats, second: Floats, inside: Floats) -> float:
    return math.sqrt((np.abs(first[inside]) ** 2).sum() * (np.abs(second[inside]) ** 2).sum())
