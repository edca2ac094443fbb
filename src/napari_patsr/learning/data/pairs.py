"""Users' own pairs of a back-projection and its truth."""

from collections.abc import Sequence

import numpy as np

from ...core.arrays import Floats, require_finite, to_numpy
from ...core.errors import PatsrError, check_type
from ...core.grid import Grid
from ...core.image import Image
from ...core.resampling import resample
from ..networks.inputs import unit_peak
from .patches import patch_of, split


def stack_pairs(pairs: Sequence[tuple[Image, Image]]) -> tuple[Floats, float]:
    """Return the pairs as ``(pair, 2, row, column)`` at the first truth's pixel size, and that size."""
    planes: list[Floats] = []
    for image, truth in pairs:
        check_type("input of a pair", image, Image)
        check_type("truth of a pair", truth, Image)
        pixel_size = pairs[0][1].grid.pixel_size
        planes += list(_resampled(image, truth, pixel_size))
    if len(planes) < 2:
        raise PatsrError("Training needs two or more pairs or frames, as some are kept for validation.")
    rows, columns = np.max([plane.shape[1:] for plane in planes], axis=0)
    padded = [
        np.pad(plane, ((0, 0), (0, rows - plane.shape[1]), (0, columns - plane.shape[2]))) for plane in planes
    ]
    return np.array(padded), pixel_size


def _resampled(image: Image, truth: Image, pixel_size: float) -> Floats:
    """Return ``(frame, 2, row, column)`` on the truth's field."""
    rows, columns = (round(length * truth.grid.pixel_size / pixel_size) for length in truth.grid.shape)
    grid = Grid((rows, columns), pixel_size, truth.grid.center)
    inputs = to_numpy(resample(image, grid))
    truths = to_numpy(resample(truth, grid))
    if truths.ndim > 2 and truths.shape != inputs.shape:
        raise PatsrError(
            f"A pair's input has the frames {inputs.shape[:-2]}, but its truth {truths.shape[:-2]}."
        )
    both = np.stack(np.broadcast_arrays(inputs, truths), axis=-3).reshape(-1, 2, rows, columns)
    require_finite("pair", both)
    if not (both.max(axis=(2, 3)) > 0).all():
        raise PatsrError("A pair has a blank frame, or its two images do not overlap. Leave it out.")
    return both


def pair_patches(
    stack: Floats, count: int, rng: np.random.Generator, *, validation: bool
) -> tuple[Floats, Floats]:
    """Cut so many inputs and truths from a `stack` of pairs, each with a peak of 1."""
    chosen = rng.choice(split(len(stack), validation=validation), count)
    patches = unit_peak(np.array([patch_of(list(stack[i]), rng) for i in chosen]))
    return patches[:, 0, ..., None], patches[:, 1, ..., None]
