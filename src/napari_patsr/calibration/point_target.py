"""A transducer's impulse response, measured on a scan of a point target.

Every detector records the same pulse, ``W(k) T(k) D(k) H(k)``, at its own delay. W is the wave's own
spectrum, ik for a spherical wave and √(ik) for a cylindrical one; T is the target's, D the directivity of a
flat face, and H the response. The pulses are aligned and averaged, and W T D is divided out.
"""

import logging
import math
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
import scipy

from ..core.acquisition import Waves
from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.impulse_response import envelope
from ..core.options import Option, Options
from ..core.progress import Progress, ignore
from ..core.scan import Scan, require_scan
from ..core.stacks import representative
from ..core.traces import detrended
from ..core.transducer import Transducer
from ..core.units import WIDTH
from ..signals.analytic import AnalyticSignals
from ..signals.artefacts import normalised, summed_frame
from ..signals.peaks import vertex
from ..signals.pulse import pulse_window
from .cleaning import clean

# All are judgements, tried on the points of tests/calibration/test_point_target.py and on the measured one.
_FEWEST_TRACES = 4
_LONGEST_WAVE = 1 / 16  # of the record; what is slower is drift
_SEARCH_PIXELS = 96  # along a side of the grid on which the point is first looked for
_SEARCH_TRACES = 64
_QUORUM = 0.4  # of the traces must have their strongest pulse from the point,
_TOLERANCE = 2  # to within so many wavelengths
_WINDOW = 24  # wavelengths of each trace are kept on either side of that
_FACING = math.cos(math.radians(15))  # Detectors that face the point this well are used,
_FEWEST_FACING = 16  # or else so many of those that face it best.
_CLIPPED_LEVEL = 0.98  # of the greatest value of any trace: above it, a flat top is the digitiser's limit
_FLAT_TOPS = 3  # traces that must have one, as rounding gives a few too
_ALIGNMENTS = 3
_UPSAMPLING = 4  # of the cross-correlations, before a parabola is fitted to their peaks
_LEAST_SHARE = 0.5  # of the traces' sound must be in their average pulse,
_MOST_TIME_BANDWIDTH = 3  # whose duration times its bandwidth is no more than this,
_SPREAD = 0.05  # each taken without this share of the energy at either end
_SAFE_SHARE = 0.8  # Simulated points hold over 0.99; vessels and discs that passed for one, 0.54 to 0.64.
_FAINTEST = 1e-3  # of the peak power: what is fainter is taken for echoes and other sources
_NOISE_MARGIN = 2  # power counts above so many times the noise's
_LOWEST = 0.05  # of the strongest frequency: under it, the wave is too weak to be divided out
_LEAST_GAIN = 0.1  # and so are the target and the face under this gain
_SAFE_GAIN = 0.2  # theirs at the band's upper edge, under which the edge may be their own


@dataclass(frozen=True)
class PointTargetOptions(Options):
    """The options of `measure_transducer`."""

    diameter: Annotated[
        float,
        Option(
            "Target's diameter",
            "Of the bead or the thread; 0 is a point",
            WIDTH,
            noun="target's diameter",
            flag="--target-diameter",
            step=0.01,
        ),
    ] = 0.0
    waves: Annotated[
        Waves | None,
        Option(
            "Target",
            "3 for a bead, whose wave is spherical; 2 for a long thread across the plane",
            noun="target's kind of waves",
            unset="as the scan's waves",
            flag="--target-waves",
            labels={3: "a bead", 2: "a long thread"},
        ),
    ] = None


class Measurement(NamedTuple):
    """A measured transducer, and the evidence for it.

    Attributes
    ----------
    traces, clipped
        How many were averaged, and how many were left out as clipped.
    share
        Of the averaged traces' sound, that is in their common pulse.
    is_blurred
        Whether the target's size or the faces' width leaves too little of the band's upper edge to restore.
    """

    transducer: Transducer
    traces: int
    clipped: int
    share: float
    is_blurred: bool

    @property
    def cautions(self) -> list[str]:
        """What may have spoilt the measurement, a sentence each."""
        cautions = [f"{self.clipped} clipped traces were left out: lower the gain."] if self.clipped else []
        if self.share < _SAFE_SHARE:
            cautions.append(
                f"The pulse is only {self.share:.0%} of the sound: is the target one small point?"
            )
        if self.is_blurred:
            cautions.append("The band may be wider than this: use a smaller target, facing the detectors.")
        return cautions

    def __str__(self) -> str:
        return " ".join([f"Measured on {self.traces} traces.", *self.cautions])


