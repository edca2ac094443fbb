"""The search for a body inside a ring: its outline and speed, the ring's radius, and then a smooth map.

Every fourth detector is first left out. A richer model is chosen only if the image of the others then agrees
better with those, and it is fitted again to all. Speeds are held as the excess c₀ / c − 1, whose integral is
the extra path.
"""

import math
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..core.medium import Medium
from ..core.scan import Scan
from ..physics.travel_times import extra_path
from ..signals.analytic import AnalyticSignals
from ..signals.peaks import vertex
from .chords import Chords, Patches, agreement, patches_of
from .focus_search import ring_signals
from .half_ring_coherence import HalfRings
from .outline import coverage, depth_in_ring, depth_inside, first_arrivals, with_hollows

# Judgements of accuracy against time.
_UNUSED_EVERY = 4
FEWEST_DETECTORS = 48  # with 32, streaks hide what a body does
_WAVES_ACROSS = 72  # the body, at the top of the band; fewer if the ring is sparse, whose shortest wave
_UNALIASED = 0.55  # is this share of the one that it samples fully
_WHITENING_DEPTH = 1e-3
_MAP_PIXELS = 64  # along a side
_MAP_MARGIN = 1.2  # the map's width over the body's
_FIELD = 0.92  # of the radius: how far from the centre a body may reach
_EXCESSES = np.linspace(-0.12, 0.06, 37)  # tried for the body: 1415 to 1705 m/s in water of 1500
_EXTREMES = (-0.14, 0.12)  # of any pixel's excess
_SHIFTS = np.arange(-20, 21) / 8  # tried for the radius, in the shortest wavelengths

# These were set by trial on the bodies 100 to 106 and 200 to 202 of tests/bodies.py. Lengths are shares of
# the body's width.
_NODES_ACROSS = 23
_SMOOTHNESS = 1 / 18  # the standard deviation of each node's bump
_RIM = 1 / 36  # the depth of a layer with speeds of its own, for fat and the outline's errors
_RIM_NODES = 32
_RIM_FREEDOM = 4  # times a bump's
_PENALTY = 3  # times the incoherent share of the signals over the coherent one,
_COHERENCES = (0.02, 0.95)  # which is kept within these
_BANDS = (0.4, 0.8, math.inf)  # long waves first, so that no chord slips by a cycle
_ROUNDS = 4  # of imaging and fitting a map
_RADIUS_STEP = 1 / 90
_MOST_RADIUS_STEPS = 4
# Fat under the skin moved the radius of two speeds by up to 1 / 39 on the bodies 0 to 19. So within the first
# of these, maps start from the stated radius. Two speeds alone keep it within the second.
_MAP_TOLERANCE = 1 / 25
_TWO_SPEED_TOLERANCE = 1 / 50

# A richer model must raise the unused detectors' coherence by this share, and by so many standard errors. In
# plain water, the rings of tests/rigs.py reach 2.5; the maps of bodies, 7 or more.
_LEAST_GAIN = 0.02
_LEAST_SIGNIFICANCE = 3.5
_MAP_SIGNIFICANCE = 7  # where two speeds gain nothing; a map of the measured discs' rig's faults has 5.4
_PROMISING_GAIN = 0.02  # in that coherence itself, which a map must promise, for a quick search to go on


class Body(NamedTuple):
    """A medium that was found, with the evidence for it.

    Attributes
    ----------
    mean_speed
        Inside the outline.
    speeds, scores
        The focus curve of one speed inside the outline.
    """

    medium: Medium
    radius: float
    mean_speed: float
    speeds: Floats
    scores: Floats


class _Trial(NamedTuple):
    """A radius and a map of the excess, their image and its chords, and each patch's coherence."""

    radius: float
    excess: Floats
    image: Floats
    spectra: Floats
    patches: tuple[Patches, Patches]
    parts: Floats

    @property
    def coherence(self) -> float:
        return float(self.parts.sum())

    def beats(self, other: "_Trial", significance: float = _LEAST_SIGNIFICANCE) -> bool:
        gains = self.parts - other.parts
        return bool(gains.sum() > max(_LEAST_GAIN * other.coherence, significance * np.linalg.norm(gains)))


