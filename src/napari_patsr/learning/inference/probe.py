"""The limited-view paper's network for real linear probes, of any pitch and response."""

import math
from dataclasses import replace

import numpy as np
from typing_extensions import override

from ...calibration.transducer_estimate import Estimation, needs_estimate
from ...core.arrays import Floats
from ...core.choices import Device
from ...core.detectors import Line
from ...core.grid import Grid
from ...core.progress import ignore
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...kernels.device import Backend
from ...reconstruction.field_of_view import default_grid
from ..networks.inputs import DECONVOLVED
from .model import FocusedScan
from .post_processing import LimitedViewPostProcessingModel, post_process
from .tiles import in_tiles


class ProbeModel(LimitedViewPostProcessingModel):
    """A model whose inputs are deconvolved. Its pixels, and the bands that it suits, scale with the pitch."""

    network_inputs = (DECONVOLVED,)

    @override
    def incompatibility(self, scan: Scan) -> str | None:
        rig = self.card.recipe.rig
        assert rig is not None
        if (trained := rig.detectors.line) and (line := scan.detectors.line):
            frequency = rig.center_frequency
            scaled = replace(
                rig.acquisition,
                detectors=Line(line.pitch, trained.elements),
                transducer=Transducer(frequency and frequency / self._scale(scan)),
                waves=scan.waves,
            )
            rig = replace(rig, acquisition=scaled)
        # Any response will do, as it is undone.
        return rig.incompatibility(replace(scan, acquisition=replace(scan.acquisition, transducer=None)))

    @override
    def default_grid(self, scan: Scan) -> Grid:
        field = default_grid(scan)
        size = float(f"{self.card.pixel_size * self._scale(scan):.6g}")
        rows, columns = (math.ceil(length * field.pixel_size / size - 1e-3) for length in field.shape)
        return Grid((rows, columns), size, field.center)

    @override
    def prepared(self, scan: FocusedScan, device: Device) -> FocusedScan:
        given = scan.given
        if given.detectors.line and needs_estimate(given):
            given = given.restated(transducer=Estimation(given, device, ignore).blind())
        return super().prepared(FocusedScan(given, given), device)

    @override
    def network_images(self, inputs: Floats, backend: Backend, *, mirror: bool) -> Floats:
        # The Fourier layers of DuDoUnet hold only for the size that it was trained on.
        def network(tiles: Floats) -> Floats:
            return post_process(self, tiles, backend, mirror=mirror).images

        return np.array([in_tiles(network, frame) for frame in inputs])

    def _scale(self, scan: Scan) -> float:
        """Return a scan's pitch over the one that the model was trained for."""
        rig = self.card.recipe.rig
        trained = rig and rig.detectors.line
        line = scan.detectors.line
        return line.pitch / trained.pitch if line and trained else 1.0
