"""Images from files: this package's own, or any picture with a stated pixel size."""

from pathlib import Path

import numpy as np
import PIL.Image
import skimage

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image
from .formats import npy, ome
from .paths import TIFF, PathLike, existing, file_errors


def read_image(
    path: PathLike, pixel_size: float | None = None, *, labels: bool = False, lazy: bool = False
) -> Image:
    """Read an image that `write` stored or, given a `pixel_size`, any picture, centred on the origin.

    With `labels`, a picture with a palette keeps its indices. If `lazy`, a large stack stays in its file.
    """
    with file_errors(path):
        file = existing(path)
        suffix = file.suffix.lower()
        if suffix in TIFF and (pixel_size is None or ome.is_ours(file)):
            return ome.load(file, lazy=lazy)
        if pixel_size is None:
            raise PatsrError("It does not say how large its pixels are. Give a pixel size.")
        if suffix == ".npy":
            data = np.asarray(npy.array(file)[0])
        elif suffix in TIFF:
            data = _tiff_values(file)
        elif labels:
            with PIL.Image.open(file) as picture:
                data = np.array(picture)
        else:
            data = skimage.io.imread(file)
        if data.ndim == 3 and data.shape[-1] == 2:  # grey and opacity
            data = data[..., [0, 0, 0, 1]]
        if _has_colours(data, -1):
            data = grey(data)
        if data.ndim == 3 and len(data) == 1:  # a GIF is a film of one frame
            data = data[0]
        return Image(data, Grid(data.shape[-2:], pixel_size))


def _has_colours(data: Floats, axis: int) -> bool:
    """Tell whether an `axis` is as long as that of RGB or RGBA."""
    return data.ndim >= 3 and data.shape[axis] in (3, 4)


def _tiff_values(path: Path) -> Floats:
    """Return a TIFF's values with any colours last. scikit-image takes three or four frames for colours."""
    import tifffile

    with tifffile.TiffFile(path) as file:
        data = np.asarray(file.asarray())
        is_planar = file.series[0].axes.endswith(("SYX", "CYX"))  # a plane for each sample or channel
    if is_planar and _has_colours(data, -3) and not _has_colours(data, -1):
        return np.moveaxis(data, -3, -1)
    return data


def grey(colours: Floats) -> Floats:
    """Return the brightness of an RGB or RGBA picture, from 0 to 1. What is transparent is dark."""
    rgb = skimage.color.rgba2rgb(colours, background=(0, 0, 0)) if colours.shape[-1] == 4 else colours
    return np.asarray(skimage.color.rgb2gray(rgb))
