"""The steps from a sinogram layer to its live image, each redone only when its own settings change."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, Literal, NamedTuple, TypeVar

from ...calibration.autofocus import AutofocusOptions, Focus
from ...calibration.cleaning import ensure_clean
from ...calibration.cleaning_plan import CleaningOptions
from ...core.arrays import is_lazy
from ...core.axes import POSITION, axis_of
from ...core.grid import Grid
from ...core.image import Image
from ...core.medium import Medium
from ...core.planes import Index
from ...core.progress import Progress
from ...core.scan import Scan
from ...core.stacks import frames_of
from ...core.steps import Step
from ...io.description import Description
from ...io.recording import Recording
from ...pipeline.backprojector import Backprojector, can_back_project
from ...pipeline.steps import call_step, result_of, with_autofocus
from ...reconstruction.field_of_view import GridOptions
from ...reconstruction.method import MethodOptions
from ...reconstruction.registry import method_named
from .rig import described

# Across the automatic grid, unless the band needs more. A judgement: enough to focus by eye, and still live.
LIVE_PIXELS = 256
_MOST_FRAMES_AT_ONCE = 16  # a judgement: more would make a slider wait for frames that are not in view
_NOISE_SEED = 0  # the same noise at every level, so that only its strength follows the slider

Result = TypeVar("Result")


def has_slices(scan: Scan) -> bool:
    """Tell whether a stack's frames make a volume."""
    return axis_of(scan.axes, POSITION) is not None


def is_long(scan: Scan) -> bool:
    """Tell whether a stack is shown a frame at a time, as its slider moves."""
    return bool(scan.axes) and (is_lazy(scan.signals) or scan.frames > _MOST_FRAMES_AT_ONCE)


@dataclass(frozen=True)
class Request:
    """Everything that a widget's controls say about an image.

    Attributes
    ----------
    description
        The rig, with the radius, speed and medium that were last settled, at which the scan is cleaned.
    radius
        Where the slider is now, if the detectors have a radius.
    frame
        The frame in view.
    sound_speed, medium
        As they are now, and as `calibrate` takes them.
    cleaning
        None leaves the signals as they are, unless the method needs them clean.
    snr
        Of noise to add.
    grid, truth
        What is not chosen of the grid is the truth's, or else frames the object at the settled radius.
    volume
        Whether all of a stack of slices is wanted, however long it is.
    allows_draft
        Whether a slider is on the move, so that a draft will do.
    """

    source: Scan | Recording
    description: Description
    radius: float | None
    frame: Index = ()
    sound_speed: float | None = None
    medium: Medium | Literal[False] | None = None
    cleaning: CleaningOptions | None = field(default_factory=CleaningOptions)
    snr: float | None = None
    method: str = "auto"
    options: MethodOptions = field(default_factory=MethodOptions)
    grid: GridOptions | None = None
    truth: Image | None = None
    volume: bool = False
    allows_draft: bool = False

    @property
    def is_quick(self) -> bool:
        """Whether the image is worth finishing when a newer one is asked for."""
        return method_named(self.method).is_quick

    def settled(self) -> "Request":
        """Return this request with the sliders' radius and speed as the rig's."""
        stated = self.description.stated.copy()
        if self.radius is not None:
            stated["detectors"] = stated["detectors"].with_radius(self.radius)
        if self.sound_speed is not None:
            stated["sound_speed"] = self.sound_speed
        return replace(self, description=replace(self.description, stated=stated))

    def raw(self) -> Scan:
        """Return the source's own signals on the described rig."""
        return described(self.source, self.description)

    def cleaning_steps(self) -> list[Step]:
        """Return the cleaning that goes beyond the defaults, if any."""
        arguments = self.cleaning.arguments() if self.cleaning else {}
        return [Step("clean", arguments)] if arguments else []

    def noise_steps(self) -> list[Step]:
        """Return the adding of noise, if any."""
        return [] if self.snr is None else [Step("add_noise", {"snr": self.snr, "seed": _NOISE_SEED})]

    def speed_steps(self, scan: Scan) -> list[Step]:
        """Return the change of a `scan`'s sound speed to the slider's, if it has another."""
        is_there = self.sound_speed in (None, scan.sound_speed)
        return [] if is_there else [Step("calibrate", {"sound_speed": self.sound_speed})]

    def path_changes(self, scan: Scan) -> dict[str, Any]:
        """Return the radius and the medium, as far as a `scan` has others."""
        changes: dict[str, Any] = {}
        if (circle := scan.detectors.circle) and self.radius and not math.isclose(circle.radius, self.radius):
            changes["radius"] = self.radius
        if self.medium is not None and self.medium != (scan.medium or False):
            changes["medium"] = self.medium
        return changes

    def slider_steps(self, scan: Scan) -> list[Step]:
        """Return all that takes a `scan` from the settled rig to the sliders'."""
        steps = self.speed_steps(scan)
        changes = self.path_changes(_run(steps, scan))
        return [*steps, Step("calibrate", changes)] if changes else steps

    def imaging_step(self, grid: Grid) -> Step:
        """Return the reconstruction."""
        arguments = {"grid": grid, "method": self.method}
        return Step("reconstruct", arguments | self.options.arguments())


