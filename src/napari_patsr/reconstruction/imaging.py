"""From a scan to an image."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from ..core.arrays import Array, Progress, batches, part_of, require_memory
from ..core.errors import PatsrError, Range, check_choice, check_count, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.scan import Scan, calibrate, has_signal, require_scan, require_signal
from ..core.settings import Maps, Settings, stamped
from ..core.stacks import frame_of, lazy_image
from ..kernels.device import Device, backend_for, home_of, memory_guard
from .backprojection import Projection, filtered
from .band import with_band
from .beamforming import Beam, Beamformer
from .cleaning import clean
from .field import default_grid
from .filters import apply_gain, band_gain, padded_frequencies, turn, turned
from .kspace import KSpace
from .reversal import reverse
from .variation import total_variation

Method = Literal["auto", "das", "ubp", "fbp", "dmas", "kspace", "tv", "time-reversal"]
BACKPROJECTIONS = ("auto", "das", "ubp", "fbp")
DYNAMIC_RANGE = Range(1, 200, "dB")
STRENGTH = Range(0, 1e4)

# The methods that take each option.
TAKEN_BY = {
    **dict.fromkeys(("f_number", "apodisation", "coherence"), ("auto", "das", "dmas")),
    "envelope": (*BACKPROJECTIONS, "dmas", "kspace"),
    "decibels": get_args(Method),
    **dict.fromkeys(("strength", "steps"), ("tv",)),
    "medium": ("time-reversal",),
}


def reconstruct(
    scan: Scan,
    *,
    grid: Grid | None = None,
    method: Method = "auto",
    f_number: float | None = None,
    apodisation: str | None = None,
    coherence: bool = False,
    envelope: bool = False,
    decibels: float | None = None,
    strength: float | None = None,
    steps: int | None = None,
    medium: Medium | None = None,
    lazy: bool = False,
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
        "das" (delay and sum), "ubp" (universal back-projection, for 3D waves), "fbp" (exact for 2D
        waves on a ring), "kspace" (frequency-wavenumber, for a line) and "dmas" (delay, multiply and sum)
        take the signals as they are. "auto" cleans a scan that is not yet clean, drops what is too fine
        for the pixels, and uses "fbp" for 2D waves and "das" otherwise. "tv" cleans too, and finds the
        non-negative image of least total variation that explains the signals. "time-reversal" sends the
        signals, as they are, back through the tissue solver.
    f_number
        A pixel uses only an aperture of its depth over this.
    apodisation
        The taper over that aperture: "hann" or "hamming".
    coherence
        Whether to multiply by the coherence factor.
    envelope
        Whether to return the envelope of the image.
    decibels
        Return the magnitude in dB under its peak, down to this many. A stack has one peak; a lazy
        one, its first frame's.
    strength, steps
        For "tv": the regularisation, as a multiple of the default, and the number of iterations.
    medium
        For "time-reversal", if it is known. It must hold the detectors.
    lazy
        Whether a stack's frames are to be a Dask array, each computed when it is asked for.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done. An exception raised in it stops the work.
    """
    check_choice("method", method, get_args(Method))
    options: dict[str, Any] = {
        "f_number": f_number,
        "apodisation": apodisation,
        "coherence": coherence or None,
    }
    options |= {"envelope": envelope or None, "decibels": decibels, "strength": strength, "steps": steps}
    if medium is not None:
        check_type("medium", medium, Medium)
        options["medium"] = Maps()
    for name, value in options.items():
        if value is not None and method not in TAKEN_BY[name]:
            raise PatsrError(
                f"{name} is for the methods {', '.join(map(repr, TAKEN_BY[name]))}, not {method!r}."
            )
    floor = None if decibels is None else DYNAMIC_RANGE.check("dynamic range", decibels)
    beam = Beam(f_number, apodisation or "none", coherence, method == "dmas")

    def formed(scan: Scan, progress: Progress | None) -> Image:
        with memory_guard():
            if method == "tv":
                return _iterated(scan, grid, strength, steps, device, progress)
            if method == "time-reversal":
                settled = _settled(scan, grid)
                return _image(
                    reverse(scan, settled, medium, backend_for(device), progress),
                    scan,
                    settled,
                    method,
                    exact=True,
                )
            job = _Job(scan, grid, method, device, None if beam == Beam() else beam, envelope)
            return job.image(job.traces(), None, progress)

    if lazy:
        require_scan(scan)
        whole = (
            clean(scan, lazy=True, device=device) if method in ("auto", "tv") and not scan.cleaned else scan
        )
        whole = with_band(whole) if method == "tv" else whole
        image = lazy_image(whole, lambda index: formed(frame_of(whole, index), None))
    else:
        image = formed(scan, progress)
    *earlier, last = image.settings.steps
    if floor is not None:
        peak = abs(image.data[(0,) * len(image.axes)] if lazy else image.data).max()
        levels = np.log10((abs(image.data) / (float(peak) or 1)).clip(10 ** (-floor / 20), None))
        image = replace(image, data=20 * levels, arbitrary_units=True)
    return stamped(image, Settings(tuple(earlier)).then("reconstruct", **last.arguments, **options))


