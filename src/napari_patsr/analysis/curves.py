"""Regions' means along one axis of a stack: time curves, spectra and profiles through the slices."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, is_lazy, require_memory, to_numpy
from ..core.axes import POSITION, TIME, WAVELENGTH
from ..core.image import Image
from ..core.planes import Index, plane_reader
from ..core.progress import Progress, ignore
from ..core.regions import AnyRegion
from .region_table import axis_values, baseline_frames, finite_mean, masks_for

# Each quantity's label, and the size of its unit.
_AXES = {WAVELENGTH: ("Wavelength (nm)", 1e-9), TIME: ("Time (s)", 1.0), POSITION: ("Position (mm)", 1e-3)}


class Chart(NamedTuple):
    """Curves by name, each (x, y) in the units that the labels give."""

    curves: dict[str, tuple[Floats, Floats]]
    x_label: str
    y_label: str


class Sweep:
    """The frames along one `axis` of an image, through its frame at `index`.

    They are kept in memory, and so is each region's last curve, so that only one that has moved is measured.
    """

    def __init__(self, image: Image, axis: int, index: Index, progress: Progress = ignore) -> None:
        image = image.linear()
        self._image = image
        self._axis = axis
        self._line: tuple[int | slice, ...] = (*index[:axis], slice(None), *index[axis + 1 :])
        self._means: dict[AnyRegion, Floats] = {}
        if not is_lazy(image.data):
            self._planes = to_numpy(image.data[self._line])
            return
        count = image.data.shape[axis]
        require_memory(4 * count * image.grid.size, f"A curve of {count:,} frames", "Save its table instead.")
        self._planes = np.empty((count, *image.grid.shape), np.float32)
        read = plane_reader(image.data)
        for step in range(count):
            self._planes[step] = read((*index[:axis], step, *index[axis + 1 :]))
            progress((step + 1) / count)

    def chart(
        self,
        regions: Sequence[AnyRegion],
        name: str,
        baseline: tuple[float | None, float | None] | None = None,
    ) -> Chart:
        """Return each region's mean of the quantity of this `name`. Over time, less that in a `baseline`."""
        known = self._means
        means = {one: known[one] if one in known else self._mean(one) for one in regions}
        self._means = means
        if baseline:
            course, inside = baseline_frames(self._image, baseline)
            if course == self._axis:
                means = {region: values - finite_mean(values[inside], 0) for region, values in means.items()}
                name = f"Change in {name}"
        axis = self._image.axes[self._axis]
        x = axis_values(self._image, self._axis)
        label = axis.name
        if axis.values is not None and axis.quantity in _AXES:
            label, unit = _AXES[axis.quantity]
            x = x / unit
        order = np.argsort(x, kind="stable")  # a laser may take its wavelengths in any order
        return Chart({str(one.name): (x[order], values[order]) for one, values in means.items()}, label, name)

    def _mean(self, region: AnyRegion) -> Floats:
        masks = masks_for(region, self._image)[self._line]
        if masks.strides[0]:  # it differs between these frames
            return np.array(
                [finite_mean(plane[mask], 0) for plane, mask in zip(self._planes, masks, strict=True)]
            )
        pixels = self._planes.reshape(len(self._planes), -1).take(np.flatnonzero(masks[0]), axis=1)
        return finite_mean(pixels, 1)
