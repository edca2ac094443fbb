"""Where a scan's sources lie, going by when their pulses arrive.

Every source is at least as far from a detector as the first pulse that it records, and no farther than the
last. What nearly all the detectors allow holds the sources, whatever the object is. Sound outside those times
is too faint to tell from noise and echoes in one trace, so it counts only where it comes to a focus.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..core.scan import Scan
from ..kernels.device import CPU
from ..kernels.rays import Rays
from ..physics.travel_times import mean_speed_of
from ..signals.analytic import AnalyticSignals
from ..signals.artefacts import without_spike
from ..signals.noise_floor import noise_floor
from .seen_region import NEAR_RING, SeenRegion

# Judgements of accuracy against time.
_MOST_TRACES = 128
_MOST_VOTERS = 32
_MAP_PIXELS = 128  # along the longer side of the map on which the detectors vote

# Judgements, made with the measured scans and the faint objects of the tests in view.
_LONGEST_WAVE = 6  # of the map's pixels; a high-pass for longer ones would smear the arrivals
_SMOOTHING = 2  # of the map's pixels, along a trace
_NOISE_MARGIN = 36  # energy counts above so many times the noise floor, which is a sixth of the noise's mean
_SILENCE = 1e-3  # of the median energy over time
_FAINTEST_PULSE = 1e-4  # of a typical trace's peak energy,
_FAINTEST_LIMITED = 1e-3  # and in a limited view, where every echo widens the region
_AGREEMENT = 0.85  # the share of the detectors that must allow a place; the others may face away from it
_FACING = 0.85  # the cosine of the angle within which a probe's element surely records a source
# A focus's gain is the squared sum over the sum of local energies: on average 1 for noise.
_FOCUS_GAIN = 25  # of the early and the late sound together; the mouse's stray sound stays under 20
_EARLY_GAIN = 6  # of the early sound alone
_FAINTEST_FOCUS = 2e-5  # of a typical trace's peak energy: less in each trace than this counts as noise
_CENTRAL = 0.75  # of the radius; farther out, a focus is taken for stray sound, as in the mouse's scan
_BRIGHT = (8, 0.1)  # energy above so many times the image's median, and above this share of its peak
_BRIGHT_PIXELS = 3  # along a side of the patch that it is averaged over
_BULK = 0.6  # of the sound's energy, that the bright places must account for
_MARGIN = 0.08  # of the region's longer side


def source_region(frame: Floats, scan: Scan) -> Grid:
    """Return a coarse grid that holds the sources of a `frame` of `scan`, with a margin."""
    searched, found = source_map(frame, scan)
    rows, columns = np.nonzero(found)
    spare = math.ceil(_MARGIN * max(np.ptp(rows), np.ptp(columns))) + 1
    ys, xs = (
        places[max(indices.min() - spare, 0) : indices.max() + spare + 1]
        for places, indices in ((searched.y, rows), (searched.x, columns))
    )
    return Grid((len(ys), len(xs)), searched.pixel_size, (float(xs.mean()), float(ys.mean())))


def source_places(frame: Floats, scan: Scan) -> Floats:
    """Return the (x, y) of points that cover the sources of a `frame` of `scan`."""
    searched, found = source_map(frame, scan)
    rows, columns = np.nonzero(found)
    return np.column_stack([searched.x[columns], searched.y[rows]])


def source_map(frame: Floats, scan: Scan) -> tuple[Grid, Floats]:
    """Return a coarse grid, and where on it there are sources: everywhere, if there is only noise."""
    if scan.medium:
        scan = scan.restated(sound_speed=mean_speed_of(scan.acquisition), medium=None)
    region = SeenRegion.of(scan)
    grid = region.searched(_MAP_PIXELS)
    frame = without_spike(frame, scan)
    chosen = slice(None, None, math.ceil(len(frame) / _MOST_TRACES))
    longest = _LONGEST_WAVE * grid.pixel_size
    signals = AnalyticSignals.of(frame[chosen], scan.reach[0], scan.sample_length, longest)
    search = _Search(signals, scan.detectors.positions[chosen], grid)

    is_limited = not scan.detectors.has_opposing_views
    arrivals = search.arrivals(_FAINTEST_LIMITED if is_limited else _FAINTEST_PULSE)
    found = search.allowed(*arrivals, region)
    if is_limited:  # so nothing tells an echo from a deep source
        return grid, found | search.faint_foci(*arrivals)
    away = np.hypot(grid.x - region.origin[0], grid.y[:, None] - region.origin[1])
    away /= scan.detectors.require_circle().radius
    central = away < _CENTRAL
    if (away[found] > NEAR_RING).any():
        # Stray sound and echoes fill the record. The bright part of the image is then the better guide.
        bright = search.bright(central)
        if bright.any() and search.share_between(*(spanned := search.spanned(bright))) > _BULK:
            found = bright
            arrivals = spanned
    return grid, found | (search.faint_foci(*arrivals) & central)


@dataclass(frozen=True, eq=False)
class _Search:
    """The `signals` of the detectors at `positions`, and the `grid` on which their sources are looked for."""

    signals: AnalyticSignals
    positions: Floats
    grid: Grid

    @cached_property
    def _energy(self) -> Floats:
        length = math.ceil(_SMOOTHING * self.grid.pixel_size / self.signals.step)
        return np.asarray(scipy.ndimage.uniform_filter1d((self.signals.traces**2).sum(axis=0), length))

    @cached_property
    def _peak(self) -> float:
        return float(np.median(self._energy.max(axis=1)))

    @cached_property
    def _noise(self) -> Floats:
        # A gate leaves silence, which is no measure of the noise.
        is_ungated = self.signals.energy >= _SILENCE * np.median(self.signals.energy)
        return noise_floor((self.signals.traces[..., is_ungated] ** 2).sum(axis=0))

    @cached_property
    def _voters(self) -> Floats:
        return np.linspace(0, len(self.positions) - 1, min(len(self.positions), _MOST_VOTERS)).astype(int)

    @cached_property
    def _distances(self) -> Floats:
        """``(voter, row, column)``."""
        x, y = self.positions[self._voters].T[..., None, None]
        across, down = (
            np.square(lengths, dtype=np.float32) for lengths in (self.grid.x - x, self.grid.y[:, None] - y)
        )
        return np.asarray(np.sqrt(across + down))

    def arrivals(self, level: float) -> tuple[Floats, Floats]:
        """Return each trace's travel at its first and last pulse over `level`, or else at its two ends."""
        is_pulse = self._energy > np.maximum(_NOISE_MARGIN * self._noise, level * self._peak)
        travel = self.signals.travel.astype(np.float32)
        return travel[is_pulse.argmax(axis=1)], travel[::-1][is_pulse[:, ::-1].argmax(axis=1)]

    def allowed(self, first: Floats, last: Floats, region: SeenRegion) -> Floats:
        """Return the places that are between the `first` and the `last` arrival of nearly every detector."""
        grid = self.grid
        near = first[self._voters, None, None] - grid.pixel_size
        far = last[self._voters, None, None] + grid.pixel_size
        allows = (self._distances > near) & (self._distances < far)
        votes = np.count_nonzero(allows, axis=0)
        found = np.asarray(votes >= _AGREEMENT * votes.max())
        if region.is_surrounded:
            return found
        # A probe's elements are directive, so in front of it those that face a place may decide.
        x = grid.x - region.origin[0]
        y = grid.y[:, None] - region.origin[1]
        facing_x, facing_y = region.facing
        faces = x * facing_x + y * facing_y > _FACING * self._distances
        is_in_front = np.abs(x * facing_y - y * facing_x) < region.width / 2
        agree = np.count_nonzero(allows & faces, axis=0) > _AGREEMENT * np.count_nonzero(faces, axis=0)
        return np.asarray(found | (agree & is_in_front))

    def bright(self, where: Floats) -> Floats:
        """Return the places, of those `where` says, that stand far out of the back-projection."""
        image = np.abs(self.signals.image(self.grid, self.positions))
        energy = scipy.ndimage.uniform_filter(image**2, _BRIGHT_PIXELS)
        least = max(_BRIGHT[0] * np.median(energy[where]), _BRIGHT[1] * energy[where].max())
        return np.asarray(where & (energy > least))

    def spanned(self, places: Floats) -> tuple[Floats, Floats]:
        """Return each trace's travel at the first pulse from some `places`, and at the last."""
        rows, columns = np.nonzero(places)
        x, y = self.positions.T[..., None]
        distances = np.hypot(self.grid.x[columns] - x, self.grid.y[rows] - y)
        spare = _SMOOTHING * self.grid.pixel_size
        return distances.min(axis=1) - spare, distances.max(axis=1) + spare

    def share_between(self, first: Floats, last: Floats) -> float:
        """Return the share of the energy above the noise that arrives between two travels in each trace."""
        sound = np.maximum(self._energy - _NOISE_MARGIN * self._noise, 0)
        travel = self.signals.travel
        return float(sound[(travel > first[:, None]) & (travel < last[:, None])].sum() / (sound.sum() or 1))

    def faint_foci(self, first: Floats, last: Floats) -> Floats:
        """Return where sound from before the `first` arrivals, or from after the `last`, is in focus.

        An echo is never early, so late sound alone counts only where none could have come early.
        """
        travel = self.signals.travel
        windows = np.array([travel < first[:, None], travel > last[:, None]])
        spread = self._summed(windows * self._energy, self.grid)
        # A small source would fall between the map's pixels.
        rows, columns = self.grid.shape
        fine = Grid((2 * rows, 2 * columns), self.grid.pixel_size / 2, self.grid.center)
        squares = self._summed(np.concatenate(windows[:, None] * self.signals.traces), fine) ** 2
        squares = squares[::2] + squares[1::2]
        focused = np.maximum.reduce([squares[:, row::2, column::2] for row in (0, 1) for column in (0, 1)])
        early, late = focused / (spread + _FAINTEST_FOCUS * self._peak * len(self.positions) + 1e-30)
        share_early = (self._distances < first[self._voters, None, None]).mean(axis=0)
        is_no_echo = (early > _EARLY_GAIN) | (share_early < 1 - _AGREEMENT)
        return np.asarray(is_no_echo & (early + late > _FOCUS_GAIN))

    def _summed(self, traces: Floats, grid: Grid) -> Floats:
        """Delay and sum `traces`, ``(part, detector, sample)``."""
        signals = self.signals
        return np.asarray(
            CPU.gather(traces, Rays.between(grid, self.positions, signals.start, signals.step, gains=1.0))
        )
