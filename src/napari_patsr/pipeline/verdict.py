"""Which image to hand over, and what to call it, by how each predicts detectors that it has not seen."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

from ..core.arrays import Array
from ..core.report import LEARNED, Report
from ..reconstruction.iterative.cross_validated import CrossValidatedSolver

# These were chosen on the rigs of benchmarks/correction/faulty_rigs.py, with other seeds. Held-out detectors
# say little of what no detector records, where the network gains most; and they chose the model-based image's
# strength. So that image must do clearly better: by this factor, and by this share of their power besides.
_TOLERANCE = 1.15
_MARGIN = 0.05
# Under saturation and jitter, wrong polarities left down to 0.65 of what right ones did, and explained up to
# 2.1 times as much.
_CLEARLY_LESS_LEFT = 0.6
_CLEARLY_MORE_EXPLAINED = 2.5
# A lone point fits a wrong speed about as well as the right one: the measured one leaves 0.93 times as much.
_OVERRULING = 0.9
_WEAK = 0.9  # of what back-projection leaves
_WEAK_PREDICTION = (
    "The image predicts held-out detectors little better than back-projection does, so the check is weak. "
    "There may be too few detectors, or much noise; or check the geometry, the timing and for saturation."
)


class HeldOutScores(NamedTuple):
    """The share of the held-out detectors' power that each method's image of the others leaves."""

    learned: float
    model_based: float
    back_projection: float

    @classmethod
    def of(cls, physical: CrossValidatedSolver, learned: Array) -> Self | None:
        """Score a `learned` image beside the `physical` solver's, if that holds any detectors out."""
        if physical.judge is None:
            return None
        return cls(*map(physical.judge.unexplained, (learned, physical.judged, physical.back_projection())))

    @property
    def is_clear(self) -> bool:
        """Whether the learned image passes with half of the allowance, which another grid would not undo."""
        return self.learned < min(self.model_based + _MARGIN / 2, _WEAK / 2 * self.back_projection)

    def overrules(self, other: Self) -> bool:
        """Tell whether the geometry whose scores these are does better than an `other`, beyond chance."""
        return self.learned < _OVERRULING * other.learned

    def tells_apart(self, other: Self) -> bool:
        """Tell whether the learned image of one calibration does clearly better than that of an `other`."""
        better, worse = sorted((self.learned, other.learned))
        return better < _CLEARLY_LESS_LEFT * worse or 1 - better > _CLEARLY_MORE_EXPLAINED * (1 - worse)


def judged(report: Report, scores: HeldOutScores | None, *, check: bool) -> Report:
    """Return the `report` with its verdict and its method."""
    if scores is None or not check:
        reason = "there are too few detectors to hold any out" if check else "the check was turned off"
        return replace(report, verdict="unchecked", reason=reason, method=LEARNED)
    learned, model_based, back_projection = scores
    if learned < min(_TOLERANCE * model_based + _MARGIN, back_projection):
        doubts = report.doubts + (_WEAK_PREDICTION,) * (learned > _WEAK * back_projection)
        return replace(
            report,
            verdict="doubtful" if doubts else "consistent",
            method=LEARNED,
            consistency=math.sqrt(max(1 - learned, 0)),
            unexplained=(learned, back_projection),
            doubts=doubts,
        )
    if model_based < back_projection:
        method = "model-based"
        reason = f"It predicts held-out detectors better than the model {report.model!r} does."
    else:
        method = "auto"
        reason = "No fit to the data predicts held-out detectors better than back-projection does."
    unexplained = min(learned, model_based) if method == "auto" else model_based, back_projection
    return replace(report, verdict="physical", reason=reason, method=method, unexplained=unexplained)
