"""A scan that is cleaned and filtered once, to be imaged at many radii."""

from dataclasses import replace
from typing import Any, Literal

from ..calibration.cleaning import ensure_clean
from ..calibration.manual import calibrate
from ..core.choices import Device
from ..core.errors import check_choice
from ..core.grid import Grid
from ..core.image import Image
from ..core.medium import Medium
from ..core.progress import Progress
from ..core.scan import Scan
from ..kernels.device import memory_guard
from ..reconstruction.direct.backprojection import Backprojection
from ..reconstruction.field_of_view import checked_grid
from ..reconstruction.registry import METHODS, method_named


def can_back_project(method: str) -> bool:
    """Tell whether a `Backprojector` takes the method of this name."""
    return issubclass(method_named(method), Backprojection)


class Backprojector:
    """A scan that is cleaned and filtered once, to be imaged at many radii.

    Parameters
    ----------
    scan, grid, device
        As in `reconstruct`.
    method
        "auto", "das", "ubp" or "fbp".

    Examples
    --------
    >>> truth = pat.phantom("two-point")
    >>> projector = pat.Backprojector(pat.simulate(truth, pat.Ring(20e-3, 64)), grid=truth.grid)
    >>> max([19e-3, 20e-3, 21e-3], key=lambda radius: projector.image(radius).data.max())
    0.02
    """

    def __init__(
        self, scan: Scan, *, grid: Grid | None = None, method: str = "auto", device: Device = "auto"
    ) -> None:
        check_choice(
            "method of back-projection", method, [name for name in METHODS if can_back_project(name)]
        )
        kind = METHODS[method]
        assert issubclass(kind, Backprojection)
        grid = checked_grid(scan, grid)
        with memory_guard():
            scan = ensure_clean(scan, device=device) if kind.needs_clean_scan else scan
            self._method = kind(scan, grid, kind.options_class(), device)
            self._filtered = list(self._method.filtered())

    def image(
        self,
        radius: float | None = None,
        progress: Progress | None = None,
        *,
        medium: Medium | Literal[False] | None = None,
    ) -> Image:
        """Form the image at a radius, or through another medium.

        Parameters
        ----------
        radius
            In metres. By default, the scan's own.
        progress
            As in `reconstruct`.
        medium
            As in `calibrate`.

        Returns
        -------
        Image
            What `reconstruct` gives for the scan with that radius and medium.
        """
        method = self._method
        if radius is not None or medium is not None:
            method = replace(method, scan=calibrate(method.scan, radius=radius, medium=medium))
        return self._image_by(method, progress)

    def draft(
        self,
        radius: float | None = None,
        progress: Progress | None = None,
        *,
        medium: Medium | Literal[False] | None = None,
        sound_speed: float | None = None,
    ) -> Image:
        """Form a quicker image to look at while a slider moves, also at another sound speed.

        It has all the detectors and all the pixels. But the traces stay filtered for the scan's own speed,
        and the travel times through a medium are found on a coarser grid.

        Parameters
        ----------
        radius, progress, medium
            As in `image`.
        sound_speed
            As in `calibrate`.

        Returns
        -------
        Image
            Close to what `reconstruct` gives for the scan with those values. Its record makes that one.
        """
        scan = calibrate(self._method.scan, radius=radius, medium=medium, sound_speed=sound_speed)
        return self._image_by(replace(self._method, scan=scan, is_draft=True), progress)

    def _image_by(self, method: Backprojection[Any], progress: Progress | None) -> Image:
        with memory_guard():
            return method.image_of(method.summed(self._filtered, progress))
