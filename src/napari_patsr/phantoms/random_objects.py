"""Random objects to train on: the phantom families with more variety, and other shapes."""

import math
from collections.abc import Callable
from typing import get_args

import numpy as np
import scipy

from ..core import paper
from ..core.arrays import Floats
from ..core.choices import Family
from .drawing import draw
from .families import outline

SIDE = paper.GRID.shape[0]
OTHER = "other"  # shapes of no family
MASKS = "masks"

Maker = Callable[[np.random.Generator], Floats]


def random_object(family: str, rng: np.random.Generator) -> Floats:
    """Return a member of `family`, scaled and moved a little, of even or graded brightness."""
    shapes = _other(rng) if family == OTHER else outline(family, rng)
    if family == "multi-ellipse" and rng.random() < 0.3:  # some that touch or overlap
        shapes = np.concatenate([shapes, outline(family, rng)[:3]])[rng.integers(3) :]
    if family == "vasculature":
        shapes[:, 2:4] *= rng.uniform(0.8, 1.35)
    shapes[:, :4] *= rng.uniform(0.75, 1.1)
    shapes[:, :2] += rng.normal(0, 0.5, 2)
    style = rng.random()
    if style < 0.4 and family in ("two-point", "multi-ellipse"):
        shapes[:, 5] = rng.uniform(0.3, 1, len(shapes))
    image = draw(shapes, paper.GRID, 1 if style > 0.8 else 4)  # some have hard edges, as masks do
    if 0.2 < style < 0.5 or (family == OTHER and style < 0.6):
        image *= shading(rng)
    if family == OTHER and rng.random() < 0.15:
        image = scipy.ndimage.gaussian_filter(image, rng.uniform(0.5, 4))
    return image / image.max() if image.max() > 0.05 else random_object(family, rng)


def centred(images: Floats, axes: tuple[int, int] = (0, 1)) -> Floats:
    """Crop or pad `images` about their middle to the training size."""
    for axis in axes:
        start = (images.shape[axis] - SIDE) // 2
        margins = [(0, 0)] * images.ndim
        margins[axis] = max(-start, 0), max(SIDE + start - images.shape[axis], 0)
        images = np.pad(images, margins).take(np.arange(SIDE) + max(start, 0), axis)
    return images


def shading(rng: np.random.Generator) -> Floats:
    """Return a smooth brightness from a random low to 1."""
    places = np.linspace(-1, 1, SIDE, dtype=np.float32)
    waves = rng.normal(0, rng.uniform(1, 4), (3, 3)).astype(np.float32)
    field = sum(np.cos(across * places + down * places[:, None] + 9 * phase) for across, down, phase in waves)
    low = rng.uniform(0.1, 0.6)
    return np.asarray(low + (1 - low) * (field - np.min(field)) / (np.ptp(field) + 1e-6), np.float32)


def _other(rng: np.random.Generator) -> Floats:
    """Return a jumble of blocks, bars, rings, dots and members of the families."""
    parts = []
    for kind in rng.choice(5, rng.integers(1, 4)):
        if kind == 0:
            parts.append(outline(get_args(Family)[rng.integers(3)], rng))
            parts[-1][:, 5] = rng.uniform(0.4, 1)
            continue
        count = int(rng.integers(1, (3, 14, 4, 25)[kind - 1]))
        least, most = ((2, 8), (0.8, 5), (0.8, 5), (0.12, 0.7))[kind - 1]
        long = rng.uniform(least, most, count)
        short = rng.uniform(0.1, 0.7, count) if kind == 2 else long * rng.uniform(0.5, 1, count)
        places = rng.uniform(-1, 1, (count, 2)) * (9 - long[:, None])
        turns = (
            rng.uniform(0, math.pi, count)
            if rng.random() < 0.7
            else rng.integers(2, size=count) * math.pi / 2
        )
        brightness = rng.uniform(0.25, 1, count) if rng.random() < 0.6 else np.ones(count)
        boxes = rng.random(count) < (0.3, 0.9, 0.2, 0.1)[kind - 1]
        shapes: Floats = np.column_stack([places, long, short, turns, brightness, boxes])
        if kind == 3:  # each gets a hollow
            hollows = shapes.copy()
            hollows[:, 2:4] *= rng.uniform(0.5, 0.9, (count, 1))
            hollows[:, 5] *= rng.choice((0, 0.4))
            shapes = np.stack([shapes, hollows], axis=1).reshape(-1, 7)
        parts.insert(0 if kind == 1 else len(parts), shapes)
    return np.concatenate(parts)