def find_body(frame: Floats, scan: Scan, path: float, *, speed_map: bool, thorough: bool) -> Body | None:
    """Find the body in a `frame` of `scan`, if one predicts unused detectors better than any radius alone.

    Parameters
    ----------
    scan
        Its radius is kept unless the data object. If it has a medium, that gives the outline.
    path
        A radius at which the scan is roughly in focus.
    speed_map
        Whether to go on from two speeds to a map.
    thorough
        Whether to go on even if the first image promises nothing.
    """
    if len(frame) < FEWEST_DETECTORS or (search := _Search.of(frame, scan, path)) is None:
        return None
    check = replace(search, leaves_out=True)
    rough = check.trial(path)
    radii, _ = check.focus_curve(rough, free=True)
    in_water = radii[np.abs(_EXCESSES).argmin()]
    if not thorough and check.predicted_gain(rough, in_water) < _PROMISING_GAIN:
        return None

    water = check.trial(check.best_radius(check.trial(in_water)))
    free = check.two_speeds(check.two_speeds(rough, free=True), free=True)
    if scan.medium is None:
        check, free = _with_better_outline(check, free)
    stated = scan.detectors.require_circle().radius
    moved = abs(free.radius - stated) / search.width
    at_stated = check.two_speeds(check.two_speeds(free, stated)) if moved < _MAP_TOLERANCE else None
    two = at_stated if at_stated and moved < _TWO_SPEED_TOLERANCE else free
    simplest = two if two.beats(water) else water

    search = replace(check, leaves_out=False)
    significance = _LEAST_SIGNIFICANCE if simplest is two else _MAP_SIGNIFICANCE
    if speed_map and check.mapped(two).beats(simplest, significance):
        best = _best_map(search, at_stated or free, is_stated=at_stated is not None)
    elif simplest is two:
        best = search.two_speeds(search.trial(two.radius, two.excess), free=two is free)
    else:
        return None
    inside = search.inside(best.radius)
    mean = float(np.average(search.sound_speed / (1 + best.excess), weights=inside >= inside.max() / 2))
    medium = search.medium(best.excess).moved(1, scan.detectors.require_circle().center)
    _, scores = search.focus_curve(best)
    return Body(medium, float(best.radius), mean, search.sound_speed / (1 + _EXCESSES[::-1]), scores[::-1])


def _with_better_outline(search: "_Search", two: _Trial) -> tuple["_Search", _Trial]:
    """Return the search and its fit of two speeds without the body's dark hollows, if that is better."""
    grid = search.chords.grid
    maps = search.maps
    energy = scipy.ndimage.gaussian_filter(np.abs(two.image) ** 2, maps.pixel_size / grid.pixel_size)
    places = grid.index(maps.points)
    energy = scipy.ndimage.map_coordinates(energy, np.moveaxis(places, -1, 0), order=1, mode="nearest")
    hull = search.depth_at(two.radius)
    if not (hull > 0).any() or not ((depth := with_hollows(hull, energy, maps.pixel_size)) > 0).any():
        return search, two
    hollow = replace(search, depth=depth, radius=two.radius)
    other = hollow.two_speeds(hollow.two_speeds(two, free=True), free=True)
    return (hollow, other) if other.coherence > (1 + _LEAST_GAIN) * two.coherence else (search, two)


def _best_map(search: "_Search", two: _Trial, *, is_stated: bool) -> _Trial:
    """Return the map at the best radius near that of `two` speeds, which stands in doubt if it `is_stated`.

    The chords hardly tell the radius from the map, so each radius gets a fit of its own, judged on its image.
    """

    @cache
    def at(steps: float) -> _Trial:
        return search.mapped(search.two_speeds(two, two.radius + steps * _RADIUS_STEP * search.width))

    best = 0
    while abs(best) < _MOST_RADIUS_STEPS:
        before, here, after = (at(best + i).coherence for i in (-1, 0, 1))
        if is_stated and best == 0 and max(before, after) < (1 + _LEAST_GAIN) * here:
            break
        if here >= max(before, after):
            return at(best + vertex(before, here, after))
        best += 1 if after > before else -1
    return at(best)


