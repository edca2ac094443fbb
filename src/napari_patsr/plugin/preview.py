"""The steps from a sinogram layer to its live image, each redone only when its own settings change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from ..core.arrays import Progress
from ..core.detectors import Line, Ring
from ..core.grid import Grid
from ..core.image import Image
from ..core.scan import Scan, calibrate
from ..io.recording import Recording
from ..physics.noise import add_noise
from ..reconstruction.cleaning import clean
from ..reconstruction.field import default_grid
from ..reconstruction.imaging import Backprojector, Method

LIVE_PIXELS = 256
Result = TypeVar("Result")


@dataclass(frozen=True)
class Request:
    """Everything that the Back-projection widget's controls say.

    Attributes
    ----------
    rig
        Arguments of `calibrate`, and ``time_axis`` for a bare matrix. Its detectors have the radius that
        was last settled; `radius` is where the slider is now.
    cleaning
        Arguments of `clean`, or None to leave the signals as they are.
    """

    source: Scan | Recording
    rig: Mapping[str, Any]
    radius: float | None
    cleaning: Mapping[str, Any] | None
    snr: float | None
    method: Method
    grid: Grid | None

    def raw(self) -> Scan:
        """Return the source's own signals on the rig that the controls describe."""
        if isinstance(self.source, Recording):
            return self.source.scan(**self.rig)
        changes = {name: value for name, value in self.rig.items() if value != getattr(self.source, name)}
        detectors = self.source.detectors
        if (
            isinstance(new := changes.get("detectors"), Ring)
            and isinstance(detectors, Ring)
            and new == detectors.with_radius(new.radius)
        ):
            changes["radius"] = changes.pop("detectors").radius
        return calibrate(self.source, **changes) if changes else self.source

    def for_autofocus(self) -> "Request":
        """Return this request with the slider's radius as the guess, and the pulses' phase kept."""
        rig = dict(self.rig)
        if self.radius and not isinstance(rig["detectors"], Line):
            rig["detectors"] = rig["detectors"].with_radius(self.radius)
        chosen = {name: value for name, value in (self.cleaning or {}).items() if name != "envelope"}
        return replace(self, rig=rig, cleaning=chosen or ({} if self.snr is not None else None))


class Preview:
    """Remembers each step's last result. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def raw(self, request: Request) -> Scan:
        """Return `Request.raw`."""
        return self._step("raw", (request.source, request.rig), request.raw)

    def scan(self, request: Request) -> Scan:
        """Return the scan, cleaned and with noise added as asked."""
        scan = raw = self.raw(request)
        cleaning, snr = request.cleaning, request.snr
        if cleaning is not None and (cleaning or not raw.cleaned):
            scan = self._step("clean", (raw, cleaning), lambda: clean(raw, **cleaning))
        quiet = scan
        return (
            quiet if snr is None else self._step("noise", (quiet, snr), lambda: add_noise(quiet, snr, seed=0))
        )

    def image(self, request: Request, progress: Progress) -> Image:
        """Return the image at the slider's radius."""
        scan = self.scan(request)
        progress(0)

        def prepare() -> Backprojector:
            grid = request.grid or default_grid(scan, pixels=LIVE_PIXELS)
            return Backprojector(scan, grid=grid, method=request.method)

        projector = self._step("filter", (scan, request.grid, request.method), prepare)
        circle = scan.detectors.circle
        return projector.image(
            None if circle is None or circle.radius == request.radius else request.radius, progress
        )

    def _step(self, name: str, settings: object, compute: Callable[[], Result]) -> Result:
        if name not in self._kept or self._kept[name][0] != settings:
            self._kept.pop(name, None)  # frees its memory first
            self._kept[name] = settings, compute()
        result: Result = self._kept[name][1]
        return result
