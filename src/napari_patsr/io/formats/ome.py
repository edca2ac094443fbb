"""Images as OME-TIFF, with their pixel size and position where other programs look for them."""

from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

import lazy_loader
import numpy as np

from ...core.arrays import to_numpy
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.provenance import with_settings
from ..extras import pack, unpack
from ..stored import require_room

if TYPE_CHECKING:
    import tifffile
else:  # every call of `read` and `write` imports this module
    tifffile = lazy_loader.load("tifffile")


def save(path: Path, image: Image) -> None:
    """Write `image`. Frames become time points, and a second leading axis channels."""
    data = to_numpy(image.data).astype(np.float32, copy=False)
    leading = data.shape[:-2]
    grid = image.grid
    stack = data.reshape(-1, leading[-1] if len(leading) > 1 else 1, *grid.shape)
    planes = stack.shape[0] * stack.shape[1]
    metadata: dict[str, object] = {
        "axes": "TCYX",
        "Description": pack(image, ("grid", "shots", "unit", "report"), leading),
    }
    place: dict[str, object] = {}
    for axis, first in zip("XY", grid.corner, strict=True):
        metadata |= {f"PhysicalSize{axis}": grid.pixel_size * 1e6, f"PhysicalSize{axis}Unit": "µm"}
        place |= {f"Position{axis}": [first * 1e6] * planes, f"Position{axis}Unit": ["µm"] * planes}
    tifffile.imwrite(path, stack, ome=True, photometric="minisblack", metadata=metadata | {"Plane": place})


def _description(file: "tifffile.TiffFile") -> str:
    metadata = file.ome_metadata or ""
    return (
        ElementTree.fromstring(metadata).findtext("{*}Image/{*}Description", "")
        if "napari-patsr" in metadata
        else ""
    )


def is_ours(path: Path) -> bool:
    """Tell whether `save` wrote a TIFF."""
    with tifffile.TiffFile(path) as file:
        return '"napari-patsr"' in _description(file)


def load(path: Path) -> Image:
    """Read an image that `save` wrote."""
    with tifffile.TiffFile(path) as file:
        if '"napari-patsr"' not in (text := _description(file)):
            raise PatsrError(
                "It was not written by napari-patsr, so where its pixels lie is unknown. Give a pixel size."
            )
        fields, leading, settings = unpack(text)
        require_room(file.series[0].shape, 0)
        return with_settings(
            Image(file.asarray().reshape(*leading, *fields["grid"].shape), **fields), settings
        )
