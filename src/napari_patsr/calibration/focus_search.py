"""The search for focus: sinogram symmetry proposes radii, half-ring coherence ranks them, one is refined."""

import cmath
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..signals.analytic import AnalyticSignals
from ..signals.peaks import peaks, vertex
from .half_ring_coherence import HalfImages, HalfRings
from .sinogram_symmetry import symmetry_curve

# All of these were set by trial, on simulated scans and on the measured discs and letter T.
# benchmarks/accuracy.py shows what a change does.

# The range that is searched.
_SEARCHED = (0.3, 3.0)  # times the guess
_NARROWEST_RANGE = 1.02  # its upper end over its lower
PLAUSIBLE = (0.72, 1.36)  # times the guess; outside, an echo is likelier than so bad a guess,
_IMPLAUSIBLE_WEIGHT = 0.5  # and a candidate counts this much
LONGEST_WAVE = 1 / 7  # of the radius; longer waves are mostly drift

# The peaks of the symmetry curve that become candidates.
_CANDIDATES = 10
_PEAKS_PER_CANDIDATE = 4
_PEAK_SPACING = 4  # points of the curve
_LOWEST_PEAK = 0.08  # of the highest
_ENERGY_FLOOR = 0.05  # of the record's, so that a peak in a silent part does not rank first

# When the best candidate is refused.
_LEAST_SIGNIFICANCE = 6.0  # times what chance gives
_STATED_SIGNIFICANCE = 3.0  # the same at one given radius, where chance has no search to pick from
_RIVAL_SCORE = 0.85  # of the best one's
_EQUAL_HEIGHT = 0.8  # Peaks of the symmetry curve within this ratio are equal. Scores come from discs of
_EQUAL_RIVAL_SCORE = 0.7  # different sizes, so such a rival needs only this score.
_FLANK_SCORE = 0.35  # of the best one's; a doubled scan gives a half
_FLANK_WAVELENGTHS = 2.5  # A flank is clear of the middle peak at so many wavelengths,
_FLANK_SHARE = 0.03  # or this share of the radius,
_FLANK_PHASE = 0.7  # and within so many radians of its phase.

# When a candidate is a round object's caustic. Set on the round objects of benchmarks/cleaning.py.
_CAUSTIC_WAVELENGTHS = 1.5  # Within so many of one point lies
_CAUSTIC_SHARE = 0.5  # this share of the half-rings' product.
_TRUE_FOCUS_SCORE = 0.7  # of the caustic's, at least
_TWIN_HEIGHT = 0.3  # of the caustic's on the symmetry curve, at least
_CAUSTIC_PHASE = (0.7, 2.7)  # radians from the true focus's; π/2 in theory, and an echo's is 0 or π

_SHARP_COHERENCE = 0.7  # of the plain band's; above this, the sharp band refines the focus


class FoundFocus(NamedTuple):
    """A focus, and the evidence for it.

    Attributes
    ----------
    path
        How far sound seems to travel from the centre to the detectors.
    coherence
        Of the half-rings there.
    field
        The radius of the disc in which they agree best.
    paths, scores
        The focus curve.
    ambiguity
        The refusal, if another path is as good. In a body that is usual, and a medium settles it.
    """

    path: float
    coherence: complex
    field: float
    paths: Floats
    scores: Floats
    ambiguity: str | None = None

    def require_unambiguous(self) -> None:
        """Refuse a focus that has an equal."""
        if self.ambiguity:
            raise PatsrError(self.ambiguity)


class _Candidate(NamedTuple):
    path: float
    halves: HalfImages
    score: float
    height: float


def ring_signals(traces: Floats, scan: Scan, radius: float, *, sharp: bool = False) -> AnalyticSignals:
    """Return the analytic signals of a `scan`'s `traces`, less what is drift in a ring of this `radius`."""
    start, _ = scan.reach
    return AnalyticSignals.of(traces, start, scan.sample_length, radius * LONGEST_WAVE, sharp=sharp)


def find_focus(frame: Floats, scan: Scan) -> FoundFocus:
    """Find the one path at which a `frame` of `scan` is in focus in water, or refuse."""
    found = best_path(frame, scan)
    found.require_unambiguous()
    return found


