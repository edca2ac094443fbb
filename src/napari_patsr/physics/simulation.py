"""From an image to a scan."""

import math
from functools import lru_cache
from typing import Any

from ..core import paper
from ..core.arrays import Progress, batches, require_finite
from ..core.detectors import Geometry, Line, recognise
from ..core.errors import SAMPLING_RATE, SNR, SOUND_SPEED, TIME, check_count, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import WATER, Scan
from ..core.settings import stamped
from ..core.transducer import Transducer
from ..kernels.device import Device
from .noise import noisy, resolve_seed
from .operator import Operator

_operator = lru_cache(maxsize=2)(Operator)  # the next image on the same rig reuses its table


def simulate(
    truth: Image,
    detectors: Geometry = paper.RING,
    *,
    sampling_rate: float = paper.SAMPLING_RATE,
    samples: int | None = None,
    sound_speed: float = WATER,
    time_offset: float = 0.0,
    transducer: Transducer | None = None,
    waves: int = 2,
    thickness: float = 0.1e-3,
    snr: float | None = None,
    seed: int | None = None,
    device: Device = "auto",
    progress: Progress | None = None,
) -> Scan:
    """Compute what detectors record from an initial pressure in a uniform, lossless medium.

    Parameters
    ----------
    truth
        The initial pressure. Leading axes are kept.
    detectors
        A `Ring`, a `Line` or `Detectors`.
    sampling_rate, sound_speed, time_offset
        As in `Scan`.
    samples
        The length of the record. By default, enough to hear every pixel.
    transducer
        The detectors' band and face. By default they are ideal points, as in k-Wave.
    waves
        2 for the cylindrical waves of a 2D simulation; 3 for spherical waves from a thin sheet.
    thickness
        Of that sheet, in metres. It scales the amplitude of 3D waves.
    snr, seed
        As in `add_noise`. By default there is no noise.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done.
    """
    check_type("source", truth, Image)
    truth.grid.require_fit()
    detectors = recognise(detectors)
    timing: dict[str, Any] = {
        "sampling_rate": SAMPLING_RATE.check("sampling rate", sampling_rate),
        "sound_speed": SOUND_SPEED.check("sound speed", sound_speed),
        "time_offset": TIME.check("time offset", time_offset),
    }
    if samples is None:
        duration = 1.05 * truth.grid.distances(detectors.positions)[1] / sound_speed - time_offset
        samples = 100 * max(math.ceil(duration * sampling_rate / 100), 1)
    samples = check_count("number of samples", samples)
    if snr is not None:
        snr, seed = SNR.check("SNR", snr), resolve_seed(seed)
    for _, batch in batches(truth.data, 64):
        require_finite("source", batch)

    rig = timing | {"samples": samples, "transducer": transducer, "waves": waves}
    if waves == 3:
        rig["thickness"] = thickness
    signals = _operator(truth.grid, detectors, **rig, device=device).forward(truth.data, progress)
    if snr is not None and seed is not None:
        signals = noisy(signals, snr, seed)
    banded = transducer is not None and transducer.center_frequency is not None
    scan = Scan(
        signals,
        detectors,
        **timing,
        transducer=transducer,
        waves=waves,
        phase=0.0,
        axes=truth.axes,
        arbitrary_units=truth.arbitrary_units or banded,
    )
    return stamped(scan, truth.settings.then("simulate", detectors=detectors, **rig, snr=snr, seed=seed))


def line_over(grid: Grid, pitch: float, count: int = 128) -> Line:
    """Return a line that looks into `grid` from one pixel before its first row."""
    return Line(pitch, count, (grid.center[0], round(grid.corner[1] - grid.pixel_size, 12)))
