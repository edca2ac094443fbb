"""One tidy table of an image's regions, through all its frames and wavelengths."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np

from ..core.arrays import Floats, to_numpy
from ..core.axes import POSITION, TIME, WAVELENGTH, axis_of
from ..core.errors import PatsrError, check_choice, check_type
from ..core.image import Image
from ..core.options import Option, Options
from ..core.planes import batches
from ..core.progress import Progress, ignore
from ..core.regions import AnyRegion, PaintedRegion, Region, checked_regions
from ..core.units import Range
from .resolution import fwhm
from .unmixing import AbsorberMaps

Row = dict[str, Any]
Labels = Image | AnyRegion | Sequence[AnyRegion]

_STATISTICS = ("mean", "sd", "median", "area", "coverage")
_OWN_COLUMNS = (
    "scan",
    "image",
    "region",
    "quantity",
    *_STATISTICS,
    "width",
    "cnr",
    "change",
    "relative_change",
)
_MOST_LABELS = 1000  # a judgement: more are an image that was taken for labels


@dataclass(frozen=True)
class RegionOptions(Options):
    """The options of `measure_regions`."""

    baseline: Annotated[
        tuple[float | None, float | None] | None,
        Option(
            "Baseline",
            "The times in seconds, or else the frames' numbers, that change is measured from",
            Range(-1e12, 1e12),
            unset="none",
            parts=("from", "to"),
        ),
    ] = None
    background: Annotated[
        str | None,
        Option("Background", "The region that contrast-to-noise is measured against", unset="none"),
    ] = None

    @classmethod
    def of(cls, baseline: object, background: object) -> Self:
        """Return the options, checked. A label may be named by its number."""
        return cls.checked(baseline=baseline, background=None if background is None else str(background))


def measure_regions(
    image: Image | Mapping[str, Image],
    labels: Labels | None = None,
    *,
    names: Mapping[int, str] | None = None,
    baseline: tuple[float | None, float | None] | None = None,
    background: str | int | None = None,
    progress: Progress | None = None,
) -> list[Row]:
    """Measure regions in every frame of an image.

    Parameters
    ----------
    image
        Or several by name, such as all that `unmix` returned. A lazy stack is read a frame at a time, and
        decibels are made linear.
    labels
        An image of whole numbers with 0 for none, or a list of `Region`s. By default, the image's own
        `regions`. Labels on another grid count where they lie, and leading axes let them change.
    names
        For the numbers of the labels.
    baseline
        The first and the last time, in seconds, of the frames that change is measured from. Either may be
        None. In a stack with no times they are the frames' numbers, from 0.
    background
        The name or the number of the region that contrast-to-noise is measured against.
    progress
        Called with the fraction done. An exception raised in it stops the work.

    Returns
    -------
    list of dict
        One for each region and frame, in the labels' order; `write` stores them as CSV. Each has the
        `region`, each leading axis's value in SI or else its index, the `mean`, `sd` and `median` of the
        pixels that are not NaN, the region's `area` in m², and the share of that which has values, its
        `coverage`. Several images add `quantity`. A line adds `width`, as `fwhm` gives it. A baseline adds
        `change` and `relative_change`, and a background `cnr`. What cannot be measured is NaN.

    Examples
    --------
    >>> grid = pat.Grid((1, 3), 1e-3)
    >>> image = pat.Image([[[1, 3, 9]], [[2, 4, 9]]], grid, axes=[pat.Axis("time", (0, 5))])
    >>> rows = pat.measure_regions(image, pat.Image([[1, 1, 0]], grid), names={1: "vein"}, baseline=(0, 0))
    >>> [(row["region"], row["time"], row["mean"], row["change"]) for row in rows]
    [('vein', 0.0, 2.0, 0.0), ('vein', 5.0, 3.0, 1.0)]
    """
    options = RegionOptions.of(baseline, background)
    images = _by_quantity(image)
    regions = regions_in(next(iter(images.values())).regions if labels is None else labels, names or {})
    if options.background is not None:
        check_choice("background region", options.background, [str(region.name) for region in regions])
    tallies = [_Tally(quantity, one, regions, options) for quantity, one in images.items()]
    # In step, so that lazy maps share each frame's unmixing.
    passes = [tally.frames() for tally in tallies]
    longest = max(tally.count for tally in tallies)
    for done in range(1, longest + 1):
        for frames in passes:
            next(frames, None)
        (progress or ignore)(done / longest)
    return [row for number in range(len(regions)) for tally in tallies for row in tally.rows(number)]


def regions_of_labels(labels: Image, names: Mapping[int, str]) -> tuple[PaintedRegion, ...]:
    """Return a region for each number but 0, in their order."""
    data = to_numpy(labels.data)
    numbers = np.unique(data)
    if not (np.isfinite(numbers) & (numbers >= 0) & (numbers == numbers.round())).all():
        raise PatsrError("Labels must be whole numbers, with 0 for no region.")
    if len(numbers) > _MOST_LABELS:
        raise PatsrError(f"There are {len(numbers):,} different labels. The limit is {_MOST_LABELS:,}.")
    along = [axis.quantity for axis in labels.axes]
    return tuple(
        PaintedRegion.from_mask(names.get(number, number), data == number, labels.grid, along)
        for number in map(int, numbers[numbers > 0])
    )


def course_axis(image: Image) -> int | None:
    """Return the leading axis that time runs along: by its name, or the first that is nothing else."""
    if (named := axis_of(image.axes, TIME)) is not None:
        return named
    others = (i for i, axis in enumerate(image.axes) if axis.quantity not in (WAVELENGTH, POSITION))
    return next(others, None)


def axis_values(image: Image, axis: int) -> Floats:
    """Return the values along a leading axis, or its indices if it has none."""
    values = image.axes[axis].values
    return np.arange(image.data.shape[axis]) if values is None else np.array(values)


def baseline_frames(image: Image, baseline: tuple[float | None, float | None]) -> tuple[int, Floats]:
    """Return the axis of time, and which of its steps lie in the `baseline`."""
    if (axis := course_axis(image)) is None:
        raise PatsrError("A baseline needs frames over time, and this image has no such axis.")
    values = axis_values(image, axis)
    first = -math.inf if baseline[0] is None else baseline[0]
    last = math.inf if baseline[1] is None else baseline[1]
    inside = (values >= first) & (values <= last)
    if not inside.any():
        raise PatsrError(
            f"No frame lies in the baseline. The axis {image.axes[axis].name!r} runs from "
            f"{values.min():g} to {values.max():g}."
        )
    return axis, inside


def finite_mean(values: Floats, axis: int) -> Floats:
    """Return the mean of the finite values along an axis, or NaN where there are none."""
    known = np.isfinite(values)
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(axis, float) / known.sum(axis))


def _by_quantity(image: Image | Mapping[str, Image]) -> dict[str | None, Image]:
    several: Mapping[Any, Image] = image if isinstance(image, Mapping) else {None: image}
    several = image.images if isinstance(image, AbsorberMaps) else several
    if not several:
        raise PatsrError("There is no image to measure.")
    for one in several.values():
        check_type("image", one, Image)
    return {name: one.linear() for name, one in several.items()}


def regions_in(labels: Labels, names: Mapping[int, str]) -> tuple[AnyRegion, ...]:
    """Return `labels` of any kind as regions, or refuse them if there are none."""
    given: Any = labels
    if isinstance(given, np.ndarray):
        raise PatsrError("Labels must say where they lie. Wrap them first: pat.Image(labels, image.grid).")
    if isinstance(given, Image):
        given = regions_of_labels(given, names)
    if not (regions := checked_regions(given if np.iterable(given) else [given])):
        raise PatsrError("There are no regions to measure. Give labels that are not all 0, or draw some.")
    return regions


def masks_for(region: AnyRegion, image: Image) -> Floats:
    """Return a region's pixels in each frame of an image, as a view of shape ``(..., row, column)``.

    Its leading axes go with the image's of the same names, or else with the last that are no wavelengths.
    """
    mask = region.mask_on(image.grid)
    if not mask.any():
        raise PatsrError(f"The region {region.name!r} covers no pixel of the image.")
    theirs = [axis.quantity for axis in image.axes]
    own = list(region.along) if isinstance(region, PaintedRegion) else []
    if not own or own != [name for name in theirs if name in own]:
        own = [name for name in theirs if name != WAVELENGTH][::-1][: mask.ndim - 2]
    if len(own) == mask.ndim - 2:
        mask = np.expand_dims(mask, [i for i, name in enumerate(theirs) if name not in own])
    try:
        return np.broadcast_to(mask, image.data.shape)
    except ValueError:
        raise PatsrError(
            f"The frames of the region {region.name!r}, {mask.shape[:-2]}, are not the image's, "
            f"{image.data.shape[:-2]}."
        ) from None


class _Tally:
    """The measures of one image's regions."""

    def __init__(
        self,
        quantity: str | None,
        image: Image,
        regions: Sequence[AnyRegion],
        options: RegionOptions,
    ) -> None:
        self._quantity = quantity
        self._image = image
        self._regions = regions
        self._masks = [masks_for(region, image) for region in regions]
        self._background = options.background
        self._baseline = options.baseline and baseline_frames(image, options.baseline)
        self._leading = image.data.shape[:-2]
        self.count = math.prod(self._leading)
        has_lines = any(map(_is_line, regions))
        names = (*_STATISTICS, "width") if has_lines else _STATISTICS
        self._columns = {name: np.full((len(regions), *self._leading), np.nan) for name in names}

    def frames(self) -> Iterator[None]:
        """Measure one more frame at each step."""
        grid = self._image.grid
        for index, (_, planes) in zip(np.ndindex(self._leading), batches(self._image.data, 1), strict=True):
            plane = to_numpy(planes[0])
            for number, (region, masks) in enumerate(zip(self._regions, self._masks, strict=True)):
                found = _statistics(plane[masks[index]], grid.pixel_size)
                if isinstance(region, Region) and _is_line(region):
                    with suppress(PatsrError):  # no peak in this frame
                        found["width"] = fwhm(Image(plane, grid), *region.vertices)
                for name, value in found.items():
                    self._columns[name][number, *index] = value
            yield

    def rows(self, number: int) -> Iterator[Row]:
        """Yield a region's row for each frame."""
        image = self._image
        columns = {name: values[number] for name, values in self._columns.items()} | self._comparisons(number)
        head: Row = {"region": self._regions[number].name}
        if self._quantity is not None:
            head["quantity"] = self._quantity
        places = _places(image)
        for index in np.ndindex(self._leading):
            yield head | {name: values[index].item() for name, values in (places | columns).items()}

    def _comparisons(self, number: int) -> dict[str, Floats]:
        means = self._columns["mean"]
        found = {}
        if self._background is not None:
            other = [str(region.name) for region in self._regions].index(self._background)
            found["cnr"] = _ratio(means[number] - means[other], self._columns["sd"][other])
        if self._baseline:
            axis, inside = self._baseline
            level = np.expand_dims(finite_mean(means[number].compress(inside, axis), axis), axis)
            found["change"] = means[number] - level
            found["relative_change"] = _ratio(found["change"], abs(level))
        return found


