"""White noise at a given signal-to-noise ratio."""

import math

import numpy as np

from ..core.arrays import Array, require_memory
from ..core.errors import check_type
from ..core.planes import batches
from ..core.provenance import derived
from ..core.scan import Scan, has_signal
from ..core.units import SNR, check_count
from ..kernels.device import CPU, home_of


def resolve_seed(seed: int | None) -> int:
    """Return `seed`, or a fresh one that the result's record can keep."""
    if seed is None:
        return int(np.random.default_rng().integers(2**31))
    return check_count("seed", seed, 0, 2**53)


def noisy(signals: Array, snr: float, seed: int) -> Array:
    """Return `signals` plus noise. A stack gets one level, and every device the same noise."""
    shape = signals.shape
    home = home_of(signals)
    require_memory(4 * math.prod(shape), "A noisy copy of this scan", "Pass fewer frames at a time.")
    size = CPU.frames_at_once(math.prod(shape[-2:]))
    energy = 0.0
    for _, batch in batches(signals, size):
        has_signal(batch)
        energy += float(home.xp.square(batch, dtype=float).sum())
    level = math.sqrt(energy / math.prod(shape)) * 10 ** (-snr / 20)
    result = home.take(
        np.random.default_rng(seed).standard_normal(shape, np.float32).reshape(-1, *shape[-2:])
    )
    result *= level
    for place, batch in batches(signals, size):
        result[place] += batch
    return result.reshape(shape)


def add_noise(scan: Scan, snr: float, seed: int | None = None) -> Scan:
    """Return a copy of `scan` with white Gaussian noise added.

    Parameters
    ----------
    snr
        The sinogram's RMS over the added noise's, in dB. Clean a measured scan first, or its offset
        and laser spike count as signal.
    seed
        Makes the noise repeatable. Without one, a fresh seed is drawn and recorded.
    """
    check_type("scan", scan, Scan)
    snr = SNR.check("SNR", snr)
    seed = resolve_seed(seed)
    result: Scan = derived(
        scan, "add_noise", {"snr": snr, "seed": seed}, signals=noisy(scan.signals, snr, seed)
    )
    return result
