"""Replaying a result's settings on another file."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ..calibration.autofocus import autofocus
from ..calibration.cleaning import clean
from ..calibration.manual import calibrate, leave_out
from ..core.errors import PatsrError, check_type
from ..core.image import Image
from ..core.provenance import Maps, Settings, Step
from ..core.scan import Scan
from ..io.reading import read
from ..physics.noise import add_noise
from .correction import correct
from .reconstruction import reconstruct

_FUNCTIONS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (read, calibrate, leave_out, add_noise, clean, autofocus, reconstruct, correct)
}
_IMAGING = ("reconstruct", "correct")


def for_batch(settings: Settings, *, focus: bool = False) -> Settings:
    """Return the steps from reading a file to its image. With `focus`, each scan is autofocused too.

    Settings that end on a scan, as a rig's do, go on to the default reconstruction.
    """
    check_type("settings", settings, Settings)
    steps = [Step("read", {})]
    for step in settings.steps:
        origin = step.function in ("read", "simulate", "phantom")
        steps = [step if step.function == "read" else Step("read", {})] if origin else [*steps, step]
    steps += [Step("reconstruct", {})] * (steps[-1].function not in _IMAGING)
    if focus and all(step.function != "autofocus" for step in steps):
        # Autofocus needs the pulses' phase, so an envelope waits for it.
        envelope = [Step("clean", {"envelope": True})] * any(
            f == "clean" and "envelope" in given for f, given in steps
        )
        steps = [
            Step(f, {k: v for k, v in given.items() if (f, k) != ("clean", "envelope")}) for f, given in steps
        ]
        place = next(i for i, step in enumerate(steps) if step.function in _IMAGING)
        steps[place:place] = [Step("autofocus", {}), *envelope]
    for function, arguments in steps:
        allowed = inspect.signature(_FUNCTIONS[function]).parameters.keys() - {"rig", "lazy", "progress"}
        if unknown := arguments.keys() - allowed:
            raise PatsrError(
                f"The step {function!r} takes no {', '.join(sorted(unknown))}. Correct the settings."
            )
        if any(isinstance(value, Maps) for value in arguments.values()):
            raise PatsrError("These settings need a medium, which settings do not hold. Use a Python script.")
    return Settings(tuple(steps))


def replay(settings: Settings, path: Path) -> tuple[Scan | None, Image]:
    """Apply what `for_batch` returned to a file. Return its last scan, and the image."""
    first, *others = settings.steps
    item = read(path, **{name: value for name, value in first.arguments.items() if name != "path"})
    scan = None
    for function, arguments in others:
        scan = item if isinstance(item, Scan) else scan
        item = _FUNCTIONS[function](item, **arguments)
        item = getattr(item, "scan", item)
    assert isinstance(item, Image)
    return scan, item
