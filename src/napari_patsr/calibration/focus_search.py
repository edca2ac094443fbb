"""The search for focus: the sinogram proposes, images judge, and the winner is refined."""

import cmath
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.scan import Scan
from ..signals.analytic import AnalyticSignals
from .half_ring_coherence import Agreement, HalfRings
from .sinogram_symmetry import peaks, symmetry_curve

_WIDEST = (0.3, 3.0)  # the range searched, over the guess
_NEAR = (0.72, 1.36)  # beyond this a candidate counts half, as an echo is likelier than so bad a guess
_LONGEST = 1 / 7  # of the radius; longer waves are mostly drift
_CANDIDATES = 10
_SIGNIFICANT = 6.0


class Found(NamedTuple):
    """A focus, as the path from the centre to the detectors, and the evidence for it."""

    path: float
    coherence: complex
    image: Floats
    paths: Floats
    scores: Floats


class _Candidate(NamedTuple):
    path: float
    agreement: Agreement
    score: float
    height: float


def find_focus(
    frame: Floats, scan: Scan, *, shift_record: bool = False, spell: Callable[[float], str] = str
) -> Found:
    """Find the path at which a `frame` of `scan` is in focus, or refuse.

    With `shift_record` the radius is held and the record is moved. `spell` words a path for a refusal.
    """
    halves = HalfRings.of(frame, scan, shift_record=shift_record)
    guess = scan.detectors.require_circle().radius
    start, end = scan.reach
    low = max(_WIDEST[0] * guess, start)
    high = min(_WIDEST[1] * guess, end)
    if high < 1.02 * low:
        raise PatsrError(
            f"The record covers {start * 1e3:.4g} to {end * 1e3:.4g} mm of travel, so it cannot reach "
            f"the centre of a ring of about {guess * 1e3:.4g} mm. "
            "Check the radius, sampling rate and time offset."
        )
    pulses = AnalyticSignals.of(halves.frame, start, scan.sample_length, guess * _LONGEST)
    paths, sums = symmetry_curve(pulses, halves.angles, low, high, halves.fixed_radius)
    heights = np.abs(sums)
    trust = np.where((paths > _NEAR[0] * guess) & (paths < _NEAR[1] * guess), 1, 0.5)
    places = peaks(heights * trust**2, 4, 4 * _CANDIDATES)
    places = places[heights[places] > 0.08 * heights.max(initial=0)]
    # An echo can be far louder than the object, so loudness alone must not fill the list.
    places = places[np.argsort(-(heights * trust**2)[places] / _loudness(pulses, paths[places]))][
        :_CANDIDATES
    ]

    candidates = []
    for place in places:
        agreement = halves.agreement(pulses, paths[place])
        candidates.append(
            _Candidate(paths[place], agreement, abs(agreement.coherence) * trust[place], heights[place])
        )
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    if not ranked or halves.significance(pulses, ranked[0].path, ranked[0].agreement) < _SIGNIFICANT:
        raise PatsrError(
            "Autofocus found no focus: opposite detectors agree no better than noise would, so nothing was "
            "changed. Check the span, the sampling rate and that the scan holds an object."
        )
    _require_winner(ranked, pulses.wavelength, spell)
    best = ranked[0]

    # The curve between the candidates is the sinogram's, scaled to meet the images' verdicts.
    order = np.argsort(places)
    scales = np.array([candidate.score for candidate in candidates]) / heights[places]
    scores = np.minimum(heights * np.interp(paths, paths[places[order]], scales[order]), best.score)

    field = best.agreement.field
    path = _refine(halves, pulses, best.path, field)
    sharp = AnalyticSignals.of(halves.frame, start, scan.sample_length, path * _LONGEST, sharp=True)
    if abs(halves.agreement(sharp, path, field).coherence) > 0.7 * abs(best.agreement.coherence):
        path = _refine(halves, sharp, path, field)
    grid = best.agreement.grid
    image = halves.image(pulses, path, grid) * np.exp(
        -((np.hypot(grid.x, grid.y[:, None]) / (1.5 * field)) ** 4)
    )
    return Found(path, halves.agreement(pulses, path, field).coherence, image, paths, scores)


def _loudness(pulses: AnalyticSignals, paths: Floats) -> Floats:
    """Return the energy that arrives within half of each path of it."""
    held = np.cumsum(np.einsum("pds,pds->s", pulses.traces, pulses.traces), dtype=float)
    travel = pulses.start + pulses.step * np.arange(len(held))
    return np.asarray(
        np.interp(1.5 * paths, travel, held) - np.interp(0.5 * paths, travel, held) + 0.05 * held[-1]
    )


def _require_winner(ranked: list[_Candidate], wavelength: float, spell: Callable[[float], str]) -> None:
    """Refuse candidates, best first, of which two are about equal."""
    best = ranked[0]
    others = [other for other in ranked[1:] if abs(other.path - ranked[0].path) > wavelength / 2]
    rivals = []
    if others:
        # Scores come from discs of different sizes, so an equal peak in the sinogram lowers the bar.
        level = 0.8 < others[0].height / best.height < 1.25
        rivals = [best, others[0]] if others[0].score > (0.7 if level else 0.85) * best.score else []
    # If every pulse is there twice, the two true foci flank a false one that is twice as strong. A round
    # object has such flanks too, where it collapses to a point, but their phase is not the middle one's.
    flanks = [
        other
        for other in others[:2]
        if other.score > 0.35 * best.score
        and abs(other.path - best.path) > min(2.5 * wavelength, 0.03 * best.path)  # clear of the middle peak
        and abs(cmath.phase(other.agreement.coherence / best.agreement.coherence)) < 0.7
    ]
    if len(flanks) == 2 and abs(flanks[0].path + flanks[1].path - 2 * best.path) < wavelength / 2:
        rivals = flanks
    if rivals:
        first, second = sorted(rival.path for rival in rivals)
        raise PatsrError(
            f"Autofocus found two equally good answers, {spell(first)} and {spell(second)}, "
            "so nothing was changed. Compare the two by eye, or gate out an echo first."
        )


def _refine(halves: HalfRings, pulses: AnalyticSignals, path: float, field: float) -> float:
    """Return the top of the mirror curve's peak at `path`, with the curvature taken from there."""
    near = pulses.wavelength / 2
    paths, sums = symmetry_curve(
        pulses, halves.angles, path - near, path + near, halves.fixed_radius or path, field
    )
    heights = np.log(np.abs(sums) + 1e-300)
    top = int(heights.argmax())
    if not 0 < top < len(paths) - 1:
        return path
    before, here, after = heights[top - 1 : top + 2]
    return float(paths[top] + (paths[1] - paths[0]) * (after - before) / (2 * (2 * here - before - after)))
