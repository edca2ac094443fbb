"""The tissue solver's time step, and the speed at which its steps are exact."""

import math

import numpy as np

from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...core.medium import Medium
from .domain import Domain
from .solver import highest_frequency

# These keep the signals within 0.5 % of k-Wave's; benchmarks/tissue.py shows what a change does.
_TOLERANCE = 0.004  # radians of phase error
_ECHO_SHARE = 0.1
RAYS = 256  # and as many points along each

_STABLE_PHASE_STEP = 1.8  # radians of the highest frequency; leapfrog steps are stable under 2
_MOST_STEPS = 10**6


def choose_step(
    domain: Domain, medium: Medium, sources: Floats, detectors: Floats, frequency: float, duration: float
) -> tuple[float, float]:
    """Return a step that is stable and accurate, and the reference speed.

    Along a ray, a wave's phase goes wrong by ``ω³ Δt² / 24 · ∫ (1 − c_ref² / c²) dt``. The reference speed
    makes that zero on average over rays from the `sources` to the `detectors`, and the step bounds what is
    left at the angular `frequency`. A share of the integral's absolute value allows for echoes.
    """
    rng = np.random.default_rng(0)
    starts = rng.choice(sources, RAYS)
    ends = rng.choice(detectors, RAYS)
    speeds = medium.speed_at(starts + (ends - starts) * np.linspace(0, 1, RAYS)[:, None, None])
    times = np.hypot(*(ends - starts).T) / RAYS / speeds + 1e-30
    reference = math.sqrt(times.sum() / (times / speeds**2).sum())
    errors = times * (1 - (reference / speeds) ** 2)
    spread = math.sqrt((errors.sum(axis=0) ** 2).mean()) + _ECHO_SHARE * np.abs(errors).sum(axis=0).mean()
    accurate = math.sqrt(24 * _TOLERANCE / (frequency**3 * spread + 1e-30))
    step = min(_STABLE_PHASE_STEP / highest_frequency(domain), accurate)
    if duration / step > _MOST_STEPS:
        raise PatsrError(
            f"This medium needs {duration / step:,.0f} time steps, and the limit is {_MOST_STEPS:,}. "
            "Use a shorter record, larger pixels, or less contrast and absorption."
        )
    return step, reference