class Frame(NamedTuple):
    """What a request gives.

    Attributes
    ----------
    raw, calibrated
        The source's signals on the described rig, and the same at the sliders' values.
    image
        Of a long stack, only the frame in view.
    stack
        For a long stack, what makes all its images, lazily.
    is_draft
        Whether the image is only close to what its record gives.
    """

    request: Request
    raw: Scan
    calibrated: Scan
    image: Image
    stack: Callable[[], Image] | None
    is_draft: bool

    @property
    def settling_steps(self) -> list[Step]:
        """What takes `calibrated` back to `raw`, if cleaning would otherwise estimate another phase."""
        raw = self.raw
        circle = raw.detectors.circle
        settled = replace(
            self.request,
            radius=circle.radius if circle else None,
            sound_speed=raw.sound_speed,
            medium=raw.medium or False,
        )
        return settled.slider_steps(self.calibrated) if raw.phase is None else []


class Preview:
    """Remembers each step's last result. Only one thread may use it at a time."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}
        self._filter_steps: list[Step] = []  # to the speed that the traces were last filtered for

    def frame(self, request: Request, progress: Progress) -> Frame:
        """Return the image at the sliders' values."""
        raw = self._raw(request)
        wants_clean = request.cleaning is not None or method_named(request.method).needs_clean_scan
        whole = self._cleaned(raw, request.cleaning_steps(), at_least=wants_clean)
        by_frame = is_long(whole) and not (request.volume and has_slices(whole))
        scan = self._in_view(whole, request.frame) if by_frame else whole
        scan = self._after(request.noise_steps(), scan)
        progress(0)
        grid = self._grid(raw if is_long(whole) else whole, request)  # a long stack is not cleaned for it
        image, is_draft = self._image(scan, grid, request, progress)
        stack = None
        if by_frame:
            steps = [*request.noise_steps(), *request.slider_steps(whole), request.imaging_step(grid)]
            stack = partial(_run, steps, whole, lazy=True)
        return Frame(request, raw, _run(request.slider_steps(raw), raw), image, stack, is_draft)

    def focus(self, request: Request, options: AutofocusOptions) -> Focus:
        """Return the focus, with the sliders' values as the first guess."""
        steps = with_autofocus([*request.cleaning_steps(), *request.noise_steps()], options.arguments())
        before = list(takewhile(lambda step: step.function != "autofocus", steps))
        cleaning = [step for step in before if step.function == "clean"]
        # Noise is measured against the clean signals. Otherwise autofocus does its own cleaning.
        aside = Preview()  # so that the steps of the image stay remembered
        raw = request.settled().raw()
        scan = aside._cleaned(
            _run(request.slider_steps(raw), raw), cleaning, at_least=request.snr is not None
        )
        focus: Focus = call_step(steps[len(before)], aside._after(before[len(cleaning) :], scan))
        return focus

    def _raw(self, request: Request) -> Scan:
        return self._remembered("raw", (request.source, request.description), request.raw)

    def _cleaned(self, raw: Scan, steps: list[Step], *, at_least: bool) -> Scan:
        """Return `raw` after these cleaning `steps`. With none, it is still made clean if `at_least`."""
        if steps or not at_least:
            return self._after(steps, raw)
        return self._remembered("clean", raw, lambda: ensure_clean(raw, lazy=is_long(raw)))

    def _after(self, steps: Iterable[Step], scan: Scan) -> Scan:
        for step in steps:
            run = partial(_run, [step], scan, lazy=is_long(scan))
            scan = self._remembered(step.function, (scan, step), run)
        return scan

    def _in_view(self, whole: Scan, index: Index) -> Scan:
        if len(index) != len(whole.axes):  # the layer still shows the file's own arrangement
            index = (0,) * len(whole.axes)
        frames = self._remembered("frames", whole, lambda: frames_of(whole))
        return self._remembered("frame", (whole, index), lambda: frames(index))

    def _grid(self, scan: Scan, request: Request) -> Grid:
        options = request.grid or GridOptions()
        compute = partial(options.grid_for, scan, request.truth, LIVE_PIXELS)
        return self._remembered("grid", (scan, options, request.truth), compute)

    def _image(self, scan: Scan, grid: Grid, request: Request, progress: Progress) -> tuple[Image, bool]:
        """Return the image, and whether it is a draft."""
        is_plain = not request.options.arguments() and can_back_project(request.method)
        if is_long(scan) or not is_plain:
            image: Image = _run(
                [*request.slider_steps(scan), request.imaging_step(grid)], scan, progress=progress
            )
            return image, False
        # The filtered traces do not depend on the radius or the medium, so those repeat only the sum.
        speed_steps = request.speed_steps(scan)
        is_draft = request.allows_draft and (bool(request.medium) or speed_steps != self._filter_steps)
        if not is_draft:
            self._filter_steps = speed_steps
        scan = self._after(self._filter_steps, scan)
        prepare = partial(Backprojector, scan, grid=grid, method=request.method)
        projector = self._remembered("filter", (scan, grid, request.method), prepare)
        changes = request.path_changes(scan)
        if is_draft:
            changes |= {"sound_speed": request.sound_speed, "medium": request.medium}
            return projector.draft(progress=progress, **changes), True
        return projector.image(progress=progress, **changes), False

    def _remembered(self, name: str, settings: object, compute: Callable[[], Result]) -> Result:
        if name not in self._kept or self._kept[name][0] != settings:
            self._kept.pop(name, None)  # frees its memory first
            self._kept[name] = settings, compute()
        result: Result = self._kept[name][1]
        return result


def _run(steps: Iterable[Step], item: Any, **running: Any) -> Any:
    for step in steps:
        item = result_of(step, call_step(step, item, **running))
    return item
