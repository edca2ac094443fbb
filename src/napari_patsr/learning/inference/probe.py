"""The limited-view paper's network for real linear probes, of any pitch and response."""

from dataclasses import replace

import numpy as np
from typing_extensions import override

from ...calibration.transducer_estimate import Estimation, needs_estimate
from ...core.arrays import Floats
from ...core.choices import Device
from ...core.detectors import Line
from ...core.grid import Grid
from ...core.progress import Progress, ignore
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...kernels.device import backend_for
from ...reconstruction.field_of_view import covering, default_grid, rescaled
from ..networks.inputs import DECONVOLVED, frames_in
from .model import FocusedScan, Model, Plan, Prediction, working_grid
from .post_processing import post_process
from .tiles import in_tiles


class ProbeModel(Model):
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
        return self._in_own_pixels(default_grid(scan), scan)

    @override
    def prepared(self, scan: FocusedScan, device: Device) -> FocusedScan:
        given = scan.given
        if given.detectors.line and needs_estimate(given):
            given = given.restated(transducer=Estimation(given, device, ignore).blind())
        return FocusedScan(given, given)

    @override
    def plan(self, scan: Scan, grid: Grid, device: Device, *, refocus: bool) -> Plan:
        # The inputs are scaled by their peak, so a field without the sources would make objects of noise.
        sources = default_grid(scan)
        field = covering(self._in_own_pixels(grid, scan), sources.corner, (sources.x[-1], sources.y[-1]))
        return Plan(working_grid(*field.shape, field.pixel_size, field.center))

    @override
    def predict(self, scan: Scan, grid: Grid, device: Device, progress: Progress) -> Prediction:
        backend = backend_for(device)

        def network(tiles: Floats) -> Floats:
            return post_process(self, tiles, backend, mirror=True).images

        in_front = (grid.y > scan.detectors.positions[0, 1])[:, None]
        images = []
        for _, frames in frames_in(scan, grid, backend):
            for inputs in DECONVOLVED.of(frames):
                # The Fourier layers of DuDoUnet hold only for the size that it was trained on.
                images.append(in_tiles(network, inputs * in_front[..., None]) * in_front)
                progress(len(images) / scan.frames)
        return Prediction(np.array(images))

    def _in_own_pixels(self, grid: Grid, scan: Scan) -> Grid:
        return rescaled(grid, self.card.pixel_size * self._scale(scan) / grid.pixel_size)

    def _scale(self, scan: Scan) -> float:
        """Return a scan's pitch over the one that the model was trained for."""
        rig = self.card.recipe.rig
        trained = rig and rig.detectors.line
        line = scan.detectors.line
        return line.pitch / trained.pitch if line and trained else 1.0
