"""Cutting training-sized patches from users' pictures, and keeping some pictures for validation."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats
from ...phantoms.random_objects import SIDE, centred

_VALIDATION_STEP = 10  # a tenth validate, as in section 3.3.3 of the radius paper


def split(count: int, *, validation: bool) -> list[int]:
    """Return which of so many pictures are for validation, or which for training."""
    return [i for i in range(count) if (i % _VALIDATION_STEP == 0) == validation]


def patch_of(planes: Sequence[Floats], rng: np.random.Generator) -> list[Floats]:
    """Cut the same random training-sized patch from `planes`, around something bright in the last."""
    rows, columns = np.nonzero(planes[-1] > 0)
    pick = rng.integers(len(rows))
    window = []
    for length, place in zip(planes[-1].shape, (rows[pick], columns[pick]), strict=True):
        start = np.clip(place - rng.integers(SIDE), 0, max(length - SIDE, 0))
        window.append(slice(start, start + SIDE))
    return [centred(plane[tuple(window)]) for plane in planes]