def measure_transducer(
    scan: Scan, *, diameter: float = 0.0, waves: Waves | None = None, progress: Progress | None = None
) -> Transducer:
    """Measure a transducer's impulse response on a scan of one small target.

    The radius, the sound speed and the time offset need be only roughly right. Bad channels, clipped traces
    and weaker sources are left out. Time zero is the peak of the envelope, as a delay cannot be told from a
    distance: focus a scan after giving it this response.

    Parameters
    ----------
    scan
        Best as it was read: the response is that of its signals as they are. A stack's frames are averaged.
        If its transducer has a width, that is kept, and its directivity is divided out.
    diameter
        Of the target, in metres, whose own spectrum is then divided out. Left in, it lowers the gain by a
        tenth where the diameter is a third of the wavelength, and to nothing at 1.2 to 1.4 wavelengths.
    waves
        3 for a bead, and 2 for a long thread across the plane. By default the scan's, or else 3.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    Transducer
        With the rig's band, phase and polarity.

    Raises
    ------
    PatsrError
        If no single point stands out, or its pulse is clipped in nearly every trace.

    References
    ----------
    Diebold, Sun and Khan, Phys. Rev. Lett. 67, 3384 (1991), for the waves of spheres and cylinders.

    Examples
    --------
    >>> bead = pat.Image(np.ones((1, 1)), pat.Grid((1, 1), 20e-6, (2e-3, 1e-3)))
    >>> scan = pat.simulate(bead, pat.Ring(20e-3, 32), transducer=pat.Transducer(3e6), waves=3)
    >>> round(pat.measure_transducer(scan).center_frequency, -5)
    3000000.0
    """
    measurement = measure_on_point(scan, PointTargetOptions.among(locals()), progress or ignore)
    if measurement.cautions:
        logging.getLogger("napari_patsr").warning("%s", measurement)
    return measurement.transducer


def measure_on_point(scan: Scan, options: PointTargetOptions, progress: Progress) -> Measurement:
    """Do what `measure_transducer` does, and tell which traces served."""
    require_scan(scan)
    summed = summed_frame(scan)
    # The phase stays as it is, for the response is to hold it.
    cleaned = clean(representative(scan, summed).restated(transducer=None, waves=3), phase=0, device="cpu")
    frame = normalised(cleaned.signals)
    detectors = cleaned.detectors
    if len(frame) < _FEWEST_TRACES:
        raise PatsrError(f"Measuring a response takes {_FEWEST_TRACES} traces or more, not {len(frame)}.")
    progress(0.2)
    start, end = scan.reach
    signals = AnalyticSignals.of(frame, start, scan.sample_length, _LONGEST_WAVE * (end - start))
    arrivals = signals.travel[np.hypot(*signals.traces).argmax(axis=1)]
    point, paths = _located(arrivals, detectors.positions, signals.wavelength)
    progress(0.6)

    on_time = np.abs(arrivals - paths) < _TOLERANCE * signals.wavelength
    _require_point(on_time.mean() >= _QUORUM)
    clipped = on_time & _is_clipped(summed[np.isin(scan.detectors.channels, detectors.channels)])
    towards = point - detectors.positions
    cosines = np.abs((towards * detectors.normals).sum(axis=1)) / np.hypot(*towards.T)
    chosen = _best_facing(np.flatnonzero(on_time & ~clipped), cosines)
    reach = math.ceil(_WINDOW * signals.wavelength / scan.sample_length)
    pulses = _aligned(frame[chosen], (paths[chosen] - start) / scan.sample_length, reach)
    progress(0.9)

    pulse, explained = _averaged(pulses)
    share = explained / max(_sound_in(frame[chosen]), explained)
    _require_point(share > _LEAST_SHARE and _time_bandwidth(pulse) < _MOST_TIME_BANDWIDTH)
    width = scan.transducer.width if scan.transducer else 0.0
    wavenumbers = math.tau * np.fft.rfftfreq(len(pulse), scan.sample_length)
    waves = options.waves or scan.waves or 3
    sines = np.sqrt(np.maximum(1 - cosines[chosen, None] ** 2, 0))
    directivity = np.sinc(wavenumbers * width * sines / math.tau).mean(axis=0)
    losses = directivity * _target_spectrum(wavenumbers * options.diameter / 2, waves)
    response = _deconvolved(pulse, losses, waves)
    peak = int(np.clip(envelope(response).argmax(), 1, len(response) - 2))
    zero = peak + vertex(*envelope(response)[peak - 1 : peak + 2])
    transducer = Transducer.measured(response, scan.sampling_rate, zero, width)
    edge = math.tau * transducer.top(0.5) / scan.sound_speed
    is_blurred = bool(losses[wavenumbers <= edge].min() < _SAFE_GAIN)
    return Measurement(transducer, len(chosen), int(clipped.sum()), share, is_blurred)


