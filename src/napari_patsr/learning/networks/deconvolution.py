"""A real probe's signals as the limited-view paper has them: 2D waves, without a transducer's response."""

import numpy as np

from ...core.arrays import Array, Floats
from ...core.scan import Scan
from ...core.transducer import Transducer
from ...kernels.device import Backend
from ...phantoms.random_objects import SIDE
from ...physics.operators.uniform import SHEET
from ...signals.filters import WAVE_PHASE, apply_gain, band_gain, padded_frequencies, phase_shift

# The response's gain at which a half is restored. On simulated lines of tests/rigs.py, with estimated
# responses, a smaller one gains little. "dudounet-probe" was trained with it, so it must stay.
_HALF_RESTORED = 0.03


def deconvolved(signals: Array, scan: Scan, pixel_size: float, backend: Backend) -> Array:
    """Return `signals` of a clean `scan` as ideal detectors would record 2D waves, within the band.

    A Wiener filter undoes the stated response. Far from a sheet of the thickness d, 3D waves are
    ``d √(ik / 2πr)`` times the 2D ones, and that is undone too. The detectors' directivity stays.
    """
    frequencies = padded_frequencies(scan.samples, scan.sampling_rate)
    response = (scan.transducer or Transducer()).response(frequencies)
    gain = response.conj() / (np.abs(response) ** 2 + _HALF_RESTORED**2)
    gain = gain * band_gain(frequencies * pixel_size / scan.sound_speed, 1 / SIDE, 1 / 2)
    if scan.waves == 2:
        return apply_gain(signals, gain, backend)
    wavelengths = scan.sound_speed / np.maximum(frequencies, frequencies[1])
    gain = gain * np.sqrt(wavelengths) * phase_shift(WAVE_PHASE[scan.waves] - WAVE_PHASE[2])
    spreading: Floats = np.sqrt(scan.sound_speed * scan.times.clip(0)) / SHEET
    return apply_gain(signals, gain, backend) * backend.take(spreading.astype(np.float32))
