"""From a scan to an image, by any registered method."""

import threading
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..calibration.cleaning import ensure_clean
from ..calibration.manual import calibrate
from ..calibration.transducer_estimate import Estimation, needs_estimate
from ..core.arrays import is_lazy
from ..core.choices import Device
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.planes import Index
from ..core.progress import Progress, part_of
from ..core.provenance import with_settings
from ..core.scan import Scan, require_scan
from ..core.stacks import frames_of, lazy_image
from ..kernels.device import memory_guard
from ..reconstruction.field_of_view import checked_grid, default_grid
from ..reconstruction.method import Method
from ..reconstruction.registry import method_named, options_for

_KEPT_RUNS = 16  # of a lazy stack's wavelengths; Dask asks for their frames in no set order


def reconstruct(
    scan: Scan,
    *,
    grid: Grid | None = None,
    method: str = "auto",
    medium: Medium | None = None,
    lazy: bool = False,
    device: Device = "auto",
    progress: Progress | None = None,
    **options: Any,
) -> Image:
    """Form the initial-pressure image of a scan.

    Parameters
    ----------
    scan
        Signals of shape ``(..., detector, time)``. Leading axes are kept.
    grid
        Where to put pixels. By default, those of `default_grid`, which frames the object.
    method
        "das" (delay and sum), "ubp" (universal back-projection, for 3D waves), "fbp" (exact for 2D
        waves on a ring), "kspace" (frequency-wavenumber, for a line) and "dmas" (delay, multiply and sum)
        take the signals as they are. "auto" cleans a scan that is not yet clean, drops what is too fine
        for the pixels, and uses "fbp" for 2D waves and "das" otherwise. "model-based" cleans too, estimates
        the transducer if its impulse response is not stated, and finds a non-negative, regularised image that
        explains the signals. "tv" is that with its default regulariser. "slsc" is the short-lag spatial
        coherence. "time-reversal" sends the signals, as they are, back through the tissue solver.
    medium
        In place of the scan's own. "time-reversal" solves the wave equation in it, "kspace" refuses it, and
        the others take their travel times from its sound speed.
    lazy
        Whether a stack's frames are to be a Dask array, each computed when it is asked for.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done. An exception raised in it stops the work.
    **options
        The method's own, below. One that it does not take is refused.

    Other Parameters
    ----------------
    f_number : float
        For "auto", "das", "dmas" and "slsc": a pixel uses only an aperture of its depth over this.
    apodisation : str
        For "auto", "das" and "dmas": the taper over that aperture, "hann" or "hamming".
    coherence : bool
        For the same: whether to multiply by the coherence factor.
    lags : int
        For "slsc": how many detectors apart are correlated, at most. By default, 0.15 of their number.
    envelope : bool
        For all but "slsc", "model-based", "tv" and "time-reversal": whether to return the image's envelope.
    decibels : float
        Return the magnitude in dB under its peak, down to this many. A stack has one peak; a lazy
        one, its first frame's.
    strength : float
        For "model-based" and "tv": the regularisation, as a multiple of the default.
    regulariser : str
        For "model-based": "tv" or "tikhonov".
    steps : int
        For "model-based" and "tv": the number of iterations.

    Returns
    -------
    Image
        Of shape ``(..., row, column)``. Its `unit` tells whether the values are the source's own.

    References
    ----------
    Xu and Wang, Phys. Rev. E 71, 016706 (2005), for "ubp". Burgholzer et al., Inverse Problems 23, S65
    (2007), for "fbp". Köstli et al., Phys. Med. Biol. 46, 1863 (2001), for "kspace". Matrone et al., IEEE
    Trans. Med. Imaging 34, 940 (2015), for "dmas". Lediju et al., IEEE Trans. UFFC 58, 1377 (2011), for
    "slsc". Beck and Teboulle, IEEE Trans. Image Process. 18, 2419 (2009), for "tv".

    Examples
    --------
    >>> truth = pat.phantom("multi-ellipse")
    >>> image = pat.reconstruct(pat.simulate(truth), grid=truth.grid)
    >>> image.unit, pat.compare(image, truth).correlation > 0.95
    ('pressure', True)
    """
    kind = method_named(method)
    chosen = options_for(kind, options)
    if medium is not None:
        scan = calibrate(scan, medium=medium)

    with memory_guard():
        require_scan(scan)
        grid = default_grid(scan) if grid is None else grid
        if not lazy:
            checked_grid(scan, grid)
        scan = ensure_clean(scan, lazy=lazy, device=device) if kind.needs_clean_scan else scan
        calibrating = 0.0
        if kind.needs_transducer and needs_estimate(scan):
            calibrating = 2 / (scan.frames + 2)  # it takes about as long as two frames
            estimation = Estimation(scan, device, part_of(progress, 0, calibrating))
            scan = scan.restated(transducer=estimation.blind())
        image = image_by(kind(scan, grid, chosen, device), lazy, part_of(progress, calibrating, 1))
    return image if chosen.decibels is None else _in_decibels(image, chosen.decibels)


def image_by(job: Method[Any], lazy: bool, progress: Progress | None) -> Image:
    """Return a job's image. Each frame of a `lazy` one is computed when it is asked for."""
    if not lazy:
        return job.image(progress)
    checked_grid(frames_of(job.scan)((0,) * len(job.scan.axes)), job.grid)
    job.settle(progress)
    parts = job.parts()
    axis = job.joint_axis
    lock = threading.Lock()

    @memory_guard()
    def image_of(index: Index) -> Image:
        return parts(index).image(None)

    kept = lru_cache(_KEPT_RUNS)(image_of)

    def image_at(index: Index) -> Image:
        if axis is None:
            return image_of(index)
        with lock:  # or several threads would solve the same run
            return frames_of(kept((*index[:axis], 0, *index[axis + 1 :])))((index[axis],))

    return lazy_image(job.scan, image_at)


def _in_decibels(image: Image, dynamic_range: float) -> Image:
    reference = image.data[(0,) * len(image.axes)] if is_lazy(image.data) else image.data
    peak = float(abs(reference).max()) or 1
    ratios = (abs(image.data) / peak).clip(10 ** (-dynamic_range / 20), None)
    return with_settings(replace(image, data=20 * np.log10(ratios), unit="dB"), image.settings)
