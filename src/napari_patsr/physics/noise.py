"""White noise at a given signal-to-noise ratio."""

import math
from dataclasses import dataclass, replace
from typing import Annotated, Self

import numpy as np

from ..core.arrays import Array, require_memory
from ..core.errors import check_type
from ..core.options import Option, Options
from ..core.planes import batches
from ..core.provenance import derived
from ..core.scan import Scan, has_signal
from ..core.units import SEED, SNR
from ..kernels.device import CPU, home_of


@dataclass(frozen=True)
class NoiseOptions(Options):
    """The options of `add_noise`."""

    snr: Annotated[
        float | None, Option("SNR", "The sinogram's RMS over the noise's", SNR, noun="SNR", unset="no noise")
    ] = None
    seed: Annotated[int | None, Option("Seed", "Makes the noise repeatable", SEED, unset="fresh")] = None

    def seeded(self) -> Self:
        """Return these options with a seed, if they add noise, so that the record can repeat it."""
        if self.snr is None or self.seed is not None:
            return self
        return replace(self, seed=int(np.random.default_rng().integers(2**31)))


def noisy(signals: Array, options: NoiseOptions) -> Array:
    """Return `signals` plus noise. A stack gets one level, and every device the same noise."""
    if options.snr is None:
        return signals
    shape = signals.shape
    home = home_of(signals)
    require_memory(4 * math.prod(shape), "A noisy copy of this scan", "Pass fewer frames at a time.")
    size = CPU.frames_at_once(math.prod(shape[-2:]))
    energy = 0.0
    for _, batch in batches(signals, size):
        has_signal(batch)  # which refuses NaNs and infinities
        energy += float(home.xp.square(batch, dtype=float).sum())
    level = math.sqrt(energy / math.prod(shape)) * 10 ** (-options.snr / 20)
    result = home.take(
        np.random.default_rng(options.seed).standard_normal(shape, np.float32).reshape(-1, *shape[-2:])
    )
    result *= level
    for place, batch in batches(signals, size):
        result[place] += batch
    return result.reshape(shape)


def add_noise(scan: Scan, snr: float, seed: int | None = None) -> Scan:
    """Add white Gaussian noise to a copy of a scan.

    Parameters
    ----------
    scan
        Clean a measured one first, or its offset and laser spike count as signal.
    snr
        The sinogram's RMS over the added noise's, in dB. A stack gets one level.
    seed
        Makes the noise repeatable. Without one, a fresh seed is drawn and recorded.

    Returns
    -------
    Scan
        With the same acquisition.

    Examples
    --------
    >>> scan = pat.simulate(pat.phantom("two-point"), pat.Ring(20e-3, 64))
    >>> noise = pat.add_noise(scan, snr=20, seed=0).signals - scan.signals
    >>> round(float(noise.std() / scan.signals.std()), 2)
    0.1
    """
    check_type("scan", scan, Scan)
    options = NoiseOptions.checked(snr=SNR.check("SNR", snr), seed=seed).seeded()
    return derived(scan, "add_noise", options.arguments(), signals=noisy(scan.signals, options))
