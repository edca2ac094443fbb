"""Which image to hand over, and what to call it, by how each predicts detectors that it has not seen."""

import math
from dataclasses import replace
from typing import NamedTuple, Self

from ..core.arrays import Array
from ..core.report import LEARNED, Report
from ..reconstruction.iterative.cross_validated import CrossValidatedSolver

_TOLERANCE = 1.15
_NOTHING = 0.97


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


def judged(report: Report, scores: HeldOutScores | None, *, check: bool) -> Report:
    """Return the `report` with its verdict and its method."""
    if scores is None or not check:
        reason = "there are too few detectors to hold any out" if check else "the check was turned off"
        return replace(report, verdict="unchecked", reason=reason, method=LEARNED)
    learned, model_based, back_projection = scores
    if min(learned, model_based) > min(back_projection, _NOTHING):
        reason = "No fit to the data predicts held-out detectors better than back-projection does."
        return _physical(report, "auto", reason, (min(learned, model_based), back_projection))
    if learned > min(_TOLERANCE * model_based, back_projection):
        reason = f"It predicts held-out detectors better than the model {report.model!r} does."
        return _physical(report, "model-based", reason, (model_based, back_projection))
    return replace(
        report,
        verdict="doubtful" if report.doubts else "consistent",
        method=LEARNED,
        consistency=math.sqrt(1 - learned),
        unexplained=(learned, back_projection),
    )


def _physical(report: Report, method: str, reason: str, unexplained: tuple[float, float]) -> Report:
    reasons = f"{report.reason} {reason}".strip()
    return replace(report, verdict="physical", reason=reasons, method=method, unexplained=unexplained)
