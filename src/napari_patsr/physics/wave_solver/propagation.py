"""From a source in a medium to the signals at the detectors, by the k-space solver."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import scipy

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, require_memory, to_numpy
from ...core.axes import Axis
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.planes import batches
from ...core.progress import Progress, part_for
from ...core.transducer import BAND_EDGE, Transducer
from ...kernels.device import Backend
from ..operators.faces import face_points
from ..operators.pixel_response import PixelResponse
from .domain import LAYER, Domain
from .solver import Solver
from .time_step import choose_step

FRAMES_AT_ONCE = 64  # of a stack of sources, which may be lazy; a judgement

# A time-lapse takes 100 MB at most.
_LAPSE_FRAMES = 100
_LAPSE_PIXELS = 512  # along a side

# These keep a uniform medium's signals close to the exact operator's; tests/physics holds that.
_SLOWEST_SHARE = 0.8  # of the speed at the detectors; slower inclusions do not refine the grid further
_USABLE_BAND = 0.9  # of the grid's Nyquist limit
_IDEAL_BAND = 0.8  # of the source's Nyquist limit: k-Wave's Blackman window passes next to nothing beyond
_SOURCE_CUTOFF = 0.95  # of the grid's Nyquist limit,
_SOURCE_ROLL_OFF = 32  # with this power
_RINGING = 3  # times the inverse of the transducer's bandwidth
_SPARE_STEPS = 12  # past the record's end, for the spline
_MIRRORED_STEPS = 8  # before the laser shot, likewise
_SPLINE_DEGREE = 5

CHECK_EVERY = 8  # steps; looking at the pressure makes a GPU wait
_UNSTABLE_GROWTH = 1e3  # times the source's peak, which no focusing reaches


def uniform_medium(points: Floats, grid: Grid, sound_speed: float) -> Medium:
    """Return a uniform medium with the pixels of `grid`, that holds it and `points`."""
    reach = np.abs(np.vstack([points, grid.corner]) - grid.center).max(axis=0)
    columns, rows = 2 * np.ceil(reach / grid.pixel_size).astype(int) + 2 + np.array(grid.shape[::-1]) % 2
    return Medium(Grid((rows, columns), grid.pixel_size, grid.center), sound_speed)


def source_points(truth: Image) -> Floats:
    """Return the (x, y) of the pixels that are not zero in every frame, or else of the grid's centre."""
    lit = np.zeros(truth.grid.shape, bool)
    for _, batch in batches(truth.data, FRAMES_AT_ONCE):
        lit |= to_numpy(batch.any(axis=0))
    rows, columns = np.nonzero(lit)
    if not len(rows):
        return np.array([truth.grid.center])
    return np.column_stack([truth.grid.x[columns], truth.grid.y[rows]])


def propagate(
    truth: Image,
    medium: Medium | None,
    acquisition: Acquisition,
    samples: int,
    backend: Backend,
    on_wave: Callable[[Image], object] | None,
    progress: Progress | None,
) -> Floats:
    """Return the signals as ``(frame, detector, time)`` on the host. With no `medium`, it is uniform."""
    if acquisition.waves != 2:
        raise PatsrError("The k-space solver has 2D waves only. Leave out the medium, or use 2D waves.")
    detectors = acquisition.detectors
    transducer = acquisition.transducer or Transducer()
    times = acquisition.times(samples)
    medium = medium or uniform_medium(detectors.positions, truth.grid, acquisition.sound_speed)
    if acquisition.attenuation and not medium.absorption.any():
        absorption, power = acquisition.power_law
        medium = replace(medium, absorption=absorption, absorption_power=power)
    frames = math.prod(truth.data.shape[:-2])
    sources = source_points(truth)
    if on_wave and frames > 1:
        raise PatsrError("The travelling wave can be kept for one image, not for a stack.")
    response = PixelResponse(
        truth.grid.pixel_size, float(np.median(medium.speed_at(detectors.positions))), transducer, 2, 0
    )
    points, shares = face_points(detectors, transducer.width, truth.grid, response.top)
    keep: list[Array] = [points.reshape(-1, 2), [sources.min(axis=0), sources.max(axis=0)]]
    domain = Domain(medium, np.vstack(keep), _refinement(medium, response), backend)
    shape = backend.take(_pixel_spectrum(domain, response))

    # The band's ringing, and the interpolation in time, reach a little past the record's end.
    ringing = _RINGING / (transducer.bandwidth * (transducer.center_frequency or math.inf))
    ringing = max(ringing, transducer.extent[0])
    total = sum(backend.take(batch).sum(axis=0) for _, batch in batches(truth.data, FRAMES_AT_ONCE))
    frequency = _frequency(domain, to_numpy(abs(domain.spectrum(total, truth.grid) * shape)), response)
    duration = max(times[-1], 0) + ringing
    step, reference = choose_step(domain, medium, sources, detectors.positions, frequency, duration)
    steps = math.ceil(duration / step) + _SPARE_STEPS
    require_memory(len(points) * (40 * steps + 4 * frames * len(times)), "This record", "Use fewer samples.")

    solver = Solver(domain, step, reference)
    sample = domain.sampler(points, shares)
    signals = np.empty((frames, len(points), len(times)), np.float32)
    lapse = []
    every = math.ceil(steps / _LAPSE_FRAMES)
    thinned = slice(LAYER, -LAYER, math.ceil(max(domain.grid.shape) / _LAPSE_PIXELS))
    for place, (plane,) in batches(truth.data, 1):
        report = part_for(progress, place, frames)
        peak = float(abs(plane).max()) or 1
        solver.start(backend.fft.irfft2(domain.spectrum(plane / peak, truth.grid) * shape))
        record = backend.xp.empty((steps, len(points)), np.float32)
        for i in range(steps):
            record[i] = sample(solver.pressure)
            if on_wave and i % every == 0:
                lapse.append(to_numpy(solver.pressure[thinned, thinned] * peak))
            solver.advance()
            if i % CHECK_EVERY == 0:
                require_stable(solver.pressure, _UNSTABLE_GROWTH)
                report(i / steps)
        signals[place] = _resampled(times, to_numpy(record).T * peak, step, transducer)
    signals *= acquisition.trace_gains
    if on_wave:
        y = domain.grid.y[thinned]
        x = domain.grid.x[thinned]
        grid = Grid((len(y), len(x)), domain.grid.pixel_size * thinned.step, (x.mean(), y.mean()))
        axis = Axis("time", tuple(np.arange(len(lapse)) * every * step))
        on_wave(Image(np.array(lapse), grid, axes=(axis,)))
    return signals