def _require_point(holds: bool) -> None:
    if not holds:
        raise PatsrError(
            "No single point target stands out in this scan. Scan one bead or thread that is much smaller "
            "than a wavelength, or estimate the transducer from this scan instead."
        )


def _located(arrivals: Floats, positions: Floats, wavelength: float) -> tuple[Floats, Floats]:
    """Return the point that explains most of the `arrivals`, and its path to each detector.

    The paths may all be longer or shorter than the distances, which absorbs a wrong radius or time offset.
    """
    some = slice(None, None, math.ceil(len(positions) / _SEARCH_TRACES))
    reach = np.abs(np.median(arrivals)) + np.ptp(positions, axis=0).max() / 2
    steps = np.linspace(-reach, reach, _SEARCH_PIXELS)
    points = positions.mean(axis=0) + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    delays = np.sort(arrivals[some] - scipy.spatial.distance.cdist(points, positions[some]))
    # The tightest run of delays that holds a quorum: least quantile of squares.
    quorum = max(math.ceil(_QUORUM * delays.shape[1]), _FEWEST_TRACES)
    spreads = delays[:, quorum - 1 :] - delays[:, : 1 - quorum]
    best, first = np.unravel_index(spreads.argmin(), spreads.shape)
    guess = np.append(points[best], delays[best, first + quorum // 2]) / wavelength

    def misses(place: Floats) -> Floats:
        return np.asarray(
            np.hypot(*(place[:2] - positions / wavelength).T) + place[2] - arrivals / wavelength
        )

    place = scipy.optimize.least_squares(misses, guess, loss="arctan", f_scale=_TOLERANCE).x
    return place[:2] * wavelength, arrivals + misses(place) * wavelength


def _is_clipped(traces: Floats) -> Floats:
    centred = traces - np.median(traces, axis=1, keepdims=True)
    clipped = np.zeros(len(traces), bool)
    for side in (centred, -centred):
        extremes = side.max(axis=1)
        is_high = extremes > _CLIPPED_LEVEL * extremes.max()
        is_flat = (side == extremes[:, None]).sum(axis=1) > 1
        if (is_high & is_flat).sum() >= _FLAT_TOPS:
            clipped |= is_high
    return clipped


def _best_facing(usable: Floats, cosines: Floats) -> Floats:
    """Return the `usable` traces whose faces blur the pulse least."""
    if len(usable) < _FEWEST_TRACES:
        raise PatsrError("The target's pulse is clipped in nearly every trace. Scan it at a lower gain.")
    count = max(np.count_nonzero(cosines[usable] > _FACING), _FEWEST_FACING)
    return np.asarray(usable[np.argsort(-cosines[usable])[:count]])


def _aligned(traces: Floats, places: Floats, reach: int) -> Floats:
    """Return `reach` samples on either side of each trace's pulse, which is near its one of `places`."""
    starts = np.clip(np.rint(places).astype(int), 0, traces.shape[1] - 1)
    padded = np.pad(traces.astype(float), ((0, 0), (reach, reach)))
    cut = np.take_along_axis(padded, starts[:, None] + np.arange(2 * reach), axis=1)
    spectra = np.fft.rfft(detrended(cut))
    cycles = np.fft.rfftfreq(2 * reach)
    lags = np.fft.fftfreq(2 * reach * _UPSAMPLING) * 2 * reach
    is_near = np.abs(lags) < 2 * _TOLERANCE / _WINDOW * reach
    template = spectra[np.argsort(cut.std(axis=1))[len(cut) * 3 // 4]]  # strong, and yet no outlier
    for _ in range(_ALIGNMENTS):
        correlations = np.fft.irfft(spectra * template.conj(), len(lags))
        peaks = np.where(is_near, correlations, -np.inf).argmax(axis=1)
        around = np.take_along_axis(correlations, (peaks[:, None] + (-1, 0, 1)) % len(lags), axis=1)
        delays = lags[peaks] + np.array([vertex(*three) for three in around]) / _UPSAMPLING
        spectra = spectra * np.exp(1j * math.tau * cycles * delays[:, None])
        template = spectra.mean(axis=0)
    return np.fft.irfft(spectra)


def _averaged(pulses: Floats) -> tuple[Floats, float]:
    """Return the `pulses`' interquartile mean less its noise, and how much of their energy it explains."""
    rough = np.median(pulses, axis=0)
    rough *= pulse_window(rough, faintest=_FAINTEST)
    heights = pulses @ rough / (rough @ rough)
    scaled = pulses[heights > 0] / heights[heights > 0, None]
    quarter = len(scaled) // 4
    pulse = np.sort(scaled, axis=0)[quarter : len(scaled) - quarter].mean(axis=0)
    window = pulse_window(pulse, faintest=_FAINTEST)
    scatter = np.abs(np.fft.rfft((scaled - pulse) * window)) ** 2
    # The median of an exponential distribution is its mean times ln 2.
    noise = np.median(scatter, axis=0) / math.log(2) / len(scaled)
    spectrum = np.fft.rfft(pulse * window)
    power = scipy.ndimage.uniform_filter1d(np.abs(spectrum) ** 2, 3)
    pulse = np.fft.irfft(spectrum * np.maximum(1 - _NOISE_MARGIN * noise / (power + 1e-30), 0))
    # A wave has no mean, and dividing by ik would integrate one. It is mostly distortion of the strong parts.
    pulse *= window
    strength = envelope(pulse) * window
    return pulse - pulse.sum() * strength / strength.sum(), float(heights @ heights * (rough @ rough))


def _sound_in(traces: Floats) -> float:
    """Return the energy of `traces` less that of their noise, which most samples hold alone."""
    power = np.square(traces, dtype=float)
    noise = np.median(power, axis=1) / scipy.special.chdtri(1, 0.5)
    return float(power.sum() - noise.sum() * power.shape[1])


def _time_bandwidth(pulse: Floats) -> float:
    """Return a pulse's duration times its bandwidth: about 1 for one pulse, and more for several."""
    spreads = []
    for values in (pulse, np.abs(np.fft.rfft(pulse))):
        energy = np.cumsum(values**2)
        spreads.append(np.ptp(energy.searchsorted(energy[-1] * np.array([_SPREAD, 1 - _SPREAD]))))
    return float(math.prod(spreads) / len(pulse))


def _target_spectrum(radians: Floats, waves: Waves) -> Floats:
    """Return the spectrum of a uniform sphere or cylinder, given the wavenumbers times its radius."""
    radians = np.maximum(radians, 1e-9)
    if waves == 2:
        return np.asarray(2 * scipy.special.j1(radians) / radians)
    return np.asarray(3 * scipy.special.spherical_jn(1, radians) / radians)


def _deconvolved(pulse: Floats, losses: Floats, waves: Waves) -> Floats:
    """Return `pulse` without the wave's own spectrum and the `losses`."""
    spectrum = np.fft.rfft(pulse)
    exponent = (waves - 1) / 2
    wave = (1j * np.arange(len(spectrum)) / max(int(np.abs(spectrum).argmax()), 1)) ** exponent
    spectrum *= wave.conj() / np.maximum(np.abs(wave) ** 2, _LOWEST ** (2 * exponent))
    spectrum *= losses / np.maximum(losses**2, _LEAST_GAIN**2)
    response = np.fft.irfft(spectrum)
    during = np.flatnonzero(pulse)
    response = response[during[0] : during[-1] + 1]
    ends = np.linspace(response[0], response[-1], len(response))
    return np.asarray(response - ends)
