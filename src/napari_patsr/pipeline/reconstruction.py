"""From a scan to an image."""

from dataclasses import replace
from typing import Any, get_args

import numpy as np

from ..calibration.cleaning import clean
from ..core.choices import Device, Method
from ..core.errors import PatsrError, check_choice, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.progress import Progress
from ..core.provenance import Maps, Settings, with_settings
from ..core.scan import Scan, require_scan
from ..core.stacks import frames_of, lazy_image
from ..core.units import Range, check_count
from ..kernels.device import backend_for, memory_guard
from ..reconstruction.direct.beamforming import Beam
from ..reconstruction.direct.time_reversal import reverse
from ..reconstruction.framing import image_from, settled_grid
from ..reconstruction.iterative.total_variation import total_variation
from ..signals.spectrum import with_assumed_transducer
from .backprojector import BACKPROJECTIONS, OnePass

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

    strength = 1 if strength is None else STRENGTH.check("strength", strength)
    steps = None if steps is None else check_count("number of steps", steps, 1, 10**6)

    @memory_guard()
    def formed(scan: Scan, progress: Progress | None) -> Image:
        if method not in ("tv", "time-reversal"):
            job = OnePass(scan, grid, method, device, None if beam == Beam() else beam, envelope)
            return job.image(job.traces(), None, progress)
        settled = settled_grid(scan, grid)
        if method == "tv":
            scan = scan if scan.cleaned else clean(scan, device=device)
            data = total_variation(scan, settled, strength, steps, device, progress)
        else:
            data = reverse(scan, settled, medium, backend_for(device), progress)
        return image_from(data, scan, settled, method, exact=True)

    if lazy:
        require_scan(scan)
        whole = (
            clean(scan, lazy=True, device=device) if method in ("auto", "tv") and not scan.cleaned else scan
        )
        whole = with_assumed_transducer(whole) if method == "tv" else whole
        frame = frames_of(whole)
        image = lazy_image(whole, lambda index: formed(frame(index), None))
    else:
        image = formed(scan, progress)
    *earlier, last = image.settings.steps
    if floor is not None:
        peak = abs(image.data[(0,) * len(image.axes)] if lazy else image.data).max()
        levels = np.log10((abs(image.data) / (float(peak) or 1)).clip(10 ** (-floor / 20), None))
        image = replace(image, data=20 * levels, arbitrary_units=True)
    return with_settings(image, Settings(tuple(earlier)).then("reconstruct", **last.arguments, **options))
