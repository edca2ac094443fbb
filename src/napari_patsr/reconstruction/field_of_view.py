"""The region that a rig's detectors see, and the grids that lie on it."""

import math
from dataclasses import dataclass, replace
from typing import Annotated

import numpy as np

from ..core.arrays import Floats, require_memory
from ..core.errors import check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.options import Option, Options
from ..core.scan import Scan, require_scan
from ..core.units import FIELD, POSITION, SPACING, Range

# Judgements of what makes a useful first picture.
_FEWEST_PIXELS = 64
_MOST_PIXELS = 512
_FEWEST_SAMPLES = 32  # of travel across a default field
_INSCRIBED = 0.7  # half the side of the square inside a circle, over its radius: just under 1 / √2
_SMALLEST_FIELD = 0.1  # of the radius, where the record hardly reaches the centre
_NEAR_RING = 0.9  # of the radius: how far out a source is looked for


@dataclass(frozen=True)
class GridOptions(Options):
    """A square grid, as far as the user chooses it."""

    pixels: Annotated[
        int | None, Option("Pixels across", "Along each side", Range(1, 2**31 - 1), noun="number of pixels")
    ] = None
    width: Annotated[float | None, Option("Width", "Of the image", FIELD, noun="field's width")] = None
    center: Annotated[
        tuple[float | None, float | None] | None, Option("Centre", "Of the image", POSITION, parts=("x", "y"))
    ] = None

    def grid_for(self, source: Scan | Image, truth: Image | None = None) -> Grid:
        """Return the grid. What is not chosen is the `truth`'s, or else the source's own."""
        if truth and not (self.pixels or self.width):
            grid = truth.grid
        elif isinstance(source, Scan):
            grid = default_grid(source, pixels=self.pixels, width=self.width)
        else:
            side = max(source.grid.shape)
            pixels = self.pixels or side
            width = self.width or side * source.grid.pixel_size
            grid = Grid((pixels, pixels), width / pixels, source.grid.center)
        x, y = self.center or (None, None)
        return replace(grid, center=(grid.center[0] if x is None else x, grid.center[1] if y is None else y))


def default_grid(scan: Scan, *, pixels: int | None = None, width: float | None = None) -> Grid:
    """Lay a square grid on the region that a scan's detectors see.

    For a ring, that is the largest square inside it that the record covers from every side. For a
    line or a convex probe, it lies in front of the array and is as wide as it.

    Parameters
    ----------
    scan
        Only its acquisition and the length of its record count.
    pixels
        Along each side. By default a pixel is two samples of travel, up to 512 pixels.
    width
        Of the square, in metres, instead of the region's own.

    Returns
    -------
    Grid
        What `reconstruct` uses when it is given none.

    Examples
    --------
    >>> scan = pat.Scan(np.zeros((128, 1000)), pat.Line(0.1e-3), sampling_rate=40e6)
    >>> grid = pat.default_grid(scan, pixels=128)
    >>> grid.shape, grid.pixel_size
    ((128, 128), 0.0001)
    """
    require_scan(scan)
    options = GridOptions.checked(pixels=pixels, width=width)
    detectors = scan.detectors
    positions = detectors.positions
    first, last = scan.reach
    center: Floats = (positions.min(axis=0) + positions.max(axis=0)) / 2
    facing = np.zeros(2)
    circle = detectors.circle
    if (
        circle
        and ((positions - circle.center) * detectors.normals).sum() > 0
        and not detectors.has_opposing_views
    ):
        facing = (mean := detectors.normals.mean(axis=0)) / np.hypot(*mean)  # a convex probe
        seen = float(np.hypot(*np.ptp(positions, axis=0)))
        center = center + facing * max(first, 0)
    elif circle:
        center = detectors.middle
        covered = min(last - circle.radius, circle.radius - first)
        seen = 2 * min(_INSCRIBED * circle.radius, max(covered, _SMALLEST_FIELD * circle.radius))
    elif detectors.facing is not None:
        facing = detectors.facing
        seen = float(np.hypot(*np.ptp(positions, axis=0)) + np.hypot(*detectors.segments[0]))
        center = center + facing * max(first, 0)
    else:
        seen = _INSCRIBED * float(np.ptp(positions, axis=0).max())
    width = options.width or max(seen, _FEWEST_SAMPLES * scan.sample_length)
    pixels = options.pixels or min(max(round(width / (2 * scan.sample_length)), _FEWEST_PIXELS), _MOST_PIXELS)
    x, y = center + facing * width / 2
    return Grid((pixels, pixels), max(float(f"{width / pixels:.6g}"), SPACING.low), (x, y))


def checked_grid(scan: Scan, grid: Grid | None) -> Grid:
    """Return `grid` or the default one, once the scan's images on it are known to fit the memory."""
    require_scan(scan)
    grid = default_grid(scan) if grid is None else grid
    check_type("grid", grid, Grid)
    grid.require_fit()
    require_memory(
        4 * (scan.frames + 3) * grid.size,
        f"A grid of {grid.shape[0]:,} × {grid.shape[1]:,} pixels in {scan.frames:,} frames",
        "Use fewer pixels or frames.",
    )
    return grid


def widened(scan: Scan, grid: Grid, most: int | None = None, *, beyond: bool = False) -> Grid:
    """Extend `grid` over what `scan` sees, or `beyond` that. Past `most` pixels a side, they grow instead."""
    seen = default_grid(scan)
    circle = scan.detectors.circle
    half = seen.shape[0] * seen.pixel_size / 2
    low = np.subtract(seen.center, half)
    high = np.add(seen.center, half)
    if beyond and circle:
        half = max(min(_NEAR_RING * circle.radius, scan.reach[1] - circle.radius), half)
        low = np.subtract(seen.center, half)
        high = np.add(seen.center, half)
    elif beyond and scan.detectors.line:
        low[0] -= half / 2
        high += half / 2, min(max(scan.reach[1] - 2 * half, 0), half)
    return covering(grid, tuple(low), tuple(high), most)


def rescaled(grid: Grid, factor: float) -> Grid:
    """Return a grid over the same field, with pixels `factor` times as large."""
    rows, columns = (math.ceil(length / factor - 1e-6) for length in grid.shape)
    return Grid((rows, columns), grid.pixel_size * factor, grid.center)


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
