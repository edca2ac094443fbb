"""How much a medium lengthens or shortens the path from each pixel to each detector."""

import math
from functools import lru_cache

import numpy as np
import scipy

from ..core.acquisition import Acquisition
from ..core.arrays import Floats, require_memory
from ..core.grid import Grid
from ..core.medium import Medium
from ..kernels.eikonal import first_arrivals
from ..kernels.rays import ExtraPath

# Judgements of accuracy against time; the tests hold the result against Snell's law.
_PIXELS_PER_NODE = 4
_NODES = (40, 128)  # along the image's longer side, at least and at most
_DRAFT_NODES = 32  # the least for a draft, which otherwise has half as many: a quarter of the work
_MOST_STEPS = 160  # along a ray
_BENDING = 0.15  # radians by which a fan is wider than what it has to hold
_FEW_DETECTORS = 16  # for a mean travel time
_NEGLIGIBLE = 1e-5  # of the speed


@lru_cache(maxsize=2)  # the frames of a lazy stack share one
def extra_path_of(acquisition: Acquisition, grid: Grid) -> ExtraPath | None:
    """Return the extra paths from `grid` to the detectors through an acquisition's medium, if it has one."""
    return extra_path(acquisition.medium, acquisition.sound_speed, acquisition.detectors.positions, grid)


def draft_path_of(acquisition: Acquisition, grid: Grid) -> ExtraPath | None:
    """Return what `extra_path_of` does, on fewer nodes."""
    positions = acquisition.detectors.positions
    return extra_path(acquisition.medium, acquisition.sound_speed, positions, grid, draft=True)


def extra_path(
    medium: Medium | None, sound_speed: float, positions: Floats, grid: Grid, *, draft: bool = False
) -> ExtraPath | None:
    """Return the extra paths of the first arrivals, or None if there is nothing but `sound_speed`.

    That is also the speed outside the medium's maps. A `draft` has fewer nodes.
    """
    if medium is None:
        return None
    excess = np.float32(sound_speed) / medium.sound_speed - np.float32(1)
    differs = np.abs(excess) > _NEGLIGIBLE
    if not differs.any():
        return None
    nodes = _nodes_over(grid, draft)
    require_memory(8 * len(positions) * nodes.size, "The travel times through this medium", "Average shots.")
    fans = _fans(positions, _enclosing_circle(differs, medium.grid), _enclosing_circle(np.True_, nodes))
    nearest, farthest = fans[:, -2:].T  # views, so that the fans are lengthened by a step at each end
    step = max(nodes.pixel_size, float(np.max(farthest - nearest)) / _MOST_STEPS)
    nearest[:] = np.maximum(nearest - step, 0)
    farthest += step
    excess, maps = _for_steps(excess, medium.grid, step)
    return ExtraPath(nodes, first_arrivals(excess, maps, fans, step, nodes))


def mean_speed_of(acquisition: Acquisition) -> float:
    """Return the one speed that gives the same mean travel time from the body of a medium as the maps do."""
    speed = acquisition.sound_speed
    if (medium := acquisition.medium) is None:
        return speed
    positions = acquisition.detectors.positions
    positions = positions[:: math.ceil(len(positions) / _FEW_DETECTORS)]
    if (extra := extra_path(medium, speed, positions, medium.grid)) is None:
        return speed
    inside = medium.is_body(extra.grid.points, speed)
    distances = np.linalg.norm(extra.grid.points[inside] - positions[:, None], axis=-1).sum()
    return float(speed * distances / (distances + extra.values[:, inside].sum())) if distances else speed


def _nodes_over(grid: Grid, draft: bool) -> Grid:
    side = max(grid.shape)
    count = np.clip(side / _PIXELS_PER_NODE, *_NODES)
    pixels = max(side / (max(count / 2, _DRAFT_NODES) if draft else count), 1)
    rows, columns = (math.ceil((length - 1) / pixels) + 1 for length in grid.shape)
    return Grid((rows, columns), pixels * grid.pixel_size, grid.center)


def _enclosing_circle(chosen: Floats | np.bool_, grid: Grid) -> tuple[complex, float]:
    """Return the centre x + iy and the radius of a circle round the `chosen` pixels."""
    chosen = np.broadcast_to(chosen, grid.shape)
    rows = np.flatnonzero(chosen.any(axis=1))
    left = grid.x[chosen[rows].argmax(axis=1)]
    right = grid.x[::-1][chosen[rows, ::-1].argmax(axis=1)]
    ends = np.array([left, right]) + 1j * grid.y[rows]
    centre = complex(left.min() + right.max(), grid.y[rows[0]] + grid.y[rows[-1]]) / 2
    return centre, float(np.abs(ends - centre).max()) + grid.pixel_size


def _fans(positions: Floats, body: tuple[complex, float], image: tuple[complex, float]) -> Floats:
    """Return, for `first_arrivals`, the rays that cross the circles round both the body and the image."""
    places = positions[:, 0] + 1j * positions[:, 1]

    def seen(circle: tuple[complex, float]) -> tuple[Floats, Floats, Floats]:
        centre, radius = circle
        away = np.abs(centre - places)
        half = np.arcsin(radius / np.maximum(away, radius)) + _BENDING
        return np.angle(centre - places), np.where(away > radius, half, math.pi), away

    axis, image_half, to_image = seen(image)
    bearing, body_half, to_body = seen(body)
    aside = (bearing - axis + math.pi) % math.tau - math.pi
    wraps = np.abs(aside) + body_half > math.pi
    edges = np.where(wraps, [[-math.pi], [math.pi]], [aside - body_half, aside + body_half])
    least, greatest = 2 * np.sin(edges.clip(-image_half, image_half) / 2)
    nearest = np.maximum(to_body - body[1], 0)
    farthest = np.maximum(to_image + image[1], nearest)
    return np.column_stack([positions, axis, least, greatest, nearest, farthest])


def _for_steps(excess: Floats, grid: Grid, step: float) -> tuple[Floats, Grid]:
    """Return the map with a border of water, and smoothed so that no thin layer falls between two steps."""
    width = step / grid.pixel_size
    border = math.ceil(2 * width)
    excess = np.pad(excess, border)
    if width > 1:
        # With the bilinear look-up, this has the variance of a triangle that reaches one step either way.
        excess = scipy.ndimage.gaussian_filter(excess, math.sqrt((width**2 - 1) / 6), mode="constant")
    return excess, Grid((len(excess), excess.shape[1]), grid.pixel_size, grid.center)
