"""What models for a line or a short arc share: they work with the scan's inverse problem."""

import math
from abc import abstractmethod
from dataclasses import replace

import numpy as np
from typing_extensions import override

from ...calibration.sound_speed import retimed, speed_error
from ...core.arrays import Floats, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from ...core.image import Unit
from ...core.planes import batches
from ...core.progress import Progress, ignore, part_for
from ...core.scan import Scan
from ...core.stacks import representative
from ...reconstruction.field_of_view import covering, widened
from ...reconstruction.iterative.problem import InverseProblem
from ...reconstruction.iterative.working_grid import explains
from ...signals.artefacts import typical_frame
from ...signals.spectrum import assumed_transducer, with_assumed_transducer
from ..networks.inputs import Frames
from .model import FocusedScan, Model, Plan, Prediction, working_grid

_FRAMES_AT_ONCE = 4  # which share one estimate of the noise: a judgement
_HALF = 0.5001  # of a pixel, and a little, so that a shift of exactly a half always goes the same way


class LimitedViewModel(Model):
    """A model whose images are in the units that explain the data."""

    @abstractmethod
    def solve(self, problem: InverseProblem, frames: Frames, progress: Progress) -> Floats:
        """Return the images of some `frames`, whose inverse `problem` is given."""

    @override
    def prepared(self, scan: FocusedScan, device: Device) -> FocusedScan:
        given = with_assumed_transducer(scan.given)
        return FocusedScan(given, given)  # it is checked against what it is given

    @override
    def plan(self, scan: Scan, grid: Grid, device: Device, *, refocus: bool) -> Plan:
        typical = representative(scan, typical_frame(scan))
        field = self.default_grid(scan)

        def plan_for(error: float) -> Plan:
            whole = _with_every_source(_aligned(field, grid), grid, retimed(typical, error), device)
            return Plan(_padded(whole, self.architecture.stride), error)

        stated = plan_for(0.0)
        if not refocus or scan.detectors.has_opposing_views:
            return stated
        error = speed_error(typical, field, device)
        # The search's short fits can mislead it, so a speed that explains the data stands.
        if error and self.predict(typical, stated.grid, device, ignore).leaves_signal:
            return plan_for(error)
        return stated

    @override
    def predict(self, scan: Scan, grid: Grid, device: Device, progress: Progress) -> Prediction:
        parts = []
        unexplained = []
        for place, batch in batches(scan.signals, _FRAMES_AT_ONCE):
            problem = InverseProblem(batch, scan.acquisition, grid, device)
            frames = Frames(batch, scan, grid, problem.backend)
            images = self.solve(problem, frames, part_for(progress, place, scan.frames))
            has_signal = to_numpy(batch.any(axis=(1, 2), keepdims=True))
            parts.append(images * has_signal)
            unexplained.append(problem.unexplained(parts[-1]))
        is_pressure = not scan.arbitrary_units and scan.waves == 2
        unit: Unit = "pressure" if is_pressure else "arbitrary"
        residuals, are_noise = zip(*unexplained, strict=True)
        return Prediction(
            np.concatenate(parts), unit, residuals=np.concatenate(residuals), leaves_signal=not all(are_noise)
        )


def _aligned(field: Grid, asked: Grid) -> Grid:
    """Move `field` onto the pixel centres of `asked`, if their pixels are alike."""
    size = field.pixel_size
    shift = np.zeros(2)
    if math.isclose(asked.pixel_size, size, rel_tol=1e-6):
        shift = (np.subtract(asked.corner, field.corner) / size + _HALF) % 1 - _HALF
        shift[0] = round(2 * shift[0]) / 2  # which keeps a line's operator a convolution
    return replace(field, center=tuple((field.center + shift * size).round(12)))


def _with_every_source(field: Grid, asked: Grid, scan: Scan, device: Device) -> Grid:
    """Widen `field` for sources outside it, which would spoil the fit."""
    if assumed_transducer(scan).is_ideal:
        return field if explains(scan, field, device) else widened(scan, field, beyond=True)
    top = field.y[0] if scan.detectors.line else -math.inf
    return covering(field, (asked.x[0], max(asked.y[0], top)), (asked.x[-1], asked.y[-1]))


def _padded(field: Grid, stride: int) -> Grid:
    """Make the sides multiples of `stride`. Rows are added away from a line, and columns on both sides."""
    down, across = (-length % stride for length in field.shape)
    x, y = np.add(field.center, np.multiply((across % 2, down), field.pixel_size / 2)).round(12)
    return working_grid(field.shape[0] + down, field.shape[1] + across, field.pixel_size, (x, y))
