"""Whether a prediction agrees with what was measured.

The prediction is simulated on the scan's own rig, and both are back-projected. Each first gets a smooth,
positive gain by frequency that makes their spectra equal: that allows for the rig's gain and band, and
for nothing that moves a pulse but a stated response.

The consistency is the two images' correlation over the band that stands above the noise. It is taken with the
prediction's own spectrum, which makes it an estimate of the correlation with the truth, and with one nearer
the data's, where detail counts for more.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ...analysis.scores import correlation
from ...core.acquisition import Waves
from ...core.arrays import Floats, to_numpy
from ...core.choices import Device
from ...core.image import Image
from ...core.medium import Medium
from ...physics.simulation import simulate
from ...signals.filters import phase_equaliser
from ..networks.inputs import Frames
from ..networks.spectra import TINY, Spectra

# The threshold, and the weights of the two correlations, are judgements. docs/results/check.md measures them:
# they stop 99.6 % of predictions that correlate under 0.6 with the truth, and none of those over 0.9.
LEAST_CONSISTENCY = 0.75
_SCORE_WEIGHTS = (2, 1)
_LEAST_POWER = 1e-4  # of the simulated peak, so that empty frequencies do not decide a gain: a judgement


class Comparison(NamedTuple):
    """For each frame, the consistency, and by frequency the power measured and the power simulated."""

    consistency: Floats
    measured: Floats
    simulated: Floats

    def lowest(self) -> float:
        """Return the consistency of the worst frame. One with no signal has nothing to contradict."""
        return float(self.consistency[self.measured.any(axis=1)].min(initial=1))

    def gains(self) -> Floats:
        """Return what scales each frame's prediction to the power of its data, weighing all frames alike."""
        measured_band = self.measured.sum(axis=0) / (self.measured.max() or 1)
        simulated_band = self.simulated.sum(axis=0) / (self.simulated.max() or 1)
        weights = measured_band**2 / (simulated_band + _LEAST_POWER)
        measured = self.measured @ weights
        simulated = self.simulated @ weights
        return np.asarray(
            np.sqrt(np.divide(measured, simulated, out=np.zeros_like(simulated), where=simulated > 0))
        )


def compare_with_data(images: Floats, frames: Frames, device: Device, medium: Medium | None) -> Comparison:
    """Compare predicted `images` with the `frames` of a clean, focused scan."""
    measured = frames.spectra
    simulated = _simulated(images, frames, device, medium)
    # With this spectrum, the back-projection of 2D waves is the prediction itself.
    own = np.sqrt(simulated.power * measured.cycles)
    nearer_the_data = np.sqrt(own * np.sqrt(measured.power))
    frequencies = measured.cycles * frames.scan.sound_speed / frames.grid.pixel_size
    equaliser = phase_equaliser(frames.scan.acquisition, frequencies)
    scores = []
    for spectrum in (own, nearer_the_data):
        weight = spectrum * measured.signal_share / np.maximum(spectrum.max(axis=1, keepdims=True), TINY)
        of_data = to_numpy(measured.back_project(measured.whitening() * weight * equaliser))
        of_prediction = to_numpy(simulated.back_project(simulated.whitening() * weight))
        scores.append([correlation(*pair) for pair in zip(of_data, of_prediction, strict=True)])
    consistency = np.average(scores, axis=0, weights=_SCORE_WEIGHTS)
    return Comparison(consistency, measured.signal_power(), simulated.signal_power())


def _simulated(images: Floats, frames: Frames, device: Device, medium: Medium | None) -> Spectra:
    """Return what ideal detectors in the scan's places would record of `images`."""
    scan = frames.scan
    # From one side, how the waves fade with distance shapes the image, so their kind matters.
    waves: Waves = 2 if medium or scan.detectors.has_opposing_views else scan.waves or 3
    ideal = replace(scan.acquisition, transducer=None, waves=waves)
    source = Image(frames.backend.take(images), frames.grid)
    made = simulate(source, acquisition=ideal, samples=scan.samples, medium=medium, device=device)
    return Spectra(made.signals, made, frames.grid, frames.backend)
