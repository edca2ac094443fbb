"""Branching vessels, grown at random."""

import math

import numpy as np

from ..core.arrays import Floats
from ..kernels.threads import compiled

_STEP = 0.2  # mm
_THINNEST = 0.085  # mm of radius
_MOST_DISCS = 8000


def grow(rng: np.random.Generator, reach: float) -> Floats:
    """Return discs (x, y, radius in mm) that trace vessel trees within `reach` of the origin.

    Trunks enter from the edge. The tips advance in turn, wander, taper and steer clear of what has
    grown. At a fork the cubes of the radii add up (Murray's law), and the thinner branch turns more.
    """
    trunks = int(rng.integers(1, 4))
    sides = rng.uniform(0, math.tau) + math.tau * np.arange(trunks) / trunks + rng.normal(0, 0.3, trunks)
    tips = np.zeros((6, _MOST_DISCS))  # x, y, radius, heading, bend, steps since the last fork
    tips[:2, :trunks] = 0.98 * reach * np.cos(sides), 0.98 * reach * np.sin(sides)
    tips[2, :trunks] = rng.uniform(0.32, 0.46, trunks) / trunks**0.25
    tips[3, :trunks] = sides + math.pi + rng.normal(0, 0.25, trunks)
    count = _advance(tips, trunks, reach, rng.standard_normal(_MOST_DISCS), rng.random((_MOST_DISCS, 4)))
    x, y, radius, heading = tips[:4, :count]
    # Discs half a step back make the outline smooth.
    between = x - _STEP / 2 * np.cos(heading), y - _STEP / 2 * np.sin(heading), radius
    return np.concatenate([tips[:3, :count], between], axis=1).T


@compiled
def _advance(tips: Floats, count: int, reach: float, normals: Floats, chances: Floats) -> int:
    """Treat `tips` as a queue, in which each adds its next step or two. Return their final number."""
    xs = tips[0]
    ys = tips[1]
    room = np.empty(3)
    i = 0
    while i < count < tips.shape[1] - 2:
        x = tips[0, i]
        y = tips[1, i]
        radius = tips[2, i]
        heading = tips[3, i]
        bend = tips[4, i]
        age = tips[5, i]
        for side in range(3):
            ahead_x = x + 1.1 * math.cos(heading + (side - 1) / 2)
            ahead_y = y + 1.1 * math.sin(heading + (side - 1) / 2)
            nearest = 1e9
            for j in range(count):
                nearest = min(nearest, (xs[j] - ahead_x) ** 2 + (ys[j] - ahead_y) ** 2)
            room[side] = math.sqrt(nearest)
        bend = 0.82 * bend + normals[i] * (0.02 + 0.004 / radius)
        heading += bend + 0.25 * (room[2] - room[0])
        forks = age > 7 and radius > 1.4 * _THINNEST and chances[i, 0] < 0.16
        share = 0.1 + 0.4 * chances[i, 1] if forks else 0.0
        angle = math.copysign(0.9 + 0.5 * chances[i, 2], chances[i, 3] - 0.5)
        for part, turn in ((1 - share, -angle * share), (share, angle * (1 - share))):
            new_x = x + _STEP * math.cos(heading + turn)
            new_y = y + _STEP * math.sin(heading + turn)
            new_radius = 0.993 * radius * part ** (1 / 3)
            if (room[1] > 0.45 or age < 4) and new_radius > _THINNEST and math.hypot(new_x, new_y) < reach:
                for k, value in enumerate(
                    (new_x, new_y, new_radius, heading + turn, bend, 0.0 if forks else age + 1)
                ):
                    tips[k, count] = value
                count += 1
        i += 1
    return count
