"""How far an image is from explaining a scan: what the iterative methods descend."""

import math

import numpy as np

from ...core.arrays import Array, to_numpy
from ...core.choices import Device
from ...core.grid import Grid
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...physics.operators.band_limited import hearing_for
from ...signals.filters import WAVE_PHASE, phase_shifted


class DataFidelity:
    """``rᵀ F r`` for images on `grid`, where r is what they leave of some frames of a clean `scan`.

    Parameters
    ----------
    signals
        ``(frame, detector, time)``.
    transducer
        The band to assume. Waves of unknown kind are taken as 3D.
    floor
        Of the weights. Noise raises it.

    Attributes
    ----------
    noise
        The noise's power over the signal's.
    unit
        Images here are in this unit, which keeps sums of squares in range whatever the digitiser's scale.
    """

    def __init__(
        self,
        signals: Array,
        scan: Scan,
        grid: Grid,
        transducer: Transducer,
        device: Device = "auto",
        floor: float = 3e-3,
    ) -> None:
        self.grid = grid
        self.detectors = scan.detectors
        waves = scan.waves or 3
        # What comes later is from beyond the grid.
        farthest = 1.06 * grid.distances(scan.detectors.positions)[1] + 8 * grid.pixel_size
        samples = int(np.clip((farthest - scan.reach[0]) / scan.sample_length, 4, scan.samples))
        self._hearing = hearing = hearing_for(
            grid, scan.detectors, device, **scan.timing, samples=samples, transducer=transducer, waves=waves
        )
        self.backend = backend = hearing.backend
        signals = backend.take(signals)
        self.unit = (float(abs(signals).max()) or 1.0) * hearing.scale
        signals = signals * (hearing.scale / self.unit)
        if scan.waves is None:  # cleaning left its pulses symmetric
            signals = phase_shifted(signals, -WAVE_PHASE[waves], backend)
        self._terms = hearing.terms(signals[..., :samples] / hearing.scale)
        power = to_numpy((backend.fft.dct(signals[..., :samples])[..., 1:] ** 2).mean(axis=(0, 1)))
        self.noise = float(np.quantile(power, 0.15) / (power.mean() or 1))
        self._weights = hearing.weights(floor * 4 ** round(math.log(max(3 * self.noise / floor, 1), 4)))

    def blank(self) -> Array:
        """Return an image of zeros for each frame."""
        return self.backend.xp.zeros((len(self._terms), *self.grid.shape), np.float32)

    def descent(self, images: Array) -> tuple[Array, Array]:
        """Return the longest safe step downhill from `images`, and the RMS misfit as a pixel's value."""
        residual = self._terms - self._hearing.forward(images)
        weigh, _, step = self._weights
        weighted = weigh(residual)
        return self._hearing.adjoint(weighted) * step, abs(_dot(residual, weighted) / self.grid.size) ** 0.5

    def corrections(self, images: Array) -> tuple[Array, Array]:
        """Return the first and the last of some steps toward the least change that explains the data.

        That change is ``Aᵀ (A Aᵀ + λ)⁻¹ r``, and the steps are those of preconditioned conjugate gradients.
        """
        hearing = self._hearing
        weigh = self._weights.apply
        floor = self._weights.floor / 3
        residual = self._terms - hearing.forward(images)
        direction = weigh(residual)
        left = _dot(residual, direction)
        changes = [0.0]
        while True:
            back = hearing.adjoint(direction)
            length = left / (_dot(back, back) + floor * _dot(direction, direction) + 1e-30)
            changes.append(changes[-1] + length * back)
            if len(changes) > hearing.sweeps:
                return changes[1], changes[-1]
            residual = residual - length * (hearing.forward(back) + floor * direction)
            weighted = weigh(residual)
            left, before = _dot(residual, weighted), left
            direction = weighted + left / (before + 1e-30) * direction

    def share_left(self, images: Array) -> Array:
        """Return each frame's misfit over that of a blank image."""
        left, whole = (
            _dot(r, self._weights.apply(r))
            for r in (self._terms - self._hearing.forward(images), self._terms)
        )
        return (left / (whole + 1e-30)).ravel()

    def gains(self, images: Array) -> Array:
        """Return what each of `images` is best multiplied by."""
        made = self._hearing.forward(images)
        weighted = self._weights.apply(made)
        return _dot(weighted, self._terms).clip(0, None) / (_dot(weighted, made) + 1e-30)


def bright_level(images: Array) -> Array:
    """Return the typical value of each image's bright pixels, Σx⁴ / Σx³. It is never zero."""
    cubes = images * images * images
    return _dot(cubes, images) / (cubes.sum(axis=(1, 2), keepdims=True) + np.finfo(images.dtype).tiny) + 1e-15


def _dot(first: Array, second: Array) -> Array:
    return (first * second).sum(axis=(1, 2), keepdims=True)
