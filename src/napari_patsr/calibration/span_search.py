"""A rotating rig's span, from the number of steps between its opposite views.

With a wrong span, the traces that mirror each other are not half a turn apart as stated. The sinogram's
symmetry proposes the span at which they are, and half-ring coherence gives the verdict. A last trace that
repeats the first tells the span by itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from ..core.arrays import Floats
from ..core.scan import Scan
from ..core.units import ANGLE
from ..signals.analytic import AnalyticSignals
from ..signals.peaks import peaks, vertex
from .focus_search import PLAUSIBLE, ring_signals
from .half_ring_coherence import MOST_DETECTORS
from .medium_search import FEWEST_DETECTORS
from .sinogram_symmetry import symmetry_by_lag

# What is tried. Judgements.
_SEARCHED = 0.15  # of the span, either way
_LAGS = math.pi * (1 + _SEARCHED * np.arange(-67, 68) / 67)  # in stated radians, 0.4° apart
_SAME_SPAN = 0.1  # degrees
_LEAST_OVERLAP = math.radians(5)  # of an arc's ends
_OVERLAP_FLOOR = math.radians(10)  # sources off the centre are seen from about so far off the opposite
_SAME_CURVATURE = 0.03  # of the radius

# These were set on the rings of tests/rigs.py with seed 0 and the measured circular scans, whole, cut to arcs
# and thinned out. benchmarks/span.py shows what a change does.
_LEAST_GAIN = 1.1  # in symmetry over the stated span's, for a proposal
_PLAIN_GAIN = 2  # the same, which no body is taken to explain; a judgement
_SUSPECT_GAIN = 1.25  # the same, for a doubt,
_SUSPECT_COHERENCE = 0.95  # which also needs so many times the stated span's coherence.
_USUAL_COHERENCE = 1.05  # So many times that bear out a usual span,
_UNUSUAL_COHERENCE = 1.25  # so many any other,
_SPARSE_COHERENCE = 2  # and so many a sparse ring's, whose streaks also favour some spans.
_AS_GOOD = 0.97  # of the greatest symmetry, at which a usual span is taken instead
_SPARSE_ERROR = 0.25  # of a step: how far off a sparse ring's proposal is
# The squared difference of the first and the last trace, over their neighbours'. It was 0.54 or more on right
# scans, and under 0.17 on all but one with a repeated angle.
_REPEATED = 0.2
_LEAST_DIFFERENCE = 1e-3  # of neighbours, over their energy; a centred round object's are less. A judgement.


class Proposal(NamedTuple):
    """A span in degrees that suits the sinogram better than the stated one.

    Attributes
    ----------
    gain
        Its symmetry over the stated span's.
    is_usual
        Whether it is a whole turn, or what a stated span becomes that reaches only to the last angle.
    is_sparse
        Whether the ring has fewer detectors than the search for a body needs.
    may_mend
        Not for a scanner's fixed array. A sparse ring tells its span so roughly that it must be usual.
    is_certain
        Whether the last trace repeats the first.
    """

    span: float
    gain: float
    is_usual: bool
    is_sparse: bool
    may_mend: bool
    is_certain: bool = False

    def verdict(self, coherences: Callable[[bool], list[float]]) -> Literal["mend", "doubt", "keep"]:
        """Judge it by the `coherences` on the stated span and on this one, which are 0 where none focuses.

        That function is told whether to allow for a body, which is slow.
        """
        if not (self.is_certain or (self.gain > _PLAIN_GAIN and self._is_clear(*coherences(False)))):
            stated, proposed = coherences(True)
            if not self._is_clear(stated, proposed):
                is_suspect = self.gain > _SUSPECT_GAIN and proposed > _SUSPECT_COHERENCE * stated
                return "doubt" if is_suspect and not self.is_sparse else "keep"
        return "mend" if self.may_mend else "doubt"

    def _is_clear(self, stated: float, proposed: float) -> bool:
        if self.is_sparse:
            return proposed > _SPARSE_COHERENCE * stated
        return proposed > (_USUAL_COHERENCE if self.is_usual else _UNUSUAL_COHERENCE) * stated


def propose_span(frame: Floats, scan: Scan) -> Proposal | None:
    """Return the span that a `frame` of `scan` suggests, if that is another. Listed positions have none."""
    detectors = scan.detectors
    if not detectors.has_span:
        return None
    signed = detectors.stored_fields()["span"]
    stated = abs(signed)
    count = len(detectors.mask)
    is_sparse = len(frame) < FEWEST_DETECTORS
    repeating = 360 * count / (count - 1)
    if _SAME_SPAN < abs(stated - repeating) < _SEARCHED * repeating and _repeats_first_trace(frame, scan):
        span = math.copysign(repeating, signed)
        return Proposal(span, 1, True, is_sparse, may_mend=not scan.fixed_radius, is_certain=True)

    sinogram = _Sinogram.of(frame, scan)
    radius = detectors.require_circle().radius
    curve = sinogram.curve(stated, radius)
    if curve and abs(curve.path / radius - 1) > _SAME_CURVATURE:
        curve = sinogram.curve(stated, curve.path)
    if curve is None or (gain := curve.height_at(curve.best) / curve.height_at(stated)) < _LEAST_GAIN:
        return None
    curve = sinogram.curve(curve.best, curve.path) or curve  # the curvature depends on the span too

    def is_as_good(span: float) -> bool:
        if is_sparse:
            return abs(span - curve.best) < _SPARSE_ERROR * span / count
        return curve.height_at(span) > _AS_GOOD * curve.height_at(curve.best)

    usual = next(filter(is_as_good, (stated, 360.0, stated * count / (count - 1))), None)
    span = usual or round(curve.best, 1)
    if span == stated or span > ANGLE.high:
        return None
    is_usual = usual is not None
    may_mend = not scan.fixed_radius and (is_usual or not is_sparse)
    return Proposal(math.copysign(span, signed), gain, is_usual, is_sparse, may_mend)


def _repeats_first_trace(frame: Floats, scan: Scan) -> bool:
    """Tell whether the last trace is far more like the first than neighbours are like each other.

    So it is across an object's axis of symmetry, but there the second and the last but one are alike too.
    """
    ends = [0, 1, -2, -1]
    if not scan.detectors.mask[ends].all():
        return False
    spectra = ring_signals(frame[ends], scan, scan.detectors.require_circle().radius).spectra
    first, second, before_last, last = spectra / (np.linalg.norm(spectra, axis=1, keepdims=True) + 1e-30)
    differences = [last - first, second - first, last - before_last, second - before_last]
    across, *others = np.linalg.norm(differences, axis=1) ** 2
    return bool(min(others) > _LEAST_DIFFERENCE and across < _REPEATED * min(others))


class _Curve(NamedTuple):
    """The symmetry at ascending `spans`, the `best` of them, and the `path` to the centre there."""

    spans: Floats
    heights: Floats
    best: float
    path: float

    def height_at(self, span: float) -> float:
        return float(np.interp(span, self.spans, self.heights, 0, 0)) + 1e-300


@dataclass(frozen=True)
class _Sinogram:
    """A ring's traces in even steps, each of this `share` of the span. Those of dead elements are silent."""

    signals: AnalyticSignals
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, frame: Floats, scan: Scan) -> Self:
        mask = scan.detectors.mask
        traces = np.zeros((len(mask), frame.shape[1]), np.float32)
        traces[mask] = frame
        group = math.ceil(len(mask) / MOST_DETECTORS)
        traces = traces[: len(mask) // group * group].reshape(-1, group, frame.shape[1]).mean(axis=1)
        radius = scan.detectors.require_circle().radius
        low, high = np.clip(np.multiply(PLAUSIBLE, radius), *scan.reach)
        return cls(ring_signals(traces, scan, radius), group / len(mask), low, high)

    def curve(self, span: float, radius: float) -> _Curve | None:
        """Return the symmetry about a `span`, with the curvature of a `radius`, if it has a peak."""
        step = self.share * math.radians(span)
        arc = step * len(self.signals.spectra)
        lags = _LAGS[: _LAGS.searchsorted(max(arc - _LEAST_OVERLAP, math.pi), "right")][::-1]
        paths, sums = symmetry_by_lag(self.signals, step, lags, radius, self.low, self.high)
        overlaps = np.hypot(arc - lags, _OVERLAP_FLOOR)
        heights = sums.max(axis=1, initial=0) / overlaps
        tops = peaks(heights, 1, len(lags))
        tops = tops[(tops > 0) & (tops < len(lags) - 1) & (heights[tops] > 0)]
        if not len(tops):
            return None
        # Chance gives a sum that grows with the root of the overlap.
        top = tops[(heights * np.sqrt(overlaps))[tops].argmax()]
        lag = lags[top] + (lags[1] - lags[0]) * vertex(*heights[top - 1 : top + 2])
        return _Curve(span * math.pi / lags, heights, float(span * math.pi / lag), paths[sums[top].argmax()])
