"""The sound speed of a view with no opposite detectors, from the sparsity of its image.

Any speed explains such a scan with some image. But away from the right one, corners, ends and points smear
into the dark places, so the mean logarithm of the energy rises to either side. Measures of brightness fail: a
curved edge is brightest where it collapses to a point, well out of focus.

A wrong speed also stretches the object, which tilts the curve. So the answer is at its kink, not its top.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy

from ..core.aperture import Circle
from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.medium import Medium
from ..core.scan import Scan
from ..core.traces import tukey
from ..physics.travel_times import extra_path
from ..reconstruction.source_region import source_region
from ..signals.analytic import AnalyticSignals
from .outline import coverage, depth_beyond, first_arrivals

# The speeds that are searched.
_PLAUSIBLE = (1350, 1620)  # m/s: rubbery phantoms and heavy water to muscle and skin,
_ABOUT_STATED = 0.05  # and always within this share of the stated one.
_FAR_FROM_PLAUSIBLE = 0.1  # A stated speed so far outside is another material's, and has only its own range.

# These were set by trial, on lines and arcs from the forward model of tests/rigs.py with seed 0, and on the
# same with retinal vessels of the training set.
_STEP = 0.005  # of the speed, between trials; the first pass takes every second one
_TISSUE_STEP = 0.01  # the same for tissue, which is only a part of each path
_STRETCH = 1.3  # of the field, as faster tissue reaches deeper
_REACH = 5  # steps to either side, over which a kink is fitted
_ROUNDING = 1  # step, of the kink
_DARK = 0.01  # of the mean energy: all under it counts alike
_PATCH = 3  # pixels along a side, that the energy is averaged over
_TAPER = 0.3  # the share of the aperture that fades out, so that its ends leave no streaks
_WHITENING_DEPTH = 1e-2
_WAVES_ACROSS = 80  # the field, at the top of the band
_UNALIASED = 0.8  # The shortest wave is this share of one that the array samples fully over the field.
_PIXELS_PER_WAVE = 2
_LONGEST_WAVE = 1 / 16  # of the region that may hold sources, in the image that finds the field
_LOST_WEIGHT = 0.005  # of that image's squared energy, at each side of the field
_MARGIN = (0.12, 2)  # round the field: a share of its side, and wavelengths
_FEW_DETECTORS = 32  # tell how far a pixel is from the array
_MAP_PIXELS = 96  # of a medium, along its longer side

_PLACES_PER_STEP = 20  # at which a kink is tried; a judgement

# When a speed is refused.
_LEAST_SENSITIVITY = 1  # flat layers have under 0.1, and vessels under a line 2 or more
_LEAST_KINK = 0.01  # of the mean logarithm, over the reach,
_CHANCE_KINK = 1  # and this over the root of the number of pixels, which noise stays under
_FEWEST_DETECTORS = 8
_RIVAL_KINK = 0.7  # of the best one


class FoundSpeed(NamedTuple):
    """A speed, and the evidence for it.

    Attributes
    ----------
    rival
        The next strongest kink, over this one.
    speeds, scores
        The focus curve: the kink at each speed, over the strongest.
    """

    speed: float
    rival: float
    speeds: Floats
    scores: Floats


def find_speed(frame: Floats, scan: Scan) -> FoundSpeed:
    """Find the one speed at which a `frame` of `scan` is in focus, or refuse."""
    view = _View.of(frame, scan)
    rough = _strongest_kink(view.sparsity_at, view, _STEP)
    if abs(rough.speed / scan.sound_speed - 1) > _REACH * _STEP / 2:  # the object has moved in the field
        view = _View.of(frame, scan.restated(sound_speed=rough.speed))
    return _refined(view.sparsity_at, rough, _STEP)


def find_tissue(frame: Floats, scan: Scan) -> tuple[FoundSpeed, Medium | None]:
    """Find the speed of all that lies beyond the couplant, or inside the outline of the scan's own medium.

    There is no medium if the scan is in focus at the couplant's speed.
    """
    with suppress(PatsrError):
        if abs((one := find_speed(frame, scan)).speed / scan.sound_speed - 1) < _STEP:
            return one, None
    view = _View.of(frame, scan)
    rows, columns = (math.ceil(_STRETCH * side) for side in view.grid.shape)
    view = replace(view, grid=replace(view.grid, shape=(rows, columns)))
    water = scan.sound_speed
    if scan.medium:
        maps = scan.medium.grid
        inside = scan.medium.is_body(maps.points, water)
    elif (arrivals := first_arrivals(view.signals)) is None:
        raise PatsrError("Autofocus found no focus: no skin stands out of the noise, so nothing was changed.")
    else:
        size = max(view.region.shape) * view.region.pixel_size / _MAP_PIXELS
        rows, columns = (math.ceil(side * view.region.pixel_size / size) for side in view.region.shape)
        maps = Grid((rows, columns), size, view.region.center)
        inside = coverage(depth_beyond(view.positions, arrivals, maps), size)

    def medium_at(speed: float) -> Medium:
        return Medium.of_body(maps, inside, speed, water)

    def sparsity_at(speed: float) -> float:
        return view.sparsity(view.image_through(medium_at(speed)))

    found = _refined(sparsity_at, _strongest_kink(sparsity_at, view, _TISSUE_STEP), _TISSUE_STEP)
    return found, medium_at(found.speed)


def _strongest_kink(sparsity_at: Callable[[float], float], view: "_View", step: float) -> FoundSpeed:
    """Return the rough speed of the strongest kink, or refuse one in doubt."""
    stated = view.sound_speed
    low = stated * (1 - _ABOUT_STATED)
    high = stated * (1 + _ABOUT_STATED)
    if _PLAUSIBLE[0] * (1 - _FAR_FROM_PLAUSIBLE) < stated < _PLAUSIBLE[1] * (1 + _FAR_FROM_PLAUSIBLE):
        low = min(low, _PLAUSIBLE[0])
        high = max(high, _PLAUSIBLE[1])
    first, last = (round(math.log(end / stated) / (2 * step)) for end in (low, high))
    reach = _REACH // 2
    speeds = stated * np.exp(2 * step * np.arange(first - reach, last + reach + 1))
    if len(view.positions) < _FEWEST_DETECTORS or view.sensitivity < _LEAST_SENSITIVITY:
        raise _refusal(speeds[reach:-reach])
    curve = np.array([sparsity_at(speed) for speed in speeds.tolist()])
    kinks = curve[reach:-reach] - (curve[: -2 * reach] + curve[2 * reach :]) / 2
    speeds = speeds[reach:-reach]
    best = int(kinks.argmax())
    least = max(_LEAST_KINK, _CHANCE_KINK / math.sqrt(view.grid.size))
    rival = kinks[np.abs(np.arange(len(kinks)) - best) > reach].max()
    if kinks[best] < least or best in (0, len(kinks) - 1) or rival > _RIVAL_KINK * kinks[best]:
        raise _refusal(speeds)
    return FoundSpeed(float(speeds[best]), float(rival / kinks[best]), speeds, kinks.clip(0) / kinks[best])


def _refusal(speeds: Floats) -> PatsrError:
    return PatsrError(
        f"Autofocus found no focus: the scene does not fix the sound speed. None from {speeds[0]:.0f} to "
        f"{speeds[-1]:.0f} m/s is clearly sharper than the others, so nothing was changed. Noise, layers and "
        "smooth shapes look alike at any speed; it takes points, corners or vessels."
    )


def _refined(sparsity_at: Callable[[float], float], rough: FoundSpeed, step: float) -> FoundSpeed:
    """Return the speed near a `rough` one at which a rounded kink on a slope fits the sparsity best."""
    steps = np.arange(-_REACH, _REACH + 1)
    curve = np.array([sparsity_at(rough.speed * math.exp(step * i)) for i in steps.tolist()])
    if curve[_REACH] - (curve[0] + curve[-1]) / 2 < _LEAST_KINK:  # it came of the first field's edges
        raise _refusal(rough.speeds)

    def misfit(place: float) -> float:
        shapes = np.column_stack([np.hypot(steps - place, _ROUNDING), steps, np.ones(len(steps))])
        return float(np.linalg.lstsq(shapes, curve)[1][0])

    places = np.linspace(-_REACH / 2, _REACH / 2, _PLACES_PER_STEP * _REACH + 1)
    return rough._replace(speed=round(rough.speed * math.exp(step * min(places, key=misfit)), 1))


@dataclass(frozen=True, eq=False)
class _View:
    """A frame's whitened signals in order along the aperture, and the field that its bright part fills."""

    signals: AnalyticSignals
    positions: Floats
    segments: Floats
    sound_speed: float
    region: Grid
    grid: Grid

    @classmethod
    def of(cls, frame: Floats, scan: Scan) -> "_View":
        start, _ = scan.reach
        positions = scan.detectors.positions
        region = source_region(frame, scan)
        longest = _LONGEST_WAVE * max(region.shape) * region.pixel_size
        plain = AnalyticSignals.of(frame, start, scan.sample_length, longest)
        segments = scan.detectors.segments
        image = plain.image(region, positions, segments=segments)
        energy = np.abs(image) ** 2 * _distances(positions, region)
        center, sides = _bright_part(energy, region, plain.wavelength)

        x, y = (positions - center).T
        angles = np.arctan2(y, x)
        first, span = Circle((0, 0), 1, angles).opening()
        order = np.argsort((angles - first) % math.tau)
        shortest = math.sqrt(sides.prod()) * max(1 / _WAVES_ACROSS, _UNALIASED * span / len(order))
        signals = AnalyticSignals.whitened(
            frame[order], start, scan.sample_length, shortest, _WHITENING_DEPTH
        )
        pixel_size = signals.wavelength / _PIXELS_PER_WAVE
        columns, rows = np.ceil(sides / pixel_size).astype(int)
        taper = tukey(len(order) + 2, _TAPER)[1:-1, None]
        grid = Grid((rows, columns), pixel_size, tuple(center))
        return cls(signals, positions[order], segments[order] * taper, scan.sound_speed, region, grid)

    @cached_property
    def _gain(self) -> Floats:
        """What makes the noise's energy even, as the detectors' weights fall with the distance."""
        return _distances(self.positions, self.grid)

    @property
    def sensitivity(self) -> float:
        """About how many wavelengths of defocus the scene gets for each share of error in the speed.

        It is the distance in wavelengths, times the circular variance of the directions of the image's waves.
        """
        image = self.signals.image(self.grid, self.positions, segments=self.segments) * np.sqrt(self._gain)
        down, across = map(np.fft.fftfreq, image.shape)
        directions = np.exp(1j * np.arctan2(down[:, None], across))
        variance = 1 - abs(np.average(directions, weights=np.abs(scipy.fft.fft2(image)) ** 2 + 1e-300))
        distance = np.average(self._gain, weights=np.abs(image) ** 2 + 1e-300)
        return float(variance * distance / self.signals.wavelength)

    def sparsity(self, image: Floats) -> float:
        energy = scipy.ndimage.uniform_filter(np.abs(image) ** 2 * self._gain, _PATCH)
        return float(-np.log(energy / (energy.mean() or 1) + _DARK).mean())

    def sparsity_at(self, speed: float) -> float:
        """Return the sparsity at another speed: the same as with the array shrunk by as much.

        It is shrunk about the point that leaves the field's centre most nearly in place.
        """
        towards = self.positions - self.grid.center
        distances = np.hypot(*towards.T)
        fixed = self.grid.center + np.linalg.lstsq(towards / distances[:, None].clip(1e-9), distances)[0]
        positions = fixed + (self.positions - fixed) * self.sound_speed / speed
        return self.sparsity(self.signals.image(self.grid, positions, segments=self.segments))

    def image_through(self, medium: Medium) -> Floats:
        extra = extra_path(medium, self.sound_speed, self.positions, self.grid)
        return self.signals.image(self.grid, self.positions, segments=self.segments, extra_path=extra)


def _distances(positions: Floats, grid: Grid) -> Floats:
    """Return each pixel's distance from the nearest detector, roughly."""
    x, y = positions[:: math.ceil(len(positions) / _FEW_DETECTORS)].T[..., None, None]
    return np.asarray(np.sqrt(((grid.x - x) ** 2 + (grid.y[:, None] - y) ** 2).min(axis=0)))


def _bright_part(energy: Floats, region: Grid, wavelength: float) -> tuple[Floats, Floats]:
    """Return the centre and the sides of the part of a `region` that holds the bright `energy`."""
    weights = scipy.ndimage.uniform_filter(energy, _PATCH) ** 2
    ends = []
    for places, profile in ((region.x, weights.sum(axis=0)), (region.y, weights.sum(axis=1))):
        low, high = np.interp(
            profile.sum() * np.array([_LOST_WEIGHT, 1 - _LOST_WEIGHT]), np.cumsum(profile), places
        )
        margin = _MARGIN[0] * (high - low) + _MARGIN[1] * wavelength
        ends.append((max(low - margin, places[0] - wavelength), min(high + margin, places[-1] + wavelength)))
    return np.mean(ends, axis=1), np.ptp(ends, axis=1)
