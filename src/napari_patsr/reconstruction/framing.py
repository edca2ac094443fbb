"""What every method starts and ends with: its grid, and its frames as an image."""

import math

from ..core.arrays import Array, require_memory
from ..core.choices import Method
from ..core.errors import check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.provenance import with_settings
from ..core.scan import Scan, require_scan
from ..kernels.device import home_of
from .field_of_view import default_grid


def settled_grid(scan: Scan, grid: Grid | None) -> Grid:
    """Return the grid, once it and the scan are known to be fit."""
    require_scan(scan)
    grid = default_grid(scan) if grid is None else grid
    check_type("grid", grid, Grid)
    grid.require_fit()
    frames = math.prod(scan.signals.shape[:-2])
    require_memory(
        4 * (frames + 3) * grid.size,
        f"A grid of {grid.shape[0]:,} × {grid.shape[1]:,} pixels in {frames:,} frames",
        "Use fewer pixels or frames.",
    )
    return grid


def image_from(data: Array, scan: Scan, grid: Grid, method: Method, *, exact: bool) -> Image:
    """Return the frames as an image. Only an `exact` method of 2D waves keeps the source's own units."""
    data = home_of(scan.signals).take(data).reshape(*scan.signals.shape[:-2], *grid.shape)
    image = Image(
        data, grid, axes=scan.axes, arbitrary_units=scan.arbitrary_units or not exact or scan.waves != 2
    )
    return with_settings(image, scan.settings.then("reconstruct", grid=grid, method=method))
