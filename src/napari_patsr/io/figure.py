"""Images side by side in a figure for a paper."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..analysis.curves import Chart
from ..core.arrays import Floats, to_numpy, visible_range
from ..core.errors import PatsrError
from ..core.grid import Grid
from ..core.image import Image
from .paths import PICTURES, PathLike, atomic_write

_WIDTH = 2.35  # inches a panel: three fill a journal's page
_ASPECT = 0.86  # a panel's height over its width
_MOST_PICTURES = 36
_MOST_DOTS = 60  # on a curve; more would merge in a panel. A judgement.
_LEGEND_COLUMNS = 6
_MM = 1e3  # to a metre
_BACKING = {"facecolor": "black", "alpha": 0.6, "pad": 0.5, "linewidth": 0}  # of text on a picture
SO2_COLOURS = "turbo"  # from blue to red, as is usual for sO2, and nowhere grey like the anatomy beneath
# Control characters but the line break, the surrogates of an undecodable file name, and two non-characters.
# No font draws them, and XML forbids most, so that an SVG with one does not open.
_UNDRAWABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Picture(NamedTuple):
    """An image under a title, with its regions outlined. By default it is grey, from zero to its peak.

    Its `colours` are a table or matplotlib's name for one. Where it is NaN, the image `beneath` shows.
    Given the y of a linear probe's `face`, it has an axis of depth.
    """

    title: str
    image: Image
    colours: Floats | str | None = None
    limits: tuple[float, float] | None = None
    beneath: Image | None = None
    face: float | None = None


def save_figure(
    path: PathLike,
    pictures: Sequence[Picture],
    *,
    chart: Chart | None = None,
    heading: str = "",
    charts_below: Sequence[Chart] = (),
    overwrite: bool = False,
) -> None:
    """Draw each image's first frame, as the viewer lays it, with scale and colour bars; and a `chart`.

    The `charts_below` have a row of their own. They share their curves' names, and so one legend.
    """
    import matplotlib.figure  # which takes half a second

    if not 0 < len(pictures) <= _MOST_PICTURES:
        raise PatsrError(f"A figure takes 1 to {_MOST_PICTURES} images, not {len(pictures)}.")
    panels = len(pictures) + (chart is not None)
    columns = panels if panels <= 4 else math.ceil(panels**0.5)
    rows = math.ceil(panels / columns)
    width = _WIDTH * max(columns, len(charts_below))
    height = _ASPECT * _WIDTH * (rows + bool(charts_below))
    figure = matplotlib.figure.Figure(figsize=(width, height), layout="constrained")
    top: Any = figure
    if charts_below:
        halves = figure.add_gridspec(2, height_ratios=(rows, 1))
        top = figure.add_subfigure(halves[0])
        _draw_charts(figure.add_subfigure(halves[1]), charts_below)
    if heading:
        top.suptitle(_drawable(heading), fontsize=8, fontweight="bold", parse_math=False)
    for number, picture in enumerate(pictures, 1):
        axes = top.add_subplot(rows, columns, number)
        _draw_picture(axes, picture)
        _draw_regions(axes, picture.image)
        _draw_scale_bar(axes, picture.image.grid)
    if chart is not None:
        axes = top.add_subplot(rows, columns, panels)
        lines = _draw_chart(axes, chart)
        _draw_legend(axes, lines, chart, loc="lower left", bbox_to_anchor=(0, 1), borderaxespad=0)
    # Journals refuse the Type 3 fonts of the default.
    with (
        atomic_write(path, PICTURES, overwrite=overwrite) as draft,
        matplotlib.rc_context({"pdf.fonttype": 42}),
    ):
        figure.savefig(draft, dpi=300, bbox_inches="tight")


def _drawable(text: object) -> str:
    return _UNDRAWABLE.sub(" ", str(text))


def _draw_image(
    axes: Any, image: Image, colours: Any = "gray", limits: tuple[float, float] | None = None
) -> Any:
    plane = to_numpy(image.data[(0,) * len(image.axes)])
    low, high = limits or visible_range(plane)
    half = image.grid.pixel_size / 2
    x = image.grid.x
    y = image.grid.y
    extent = np.array([x[0] - half, x[-1] + half, y[-1] + half, y[0] - half]) * _MM
    return axes.imshow(plane, colours, vmin=low, vmax=high, interpolation="none", extent=tuple(extent))


def _draw_picture(axes: Any, picture: Picture) -> None:
    from matplotlib.colors import ListedColormap
    from matplotlib.patches import Rectangle

    title, image, colours, limits, beneath, face = picture
    if beneath is not None:
        _draw_image(axes, beneath)
    else:
        axes.add_artist(Rectangle((0, 0), 1, 1, facecolor="black", transform=axes.transAxes, zorder=-1))
    colours = "gray" if colours is None else colours
    table = colours if isinstance(colours, str) else ListedColormap(colours)
    shown = _draw_image(axes, image, table, limits)
    axes.set_autoscale_on(False)
    if face is None:
        axes.set_axis_off()
    else:
        _draw_depth_axis(axes, face * _MM)
    axes.set_title(_drawable(title), fontsize=8, parse_math=False)
    bar = axes.figure.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.045, 1)))
    bar.ax.tick_params(labelsize=6, length=2, pad=1)
    bar.ax.yaxis.get_offset_text().set_fontsize(6)
    bar.set_label(_unit_label(image), fontsize=6, labelpad=1)


def _unit_label(image: Image) -> str:
    if image.in_decibels:
        return "dB"
    return "a.u." if image.arbitrary_units else ""


def _draw_depth_axis(axes: Any, face: float) -> None:
    axes.set(xticks=[], yticks=[], frame_on=False)
    depth = axes.secondary_yaxis("left", functions=(lambda y: y - face, lambda depth: depth + face))
    depth.set_ylabel("Depth (mm)", fontsize=7, labelpad=1)
    depth.tick_params(labelsize=6, length=2, pad=1)


def _draw_regions(axes: Any, image: Image) -> None:
    x = image.grid.x * _MM
    y = image.grid.y * _MM
    for region in image.regions:
        masks = region.mask_on(image.grid)
        mask = masks[(0,) * (masks.ndim - 2)]
        if mask.any() and not mask.all():
            axes.contour(x, y, mask, [0.5], colors="white", linewidths=0.5)
            rows, columns = np.nonzero(mask)
            place = x[columns].mean(), y[rows.min()]
            text = {"color": "white", "fontsize": 6, "bbox": _BACKING, "parse_math": False}
            axes.annotate(
                _drawable(region.name), place, (0, 3), textcoords="offset points", ha="center", **text
            )


def _draw_scale_bar(axes: Any, grid: Grid) -> None:
    width = grid.shape[1] * grid.pixel_size * _MM
    length = max(n for n in np.outer(10.0 ** np.arange(-6, 4), (1, 2, 5)).flat if n <= 0.3 * width)
    left = 0.95 - length / width
    place = axes.transAxes
    axes.fill_between(
        (left, 0.95), 0.045, 0.06, facecolor="white", edgecolor="black", linewidth=0.3, transform=place
    )
    axes.text(
        0.95, 0.09, f"{length:g} mm", color="white", ha="right", fontsize=7, transform=place, bbox=_BACKING
    )


def _draw_charts(figure: Any, charts: Sequence[Chart]) -> None:
    for axes, chart in zip(figure.subplots(1, len(charts), squeeze=False)[0], charts, strict=True):
        lines = _draw_chart(axes, chart)
    if lines:
        _draw_legend(figure, lines, chart, loc="outside upper center", ncols=_LEGEND_COLUMNS)


def _draw_chart(axes: Any, chart: Chart) -> list[Any]:
    """Draw a chart with no legend, and return its lines."""
    lines = [
        axes.plot(x, y, ".-" if len(x) <= _MOST_DOTS else "-", linewidth=1, markersize=3)[0]
        for x, y in chart.curves.values()
    ]
    axes.set_xlabel(_drawable(chart.x_label), fontsize=7, parse_math=False)
    axes.set_ylabel(_drawable(chart.y_label), fontsize=7, parse_math=False)
    axes.tick_params(labelsize=6, length=2, pad=1)
    axes.yaxis.get_offset_text().set_fontsize(6)
    axes.spines[["top", "right"]].set_visible(False)
    return lines


def _draw_legend(owner: Any, lines: list[Any], chart: Chart, **placing: Any) -> None:
    names = list(map(_drawable, chart.curves))
    for text in owner.legend(lines, names, fontsize=6, frameon=False, **placing).get_texts():
        text.set_parse_math(False)
