"""Branching vessels, grown at random."""

import math
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import Floats

_STEP = 0.2  # mm
_THINNEST = 0.085  # mm of radius


class _Tip(NamedTuple):
    x: float
    y: float
    heading: float
    radius: float
    bend: float = 0.0
    age: int = 0  # steps since the last fork


def grow(rng: np.random.Generator, reach: float) -> Floats:
    """Return discs (x, y, radius in mm) that trace vessel trees within `reach` of the origin.

    Trunks enter from the edge. All tips advance together, wander, taper and steer clear of what has
    grown. At a fork the cubes of the radii add up (Murray's law), and the thinner branch turns more.
    """
    tips = []
    first, trunks = rng.uniform(0, math.tau), int(rng.integers(1, 4))
    for i in range(trunks):
        side = first + math.tau * i / trunks + rng.normal(0, 0.3)
        x, y = 0.98 * reach * math.cos(side), 0.98 * reach * math.sin(side)
        tips.append(_Tip(x, y, side + math.pi + rng.normal(0, 0.25), rng.uniform(0.32, 0.46) / trunks**0.25))
    discs: list[tuple[float, float, float]] = []
    while tips:
        discs += [(tip.x, tip.y, tip.radius) for tip in tips]
        probes = [
            [
                (tip.x + 1.1 * math.cos(tip.heading + a), tip.y + 1.1 * math.sin(tip.heading + a))
                for a in (-0.5, 0, 0.5)
            ]
            for tip in tips
        ]
        room, _ = KDTree(np.array(discs)[:, :2]).query(probes)
        tips = [
            new
            for tip, free in zip(tips, room, strict=True)
            if free[1] > 0.45 or tip.age < 4
            for new in _advance(tip, free[2] - free[0], rng)
            if math.hypot(new.x, new.y) < reach and new.radius > _THINNEST
        ]
        # Half-way discs make the outline smooth.
        discs += [
            (t.x - _STEP / 2 * math.cos(t.heading), t.y - _STEP / 2 * math.sin(t.heading), t.radius)
            for t in tips
        ]
    return np.array(discs)


def _advance(tip: _Tip, more_room_left: float, rng: np.random.Generator) -> list[_Tip]:
    bend = 0.82 * tip.bend + rng.normal(0, 0.02 + 0.004 / tip.radius)
    branches = [(tip.heading + bend + 0.25 * more_room_left, 0.993 * tip.radius, tip.age + 1)]
    if tip.age > 7 and tip.radius > 1.4 * _THINNEST and rng.random() < 0.16:
        heading, radius, _ = branches[0]
        share, angle = rng.uniform(0.1, 0.5), rng.uniform(0.9, 1.4) * rng.choice((-1, 1))
        branches = [
            (heading - angle * share, radius * (1 - share) ** (1 / 3), 0),
            (heading + angle * (1 - share), radius * share ** (1 / 3), 0),
        ]
    return [
        _Tip(tip.x + _STEP * math.cos(heading), tip.y + _STEP * math.sin(heading), heading, radius, bend, age)
        for heading, radius, age in branches
    ]
