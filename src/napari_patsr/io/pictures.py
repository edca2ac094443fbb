"""Images from files: this package's own, or any picture with a stated pixel size."""

import numpy as np
import skimage

from ..core.arrays import Floats
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image
from . import npy, ome
from .paths import TIFF, PathLike, blaming, existing


def read_image(path: PathLike, pixel_size: float | None = None) -> Image:
    """Read an image that `write` stored or, given a `pixel_size`, any picture, centred on the origin."""
    with blaming(path):
        file = existing(path)
        if pixel_size is None:
            if file.suffix.lower() not in TIFF:
                raise PatsrError("It does not say how large its pixels are. Give a pixel size.")
            return ome.load(file)
        data = np.asarray(npy.array(file)[0]) if file.suffix.lower() == ".npy" else skimage.io.imread(file)
        data = grey(data) if data.ndim >= 3 and data.shape[-1] in (3, 4) else data
        data = data[0] if data.ndim == 3 and len(data) == 1 else data  # a GIF is a film of one frame
        return Image(data, Grid(data.shape[-2:], pixel_size))


def grey(colours: Floats) -> Floats:
    """Return the brightness of an RGB or RGBA picture, from 0 to 1. What is transparent is dark."""
    rgb = skimage.color.rgba2rgb(colours, background=(0, 0, 0)) if colours.shape[-1] == 4 else colours
    return np.asarray(skimage.color.rgb2gray(rgb))
