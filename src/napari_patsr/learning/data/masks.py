"""Training-sized patches of users' pictures."""

from functools import lru_cache
from pathlib import Path

import numpy as np
import skimage

from ...core.arrays import Floats
from ...core.errors import PatsrError
from ...io.pictures import read_image
from ...phantoms.random_objects import Maker, centred, shading
from ..networks.architecture import SIDE

_PICTURES = (".png", ".gif", ".tif", ".tiff", ".jpg", ".jpeg", ".bmp", ".pgm", ".ppm", ".npy")
_BRIGHT = (0.04, 0.25)  # the share of a benchmark patch that is vessel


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
    plane = np.nan_to_num(read_image(file, 1e-4).data).clip(0)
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
    for _ in range(10_000):
        picture = pictures[rng.integers(len(pictures))]
        top, left = (rng.integers(max(length - side, 0) + 1) for length in picture.shape)
        patch: Floats = picture[top : top + side, left : left + side] / np.float32(255)
        if _BRIGHT[0] <= patch.mean() <= _BRIGHT[1]:
            return patch
    raise PatsrError("No patch of these masks is 4 to 25 % bright. Vessels must be bright on a dark ground.")


def patch_of(planes: list[Floats], rng: np.random.Generator) -> list[Floats]:
    """Cut the same random training-sized patch from `planes`, around something bright in the last."""
    rows, columns = np.nonzero(planes[-1] > 0)
    pick = rng.integers(len(rows))
    window = []
    for length, place in zip(planes[-1].shape, (rows[pick], columns[pick]), strict=True):
        start = np.clip(place - rng.integers(SIDE), 0, max(length - SIDE, 0))
        window.append(slice(start, start + SIDE))
    return [centred(plane[tuple(window)]) for plane in planes]


class Masks:
    """A folder of pictures, of which every tenth is kept for validation.

    With `rows`, patches are the limited-view benchmark's. Otherwise a picture's pixel is one of the model's.
    """

    def __init__(self, folder: str, rows: int | None) -> None:
        self._pictures = pictures_in(folder, rows)
        self._scaled = rows is not None

    def maker(self, *, validation: bool, varied: bool) -> Maker:
        """Return a maker of random patches, which may be `varied` in size, edges and brightness."""
        chosen = [picture for i, picture in enumerate(self._pictures) if (i % 10 == 0) == validation]

        def patch(rng: np.random.Generator) -> Floats:
            if not self._scaled:
                (cut,) = patch_of([chosen[rng.integers(len(chosen))]], rng)
            elif varied and rng.random() < 0.35:
                cut = vessel_patch(chosen, rng, round(SIDE * rng.uniform(0.8, 1.6)))
                cut = skimage.transform.resize(cut, (SIDE, SIDE), anti_aliasing=False)
                cut = (cut > 0.4 * cut.max()).astype(np.float32) if rng.random() < 0.4 else cut
            else:
                cut = vessel_patch(chosen, rng)
            if self._scaled and varied and rng.random() < 0.12:
                cut = cut * shading(rng)
            return np.rot90(cut[:, :: rng.choice((1, -1))] / np.float32(cut.max()), int(rng.integers(4)))

        return patch
