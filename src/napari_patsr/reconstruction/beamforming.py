"""The beamformers of array imaging: a limited, tapered aperture, coherence, and delay-multiply-and-sum."""

from dataclasses import dataclass

import numpy as np

from ..core.arrays import Array, Progress
from ..core.errors import Range, check_choice
from ..core.grid import Grid
from ..core.scan import Scan
from ..kernels.device import Backend
from ..kernels.rays import Rays
from ..physics.operator import require_reach

APODISATIONS = {"none": 1.0, "hamming": 0.54, "hann": 0.5}  # a in a + (1 − a) cos(πu)
F_NUMBER = Range(0.05, 20)


@dataclass(frozen=True)
class Beam:
    """How a beamformer weighs and combines the detectors. See `reconstruct`."""

    f_number: float | None = None
    apodisation: str = "none"
    coherence: bool = False
    multiply: bool = False

    def __post_init__(self) -> None:
        check_choice("apodisation", self.apodisation, APODISATIONS)
        if self.f_number is not None:
            F_NUMBER.check("f-number", self.f_number)


class Beamformer:
    """Combines each detector's delayed signal s, with its weight w, onto one grid.

    Delay and sum is ``Σ w s / Σ w``. Its coherence factor is ``|Σ w s|² / (Σ w · Σ w |s|²)``, from 0 to 1.
    Delay-multiply-and-sum (Matrone et al., IEEE Trans. Med. Imaging 34, 940, 2015) is the weighted mean
    over all pairs of ``ŝᵢ ŝⱼ``, where ``ŝ = s / √|s|``.
    """

    def __init__(self, scan: Scan, grid: Grid, beam: Beam) -> None:
        self._positions, segments = scan.detectors.positions, scan.detectors.segments
        require_reach(scan.reach, grid.distances(self._positions))
        self._along = segments / np.hypot(*segments.T)[:, None]
        self._grid, self._beam = grid, beam
        self._rays = Rays.between(grid, self._positions, scan.reach[0], scan.sample_length, gains=1.0)

    def __call__(self, traces: Array, backend: Backend, progress: Progress) -> Array:
        """Return the images of real or analytic `traces`, ``(frame, detector, time)``."""
        beam, xp, analytic = self._beam, backend.xp, traces.dtype.kind == "c"
        parts = xp.concatenate([traces.real, traces.imag]) if analytic else traces
        total = weights = energy = roots = own = squares = np.float32(0)
        for run, rays in self._rays.runs(1, progress):
            weight, signal = self._weight(run.start, backend), backend.gather(parts[:, run], rays)
            signal = signal[: len(traces)] + 1j * signal[len(traces) :] if analytic else signal
            total, weights = total + weight * signal, weights + weight
            if beam.coherence:
                energy = energy + weight * abs(signal) ** 2
            if beam.multiply:
                root = signal * (weight / xp.sqrt(abs(signal) + np.float32(1e-30)))
                roots, own, squares = roots + root, own + root * root, squares + weight * weight
        weights = xp.maximum(weights, np.float32(1e-3))
        images = (
            (roots * roots - own) / (weights**2 - squares).clip(1e-3, None)
            if beam.multiply
            else total / weights
        )
        return (
            images * (abs(total) ** 2 / (weights * energy + np.float32(1e-30))) if beam.coherence else images
        )

    def _weight(self, detector: int, backend: Backend) -> Array:
        """Return a detector's weight at each pixel, by its place u in that pixel's aperture."""
        (x, y), (along_x, along_y) = self._positions[detector], self._along[detector].tolist()
        across, down = (
            backend.take(a.astype(np.float32)) for a in (self._grid.x - x, self._grid.y[:, None] - y)
        )
        beside, depth = abs(across * along_x + down * along_y), abs(down * along_x - across * along_y) + 1e-9
        # With no f-number, a taper runs over the sine of the angle.
        place = beside * (
            2 * self._beam.f_number / depth if self._beam.f_number else (beside**2 + depth**2) ** -0.5
        )
        flat = APODISATIONS[self._beam.apodisation]
        taper = (
            np.float32(1)
            if flat == 1
            else flat + (1 - flat) * backend.xp.cos(np.float32(np.pi) * place.clip(0, 1))
        )
        return (place <= 1) * taper
