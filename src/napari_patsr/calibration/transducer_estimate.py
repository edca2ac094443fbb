"""A transducer's impulse response, estimated from a scan of anything.

The scan's spectrum gives a first amplitude. Of the phases that suit it, the right one lets a non-negative
image of little total variation explain the signals. A second fit then refines both amplitude and phase.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy

from ..core.arrays import Floats
from ..core.choices import Device
from ..core.grid import Grid
from ..core.impulse_response import ImpulseResponse
from ..core.progress import Progress, part_of
from ..core.scan import Scan, require_scan
from ..core.traces import tukey
from ..core.transducer import Transducer
from ..kernels.device import CPU, memory_guard
from ..reconstruction.field_of_view import rescaled
from ..reconstruction.iterative.bright_region import EnergyMap
from ..reconstruction.iterative.least_squares import LeastSquares, spread_over
from ..reconstruction.source_region import source_region
from ..signals.artefacts import typical_frame
from ..signals.filters import WAVE_PHASE, equalised, phase_shift, phase_shifted
from ..signals.minimum_phase import centred
from ..signals.spectrum import assumed_transducer
from .cleaning import clean
from .first_response import LEAST_GAIN, first_amplitude, first_responses, for_points
from .polarity import bright_phase
from .response_fit import TRUSTED_RESIDUAL, Fitted, ResponseFit, Schedule


@dataclass(frozen=True)
class _Trial:
    """A fit on so many `detectors`, of the band above a `gain` if so many `pixels` squared hold it."""

    detectors: int
    pixels: int
    gain: float
    schedule: Schedule


# These were chosen on the simulated rigs of tests/rigs.py, with seed 0. It takes a strong penalty to tell
# the polarities apart.
_FIRST_LOOK = _Trial(32, 128, 0.25, Schedule(steps=16, variation=0.085, stiffness=1e-2, fits_amplitude=False))
_CHOICE = _Trial(40, 128, 0.25, Schedule(steps=28, variation=0.085, stiffness=1e-2))
_REFINEMENT = _Trial(48, 256, 0.1, Schedule(steps=50, variation=0.025, stiffness=1e-3, easing=6))
_LEAST_DAMPING = 1e-3
# These were chosen on the seeds 5 and 6.
_EVIDENCE_WEIGHT = 0.05  # beside the logarithm of the cost
_UPRIGHT = 3  # evidence enough: among upright images, the cost is the better judge
_CONTENDING = 1.35  # times the least cost
# A response with less than this correlation to the best is its opposite. Of 51 right estimates for
# tests/rigs.py, with seed 0, one has an opposite that scores within this margin.
_OPPOSITE = -0.7
_POLARITY_MARGIN = 0.17
DOUBTFUL_POLARITY = (
    "The polarity is doubtful: an inverted response fits the scan nearly as well, so bright and dark may be "
    "exchanged. Measure the transducer's impulse response, and state it."
)
_DELAY_PENALTY = 1.0  # without opposing views, where a delay mostly moves the image
_PULSE_TAPER = 0.5  # of the response's length
_TIMING_ARC = math.radians(165)  # an arc of so much tells a delay from a shift, once the phase is near
_FILL = 0.85  # of a linear array's pitch: the usual width of its elements, up to a wavelength
# The parts of a first image above this share of its peak cover under 1 square wavelength for simulated
# points, 3 for the measured wires, and 12 for the measured mouse.
_BRIGHT = 0.2
_POINT_AREA = 5
# Judgements. A data sheet's Gaussian falls far faster than a real response: by more than this, where the
# signals still have that share of their peak.
_BEYOND_BAND = 5
_IN_SIGNAL_BAND = 0.05
_LEAST_BAND = 1.2  # times the mean frequency: what a trial's pixels must resolve
_MOST_PIXELS = 384  # squared, to which a trial grows for that
_PROGRESS = 0.2, 0.65  # after the first two fits


def estimate_transducer(
    scan: Scan, *, device: Device = "auto", progress: Progress | None = None
) -> Transducer:
    """Estimate a transducer's amplitude, phase and polarity from a scan alone.

    Parameters
    ----------
    scan
        Raw or clean, and in focus, on any geometry. A stack gets one estimate, from the mean of some frames.
        A stated width is kept; that of a linear array's elements is otherwise taken as 85 % of the pitch,
        up to a wavelength.
    device
        "auto", "cpu" or "cuda".
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Transducer
        With the impulse response of the raw signals, for `calibrate`, `read` or a rig file. Under a line or
        a short arc a delay only moves the image, so time zero is put at the peak of the envelope.

    Examples
    --------
    >>> truth = pat.phantom("vasculature")
    >>> made = pat.simulate(truth, pat.Ring(20e-3, 64), transducer=pat.Transducer(2e6), waves=3)
    >>> bare = pat.Scan(made.signals, made.detectors, made.sampling_rate)
    >>> round(pat.estimate_transducer(bare).center_frequency, -6)
    2000000.0
    """
    require_scan(scan)
    if not scan.cleaned:
        scan = clean(scan, phase=0, lazy=True, device=device)
    with memory_guard():
        width = scan.transducer.width if scan.transducer else 0.0
        bare = replace(scan, acquisition=replace(scan.acquisition, transducer=Transducer(width=width)))
        return before_cleaning(Estimation(bare, device, part_of(progress, 0, 1)).blind(), scan)


def before_cleaning(transducer: Transducer, scan: Scan) -> Transducer:
    """Return the `transducer` of a clean scan's signals as that of the raw ones."""
    if not scan.phase_shift or not (response := transducer.impulse_response):
        return transducer
    pulse = phase_shifted(np.array([response.values], np.float32), -scan.phase_shift, CPU)[0]
    return replace(transducer, impulse_response=replace(response, values=pulse))


