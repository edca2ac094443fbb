"""Branching vessels, grown at random."""

import math

import numpy as np

from ..core.arrays import Floats
from ..kernels.threads import compiled

# Judgements of what looks like a vessel tree. The shipped models were trained on such trees.
_STEP = 0.2  # mm
_MOST_DISCS = 8000
_MOST_TRUNKS = 3
_ENTRY = 0.98  # of the reach
_ENTRY_SCATTER = 0.3  # radians round the edge
_HEADING_SCATTER = 0.25  # radians
_TRUNK_RADII = (0.32, 0.46)  # mm, for a single trunk
_THINNEST = 0.085  # mm of radius
_TAPER = 0.993  # of the radius, each step
_BEND_MEMORY = 0.82  # how much of the last step's curvature is kept
_WANDER = 0.02  # radians a step,
_THIN_WANDER = 0.004  # and this over the radius in mm
_LOOK_AHEAD = 1.1  # mm
_STEERING = 0.25  # radians for each mm more room on one side
_LEAST_ROOM = 0.45  # mm ahead, or the vessel ends,
_GRACE_STEPS = 4  # unless it forked so few steps ago
_STEPS_BETWEEN_FORKS = 7
_THINNEST_TO_FORK = 1.4 * _THINNEST
_FORK_CHANCE = 0.16  # each step
_BRANCH_SHARE = 0.1  # of the flow, at least,
_BRANCH_SHARE_SPREAD = 0.4  # and up to this much more
_FORK_ANGLE = 0.9  # radians, at least,
_FORK_ANGLE_SPREAD = 0.5  # and up to this much more


def grow(rng: np.random.Generator, reach: float) -> Floats:
    """Return discs (x, y, radius in mm) that trace vessel trees within `reach` of the origin.

    Trunks enter from the edge. The tips advance in turn, wander, taper and steer clear of what has
    grown. At a fork the cubes of the radii add up (Murray's law), and the thinner branch turns more.
    """
    trunks = int(rng.integers(1, _MOST_TRUNKS + 1))
    sides = rng.uniform(0, math.tau) + math.tau * np.arange(trunks) / trunks
    sides += rng.normal(0, _ENTRY_SCATTER, trunks)
    tips = np.zeros((6, _MOST_DISCS))  # x, y, radius, heading, bend, steps since the last fork
    tips[:2, :trunks] = _ENTRY * reach * np.cos(sides), _ENTRY * reach * np.sin(sides)
    tips[2, :trunks] = rng.uniform(*_TRUNK_RADII, trunks) / trunks**0.25
    tips[3, :trunks] = sides + math.pi + rng.normal(0, _HEADING_SCATTER, trunks)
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
            ahead_x = x + _LOOK_AHEAD * math.cos(heading + (side - 1) / 2)
            ahead_y = y + _LOOK_AHEAD * math.sin(heading + (side - 1) / 2)
            nearest = 1e9
            for j in range(count):
                nearest = min(nearest, (xs[j] - ahead_x) ** 2 + (ys[j] - ahead_y) ** 2)
            room[side] = math.sqrt(nearest)
        bend = _BEND_MEMORY * bend + normals[i] * (_WANDER + _THIN_WANDER / radius)
        heading += bend + _STEERING * (room[2] - room[0])
        forks = age > _STEPS_BETWEEN_FORKS and radius > _THINNEST_TO_FORK and chances[i, 0] < _FORK_CHANCE
        share = _BRANCH_SHARE + _BRANCH_SHARE_SPREAD * chances[i, 1] if forks else 0.0
        angle = math.copysign(_FORK_ANGLE + _FORK_ANGLE_SPREAD * chances[i, 2], chances[i, 3] - 0.5)
        for part, turn in ((1 - share, -angle * share), (share, angle * (1 - share))):
            new_x = x + _STEP * math.cos(heading + turn)
            new_y = y + _STEP * math.sin(heading + turn)
            new_radius = _TAPER * radius * part ** (1 / 3)
            has_room = room[1] > _LEAST_ROOM or age < _GRACE_STEPS
            if has_room and new_radius > _THINNEST and math.hypot(new_x, new_y) < reach:
                for k, value in enumerate(
                    (new_x, new_y, new_radius, heading + turn, bend, 0.0 if forks else age + 1)
                ):
                    tips[k, count] = value
                count += 1
        i += 1
    return count
