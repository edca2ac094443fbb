"""Images as OME-TIFF, with their pixel size, position and axes where other programs look for them."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from xml.etree import ElementTree

import lazy_loader
import numpy as np

from ...core.arrays import Floats, to_numpy
from ...core.axes import POSITION, TIME, WAVELENGTH, axis_of
from ...core.errors import PatsrError
from ...core.image import Image
from ...core.planes import index_of, plane_reader
from ...core.provenance import with_settings
from ...core.repeats import SAME_POSITION
from ...core.shots import Shots
from ..extras import pack, stored_order, unpack
from ..stored import Planes, fetch, require_room

if TYPE_CHECKING:
    import tifffile
else:  # every call of `read` and `write` imports this module
    tifffile = lazy_loader.load("tifffile")

_KEPT = ("grid", "shots", "unit", "report", "medium", "regions")
_LARGEST_TIFF = 2**32 - 2**28  # bytes that 32-bit offsets reach, less room for the tags of many pages
_EVEN = 0.01  # of a step: how much the steps of an axis may differ for it to have one. A judgement.


def save(path: Path, image: Image) -> None:
    """Write `image`, with wavelengths as channels, positions as Z, and times and all else as T."""
    leading = image.data.shape[:-2]
    grid = image.grid
    letters, pages = _layout(image)
    shots = image.shots.rearranged(lambda values: values.ravel()[pages])
    metadata: dict[str, Any] = {
        "axes": letters + "YX",
        "Description": pack(image, _KEPT, leading, pages.ravel()),
        **_axis_tags(shots, letters),
    }
    planes: dict[str, Any] = {}

    def note(name: str, values: Floats | float, unit: str) -> None:
        planes[name] = np.broadcast_to(values, pages.shape).ravel().tolist()
        planes[f"{name}Unit"] = [unit] * pages.size

    for axis, first in zip("XY", grid.corner, strict=True):
        metadata |= {f"PhysicalSize{axis}": grid.pixel_size * 1e6, f"PhysicalSize{axis}Unit": "µm"}
        note(f"Position{axis}", first * 1e6, "µm")
    if shots.positions is not None and np.isfinite(shots.positions).all():
        note("PositionZ", np.round(shots.positions * 1e6, 6), "µm")
    if shots.times is not None and np.isfinite(shots.times).all():
        note("DeltaT", shots.times, "s")

    def frames() -> Iterator[Floats]:
        read = plane_reader(image.data)
        for page in pages.flat:
            index = index_of(page, leading)
            yield to_numpy(read(index)).astype(np.float32, copy=False)

    with tifffile.TiffWriter(path, ome=True, bigtiff=4 * pages.size * grid.size > _LARGEST_TIFF) as file:
        shape = (*pages.shape, *grid.shape)
        metadata["Plane"] = planes
        # One block is twice as fast to write as its frames are.
        whole = isinstance(image.data, np.ndarray) and (np.diff(pages.ravel()) == 1).all()
        data = image.data.reshape(shape) if whole else frames()
        file.write(data, shape=shape, dtype=np.float32, photometric="minisblack", metadata=metadata)


def _layout(image: Image) -> tuple[str, Floats]:
    """Return the order of T, Z and C, and along them, each frame's number in the flattened stack."""
    leading = image.data.shape[:-2]
    channel = axis_of(image.axes, WAVELENGTH)
    depth = axis_of(image.axes, POSITION)
    others = [i for i in range(len(leading)) if i not in (channel, depth)]
    if channel is None and len(others) > 1 and image.axes[others[-1]].quantity != TIME:
        channel = others.pop()
    groups = {"T": others, "Z": [] if depth is None else [depth], "C": [] if channel is None else [channel]}
    pages = np.arange(math.prod(leading)).reshape(leading)
    pages = pages.transpose([i for group in groups.values() for i in group])
    pages = pages.reshape([math.prod(leading[i] for i in group) for group in groups.values()])
    if depth is None and image.shots.positions is not None:
        return "TZC", _by_position(pages, image.shots.positions.ravel())
    # In the image's own order where it has one, so that other programs get the same array.
    letters = "".join(sorted(groups, key=lambda letter: min(groups[letter], default=-1)))
    return letters, pages.transpose(["TZC".index(letter) for letter in letters])