def _places(image: Image) -> dict[str, Floats]:
    """Return each frame's value on each axis. Where those are bare indices, add what its shot says."""
    leading = image.data.shape[:-2]
    grids = np.meshgrid(*(axis_values(image, i) for i in range(len(leading))), indexing="ij", copy=False)
    names = (f"axis {axis.name}" if axis.name in _OWN_COLUMNS else axis.name for axis in image.axes)
    places = dict(zip(names, grids, strict=True))
    if any(axis.values is None for axis in image.axes):
        shots = image.shots
        for name, values in (
            (TIME, shots.times),
            (POSITION, shots.positions),
            (WAVELENGTH, shots.wavelengths),
        ):
            if values is not None and axis_of(image.axes, name) is None:
                places[name] = values
    return places


def _is_line(region: AnyRegion) -> bool:
    return isinstance(region, Region) and region.kind == "line"


def _statistics(pixels: Floats, pixel_size: float) -> dict[str, float]:
    values = pixels[np.isfinite(pixels)].astype(float)
    found = {"area": len(pixels) * pixel_size**2, "coverage": len(values) / max(len(pixels), 1)}
    if len(values):
        found |= {"mean": values.mean(), "sd": values.std(), "median": float(np.median(values))}
    return found


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    return np.asarray(numerator / np.where(denominator == 0, np.nan, denominator))