def _refinement(medium: Medium, response: PixelResponse) -> int:
    """Return into how many parts the medium's pixels are split, to carry all that the detectors record."""
    if response.transducer.is_ideal:
        wavenumber = _IDEAL_BAND * response.top
    else:
        slowest = max(float(medium.sound_speed.min()), _SLOWEST_SHARE * response.sound_speed)
        wavenumber = math.tau * response.transducer.top(BAND_EDGE) / slowest / _USABLE_BAND
    return max(math.ceil(wavenumber * medium.grid.pixel_size / math.pi - 0.01), 1)


def require_stable(pressure: Array, bound: float) -> None:
    """Refuse a wave that has grown past `bound`."""
    if not float(abs(pressure[::3, ::3]).max()) < bound:
        raise PatsrError(
            "The wave grows without bound: the absorption is too strong for its power law at the shortest "
            "waves. Use a lower absorption, or a power nearer 1.5."
        )


def _pixel_spectrum(domain: Domain, response: PixelResponse) -> Floats:
    """Return the spectrum of one pixel of the source, as the exact simulator draws it, less the band."""
    k = domain.wavenumbers
    size = response.pixel_size
    if response.transducer.center_frequency is None:
        return np.asarray(response.spectrum(k) * (k < response.top), np.float32)
    square = size**2 * np.sinc(domain.down * size / math.tau) * np.sinc(domain.across * size / math.tau)
    past_cutoff = k * domain.grid.pixel_size / (_SOURCE_CUTOFF * math.pi)
    return np.asarray(square / (1 + past_cutoff**_SOURCE_ROLL_OFF), np.float32)


def _frequency(domain: Domain, spectrum: Floats, response: PixelResponse) -> float:
    """Return the angular frequency that stands for the signal in an error that grows as its cube."""
    frequencies = domain.wavenumbers.astype(float) * response.sound_speed
    power = (spectrum * abs(response.transducer.response(frequencies / math.tau))) ** 2
    return float(((power * frequencies**6).sum() / (power.sum() or 1)) ** (1 / 6))


def _resampled(times: Floats, record: Floats, step: float, transducer: Transducer) -> Floats:
    """Return a `record` at other `times`, through the transducer's band. It is even about the laser shot."""
    steps = record.shape[1]
    if not transducer.is_ideal:
        periodic = np.hstack([record, record[:, -2:0:-1]])
        gain = transducer.response(np.fft.rfftfreq(periodic.shape[1], step))
        record = scipy.fft.irfft(scipy.fft.rfft(periodic) * gain)[:, :steps]
    mirrored = np.hstack([record[:, _MIRRORED_STEPS:0:-1], record])
    known = np.arange(-_MIRRORED_STEPS, steps) * step
    curve = scipy.interpolate.make_interp_spline(known, mirrored, _SPLINE_DEGREE, axis=1)
    return np.asarray(curve(times.clip(0)) * (times > -(times[1] - times[0]) / 2))
