"""Training-sized patches of users' pictures."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import skimage

from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...io.pictures import read_image
from ...phantoms.random_objects import SIDE, shading
from .patches import patch_of, split

_PICTURES = (".png", ".gif", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".npy")
_BRIGHT = (0.04, 0.25)  # the share of a benchmark patch that is vessel
_MOST_TRIES = 10_000  # to find such a patch, after which the masks are taken to have none
_ANY_PIXEL_SIZE = 1e-4  # `read_image` needs one, and a mask's pixels have none

# How the patches of a varied rig vary. These are judgements, which "recurrent" was trained with.
_RESCALED_SHARE = 0.35
_SCALES = (0.8, 1.6)
_BINARY_SHARE = 0.4  # of the rescaled patches, which get hard edges
_BINARY_THRESHOLD = 0.4  # of their peak
_SHADED_SHARE = 0.12


def pictures_in(folder: str | Path, rows: int | None = None) -> list[Floats]:
    """Return a folder's pictures as bytes, scaled with anti-aliasing to so many `rows` if that is given."""
    files = sorted(file for file in Path(folder).expanduser().glob("*") if file.suffix.lower() in _PICTURES)
    if len(files) < 2:
        raise PatsrError(
            f"The folder {folder} needs two or more pictures ({', '.join(_PICTURES)}), and has {len(files)}."
        )
    return [_picture(file, rows, file.stat().st_mtime_ns) for file in files]


@lru_cache(maxsize=64)
def _picture(file: Path, rows: int | None, _changed: int) -> Floats:
    plane = np.nan_to_num(read_image(file, _ANY_PIXEL_SIZE).data).clip(0)
    plane = plane.reshape(-1, *plane.shape[-2:])[0]
    if not plane.any():
        raise PatsrError(f"{file.name}: It is blank. Remove it from the folder.")
    plane = plane / plane.max()
    if rows:
        columns = max(round(plane.shape[1] * rows / len(plane)), SIDE)
        plane = skimage.transform.resize(plane, (rows, columns), anti_aliasing=True)
    return np.asarray(skimage.util.img_as_ubyte(plane))


def vessel_patch(pictures: list[Floats], rng: np.random.Generator, side: int = SIDE) -> Floats:
    """Return a random square of one of `pictures` that is 4 to 25 % bright."""
    for _ in range(_MOST_TRIES):
        picture = pictures[rng.integers(len(pictures))]
        top, left = (rng.integers(max(length - side, 0) + 1) for length in picture.shape)
        patch: Floats = picture[top : top + side, left : left + side] / np.float32(255)
        if _BRIGHT[0] <= patch.mean() <= _BRIGHT[1]:
            return patch
    raise PatsrError(
        "No patch of these masks is 4 to 25 % bright. Vessels must be bright on a dark background."
    )


class Masks:
    """A folder of pictures, of which every tenth is kept for validation.

    With `rows`, patches are the limited-view benchmark's. Otherwise a picture's pixel is one of the model's.
    """

    def __init__(self, folder: str, rows: int | None) -> None:
        self._pictures = pictures_in(folder, rows)
        self._scaled = rows is not None

    def pictures(self, *, validation: bool) -> list[Floats]:
        """Return those for validation, or those for training."""
        return [self._pictures[i] for i in split(len(self._pictures), validation=validation)]

    def patch(self, rng: np.random.Generator, *, validation: bool, varied: bool) -> Floats:
        """Return a random patch, flipped and rotated, and perhaps `varied` in size, edges and brightness."""
        pictures = self.pictures(validation=validation)
        if not self._scaled:
            (patch,) = patch_of([pictures[rng.integers(len(pictures))]], rng)
        elif varied:
            patch = _varied_patch(pictures, rng)
        else:
            patch = vessel_patch(pictures, rng)
        flipped = patch[:, :: rng.choice((1, -1))]
        return np.rot90(flipped / np.float32(patch.max()), int(rng.integers(4)))


def _varied_patch(pictures: list[Floats], rng: np.random.Generator) -> Floats:
    if rng.random() < _RESCALED_SHARE:
        patch = vessel_patch(pictures, rng, round(SIDE * rng.uniform(*_SCALES)))
        patch = skimage.transform.resize(patch, (SIDE, SIDE), anti_aliasing=False)
        if rng.random() < _BINARY_SHARE:
            patch = (patch > _BINARY_THRESHOLD * patch.max()).astype(np.float32)
    else:
        patch = vessel_patch(pictures, rng)
    return patch * shading(rng) if rng.random() < _SHADED_SHARE else patch
