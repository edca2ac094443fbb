"""The linear map from an image to the signals that detectors record, and its adjoint."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import scipy

from ...core.acquisition import Acquisition, Waves, stated_in
from ...core.arrays import Array, Floats, as_planes, require_memory
from ...core.choices import Device
from ...core.errors import PatsrError, check_type
from ...core.geometry import Geometry
from ...core.grid import Grid
from ...core.planes import batches
from ...core.progress import Progress, part_for
from ...core.transducer import Transducer
from ...core.units import SAMPLE_COUNT, SAMPLING_RATE, Range, check_count
from ...kernels.device import backend_for, home_of, memory_guard
from .faces import BAND_POINTS, SPARE_TAPS, Accuracy, Bins, Faces, distances_to_faces
from .pixel_response import PixelResponse

THICKNESS = Range(1e-7, 0.05, "metres", "mm", 1e-3)
SHEET = 0.1e-3  # metres: the default thickness, which only scales the amplitude of 3D waves
# These keep the signals within 0.2 % of k-Wave's; tests/physics holds that.
_BINS = 8  # histogram bins to the shortest half wavelength
_MARGIN = 10  # shortest half wavelengths kept clear at both ends of the histogram
_FACE_TOLERANCE = 3e-3  # from the worst angle and distance
_COARSE = 6  # bins to a row of the table
# Where the table's spectrum is faded out, and how gently, in units of its highest frequency. The fade
# lies between that frequency and the table's own Nyquist limit, _BINS / _COARSE.
_FADE_MIDDLE = 1.13
_FADE_WIDTH = 0.11


class Operator:
    """The exact acoustics of a uniform medium, as a linear map on arrays, for one grid and one rig.

    `forward` spreads the pixels into a histogram of distances for each detector, keeps the histogram's
    Fourier terms that are within the detector's band, and multiplies them by a table of each term's
    signal. `adjoint` is the exact transpose.

    Parameters
    ----------
    grid
        Where the images' pixels lie.
    detectors, sampling_rate, sound_speed, time_offset, transducer, waves
        As in `Acquisition`. By default the detectors are ideal points and the waves 2D.
    gains, attenuation, attenuation_power
        Likewise.
    acquisition
        All of those as one value, such as a scan's. Any that are given beside it take the place of its own.
    samples
        The length of the record.
    thickness
        Of the sheet that 3D waves come from, in metres.
    device
        "auto", "cpu" or "cuda".

    Examples
    --------
    >>> truth = pat.phantom("two-point")
    >>> operator = pat.Operator(truth.grid, pat.Ring(20e-3, 64), sampling_rate=20e6, samples=500)
    >>> operator.adjoint(operator.forward(truth.data)).shape
    (128, 128)
    """

    def __init__(
        self,
        grid: Grid,
        detectors: Geometry | None = None,
        *,
        sampling_rate: float | None = None,
        samples: int,
        sound_speed: float | None = None,
        time_offset: float | None = None,
        transducer: Transducer | None = None,
        waves: Waves | None = None,
        gains: Sequence[float] | None = None,
        attenuation: float | None = None,
        attenuation_power: float | None = None,
        acquisition: Acquisition | None = None,
        thickness: float = SHEET,
        device: Device = "auto",
    ) -> None:
        check_type("grid", grid, Grid)
        self.acquisition = acquisition = Acquisition.of(acquisition, stated_in(locals()))
        SAMPLING_RATE.check("sampling rate", acquisition.sampling_rate)
        if acquisition.medium:
            raise PatsrError(
                'This operator has one sound speed, and the acquisition has a medium. Use "model-based", or '
                "remove it with pat.calibrate(scan, medium=False)."
            )
        self.grid = grid
        self.detectors = acquisition.detectors
        self.samples = check_count(
            "number of samples", samples, int(SAMPLE_COUNT.low), int(SAMPLE_COUNT.high)
        )
        self.backend = backend_for(device)
        response = PixelResponse(
            grid.pixel_size,
            acquisition.sound_speed,
            acquisition.transducer or Transducer(),
            acquisition.waves or 2,
            THICKNESS.check("thickness", thickness),
        )
        self._split = response.refinement
        source = grid.finer(self._split)
        source.require_fit()
        width = response.transducer.width
        nearest, farthest = distances_to_faces(source, self.detectors, width)
        start, end = acquisition.reach(self.samples)
        require_reach((start, end), (nearest, farthest if response.waves == 3 else math.inf))

        spacing = math.pi / response.top / _BINS
        margin = _MARGIN * _BINS * spacing
        if width:
            nearest -= SPARE_TAPS * spacing
            farthest += SPARE_TAPS * spacing
        # A pixel's pulse begins a little before its time, so those just past the record's end still count.
        depth = min(farthest, end + 2 * margin) - nearest
        self._bins = _COARSE * scipy.fft.next_fast_len(
            math.ceil((depth + 2 * margin) / spacing / _COARSE), real=True
        )
        self._used = math.ceil(depth / spacing) + 2
        wavenumbers = np.linspace(0, response.top, BAND_POINTS)
        pulse = np.abs(response.spectrum(wavenumbers)) * wavenumbers ** ((response.waves - 1) / 2)
        self._faces = Faces(
            source,
            self.detectors,
            width,
            Bins(nearest, spacing, self._used),
            Accuracy(wavenumbers, pulse, _FACE_TOLERANCE),
            self.backend,
            acquisition.trace_gains,
        )
        rows = self._bins // _COARSE
        require_memory(20 * rows * self.samples, "This simulation", "Use larger pixels or fewer samples.")
        # The histogram is periodic to the FFT, so the margin before it sits at its far end.
        places = np.arange(rows) * _COARSE
        places[places > (self._bins + self._used) // 2] -= self._bins
        with memory_guard():
            table = response.table(nearest + places * spacing, acquisition, self.samples)
            self._table = self.backend.take(_by_fourier_term(table))

    def forward(self, image: Array, progress: Progress | None = None) -> Array:
        """Return the signals ``(..., detector, time)`` of an array ``(..., row, column)``."""
        return self._apply(
            self._forward, image, self.grid.shape, (self._faces.detectors, self.samples), progress
        )

    def adjoint(self, signals: Array, progress: Progress | None = None) -> Array:
        """Apply the transpose of `forward`."""
        return self._apply(
            self._adjoint, signals, (self._faces.detectors, self.samples), self.grid.shape, progress
        )

    def _apply(
        self,
        step: Callable[[Array, Progress], Array],
        array: Array,
        takes: tuple[int, int],
        gives: tuple[int, int],
        progress: Progress | None,
    ) -> Array:
        array = as_planes("operator's input", array, f"(..., {takes[0]}, {takes[1]})")
        if tuple(array.shape[-2:]) != takes:
            raise PatsrError(f"This operator takes arrays whose shape ends in {takes}, not {array.shape}.")
        frames = math.prod(array.shape[:-2])
        require_memory(
            4 * (frames + 2) * math.prod(gives), "The result", "Use fewer frames, detectors or samples."
        )
        home = home_of(array)
        values = math.prod(self._faces.rays.shape) + self._faces.detectors * (self._bins + self.samples)
        with memory_guard():
            result = home.xp.empty((frames, *gives), np.float32)
            for place, batch in batches(array, self.backend.frames_at_once(values)):
                report = part_for(progress, place, frames)
                result[place] = home.take(step(self.backend.take(batch), report))
        return result.reshape(*array.shape[:-2], *gives)

    def _forward(self, images: Array, progress: Progress) -> Array:
        backend = self.backend
        xp = self.backend.xp
        if self._split > 1:
            images = images.repeat(self._split, axis=1).repeat(self._split, axis=2)
        signals = xp.empty((len(images), self._faces.detectors, self.samples), np.float32)
        for run, faces in self._faces.runs(len(images), progress):
            spectra = backend.rfft(faces.spread(images), self._bins)
            terms = xp.ascontiguousarray(spectra[..., : len(self._table) // 2]).view(np.float32)
            signals[:, run] = (terms.reshape(-1, len(self._table)) @ self._table).reshape(
                *terms.shape[:2], -1
            )
        return signals

    def _adjoint(self, signals: Array, progress: Progress) -> Array:
        backend = self.backend
        images = backend.xp.zeros((len(signals), *self._faces.rays.shape), np.float32)
        for run, faces in self._faces.runs(len(signals), progress):
            terms = (signals[:, run].reshape(-1, self.samples) @ self._table.T).view(np.complex64)
            terms[:, 0] *= 2  # the inverse FFT counts every other term twice
            histograms = backend.irfft(terms, self._bins)[:, : self._used]
            images += faces.gather(histograms.reshape(len(signals), -1, self._used))
        rows, columns = self.grid.shape
        return images.reshape(-1, rows, self._split, columns, self._split).sum(axis=(2, 4)) * (self._bins / 2)


def require_reach(record: tuple[float, float], pixels: tuple[float, float]) -> None:
    """Refuse a `record` whose range of distances misses that of the `pixels`."""
    if record[1] < pixels[0] or record[0] > pixels[1]:
        lie = (
            f"{pixels[0] * 1e3:.4g} mm or more"
            if record[1] < pixels[0]
            else f"{pixels[1] * 1e3:.4g} mm or less"
        )
        raise PatsrError(
            f"The record reaches no pixel: it covers {record[0] * 1e3:.4g} to {record[1] * 1e3:.4g} mm "
            f"of travel, and the pixels lie {lie} from the detectors. "
            "Check the radius, sampling rate, number of samples, time offset and grid."
        )


def rows_in_front(detectors: Geometry, grid: Grid) -> Floats:
    """Return ``(row, 1)``: 1, but 0 behind a line, which records both of its sides alike."""
    face = line.center[1] if (line := detectors.line) else -math.inf
    return (grid.y >= face)[:, None].astype(np.float32)


def _by_fourier_term(table: Floats) -> Floats:
    """Turn a table by distance into one by the real and imaginary parts of a histogram's spectrum."""
    spectrum = scipy.fft.rfft(table, axis=0)
    cycles = np.arange(len(spectrum)) / len(table) / _COARSE  # a bin
    # The table holds nothing above 1 / (2 _BINS). Fading out above that keeps the break between its two
    # ends from ringing into the distances in use.
    fade = scipy.special.erfc((cycles * 2 * _BINS - _FADE_MIDDLE) / _FADE_WIDTH) / 2
    # Sharing a pixel linearly between two bins blurs by sinc², which is undone here.
    gain = 2 / len(table) * fade / np.sinc(cycles) ** 2
    gain[0] /= 2
    spectrum *= gain[:, None].astype(np.float32)
    return np.stack([spectrum.real, spectrum.imag], axis=1).reshape(-1, table.shape[1])
