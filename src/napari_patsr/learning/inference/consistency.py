"""Whether a network's answer agrees with what was measured.

The answer is simulated on the scan's own rig, and both are back-projected. Each first gets a smooth,
positive gain by frequency that makes their spectra equal: that allows for the rig's gain and band, and
for nothing that moves a pulse. The consistency is the two images' correlation over the band that stands
above the noise. It is taken with the answer's own spectrum, which makes it an estimate of the
correlation with the truth, and with half the weight nearer the data's, where detail counts for more.
"""

from typing import Any, NamedTuple

import numpy as np

from ...analysis.scores import correlation
from ...core.arrays import Floats, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.scan import Scan
from ...kernels.device import Backend
from ...physics.simulation import simulate
from ..data.network_inputs import Spectra

PASS = 0.75


class Comparison(NamedTuple):
    """For each frame, the consistency, and by frequency the power measured and the power simulated."""

    consistency: Floats
    measured: Floats
    simulated: Floats


def compare_with_data(
    answers: Floats,
    measured: Spectra,
    scan: Scan,
    grid: Grid,
    backend: Backend,
    device: Device,
    medium: Medium | None = None,
) -> Comparison:
    """Compare `answers` on `grid` with the `measured` frames of a clean, focused `scan`."""
    # From one side, how the waves fade with distance shapes the image, so their kind matters.
    waves = 2 if medium or scan.detectors.has_opposing_views else scan.waves or 3
    rig: dict[str, Any] = scan.timing | {"samples": scan.samples, "waves": waves}
    made = simulate(Image(backend.take(answers), grid), scan.detectors, **rig, medium=medium, device=device)
    simulated = Spectra(made.signals, made, grid, backend)
    # With this spectrum, the back-projection of 2D waves is the answer itself.
    own = np.sqrt(simulated.power * measured.cycles)
    scores = []
    for weight in (own, np.sqrt(own * np.sqrt(measured.power))):
        weight = weight * measured.trust / np.maximum(weight.max(axis=1, keepdims=True), 1e-30)
        theirs = to_numpy(measured.image(measured.whitening() * weight))
        ours = to_numpy(simulated.image(simulated.whitening() * weight))
        scores.append([correlation(*pair) for pair in zip(theirs, ours, strict=True)])
    powers = (
        one.power * one.trust * to_numpy(one.scales)[:, 0].astype(float) ** 2 for one in (measured, simulated)
    )
    return Comparison(np.average(scores, axis=0, weights=(2, 1)), *powers)


def gains(measured: Floats, simulated: Floats) -> Floats:
    """Return what scales each frame's answer to the loudness of its data, weighing all frames alike."""
    band, own = (power.sum(axis=0) / (power.max() or 1) for power in (measured, simulated))
    heard, made = (power @ (band**2 / (own + 1e-4)) for power in (measured, simulated))
    return np.asarray(np.sqrt(np.divide(heard, made, out=np.zeros_like(made), where=made > 0)))