def best_path(
    frame: Floats, scan: Scan, *, shift_record: bool = False, spell: Callable[[float], str] = str
) -> FoundFocus:
    """Do what `find_focus` does, but return the better of two equal paths.

    With `shift_record` the radius is held and the record is moved. `spell` words a path for a refusal.
    """
    rings = HalfRings.of(frame, scan.restated(medium=None), shift_record=shift_record)
    guess = scan.detectors.require_circle().radius
    low, high = _searched_range(scan, guess)
    signals = ring_signals(rings.frame, scan, guess)
    paths, sums = symmetry_curve(signals, rings.angles, low, high, rings.fixed_radius)
    heights = np.abs(sums)
    plausible = (paths > PLAUSIBLE[0] * guess) & (paths < PLAUSIBLE[1] * guess)
    weights = np.where(plausible, 1, _IMPLAUSIBLE_WEIGHT)

    candidates = []
    for place in _promising_peaks(signals, paths, heights, weights):
        halves = rings.compare(signals, paths[place])
        score = abs(halves.coherence) * weights[place]
        candidates.append(_Candidate(paths[place], halves, score, heights[place]))
    foci = [one for one in candidates if not _is_caustic(one, candidates, paths, heights, signals.wavelength)]
    ranked = sorted(foci, key=lambda candidate: -candidate.score)
    if not ranked or rings.significance(signals, ranked[0].path, ranked[0].halves) < _LEAST_SIGNIFICANCE:
        raise PatsrError(
            "Autofocus found no focus: opposite detectors agree no better than noise would, so nothing was "
            "changed. Check the span, the sampling rate and that the scan holds an object."
        )
    best = ranked[0]

    field = best.halves.field
    path = _refine(rings, signals, best.path, field)
    sharp = ring_signals(rings.frame, scan, path, sharp=True)
    if abs(rings.compare(sharp, path, field).coherence) > _SHARP_COHERENCE * abs(best.halves.coherence):
        path = _refine(rings, sharp, path, field)
    return FoundFocus(
        path,
        rings.compare(signals, path, field).coherence,
        field,
        paths,
        _focus_curve(paths, heights, candidates, best.score),
        _ambiguity(ranked, signals.wavelength, spell),
    )


def stated_focus(frame: Floats, scan: Scan) -> FoundFocus | None:
    """Return the focus, with no curve, at the scan's own radius and medium, if the half-rings agree."""
    rings = HalfRings.of(frame, scan, shift_record=False)
    radius = scan.detectors.require_circle().radius
    signals = ring_signals(rings.frame, scan, radius)
    halves = rings.compare(signals, radius)
    if rings.significance(signals, radius, halves) < _STATED_SIGNIFICANCE:
        return None
    return FoundFocus(radius, halves.coherence, halves.field, np.empty(0), np.empty(0))


def _searched_range(scan: Scan, guess: float) -> tuple[float, float]:
    start, end = scan.reach
    low = max(_SEARCHED[0] * guess, start)
    high = min(_SEARCHED[1] * guess, end)
    if high < _NARROWEST_RANGE * low:
        raise PatsrError(
            f"The record covers {start * 1e3:.4g} to {end * 1e3:.4g} mm of travel, so it cannot reach "
            f"the centre of a ring of about {guess * 1e3:.4g} mm. "
            "Check the radius, sampling rate and time offset."
        )
    return low, high


def _promising_peaks(signals: AnalyticSignals, paths: Floats, heights: Floats, weights: Floats) -> Floats:
    """Return the places of the symmetry curve's peaks that are worth an image."""
    weighted = heights * weights**2
    places = peaks(weighted, _PEAK_SPACING, _PEAKS_PER_CANDIDATE * _CANDIDATES)
    places = places[heights[places] > _LOWEST_PEAK * heights.max(initial=0)]
    # An echo can be far stronger than the object, so strength alone must not fill the list.
    order = np.argsort(-weighted[places] / _energy_near(signals, paths[places]))
    return np.asarray(places[order[:_CANDIDATES]])


def _energy_near(signals: AnalyticSignals, paths: Floats) -> Floats:
    """Return the energy that arrives within half of each path of it."""
    so_far = np.cumsum(signals.energy)
    before, after = (np.interp(share * paths, signals.travel, so_far) for share in (0.5, 1.5))
    return np.asarray(after - before + _ENERGY_FLOOR * so_far[-1])


