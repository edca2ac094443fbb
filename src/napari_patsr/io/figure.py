"""Images side by side in a picture file."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from ..core.arrays import to_numpy
from ..core.image import Image
from .files import PICTURES, PathLike, replacing


def save_figure(path: PathLike, panels: Mapping[str, Image], *, overwrite: bool = False) -> None:
    """Draw each image's first frame under its title, in millimetres, as the viewer shows it."""
    figure = Figure(figsize=(4.2 * len(panels), 4.1), layout="constrained")
    for axes, (title, image) in zip(
        figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True
    ):
        grid, half = image.grid, image.grid.pixel_size / 2
        plane = to_numpy(image.data).reshape(-1, *grid.shape)[0]
        left, right, bottom, top = (
            1e3 * edge for edge in (grid.x[0] - half, grid.x[-1] + half, grid.y[-1] + half, grid.y[0] - half)
        )
        shown = axes.imshow(
            plane, cmap="gray", vmin=0, vmax=max(plane.max(), 1e-30), extent=(left, right, bottom, top)
        )
        axes.set(xlabel="x (mm)", ylabel="y (mm)")
        axes.set_title(title, fontsize=10, parse_math=False)
        figure.colorbar(shown, shrink=0.75)
    with replacing(path, PICTURES, overwrite=overwrite) as draft:
        figure.savefig(draft, dpi=130)
