"""The rig's phase, estimated from a scan that does not state it."""

import cmath
import math
from typing import NamedTuple

import numpy as np

from ..core.acquisition import Waves
from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..reconstruction.field_of_view import default_grid
from ..signals.analytic import AnalyticSignals
from ..signals.filters import WAVE_PHASE
from ..signals.spectrum import is_broadband
from .focus_search import Found, find_focus

_DARK = -0.1


class Phase(NamedTuple):
    """The turn to give the signals, and the kind of waves that they then are."""

    shift: float | None
    waves: Waves | None


def estimate_phase(frame: Floats, scan: Scan) -> Phase:
    """Return the turn that makes absorbers bright. Where a scan has no focus, the turn stays unknown."""
    if scan.detectors.has_opposing_views:
        try:
            return phase_at(find_focus(frame, scan), scan)
        except PatsrError:
            return Phase(None, scan.waves)
    # Without opposite views, take the turn that gives the image its greatest third moment.
    grid = default_grid(scan, pixels=256)
    pulses = AnalyticSignals.of(frame, scan.reach[0], scan.sample_length, 64 * grid.pixel_size, sharp=True)
    image = pulses.image(grid, scan.detectors.positions)
    degrees = math.degrees(cmath.phase((image * np.abs(image) ** 2).sum()))
    # A limited view makes that rough, but no transducer passes the longest waves as a 2D simulation does.
    if scan.waves != 3 and abs(degrees % 180 - WAVE_PHASE[2]) < 35 and is_broadband(scan, frame):
        return Phase(180.0 * (degrees < 0), 2)
    return _settle(degrees, scan)


def phase_at(focus: Found, scan: Scan) -> Phase:
    """Return the turn that a `focus` implies.

    The halves give it to within half a turn. Pressure signals need 0° to 90°, so that side is taken
    unless the image is then clearly darker than it is bright.
    """
    degrees = (math.degrees(cmath.phase(focus.coherence)) / 2 + 45) % 180 - 45
    if brightness((focus.image * cmath.exp(-1j * math.radians(degrees))).real) < _DARK:
        degrees += 180
    return _settle(degrees, scan, ideal=abs(focus.coherence) > 0.6)


def brightness(image: Floats) -> float:
    """Return a score that is positive if an image's objects are bright, and changes sign with the image.

    A transducer passes only an object's edges, which swing both ways. Weighting the spectrum to long
    waves fills a small object in again. A large one stays hollow, but its steepest slopes rise inward.
    """
    cycles = np.fft.fftfreq(len(image), 1 / len(image))
    filled = np.fft.ifft2(np.fft.fft2(image) / (np.hypot(cycles, cycles[:, None]) + 8) ** 2).real
    slopes = np.array(np.gradient(image))
    places = np.indices(image.shape, float)
    steepness = np.hypot(*slopes)
    places -= np.average(places, axis=(1, 2), weights=steepness**5, keepdims=True)
    inward = -(steepness**4 * (slopes * places).sum(axis=0)).sum() / (steepness**5 * np.hypot(*places)).sum()
    return float((filled**5).sum() / (np.abs(filled) ** 5).sum() + 2 * inward)


def _settle(degrees: float, scan: Scan, *, ideal: bool = True) -> Phase:
    waves = scan.waves
    if waves is None and ideal and abs(degrees % 180 - WAVE_PHASE[2]) < 8:
        waves = 2  # what a 2D simulation looks like
    shift = degrees - WAVE_PHASE[waves]
    if waves is not None and abs((shift + 90) % 180 - 90) < 8:
        shift = 180 * round(shift / 180)
    return Phase(round((shift + 90) % 360 - 90, 1), waves)
