"""Finding the body in an image, for a model of its light and to mask the water."""

import numpy as np
import scipy
import skimage

from ..core.arrays import Floats, to_numpy
from ..core.axes import POSITION, axis_of
from ..core.errors import PatsrError
from ..core.image import Image
from ..core.optics import FluenceModel, Side
from ..core.planes import Index
from .diffusion import from_light

# Set by eye on the measured mouse and on the sample.
_SCALE = 0.25e-3  # m: of the edges that count. Streaks are finer, and haze is smoother.
_PERCENTILES = (15, 99)  # of the edges' strength, which stand for the water and for the anatomy
# The least share of the anatomy's strength that counts, however quiet the water. At 0.03, the skin of the
# tests' Monte Carlo body was lost beside its vessels.
_FAINTEST = 0.005
_SMALLEST = 0.25  # of the largest patch of anatomy: smaller ones are artefacts
_REACH = 6  # scales, by which the filters may reach past the skin
_TRUNCATE = 6  # scales: a shorter Laplacian does not sum to zero, and so responds to a flat image


class Body:
    """The body in each slice of an image: a model's outline, or what is found in the slice's first frame.

    A `rough` one is found on pixels as large as the edges that count, which is several times as fast.
    """

    def __init__(self, image: Image, model: FluenceModel, *, rough: bool = False) -> None:
        self._binning = max(int(_SCALE / image.grid.pixel_size), 1) if rough else 1
        self._image = image
        self._model = model
        self._slices = None if model.outline else axis_of(image.axes, POSITION)
        self._last: dict[Index, Floats] = {}

    def slice_of(self, index: Index) -> Index:
        """Return the index of the first plane that has the same body as the one at `index`."""
        return tuple(place if axis == self._slices else 0 for axis, place in enumerate(index))

    def mask(self, index: Index) -> Floats:
        """Return the body's pixels in the image's plane at `index`."""
        first = self.slice_of(index)
        last = self._last  # read once, as another thread may replace it
        if first not in last:
            last = {first: self._find(first)}
            self._last = last
        return last[first]

    def _find(self, index: Index) -> Floats:
        image = self._image
        if self._model.outline is None:
            binning = self._binning
            plane = np.nan_to_num(to_numpy(image.data[index]), posinf=0, neginf=0)
            plane = scipy.ndimage.uniform_filter(plane, binning)[::binning, ::binning]
            body = find_body(plane, binning * image.grid.pixel_size, self._model.lit_from)
            rows, columns = image.grid.shape
            return body.repeat(binning, axis=0)[:rows].repeat(binning, axis=1)[:, :columns]
        if (mask := self._model.outline.mask_on(image.grid)).ndim > 2:
            raise PatsrError("The body's outline must be one plane, which then holds for every frame.")
        return np.asarray(scipy.ndimage.binary_fill_holes(mask))


def find_body(plane: Floats, pixel_size: float, lit_from: Side) -> Floats:
    """Return the convex hull of a plane's anatomy. A body that is lit from one side goes on behind that."""
    scale = max(_SCALE / pixel_size, 1)
    edges = scipy.ndimage.gaussian_laplace(plane - plane.mean(dtype=float), scale, truncate=_TRUNCATE)
    strength = scipy.ndimage.gaussian_filter(abs(edges), scale)
    water, anatomy = np.percentile(strength, _PERCENTILES)
    sharp = strength > max(np.sqrt(water * anatomy), _FAINTEST * anatomy)
    patches, count = scipy.ndimage.label(scipy.ndimage.binary_fill_holes(sharp))
    if not count or np.ptp(plane) == 0:
        return np.ones(plane.shape, bool)
    sizes = np.bincount(patches[patches > 0])
    body = skimage.morphology.convex_hull_image((sizes >= _SMALLEST * sizes.max())[patches])
    if lit_from != "all round":
        behind = from_light(body, lit_from)
        behind[:] = np.maximum.accumulate(behind)
    if body.all():
        return np.asarray(body)
    # The hull lies outside the skin, by as much as the filters spread. Edges are strongest at the skin.
    depths = np.rint(scipy.ndimage.distance_transform_edt(body)).astype(int)
    candidates = np.arange(1, min(round(_REACH * scale), depths.max()) + 1)
    skin = candidates[np.argmax(scipy.ndimage.median(strength, depths, candidates))]
    return np.asarray(depths >= skin)