def _focus_curve(paths: Floats, heights: Floats, candidates: list[_Candidate], top: float) -> Floats:
    """Return the symmetry curve, scaled to meet each candidate's score, up to the `top` one."""
    in_order = sorted(candidates, key=lambda candidate: candidate.path)
    scales = np.interp(paths, [one.path for one in in_order], [one.score / one.height for one in in_order])
    return np.asarray(np.minimum(heights * scales, top))


def _is_caustic(
    one: _Candidate, candidates: list[_Candidate], paths: Floats, heights: Floats, wavelength: float
) -> bool:
    """Tell whether a candidate is only where one side of a round object collapses to a point.

    That happens twice, the object's radius before the true focus and after it. Passing through a point
    shifts a wave's phase by a quarter of a cycle.
    """

    def is_true_focus(middle: _Candidate) -> bool:
        phase_gap = abs(cmath.phase(one.halves.coherence * middle.halves.coherence.conjugate()))
        twin = np.abs(paths - (2 * middle.path - one.path)) < wavelength / 2
        return bool(
            abs(middle.path - one.path) > wavelength
            and middle.height > one.height
            and middle.score > _TRUE_FOCUS_SCORE * one.score
            and _CAUSTIC_PHASE[0] < phase_gap < _CAUSTIC_PHASE[1]
            and heights[twin].max(initial=0) > _TWIN_HEIGHT * one.height
        )

    near = _CAUSTIC_WAVELENGTHS * wavelength
    return any(map(is_true_focus, candidates)) and one.halves.concentration(near) > _CAUSTIC_SHARE


def _ambiguity(ranked: list[_Candidate], wavelength: float, spell: Callable[[float], str]) -> str | None:
    """Return the refusal of candidates, best first, if two of them are about equal."""
    best = ranked[0]
    others = [other for other in ranked[1:] if abs(other.path - best.path) > wavelength / 2]
    if rivals := _flanks_of_doubled_scan(best, others, wavelength) or _equal_pair(best, others):
        first, second = sorted(rival.path for rival in rivals)
        return (
            f"Autofocus found two equally good answers, {spell(first)} and {spell(second)}, "
            "so nothing was changed. Compare the two by eye, or gate out an echo first."
        )
    return None


def _equal_pair(best: _Candidate, others: list[_Candidate]) -> list[_Candidate]:
    if not others:
        return []
    second = others[0]
    equally_high = _EQUAL_HEIGHT < second.height / best.height < 1 / _EQUAL_HEIGHT
    needed = _EQUAL_RIVAL_SCORE if equally_high else _RIVAL_SCORE
    return [best, second] if second.score > needed * best.score else []


def _flanks_of_doubled_scan(
    best: _Candidate, others: list[_Candidate], wavelength: float
) -> list[_Candidate]:
    """Return the two true foci of a scan with every pulse twice. They flank a false one of twice the score.

    A round object has such flanks too, where it collapses to a point, but their phase is not the middle's.
    """
    clear = min(_FLANK_WAVELENGTHS * wavelength, _FLANK_SHARE * best.path)
    flanks = [
        other
        for other in others[:2]
        if other.score > _FLANK_SCORE * best.score
        and abs(other.path - best.path) > clear
        and abs(cmath.phase(other.halves.coherence / best.halves.coherence)) < _FLANK_PHASE
    ]
    symmetric = len(flanks) == 2 and abs(flanks[0].path + flanks[1].path - 2 * best.path) < wavelength / 2
    return flanks if symmetric else []


def _refine(rings: HalfRings, signals: AnalyticSignals, path: float, field: float) -> float:
    """Return the top of the symmetry curve's peak at `path`, with the wavefronts' curvature from there."""
    near = signals.wavelength / 2
    radius = rings.fixed_radius or path
    paths, sums = symmetry_curve(signals, rings.angles, path - near, path + near, radius, field)
    heights = np.log(np.abs(sums) + 1e-300)
    top = int(heights.argmax())
    if not 0 < top < len(paths) - 1:
        return path
    return float(paths[top] + (paths[1] - paths[0]) * vertex(*heights[top - 1 : top + 2]))
