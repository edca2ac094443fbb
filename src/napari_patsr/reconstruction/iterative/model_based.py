"""The method "model-based": non-negative, regularised least squares on the calibrated operator."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, TypeVar

import numpy as np
from typing_extensions import override

from ...core.acquisition import Acquisition
from ...core.arrays import Array, Floats, to_numpy
from ...core.axes import WAVELENGTH, axis_of
from ...core.errors import PatsrError
from ...core.grid import Grid
from ...core.image import Image
from ...core.options import Option
from ...core.planes import batches, runs
from ...core.progress import Progress, part_for, part_of
from ...core.resampling import resample
from ...core.units import Range
from ...physics.operators.uniform import rows_in_front
from ...signals.artefacts import median_frame
from ..method import Method, MethodOptions
from .cross_validated import STEPS, CrossValidatedSolver, Penalty, Regulariser
from .ideal_detectors import IdealSolver
from .least_squares import LEAST_DAMPING, LeastSquares
from .working_grid import calibrated_grid, ideal_grid, with_pixel_window

_FRAMES_AT_ONCE = 8  # as many as the kernels take together
# The least damping for wavelengths that are solved together. Where the gain is under about 2 %, the amplified
# noise of each would outweigh a faint vessel's spectrum. Chosen on simulated phantoms and vessels.
_JOINT_DAMPING = 4e-4


@dataclass(frozen=True)
class IterativeOptions(MethodOptions):
    """The options that every iterative method has."""

    strength: Annotated[
        float,
        Option("Strength", "Of the regularisation, as a multiple of the default", Range(0, 1e4), step=0.5),
    ] = 1.0
    steps: Annotated[
        int | None, Option("Iterations", "The number of iterations", Range(1, 10**6), noun="number of steps")
    ] = None


@dataclass(frozen=True)
class ModelBasedOptions(IterativeOptions):
    """The options of "model-based"."""

    regulariser: Annotated[
        Regulariser,
        Option(
            "Regulariser",
            "Total variation favours even regions, and Tikhonov's penalty small values",
            labels={"tv": "Total variation", "tikhonov": "Tikhonov"},
        ),
    ] = "tv"


OwnOptions = TypeVar("OwnOptions", bound=IterativeOptions)


@dataclass(eq=False)
class Iterative(Method[OwnOptions]):
    """FISTA on the operator of the scan's own transducer, for any geometry.

    Attributes
    ----------
    solver
        Once it is settled.
    """

    needs_clean_scan = True
    needs_transducer = True
    takes_medium = True
    is_quick = False

    solver: CrossValidatedSolver | IdealSolver | None = field(default=None, repr=False)

    @property
    def regulariser(self) -> Regulariser:
        """The penalty."""
        return "tv"

    @property
    @override
    def is_quantitative(self) -> bool:
        return True

    @property
    @override
    def joint_axis(self) -> int | None:
        axis = axis_of(self.scan.axes, WAVELENGTH)
        return axis if axis is not None and self.scan.signals.shape[axis] > 1 else None

    @override
    def settle(self, progress: Progress | None = None) -> None:
        self.solver = self.solver or self._new_solver(part_of(progress, 0, 1))

    def _new_solver(self, progress: Progress) -> CrossValidatedSolver | IdealSolver:
        scan = self.scan
        scan.acquisition.require_sampled_band()
        if not rows_in_front(scan.detectors, self.grid).any():
            raise PatsrError(
                "The grid lies wholly behind the linear array, which is taken to face +y. Move the grid, or "
                "state the detectors' normals."
            )
        if self._is_exact:
            grid = ideal_grid(scan, self.grid, self.device)
            return IdealSolver(scan.acquisition, grid, self.device, self.options.strength, self.options.steps)
        _, frame = median_frame(scan)
        is_joint = self.joint_axis is not None
        damping = _JOINT_DAMPING if is_joint else LEAST_DAMPING
        problem = LeastSquares.of(frame, self.acquisition, self._working_grid(), self.device, damping)
        penalty = Penalty(self.regulariser, is_joint)
        steps = self.options.steps or STEPS
        return CrossValidatedSolver(problem, frame, penalty, self.options.strength, steps, progress)

    def _working_grid(self) -> Grid:
        return calibrated_grid(self.scan, self.grid)

    @property
    def _is_ideal(self) -> bool:
        return not (self.scan.transducer and self.scan.transducer.center_frequency)

    @property
    def _is_exact(self) -> bool:
        """Whether the exact operator of ideal detectors is to be used."""
        is_limited = not self.scan.medium and not self.scan.detectors.has_opposing_views
        return self._is_ideal and is_limited and self.regulariser == "tv"

    @property
    def acquisition(self) -> Acquisition:
        """What the convolution operator is made from."""
        return with_pixel_window(self.scan, self.grid) if self._is_ideal else self.scan.acquisition

    @override
    def frames(self, progress: Progress | None) -> Array:
        count = self.scan.frames
        settling = 0 if self.solver else 1 / (count + 1)
        self.settle(part_of(progress, 0, settling))
        assert self.solver
        return self.solved(self.solver.solve, part_of(progress, settling, 1))

    def solved(self, solve: Callable[[Array, Progress], Array], progress: Progress, *kinds: int) -> Floats:
        """Return ``(*kinds, frame, row, column)``: what `solve` makes of all the signals, on the grid."""
        assert self.solver
        axis = self.joint_axis
        signals = self.scan.signals
        count = self.scan.frames
        images = np.empty((*kinds, count, *self.grid.shape), np.float32)
        done = 0
        for numbers, batch in batches(signals, _FRAMES_AT_ONCE) if axis is None else runs(signals, axis):
            found = solve(batch, part_for(progress, slice(done, done + len(batch)), count))
            solution = Image(to_numpy(found), self.solver.grid)
            images[..., numbers, :, :] = resample(solution, self.grid, sharp=True)
            done += len(batch)
        return images


class ModelBased(Iterative[ModelBasedOptions]):
    """With a choice of penalty."""

    name = "model-based"
    label = "Model-based"
    options_class = ModelBasedOptions

    @property
    @override
    def regulariser(self) -> Regulariser:
        return self.options.regulariser


class TotalVariationMethod(Iterative[IterativeOptions]):
    """The setting of "model-based" whose penalty is total variation."""

    name = "tv"
    label = "Total variation"
    options_class = IterativeOptions
