"""Which common pulses of a line or a short arc are no sound.

Sound reaches all detectors at once and alike only from a surface that runs parallel to the array, as skin
under a stand-off does. That is the first thing in view, and its ends send edge waves. So a pulse is taken for
pickup only if it follows other sound, and has no edge waves.
"""

import math

import numpy as np

from ..core.arrays import Floats
from ..core.scan import Scan
from ..core.traces import matched
from ..signals.noise_floor import noise_floor
from .common_part import CommonPart, Pulse

# These were set on the simulated scans of benchmarks/cleaning.py.
_NOISE_MARGIN = 2  # The traces' differences are sound above so many times their noise's amplitude,
_EARLIER = 0.05  # and this share of its energy before a pulse shows that something lies in front.
_OFF_CENTRE = 0.2  # of an arc's radius: a pulse from nearer its centre may be a point there
_LEAST_EDGE = 0.3  # of an edge wave's expected height,
_EDGE_SIGNIFICANCE = 3  # and so many times what other sound gives by chance
_MOST_EDGES = 400  # places at which one is looked for, on each side


def classify_pulses(common: CommonPart, frame: Floats, scan: Scan) -> tuple[list[Pulse], list[Pulse]]:
    """Return the pulses of a `frame` that are no sound, and those that may be either."""
    detectors = scan.detectors
    if circle := detectors.circle:
        along = (circle.angles - circle.opening()[0]) % math.tau * circle.radius
    else:
        assert detectors.facing is not None
        along = detectors.positions @ (detectors.facing[1], -detectors.facing[0])
    order = np.argsort(along)
    frame = frame[order]
    even = [pulse for pulse in common.pulses if common.is_even(pulse, frame)]
    if not circle:
        suspects = [pulse for pulse in even if not _has_edge_waves(common, pulse, frame, along[order])]
        strays = [pulse for pulse in suspects if _follows_sound(common, pulse)]
    else:
        suspects = [pulse for pulse in even if not common.may_be_round(pulse, circle.radius)]
        # Two may be the sides of a round object, about a centre that is not where it is stated to be.
        strays = [
            pulse
            for pulse in (suspects if len(even) == 1 else ())
            if abs(common.travel[pulse.peak] / circle.radius - 1) > _OFF_CENTRE
            and (common.is_remote(pulse, circle.radius) or _follows_sound(common, pulse))
        ]
    return strays, [pulse for pulse in suspects if pulse not in strays]


def _follows_sound(common: CommonPart, pulse: Pulse) -> bool:
    sound = np.maximum(common.spread**2 - _NOISE_MARGIN**2 * noise_floor(common.spread**2), 0)
    for other in common.pulses:  # whose uneven heights are differences too
        sound[other.samples] = 0
    return bool(sound[: pulse.samples.start].sum() > _EARLIER * sound.sum())


def _has_edge_waves(common: CommonPart, pulse: Pulse, frame: Floats, along: Floats) -> bool:
    """Tell whether a flat surface at a pulse's depth ends within 45° of either end of a line.

    At the distance r and the angle θ, an edge wave has √(cos θ / 2πkr) / sin θ of the plane wave's height.
    """
    depth = common.travel[pulse.peak]
    step = common.travel[1] - common.travel[0]
    probe = common.probe(pulse)
    wavenumber = math.tau * abs(np.fft.fftfreq(len(probe), step)[np.abs(np.fft.fft(probe)).argmax()])
    rest = (frame - common.trace)[:, pulse.samples.start :]
    rest[:, : len(probe)] -= np.outer((frame[:, pulse.samples] @ probe).real - 1, common.fast[pulse.samples])
    later = matched(rest, probe)
    beyond = np.linspace(0, depth, min(math.ceil(depth * wavenumber / 2) + 1, _MOST_EDGES))
    lateral = np.abs(np.concatenate([along[0] - beyond, along[-1] + beyond])[:, None] - along)
    distances = np.hypot(lateral, depth)
    delays = np.rint((distances - depth) / step).astype(int)
    found = later[np.arange(len(along)), np.minimum(delays, later.shape[1] - 1)]
    expected = np.minimum(np.sqrt(depth / (math.tau * wavenumber + 1e-30)) / (lateral + 1e-30), 0.5)
    expected *= delays < later.shape[1]
    norms = np.linalg.norm(expected, axis=1) + 1e-30
    sums = np.abs((expected * found).sum(axis=1)) / norms
    chance = np.sqrt((np.abs(later[:, : delays.max() + 1]) ** 2).mean(axis=0).max())
    return bool(((sums > _LEAST_EDGE * norms) & (sums > _EDGE_SIGNIFICANCE * chance)).any())