def _by_position(pages: Floats, positions: Floats) -> Floats:
    """Part frames into T and Z, if they visit each of their positions equally often."""
    own = positions[pages[:, 0, 0]]
    order = np.argsort(own, kind="stable")
    slices = np.split(order, np.flatnonzero(np.diff(own[order]) > SAME_POSITION) + 1)
    if len({len(frames) for frames in slices}) > 1:
        return pages
    return np.asarray(pages[np.sort(slices).T, 0])


def _axis_tags(shots: Shots, letters: str) -> dict[str, Any]:
    """Return the channels' names, and the steps in T and Z where those are even."""

    def along(letter: str, values: Floats | None) -> Floats:
        """Return a row for each step along an axis, or none if a value is unknown."""
        if values is None or not np.isfinite(values).all():
            return np.empty((0, 1))
        moved = np.moveaxis(values, letters.index(letter), 0)
        return moved.reshape(len(moved), -1)

    tags: dict[str, Any] = {}
    wavelengths = along("C", shots.wavelengths)
    if len(wavelengths) and (wavelengths == wavelengths[:, :1]).all() and wavelengths.min() > 0:
        nanometres = [float(f"{metres * 1e9:.12g}") for metres in wavelengths[:, 0]]
        tags["Channel"] = {
            "Name": [f"{value:g} nm" for value in nanometres],
            "ExcitationWavelength": nanometres,
            "ExcitationWavelengthUnit": ["nm"] * len(nanometres),
        }
    if step := _even_step(along("T", shots.times)[:, 0]):
        tags |= {"TimeIncrement": step, "TimeIncrementUnit": "s"}
    if step := _even_step(along("Z", shots.positions)[:, 0] * 1e6):
        tags |= {"PhysicalSizeZ": step, "PhysicalSizeZUnit": "µm"}
    return tags


def _even_step(values: Floats) -> float | None:
    steps = np.diff(values)
    if not len(steps) or np.ptp(steps) > _EVEN * abs(steps.mean()):
        return None
    return float(f"{abs(steps.mean()):.9g}")


def _description(file: "tifffile.TiffFile") -> str:
    metadata = file.ome_metadata or ""
    if "napari-patsr" not in metadata:
        return ""
    return ElementTree.fromstring(metadata).findtext("{*}Image/{*}Description", "")


def is_ours(path: Path) -> bool:
    """Tell whether `save` wrote a TIFF."""
    with tifffile.TiffFile(path) as file:
        return '"napari-patsr"' in _description(file)


@contextmanager
def _pages(numbers: Floats, plane: tuple[int, ...], path: Path) -> Iterator[Planes]:
    with tifffile.TiffFile(path) as file:
        # `save` writes one block, so a frame is found without the list of pages, which is slow to read.
        start = file.pages.first.dataoffsets[0]
        frames = np.memmap(path, f"{file.byteorder}f4", "r", start, (numbers.size, *plane))
    yield Planes(numbers, plane, np.float32, frames.__getitem__)


def load(path: Path, *, lazy: bool = False) -> Image:
    """Read an image that `save` wrote. If `lazy`, a large stack stays in its file."""
    with tifffile.TiffFile(path) as file:
        if '"napari-patsr"' not in (text := _description(file)):
            raise PatsrError(
                "It was not written by napari-patsr, so where its pixels lie is unknown. Give a pixel size."
            )
        fields, leading, settings = unpack(text)
        plane = fields["grid"].shape
        order = stored_order(text)
        if lazy and leading and file.series[0].dataoffset is not None and file.series[0].dtype == np.float32:
            numbers = np.arange(math.prod(leading)) if order is None else np.argsort(order)
            pages = partial(_pages, numbers.reshape(leading), plane)
            data = fetch(path, pages, (len(leading), len(leading) + 1))
            return with_settings(Image(data, **fields), settings)
        require_room(file.series[0].shape, 0)
        frames = file.asarray().reshape(-1, *plane)
    if order is not None:
        frames = frames[np.argsort(order)]
    return with_settings(Image(frames.reshape(*leading, *frames.shape[1:]), **fields), settings)
