"""The rig's phase, estimated from a scan that does not state it."""

import cmath
import math
from typing import NamedTuple

import numpy as np
import scipy

from ..core.acquisition import Waves
from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..signals.artefacts import few_traces
from ..signals.filters import WAVE_PHASE
from ..signals.spectrum import sound_share, spectrum_of
from .focus_search import FoundFocus, find_focus, stated_focus
from .polarity import bright_phase

# These were set by trial, with those of focus_search.py.
_NEAR_IDEAL = 8  # degrees: a phase this near that of ideal waves is taken for it
_IDEAL_COHERENCE = 0.6  # a less coherent focus is no sign of a simulation

_COHERENCE_WEIGHT = 8  # a judgement: the half-rings settle the angle unless their coherence is under 0.4
_MOST_AGREEMENT = 0.999  # of the squared coherence, so that its odds stay finite
# For a phase without any focus. Sparse rings gave 1.1 to 5, but noise can give 3, so there must be sound too.
_LEAST_EVIDENCE = 1.5
_LEAST_SOUND = 0.5  # of the power; a judgement

# Simulated lines gave 0.96 or more for ideal 2D waves and up to 0.88 for 3D; measured scans, up to 0.72.
_ONE_SIGNED = 0.93

# A path is near enough to the focus to keep its pulses where, over the band, the phases that the difference
# adds have so long a mean vector, and it is under so many mean wavelengths. Both pass the delays of the
# two-lobed bands of benchmarks/polarity.py.
_NEAR_FOCUS_ALIGNMENT = 0.15
_NEAR_FOCUS_WAVELENGTHS = 0.75


class Phase(NamedTuple):
    """The phase shift to give the signals, and the kind of waves that they then are."""

    shift: float | None
    waves: Waves | None
    no_focus: bool = False  # whether a search for focus failed on the way


def estimate_phase(frame: Floats, scan: Scan) -> Phase:
    """Return the phase shift that makes absorbers bright.

    A ring's is that at its focus, or at the stated radius if that is within about half a wavelength: a
    transducer's delay cannot be told from so small an error. Where the focus is not found, it is that at the
    stated radius if the image is clear enough, and else stays unknown.
    """
    if not scan.detectors.has_opposing_views:
        return _limited_view_phase(frame, scan)
    if scan.medium and (stated := stated_focus(frame, scan)):
        return phase_at(stated, frame, scan)
    scan = scan.restated(medium=None)
    try:
        focus = find_focus(frame, scan)
    except PatsrError:
        return _phase_without_focus(frame, scan)._replace(no_focus=True)
    focused = scan.restated(detectors=scan.detectors.with_radius(focus.path))
    phase = phase_at(focus, frame, focused)
    if phase.shift is None or (phase.waves and phase.shift % 180 == 0):  # ideal waves have no delay
        return phase
    return phase._replace(shift=_rounded(phase.shift + _shift_off_focus(focus, frame, scan)))


def phase_at(focus: FoundFocus, frame: Floats, focused: Scan) -> Phase:
    """Return the phase shift of a scan that is at its `focus`. The half-rings give it to within 180°."""
    degrees = _degrees_at(focus, frame, focused)
    is_like_2d = abs(focus.coherence) > _IDEAL_COHERENCE and abs(degrees % 180 - WAVE_PHASE[2]) < _NEAR_IDEAL
    return _beyond_waves(degrees, focused.waves or (2 if is_like_2d else None))


def phase_on_focusing(focus: FoundFocus, frame: Floats, scan: Scan, focused: Scan) -> Phase:
    """Return the phase shift to give a `scan` as it becomes the `focused` one.

    A stated phase is kept. But what `estimate_phase` added for a radius just off the focus is taken back.
    """
    if scan.phase is None:
        return phase_at(focus, frame, focused)
    stated = Phase(scan.phase, scan.waves)
    if not scan.cleaned or scan.acquisition.impulse_response:
        return stated
    added = _shift_off_focus(focus, frame, scan)
    if abs(added) < 2 * _NEAR_IDEAL:
        return stated
    left = _degrees_at(focus, frame, focused) - WAVE_PHASE[scan.waves]
    was_added = abs((left + added + 180) % 360 - 180) < _NEAR_IDEAL
    return stated._replace(shift=_rounded(-added)) if was_added else stated


