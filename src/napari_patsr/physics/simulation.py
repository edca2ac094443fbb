"""From an image to a scan."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal

import numpy as np

from ..core import paper
from ..core.arrays import require_finite
from ..core.choices import Device
from ..core.detectors import Geometry, Line, recognise
from ..core.errors import PatsrError, check_choice, check_type
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.planes import batches
from ..core.progress import Progress
from ..core.provenance import Maps, with_settings
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..core.units import SAMPLING_RATE, SNR, SOUND_SPEED, TIME, WATER, check_count
from ..kernels.device import backend_for, home_of, memory_guard
from .noise import noisy, resolve_seed
from .operators.uniform import Operator
from .wave_solver.propagation import around, bright_points, solve

_operator = lru_cache(maxsize=2)(Operator)  # the next image on the same rig reuses its table


def simulate(
    truth: Image,
    detectors: Geometry = paper.RING,
    *,
    sampling_rate: float = paper.SAMPLING_RATE,
    samples: int | None = None,
    sound_speed: float | None = None,
    time_offset: float = 0.0,
    transducer: Transducer | None = None,
    waves: int = 2,
    thickness: float = 0.1e-3,
    medium: Medium | None = None,
    solver: Literal["auto", "k-space"] = "auto",
    on_wave: Callable[[Image], object] | None = None,
    snr: float | None = None,
    seed: int | None = None,
    device: Device = "auto",
    progress: Progress | None = None,
) -> Scan:
    """Compute what detectors record from an initial pressure.

    Parameters
    ----------
    truth
        The initial pressure. Leading axes are kept.
    detectors
        A `Ring`, a `Line` or `Detectors`.
    sampling_rate, sound_speed, time_offset
        As in `Scan`. The speed is 1500 m/s by default. With a `medium` it only labels the scan, and
        defaults to the medium's at the detectors.
    samples
        The length of the record. By default, enough to hear every pixel.
    transducer
        The detectors' band and face. By default they are ideal points, as in k-Wave.
    waves
        2 for the cylindrical waves of a 2D simulation; 3 for spherical waves from a thin sheet.
    thickness
        Of that sheet, in metres. It scales the amplitude of 3D waves.
    medium
        Maps of tissue that hold the source and the detectors. The waves are then 2D.
    solver
        "auto" takes the exact route where the medium is uniform and lossless. "k-space" never does.
    on_wave
        Called with a time-lapse of the travelling wave, for which the k-space solver runs.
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
    slowest = None
    check_choice("solver", solver, ("auto", "k-space"))
    if medium is not None:
        check_type("medium", medium, Medium)
        medium.require_inside("A detector", detectors.positions)
        medium.require_inside("A part of the source", bright_points(truth))
        local = float(np.median(medium.speed_at(detectors.positions)))
        sound_speed = local if sound_speed is None or medium.plain else sound_speed
        slowest = min(local, float(np.quantile(medium.sound_speed[::4, ::4], 0.05)))
    sound_speed = WATER if sound_speed is None else sound_speed
    timing: dict[str, Any] = {
        "sampling_rate": SAMPLING_RATE.check("sampling rate", sampling_rate),
        "sound_speed": SOUND_SPEED.check("sound speed", sound_speed),
        "time_offset": TIME.check("time offset", time_offset),
    }
    if samples is None:
        duration = (
            1.05 * truth.grid.distances(detectors.positions)[1] / (slowest or sound_speed) - time_offset
        )
        samples = 100 * max(math.ceil(duration * sampling_rate / 100), 1)
    samples = check_count("number of samples", samples, 4, 2**22)
    if snr is not None:
        snr = SNR.check("SNR", snr)
        seed = resolve_seed(seed)
    for _, batch in batches(truth.data, 64):
        require_finite("source", batch)

    rig = timing | {"samples": samples, "transducer": transducer, "waves": waves}
    if waves == 3:
        rig["thickness"] = thickness
    if solver == "auto" and on_wave is None and (medium is None or medium.plain):
        signals = _operator(truth.grid, detectors, **rig, device=device).forward(truth.data, progress)
    else:
        if waves != 2:
            raise PatsrError("The k-space solver has 2D waves only. Leave out the medium, or use 2D waves.")
        check_type("transducer", transducer or Transducer(), Transducer)
        rig |= {"medium": medium and Maps(), "solver": "k-space" if medium is None or medium.plain else None}
        medium = medium or around(detectors.positions, truth.grid, sound_speed)
        times = time_offset + np.arange(samples) / sampling_rate
        with memory_guard():
            signals = solve(
                truth,
                medium,
                detectors,
                times,
                transducer or Transducer(),
                backend_for(device),
                on_wave,
                progress,
            )
        signals = home_of(truth.data).take(signals.reshape(*truth.data.shape[:-2], *signals.shape[1:]))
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
    return with_settings(
        scan, truth.settings.then("simulate", detectors=detectors, **rig, snr=snr, seed=seed)
    )


def line_over(grid: Grid, pitch: float, count: int = 128) -> Line:
    """Return a line that looks into `grid` from one pixel before its first row."""
    return Line(pitch, count, (grid.center[0], round(grid.corner[1] - grid.pixel_size, 12)))
