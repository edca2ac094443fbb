"""Single frames of a stack, and stacks whose frames are computed only when asked for."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, Floats, to_numpy
from .image import Image
from .planes import Index, plane_reader
from .provenance import with_settings
from .scan import Scan
from .shots import Shots

Item = TypeVar("Item", Scan, Image)


def frames_of(item: Item) -> Callable[[Index], Item]:
    """Return what gives one frame of a scan or an image, in memory, with its shot and the stack's record.

    Its report has that frame of the residual.
    """
    read = plane_reader(item.signals if isinstance(item, Scan) else item.data)
    residual = residual_of(item)
    residuals = residual and frames_of(residual)

    def frame(index: Index) -> Item:
        changes: dict[str, Any] = {"signals" if isinstance(item, Scan) else "data": read(index), "axes": ()}
        shot = item.shots.rearranged(lambda values: values[index])
        changes |= _with_residual(item, residuals and residuals(index))
        return with_settings(replace(item, shots=shot, **changes), item.settings)

    return frame


def runs_of(item: Item, axis: int | None) -> Callable[[Index], Item]:
    """Return what gives the frames along an `axis` through an index, or for None only that frame."""
    if axis is None:
        return frames_of(item)
    name = "signals" if isinstance(item, Scan) else "data"
    residual = residual_of(item)
    residuals = residual and runs_of(residual, axis)

    def run(index: Index) -> Item:
        where: Any = tuple(slice(None) if i == axis else place for i, place in enumerate(index))
        changes: dict[str, Any] = {name: getattr(item, name)[where], "axes": (item.axes[axis],)}
        shots = item.shots.rearranged(lambda values: values[where])
        changes |= _with_residual(item, residuals and residuals(index))
        return with_settings(replace(item, shots=shots, **changes), item.settings)

    return run


def residual_of(item: Scan | Image) -> Image | None:
    """Return the residual in an image's report, unless the image has been given another shape since."""
    if isinstance(item, Scan) or item.report is None or (residual := item.report.residual) is None:
        return None
    return residual if residual.data.shape == item.data.shape else None


def _with_residual(item: Scan | Image, residual: Image | None) -> dict[str, Any]:
    """Return the change to an image that gives its report another `residual`."""
    if isinstance(item, Scan) or item.report is None:
        return {}
    return {"report": replace(item.report, residual=residual)}


def representative(scan: Scan, sinogram: Array) -> Scan:
    """Return one `sinogram` that stands for all of a stack, and so is none of its shots, as a scan."""
    return replace(scan, signals=sinogram, axes=(), shots=Shots())


def lazy_stack(leading: Index, plane: Index, compute: Callable[[Index], Array]) -> Array:
    """Return a Dask array whose frame at each index is ``compute(index)``."""
    from dask import array

    def block(block_id: Index = ()) -> Floats:
        return to_numpy(compute(block_id[:-2])).reshape(*[1] * len(leading), *plane)

    chunks = (*((1,) * length for length in leading), *((length,) for length in plane))
    meta = np.empty((0,) * len(chunks), np.float32)
    # Without a name of its own, Dask would hash all that `compute` holds.
    name = f"frames-{np.random.default_rng().bytes(16).hex()}"
    return array.map_blocks(block, chunks=chunks, meta=meta, name=name)


def lazy_image(scan: Scan, compute: Callable[[Index], Image]) -> Image:
    """Return an image for each frame of `scan`. The first is computed now, and describes them all.

    If its report has a residual, the stack's has a lazy one. The last frame is kept, to serve them both.
    """
    leading = scan.signals.shape[:-2]
    first = compute((0,) * len(leading))
    if not leading:
        return first
    residual = residual_of(first)
    later = lru_cache(maxsize=1 if residual else 0)(compute)

    def stacked(example: Image, part: Callable[[Any], Image]) -> Image:
        def plane(index: Index) -> Array:
            return part(later(index) if any(index) else first).data

        shots = replace(scan.shots, normalised=example.shots.normalised)
        data = lazy_stack(leading, example.grid.shape, plane)
        return with_settings(replace(example, data=data, axes=scan.axes, shots=shots), example.settings)

    image = stacked(first, lambda frame: frame)
    residuals = residual and stacked(residual, lambda frame: frame.report.residual)
    return with_settings(replace(image, **_with_residual(image, residuals)), first.settings)
