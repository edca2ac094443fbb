"""From an image to a scan."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Annotated, Literal

import numpy as np

from ..core import paper
from ..core.acquisition import Acquisition, Waves, stated_in
from ..core.arrays import require_finite
from ..core.choices import Device
from ..core.detectors import Line
from ..core.errors import check_type
from ..core.geometry import Geometry
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.options import Option
from ..core.planes import batches
from ..core.progress import Progress
from ..core.provenance import Maps, with_settings
from ..core.scan import Scan
from ..core.transducer import Transducer
from ..core.units import SAMPLE_COUNT
from ..kernels.device import backend_for, home_of, memory_guard
from .noise import NoiseOptions, noisy
from .operators.uniform import SHEET, THICKNESS, Operator
from .wave_solver.propagation import FRAMES_AT_ONCE, propagate, source_points

_operator = lru_cache(maxsize=2)(Operator)  # the next image on the same rig reuses its table
_DEFAULT = Acquisition(paper.RING, paper.SAMPLING_RATE)
_SPARE = 1.05  # a record of default length runs this much past the farthest pixel, for its pulse to end
_SAMPLE_MULTIPLE = 100  # and is rounded up to a multiple of this
_SLOW_SHARE = 0.05  # of a medium: a path may run at the speed that this much of it is under


@dataclass(frozen=True)
class SimulationOptions(NoiseOptions):
    """The options of `simulate` that are no part of the acquisition."""

    samples: Annotated[
        int | None,
        Option(
            "Samples",
            "The length of the record",
            SAMPLE_COUNT,
            noun="number of samples",
            unset="enough for the source",
        ),
    ] = None
    thickness: Annotated[
        float,
        Option("Thickness", "Of the sheet that 3D waves come from; it scales them", THICKNESS, step=0.05),
    ] = SHEET
    solver: Annotated[
        Literal["auto", "k-space"],
        Option("Solver", "By default the exact operator, where the medium is uniform and lossless"),
    ] = "auto"


def simulate(
    truth: Image,
    detectors: Geometry | None = None,
    *,
    sampling_rate: float | None = None,
    samples: int | None = None,
    sound_speed: float | None = None,
    time_offset: float | None = None,
    transducer: Transducer | None = None,
    waves: Waves | None = None,
    gains: Sequence[float] | None = None,
    attenuation: float | None = None,
    attenuation_power: float | None = None,
    acquisition: Acquisition | None = None,
    thickness: float = SHEET,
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
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves
        As in `Acquisition`. By default, 400 ideal points on a ring of 43.75 mm, at 50 MHz and 1500 m/s, with
        2D waves; with an impulse response, 3D. With a `medium` the speed only labels the scan, and
        defaults to that at the detectors.
    gains, attenuation, attenuation_power
        As in `Acquisition`. A `medium` that has an absorption of its own keeps it, and the attenuation then
        only labels the scan.
    samples
        The length of the record. By default, enough to reach every pixel.
    acquisition
        The rig as one value, such as a scan's. Its phase is not simulated. Any fields that are given beside
        it take the place of its own.
    thickness
        Of the sheet that 3D waves come from, in metres. It scales their amplitude.
    medium
        Maps of tissue that hold the source and the detectors. The waves are then 2D. The scan does not state
        them, unless they are the `acquisition`'s own.
    solver
        "auto" takes the exact operator where the medium is uniform and has no absorption of its own.
        "k-space" never does.
    on_wave
        Called with a time-lapse of the travelling wave, for which the k-space solver runs.
    snr, seed
        As in `add_noise`. By default there is no noise.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Scan
        Clean, with signals of shape ``(..., detector, time)``.

    References
    ----------
    Treeby and Cox, "k-Wave", J. Biomed. Opt. 15, 021314 (2010), whose conventions ideal detectors follow.

    Examples
    --------
    >>> print(pat.simulate(pat.phantom("two-point"), pat.Ring(20e-3, 64), sampling_rate=20e6, snr=40))
    64 detectors on 360° at 20 mm, 500 samples at 20 MHz, 1500 m/s
    """
    options = SimulationOptions.among(locals()).seeded()
    rig = Acquisition.of(acquisition or _DEFAULT, stated_in(locals() | {"medium": None}))
    check_type("source", truth, Image)
    truth.grid.require_fit()
    truth = truth.linear()
    known = stated_in({"medium": None if medium else rig.medium, "fixed_radius": rig.fixed_radius})
    if medium is None and rig.medium:
        medium = rig.medium.extended(
            np.vstack([rig.detectors.positions, source_points(truth)]), rig.sound_speed
        )
    rig = replace(rig, medium=None, fixed_radius=None)
    slowest = rig.sound_speed
    if medium is not None:
        at_detectors, slowest = _speeds_in(medium, truth, rig.detectors)
        if medium.plain or (sound_speed is None and acquisition is None):
            rig = replace(rig, sound_speed=at_detectors)
    rig = replace(rig, waves=rig.waves or 2, phase=None)
    if options.samples is None:
        duration = _SPARE * truth.grid.distances(rig.detectors.positions)[1] / slowest - rig.time_offset
        enough = _SAMPLE_MULTIPLE * max(math.ceil(duration * rig.sampling_rate / _SAMPLE_MULTIPLE), 1)
        options = SimulationOptions.among(vars(options) | {"samples": enough})
    assert options.samples is not None
    for _, batch in batches(truth.data, FRAMES_AT_ONCE):
        require_finite("source", batch)
    uniform = medium is None or medium.plain
    if uniform and options.solver == "auto" and on_wave is None:
        operator = _operator(
            truth.grid, acquisition=rig, samples=options.samples, thickness=options.thickness, device=device
        )
        signals = operator.forward(truth.data, progress)
        maps = None
    else:
        with memory_guard():
            signals = propagate(truth, medium, rig, options.samples, backend_for(device), on_wave, progress)
        signals = home_of(truth.data).take(signals.reshape(*truth.data.shape[:-2], *signals.shape[1:]))
        options = replace(options, solver="k-space" if uniform else "auto")
        maps = medium and Maps()
    scan = Scan(
        noisy(signals, options),
        acquisition=rig,
        phase=0.0,
        axes=truth.axes,
        shots=replace(truth.shots, energies=None, normalised=False),
        arbitrary_units=truth.arbitrary_units or not (rig.transducer or Transducer()).is_ideal,
        cleaned=True,
    )
    record = truth.settings.then("simulate", **rig.stated(), medium=maps, **options.arguments())
    return with_settings(scan.restated(**known), record.then("calibrate", **known) if known else record)


def _speeds_in(medium: Medium, truth: Image, detectors: Geometry) -> tuple[float, float]:
    """Return the speed at the detectors, and the lowest that a whole path may have. All must be inside."""
    check_type("medium", medium, Medium)
    medium.require_inside("A detector", detectors.positions)
    medium.require_inside("A part of the source", source_points(truth))
    at_detectors = float(np.median(medium.speed_at(detectors.positions)))
    return at_detectors, min(at_detectors, float(np.quantile(medium.sound_speed[::4, ::4], _SLOW_SHARE)))


def line_over(grid: Grid, pitch: float, count: int = 128) -> Line:
    """Return a line that looks into `grid` from one pixel before its first row."""
    return Line(pitch, count, (grid.center[0], round(grid.corner[1] - grid.pixel_size, 12)))
