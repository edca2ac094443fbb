"""Random objects to train on: the phantom families with more variety, and other shapes."""

import math
from collections.abc import Callable
from typing import NamedTuple, get_args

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

# All the chances and ranges here are judgements, chosen for variety. The shipped models were trained on them.
_OVERLAP_CHANCE = 0.3  # that some ellipses touch or overlap
_VESSEL_WIDTHS = (0.8, 1.35)  # times the family's own
_SCALES = (0.75, 1.1)
_SHIFT = 0.5  # mm of standard deviation
_BRIGHTNESSES = (0.3, 1)
# One number from 0 to 1 sets an object's style, by the ranges that it falls in.
_UNEVEN_STYLES = 0.4  # under this, each ellipse has its own brightness
_SHADED_STYLES = (0.2, 0.5)
_SHADED_OTHER_STYLES = 0.6  # under this, for shapes of no family
_HARD_STYLES = 0.8  # over this, edges are hard, as those of masks are
_SUBPIXELS = 4
_BLUR_CHANCE = 0.15
_BLURS = (0.5, 4)  # pixels
_FAINTEST = 0.05  # a fainter object is drawn again
_SHADING_WAVENUMBERS = (1, 4)  # radians across half the field
_DARKEST_SHADES = (0.1, 0.6)


class _Kind(NamedTuple):
    """Shapes of no family: how many at most, their longer half-axis in mm, and the chance of a box."""

    most: int
    sizes: tuple[float, float]
    box_chance: float
    is_thin: bool = False
    is_hollow: bool = False
    lies_under: bool = False


_BLOCKS = _Kind(2, (2, 8), 0.3, lies_under=True)
_BARS = _Kind(13, (0.8, 5), 0.9, is_thin=True)
_RINGS = _Kind(3, (0.8, 5), 0.2, is_hollow=True)
_DOTS = _Kind(24, (0.12, 0.7), 0.1)
_KINDS = (None, _BLOCKS, _BARS, _RINGS, _DOTS)  # None is a member of a family
_MOST_KINDS = 3
_MEMBER_BRIGHTNESSES = (0.4, 1)
_REACH = 9  # mm from the centre, along each axis
_THIN_HALF_WIDTHS = (0.1, 0.7)  # mm
_ASPECTS = (0.5, 1)
_OBLIQUE_CHANCE = 0.7
_UNEVEN_CHANCE = 0.6
_SHAPE_BRIGHTNESSES = (0.25, 1)
_HOLLOW_SIZES = (0.5, 0.9)  # of the shape
_HOLLOW_BRIGHTNESSES = (0, 0.4)  # one or the other


def random_object(family: str, rng: np.random.Generator) -> Floats:
    """Return a member of `family`, scaled and moved a little, of even or graded brightness."""
    shapes = jumble(rng) if family == OTHER else outline(family, rng)
    if family == "multi-ellipse" and rng.random() < _OVERLAP_CHANCE:
        shapes = np.concatenate([shapes, outline(family, rng)[:3]])[rng.integers(3) :]
    if family == "vasculature":
        shapes[:, 2:4] *= rng.uniform(*_VESSEL_WIDTHS)
    shapes[:, :4] *= rng.uniform(*_SCALES)
    shapes[:, :2] += rng.normal(0, _SHIFT, 2)
    style = rng.random()
    if style < _UNEVEN_STYLES and family in ("two-point", "multi-ellipse"):
        shapes[:, 5] = rng.uniform(*_BRIGHTNESSES, len(shapes))
    image = draw(shapes, paper.GRID, 1 if style > _HARD_STYLES else _SUBPIXELS)
    if _SHADED_STYLES[0] < style < _SHADED_STYLES[1] or (family == OTHER and style < _SHADED_OTHER_STYLES):
        image *= shading(rng)
    if family == OTHER and rng.random() < _BLUR_CHANCE:
        image = scipy.ndimage.gaussian_filter(image, rng.uniform(*_BLURS))
    return image / image.max() if image.max() > _FAINTEST else random_object(family, rng)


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
    waves = rng.normal(0, rng.uniform(*_SHADING_WAVENUMBERS), (3, 3)).astype(np.float32)
    field = sum(np.cos(across * places + down * places[:, None] + 9 * phase) for across, down, phase in waves)
    low = rng.uniform(*_DARKEST_SHADES)
    return np.asarray(low + (1 - low) * (field - np.min(field)) / (np.ptp(field) + 1e-6), np.float32)


def jumble(rng: np.random.Generator) -> Floats:
    """Return a jumble of blocks, bars, rings, dots and members of the families."""
    parts: list[Floats] = []
    for choice in rng.choice(len(_KINDS), rng.integers(1, _MOST_KINDS + 1)):
        if kind := _KINDS[choice]:
            parts.insert(0 if kind.lies_under else len(parts), _shapes(kind, rng))
        else:
            families = get_args(Family)
            parts.append(outline(families[rng.integers(len(families))], rng))
            parts[-1][:, 5] = rng.uniform(*_MEMBER_BRIGHTNESSES)
    return np.concatenate(parts)


def _shapes(kind: _Kind, rng: np.random.Generator) -> Floats:
    count = int(rng.integers(1, kind.most + 1))
    long = rng.uniform(*kind.sizes, count)
    short = rng.uniform(*_THIN_HALF_WIDTHS, count) if kind.is_thin else long * rng.uniform(*_ASPECTS, count)
    places = rng.uniform(-1, 1, (count, 2)) * (_REACH - long[:, None])
    oblique = rng.random() < _OBLIQUE_CHANCE
    rotations = rng.uniform(0, math.pi, count) if oblique else rng.integers(2, size=count) * math.pi / 2
    brightness = rng.uniform(*_SHAPE_BRIGHTNESSES, count) if rng.random() < _UNEVEN_CHANCE else np.ones(count)
    boxes = rng.random(count) < kind.box_chance
    shapes: Floats = np.column_stack([places, long, short, rotations, brightness, boxes])
    if not kind.is_hollow:
        return shapes
    hollows = shapes.copy()
    hollows[:, 2:4] *= rng.uniform(*_HOLLOW_SIZES, (count, 1))
    hollows[:, 5] *= rng.choice(_HOLLOW_BRIGHTNESSES)
    return np.stack([shapes, hollows], axis=1).reshape(-1, shapes.shape[1])