def needs_estimate(scan: Scan) -> bool:
    """Tell whether a scan's impulse response is unknown. A simulation's, in pascals or ideal, is not."""
    if scan.acquisition.impulse_response or not scan.arbitrary_units:
        return False
    return not assumed_transducer(scan).is_ideal


class Estimation:
    """The estimates for one clean scan, of its signals as they are.

    A stated band is kept, and gets only its phase, unless the signals reach well beyond it.

    Attributes
    ----------
    doubts
        After `blind`, a sentence for each reason not to trust its transducer.
    """

    def __init__(self, scan: Scan, device: Device, progress: Progress) -> None:
        scan.acquisition.require_sampled_band()
        self.doubts: tuple[str, ...] = ()
        self._scan = scan
        self._device = device
        self._progress = progress
        self._frame = typical_frame(scan)
        self._region = source_region(self._frame, scan)
        if not scan.detectors.has_opposing_views:
            self._region = EnergyMap.of(self._frame, scan, self._region).bright_region()
        self._stated = scan.transducer or Transducer()
        self._frequencies, self._amplitude = first_amplitude(self._frame, scan)
        if not self._stated.width and (line := scan.detectors.line) and scan.waves != 2:
            self._stated = replace(self._stated, width=min(_FILL * line.pitch, self._wavelength))
        band = np.maximum(np.abs(self._stated.response(self._frequencies)), LEAST_GAIN)
        in_band = self._amplitude > _IN_SIGNAL_BAND
        is_within = bool((self._amplitude < _BEYOND_BAND * band)[in_band].all())
        self._keeps_band = is_within and not self._stated.is_ideal
        if self._keeps_band:
            self._amplitude = band

    def blind(self) -> Transducer:
        """Return the transducer that is fitted together with an image."""
        first = self._first_look
        leading = first.costs.argmin()
        if not self._keeps_band and not self.is_trusted and self._shows_points(first.images[leading]):
            self._amplitude = for_points(self._amplitude)
            self._keeps_band = True
        second = self._fit(_CHOICE, first.responses, part_of(self._progress, *_PROGRESS))
        best = self._likeliest(second)[None]
        detectors = self._scan.detectors
        is_timed = detectors.has_opposing_views or bool(detectors.circle and detectors.coverage > _TIMING_ARC)
        rest = part_of(self._progress, _PROGRESS[1], 1)
        response = self._fit(_REFINEMENT, best, rest, is_timed=is_timed).responses[0]
        return self._transducer(response if is_timed else centred(response))

    def _likeliest(self, fitted: Fitted) -> Floats:
        """Return the response of least cost, allowing for the signs of a positive object in its image.

        A large disc's edges cost about as much inverted. That they rise toward its middle tells the polarity.
        If the opposite one comes close even so, that is noted among the `doubts`.
        """
        scan = self._scan

        def score(number: int) -> float:
            acquisition = replace(scan.acquisition, transducer=self._transducer(fitted.responses[number]))
            evidence = bright_phase(equalised(self._frame, acquisition), scan)
            likelihood = (evidence * phase_shift(WAVE_PHASE[acquisition.waves])).real
            return math.log(fitted.costs[number] or 1) - _EVIDENCE_WEIGHT * min(likelihood, _UPRIGHT)

        contenders = np.flatnonzero(fitted.costs <= _CONTENDING * fitted.costs.min())
        scores = np.array([score(number) for number in contenders.tolist()])
        close = fitted.responses[contenders[scores < scores.min() + _POLARITY_MARGIN]]
        best: Floats = fitted.responses[contenders[scores.argmin()]]
        correlations = (close @ best.conj()).real / (np.linalg.norm(close, axis=1) * np.linalg.norm(best))
        self.doubts = (DOUBTFUL_POLARITY,) if (correlations < _OPPOSITE).any() else ()
        return best

    @cached_property
    def _first_look(self) -> Fitted:
        return self._fit(
            _FIRST_LOOK, first_responses(self._amplitude), part_of(self._progress, 0, _PROGRESS[0])
        )

    @property
    def is_trusted(self) -> bool:
        """Whether a first fit explains the scan well enough for its cost to tell responses apart."""
        return bool(self._first_look.residuals.min() < TRUSTED_RESIDUAL)

    def _problem(self, trial: _Trial) -> LeastSquares:
        acquisition = replace(self._scan.acquisition, transducer=self._transducer(self._amplitude))
        problem = LeastSquares.of(self._frame, acquisition, self._grid(trial), self._device, _LEAST_DAMPING)
        return problem.of_detectors(spread_over(len(self._frame), trial.detectors))

    def _fit(self, trial: _Trial, starts: Floats, progress: Progress, *, is_timed: bool = False) -> Fitted:
        """Fit from the phases of some `starts`, and the first amplitude."""
        schedule = replace(
            trial.schedule,
            delay_penalty=0 if is_timed or self._scan.detectors.has_opposing_views else _DELAY_PENALTY,
            fits_amplitude=trial.schedule.fits_amplitude and not self._keeps_band,
        )
        problem = self._problem(trial)
        starts = self._amplitude * np.exp(1j * np.angle(starts))
        fit = ResponseFit(problem, self._frame, self._frequencies, self._amplitude, starts, schedule)
        return fit.run(progress)

    def _shows_points(self, image: Floats) -> bool:
        """Tell whether the bright parts of the first fit's `image` are each about a wavelength across."""
        labels, count = scipy.ndimage.label(image > _BRIGHT * image.max(), np.ones((3, 3)))
        if not count:
            return False
        areas = np.bincount(labels.ravel())[1:]
        energies = np.bincount(labels.ravel(), image.ravel() ** 2)[1:]
        typical_pixels = math.exp(np.average(np.log(areas), weights=energies))
        return typical_pixels * self._grid(_FIRST_LOOK).pixel_size ** 2 < _POINT_AREA * self._wavelength**2

    @property
    def _wavelength(self) -> float:
        return self._scan.sound_speed / float(np.average(self._frequencies, weights=self._amplitude**2))

    def _grid(self, trial: _Trial) -> Grid:
        region = self._region
        half_waves = self._scan.sound_speed / 2 / self._frequencies[1:]
        amplitude = self._amplitude[1:] / self._amplitude[1:].max()
        finest = half_waves[amplitude >= trial.gain].min()
        coarsest = self._wavelength / (2 * _LEAST_BAND)
        side = math.sqrt(region.size) * region.pixel_size
        size = max(min(side / trial.pixels, coarsest), finest, side / _MOST_PIXELS)
        return rescaled(region, size / region.pixel_size)

    def _transducer(self, response: Floats) -> Transducer:
        pulse = np.fft.fftshift(np.fft.irfft(response))
        pulse *= tukey(len(pulse), _PULSE_TAPER, periodic=True)
        impulse_response = ImpulseResponse(tuple(pulse), self._scan.sampling_rate, len(pulse) // 2)
        return replace(self._stated, impulse_response=impulse_response)
