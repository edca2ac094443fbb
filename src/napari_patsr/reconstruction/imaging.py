"""From a scan to an image."""

import math
from collections.abc import Iterable, Iterator
from typing import Literal, get_args

import numpy as np

from ..core.arrays import Array, Progress, batches, part_of, require_memory
from ..core.errors import check_choice, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan, calibrate, has_signal, require_scan, require_signal
from ..core.settings import stamped
from ..kernels.device import Device, backend_for, home_of, memory_guard
from .backprojection import Projection, filtered
from .cleaning import clean
from .field import default_grid
from .filters import apply_gain, band_gain, padded_frequencies, turn

Method = Literal["auto", "das", "ubp", "fbp"]


def reconstruct(
    scan: Scan,
    *,
    grid: Grid | None = None,
    method: Method = "auto",
    device: Device = "auto",
    progress: Progress | None = None,
) -> Image:
    """Form the initial-pressure image of a scan.

    Parameters
    ----------
    scan
        Signals of shape ``(..., detector, time)``. Leading axes are kept.
    grid
        Where to put pixels. By default, the region that the detectors see.
    method
        "das" (delay and sum), "ubp" (universal back-projection, for 3D waves) and "fbp" (exact for 2D
        waves) are linear and take the signals as they are. "auto" cleans a scan that is not yet clean,
        drops what is too fine for the pixels, and uses "fbp" for 2D waves and "das" otherwise.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done.
    """
    with memory_guard():
        job = _Job(scan, grid, method, device)
        return job.image(job.traces(), None, progress)


class Backprojector:
    """A scan that is cleaned and filtered once, to be imaged at many radii.

    The arguments are those of `reconstruct`.
    """

    def __init__(
        self, scan: Scan, *, grid: Grid | None = None, method: Method = "auto", device: Device = "auto"
    ) -> None:
        with memory_guard():
            self._job = _Job(scan, grid, method, device)
            self._traces = list(self._job.traces())

    def image(self, radius: float | None = None, progress: Progress | None = None) -> Image:
        """Return the image at `radius`, or at the scan's own."""
        with memory_guard():
            return self._job.image(self._traces, radius, progress)


class _Job:
    """A reconstruction with its defaults settled."""

    def __init__(self, scan: Scan, grid: Grid | None, method: Method, device: Device) -> None:
        require_scan(scan)
        check_choice("method", method, get_args(Method))
        self._backend = backend_for(device)
        self._grid = default_grid(scan) if grid is None else grid
        check_type("grid", self._grid, Grid)
        self._grid.require_fit()
        self._frames = math.prod(scan.signals.shape[:-2])
        require_memory(
            4 * (self._frames + 3) * self._grid.size,
            f"A grid of {self._grid.shape[0]:,} × {self._grid.shape[1]:,} pixels in {self._frames:,} frames",
            "Use fewer pixels or frames.",
        )
        self._projection = Projection(scan, self._grid)
        self._method = self._filter = method
        self._gain = None
        if method == "auto":
            if not scan.cleaned:
                scan = clean(scan, device=device)
            self._filter = "fbp" if scan.waves == 2 else "das"
            top = 1.1 * scan.sound_speed / (2 * self._grid.pixel_size)
            top = min(top, scan.transducer.top(1e-3)) if scan.transducer else top
            # For spherical waves from a thin sheet, the Hilbert transform completes the ramp filter.
            frequencies = padded_frequencies(scan.samples, scan.sampling_rate)
            self._gain = band_gain(frequencies, 0, top) * turn(90 if scan.waves == 3 else 0)
        self._scan = scan

    def traces(self) -> Iterator[tuple[slice, Array]]:
        """Yield the filtered frames in batches."""
        scan, backend = self._scan, self._backend
        found = False
        for place, batch in batches(
            scan.signals, backend.frames_at_once(max(math.prod(scan.signals.shape[-2:]), self._grid.size))
        ):
            batch = traces = backend.take(batch)
            # Looking at the values makes the host wait, so a GPU is given its work first.
            found |= backend.xp is np and has_signal(batch)
            if self._gain is not None:
                traces = apply_gain(traces, self._gain, backend)
            yield place, filtered(traces, scan, self._filter, backend)
            found |= backend.xp is not np and has_signal(batch)
        require_signal(found)

    def image(
        self, traces: Iterable[tuple[slice, Array]], radius: float | None, progress: Progress | None
    ) -> Image:
        """Back-project what `traces` yields."""
        scan, grid, projection = self._scan, self._grid, self._projection
        if radius is not None:
            scan = calibrate(scan, radius=radius)
            projection = Projection(scan, grid)
        home = home_of(scan.signals)
        data = None
        for place, batch in traces:
            report = part_of(progress, place.start / self._frames, place.stop / self._frames)
            images = home.take(projection(batch, self._backend, report))
            if len(images) == self._frames:
                data = images
            else:
                data = home.xp.empty((self._frames, *grid.shape), np.float32) if data is None else data
                data[place] = images
        assert data is not None
        image = Image(
            data.reshape(*scan.signals.shape[:-2], *grid.shape),
            grid,
            axes=scan.axes,
            arbitrary_units=scan.arbitrary_units or self._filter != "fbp" or scan.waves != 2,
        )
        return stamped(image, scan.settings.then("reconstruct", grid=grid, method=self._method))
