"""The region that a rig's detectors see."""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.detectors import Geometry, Line, Ring
from ..core.grid import Grid
from ..core.scan import Scan, require_scan
from ..core.units import FIELD, SPACING, check_count

_MOST_PIXELS = 512


def default_grid(scan: Scan, *, pixels: int | None = None, width: float | None = None) -> Grid:
    """Return a square grid on the region that a scan's detectors see.

    For a ring, that is the largest square inside it that the record covers from every side. For a
    line, it lies in front of the line and is as wide as it.

    Parameters
    ----------
    pixels
        Along each side. By default a pixel is two samples of travel, up to 512 pixels.
    width
        Of the square, in metres, instead of the region's own.
    """
    require_scan(scan)
    positions = scan.detectors.positions
    first, last = scan.reach
    center: Floats = (positions.min(axis=0) + positions.max(axis=0)) / 2
    facing = np.zeros(2)
    if circle := scan.detectors.circle:
        center = np.array(circle.center)
        covered = min(last - circle.radius, circle.radius - first)
        seen = 2 * min(0.7 * circle.radius, max(covered, 0.1 * circle.radius))
    elif (normal := _front(positions)) is not None:
        facing = normal
        seen = float(np.hypot(*np.ptp(positions, axis=0)) + np.hypot(*scan.detectors.segments[0]))
        center = center + facing * max(first, 0)
    else:
        seen = 0.7 * float(np.ptp(positions, axis=0).max())
    width = max(seen, 32 * scan.sample_length) if width is None else FIELD.check("field's width", width)
    if pixels is None:
        pixels = min(max(round(width / (2 * scan.sample_length)), 64), _MOST_PIXELS)
    pixels = check_count("number of pixels", pixels)
    x, y = center + facing * width / 2
    return Grid((pixels, pixels), max(float(f"{width / pixels:.6g}"), SPACING.low), (x, y))


def aperture(detectors: Geometry) -> float:
    """Return the angle, in radians, over which the weights of back-projection are shared out.

    It is the angle that the detectors subtend at their middle, and half a turn for a line. It does not
    depend on the grid, so neither does the amplitude.
    """
    if isinstance(detectors, Ring):
        return abs(math.radians(detectors.span))
    positions = detectors.positions
    circle = detectors.circle
    if circle is None and _front(positions) is not None:
        return math.pi
    x, y = (positions - (circle.center if circle else positions.mean(axis=0))).T
    along_x, along_y = detectors.segments.T
    return float(np.minimum(np.abs(x * along_y - y * along_x) / (x**2 + y**2 + 1e-18), math.pi).sum())


def _front(positions: Floats) -> Floats | None:
    """Return the way that roughly collinear detectors look: to the origin if they miss it, or else to +y."""
    middle = positions.mean(axis=0)
    spreads, directions = np.linalg.eigh((positions - middle).T @ (positions - middle))
    if spreads[0] > 0.04 * spreads[1]:
        return None
    normal: Floats = directions[:, 0]
    if abs(normal[0]) < 1e-6:
        return np.array([0.0, 1.0])
    lean = -float(middle @ normal)
    return normal * math.copysign(1, lean if abs(lean) > 1e-6 else normal[1] + 1e-9 * normal[0])


def widened(scan: Scan, grid: Grid, most: int | None = None, *, beyond: bool = False) -> Grid:
    """Extend `grid` over what `scan` sees, or `beyond` that. Past `most` pixels a side, they grow instead."""
    seen = default_grid(scan)
    circle = scan.detectors.circle
    half = seen.shape[0] * seen.pixel_size / 2
    low = np.subtract(seen.center, half)
    high = np.add(seen.center, half)
    if beyond and circle:
        half = max(min(0.9 * circle.radius, scan.reach[1] - circle.radius), half)
        low = np.subtract(seen.center, half)
        high = np.add(seen.center, half)
    elif beyond and isinstance(scan.detectors, Line):
        low[0] -= half / 2
        high += half / 2, min(max(scan.reach[1] - 2 * half, 0), half)
    return covering(grid, tuple(low), tuple(high), most)


def covering(grid: Grid, low: tuple[float, ...], high: tuple[float, ...], most: int | None = None) -> Grid:
    """Extend `grid` to the corners `low` and `high`, each (x, y)."""
    first = np.array(grid.corner)
    last = np.array([grid.x[-1], grid.y[-1]])
    before, after = (np.floor(np.maximum(gap, 0) / grid.pixel_size) for gap in (first - low, high - last))
    columns, rows = grid.shape[::-1] + before + after
    shrink = max(max(rows, columns) / max(most, *grid.shape), 1) if most else 1
    center = grid.center + (after - before) * grid.pixel_size / 2
    return Grid(
        (math.ceil(rows / shrink), math.ceil(columns / shrink)), grid.pixel_size * shrink, tuple(center)
    )
