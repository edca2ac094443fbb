"""The values of an image that measures are taken on."""

import math

from ..core.arrays import Floats, require_finite, to_numpy
from ..core.errors import PatsrError, check_type
from ..core.image import Image


def plane_of(image: Image, *, linear: bool = True) -> Floats:
    """Return a single frame on the host, in double precision. Decibels are made `linear`."""
    check_type("image", image, Image)
    if math.prod(image.data.shape[:-2]) > 1:
        raise PatsrError("This measures one frame. Pick it first: pat.Image(image.data[0], image.grid).")
    plane = to_numpy((image.linear() if linear else image).data).astype(float).reshape(image.grid.shape)
    require_finite("image", plane)
    return plane
