"""The steps from a sinogram layer to its live image, each redone only when its own settings change."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from ...calibration.cleaning import clean
from ...calibration.manual import calibrate, leave_out
from ...core.arrays import is_lazy
from ...core.detectors import Line, Ring
from ...core.grid import Grid
from ...core.image import Image
from ...core.planes import Index
from ...core.progress import Progress
from ...core.scan import Scan
from ...core.stacks import frames_of
from ...io.description import Description
from ...io.recording import Recording
from ...physics.noise import add_noise
from ...pipeline.backprojector import Backprojector, can_back_project
from ...pipeline.reconstruction import reconstruct
from ...reconstruction.field_of_view import default_grid

LIVE_PIXELS = 256
_LONG = 16  # frames
Result = TypeVar("Result")


def is_long(scan: Scan) -> bool:
    """Tell whether a stack is shown a frame at a time, as its slider moves."""
    leading = scan.signals.shape[:-2]
    return bool(leading) and (is_lazy(scan.signals) or math.prod(leading) > _LONG)


@dataclass(frozen=True)
class Request:
    """Everything that a widget's controls say about an image.

    Attributes
    ----------
    rig
        Arguments of `calibrate`, with ``leave_out``, and ``time_axis`` for a bare matrix. Its detectors have
        the radius that was last settled; `radius` is where the slider is now.
    frame
        The frame in view.
    cleaning
        Arguments of `clean`, or None to leave the signals as they are.
    options
        Further arguments of `reconstruct`.
    """

    source: Scan | Recording
    rig: Mapping[str, Any]
    radius: float | None
    frame: Index = ()
    cleaning: Mapping[str, Any] | None = field(default_factory=dict)
    snr: float | None = None
    method: str = "auto"
    grid: Grid | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def is_quick(self) -> bool:
        """Whether the image is worth finishing when a newer one is asked for."""
        return self.method not in ("tv", "time-reversal")

    def raw(self) -> Scan:
        """Return the source's own signals on the rig that the controls describe."""
        source = self.source
        rig = dict(self.rig)
        if isinstance(source, Recording):
            return source.scan(
                Description.among(
                    {name: value for name, value in rig.items() if value != source.stated.get(name)}
                )
            )
        dead = rig.pop("leave_out", None)
        changes = {name: value for name, value in rig.items() if value != getattr(source, name)}
        new = changes.get("detectors")
        old = source.detectors
        if isinstance(new, Ring) and isinstance(old, Ring) and new == old.with_radius(new.radius):
            changes["radius"] = changes.pop("detectors").radius
        scan = calibrate(source, **changes) if changes else source
        return leave_out(scan, dead) if dead else scan

    def for_autofocus(self, *, every_channel: bool = False) -> "Request":
        """Return this request with the slider's radius as the guess, and the pulses' phase kept."""
        rig = {name: value for name, value in self.rig.items() if name != "leave_out" or not every_channel}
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
        """Return the whole scan, cleaned and with noise added as asked."""
        return self._noisy(self._cleaned(request), request.snr)

    def image(self, request: Request, progress: Progress) -> Image:
        """Return the image at the slider's radius: of a long stack, that of the frame in view."""
        scan = whole = self._cleaned(request)
        if is_long(whole):
            index = request.frame if len(request.frame) == len(whole.axes) else (0,) * len(whole.axes)
            frames = self._step("frames", whole, lambda: frames_of(whole))
            scan = self._step("frame", (whole, index), lambda: frames(index))
        scan = self._noisy(scan, request.snr)
        progress(0)
        if request.options or not can_back_project(request.method):
            return _formed(scan, request, progress=progress)

        def prepare() -> Backprojector:
            return Backprojector(scan, grid=_grid(scan, request), method=request.method)

        projector = self._step("filter", (scan, request.grid, request.method), prepare)
        return projector.image(_moved(scan, request), progress)

    def stack(self, request: Request) -> Callable[[], Image] | None:
        """Return what makes all of a long stack's images, lazily, if it is one."""
        scan = self._cleaned(request)
        snr = request.snr
        if not is_long(scan):
            return None
        return lambda: _formed(scan if snr is None else add_noise(scan, snr, seed=0), request, lazy=True)

    def _cleaned(self, request: Request) -> Scan:
        raw = self.raw(request)
        cleaning = request.cleaning
        if (cleaning is None and request.method not in ("auto", "tv")) or (not cleaning and raw.cleaned):
            return raw
        return self._step("clean", (raw, cleaning), lambda: clean(raw, **(cleaning or {}), lazy=is_long(raw)))

    def _noisy(self, scan: Scan, snr: float | None) -> Scan:
        return scan if snr is None else self._step("noise", (scan, snr), lambda: add_noise(scan, snr, seed=0))

    def _step(self, name: str, settings: object, compute: Callable[[], Result]) -> Result:
        if name not in self._kept or self._kept[name][0] != settings:
            self._kept.pop(name, None)  # frees its memory first
            self._kept[name] = settings, compute()
        result: Result = self._kept[name][1]
        return result


def _grid(scan: Scan, request: Request) -> Grid:
    return request.grid or default_grid(scan, pixels=LIVE_PIXELS)


def _moved(scan: Scan, request: Request) -> float | None:
    """Return the slider's radius, if it is not the scan's."""
    circle = scan.detectors.circle
    return None if circle is None or math.isclose(circle.radius, request.radius or 0) else request.radius


def _formed(scan: Scan, request: Request, *, lazy: bool = False, progress: Progress | None = None) -> Image:
    radius = _moved(scan, request)
    grid = _grid(scan, request)
    scan = calibrate(scan, radius=radius) if radius else scan
    return reconstruct(
        scan, grid=grid, method=request.method, **request.options, lazy=lazy, progress=progress
    )
