"""The methods that filter the signals and then sum them, a batch of frames at a time."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from ..calibration.cleaning import clean
from ..calibration.manual import calibrate
from ..core.arrays import Array
from ..core.choices import Device, Method
from ..core.errors import check_choice
from ..core.grid import Grid
from ..core.image import Image
from ..core.planes import batches
from ..core.progress import Progress, part_for
from ..core.scan import Scan, has_signal, require_signal
from ..kernels.device import backend_for, home_of, memory_guard
from ..reconstruction.direct.backprojection import Projection, filtered
from ..reconstruction.direct.beamforming import Beam, Beamformer
from ..reconstruction.direct.kspace import KSpace
from ..reconstruction.framing import image_from, settled_grid
from ..signals.filters import apply_gain, band_gain, padded_frequencies, phase_shift, phase_shifted

BACKPROJECTIONS = ("auto", "das", "ubp", "fbp")


class Backprojector:
    """A scan that is cleaned and filtered once, to be imaged at many radii.

    The arguments are those of `reconstruct`, for "auto", "das", "ubp" and "fbp".
    """

    def __init__(
        self, scan: Scan, *, grid: Grid | None = None, method: Method = "auto", device: Device = "auto"
    ) -> None:
        check_choice("method of back-projection", method, BACKPROJECTIONS)
        with memory_guard():
            self._job = OnePass(scan, grid, method, device)
            self._traces = list(self._job.traces())

    def image(self, radius: float | None = None, progress: Progress | None = None) -> Image:
        """Return the image at `radius`, or at the scan's own."""
        with memory_guard():
            return self._job.image(self._traces, radius, progress)


class OnePass:
    """A reconstruction with its defaults settled."""

    def __init__(
        self,
        scan: Scan,
        grid: Grid | None,
        method: Method,
        device: Device,
        beam: Beam | None = None,
        envelope: bool = False,
    ) -> None:
        self._grid = settled_grid(scan, grid)
        self._backend = backend_for(device)
        self._frames = math.prod(scan.signals.shape[:-2])
        self._beam = beam
        self._envelope = envelope
        self._projection: Projection | KSpace | Beamformer = (
            Beamformer(scan, self._grid, beam)
            if beam
            else (KSpace if method == "kspace" else Projection)(scan, self._grid)
        )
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
            self._gain = band_gain(frequencies, 0, top) * phase_shift(90 if scan.waves == 3 else 0)
        self._scan = scan

    def traces(self) -> Iterator[tuple[slice, Array]]:
        """Yield the filtered frames in batches."""
        scan = self._scan
        backend = self._backend
        found = False
        at_once = backend.frames_at_once(max(math.prod(scan.signals.shape[-2:]), self._grid.size))
        for place, batch in batches(scan.signals, at_once):
            batch = traces = backend.take(batch)
            # Looking at the values makes the host wait, so a GPU is given its work first.
            found |= backend.xp is np and has_signal(batch)
            if self._gain is not None:
                traces = apply_gain(traces, self._gain, backend)
            traces = filtered(traces, scan, self._filter, backend)
            if self._envelope:
                traces = traces + 1j * phase_shifted(traces, 90, backend)
            yield place, traces
            found |= backend.xp is not np and has_signal(batch)
        require_signal(found)

    def image(
        self, traces: Iterable[tuple[slice, Array]], radius: float | None, progress: Progress | None
    ) -> Image:
        """Back-project what `traces` yields."""
        scan = self._scan
        grid = self._grid
        projection = self._projection
        if radius is not None:
            scan = calibrate(scan, radius=radius)
            projection = Projection(scan, grid)
        home = home_of(scan.signals)
        xp = self._backend.xp
        data = None
        for place, batch in traces:
            report = part_for(progress, place, self._frames)
            if self._envelope and not self._beam:
                images = projection(xp.concatenate([batch.real, batch.imag]), self._backend, report)
                images = xp.hypot(*xp.split(images, 2))
            else:
                images = projection(batch, self._backend, report)
            images = home.take(abs(images) if self._envelope else images)
            if len(images) == self._frames:
                data = images
            else:
                data = home.xp.empty((self._frames, *grid.shape), np.float32) if data is None else data
                data[place] = images
        exact = self._filter in ("fbp", "kspace") and not self._beam
        return image_from(data, scan, grid, self._method, exact=exact)
