"""A lab's own scans as examples with no truth: some detectors make an image, which must predict others.

This is measurement splitting, as Terris et al. (2025) use it to fine-tune a network.
"""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...calibration.refit import Refit
from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...core.grid import Grid
from ...core.scan import Scan
from ...reconstruction.iterative.held_out import HeldOut, split
from ...reconstruction.iterative.least_squares import LeastSquares, spread_over
from ..inference.refinement import Refinement, Subset
from .refining import first_detectors, gradient_steps_for, random_start

# These are judgements.
_WITHHELD_SHARES = (0.15, 0.4)  # of the detectors that training may see
_MOST_WITHHELD = 64
_ONE_VALIDATES_IN = 4  # frames
_MOST_VALIDATED = 3


class CalibratedScan(NamedTuple):
    """A clean `scan` in focus, ``(frame, detector, time)``, with its operator's response and `grid`."""

    scan: Scan
    grid: Grid
    is_estimated: bool


class _Frame(NamedTuple):
    """The `problem` and the `data` of all of a frame's detectors."""

    problem: LeastSquares
    data: Array
    acquisition: Acquisition
    is_estimated: bool


class SplitExample(NamedTuple):
    """As in use, `few` detectors make the `start`, and then `all` go on. The `withheld` are in neither."""

    frame: _Frame
    few: Subset
    all: Subset
    withheld: LeastSquares
    start: Array
    gradient_steps: int

    @classmethod
    def of(cls, frame: _Frame, used: Floats, withheld: Floats, rng: np.random.Generator) -> "SplitExample":
        """Split a frame's detectors, and make a start of random quality."""
        problem = frame.problem
        whole = Subset.of(problem.of_detectors(used), frame.acquisition)
        few = first_detectors(whole, frame.acquisition, rng)
        start = random_start(few.problem, frame.data, rng)
        steps = gradient_steps_for(len(used), rng)
        return cls(frame, few, whole, problem.of_detectors(withheld), start, steps)

    def refinement(self) -> Refinement:
        """Return the iteration at its start."""
        frame = self.frame
        return Refinement(frame.data, self.start, Refit(frame.problem), is_estimated=frame.is_estimated)

    def target(self, refinement: Refinement) -> Floats:
        """Return the latest image plus the back-projection of what it leaves of the withheld detectors.

        The squared error from that has the same gradient as those detectors' data fidelity. So no gradient
        need pass through the operator. Where the network's bound holds a pixel at zero, it has none.
        """
        image = refinement.image
        change = refinement.fidelity(self.withheld).unexplained(self.withheld.operator.forward(image))
        return to_numpy(image + change * (image > 0))

    def unexplained(self, image: Array) -> float:
        """Return the share of the withheld detectors' power that an `image` leaves."""
        return HeldOut(self.withheld, self.withheld.own(self.frame.data)).unexplained(image)


class OwnScans:
    """The frames of some scans.

    Training never sees the detectors that `correct` holds out for its check. Nor, where there are frames to
    spare, does it see those frames that validate.
    """

    def __init__(self, scans: Sequence[CalibratedScan]) -> None:
        frames = [frame for scan in scans for frame in _frames_of(scan)]
        spared = spread_over(len(frames), min(len(frames) // _ONE_VALIDATES_IN, _MOST_VALIDATED)).tolist()
        self._training = [frame for number, frame in enumerate(frames) if number not in spared]
        self._validating = [frames[number] for number in spared] or frames

    def example(self, rng: np.random.Generator) -> SplitExample:
        """Return a random frame to train on, split at random."""
        frame = self._training[rng.integers(len(self._training))]
        allowed = rng.permutation(_allowed_and_held_out(frame)[0])
        count = min(round(rng.uniform(*_WITHHELD_SHARES) * len(allowed)), _MOST_WITHHELD)
        return SplitExample.of(frame, np.sort(allowed[count:]), np.sort(allowed[:count]), rng)

    @cached_property
    def validation(self) -> list[SplitExample]:
        """Examples whose withheld detectors are never trained on."""
        rng = np.random.default_rng(0)
        return [SplitExample.of(frame, *_allowed_and_held_out(frame), rng) for frame in self._validating]


def _frames_of(calibrated: CalibratedScan) -> list[_Frame]:
    scan, grid, is_estimated = calibrated
    signals = to_numpy(scan.signals)
    typical = signals[np.argsort(signals.std(axis=(1, 2)))[len(signals) // 2]]
    problem = LeastSquares.of(typical / np.abs(typical).max(), scan.acquisition, grid, "auto")
    return [_Frame(problem, problem.data_of(one[None])[0], scan.acquisition, is_estimated) for one in signals]


def _allowed_and_held_out(frame: _Frame) -> tuple[Floats, Floats]:
    detectors = frame.problem.detectors
    _, held_out = split(len(detectors))
    return np.delete(detectors, held_out), held_out