def _settled(scan: Scan, grid: Grid | None) -> Grid:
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


def _image(data: Array, scan: Scan, grid: Grid, method: Method, *, exact: bool) -> Image:
    """Return the frames as an image. Only an `exact` method of 2D waves keeps the source's own units."""
    data = home_of(scan.signals).take(data).reshape(*scan.signals.shape[:-2], *grid.shape)
    image = Image(
        data, grid, axes=scan.axes, arbitrary_units=scan.arbitrary_units or not exact or scan.waves != 2
    )
    return stamped(image, scan.settings.then("reconstruct", grid=grid, method=method))


def _iterated(
    scan: Scan,
    grid: Grid | None,
    strength: float | None,
    steps: int | None,
    device: Device,
    progress: Progress | None,
) -> Image:
    grid = _settled(scan, grid)
    strength = 1 if strength is None else STRENGTH.check("strength", strength)
    steps = None if steps is None else check_count("number of steps", steps, 1, 10**6)
    scan = scan if scan.cleaned else clean(scan, device=device)
    return _image(
        total_variation(scan, grid, strength, steps, device, progress), scan, grid, "tv", exact=True
    )


class Backprojector:
    """A scan that is cleaned and filtered once, to be imaged at many radii.

    The arguments are those of `reconstruct`, for "auto", "das", "ubp" and "fbp".
    """

    def __init__(
        self, scan: Scan, *, grid: Grid | None = None, method: Method = "auto", device: Device = "auto"
    ) -> None:
        check_choice("method of back-projection", method, BACKPROJECTIONS)
        with memory_guard():
            self._job = _Job(scan, grid, method, device)
            self._traces = list(self._job.traces())

    def image(self, radius: float | None = None, progress: Progress | None = None) -> Image:
        """Return the image at `radius`, or at the scan's own."""
        with memory_guard():
            return self._job.image(self._traces, radius, progress)


class _Job:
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
        self._grid, self._backend = _settled(scan, grid), backend_for(device)
        self._frames = math.prod(scan.signals.shape[:-2])
        self._beam, self._envelope = beam, envelope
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
            traces = filtered(traces, scan, self._filter, backend)
            if self._envelope:
                traces = traces + 1j * turned(traces, 90, backend)
            yield place, traces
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
            if self._envelope and not self._beam:
                images = projection(
                    self._backend.xp.concatenate([batch.real, batch.imag]), self._backend, report
                )
                images = self._backend.xp.hypot(images[: len(batch)], images[len(batch) :])
            else:
                images = projection(batch, self._backend, report)
            images = home.take(abs(images) if self._envelope else images)
            if len(images) == self._frames:
                data = images
            else:
                data = home.xp.empty((self._frames, *grid.shape), np.float32) if data is None else data
                data[place] = images
        exact = self._filter in ("fbp", "kspace") and not self._beam
        return _image(data, scan, grid, self._method, exact=exact)