def _degrees_at(focus: FoundFocus, frame: Floats, focused: Scan) -> float:
    """Return the likeliest phase, given the half-rings' coherence and the signs of a positive object."""
    evidence = bright_phase(frame, focused, focus.field)
    angles = cmath.phase(focus.coherence) / 2 + np.radians(np.arange(360))
    agreed = min(abs(focus.coherence) ** 2, _MOST_AGREEMENT)
    log_likelihoods = (evidence * np.exp(-1j * angles)).real
    log_likelihoods += _COHERENCE_WEIGHT * agreed / (1 - agreed) * np.cos(2 * np.radians(np.arange(360)))
    return math.degrees(angles[log_likelihoods.argmax()])


def _phase_without_focus(frame: Floats, scan: Scan) -> Phase:
    if stated := stated_focus(frame, scan):
        return phase_at(stated, frame, scan)
    # The half-rings of a sparse array may not agree, though its image is clear enough.
    evidence = bright_phase(frame, scan) if sound_share(frame) > _LEAST_SOUND else 0
    if abs(evidence) < _LEAST_EVIDENCE:
        return Phase(None, scan.waves)
    return _beyond_waves(math.degrees(cmath.phase(evidence)), scan.waves)


def _shift_off_focus(focus: FoundFocus, frame: Floats, scan: Scan) -> float:
    """Return the further shift that a scan needs at its stated radius, or 0 if that is far from focus."""
    frequencies, power = (values[1:] for values in spectrum_of(scan, frame))
    cycles = frequencies * (focus.path - scan.detectors.require_circle().radius) / scan.sound_speed
    shares = power / frequencies  # of the image's energy
    mean = complex(np.average(np.exp(-2j * np.pi * cycles), weights=shares))
    is_near = abs(np.average(cycles, weights=shares)) < _NEAR_FOCUS_WAVELENGTHS
    return math.degrees(cmath.phase(mean)) if is_near and abs(mean) > _NEAR_FOCUS_ALIGNMENT else 0


def _limited_view_phase(frame: Floats, scan: Scan) -> Phase:
    if scan.waves != 3 and abs(sign := _sign_of_means(frame)) > _ONE_SIGNED:
        return Phase(180.0 if sign < 0 else 0.0, 2)
    return _beyond_waves(math.degrees(cmath.phase(bright_phase(frame, scan))), scan.waves)


def _sign_of_means(frame: Floats) -> float:
    """Return about 1 for 2D waves on ideal detectors, −1 for their negative, and less for any other signals.

    The half-integral of such a trace is the source's mean over circles, which is never negative. That of 3D
    waves, or of what a transducer passes, swings both ways. Neither sound speed nor geometry comes in.
    """
    samples = frame.shape[1]
    kernel = np.diff(np.sqrt(np.arange(samples + 1)))
    spectra = scipy.fft.rfft(few_traces(frame), 2 * samples) * scipy.fft.rfft(kernel, 2 * samples)
    means = scipy.fft.irfft(spectra)[:, :samples]
    return float((means * np.abs(means)).sum() / ((means**2).sum() or 1))


def _beyond_waves(degrees: float, waves: Waves | None) -> Phase:
    """Return the shift that is left once that of the waves themselves is set aside."""
    shift = degrees - WAVE_PHASE[waves]
    if waves is not None and abs((shift + 90) % 180 - 90) < _NEAR_IDEAL:
        shift = 180 * round(shift / 180)
    return Phase(_rounded(shift), waves)


def _rounded(degrees: float) -> float:
    return round((degrees + 90) % 360 - 90, 1)
