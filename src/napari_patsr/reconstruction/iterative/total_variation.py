"""Non-negative images of least total variation.

The aim is ``misfit + μ TV``, by FISTA (Beck and Teboulle, IEEE Trans. Image Process. 18, 2419, 2009) with one
step of its inner, dual iteration each time. μ follows the misfit that is left, as in the square-root lasso,
so it settles by itself at the level of the noise and of whatever else the model cannot explain.

Without opposite views, a faint haze can stand in for a vessel that is hardly heard. There the aim also has a
term ``Σ log(1 + 3x / level)``, which favours a dark ground; it is met by reweighting (Candès et al., 2008).
"""

import math

import numpy as np

from ...core.arrays import Array, to_numpy
from ...core.choices import Device
from ...core.detectors import has_opposites
from ...core.grid import Grid
from ...core.image import Image
from ...core.planes import batches
from ...core.progress import Progress, part_for
from ...core.resampling import resample
from ...core.scan import Scan
from ...signals.artefacts import typical_frame
from ...signals.spectrum import assumed_transducer, highest_frequency_of
from ..field_of_view import widened
from .data_fidelity import DataFidelity, bright_level

# The weights of the variation and of the dark ground. Strong TV would erase what a limited view misses.
_ALL_ROUND = (0.15, 0.0)
_LIMITED = (0.015, 0.08)
FLOOR = 3e-2
_MOST_PIXELS = 512  # along a side, where the grid is not the user's own


def total_variation(
    scan: Scan, grid: Grid, strength: float, steps: int | None, device: Device, progress: Progress | None
) -> Array:
    """Return the images of a clean `scan` on `grid`, as ``(frame, row, column)`` on the host."""
    transducer = assumed_transducer(scan)
    frames = math.prod(scan.signals.shape[:-2])
    if transducer.center_frequency is None:
        working = _fine_enough(scan, grid)
        working = (
            working if explains(scan, working, device) else widened(scan, working, _MOST_PIXELS, beyond=True)
        )
    else:  # a real transducer is never modelled well enough to tell; it also hears no finer detail than this
        working = _scaled(
            grid, max(0.999 * scan.sound_speed / (2 * transducer.top(1e-2)) / grid.pixel_size, 1)
        )
        working = widened(scan, working, _MOST_PIXELS)
    smooth, dark = (
        strength * weight for weight in (_ALL_ROUND if has_opposites(scan.detectors) else _LIMITED)
    )
    images = np.empty((frames, *grid.shape), np.float32)
    for place, batch in batches(scan.signals, 4):
        misfit = DataFidelity(batch, scan, working, transducer, device, FLOOR)
        report = part_for(progress, place, frames)
        # Noise raises the misfit, but a limited view's penalties should grow more slowly than that.
        ease = min((1e-4 / (misfit.noise + 1e-12)) ** 0.33, 1) if dark else 1
        found = least_variation(misfit, steps or _steps(scan, misfit), ease * smooth, ease * dark, report)
        images[place] = resample(Image(to_numpy(found) * np.float32(misfit.unit), working), grid)
    return images


def explains(scan: Scan, grid: Grid, device: Device) -> bool:
    """Tell whether sources on `grid` can account for a clean `scan`. Any outside it would spoil a fit."""
    misfit = DataFidelity(typical_frame(scan)[None], scan, grid, assumed_transducer(scan), device, FLOOR)
    left = misfit.share_left(least_variation(misfit, 20))
    return float(left.max()) < 0.02 + 1.5 * misfit.noise


def least_variation(
    misfit: DataFidelity, steps: int, smooth: float = 0, dark: float = 0, progress: Progress | None = None
) -> Array:
    """Return the images after so many `steps`, with these weights of the two penalties."""
    xp = misfit.backend.xp
    images = ahead = misfit.blank()
    flow = xp.zeros((2, *images.shape), np.float32)  # the dual variable: a vector of length μ at most
    for step in range(steps):
        downhill, left = misfit.descent(ahead)
        target = ahead + downhill
        bound = smooth * left + np.float32(1e-15)
        if dark:
            level = bright_level(images)
            target -= dark * left * level / (level + 3 * images)
        rough = xp.maximum(target + _divergence(flow), 0)
        flow[0, :, :-1] += (rough[:, 1:] - rough[:, :-1]) / 8
        flow[1, :, :, :-1] += (rough[:, :, 1:] - rough[:, :, :-1]) / 8
        flow *= bound / xp.maximum(xp.sqrt(flow[0] ** 2 + flow[1] ** 2), bound)
        images, before = xp.maximum(target + _divergence(flow), 0), images
        ahead = images + step / (step + 3) * (images - before)
        if progress:
            progress((step + 1) / steps)
    return images


def _steps(scan: Scan, misfit: DataFidelity) -> int:
    """Return more steps for a limited view, and fewer for a noisy or a large scan."""
    enough = (150 if has_opposites(scan.detectors) else 400) * min((3e-3 / (misfit.noise + 1e-9)) ** 0.5, 1)
    return round(max(min(enough, 2.5e9 / (misfit.grid.size * len(misfit.detectors.positions))), 60))


def _fine_enough(scan: Scan, grid: Grid) -> Grid:
    """Split the pixels if ideal detectors heard shorter waves than such pixels can send."""
    top = highest_frequency_of(scan)
    split = min(top * 2 * grid.pixel_size / scan.sound_speed / 0.75, _MOST_PIXELS / max(grid.shape))
    return _scaled(grid, 1 / max(split, 1))


def _scaled(grid: Grid, factor: float) -> Grid:
    rows, columns = (math.ceil(length / factor - 1e-6) for length in grid.shape)
    return Grid((rows, columns), grid.pixel_size * factor, grid.center)


def _divergence(flow: Array) -> Array:
    total = flow[0] + flow[1]
    total[:, 1:] -= flow[0, :, :-1]
    total[:, :, 1:] -= flow[1, :, :, :-1]
    return total
