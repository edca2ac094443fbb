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
from ..core.grid import Grid
from ..core.scan import Scan
from ..core.units import SPACING
from ..signals.analytic import AnalyticSignals
from ..signals.noise_floor import noise_floor

_MOST_DETECTORS = 512
_MOST_PIXELS = 160
_FIELDS = (0.3, 0.55, 0.85)  # of the radius


class Agreement(NamedTuple):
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


@dataclass(frozen=True, eq=False)
class HalfRings:
    """A frame on a ring, in order of angle, with the two runs of detectors that face each other.

    A trial is named by its *path*: how far sound seems to travel from the centre to the detectors.

    Attributes
    ----------
    fixed_radius
        None if a trial path is a radius. Otherwise the radius, and a trial path shifts the record.
    """

    frame: Floats
    angles: Floats
    directions: Floats
    runs: tuple[slice, slice]
    fixed_radius: float | None

    @classmethod
    def of(cls, frame: Floats, scan: Scan, *, shift_record: bool) -> "HalfRings":
        """Arrange a `frame` of `scan`. Thousands of shots are averaged down to a few hundred."""
        circle = scan.detectors.require_circle()
        start, span = circle.opening()
        if not scan.detectors.has_opposing_views:
            raise PatsrError(
                f"Autofocus needs opposite views: 8 or more detectors on an arc of more than 180°. "
                f"This scan has {len(frame)} on {math.degrees(span):.0f}°. Set the radius by hand."
            )
        turned = (circle.angles - start) % math.tau
        radii = np.hypot(*(scan.detectors.positions - circle.center).T) / circle.radius
        group = -(-len(frame) // _MOST_DETECTORS)
        groups = np.argsort(turned)[: len(frame) // group * group].reshape(-1, group)
        frame, turned, radii = (values[groups].mean(axis=1) for values in (frame, turned, radii))
        # On an arc, only its two ends have opposites; a little more serves sources off the centre.
        run = min(span / 2, span - math.pi + 0.2)
        runs = slice(0, int(turned.searchsorted(run))), slice(int(turned.searchsorted(span - run)), None)
        directions = radii[:, None] * np.stack([np.cos(turned + start), np.sin(turned + start)], axis=1)
        return cls(frame, turned + start, directions, runs, circle.radius if shift_record else None)

    def _extent(self, pulses: AnalyticSignals, path: float) -> float:
        """Return how far from the centre there are sources, going by when their pulses arrive."""
        radius = self.fixed_radius or path
        energy = np.einsum("pds,pds->s", pulses.traces, pulses.traces).astype(float)
        away = np.abs(pulses.start + pulses.step * np.arange(len(energy)) - path)
        order = np.argsort(away)[: max(np.count_nonzero(away < _FIELDS[-1] * radius), 1)]
        held = np.cumsum(np.maximum(energy[order] - 1.3 * noise_floor(energy), 0))
        found = 1.15 * away[order[held.searchsorted(0.98 * held[-1])]] + 2 * pulses.wavelength
        return float(min(found, _FIELDS[-1] * radius))

    def agreement(self, pulses: AnalyticSignals, path: float, field: float | None = None) -> Agreement:
        """Compare the halves within `field` of the centre.

        By default that is as far as there are sources, or less if echoes spoil the rim.
        """
        fields = [field or self._extent(pulses, path)]
        extent = fields[0]
        radius = self.fixed_radius or path
        if field is None:
            fields += [share * radius for share in _FIELDS if share * radius < extent]
        pixels = min(max(math.ceil(5 * extent / pulses.wavelength), 48), _MOST_PIXELS)
        grid = Grid((pixels, pixels), min(max(2 * extent / pixels, SPACING.low), SPACING.high))
        first, second = (self.image(pulses, path, grid, run) for run in self.runs)
        away = np.hypot(grid.x, grid.y[:, None])
        # The floor keeps a disc that holds next to nothing from winning on a faint ripple.
        floor = 0.03 * _size(first, second, away < extent) + 1e-300
        scores = [(first * second)[away < r].sum() / (_size(first, second, away < r) + floor) for r in fields]
        best = int(np.abs(scores).argmax())
        inside = away < fields[best]
        return Agreement(complex(1.03 * scores[best]), first * inside, second * inside, fields[best], grid)

    def significance(self, pulses: AnalyticSignals, path: float, agreement: Agreement) -> float:
        """Return the halves' product over its RMS when each trace gets a random sign and delay.

        That wipes out a real focus, and makes no difference to noise.
        """
        rng = np.random.default_rng(0)
        count = len(self.angles)
        radius = self.fixed_radius or path
        inside = agreement.first != 0
        chance = []
        for _ in range(10):
            flipped = replace(
                pulses, traces=pulses.traces * rng.choice(np.array([-1, 1], np.float32), (count, 1))
            )
            positions = self.directions * (radius + agreement.field * rng.uniform(-0.5, 0.5, (count, 1)))
            first, second = (
                flipped.image(agreement.grid, positions, run, radius - path) for run in self.runs
            )
            chance.append(abs((first * second)[inside].sum()) ** 2)
        return float(abs((agreement.first * agreement.second).sum()) / math.sqrt(np.mean(chance) + 1e-300))

    def image(self, pulses: AnalyticSignals, path: float, grid: Grid, run: slice = slice(None)) -> Floats:
        """Return the complex image of a `run` of the detectors at a trial `path`."""
        radius = self.fixed_radius or path
        return pulses.image(grid, self.directions * radius, run, radius - path)


def _size(first: Floats, second: Floats, inside: Floats) -> float:
    return math.sqrt((np.abs(first[inside]) ** 2).sum() * (np.abs(second[inside]) ** 2).sum())