@dataclass(frozen=True, eq=False)
class _Search:
    """A frame inside a ring about the origin, and a body's outline.

    Attributes
    ----------
    directions
        From the centre to each detector, for a radius of 1.
    depth, radius
        The depth under the skin on the grid `maps`, if the ring has this radius.
    leaves_out
        Whether some detectors are left out of the images, and judge them. Otherwise all judge each other.
    """

    signals: AnalyticSignals
    directions: Floats
    sound_speed: float
    chords: Chords
    maps: Grid
    integrals: "scipy.sparse.csc_array"
    depth: Floats
    radius: float
    leaves_out: bool = False

    @classmethod
    def of(cls, frame: Floats, scan: Scan, path: float) -> "_Search | None":
        """Find the outline, if the first arrivals leave room for a body."""
        rings = HalfRings.of(frame, scan, shift_record=False)
        start, _ = scan.reach

        def depth_on(grid: Grid, signals: AnalyticSignals) -> Floats:
            if rings.medium:
                return depth_inside(rings.medium.is_body(grid.points, scan.sound_speed), grid.pixel_size)
            arrivals = first_arrivals(signals, max((1 - _FIELD) * path, start), (1 + _FIELD) * path)
            if arrivals is None:
                return np.full(grid.shape, -path)
            return depth_in_ring(rings.angles, arrivals, path, grid)

        whole = Grid((_MAP_PIXELS, _MAP_PIXELS), 2 * path / _MAP_PIXELS)
        sharp = ring_signals(rings.frame, scan, path, sharp=True)
        rows, columns = np.nonzero(depth_on(whole, sharp) > 0)
        if not len(rows):
            return None
        x = whole.x[columns]
        y = whole.y[rows]
        width = max(np.ptp(x), np.ptp(y)) + 2 * whole.pixel_size
        center = ((x.min() + x.max()) / 2, (y.min() + y.max()) / 2)
        spacing = float(np.median(np.diff(rings.angles)))
        shortest = width * max(1 / _WAVES_ACROSS, _UNALIASED * spacing)
        signals = AnalyticSignals.whitened(rings.frame, start, scan.sample_length, shortest, _WHITENING_DEPTH)
        chords = Chords(center, width, signals.wavelength)
        maps = Grid(whole.shape, _MAP_MARGIN * width / _MAP_PIXELS, center)
        if not ((depth := depth_on(maps, signals)) > 0).any():
            return None
        integrals = chords.integrals(maps)
        return cls(signals, rings.directions, scan.sound_speed, chords, maps, integrals, depth, path)

    @property
    def width(self) -> float:
        return self.maps.pixel_size * _MAP_PIXELS / _MAP_MARGIN

    def depth_at(self, radius: float) -> Floats:
        """Return the depth under the skin, which is a fixed way from the detectors."""
        return self.depth + (radius - self.radius)

    def inside(self, radius: float) -> Floats:
        return coverage(self.depth_at(radius), self.maps.pixel_size).astype(np.float32)

    def medium(self, excess: Floats) -> Medium:
        speeds = np.round(self.sound_speed / (1 + excess), 1)  # which packs better
        return Medium(self.maps, np.where(excess == 0, self.sound_speed, speeds))

    def trial(self, radius: float, excess: Floats | None = None) -> _Trial:
        """Form the image at a radius, through a map of the excess."""
        excess = np.zeros(self.maps.shape) if excess is None else excess.clip(*_EXTREMES)
        grid = self.chords.grid
        medium = self.medium(excess)

        def image_of(chosen: Floats | slice) -> Floats:
            positions = radius * self.directions[chosen]
            extra = extra_path(medium, self.sound_speed, positions, grid)
            return self.signals.of_detectors(chosen).image(grid, positions, extra_path=extra)

        is_unused = np.arange(len(self.directions)) % _UNUSED_EVERY == 0
        image = image_of(~is_unused if self.leaves_out else slice(None))
        patches = patches_of(image)
        judges = patches_of(image_of(is_unused)) if self.leaves_out else patches
        spectra = self.chords.cross_spectra(patches, patches)
        return _Trial(radius, excess, image, spectra, (patches, judges), agreement(patches, judges))

    def predicted_gain(self, trial: _Trial, radius: float) -> float:
        """Return by how much a map would raise the coherence at a `radius`, with no new image."""
        plain = self._in_water(trial, radius)
        design = np.column_stack([self.integrals @ self._basis(radius), self.chords.growth(radius)])
        start = np.zeros(design.shape[1])
        penalty = np.append(_penalty(abs(plain.sum()), len(start) - 1), 0)
        mapped = self.chords.fitted(plain, design, penalty, start, _BANDS)
        moved = self.chords.fitted(plain, design[:, -1:], penalty[-1:], start[-1:])
        judged = self._in_water(trial._replace(spectra=self.chords.cross_spectra(*trial.patches)), radius)
        with_map, without = (
            abs(self.chords.lengthened(judged, lengths).sum())
            for lengths in (design @ mapped, design[:, -1:] @ moved)
        )
        return float(with_map - without)

    def best_radius(self, trial: _Trial) -> float:
        """Return the radius near a trial's at which its map is best."""
        design = self.chords.growth(trial.radius)[:, None]
        (shift,) = self.chords.fitted(trial.spectra, design, np.zeros(1), np.zeros(1))
        return float(trial.radius + shift)

    def _in_water(self, trial: _Trial, radius: float) -> Floats:
        """Return the cross-spectra that there would be with no medium, at another radius."""
        lengths = self.chords.growth(radius) * (radius - trial.radius) - self.integrals @ trial.excess.ravel()
        return self.chords.lengthened(trial.spectra, lengths)

    def focus_curve(
        self, trial: _Trial, radius: float | None = None, *, free: bool = False
    ) -> tuple[Floats, Floats]:
        """Return, for each excess of a uniform body, the radius (the best, if `free`) and the coherence."""
        chords = self.chords
        radius = radius or trial.radius
        spectra = self._in_water(trial, radius)
        through = self.integrals @ self.inside(radius).ravel()
        # To keep the mean chord's length, the radius must grow by so much for each unit of excess.
        balance = -free * np.average(through, weights=np.abs(spectra).sum(axis=1) + 1e-30) / 2
        lengths = np.outer(_EXCESSES, through + balance * chords.growth(radius))
        shifts = free * _SHIFTS * self.signals.wavelength
        sums = chords.lengthened(spectra, lengths).sum(axis=1)
        scores = np.abs(sums @ np.exp(2j * np.outer(chords.wavenumbers, shifts)))
        return radius + balance * _EXCESSES + shifts[scores.argmax(axis=1)], scores.max(axis=1)

    def two_speeds(self, trial: _Trial, radius: float | None = None, *, free: bool = False) -> _Trial:
        """Return the best uniform body, going by a trial: at its radius, at another, or at a `free` one."""
        radii, scores = self.focus_curve(trial, radius, free=free)
        radius = float(radii[scores.argmax()])
        excess = _EXCESSES[scores.argmax()]
        through = self.integrals @ self.inside(radius).ravel()
        spectra = self.chords.lengthened(self._in_water(trial, radius), excess * through)
        design = np.column_stack([through, free * self.chords.growth(radius)])
        excess, shift = self.chords.fitted(spectra, design, np.zeros(2), np.array([excess, 0]))
        return self.trial(radius + shift, excess * self.inside(radius + shift))

    def mapped(self, two: _Trial) -> _Trial:
        """Return a smooth map, starting from a uniform body and at its radius."""
        basis = self._basis(two.radius)
        design = self.integrals @ basis
        found = np.zeros(basis.shape[1])
        found[0] = two.excess.sum() / (basis[:, 0].sum() or 1)
        trial = two
        for _ in range(_ROUNDS):
            penalty = _penalty(abs(trial.spectra.sum()), len(found))
            found = self.chords.fitted(trial.spectra, design, penalty, found, _BANDS)
            trial = self.trial(two.radius, (basis @ found).reshape(self.maps.shape))
        return trial

    def _basis(self, radius: float) -> Floats:
        """Return ``(pixel, parameter)``: the whole body, bumps all over it, and pieces of its rim."""
        maps = self.maps
        depth = self.depth_at(radius)
        spacing = self.width / _NODES_ACROSS
        nodes = np.arange(0, _MAP_PIXELS - 1, spacing / maps.pixel_size)
        from_nodes = (np.arange(_MAP_PIXELS)[:, None] - nodes) * maps.pixel_size
        profiles = np.exp(-0.5 * (from_nodes / (_SMOOTHNESS * self.width)) ** 2)
        profiles = (profiles / np.linalg.norm(profiles, axis=1, keepdims=True)).astype(np.float32)
        nearest = np.rint(nodes).astype(int)
        rows, columns = np.nonzero(depth[np.ix_(nearest, nearest)] > -spacing)
        bumps = profiles[:, None, rows] * profiles[None, :, columns]
        turns = np.arctan2(maps.y[:, None] - maps.center[1], maps.x - maps.center[0]) / math.tau
        from_rim_nodes = turns[..., None] * _RIM_NODES - np.arange(_RIM_NODES)
        away = np.abs((from_rim_nodes + _RIM_NODES / 2) % _RIM_NODES - _RIM_NODES / 2)  # the shorter way
        rim = _RIM_FREEDOM * (1 - away / 2).clip(0) * np.exp(-depth.clip(0) / (_RIM * self.width))[..., None]
        shapes = np.concatenate([np.ones((*maps.shape, 1)), bumps, rim], axis=-1, dtype=np.float32)
        return np.asarray(shapes * self.inside(radius)[..., None]).reshape(maps.size, -1)


def _penalty(coherence: float, parameters: int) -> Floats:
    """Return the weight on the square of each parameter of a map but the first, the whole body's."""
    coherence = min(max(coherence, _COHERENCES[0]), _COHERENCES[1])
    return np.asarray(_PENALTY * (1 - coherence) / coherence * (np.arange(parameters) > 0))
