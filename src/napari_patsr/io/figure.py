"""Images side by side in a figure for a paper."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.arrays import Floats, to_numpy, visible_range
from ..core.errors import PatsrError
from ..core.image import Image
from .paths import PICTURES, PathLike, atomic_write

_WIDTH = 2.35  # inches a panel: three fill a journal's page
_MOST = 36
# Control characters but the line break, the surrogates of an undecodable file name, and two non-characters.
# No font draws them, and XML forbids most, so that an SVG with one does not open.
_UNDRAWABLE = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class Picture(NamedTuple):
    """An image under a title. By default it is grey, from zero to its peak."""

    title: str
    image: Image
    colours: Floats | None = None
    limits: tuple[float, float] | None = None


def save_figure(path: PathLike, pictures: Sequence[Picture], *, overwrite: bool = False) -> None:
    """Draw each image's first frame, as the viewer lays it, with a scale bar and a colour bar."""
    import matplotlib.figure  # which takes half a second

    if not 0 < len(pictures) <= _MOST:
        raise PatsrError(f"A figure takes 1 to {_MOST} images, not {len(pictures)}.")
    columns = len(pictures) if len(pictures) <= 4 else math.ceil(len(pictures) ** 0.5)
    rows = -(-len(pictures) // columns)
    figure = matplotlib.figure.Figure(figsize=(_WIDTH * columns, 0.86 * _WIDTH * rows), layout="constrained")
    for number, (title, image, colours, limits) in enumerate(pictures, 1):
        axes = figure.add_subplot(rows, columns, number)
        grid = image.grid
        plane = to_numpy(image.data[(0,) * (len(image.data.shape) - 2)])
        low, high = limits or visible_range(plane)
        shown = axes.imshow(
            plane,
            "gray" if colours is None else matplotlib.colors.ListedColormap(colours),
            vmin=low,
            vmax=high,
            interpolation="none",
        )
        axes.set_axis_off()
        axes.set_title(_UNDRAWABLE.sub(" ", str(title)), fontsize=8, parse_math=False)
        bar = figure.colorbar(shown, cax=axes.inset_axes((1.03, 0, 0.045, 1)))
        bar.ax.tick_params(labelsize=6, length=2, pad=1)
        bar.ax.yaxis.get_offset_text().set_fontsize(6)
        bar.set_label(
            "dB" if image.in_decibels else "a.u." if image.arbitrary_units else "", fontsize=6, labelpad=1
        )

        width = grid.shape[1] * grid.pixel_size * 1e3
        length = max(n for n in np.outer(10.0 ** np.arange(-6, 4), (1, 2, 5)).flat if n <= 0.3 * width)
        left = 0.95 - length / width
        place = axes.transAxes
        axes.fill_between(
            (left, 0.95), 0.045, 0.06, facecolor="white", edgecolor="black", linewidth=0.3, transform=place
        )
        backing = {"facecolor": "black", "alpha": 0.6, "pad": 0.5, "linewidth": 0}
        axes.text(
            0.95, 0.09, f"{length:g} mm", color="white", ha="right", fontsize=7, transform=place, bbox=backing
        )
    # Journals refuse the Type 3 fonts of the default.
    with (
        atomic_write(path, PICTURES, overwrite=overwrite) as draft,
        matplotlib.rc_context({"pdf.fonttype": 42}),
    ):
        figure.savefig(draft, dpi=300, bbox_inches="tight")
