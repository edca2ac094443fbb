"""Random scenes to train on: sparse, dense and textured, over a brightness range of 100 to 1."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
import scipy
import skimage

from ..core.arrays import Floats
from ..core.grid import Grid
from .drawing import draw
from .families import outline
from .random_objects import jumble

SCENES = "scenes"
# Those of scikit-image's wheel that it lists as CC0, in the public domain or free of known restrictions.
_PHOTOGRAPHS = (
    *("astronaut", "brick", "camera", "cell", "chelsea", "coffee", "coins", "grass", "gravel"),
    *("hubble_deep_field", "immunohistochemistry", "retina", "rocket"),
)

# Every chance and range in this file is a judgement, chosen for variety. The shipped "universal" was trained
# on them. Lengths are shares of the scene's side.
_KINDS = {"vessels": 0.26, "body": 0.36, "shapes": 0.14, "points": 0.07, "mixture": 0.1, "photograph": 0.07}
_FAINTEST = 0.01
_FIELD = 20.48e-3  # metres: the side that the phantom families are drawn for
_MASK_CROPS = (0.14, 0.65)  # of a mask's rows
_PHOTOGRAPH_CROPS = (0.25, 1)
_LEAST_MEAN = 1e-5  # of the peak; an emptier scene is drawn again


def random_scene(side: int, rng: np.random.Generator, masks: Sequence[Floats] = ()) -> Floats:
    """Return a scene of `side` pixels squared, with a peak of 1. Most vessels are from any `masks`."""
    painter = _Painter(side, rng, masks)
    scene = getattr(painter, rng.choice(list(_KINDS), p=list(_KINDS.values())))()
    if painter.chance(0.15):
        scene = scipy.ndimage.gaussian_filter(scene, painter.log_uniform(0.002, 0.012) * side)
    scene = np.maximum(scene, 0, dtype=np.float32)
    is_visible = scene.mean() > _LEAST_MEAN * scene.max()
    return scene / scene.max() if is_visible else random_scene(side, rng, masks)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    """Return a random number whose logarithm is as likely anywhere in a range."""
    return math.exp(rng.uniform(math.log(low), math.log(high)))


class _Painter:
    """Each of `_KINDS` as a method of that name, and what those scenes are made of."""

    def __init__(self, side: int, rng: np.random.Generator, masks: Sequence[Floats]) -> None:
        self._side = side
        self._rng = rng
        self._masks = masks
        self._x = np.linspace(-0.5, 0.5, side, dtype=np.float32)
        self._y = self._x[:, None]

    def chance(self, share: float) -> bool:
        return bool(self._rng.random() < share)

    def log_uniform(self, low: float, high: float) -> float:
        return log_uniform(self._rng, low, high)

    def vessels(self) -> Floats:
        scene = self._tree()
        if self.chance(0.3):
            scene = np.maximum(scene, self.log_uniform(3 * _FAINTEST, 1) * self._tree())
        if self.chance(0.55):
            depth = self._depth()
            scene = scene * (depth > 0) * (self._fluence(depth) if self.chance(0.4) else 1)
        return scene

    def body(self) -> Floats:
        """Return tissue under light that fades with depth: organs, texture, skin and vessels."""
        depth = self._depth()
        tissue = np.ones_like(depth)
        for _ in range(self._rng.integers(4)):
            organs = self._smooth(0.025, 0.2) > self._rng.uniform(0, 1.5)
            tissue = np.where(organs, self.log_uniform(0.3, 3), tissue)
        if self.chance(0.3):
            tissue = tissue + self.log_uniform(0.3, 3) * self._figures()
        if self.chance(0.2):
            tissue = tissue * (self.log_uniform(0.05, 1) + self._picture())
        for sizes in ((0.003, 0.02), (0.02, 0.2)):
            if self.chance(0.5):
                tissue = tissue * np.exp(self.log_uniform(0.03, 0.4) * self._smooth(*sizes))
        scene = self.log_uniform(0.03, 0.6) * tissue
        if self.chance(0.65):
            scene = scene + self.log_uniform(0.15, 1.5) * (depth < self.log_uniform(0.004, 0.03))
        if self.chance(0.85):
            tree = self.log_uniform(0.3, 1.5) * self._tree()
            scene = scene + tree if self.chance(0.6) else np.maximum(scene, tree)
        if self.chance(0.25):
            scene = scene + self.log_uniform(0.3, 1.5) * self._dots()
        return np.asarray(scene * (depth > 0) * self._fluence(depth))

    def shapes(self) -> Floats:
        return self._figures() * (self._shading() if self.chance(0.3) else 1)

    def points(self) -> Floats:
        return self._dots()

    def mixture(self) -> Floats:
        """Return strong objects beside faint ones."""
        layers = [self._figures, self._figures, self._dots, self.vessels, self.body]
        strong, faint = (layers[number]() for number in self._rng.choice(len(layers), 2, replace=False))
        if self.chance(0.5):
            strong = strong * (self._smooth(0.2, 0.4) > 0)
        return np.asarray(strong + self.log_uniform(_FAINTEST, 0.5) * faint)

    def photograph(self) -> Floats:
        picture = np.maximum(self._picture() - self._rng.uniform(0, 0.3), 0) ** self.log_uniform(1, 3)
        depth = self._depth()
        return np.asarray(picture * (depth > 0) * self._fluence(depth))

    def _smooth(self, finest: float, coarsest: float) -> Floats:
        """Return Gaussian noise of unit power, blurred over a random length."""
        length = self.log_uniform(finest, coarsest)
        knots = np.arange(-0.5 - 2 * length, 0.5 + 3 * length, length, dtype=np.float32)
        basis = np.exp(-0.5 * np.minimum(((self._y - knots) / length) ** 2, 30))
        basis /= np.linalg.norm(basis, axis=1, keepdims=True)
        return np.asarray(basis @ self._rng.standard_normal((len(knots),) * 2, np.float32) @ basis.T)

    def _shading(self) -> Floats:
        return np.asarray(np.exp(self.log_uniform(0.1, 1) * (self._smooth(0.1, 0.4) - 1)))

    def _depth(self) -> Floats:
        """Return the distance under a body's skin, which is negative outside. Some bodies fill the scene."""
        rng = self._rng
        ripple = self.log_uniform(0.003, 0.04) * self._smooth(0.1, 0.3)
        if self.chance(0.3):
            slope, bend = rng.normal(0, (0.1, 0.2)).tolist()
            return np.asarray(self._y + rng.uniform(0.2, 0.48) + slope * self._x + bend * self._x**2 + ripple)
        x, y = rng.normal(0, 0.03, 2).tolist()
        across, down = rng.uniform(0.85, 1.2, 2).tolist()
        radius = rng.uniform(0.25, 0.6)
        return np.asarray(radius - np.hypot(across * (self._x - x), down * (self._y - y)) + ripple)

    def _fluence(self, depth: Floats) -> Floats:
        return np.asarray(np.exp(-np.maximum(depth, 0) / self.log_uniform(0.1, 2)))

    def _tree(self) -> Floats:
        if self._masks and self.chance(0.75):
            tree = self._cut(self._masks[int(self._rng.integers(len(self._masks)))], _MASK_CROPS)
            tree = np.clip(3 * tree - 1, 0, 1) if self.chance(0.6) else tree
        elif self.chance(0.7):
            shapes = outline("vasculature", self._rng)
            shapes[:, 2:4] *= self.log_uniform(0.4, 1.3)
            tree = self._drawn(shapes, self.log_uniform(0.8, 1.6))
        else:
            is_near_zero = np.abs(self._smooth(0.05, 0.15)) < self.log_uniform(0.03, 0.15)
            tree = (is_near_zero & (self._smooth(0.08, 0.2) > 0)).astype(np.float32)
        return tree * self._shading() if self.chance(0.6) else tree

    def _figures(self) -> Floats:
        shapes = jumble(self._rng) if self.chance(0.6) else self._discs(8, (0.015, 0.35))
        return self._drawn(shapes, self.log_uniform(0.7, 1.2))

    def _dots(self) -> Floats:
        largest = self.log_uniform(0.006, 0.03)
        return self._drawn(self._discs(round(self.log_uniform(2, 60)), (0.004, largest)), 1)

    def _discs(self, most: int, radii: tuple[float, float]) -> Floats:
        """Return discs or ellipses, the largest lowest, as `draw` takes them."""
        rng = self._rng
        count = rng.integers(1, most + 1)
        long = -np.sort(-np.exp(rng.uniform(math.log(radii[0]), math.log(radii[1]), count)))
        short = long * rng.uniform(0.4 if self.chance(0.4) else 1, 1, count)
        places = rng.uniform(-1, 1, (count, 2)) * (0.45 - long[:, None])
        brightness = self.log_uniform(_FAINTEST, 1) ** rng.random(count)
        lengths = np.column_stack([places, long, short]) * _FIELD * 1e3
        return np.column_stack([lengths, rng.uniform(0, math.pi, count), brightness, np.zeros(count)])

    def _drawn(self, shapes: Floats, zoom: float) -> Floats:
        return draw(shapes, Grid((self._side,) * 2, _FIELD / zoom / self._side), 2)

    def _picture(self) -> Floats:
        return self._cut(_photograph(self._rng.choice(_PHOTOGRAPHS)), _PHOTOGRAPH_CROPS)

    def _cut(self, picture: Floats, crops: tuple[float, float]) -> Floats:
        """Return a random square of a `picture` of bytes, at any angle, with a peak of 1 unless blank."""
        angle = self._rng.uniform(0, math.tau)
        step = self.log_uniform(*crops) * len(picture) / self._side
        turn = step * np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])
        corner = self._rng.uniform(0.2, 0.8, 2) * picture.shape - turn.sum(axis=1) * self._side / 2
        square = scipy.ndimage.affine_transform(
            picture, turn, corner, (self._side,) * 2, np.float32, order=1, mode="mirror"
        )
        return np.asarray(square / max(square.max(), 1))


@cache
def _photograph(name: str) -> Floats:
    picture = getattr(skimage.data, name)()
    return np.ascontiguousarray(picture[..., 1] if picture.ndim == 3 else picture)
