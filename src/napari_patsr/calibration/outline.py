"""A body's outline, as a map of the depth under its skin: positive inside, and in metres.

The first sound to reach a detector has crossed only water, whatever the body's speed is. So a circle of water
surrounds each detector, and the body is what those circles leave.
"""

import math

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.grid import Grid
from ..signals.analytic import AnalyticSignals
from ..signals.noise_floor import noise_floor

# Judgements, made with the bodies 100 to 106 of tests/bodies.py and the measured mouse in view.
_ONSET = 0.02  # of a typical trace's peak energy,
_NOISE_MARGIN = 8  # and at least so many times the noise floor
_RISE = 1.5  # wavelengths after the onset, within which the skin's pulse
_SKIN = 0.7  # reaches this share of its peak
_NEIGHBOURS = 5  # traces, of whose arrivals the median is taken
_MOST_CIRCLES = 96
_BALL = 1 / 8  # of the body's width: the radius of the ball that is rolled into its hollows
_BRIGHT = 0.25  # of the median energy inside the hull,
_STREAK_MARGIN = 4  # and at least so many times that outside it


def first_arrivals(signals: AnalyticSignals, earliest: float = 0, latest: float = math.inf) -> Floats | None:
    """Return how far the first pulse has travelled to each detector, unless most have none above the noise.

    The detectors are in order along the array.
    """
    counts = (signals.travel >= earliest) & (signals.travel <= latest)
    if not counts.any():
        return None
    energy = (signals.traces**2).sum(axis=0) * counts
    wave = max(int(signals.wavelength / signals.step), 1)
    smooth = scipy.ndimage.uniform_filter(energy, (3, wave))
    noise = noise_floor(smooth.mean(axis=0)[counts]).item()
    if (peak := np.median(smooth.max(axis=1))) <= _NOISE_MARGIN * noise:
        return None
    onsets = (smooth > max(_ONSET * peak, _NOISE_MARGIN * noise)).argmax(axis=1)
    following = np.minimum(onsets[:, None] + np.arange(math.ceil(_RISE * wave)), energy.shape[1] - 1)
    pulses = np.take_along_axis(energy, following, axis=1)
    skins = onsets + (pulses >= _SKIN * pulses.max(axis=1, keepdims=True)).argmax(axis=1)
    # An early pick does no harm, as the neighbours' circles cover for it. A late one cuts into the body.
    return np.asarray(scipy.ndimage.median_filter(signals.travel[skins], _NEIGHBOURS, mode="mirror"))


def depth_beyond(positions: Floats, arrivals: Floats, grid: Grid) -> Floats:
    """Return how far each pixel is beyond the first `arrivals` at all the detectors."""
    chosen = slice(None, None, math.ceil(len(positions) / _MOST_CIRCLES))
    x, y = positions[chosen].T[..., None, None]
    return np.asarray((np.hypot(grid.x - x, grid.y[:, None] - y) - arrivals[chosen, None, None]).min(axis=0))


def depth_in_ring(angles: Floats, arrivals: Floats, radius: float, grid: Grid) -> Floats:
    """Return `depth_beyond` for a ring about the origin. Across an arc's gap, arrivals are interpolated."""
    around = np.linspace(0, math.tau, _MOST_CIRCLES, endpoint=False)
    positions = radius * np.column_stack([np.cos(around), np.sin(around)])
    depth = depth_beyond(positions, np.interp(around, angles, arrivals, period=math.tau), grid)
    return np.asarray(np.minimum(depth, radius - arrivals.min() - np.hypot(grid.x, grid.y[:, None])))


def depth_inside(inside: Floats, pixel_size: float) -> Floats:
    """Return the depth under the edge of a mask."""
    padded = np.pad(inside, 1)
    inward, outward = (scipy.ndimage.distance_transform_edt(side) - 0.5 for side in (padded, ~padded))
    return np.asarray(np.where(padded, inward, -outward)[1:-1, 1:-1] * pixel_size)


def with_hollows(hull: Floats, energy: Floats, pixel_size: float) -> Floats:
    """Return the depth in a `hull` less its dark hollows, which the detectors' large circles cannot enter.

    A ball is rolled in from outside, as far as the `energy` of a focused image lets it.
    """
    inside = hull > 0
    outside = np.median(energy[~inside]) if not inside.all() else 0
    bright = inside & (energy > max(_BRIGHT * np.median(energy[inside]), _STREAK_MARGIN * outside))
    radius = _BALL * 2 * math.sqrt(inside.sum() / math.pi)
    border = math.ceil(radius) + 1
    pieces, _ = scipy.ndimage.label(scipy.ndimage.distance_transform_edt(~np.pad(bright, border)) > radius)
    beyond_ball = scipy.ndimage.distance_transform_edt(pieces != pieces[0, 0]) - radius + 0.5
    smooth = scipy.ndimage.gaussian_filter(beyond_ball, 1)[border:-border, border:-border]
    return np.asarray(np.minimum(hull, smooth * pixel_size))


def coverage(depth: Floats, pixel_size: float) -> Floats:
    """Return the share of each pixel that is inside the body."""
    return np.asarray((depth / pixel_size + 0.5).clip(0, 1))
